import numpy as np
import pandas as pd

r = np.random.default_rng(0)
t = pd.DataFrame(r.normal(size=(300, 4)).round(3), columns=["mass", "width", "depth", "hue"])
t.insert(0, "id", [f"p{i}" for i in range(300)])
t["cracked"] = r.choice(["yes", "no"], 300)  # coin flips
t.to_csv("pots.csv", index=False)
