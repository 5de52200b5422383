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


write("shop", 0, 60, 50)
