"""The accuracy column of `compare --preserve features`: train on a coarse graph, and test on the whole one."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
import torch
from torch_geometric.data import Data

from lspool_cli.coarsen.preparing import prepare_graph
from lspool_cli.comparing.rows import GraphRow
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Part, is_class, mask_names, node_label, node_types
from lspool_cli.io.interop.pyg import to_pyg
from lspool_cli.learning.probe import measure_accuracy
from lspool_cli.models.config import Config
from lspool_cli.models.given_split import find_problem
from lspool_cli.models.task import mark_items
from lspool_cli.options.pooling import PoolOptions

SHARES = (0.6, 0.2, 0.2)  # of training, validation and test nodes, for a graph without masks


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
        task, split, _ = find_problem(ready, config, None)
        marks = [mark_items(graph, split, items, True) & task.is_labelled for items in split.parts.values()]
        if not marks[Part.TEST].any():
            raise LspoolError("the masks leave no labelled test nodes")
        columns = {name: column for name, column in graph.node_data.items() if name not in masks}
        graph = replace(graph, node_data=columns | {Part(n).mask: pl.Series(mark) for n, mark in enumerate(marks)})
        whole = to_pyg(prepare_graph(graph, options))
        if whole.x is None:
            raise LspoolError("the nodes have no numeric features")
        codes = (
            [] if whole.x.is_floating_point() else [column.unique() for column in whole.x.reshape(len(whole.x), -1).T]
        )
        classes = whole.y[whole.train_mask].unique()
        dealt = "the data's own split" if masks else "a random split"
        note = f"the accuracy is of {label}, for {marks[Part.TEST].sum():,} test nodes of {dealt}"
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
    masks = {part.mask: data[part.mask] for part in Part if part.mask in data} | {
        "train_mask": data.train_mask & (y >= 0)
    }
    return Data(x.float().nan_to_num(0, 0, 0), data.edge_index, y=y, edge_weight=data.edge_weight, **masks)
