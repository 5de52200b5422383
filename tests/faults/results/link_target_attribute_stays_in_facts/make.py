import numpy as np
import pandas as pd

r = np.random.default_rng(0)
p = np.unique(r.integers(40, size=(150, 2)), axis=0)  # random purchases, none repeated
pd.DataFrame({"id": [f"c{i}" for i in range(40)], "age": r.integers(20, 90, 40)}).to_csv(
    "customers.csv", index=False
)
pd.DataFrame({"id": [f"p{i}" for i in range(40)], "mass": r.random(40).round(2)}).to_csv(
    "products.csv", index=False
)
pd.DataFrame(
    {
        "customer_id": [f"c{i}" for i in p[:, 0]],
        "product_id": [f"p{i}" for i in p[:, 1]],
        "price": r.random(len(p)).round(2),
    }
).to_csv("buys.csv", index=False)
