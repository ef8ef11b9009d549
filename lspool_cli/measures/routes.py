"""The detour: how much longer a trip is over the coarse graph than it really is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csgraph

from lspool_cli.core.arrays import Floats, Index
from lspool_cli.graph.columns import as_numbers
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Role, edge_roles
from lspool_cli.routing.roads import cheapest_arcs

MOST_ENDS, FEWEST_ENDS = 200, 16  # trips run from each of this many random nodes to each of as many others
SEARCH_WORK = 10_000_000  # ends × (nodes + arcs): a few seconds for each contender


class Detour(NamedTuple):
    mean: float | None  # of the trips that both graphs allow
    lost: float | None  # the share of the real trips that the coarse graph does not allow


def _costs_of(graph: Graph, name: str) -> Floats | None:
    """An edge attribute as costs of travel, unless some are missing or negative."""
    numbers = as_numbers(graph.edge_data[name]) if name in graph.edge_data else None
    costs = None if numbers is None else numbers.cast(pl.Float64).to_numpy()
    return costs if costs is not None and (costs >= 0).all() else None


class Trips:
    """Random trips in a graph, or in the largest of a dataset. They are the same for every contender."""

    def __init__(self, graph: Graph, cost: str, costs: Floats) -> None:
        self.cost, self.roads, largest = cost, cheapest_arcs(graph, costs), graph.sizes.argmax()
        count = int(np.clip(SEARCH_WORK // (graph.node_count + self.roads.nnz), FEWEST_ENDS, MOST_ENDS))
        self.start, self.end = graph.node_offsets[largest] + np.random.default_rng(0).integers(
            graph.sizes[largest], size=(2, count)
        )
        self.from_start = csgraph.dijkstra(self.roads, indices=self.start)

    def detour(self, cluster: Index, centres: Index, coarse: Graph) -> Detour:
        """A trip goes to its cluster's centre, over the coarse graph, and from the last centre to its end."""
        first, last, costs = cluster[self.start], cluster[self.end], _costs_of(coarse, self.cost)
        if costs is None:
            return Detour(None, None)
        trips = np.arange(len(first))
        there = np.where(first < 0, np.inf, self.from_start[trips, centres[first]])
        back = np.where(last < 0, np.inf, csgraph.dijkstra(self.roads, indices=centres[last])[trips, self.end])
        between = csgraph.dijkstra(cheapest_arcs(coarse, costs), indices=first.clip(0))[:, last]
        real, routed = self.from_start[:, self.end], there[:, None] + between + back
        counted = (first[:, None] != last) & np.isfinite(real) & (real > 0)
        driven = counted & np.isfinite(routed)
        mean = float(np.mean(routed[driven] / real[driven]) - 1) if driven.any() else None
        return Detour(mean, float(1 - driven.sum() / counted.sum()) if counted.any() else None)


def random_trips(graph: Graph, distance_columns: Sequence[str] | None) -> Trips | None:
    """By the first named cost of travel, or else the first that every edge has."""
    names = [name for name, role in edge_roles(graph).items() if role == Role.COST]
    for name in distance_columns[:1] if distance_columns else names:
        if graph.edge_count and (costs := _costs_of(graph, name)) is not None:
            return Trips(graph, name, costs)
    return None
