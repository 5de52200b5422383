import pytest
from hypothesis import given
from hypothesis import strategies as st
from template_cases import BUILT_IN

import graphstack as gs
from graphstack.templates import Template

names = st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from(",@:-% "), min_size=1)


@pytest.mark.parametrize("spec", [*BUILT_IN, "hlfl:2:4", "shared:1"])
def test_a_name_is_its_own_spelling(spec):
    assert Template.parse(spec).name == spec


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (" Depth : 2 ", "depth:2"),
        ("HLFL:shortestPath", "hlfl:shortestpath"),
        ("hlfl:1", "hlfl"),
        ("diffusion", "diffusion:3"),
        ("adjacent@wrote, cites", "adjacent@cites,wrote"),
        ("OUT:cites, in: cites", "out:cites,in:cites"),
    ],
)
def test_a_template_as_people_type_it(typed, name):
    assert Template.parse(typed).name == name


@given(names)
def test_any_name_survives_a_model_file(name):
    for template in (
        Template("adjacent", relations=(name,)),
        Template("chain", steps=(("out", name), ("in", name))),
        Template("metapath", types=(name, "paper", name)),
    ):
        assert Template.from_json(template.to_json()) == template


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("", "Unknown template"),
        ("depth:0", "from 1 to 20"),
        ("depth:two", "whole number"),
        ("hlfl:7", "from 2 to 6"),
        ("adjacent:2", "Write it as adjacent"),
        ("adjacent@", "A name is missing"),
        ("out:cites,cites", "a direction and a relation"),
        ("out:cites@cites", "cannot be limited"),
        ("metapath:paper", "number of steps"),
    ],
)
def test_a_bad_spelling_names_its_fault(spec, message):
    with pytest.raises(gs.GraphstackError, match=message):
        Template.parse(spec)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b" " * 100_001, "too long"), ("RETURN 1".encode("utf-16"), "not UTF-8")],
    ids=["long", "utf-16"],
)
def test_a_file_that_is_no_template(content, message, tmp_path):
    (tmp_path / "my.cypher").write_bytes(content)
    with pytest.raises(gs.GraphstackError, match=message):
        Template.parse(tmp_path / "my.cypher")
