"""Whatever the files hold, the result is a Dataset or a GraphstackError.

FUZZ_ROUNDS sets a longer run than the suite's.
"""

import os
import random
import re
import shutil
from pathlib import Path

import pytest
from fact_files import people, write

import graphstack as gs
from graphstack.formats.facts.bulk import FactCollector
from graphstack.formats.facts.program import Program
from graphstack.logic.facts import rows_of
from graphstack.logic.source import Source

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "25"))
CASES = Path(__file__).parents[2] / "cases"
SEEDS = [
    each.name
    for each in sorted(CASES.iterdir())
    if each.name.startswith(("alchemy", "aleph", "boostsrl")) and "refuse" not in each.name
]
PIECES = [
    *"()[]{},.;|'\"\\%!?#+-@`_:=<>*/ \n\t\0é0", ":-", "\\+", "/*", "*/", "//", "''", "()", "[]",
    "X", "not", "is", "mode:", "import:", "1e999", "nan", "-1", "null", "regressionExample(",
    "9" * 5000, "\\x0\\", ":- modeh(1,", "% world 7\n", "queryPred:", "-->",
]  # fmt: skip


def mutated(text, chance):
    tokens = re.findall(r"\w+|[\s\S]", text) or [""]
    for _ in range(chance.randint(1, 3)):
        place, other = chance.randrange(len(tokens)), chance.randrange(len(tokens))
        piece = chance.choice([chance.choice(PIECES), tokens[other], "".join(tokens[other:][:9])])
        tokens[place] = chance.choice(["", piece, piece + tokens[place]])
    return "".join(tokens)


def read_or_refuse(folder, target):
    try:
        data = gs.read(folder, target=target)
        data.facts(), data.examples(), data.unlabelled()
    except gs.GraphstackError:
        return None
    return data


@pytest.mark.slow
@pytest.mark.parametrize("seed", [*SEEDS, "export", "export of classes"])
def test_mutated_files(tmp_path, seed):
    folder, chance = tmp_path / "task", random.Random(seed)
    if seed in SEEDS:
        shutil.copytree(CASES / seed, folder, ignore=shutil.ignore_patterns("expected.json"))
    else:
        gs.export(people(8).with_target("ill" if seed == "export" else "lives in"), folder)
    target = "Thrives" if seed.startswith("alchemy") else None
    assert read_or_refuse(folder, target)
    files = sorted(each for each in folder.rglob("*") if each.is_file())
    for _ in range(ROUNDS):
        file = chance.choice(files)
        original = file.read_text("utf-8")
        write(file.parent, {file.name: mutated(original, chance)})
        data = read_or_refuse(folder, target)
        if data and chance.random() < 0.2:
            assert gs.read(gs.export(data, tmp_path / "again")) == data
        write(file.parent, {file.name: original})


@pytest.mark.parametrize("role", ["facts", "background", "examples"])
def test_the_bulk_reader_agrees_with_the_parser(monkeypatch, role):
    def outcome(text):
        try:
            facts = Program([Source("text", text)], role).facts
        except gs.GraphstackError as error:
            return str(error)
        return {key: rows_of(columns) for key, columns in facts.items()}

    clean = "p(a,b).\np(c, 1.5). pp(a-b)\n!p(-2,X).\nq('a b', \"c\") % d\np(é,+3).\np(a)\np(_1).\n"
    chance = random.Random(role)
    texts = [clean, *(mutated(clean, chance) for _ in range(40 * ROUNDS))]
    fast = list(map(outcome, texts))
    monkeypatch.setattr(FactCollector, "take_plain", lambda self, text, start, **_: start)
    for text, found in zip(texts, fast, strict=True):
        assert found == outcome(text), text
