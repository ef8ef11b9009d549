"""Carries edge features and weights, with their gradients, through an LSPool layer."""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from lspool_cli.nn.ops import Array
from lspool_cli.nn.views import Topology


class Arcs:
    """A topology's linked pairs, each in both directions, in ascending order."""

    def __init__(self, topology: Topology, like: Tensor) -> None:
        self.structure = structure = topology.structure
        self.matrix, self.nodes = structure.sorted(topology.adjacency), topology.adjacency.shape[0]
        self.source, self.target = (
            to_indices(structure.rows_of(self.matrix), like),
            to_indices(self.matrix.indices, like),
        )

    def __len__(self) -> int:
        return len(self.source)

    @cached_property
    def keys(self) -> Tensor:
        return self.source * self.nodes + self.target

    def between(self, source: Tensor, target: Tensor) -> Tensor:
        """Finds the arc of each linked pair. A node paired with itself gets a spare place after the last arc."""
        return torch.where(source == target, len(self), torch.searchsorted(self.keys, source * self.nodes + target))

    def sums(self, arcs: Tensor, values: Tensor) -> Tensor:
        return _sum_rows(arcs, values, len(self) + 1)[:-1]

    def means(self, edge_index: Tensor, values: Tensor) -> Tensor:
        """Averages, for each arc, the rows of the edges that join its ends in either direction."""
        sums, structure = self.sums(self.between(*edge_index), _append_ones(values)), self.structure
        mirror = structure.transpose(structure.with_values(self.matrix, structure.arange(len(self)))).data
        return _divide_by_counts(sums + sums.index_select(0, to_indices(mirror, sums)))

    def node_means(self, values: Tensor) -> Tensor:
        return _divide_by_counts(_sum_rows(self.source, _append_ones(values), self.nodes))


class Pathways(NamedTuple):
    """The ways in which pooled arcs come about. Each has two legs, which are input arcs or the spare place."""

    pooled: Arcs
    arc: Tensor
    first: Tensor
    second: Tensor

    def weights(self, weight: Tensor) -> Tensor:
        """Returns the sum, over each pooled arc's routes, of the product of the legs' weights."""
        weight = functional.pad(weight, (0, 1), value=1)
        return self.pooled.sums(self.arc, weight[self.first] * weight[self.second])

    def features(self, values: Tensor) -> Tensor:
        """Averages the values over all the legs of each pooled arc's routes."""
        values = functional.pad(_append_ones(values), (0, 0, 0, 1))
        return _divide_by_counts(self.pooled.sums(self.arc, values[self.first] + values[self.second]))


def find_crossings(arcs: Arcs, pooled: Arcs, cluster: Tensor) -> Pathways:
    """Finds the routes of a cover, each of which is one arc from a cluster to another."""
    first = torch.arange(len(arcs), device=cluster.device)
    return Pathways(pooled, pooled.between(cluster[arcs.source], cluster[arcs.target]), first, first * 0 + len(arcs))


def find_meetings(arcs: Arcs, pooled: Arcs, kept: Tensor, sets: tuple[Tensor, Tensor]) -> Pathways:
    """Finds the routes between local sets, each from one kept node to another through a node that both sets hold.

    `sets` pairs each node, in ascending order, with the pooled nodes that hold it.
    """
    node, holder = sets
    leg, start = arcs.between(node, kept[holder]), torch.searchsorted(node, node)
    partners = torch.searchsorted(node, node, right=True) - start
    one = torch.repeat_interleave(partners)
    other = torch.arange(len(one), device=one.device) + (start + partners - partners.cumsum(0))[one]
    return Pathways(pooled, pooled.between(holder[one], holder[other]), leg[one], leg[other])


def _sum_rows(group: Tensor, values: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add(0, group, values)


def _append_ones(values: Tensor) -> Tensor:
    """Appends a column of ones, whose sums are the counts that `_divide_by_counts` needs."""
    return functional.pad(values, (0, 1), value=1)


def _divide_by_counts(sums: Tensor) -> Tensor:
    return sums[:, :-1] / sums[:, -1:].clamp(min=1)


def to_indices(values: Array, like: Tensor) -> Tensor:
    return torch.as_tensor(values, dtype=torch.int64, device=like.device)
