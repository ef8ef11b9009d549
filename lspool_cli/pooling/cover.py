"""Cover selection: a node is dropped only by joining a neighbour that stays."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

import numpy as np

from lspool_cli.core.arrays import (
    Csr,
    Index,
    Mask,
    Progress,
    inverse_of,
    no_progress,
    place_in_group,
    stable_order,
    sum_by,
)
from lspool_cli.pooling.adjacency import contracted, strongest

POOL_FACTOR = 2  # candidates looked at for each node that a round drops

Admit = Callable[[Index, Index], Index]  # from movers in order and their new centres, those that find room


@dataclass(frozen=True)
class Partition:
    """Disjoint clusters: each node's cluster, and each cluster's centre, in ascending order."""

    cluster: Index
    centres: Index

    @classmethod
    def of(cls, home: Index) -> "Partition":
        """From each node's centre."""
        stays = home == np.arange(len(home), dtype=np.int32)
        return cls((np.cumsum(stays, dtype=np.int32) - 1).take(home), np.flatnonzero(stays))

    def then(self, later: "Partition") -> "Partition":
        return Partition(later.cluster.take(self.cluster), self.centres[later.centres])


class Guide(Protocol):
    """Says which nodes leave first, and whom they join."""

    def choose(self, adjacency: Csr, piece: Index) -> tuple[Index, Index]:
        """The nodes that may leave, the first to leave first; and each node's best neighbour within its piece."""

    def merge(self, step: Partition, adjacency: Csr) -> None:
        """Follows a round, which left the contracted `adjacency`."""


class FixedRanks:
    """The guide for given scores: the lowest leave first, for their highest-scoring neighbour."""

    def __init__(self, best_first: Index) -> None:
        self.standing = inverse_of(best_first[::-1]) + 1

    def choose(self, adjacency: Csr, piece: Index) -> tuple[Index, Index]:
        allowed = np.repeat(piece, np.diff(adjacency.indptr)) == piece.take(adjacency.indices)
        strength = self.standing.take(adjacency.indices) * allowed
        return stable_order(self.standing), strongest(strength, adjacency.indices, adjacency.indptr)

    def merge(self, step: Partition, adjacency: Csr) -> None:
        self.standing = self.standing[step.centres]


def quotas(piece: Index, graph: Index, kept: Index, ratio: Fraction | None) -> Index:
    """The clusters that each connected piece keeps: at least max(1, ⌊ratio · size⌋), and `kept` per graph if possible.

    Without a ratio, a graph's ratio is its kept nodes over its nodes.
    """
    size = np.bincount(piece)
    owner = np.empty(len(size), np.int64)
    owner[piece] = graph
    if ratio is None:
        top, bottom = kept[owner] * size, np.bincount(graph)[owner]
    else:
        top, bottom = size.astype(object) * ratio.numerator, np.array(ratio.denominator, object)
    quota = np.maximum((top // bottom).astype(np.int64), 1)
    spare = kept - sum_by(owner, quota, len(kept))
    shortfall = (top / bottom).astype(np.float64) - quota
    order = np.lexsort((-size, -shortfall))
    quota[order] += place_in_group(owner[order]) < spare[owner[order]]
    return quota


def select_cover(
    adjacency: Csr,
    piece: Index,
    quota: Index,
    guide: Guide,
    pace: float = 0.2,
    progress: Progress = no_progress,
    admit: Admit | None = None,
) -> Partition:
    """Contracts in rounds, each dropping at most `pace` of a piece's nodes, until every piece meets its quota.

    It stops short if no node may leave.
    """
    whole = Partition.of(np.arange(len(piece), dtype=np.int32))
    size = np.bincount(piece, minlength=len(quota))
    surplus = int((size - quota).sum())
    while (size > quota).any():
        leaving = np.minimum(size - quota, np.ceil(pace * size).astype(np.int64))
        leaving = np.where(size - quota < 1.3 * leaving, size - quota, leaving)  # spares a round for a few nodes
        step = _round(*guide.choose(adjacency, piece), piece, leaving, admit)
        if len(step.centres) == len(piece):
            break
        whole, piece = whole.then(step), piece[step.centres]
        size = np.bincount(piece, minlength=len(quota))
        progress(1 - (size - quota).sum() / surplus)
        if (size > quota).any():
            adjacency = contracted(adjacency, step.cluster, len(piece))
            guide.merge(step, adjacency)
    return whole


def _round(order: Index, choice: Index, piece: Index, leaving: Index, admit: Admit | None) -> Partition:
    """Goes through the nodes in `order`: each joins its choice, unless it was joined or its choice has left."""
    count = len(piece)
    place = place_in_group(piece[order])
    pooled = place < POOL_FACTOR * leaving[piece[order]]
    candidates, place = order[pooled], place[pooled]
    left, joined = _settle(candidates, choice, place)

    # Nodes whose choice has left may follow it. They come last, but without them a star could lose one node a round.
    follows = ~left[candidates] & ~joined[candidates] & left[choice[candidates]]
    movers = np.concatenate([candidates[left[candidates]], candidates[follows]])
    movers = movers[place_in_group(piece[movers]) < leaving[piece[movers]]]

    home = np.arange(count, dtype=np.int32)
    home[movers] = choice[movers]
    if admit:  # a follower comes after the node that it follows, so it is never admitted without it
        refused = np.setdiff1d(movers, admit(movers, home[home[movers]]))
        home[refused] = refused
    return Partition.of(home.take(home))


def _settle(candidates: Index, choice: Index, place: Index) -> tuple[Mask, Mask]:
    """Which nodes leave and which are joined: every candidate that outranks those it conflicts with, repeatedly."""
    count = len(choice)
    left, joined = np.zeros(count, bool), np.zeros(count, bool)
    priority: Index = place.astype(np.uint32)
    for attempt in range(6):
        if attempt == 3:  # a chain of rising scores settles one link a pass, so the rest go in scrambled order
            priority = _scrambled(priority)
        target = choice[candidates]
        own, suitor = np.full((2, count), 2**32 - 1, np.uint32)
        own[candidates] = priority
        np.minimum.at(suitor, target, priority)
        wins = (priority < suitor[candidates]) & (priority < own[target])
        left[candidates[wins]] = joined[target[wins]] = True
        waiting = ~(wins | joined[candidates] | left[target])
        candidates, priority = candidates[waiting], priority[waiting]
        if not len(candidates):
            break
    return left, joined


def _scrambled(values: Index) -> Index:
    """A one-to-one hash of 32-bit words."""
    values = values * np.uint32(0x9E3779B1)
    return (values ^ (values >> 15)) * np.uint32(0x85EBCA6B)
