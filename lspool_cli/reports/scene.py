"""What a picture shows: the original and its coarse graphs, in matching positions and colours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from lspool_cli.coarsening.carry import mass_of
from lspool_cli.coarsening.preparing import prepared
from lspool_cli.core import limits
from lspool_cli.core.arrays import Csr, Floats, Index, divide, pair_keys
from lspool_cli.core.assignment import largest_in_rows
from lspool_cli.core.columns import find
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.graph import Graph
from lspool_cli.reports.layout import positions


@dataclass(frozen=True)
class Panel:
    level: int  # 0 for the original
    names: pl.Series
    points: Floats
    sizes: Floats
    edges: Index  # edges × 2, each linked pair once
    edge_count: int
    cluster: Index  # of each original node, or −1

    @property
    def title(self) -> str:
        stage = f"Level {self.level}" if self.level else "Original"
        return f"{stage}: {len(self.names):,} nodes, {self.edge_count:,} edges"

    @property
    def hues(self) -> Floats:
        """Steps of the golden angle, so that clusters numbered alike look different."""
        return np.arange(len(self.names)) * 0.61803398875 % 1


def make_scene(graph: Graph, levels: Sequence[tuple[int, Csr, Graph]], number: int = 0) -> list[Panel]:
    """Panels for graph `number` of a dataset. A level is its number, the shares and the coarse graph."""
    one = prepared(graph.subset(np.array([number])))
    _check_size(one)
    points, mass, label = positions(one), mass_of(one).astype(np.float64), find(one.node_data, "label", "name")
    shown = one.node_data[label] if label else one.names
    names = shown.fill_null(one.names) if shown.dtype == pl.String and shown.n_unique() > len(shown) / 2 else one.names
    panels = [Panel(0, names, points, mass, _pairs(one), one.edge_count, np.arange(one.node_count))]
    for level, shares, coarse in levels:
        part = shares[slice(*graph.node_offsets[number : number + 2]), slice(*coarse.node_offsets[number : number + 2])]
        coarse, sizes = coarse.subset(np.array([number])), part.T @ mass
        _check_size(coarse)
        centres = divide(part.T @ (points * mass[:, None]), sizes[:, None])
        titles = coarse.names if names is one.names else coarse.names.replace(one.names, names)
        panels.append(Panel(level, titles, centres, sizes, _pairs(coarse), coarse.edge_count, largest_in_rows(part)))
    return panels


def _check_size(graph: Graph) -> None:
    if graph.node_count > limits.PICTURE_NODES or graph.edge_count > limits.PICTURE_EDGES:
        raise LspoolError(
            f"{graph.node_count:,} nodes and {graph.edge_count:,} edges are too many to draw (the limit is "
            f"{limits.PICTURE_NODES:,} and {limits.PICTURE_EDGES:,}); pool it with --nodes 5000, and draw the result"
        )


def _pairs(graph: Graph) -> Index:
    keys = np.unique(pair_keys(graph.source, graph.target, graph.node_count, False)[graph.source != graph.target])
    return np.stack(np.divmod(keys, max(graph.node_count, 1)), 1)
