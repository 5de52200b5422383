import numpy as np
import pandas as pd

r = np.random.default_rng(0)
t = pd.DataFrame(r.normal(size=(150, 4)).round(3), columns=["mass", "width", "depth", "hue"])
t["cracked"] = r.choice(["yes", "no"], 150)  # coin flips
pd.concat([t] * 3).to_csv("pots.csv", index=False)  # one export appended three times
