import pathlib

import numpy as np
import pandas as pd


def write(folder, seed, n, labelled, yes="yes", no="no", prefix="c"):
    late = np.random.default_rng(seed).random(n) < 0.5  # late payers churn
    c = pd.DataFrame(
        {
            "id": [f"{prefix}{i}" for i in range(n)],
            "late": np.where(late, yes, no),
            "churned": np.where(late, "yes", "no"),
        }
    )
    c.loc[labelled:, "churned"] = ""
    pathlib.Path(folder).mkdir(exist_ok=True, parents=True)
    c.to_csv(f"{folder}/customers.csv", index=False)


write("june", 0, 60, 60)
write("july", 0, 60, 60)
pd.DataFrame(
    {
        "id": [f"o{i}" for i in range(60)],
        "customer_id": [f"c{i // 2}" for i in range(60)],
        "amount": np.arange(60) * 1.5,
    }
).to_csv("july/orders.csv", index=False)
