"""Makes the README's rule, explanation and picture from a real run on Cora.

    python scripts/readme_example.py [RUN]

It prints the rule and the explanation, and draws the explanation's subgraph in docs/. Without the
id of a stored run it makes one with the default settings, as `graphstack run cora` does.
"""

import sys
from dataclasses import replace
from pathlib import Path

import graphstack as gs
from graphstack.explanations.drawing import draw, picture

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "explanation.svg"
TOPIC = "Theory"
FEWEST_LINKS, MOST_LINKS = 4, 5  # enough to be worth drawing, few enough to read


def corrected_paper(run: gs.Run) -> str:
    """The surest test paper of the topic that level 0 gets wrong and the last level right."""
    first, last = run.predictions_at(0), run.predictions
    ends = [end for name, *ids in run.data.facts() if name == "cites" for end in ids]
    corrected = last[
        (last["role"] == "test")
        & (last["label"] == TOPIC)
        & (last["value"] == TOPIC)
        & (first["value"] != TOPIC)
    ]
    drawable = corrected[corrected["paper"].map(ends.count).between(FEWEST_LINKS, MOST_LINKS)]
    return (drawable if len(drawable) else corrected).nlargest(1, "probability")["paper"].item()


def main(run_id: str | None) -> None:
    with gs.connect() as graph:
        run = graph.get_run(run_id) if run_id else graph.run("cora")
        rules, paper = graph.rules(run), corrected_paper(run)
        explanation = graph.explain(run, paper, top=3)
        drawn = graph.explain(run, paper)
    of_topic = tuple(rule for rule in rules if rule.outcome == TOPIC)
    print(f"$ graphstack rules cora    # those for {TOPIC}\n{replace(rules, rules=of_topic)}\n")
    last_level = replace(explanation, link=None, below=None)
    print(f"$ graphstack explain cora {paper} --top 3    # its last level\n{last_level}")
    PICTURE.parent.mkdir(exist_ok=True)
    PICTURE.write_text(str(picture(draw(drawn._subgraph))).strip() + "\n", "utf-8")
    print(f"Drew paper {paper} of {run.id} in {PICTURE}", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else None)
