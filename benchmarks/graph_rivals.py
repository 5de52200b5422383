"""Graph neural networks and LightGBM, for benchmarks/graphs.py. None of them is tuned.

Each takes the features, the links, the labels and a split, and gives every node's probabilities.
"""

import lightgbm
import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch_geometric.nn import GCNConv, SAGEConv

WIDTH, MOST_COLUMNS = 64, 100


class Plain(nn.Module):
    """Two layers, as in Kipf and Welling (ICLR 2017). It is the usual one for citations."""

    epochs, decay = 100, 5e-4

    def __init__(self, layer, features, classes):
        super().__init__()
        self.first, self.second = layer(features, WIDTH), layer(WIDTH, classes)
        self.between = nn.Sequential(nn.ReLU(), nn.Dropout(0.5))

    def forward(self, x, links):
        return self.second(self.between(self.first(x, links)), links)


class Residual(nn.Module):
    """Skip connections and normalisation, as in Platonov et al. (ICLR 2023), but narrower."""

    epochs, decay = 150, 0.0

    def __init__(self, layer, features, classes):
        super().__init__()
        self.first, self.last = nn.Linear(features, WIDTH), nn.Linear(WIDTH, classes)
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(3))
        self.layers = nn.ModuleList(layer(WIDTH, WIDTH) for _ in range(3))
        self.between = nn.Sequential(nn.GELU(), nn.Dropout(0.2))

    def forward(self, x, links):
        x = self.between(self.first(x))
        for norm, layer in zip(self.norms, self.layers, strict=True):
            x = x + self.between(layer(norm(x), links))
        return self.last(x)


def network(layer, x, links, y, split, score):
    """With validation labels, the epoch that scores best on them is kept; else the last."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = (Residual if len(split.validation) else Plain)(layer, x.shape[1], y.max() + 1)
    x, target = torch.tensor(x.toarray(), dtype=torch.float32), torch.tensor(y)
    parts = (torch.tensor(each) for each in (links.indptr, links.indices))
    parts = *(each.long() for each in parts), torch.ones(links.nnz)
    links = torch.sparse_csr_tensor(*parts, links.shape, check_invariants=True)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=model.decay)
    best, chosen = -np.inf, None
    for epoch in range(1, model.epochs + 1):
        optimiser.zero_grad()
        logits = model.train()(x, links)
        nn.functional.cross_entropy(logits[split.train], target[split.train]).backward()
        optimiser.step()
        if epoch == model.epochs or (len(split.validation) and epoch % 5 == 0):
            with torch.no_grad():
                said = model.eval()(x, links).softmax(dim=1).numpy()
            merit = (
                score(y[split.validation], said[split.validation]) if len(split.validation) else 0
            )
            best, chosen = (merit, said) if merit > best else (best, chosen)
    return chosen


def gcn(*task):
    return network(lambda *sizes: GCNConv(*sizes, cached=True), *task)


def sage(*task):
    return network(SAGEConv, *task)


def boosted(x, links, y, split, score):
    """A node's features, its degree and its neighbours' means; of few features, their extremes."""
    degree = links.sum(axis=1)
    columns = [x, degree[:, None], sparse.diags_array(1 / np.maximum(degree, 1)) @ links @ x]
    if x.shape[1] <= MOST_COLUMNS:
        heard, starts = x.toarray()[links.indices], links.indptr[:-1][degree > 0]
        for extreme in (np.minimum, np.maximum):
            columns.append(np.zeros(x.shape))
            columns[-1][degree > 0] = extreme.reduceat(heard, starts)
    table = sparse.csr_matrix(sparse.hstack([sparse.csr_array(each) for each in columns]))
    model = lightgbm.LGBMClassifier(
        min_child_samples=int(np.clip(len(split.train) // 30, 2, 20)),
        colsample_bytree=0.3 if x.shape[1] > MOST_COLUMNS else 1.0,
        n_jobs=1,
        verbose=-1,
    )
    stop = {}
    if len(split.validation):
        stop["eval_set"] = [(table[split.validation], y[split.validation])]
        stop["callbacks"] = [lightgbm.early_stopping(20, verbose=False)]
        model.set_params(n_estimators=500)
    return model.fit(table[split.train], y[split.train], **stop).predict_proba(table)


RIVALS = {"GCN": gcn, "GraphSAGE": sage, "LightGBM": boosted}
