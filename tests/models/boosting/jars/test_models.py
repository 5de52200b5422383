"""Models pass both ways between graphstack and the jars."""

from dataclasses import replace

import numpy as np
import pytest
from fact_files import infer, jar_results, people, write

import graphstack as gs
from graphstack.data import DatasetBuilder, Domain, Predicate, Table
from graphstack.formats.facts.escapes import unescape
from graphstack.logic.rules import (
    Aggregate,
    Arithmetic,
    Comparison,
    Leaf,
    Literal,
    OneOf,
    Quantity,
    Split,
)


def outputs(model, X):
    return model.predict_proba(X)[:, 1] if hasattr(model, "classes_") else model.predict(X)


def hand_written(folder, *trees, header="{count}\nill\n{steps}\n-1.0\nill\n"):
    files = {f"bRDNs/Trees/illTree{number}.tree": text for number, text in enumerate(trees)}
    files["bRDNs/ill.model"] = header.format(count=len(trees), steps=[0.5] * len(trees))
    return write(folder, files)


@pytest.mark.parametrize(
    ("name", "source", "kind"),
    [
        ("toy_cancer", "toy_cancer", None),
        ("webkb_fold1", "webkb", None),
        ("uwcse_fold1", "uwcse", None),
        ("boston_regression", "boston_housing", None),
        ("webkb_fold1_mln", "webkb", "mln"),
        ("webkb_fold1_mlnclause", "webkb", "mln_clauses"),
    ],
)
def test_the_jars_models_give_the_jars_results(shared_data, tmp_path, name, source, kind):
    data, folder = gs.read(shared_data / "srlearn" / source), shared_data / "oracle" / name
    expected = jar_results(next(folder.glob("results_*.db")))
    X = [(*ids, "test") for ids in expected]
    model = gs.load_model(folder, data, kind=kind)
    assert outputs(model, X) == pytest.approx(list(expected.values()), abs=1e-9)
    model.save(tmp_path / "model.json")
    assert (outputs(gs.load_model(tmp_path / "model.json", data), X) == outputs(model, X)).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("jar", "estimator", "options", "flags"),
    [
        ("BoostSRL", "RDNBoostClassifier", {}, []),
        ("SRLBoost", "RDNBoostClassifier", {}, []),
        ("BoostSRL", "MLNBoostClassifier", {}, ["-mln"]),
        ("BoostSRL", "MLNBoostClassifier", {"form": "clauses"}, ["-mln"]),
        ("BoostSRL", "RDNBoostRegressor", {}, ["-reg"]),
    ],
)
def test_our_models_give_our_results_in_the_jar(tmp_path, jar, estimator, options, flags):
    data = people().with_target("age" if flags == ["-reg"] else "ill")
    X, y = data.examples()
    model = getattr(gs, estimator)(data, n_estimators=4, **options).fit(X, y)
    model.save(tmp_path / "model", format="boostsrl")
    folder = gs.export(data, tmp_path / "data")
    results = infer(jar, folder, "../model", data.target.name, model.n_estimators_, *flags)
    ids = [unescape(key) for (key,) in results]
    assert len(ids) == len(X)
    assert list(results.values()) == pytest.approx(outputs(model, ids), abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("jar", ["BoostSRL", "SRLBoost"])
def test_thresholds_mean_the_same_in_the_jar(tmp_path, jar):
    amounts = ["-1e20", "-3", "-2.5e-12", "0", "2e-03", "1.50", "7", "3000000000", "1.7e18"]
    ids = [f"p{number}" for number in range(len(amounts))]
    builder = DatasetBuilder("amounts")
    builder.declare_type("amount", "number")
    builder.add_facts(Predicate("has", ("person", "amount")), [ids, amounts])
    builder.add_labels(Predicate("ill", ("person",)), "binary", [ids], [i < "p4" for i in ids])
    data = builder.build()
    model = gs.load_model(hand_written(tmp_path / "start", "ill(A, 0)."), data)
    tests = [(Literal("has", (0, text)),) for text in amounts] + [
        (Literal("has", (0, 21)), Comparison(21, op, float(text)))
        for text in amounts
        for op in (">=", "<=")
    ]
    trees = [Split(test, Leaf(n / 100), Leaf(-1e-12)) for n, test in enumerate(tests, start=1)]
    predicates = (data.tables["has/2"].predicate,)
    model.ensemble_ = replace(model.ensemble_, trees=(tuple(trees),), predicates=predicates)
    model.save(tmp_path / "model", format="boostsrl")
    results = infer(jar, gs.export(data, tmp_path / "data"), "../model", "ill", len(trees))
    assert [results[each,] for each in ids] == pytest.approx(outputs(model, ids), abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("rare", ["a", "z"])
def test_of_two_named_classes_the_rarer_is_true_in_the_jar(tmp_path, rare):
    builder, ids = DatasetBuilder("named"), [f"p{number}" for number in range(20)]
    builder.add_facts(Predicate("smokes", ("person",)), [ids[:6]])
    builder.add_labels(Predicate("state", ("person",)), "classes", [ids], [rare] * 6 + ["m"] * 14)
    data = builder.build()
    model = gs.RDNBoostClassifier(data, n_estimators=2).fit(*data.examples())
    model.save(tmp_path / "model", format="boostsrl")
    results = infer("SRLBoost", gs.export(data, tmp_path / "data"), "../model", f"state_{rare}", 2)
    ours = model.predict_proba(ids)
    column = list(model.classes_).index(rare)
    assert [results[each,] for each in ids] == pytest.approx(ours[:, column], abs=1e-9)
    assert gs.load_model(tmp_path / "model", data).predict_proba(ids) == pytest.approx(ours)


@pytest.mark.slow
@pytest.mark.parametrize("jar", ["BoostSRL", "SRLBoost"])
def test_statistics_mean_the_same_in_the_jar(tmp_path, jar):
    data = people()
    fans = (Literal("friend", (1, 0)), Literal("age", (1, 2)))
    tests = [
        Aggregate(Quantity("count", None, fans[:1]), ">=", 2),
        Aggregate(Quantity("count", None, (*fans, Comparison(2, ">=", 40))), "<=", 1),
        Aggregate(Quantity("sum", 2, fans), ">=", 100),
        Aggregate(Quantity("sum", 2, fans), "<=", 60.5),
        Aggregate(Quantity("mean", 2, fans), ">=", 55.25),
        Aggregate(Quantity("least", 2, fans), ">=", 30),
        Aggregate(Quantity("greatest", 2, fans), "<=", 60),
        Aggregate(Quantity("distinct", 2, fans), ">=", 2),
        Aggregate(Quantity("count", None, (*fans, OneOf(2, ("30", "41", "52", "63")))), ">=", 1),
        Aggregate(Quantity("share", None, fans, (Comparison(2, ">=", 40),)), ">=", 0.6),
        Aggregate(
            Arithmetic("-", Quantity("sum", 2, fans), Quantity("count", None, fans)), "<=", 70
        ),
    ]
    # Variable 1 is bound above, and must not be taken for the aggregate's own.
    trees = [
        Split((Literal("friend", (0, 1)),), Split((test,), Leaf(2**n / 1024), Leaf(0)), Leaf(0))
        for n, test in enumerate(tests)
    ]
    trees.append(Split((fans[0], tests[0], tests[4]), Leaf(-0.01), Leaf(0)))
    model = gs.load_model(hand_written(tmp_path / "start", "ill(A, 0)."), data)
    model.ensemble_ = replace(model.ensemble_, trees=(tuple(trees),))
    model.save(tmp_path / "model", format="boostsrl")
    results = infer(jar, gs.export(data, tmp_path / "data"), "../model", "ill", len(trees))
    ours = outputs(model, [unescape(key) for (key,) in results])
    assert len(set(ours)) > 5
    assert list(results.values()) == pytest.approx(ours, abs=1e-9)
    model.ensemble_ = replace(model.ensemble_, counted=True)
    with pytest.raises(gs.GraphstackError, match="a total over friend in an MLN"):
        model.save(tmp_path / "mln", format="boostsrl")


def test_what_the_jars_cannot_express_is_named(tmp_path):
    plain = people()
    X, y = plain.examples()
    rows = np.column_stack([plain._encode(X), y]).astype(np.int32)
    votes = Table(Predicate("vote", ("person", "share")), rows, example_only=True)
    stacked = plain._with_tables([votes], [Domain.of("share", "number", ["0.1", "0.9"])])
    for data, message in [
        (stacked, "test on the stacked predicate vote"),
        (plain.with_target("lives in"), "model of 3 classes"),
    ]:
        model = gs.RDNBoostClassifier(data, n_estimators=1).fit(*data.examples())
        with pytest.raises(gs.GraphstackError, match=message):
            model.save(tmp_path / "model", format="boostsrl")
    assert not (tmp_path / "model").exists()


def test_the_first_clause_that_holds_gives_the_value(tmp_path):
    tree = """useStdLogicVariables: true.
        (ill(x, 4) :- friend(x, y), "Smokes"(y), age(x, n), 50 < n, !).
        ill(x, 1.0E-2) :- /* #pos=1,200 */ "Smokes"(x).
        ill(z, -2) :- friend(z, y), "Smokes"(y)."""
    data = people()
    model = gs.load_model(hand_written(tmp_path, tree), data)
    smokers = {fact[1] for fact in data.facts() if fact[0] == "Smokes"}
    friend, age = ({f[1]: f[2] for f in data.facts() if f[0] == n} for n in ("friend", "age"))

    def value(person):
        if friend[person] in smokers and float(age[person]) > 50:
            return 4
        return 0.01 if person in smokers else -2 * (friend[person] in smokers)

    expected = np.array(list(map(value, age)))
    assert len(set(expected)) == 4
    assert model.decision_function(list(age)) == pytest.approx(-1 + 0.5 * expected)


@pytest.mark.parametrize(
    ("clause", "message"),
    [
        ("ill(A, 1) :- drinks(A).", "drinks/1, which the dataset does not have"),
        ("ill(A, 1) :- \\+ friend(A, B).", "negation"),
        ("ill(A, high).", "where a number belongs"),
        ("ill(A, B, 1).", "needs a head"),
        ("ill.", "needs a head"),
        ("ill(A, 1) :- friend(A, B), B > 1.", "takes B for a number"),
        ("ill(A, 1) :- friend(A", "never closed"),
    ],
)
def test_a_bad_tree_names_file_and_line(tmp_path, clause, message):
    with pytest.raises(gs.GraphstackError, match=rf"illTree0\.tree, line 2: .*{message}"):
        gs.load_model(hand_written(tmp_path, f"\n{clause}"), people(9))


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("", "not a BoostSRL model"),
        ("2\nill\n[1.0]\n0\nill", "not a BoostSRL model"),
        ("1\nill\n[nan]\n0\nill", "not a BoostSRL model"),
        ("1\n../ill\n[1.0]\n0\nill", "not a BoostSRL model"),
        ("2\nill\n[1.0, 1.0]\n0\nill", r"Cannot read .*illTree1\.tree"),
    ],
)
def test_a_bad_model_file_is_refused(tmp_path, header, message):
    with pytest.raises(gs.GraphstackError, match=message):
        gs.load_model(hand_written(tmp_path, "ill(A, 0).", header=header), people(9))


def test_a_model_of_another_target_is_refused(tmp_path):
    with pytest.raises(gs.GraphstackError, match=r"no BoostSRL model of age \(models there: ill"):
        gs.load_model(hand_written(tmp_path, "ill(A, 0)."), people(9).with_target("age"))
