"""SQL equals Python on random rules over messy tables with hostile names, and on each learner."""

import numpy as np
import pandas as pd
import pytest
from sql_cases import cuts, model_of
from sql_engines import ENGINES, FAILURES, difference

import graphstack as gs
from graphstack.errors import InputError
from graphstack.logic import rules
from graphstack.logic.rules import STATISTICS, Aggregate, Comparison, Literal, OneOf, Quantity

PEOPLE, ORDERS = 'gs"; DROP TABLE t; -- é', "select"
SIZE, KIND, SUM = "Size %s ?", "o'kind\\ {x}", "r.*" + "long" * 12
KINDS = ["a'b", "A'B", 'c"\\', "Éé", "007", "2.50", "NA", "%", "x\ny", "${z}"]
WORDS = ["Refund", "late,", "ÉTÉ", "été", "don't", "ΟΔΟΣ", "a_1", "½", "日本", "—", "İz"]
RECIPE = {
    PEOPLE: {
        "key": "id",
        "missing": "-9",
        "columns": {SIZE: "number", KIND: "category", "vip": "flag", "bio": "words", "ill": "flag"}
        | {"boss": f"-> {PEOPLE}", "town": "-> new town", "born": "date"},
    },
    ORDERS: {"key": [], "rows": "entities", "columns": {"by": f"-> {PEOPLE}", SUM: "number"}},
    "knows": {"rows": "facts", "symmetric": True, "counted": True}
    | {"columns": {"from": f"-> {PEOPLE}", "to": f"-> {PEOPLE}"}},
    "tags": {
        "rows": "weights",
        "columns": {"of": f"-> {PEOPLE}", "tag": "category", "w": "number"},
    },
    "rooms": {"key": ["floor", "door"], "columns": {"area": "number"}},
    "stays": {"key": "id", "parts": {"door": ["floor"]}, "keep": {"paid": "Yes"}}
    | {"columns": {"who": f"-> {PEOPLE}", "door": "-> rooms", "paid": "ignore", "floor": "ignore"}},
}


def messy(seed, size=40):
    random = np.random.default_rng(seed)

    def some(values, count=size, gaps=0.15):
        column = pd.Series(np.array(values, object)[random.integers(0, len(values), count)])
        return column.mask(random.random(count) < gaps).infer_objects()

    ids, links = [f"P{n}" for n in range(size)], [f"P{n}" for n in range(size + 3)]
    people = pd.DataFrame({
        "id": ids,
        SIZE: some(["1.5", " 2 ", "-9", "1e1", "NA", "0.1", "", "-3", "0"]),
        KIND: some(KINDS),
        "vip": some(["Yes", "no", "TRUE", "n/a"]),
        "bio": [" ".join(random.choice(WORDS, random.integers(0, 5))) for _ in ids],
        "boss": some([*(each.lower() for each in ids[:9]), "null"]),
        "town": some([1.0, 2.0, 30.0, 1e15]),
        "born": some(["1960-02-03", "2001-05-06T07:08:09.123456+02:00", "1999-12-31 23:59", "-"]),
        "ill": random.random(size) < 0.4,
    })  # fmt: skip
    stays = {"who": some(ids), "floor": some(["a/", "b"]), "door": some([1, 2, 3])}
    return {
        PEOPLE: pd.concat([people, people[:2]], ignore_index=True),
        ORDERS: pd.DataFrame({"by": some(links, 90), SUM: some([0.1, 0.2, -0.3, 0.0, 7.0], 90)}),
        "knows": pd.DataFrame({"from": some(ids[:20], 70), "to": some(links, 70)}),
        "tags": pd.DataFrame({"of": some(ids), "tag": some([1, 2, 3]), "w": some([1, 2, 5])}),
        "rooms": pd.DataFrame({"floor": ["a/", "a/", "b"], "door": [1, 2, 1], "area": [5, 7, 9]}),
        "stays": pd.DataFrame({"id": range(size), **stays, "paid": some(["yes", "YES", "no"])}),
    }


def read(tables):
    return gs.from_tables(tables, recipe={"tables": RECIPE}, target="ill", as_of="now")


