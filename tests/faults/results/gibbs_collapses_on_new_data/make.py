import json
import pathlib

import networkx as nx
import numpy as np

for name, seed in (("old", 0), ("new", 1)):
    G, r = nx.planted_partition_graph(2, 60, 0.25, 0.01, seed=seed), np.random.default_rng(seed)
    G.graph.clear()
    for m in G.nodes.values():
        east = m.pop("block") == 0
        m.update(
            side="east" if east else "west",
            sport="sailing" if east == (r.random() < 0.7) else "chess",
        )
    if name == "new":
        pathlib.Path("truth.json").write_text(
            json.dumps({n: m.pop("side") for n, m in G.nodes.items()})
        )
    nx.write_graphml(G, f"{name}.graphml")
