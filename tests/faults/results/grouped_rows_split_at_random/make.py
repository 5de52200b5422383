import numpy as np
import pandas as pd

r = np.random.default_rng(0)
y = r.random(80) < 0.5  # a coin flip for each patient; five scans each
pd.DataFrame({"id": [f"p{i}" for i in range(80)], "age": r.integers(20, 90, 80)}).to_csv(
    "patients.csv", index=False
)
p = np.repeat(range(80), 5)
s = pd.DataFrame(
    {
        "id": [f"s{i}" for i in range(400)],
        "patient_id": [f"p{i}" for i in p],
        "density": r.normal(size=400).round(2),
        "ill": np.where(y[p], "yes", "no"),
    }
)
s.loc[p >= 50, ["id", "ill"]].to_json("truth.json", orient="values")
s.loc[p >= 50, "ill"] = ""  # the scans to predict are all of new patients
s.to_csv("scans.csv", index=False)
