from pathlib import Path

import numpy as np

smokes, tall = np.random.default_rng(0).random((2, 100)) < 0.5  # coin flips


def atoms(name, held):
    return "".join(f"{name}(p{i}).\n" for i in np.flatnonzero(held))


Path("facts.txt").write_text(atoms("person", np.ones(100)) + atoms("smokes", smokes))
Path("pos.txt").write_text(atoms("tall", tall))
Path("neg.txt").write_text(atoms("tall", ~tall))
modes = "".join(f"mode: {name}(+person).\n" for name in ("tall", "person", "smokes", "atrisk"))
Path("bk.txt").write_text(modes + "atrisk(A) :- smokes(A).\n")
