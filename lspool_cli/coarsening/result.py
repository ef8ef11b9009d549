"""The result of pooling: coarse graphs, their reports, and the way back to the input."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from lspool_cli.coarsening.level import Level
from lspool_cli.coarsening.lift import lifted
from lspool_cli.coarsening.settings import Settings
from lspool_cli.core.arrays import Csr, owners_of, place_in_group, stable_order
from lspool_cli.core.assignment import Assignment, largest_in_rows
from lspool_cli.core.columns import from_values, gather_or_null
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.graph import Graph
from lspool_cli.interop import convert
from lspool_cli.pooling.select import best_first

ROLES = ["member", "centre", "outside"]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    source: Graph
    levels: tuple[Level, ...]
    settings: Settings
    notes: tuple[str, ...] = ()
    labels: list[Any] | None = None  # the input's own node labels, if it came from NetworkX

    @property
    def graph(self) -> Graph:
        """The coarse graph of the last level."""
        return self.levels[-1].graph

    @cached_property
    def assignments(self) -> list[Assignment]:
        """From the input's nodes to each level's clusters."""
        return list(accumulate((level.assignment for level in self.levels), Assignment.then))

    @property
    def assignment(self) -> Csr:
        """The sparse input nodes × clusters matrix of the last level."""
        return self.assignments[-1].shares

    def assignment_table(self) -> pl.DataFrame:
        """`graph, level, node, cluster, share, role`, with every input node at every level."""
        tables = []
        for number, (level, assignment) in enumerate(zip(self.levels, self.assignments, strict=True), 1):
            shares = assignment.shares
            lost = np.flatnonzero(np.diff(shares.indptr) == 0)
            node = np.append(owners_of(shares.indptr), lost)
            order = stable_order(node) if len(lost) else slice(None)
            node, cluster = node[order], np.append(shares.indices, np.full(len(lost), -1))[order]
            centre = np.append(assignment.centres, -1)[cluster] == node if assignment.centres is not None else False
            columns = {
                "cluster": gather_or_null(level.graph.names, cluster),
                "share": np.append(shares.data, np.zeros(len(lost)))[order],
                "role": pl.Series(ROLES).gather(np.where(assignment.outside[node], 2, centre)),
            }
            tables.append(_report(self.source, number, node, columns))
        return pl.concat(tables)

    def scores_table(self) -> pl.DataFrame:
        """For each node that enters a level: LSSMP's terms, score and rank, or DiffPool's top share and entropy."""
        tables, graphs = [], [self.source, *(level.graph for level in self.levels)]
        for number, (graph, level) in enumerate(zip(graphs, self.levels, strict=False), 1):
            columns: dict[str, Any] = dict(level.scores)
            if "raw" in columns:
                order = best_first(columns["raw"])
                rank, kept = np.empty(len(order), np.int64), np.zeros(len(order), bool)
                rank[order], kept[level.assignment.centres] = 1 + place_in_group(graph.node_graph[order]), True
                absent = pl.repeat(None, len(order), dtype=pl.Float64, eager=True)
                columns = {name: columns.get(name, absent) for name in ("f1", "f2", "f3", "score")}
                columns |= {"rank": rank, "kept": kept}
            tables.append(_report(graph, number, np.arange(graph.node_count), columns))
        return pl.concat(tables)

    def lift(self, values: Any, level: int | None = None) -> Any:
        """Values per coarse node as values per input node. Floats are mixed by share; others come from the largest.

        An array or tensor with a row for each coarse node gives one with a row for each input node. A mapping from
        coarse nodes gives a mapping from input nodes. A node without a cluster gets NaN or None.
        """
        if level is not None and not 1 <= level <= len(self.levels):
            raise LspoolError(f"level must be from 1 to {len(self.levels)}, not {level}")
        index = -1 if level is None else level - 1
        shares = self.assignments[index].shares
        if isinstance(values, Mapping):
            return self._lift_mapping(values, shares, self._labels(index))
        array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
        if array.shape[:1] != shares.shape[1:]:
            raise LspoolError(f"expected a row for each of {shares.shape[1]} coarse nodes, got shape {array.shape}")
        top = largest_in_rows(shares)
        if array.dtype.kind == "f":
            result = (shares @ array.reshape(len(array), -1)).reshape(-1, *array.shape[1:]).astype(array.dtype)
        else:
            result = array[top].astype(
                array.dtype if (top >= 0).all() else float if array.dtype.kind in "iub" else object
            )
        if (top < 0).any():
            result[top < 0] = None
        if hasattr(values, "detach"):
            import torch

            return torch.from_numpy(result).to(values.device)
        return result

    def _lift_mapping(self, values: Mapping[Any, Any], shares: Csr, clusters: list[Any]) -> dict[Any, Any]:
        if self.source.graph_count > 1:
            raise LspoolError("a dataset's node names repeat from graph to graph; lift an array instead")
        if unknown := values.keys() - set(clusters):
            raise LspoolError(f"{unknown.pop()!r} is not a coarse node of this level")
        listed = [values.get(cluster) for cluster in clusters]
        if (column := from_values(listed)).dtype.is_float():
            result = lifted(column, shares).to_list()
        else:
            result = [None if top < 0 else listed[top] for top in largest_in_rows(shares).tolist()]
        return dict(zip(self.labels or self.source.names.to_list(), result, strict=True))

    def _labels(self, index: int) -> list[Any]:
        centres = self.assignments[index].centres
        if self.labels is None or centres is None:
            return self.levels[index].graph.names.to_list()
        return [self.labels[centre] for centre in centres.tolist()]

    def to_networkx(self) -> Any:
        """The coarse graph for NetworkX, or a list of them for a dataset."""
        return convert.to_networkx(self.graph, self._labels(-1))

    def to_scipy(self) -> Csr:
        """The coarse graph's weighted adjacency matrix."""
        return convert.to_scipy(self.graph)

    def to_pyg(self) -> Any:
        """The coarse graph as a PyG `Data`, or a list of them for a dataset."""
        return convert.to_pyg(self.graph)

    def __repr__(self) -> str:
        return f"Result({self.settings.method.name}, {self.source!r} -> {self.graph!r})"


def _report(graph: Graph, level: int, node: np.ndarray, columns: dict[str, Any]) -> pl.DataFrame:
    owner = graph.graph_names.gather(graph.node_graph[node])
    return pl.DataFrame(
        {"graph": owner, "level": np.full(len(node), level), "node": graph.names.gather(node), **columns}
    )
