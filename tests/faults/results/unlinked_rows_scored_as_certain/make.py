import numpy as np
import pandas as pd

r = np.random.default_rng(0)
ill = np.append(
    np.repeat(r.random(30) < 0.4, 8), r.random(100) < 0.4
)  # 30 households, 100 newcomers
p = pd.DataFrame(
    {
        "id": [f"p{i}" for i in range(340)],
        "fever": (37 + 2 * ill + r.normal(size=340)).round(1),
        "ill": np.where(ill, "yes", "no"),
    }
)
p.loc[240:, ["id", "ill"]].to_json("truth.json", orient="values")
p.loc[240:, "ill"] = ""  # the newcomers have no contacts yet
p.to_csv("people.csv", index=False)
pd.DataFrame(
    [(f"p{i}", f"p{j}") for i in range(240) for j in range(240) if i != j and i // 8 == j // 8],
    columns=["person_id", "contact_id"],
).to_csv("contacts.csv", index=False)
