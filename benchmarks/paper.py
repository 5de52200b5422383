"""Why the stacking paper found no gain: the last two tables of docs/paper.md.

python benchmarks/paper.py [--repeats 5]

UW-CSE and carcinogenesis are read from GRAPHSTACK_DATA.
"""

import argparse
from dataclasses import replace

import numpy as np

import graphstack as gs
from graphstack.experiments.grid import PAPER_TEMPLATES
from graphstack.templates import Template, Voters

TOPIC = "topic=Neural_Networks"


def print_majorities(datasets):
    """How often the paper's predicate holds if every voter casts its true label."""
    print(f"| Data | Examples | {' | '.join(PAPER_TEMPLATES)} |\n|---|---|---:|---:|---:|")
    for data in datasets:
        y, rows, holds = data.examples()[1], data.labels.rows, []
        for template in map(Template.parse, PAPER_TEMPLATES):
            sums = Voters(template, data, rows, rows).total(np.column_stack([y, np.ones(len(y))]))
            holds.append(template.holds(*sums.T))
        for name, members in (("positive", y), ("negative", ~y)):
            shares = " | ".join(f"{each[members].mean():.0%}" for each in holds)
            print(f"| {data.name} | {members.sum():,} {name} | {shares} |")


def print_gains(cora, repeats):
    """Hard and soft votes, where rules may follow citations and where they may not."""
    own_words = replace(cora, modes=tuple(each for each in cora.modes if each.name != "cites"))
    common = {"trees": 10, "iterations": 1, "folds": 3, "metric": "auc_pr", "repeats": repeats}
    for title, data in (("Own words", own_words), ("Neighbours' words too", cora)):
        for options in ({"paper": True}, {"templates": "adjacent+depth:2"}):
            print(f"\n{title}. {gs.experiment(data, n_jobs=1, **common, **options)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    options, cora = parser.parse_args(), gs.read("cora", target=TOPIC)
    print_majorities([gs.read("uwcse"), gs.read("carcinogenesis"), cora])
    print_gains(cora, options.repeats)


if __name__ == "__main__":
    main()
