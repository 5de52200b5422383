import numpy as np
import pandas as pd

r = np.random.default_rng(0)
y = r.random(200) < 0.5  # coin flips: who leaves on 2024-07-01
c = pd.DataFrame(
    {
        "id": [f"c{i}" for i in range(200)],
        "plan": r.choice(["basic", "plus"], 200),
        "churned": np.where(y, "yes", "no"),
    }
)
c.to_csv("customers.csv", index=False)
o = pd.DataFrame({"customer": r.integers(200, size=1600), "day": r.integers(365, size=1600)})
o = o[~(y[o.customer] & (o.day >= 182))]  # leavers order no more
pd.DataFrame(
    {
        "id": [f"o{i}" for i in range(len(o))],
        "customer_id": "c" + o.customer.astype(str),
        "placed_at": (pd.Timestamp("2024-01-01") + pd.to_timedelta(o.day, "D")).dt.strftime(
            "%y%m%d"
        ),
    }
).to_csv("orders.csv", index=False)
