"""The GCN column of `compare`: trains a small GCN on a coarse graph, and tests it on the whole one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.data import Data
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from lspool_cli.coarsen.preparing import prepare_graph
from lspool_cli.comparing.rows import GraphRow
from lspool_cli.core.arrays import Floats
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import is_class, node_label, node_types
from lspool_cli.graph.splits import Subset, mask_names
from lspool_cli.io.interop.pyg import to_pyg
from lspool_cli.nn.config import Config
from lspool_cli.nn.learning.ops import isolate_torch, seed_torch
from lspool_cli.nn.targets import Target, guess, none_if_nan, score_predictions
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
    metric: str  # the one that `train` would use
    target: Target  # for the metric, with the classes by their numbers in `whole`
    seed: int
    notes: list[str]

    @classmethod
    def of(cls, graph: Graph, options: PoolOptions, metric: str | None) -> Self:
        """Raises LspoolError with the cause if the graph poses no task of classifying nodes."""
        ready, seed = prepare_graph(graph, options), options.seed or 0
        label = node_label(ready)
        if graph.graph_count > 1 or node_types(ready) is not None:
            raise LspoolError("it needs one graph with one type of node")
        if label is None or not is_class(ready.node_data[label]):
            raise LspoolError("it needs the nodes' classes, which --target names")
        masks = mask_names(graph.node_data)
        config = Config(target=label, metric=metric, seed=seed, split=Config.split if masks else SHARES)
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
        note = f"the GCN's {task.metric} is of {label}, for {marks[Subset.TEST].sum():,} test nodes of {dealt}"
        whole, (found,) = _clean_data(whole, codes, classes), task.targets
        positive = whole.y.numpy()[task.values[:, 0] == found.positive].max(initial=0)
        target = Target(label, tuple(map(str, classes.tolist())), int(positive))
        return cls(graph, whole, codes, classes, task.metric, target, seed, [note])

    def examine(self, row: GraphRow, coarse: Any) -> GraphRow:
        """A coarse graph that lacks the whole one's features, or has no training node, gets no score."""
        if coarse.x is None or coarse.y is None or "train_mask" not in coarse:
            return row
        return self._train_on(row, _clean_data(coarse, self.codes, self.classes))

    def _train_on(self, row: GraphRow, small: Data) -> GraphRow:
        if small.x.shape[1] != self.whole.x.shape[1] or not small.train_mask.any():
            return row
        validate = partial(self._score, self.metric, self.whole.val_mask)
        return self._record(row, train_gcn(small, self.whole, self.seed, validate))

    def _score(self, metric: str, mask: Tensor, probabilities: Floats) -> float:
        truth = self.whole.y[mask].numpy()[:, None].astype(np.float64)
        return score_predictions(metric, [self.target], truth, probabilities[mask.numpy()])

    def _record(self, row: GraphRow, probabilities: Floats) -> GraphRow:
        accuracy, score = (self._score(name, self.whole.test_mask, probabilities) for name in ("accuracy", self.metric))
        return replace(row, accuracy=accuracy, gnn_score=None if self.metric == "accuracy" else none_if_nan(score))

    def examine_whole(self, blank: GraphRow) -> GraphRow:
        nodes, edges = self.graph.node_count, self.graph.edge_count
        return self._train_on(replace(blank, method="whole graph", nodes=nodes, edges=edges), self.whole)

    def examine_majority(self, blank: GraphRow) -> GraphRow:
        """Always answers the commonest class of the training nodes."""
        training = self.whole.y[self.whole.train_mask].numpy()[:, None].astype(np.float64)
        return self._record(replace(blank, method="majority"), guess([self.target], training, self.graph.node_count))

    def examine_class_means(self, blank: GraphRow, count: int) -> GraphRow:
        """Trains without edges, on k-means centres of the propagated features of each class's training nodes."""
        matrix, once = _prepare_inputs(self.whole, self.whole.x)
        x, y = ((matrix @ once)[self.whole.train_mask].numpy(), self.whole.y[self.whole.train_mask].numpy())
        members = [x[y == number] for number in range(y.max() + 1)]
        with NO_WARNINGS:  # nodes with equal features give fewer centres
            centres = [
                KMeans(
                    min(max(round(count * len(own) / len(x)), 1), len(own)), n_init=1, random_state=self.seed % 2**32
                )
                .fit(own)
                .cluster_centers_
                for own in members
            ]
        labels = torch.from_numpy(np.repeat(np.arange(len(centres)), list(map(len, centres))))
        small = Data(
            torch.from_numpy(np.concatenate(centres)), torch.zeros(2, 0).long(), y=labels, train_mask=labels >= 0
        )
        return self._train_on(replace(blank, method="class-wise k-means", nodes=len(labels), edges=0), small)

    def examine_subgraph(self, blank: GraphRow, count: int) -> GraphRow:
        """Draws the training nodes before any others, or else a small subgraph would have next to no labels."""
        order = np.random.default_rng(self.seed).permutation(self.graph.node_count)
        is_kept = np.zeros(len(order), bool)
        is_kept[order[np.argsort(~self.whole.train_mask.numpy()[order], kind="stable")[:count]]] = True
        edges = int((is_kept[self.graph.source] & is_kept[self.graph.target]).sum())
        row = replace(blank, method="random subgraph", nodes=int(is_kept.sum()), edges=edges)
        return self._train_on(row, self.whole.subgraph(torch.from_numpy(is_kept)))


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


def train_gcn(small: Any, whole: Any, seed: int, validate: Callable[[Floats], float]) -> Floats:
    """Trains on the `small` Data. Returns the `whole` one's probabilities, at the epoch that validates best there.

    In both, `x` holds floats, and `y` holds the classes' numbers.
    """
    with isolate_torch(), NO_WARNINGS:  # torch calls its sparse tensors beta
        seed_torch(seed)
        spread, centre = torch.std_mean(whole.x, 0)
        is_flag = ((whole.x == 0) | (whole.x == 1)).all(0) | (spread == 0)
        spread, centre = spread.masked_fill(is_flag, 1), centre.masked_fill(is_flag, 0)
        given, tested = (_prepare_inputs(data, (data.x - centre) / spread) for data in (small, whole))
        network, best, kept = Gcn(whole.x.shape[1], int(whole.y.max()) + 1), -1.0, np.zeros(0)
        optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
        for epoch in range(1, EPOCHS + 1):
            optimiser.zero_grad()
            functional.cross_entropy(network.train()(*given)[small.train_mask], small.y[small.train_mask]).backward()
            optimiser.step()
            if epoch % CHECK_EVERY == 0:
                with torch.no_grad():
                    probabilities = network.eval()(*tested).softmax(1).double().numpy()
                if (validation := np.nan_to_num(validate(probabilities))) > best:
                    best, kept = validation, probabilities
        return kept


def _prepare_inputs(data: Any, x: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the matrix by which `GCNConv` propagates, and its product with the features."""
    weight = None if data.edge_weight is None else data.edge_weight.abs()
    index, weight = gcn_norm(data.edge_index, weight, len(x))
    matrix = torch.sparse_coo_tensor(index.flip(0), weight.float(), (len(x), len(x)), check_invariants=True).coalesce()
    return matrix, matrix @ x
