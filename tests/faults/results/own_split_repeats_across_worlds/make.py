from pathlib import Path

import numpy as np

r = np.random.default_rng(0)
y, v = r.random(120) < 0.5, r.normal(size=(120, 3)).round(3)  # coin flips
for s, pots in (("train", range(100)), ("test", range(40, 120))):  # p40 to p99 are in both
    Path(s).mkdir(exist_ok=True)
    facts = [
        f"{n}(p{i}, {v[i, j]}).\n" for i in pots for j, n in enumerate(["mass", "width", "hue"])
    ]
    Path(f"{s}/{s}_facts.txt").write_text("".join(facts))
    Path(f"{s}/{s}_pos.txt").write_text("".join(f"cracked(p{i}).\n" for i in pots if y[i]))
    Path(f"{s}/{s}_neg.txt").write_text("".join(f"cracked(p{i}).\n" for i in pots if not y[i]))