def random_body(random, data, predicate):
    """Literals that hang together and end with this predicate, and each variable's type."""
    types, goals = {0: data.target.types[0]}, []
    others = [table.predicate for table in data.tables.values()]
    while not goals or goals[-1].name != predicate.name:
        is_reached = predicate.types[0] in types.values() or PEOPLE in predicate.types
        is_last = is_reached and (len(goals) > 1 or random.random() < 0.6)
        each = predicate if is_last else others[random.integers(len(others))]
        known = [(i, v) for i, of in enumerate(each.types) for v in types if types[v] == of]
        if len(goals) > 2 and not is_last:  # it has lost its way
            types, goals, known = {0: types[0]}, [], []
        if not known:
            continue
        args = dict(known[i] for i in random.integers(len(known), size=1 + (random.random() < 0.2)))
        for place, name in enumerate(each.types):
            if place in args:
                continue
            domain, args[place] = data.domains[name], len(types)
            if (domain.kind == "category" or name == "town") and random.random() < 0.6:
                args[place] = str(random.choice(domain.values))
            else:
                types[len(types)] = name
        goals.append(Literal(each.name, tuple(args[place] for place in sorted(args))))
    domain, last = data.domains[types[len(types) - 1]], len(types) - 1
    if domain.kind == "number" and random.random() < 0.5:  # a threshold that is a value
        op = str(random.choice([">=", "<="]))
        goals.append(Comparison(last, op, float(random.choice(domain.numbers))))
    elif domain.kind == "category" and random.random() < 0.5:
        goals.append(OneOf(last, tuple(map(str, random.choice(domain.values, 3)))))
    return tuple(goals), types


def random_model(data, seed):
    random, tests = np.random.default_rng(seed), []
    for table in data.tables.values():
        tests.append(random_body(random, data, table.predicate)[0])
        body, types = random_body(random, data, table.predicate)
        numbers = [v for v in types if data.domains[types[v]].kind == "number"]
        statistic = str(random.choice(STATISTICS if numbers else ["count", "distinct", "share"]))
        variable = None if statistic in ("count", "share") else (numbers or [*types])[-1]
        split = len(body) - (statistic == "share" and len(body) > 1)
        tests += cuts(data, Quantity(statistic, variable, body[:split], body[split:]))
    return model_of(data, tests)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_random_rules_on_messy_tables(agree, seed):
    model = random_model(read(tables := messy(seed)), seed)
    agree(model, tables)


def test_next_months_spellings_and_types_are_read_as_python_reads_them(agree):
    data = read(messy(0))
    model = model_of(data, [(Literal(KIND, (0, each)),) for each in KINDS])
    later = messy(1)
    spellings = ["a'B", "A'B", "ÉÉ", "e\u0301e\u0301", "7", "2.5", " na", "X Y", "new", "70"]
    later[PEOPLE] = later[PEOPLE][:40].assign(**{KIND: spellings * 4})
    assert agree(model, later, new=True).probability.nunique() == 7
    later[PEOPLE][KIND] = [7.0, 2.5, 3.0, np.nan] * 10
    assert agree(model, later, new=True).probability.nunique() == 3


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        (SIZE, "1,5", "must hold plain numbers, not: 1,5"),
        ("born", "03/04/2001", "must hold dates like 2024-12-31, not: 03/04/2001"),
        ("vip", "maybe", "must hold yes or no, not: maybe"),
        ("id", "P7", "has a key that is empty or that different rows share: P7"),
        ("vip", None, "is mostly empty, unlike in training"),
        ("town", "030", "must spell ids as in training, not: 030"),
    ],
)
def test_a_value_that_sql_might_misread_stops_the_query(engines, column, cell, message):
    data = read(tables := messy(0))
    tests = [(Literal(name, (0, 1)),) for name in (KIND, SIZE, "born", "vip")]
    model = model_of(data, [*tests, (Literal("town", (0, "30")),)])
    people = tables[PEOPLE][:40].astype({"town": "Int64"}).astype({"town": "string"})
    people.loc[5 if cell else people.index, column] = cell
    for engine in engines:
        with pytest.raises(FAILURES, match=f"graphstack: .*{message}"):
            engine.fill({**tables, PEOPLE: people}).query(model.to_sql(engine.dialect))


