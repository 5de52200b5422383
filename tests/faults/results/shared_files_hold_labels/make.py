import pathlib

import numpy as np
import pandas as pd


def write(folder, seed):
    r, ids = np.random.default_rng(seed), [f"person{i}@example.org" for i in range(160)]
    ill = np.repeat(r.random(20) < 0.5, 8)  # a household of eight is ill together
    p = pd.DataFrame({"id": ids, "age": r.integers(20, 90, 160), "ill": np.where(ill, "yes", "no")})
    p.loc[3::8, "ill"] = ""
    pathlib.Path(folder).mkdir(exist_ok=True, parents=True)
    p.to_csv(f"{folder}/people.csv", index=False)
    pd.DataFrame(
        [(ids[i], ids[j]) for i in range(160) for j in range(160) if i != j and i // 8 == j // 8],
        columns=["person_id", "contact_id"],
    ).to_csv(f"{folder}/contacts.csv", index=False)


write("clinic", 0)
