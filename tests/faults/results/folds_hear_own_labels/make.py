import sys

import networkx as nx
import numpy as np
from sklearn.metrics import roc_auc_score

import graphstack as gs

graph, found = gs.connect(), []
for seed in range(16):
    G, r = nx.disjoint_union_all([nx.complete_graph(4)] * 50), np.random.default_rng(seed)
    for m in G.nodes.values():
        m["y"], m["x"] = bool(r.random() < 0.5), float(r.normal())  # coin flips
    data = gs.read(G, name=f"cliques{seed}", target="y")
    p = graph.run(data, iterations=int(sys.argv[1]), templates=["adjacent"], trees=10).predictions
    found.append([roc_auc_score(g.label.astype(bool), g.probability) for _, g in p.groupby("role")])
print(
    "out of fold, test:",
    np.mean(found, axis=0).round(3),
    "+-",
    (np.std(found, axis=0) / 4).round(3),
)