def shop(size=150, seed=0):
    random = np.random.default_rng(seed)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(
        random.integers(0, 90 * 86400, 4 * size), "s"
    )
    orders = pd.DataFrame({"id": range(4 * size), "placed_at": days})
    orders = orders.assign(customer_id=random.integers(0, size - 1, len(orders)))
    items = pd.DataFrame({"order_id": random.integers(0, len(orders), 6 * size)})
    items["price"] = random.gamma(2, 9, len(items)).round(2)
    spent = items.groupby(items.order_id.map(orders.customer_id)).price.sum()
    customers = pd.DataFrame({"id": range(size), "age": random.integers(18, 80, size)})
    customers["joined"] = days[:size] - pd.Timedelta(days=40)
    customers["spend"] = customers.id.map(spent).fillna(0) + customers.age
    return {"customers": customers, "orders": orders, "items": items}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "classes"),
    [
        (lambda data: gs.RDNBoostClassifier(data, n_estimators=4), ["low", "mid", "it's high"]),
        (lambda data: gs.RDNBoostRegressor(data, n_estimators=5), None),
        (lambda data: gs.MLNBoostClassifier(data, n_estimators=3), [False, True]),
        (lambda data: gs.RuleSetClassifier(data, max_rules=4), ["no thanks", "gladly"]),
        (lambda data: gs.NFOILClassifier(data), [False, True]),
    ],
)
def test_each_learner_with_rows_hidden_from_a_date_on(agree, engines, learner, classes):
    tables = shop()
    if classes:
        spend = pd.qcut(tables["customers"].spend, len(classes), labels=False)
        tables["customers"]["spend"] = np.array(classes)[spend]
    data = gs.from_tables(tables, target="customers.spend", as_of="2024-02-15")
    model = learner(data).fit(*data.examples())
    assert (
        len(agree(model, tables, on=["postgresql"] if len(classes or ()) == 2 else ENGINES)) < 150
    )
    if classes is None:
        assert len(agree(model, tables, new=True, at="2024-03-20")) == 150
        assert "Rows from 2024-02-15 on are hidden" in model.to_sql()
        today = gs.predict(
            model, data=tables, as_of=str(pd.Timestamp.now("UTC").date()), allow_drift=True
        )
        for engine in engines:
            assert difference(engine.query(model.to_sql(engine.dialect, at="now")), today) < 1e-9


def test_pairs_and_a_model_too_wide_for_one_step(agree, monkeypatch):
    monkeypatch.setattr("graphstack.translate.sql.scoring.MAX_VALUES", 1)
    monkeypatch.setattr("graphstack.translate.sql.scans.MAX_COLUMNS", 1)
    random = np.random.default_rng(0)

    def pairs():
        return pd.DataFrame(random.integers(0, 9, (50, 2)), columns=["person_id", "film_id"])

    tables = {
        "people": pd.DataFrame({"id": range(9), "age": random.integers(9, 80, 9)}),
        "films": pd.DataFrame({"id": range(9), "length": random.integers(9, 80, 9)}),
        "saw": pairs().drop_duplicates(),
        "rated": pairs().drop_duplicates().assign(liked=lambda each: each.index % 2 == 0),
    }
    data = gs.from_tables(tables, target="rated.liked")
    ring = Literal("saw", (0, 2)), Literal("saw", (3, 2)), Literal("saw", (3, 1))
    ages = [Quantity(name, 4, (*ring, Literal("age", (3, 4)))) for name in ("mean", "least", "sum")]
    tests = [(Literal("saw", (0, 1)),), *(test for each in ages for test in cuts(data, each))]
    agree(model_of(data, tests), tables)


def test_whatever_is_not_known_is_refused():
    tables = shop(30)
    data = gs.from_tables(tables, target="customers.spend", as_of="now")
    age = Quantity("sum", 1, (Literal("age", (0, 1)),))

    def refusal(amount=age, data=data, model=None):
        with pytest.raises(InputError) as raised:
            (model or model_of(data, [(Aggregate(amount, ">=", 1.0),)])).to_sql()
        return str(raised.value)

    assert "the statistic median" in refusal(age._replace(statistic="median"))
    assert "tests a Wider" in refusal(type("Wider", (rules.Quantity,), {})(*age))
    model = model_of(data, [])
    model.__class__ = type("Own", (type(model),), {"_scores": lambda *_: 0})
    assert "does not offer sql" in refusal(model=model)
    for cell, role, cause in (("1,5", "number", "as plain numbers"), ("a|b", "list", "as list")):
        odd = {**tables, "customers": tables["customers"].assign(age=cell)}
        odd = gs.from_tables(odd, target="spend", as_of="now", columns={"age": role})
        assert cause in refusal(age._replace(statistic="distinct"), odd)
    assert "in which tables" in refusal(data=data._sharing_facts(about={}))
    with pytest.raises(InputError, match="dialect"):
        model_of(data, []).to_sql("oracle")


def test_json_in_postgresql_is_read_as_its_value(engines):
    people = pd.DataFrame({"id": range(9), "code": ["A", "BB", "C"] * 3, "ill": [True] * 9})
    data = gs.from_tables({"people": people}, target="ill")
    model, postgres = model_of(data, [(Literal("code", (0, "BB")),)]), engines[2]
    postgres.fill({"people": people})
    postgres.connection.execute("ALTER TABLE people ALTER code TYPE jsonb USING to_jsonb(code)")
    found = postgres.query(model.to_sql("postgresql"))
    assert difference(found, gs.predict(model, all_examples=True)) < 1e-9
