"""The examples in the docstrings of the public names, and of their methods, give what they show."""

import doctest
import inspect
import re

import pandas as pd
import pytest

import graphstack as gs

FUNCTIONS = [name for name in gs.__all__ if inspect.isfunction(getattr(gs, name))]


def examples(name):
    found = doctest.DocTestFinder().find(getattr(gs, name), name, globs={"gs": gs, "pd": pd})
    return [each for each in found if each.examples]


@pytest.mark.parametrize("name", [name for name in gs.__all__ if examples(name)])
def test_the_examples_give_what_they_show(name, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for test in examples(name):
        if "gs.connect(" in test.docstring:
            request.getfixturevalue("empty_graph")
        report = []
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        assert not runner.run(test, out=report.append).failed, "".join(report)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_describes_every_parameter_and_has_an_example(name):
    function = getattr(gs, name)
    section = inspect.getdoc(function).partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    described = re.findall(r"\w+", " ".join(re.findall(r"^\S[^:\n]*", section, re.MULTILINE)))
    public = {each for each in inspect.signature(function).parameters if not each.startswith("_")}
    assert public - set(described) == set()
    assert examples(name)
