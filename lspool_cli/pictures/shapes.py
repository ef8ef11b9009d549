"""The shapes that show the types of nodes. Each has the area of a disc of radius 1, and lies around 0."""

from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Index
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import node_types
from lspool_cli.graph.sparse import Csr, one_hot
from lspool_cli.pictures.plane import Points

DISC_SIDES = 48


class Shape(NamedTuple):
    """A regular polygon."""

    sides: int
    turn: float = np.pi / 2  # the angle of its first corner

    @property
    def corners(self) -> Points:
        return self.find_rim(self.turn + 2 * np.pi * np.arange(self.sides) / self.sides)

    @property
    def apothem(self) -> float:
        """The radius of the largest disc inside it."""
        return float(np.sqrt(np.pi / self.sides / np.tan(np.pi / self.sides)))

    def find_rim(self, angles: Floats) -> Points:
        """The points of the outline in these directions."""
        half = np.pi / self.sides
        return self.apothem / np.cos((angles - self.turn) % (2 * half) - half) * np.exp(1j * angles)


# A disc, a square, a diamond, two triangles, a hexagon and a pentagon. The last is for mixed clusters and rare types.
SHAPES = (Shape(DISC_SIDES), Shape(4, np.pi / 4), Shape(4), Shape(3), Shape(3, -np.pi / 2), Shape(6, 0), Shape(5))
SQUARE, OTHER = 1, len(SHAPES) - 1


class Nodes(NamedTuple):
    """Nodes as a still picture draws them."""

    points: Points
    radii: Floats
    shapes: Index

    def measure_reach(self, nodes: Index, away: Points) -> Floats:
        """How far each node's outline is from its middle, in the direction of `away`."""
        reaches = [np.abs(shape.find_rim(np.angle(away))) for shape in SHAPES]
        return self.radii[nodes] * np.choose(self.shapes[nodes], reaches)


class Typing(NamedTuple):
    """Shapes are places in `SHAPES`."""

    nodes: Index  # each original node's shape
    names: tuple[str, ...] = ()  # of the types that have a shape of their own

    def of_clusters(self, shares: Csr) -> Index:
        """The shape that each cluster's members have in common. `shares` is nodes × clusters."""
        if not self.names:
            return np.zeros(shares.shape[1], np.int64)
        held = (shares.T @ one_hot(self.nodes, len(SHAPES))).toarray() > 0
        return np.where(held.sum(axis=1) == 1, held.argmax(axis=1), OTHER)

    def list_legend(self, shapes: Index) -> list[tuple[int, str]]:
        """Each of these shapes once, with what it stands for."""
        other = "other or mixed" if (self.nodes == OTHER).any() else "mixed"
        used = np.unique(shapes).tolist() if self.names else []
        return [(shape, other if shape == OTHER else self.names[shape]) for shape in used]


def find_typing(graph: Graph) -> Typing:
    """The commonest types get a shape each, in the order in which the graph first has them."""
    types = node_types(graph)
    if types is None:
        return Typing(np.zeros(graph.node_count, np.int64))
    counts = types.alias("type").to_frame().group_by("type", maintain_order=True).len()
    names = counts.filter(pl.col("len").rank("ordinal", descending=True) <= OTHER)["type"]
    shapes = types.replace_strict(names, range(len(names)), default=OTHER, return_dtype=pl.Int64)
    return Typing(shapes.to_numpy(), tuple(names))
