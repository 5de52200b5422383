import numpy as np
import pandas as pd

r = np.random.default_rng(0)
price = (100 + r.normal(size=500).cumsum()).round(2)  # a random walk
d = pd.DataFrame(
    {
        "id": [f"d{i}" for i in range(500)],
        "date": pd.date_range("2023-01-01", periods=500),
        "volume": r.integers(100, 999, 500),
        "price": price,
    }
)
d.loc[400:, ["id", "price"]].to_json("truth.json", orient="values")
d.loc[400:, "price"] = None  # the days to predict all follow the labelled ones
d.to_csv("days.csv", index=False)
