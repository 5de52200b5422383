import numpy as np
import pandas as pd

r = np.random.default_rng(0)
ill = np.repeat(r.random(20) < 0.5, 8)  # a household of eight is ill together
p = pd.DataFrame(
    {
        "id": [f"p{i}" for i in range(160)],
        "age": r.integers(20, 90, 160),
        "ill": np.where(ill, "yes", "no"),
    }
)
p.loc[7::8, ["id", "ill"]].to_json("truth.json", orient="values")
p.loc[7::8, "ill"] = ""  # the newest of each household
p.to_csv("people.csv", index=False)
pd.DataFrame(
    [(f"p{i}", f"p{j}") for i in range(160) for j in range(i) if i // 8 == j // 8],  # new names old
    columns=["person_id", "contact_id"],
).to_csv("contacts.csv", index=False)
