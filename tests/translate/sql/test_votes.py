"""A stack's SQL equals Python, whichever labels the tables have."""

import numpy as np
import pandas as pd
import pytest
from sql_cases import cuts, model_of

import graphstack as gs
from graphstack.errors import InputError
from graphstack.logic.rules import Literal, Quantity
from graphstack.models.files import open_alone
from graphstack.models.rule_model import assemble

TEMPLATES = ["adjacent", "depth:2@cites", "diffusion:3", "out:cites,in:cites", "similar:tag"]
TEMPLATES.append("metapath:papers-author-papers")


def papers(seed=0, size=90, classes=3):
    random, ids = np.random.default_rng(seed), np.arange(size)
    ends = random.integers(0, size - 2, (8 * size, 2))
    alike = (ends[:, 0] % classes == ends[:, 1] % classes) | (random.random(len(ends)) < 0.1)
    hint = np.where(random.random(size) < 0.6, ids % classes, random.integers(0, classes, size))
    topic = pd.Series(ids % classes).map("t{}".format).mask(ids % 7 == 0)
    tags = (ids + classes * random.integers(0, 4, size)) % 12
    cites = pd.DataFrame(ends[alike], columns=["from_paper_id", "to_paper_id"])
    return {
        "papers": pd.DataFrame({"id": ids, "hint": hint + random.random(size), "topic": topic})
        .assign(tag=[f"k{each}" for each in tags]),
        "cites": cites.drop_duplicates(),
        "wrote": pd.DataFrame({"paper_id": ids, "author_id": [f"a{n % 15}" for n in ids]}),
    }  # fmt: skip


def stack(tables, templates, **options):
    data = gs.from_tables(tables, target="topic", columns={"wrote.author_id": "-> new author"})
    base = gs.RDNBoostClassifier(data, n_estimators=1)
    X, y = data.examples()
    model = gs.StackedClassifier(base, templates=templates, folds=2, **{"iterations": 1} | options)
    return model.fit(X[5:], y[5:])


@pytest.mark.slow
@pytest.mark.parametrize(("templates", "levels"), [(TEMPLATES, 1), (["adjacent"], 2)])
def test_each_template_and_a_level_that_hears_its_neighbours_votes(agree, templates, levels):
    """Every vote is tested on the example, and on the papers that it cites."""
    model = stack(tables := papers(size=60), templates, iterations=levels)
    top, cites = model.levels()[-1], Literal("cites", (0, 1))
    data = model.level_data(top.index)
    own = [Quantity("sum", 1, (Literal(p.name, (0, 1)),)) for p in top.predicates if not p.column]
    theirs = [Quantity("mean", 2, (cites, Literal(top.predicates[0].name, (1, 2))))]
    assert top.reads_facts == (levels > 1) and len(own) > len(templates)
    tests = [test for each in own + theirs * top.reads_facts for test in cuts(data, each)]
    trees = model_of(data, tests).ensemble_.trees
    top.estimator.ensemble_ = assemble(data, "softmax", np.zeros(3), (*trees, (), ()))
    on = ["duckdb", "postgresql", *["sqlite"] * (levels == 1)]
    assert agree(model, tables, on=on).level.max() == levels + 1
    if levels > 1:
        with pytest.raises(InputError, match="too large for sqlite"):
            model.to_sql("sqlite")


@pytest.mark.slow
def test_the_labels_that_vote_are_those_that_python_hears(agree, tmp_path):
    model = stack(tables := papers(), ["adjacent@cites"])
    assert agree(model, tables).level.nunique() > 1  # two papers have no voter
    own = tables["papers"]
    more, changed = own.topic.fillna("t1").mask(own.id == 7), own.topic.mask(own.id == 50)
    cases = (more, 2, "sqlite"), (changed, 2, "duckdb"), (own.topic.mask(own.id >= 0), 1, "duckdb")
    for topic, top, on in cases:
        assert (
            agree(
                model, {**tables, "papers": own.assign(topic=topic)}, new=True, on=[on]
            ).level.max()
            == top
        )
    model.save(tmp_path / "model.json")
    assert open_alone(tmp_path / "model.json").model.to_sql() == model.to_sql()


def test_other_templates_are_refused_above_level_0(agree):
    model = stack(tables := papers(size=40), ["hlfl"], use_labels=False)
    with pytest.raises(InputError, match=r"the template hlfl\. Ask for --level 0"):
        model.to_sql()
    agree(model, tables, level=0)
