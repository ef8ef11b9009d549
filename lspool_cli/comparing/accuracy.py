"""The accuracy column of `compare`: trains a small GCN on a coarse graph, and tests it on the whole one."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.data import Data
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from lspool_cli.coarsen.preparing import prepare_graph
from lspool_cli.comparing.rows import GraphRow
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import is_class, node_label, node_types
from lspool_cli.graph.splits import Subset, mask_names
from lspool_cli.io.interop.pyg import to_pyg
from lspool_cli.nn.config import Config
from lspool_cli.nn.learning.ops import isolate_torch, seed_torch
from lspool_cli.nn.task import find_split_task, mark_items
from lspool_cli.options.pooling import PoolOptions

SHARES = (0.6, 0.2, 0.2)  # of training, validation and test nodes, for a graph without masks

# The usual settings for the two-layer GCN of Kipf and Welling (2017), with a wider layer and fewer epochs.
HIDDEN, DROPOUT, EPOCHS, LEARNING_RATE, WEIGHT_DECAY = 64, 0.5, 100, 0.01, 5e-4
CHECK_EVERY = 5  # epochs


@dataclass(frozen=True)
class Examiner:
    graph: Graph  # the input with all three masks, which is what the contenders must pool
    whole: Data
    codes: list[torch.Tensor]  # the values of each column of an integer `x`
    classes: torch.Tensor  # the values of `y`
    seed: int
    notes: list[str]

    @classmethod
    def of(cls, graph: Graph, options: PoolOptions) -> Self:
        """Raises LspoolError with the cause if the graph poses no task of classifying nodes."""
        ready, seed = prepare_graph(graph, options), options.seed or 0
        label = node_label(ready)
        if graph.graph_count > 1 or node_types(ready) is not None:
            raise LspoolError("it needs one graph with one type of node")
        if label is None or not is_class(ready.node_data[label]):
            raise LspoolError("it needs the nodes' classes, which --target names")
        masks = mask_names(graph.node_data)
        config = Config(target=label, seed=seed, split=Config.split if masks else SHARES)
        task, split, _ = find_split_task(ready, config, None)
        marks = [mark_items(graph, split, items, True) & task.is_labelled for items in split.parts.values()]
        if not marks[Subset.TEST].any():
            raise LspoolError("the masks leave no labelled test nodes")
        columns = {name: column for name, column in graph.node_data.items() if name not in masks}
        graph = replace(graph, node_data=columns | {Subset(n).mask: pl.Series(mark) for n, mark in enumerate(marks)})
        whole = to_pyg(prepare_graph(graph, options))
        if whole.x is None:
            raise LspoolError("the nodes have no numeric features")
        codes = (
            [] if whole.x.is_floating_point() else [column.unique() for column in whole.x.reshape(len(whole.x), -1).T]
        )
        classes = whole.y[whole.train_mask].unique()
        dealt = "the data's own split" if masks else "a random split"
        note = f"the accuracy is of {label}, for {marks[Subset.TEST].sum():,} test nodes of {dealt}"
        return cls(graph, _clean_data(whole, codes, classes), codes, classes, seed, [note])

    def examine(self, coarse: Any) -> float | None:
        """Returns None for a coarse graph that lacks the whole one's features, or has no training node."""
        if coarse.x is None or coarse.y is None or "train_mask" not in coarse:
            return None
        return self._measure(_clean_data(coarse, self.codes, self.classes))

    def _measure(self, small: Data) -> float | None:
        if small.x.shape[1] != self.whole.x.shape[1] or not small.train_mask.any():
            return None
        return measure_accuracy(small, self.whole, self.seed)

    def examine_whole(self, blank: GraphRow) -> GraphRow:
        nodes, edges = self.graph.node_count, self.graph.edge_count
        return replace(blank, method="whole graph", nodes=nodes, edges=edges, accuracy=self._measure(self.whole))

    def examine_subgraph(self, blank: GraphRow, count: int) -> GraphRow:
        """Draws the training nodes before any others, or else a small subgraph would have next to no labels."""
        order = np.random.default_rng(self.seed).permutation(self.graph.node_count)
        is_kept = np.zeros(len(order), bool)
        is_kept[order[np.argsort(~self.whole.train_mask.numpy()[order], kind="stable")[:count]]] = True
        edges = int((is_kept[self.graph.source] & is_kept[self.graph.target]).sum())
        accuracy = self._measure(self.whole.subgraph(torch.from_numpy(is_kept)))
        return replace(blank, method="random subgraph", nodes=int(is_kept.sum()), edges=edges, accuracy=accuracy)


def _clean_data(data: Any, codes: list[torch.Tensor], classes: torch.Tensor) -> Data:
    """Keeps what the GCN needs, with categories one-hot and classes numbered from 0. Any other class becomes −1."""
    x, matches = data.x.reshape(len(data.x), -1), data.y.reshape(-1, 1) == classes
    y = torch.where(matches.any(1), matches.byte().argmax(1), -1)
    if len(codes) == x.shape[1]:
        x = torch.cat([column[:, None] == values for column, values in zip(x.T, codes, strict=True)], 1)
    masks = {part.mask: data[part.mask] for part in Subset if part.mask in data} | {
        "train_mask": data.train_mask & (y >= 0)
    }
    return Data(x.float().nan_to_num(0, 0, 0), data.edge_index, y=y, edge_weight=data.edge_weight, **masks)


class Gcn(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(width, HIDDEN), nn.Linear(HIDDEN, classes)

    def forward(self, matrix: Tensor, smoothed: Tensor) -> Tensor:
        return matrix @ self.second(functional.dropout(self.first(smoothed).relu(), DROPOUT, self.training))


def measure_accuracy(small: Any, whole: Any, seed: int) -> float:
    """Trains on the `small` Data. Returns the test accuracy on the `whole` one, at the epoch that validates best there.

    In both, `x` holds floats, and `y` holds the classes' numbers.
    """
    with isolate_torch(), NO_WARNINGS:  # torch calls its sparse tensors beta
        seed_torch(seed)
        spread, centre = torch.std_mean(whole.x, 0)
        is_flag = ((whole.x == 0) | (whole.x == 1)).all(0) | (spread == 0)
        spread, centre = spread.masked_fill(is_flag, 1), centre.masked_fill(is_flag, 0)
        given, tested = (_prepare_inputs(data, (data.x - centre) / spread) for data in (small, whole))
        network, best = Gcn(whole.x.shape[1], int(whole.y.max()) + 1), (-1.0, 0.0)
        optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
        for epoch in range(1, EPOCHS + 1):
            optimiser.zero_grad()
            functional.cross_entropy(network.train()(*given)[small.train_mask], small.y[small.train_mask]).backward()
            optimiser.step()
            if epoch % CHECK_EVERY == 0:
                with torch.no_grad():
                    is_right = (network.eval()(*tested).argmax(1) == whole.y).double()
                if (validation := float(is_right[whole.val_mask].mean())) > best[0]:
                    best = validation, float(is_right[whole.test_mask].mean())
        return best[1]


def _prepare_inputs(data: Any, x: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the matrix by which `GCNConv` propagates, and its product with the features."""
    weight = None if data.edge_weight is None else data.edge_weight.abs()
    index, weight = gcn_norm(data.edge_index, weight, len(x))
    matrix = torch.sparse_coo_tensor(index.flip(0), weight.float(), (len(x), len(x)), check_invariants=True).coalesce()
    return matrix, matrix @ x
