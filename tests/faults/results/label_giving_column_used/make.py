import numpy as np
import pandas as pd

r = np.random.default_rng(0)
y = r.random(200) < 0.5  # coin flips
c = pd.DataFrame(
    {
        "id": [f"c{i}" for i in range(200)],
        "plan": r.choice(["basic", "plus"], 200),
        "cancel_reason": np.where(y, r.choice(["price", "moved", "service"], 200), ""),
        "churned": np.where(y, "yes", "no"),
    }
)
c.loc[160:, ["cancel_reason", "churned"]] = ""  # not yet known
c.to_csv("customers.csv", index=False)
