import numpy as np
import pandas as pd

y = np.random.default_rng(0).random(200) < 0.5  # coin flips: who buys on 2024-07-01
c = pd.DataFrame({"id": [f"c{i}" for i in range(200)], "bought": np.where(y, "yes", "no")})
c.to_csv("customers.csv", index=False)
o = pd.DataFrame(
    {"customer_id": [*c.id, *c.id[y]], "placed_at": ["2024-06-15"] * 200 + ["2024-07-01"] * y.sum()}
)
o.insert(0, "id", [f"o{i}" for i in range(len(o))])
o.to_csv("orders.csv", index=False)
