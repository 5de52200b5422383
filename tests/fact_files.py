"""Small tasks in fact files, and running the jars on them, for tests of reading and exporting."""

import re

import numpy as np

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate
from graphstack.models.boosting.jars.process import jar_path, run_jar

ODD_NAMES = [
    "New York", "o'neil", 'say "hi"', "`tick`", "back\\slash", "two\nlines", "tab\tbed", "\r",
    "大根", "café", "cafè", "🙂", "007", "7", "7.0", "1e5", "-3", "2020-01-05", "2020-1-5",
    "18446744073709551616", "18446744073709551617", "Abc", "abc", "aBC", "_", "", " ", "v", "not",
    "nil", "a.b", "a,b", "p(x).", "% no", "/* no", "gs_a", "gs1_a", "_x20_", "' }) DELETE n //",
]  # fmt: skip


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def read_task(folder, facts="", bk="", pos="t(a).", neg="t(b).", **options):
    texts = {"facts": facts, "bk": bk, "pos": pos, "neg": neg}
    files = {f"{role}.txt": text for role, text in texts.items() if text is not None}
    return gs.read(write(folder, files), **options)


def labels(data, split=None):
    X, y = data.examples(split)
    return dict(zip(map(tuple, X.drop(columns="world", errors="ignore").values), y, strict=True))


def people(count=60):
    """Whoever has a friend who smokes is ill, and so is whoever is over 70."""
    random = np.random.default_rng(0)
    ids = [f"Person {number}" for number in range(count)]
    friends = [ids[each] for each in random.integers(count, size=count)]
    smokers = [each for each in ids if random.random() < 0.3]
    ages = random.integers(20, 90, count) + 0.5
    builder = DatasetBuilder("people")
    builder.declare_type("years", "number")
    builder.declare_type("town", "category")
    builder.add_facts(Predicate("friend", ("person", "person")), [ids, friends])
    builder.add_facts(Predicate("Smokes", ("person",)), [smokers])
    builder.add_facts(Predicate("age", ("person", "years")), [ids, list(map(str, ages))])
    towns = random.choice(["New York", "Zürich", "007"], count).tolist()
    builder.add_facts(Predicate("lives in", ("person", "town")), [ids, towns])
    ill = np.isin(friends, smokers) | (ages > 70)
    builder.add_labels(Predicate("ill", ("person",)), "binary", [ids], ill.tolist())
    return builder.build()


def jar_results(path):
    """From each example, as written, to the probability of true or the predicted number."""
    results = {}
    for line in path.read_text().splitlines():
        denied, arguments, value = re.match(r"(!?)\w+\((.*)\)\s+(\S+)", line).groups()
        results[tuple(arguments.split(", "))] = 1 - float(value) if denied else float(value)
    return results


def infer(jar, folder, model, target, trees, *flags):
    """Run a jar on all the examples of an exported folder."""
    results = {}
    for part in ("train", "test"):
        where = ["-test", part, "-model", str(model), "-aucJarPath", str(jar_path(jar).parent)]
        run_jar(jar, ["-i", *flags, *where, "-target", target, "-trees", str(trees)], folder)
        results |= jar_results(folder / part / f"results_{target}.db")
    return results
