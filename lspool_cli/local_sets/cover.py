"""Cover selection: a node is dropped only by joining a neighbour that stays."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

import numpy as np

from lspool_cli.core.arrays import Floats, Index, Progress, check_positions, no_progress, place_in_group, sum_by
from lspool_cli.local_sets.structure import HOST, LAST, Array, Matrix, Structure

POOL_FACTOR = 2  # candidates looked at for each node that a round drops


@dataclass(frozen=True)
class Partition:
    """Disjoint clusters: each node's cluster, and each cluster's centre, in ascending order."""

    cluster: Index
    centres: Index

    def __post_init__(self) -> None:
        if isinstance(self.cluster, np.ndarray):  # tensors never reach a kernel, and reading them would stall a GPU
            check_positions(self.cluster, len(self.centres), "a partition's clusters")
            check_positions(self.centres, len(self.cluster), "a partition's centres")

    @classmethod
    def of(cls, home: Index, structure: Structure = HOST) -> "Partition":
        """Makes the partition from each node's centre."""
        stays = home == structure.arange(len(home))
        return cls(structure.take(structure.scan(stays) - 1, home), structure.cast(structure.nonzero(stays), "index"))

    def then(self, later: "Partition", structure: Structure = HOST) -> "Partition":
        return Partition(structure.take(later.cluster, self.cluster), structure.take(self.centres, later.centres))

    def sum(self, values: Floats) -> Floats:
        """Adds up each cluster's values, on the host."""
        totals = np.zeros(len(self.centres))
        np.add.at(totals, self.cluster, values.astype(np.float64, copy=False))  # unlike bincount, it copies no index
        return totals


class Guide(Protocol):
    """Says which nodes leave first, and whom they join."""

    def choose(self, adjacency: Matrix, piece: Index) -> tuple[Index, Index]:
        """Returns the nodes in the order in which they may leave, and each node's best neighbour in its piece."""

    def merge(self, step: Partition, adjacency: Matrix) -> None:
        """Updates the guide after a round, which made the clusters `step` and the contracted `adjacency`."""


class FixedRanks:
    """The guide for given scores: the lowest leave first, for their highest-scoring neighbour."""

    def __init__(self, best_first: Index, structure: Structure = HOST) -> None:
        self.standing, self.structure = len(best_first) - structure.inverse_of(best_first), structure

    def choose(self, adjacency: Matrix, piece: Index) -> tuple[Index, Index]:
        structure = self.structure
        allowed = structure.repeat(piece, structure.lengths(adjacency), adjacency.nnz) == piece.take(adjacency.indices)
        strength = self.standing.take(adjacency.indices) * allowed
        return structure.stable_order(self.standing), structure.strongest(adjacency, strength)

    def merge(self, step: Partition, adjacency: Matrix) -> None:
        self.standing = self.standing[step.centres]


def quotas(piece: Index, graph: Index, kept: Index, ratio: Fraction | None, structure: Structure = HOST) -> Index:
    """Returns how many clusters each connected piece keeps.

    A piece keeps at least max(1, ⌊ratio · size⌋), and each graph keeps its count in `kept` if that is possible.
    Without a ratio, a graph's ratio is its kept nodes over its nodes.
    """
    count = int(piece.max()) + 1 if len(piece) else 0
    size, owner = structure.get(structure.count_by(piece, count)), structure.full(count, 0, "index")
    owner[piece] = graph
    owner = structure.get(owner)
    if ratio is None:
        top, bottom = kept[owner] * size, sum_by(owner, size, len(kept)).astype(np.int64)[owner]
    else:
        top, bottom = size.astype(object) * ratio.numerator, np.array(ratio.denominator, object)
    quota = np.maximum((top // bottom).astype(np.int64), 1)
    spare = kept - sum_by(owner, quota, len(kept))
    shortfall = (top / bottom).astype(np.float64) - quota
    order = np.lexsort((-size, -shortfall))
    quota[order] += place_in_group(owner[order]) < spare[owner[order]]
    return quota


def select_cover(
    adjacency: Matrix,
    piece: Index,
    quota: Index,
    guide: Guide,
    pace: float = 0.2,
    progress: Progress = no_progress,
    structure: Structure = HOST,
) -> Partition:
    """Contracts in rounds, each dropping at most `pace` of a piece's nodes, until every piece meets its quota.

    It stops short if no node may leave. The quotas, like all counts, are on the host.
    """
    whole = None
    size = structure.get(structure.count_by(piece, len(quota)))
    surplus = int((size - quota).sum())
    while (size > quota).any():
        leaving = np.minimum(size - quota, np.ceil(pace * size).astype(np.int64))
        leaving = np.where(size - quota < 1.3 * leaving, size - quota, leaving)  # spares a round for a few nodes
        step = Partition.of(_run_round(*guide.choose(adjacency, piece), piece, leaving, structure), structure)
        if len(step.centres) == len(piece):
            break
        whole = whole.then(step, structure) if whole else step
        piece = _take_pieces(piece, step.centres, len(quota), structure)
        size = structure.get(structure.count_by(piece, len(quota)))
        progress(1 - (size - quota).sum() / surplus)
        if (size > quota).any():
            adjacency = structure.contract(adjacency, step.cluster, len(piece))
            guide.merge(step, adjacency)
    return whole or Partition.of(structure.arange(len(piece)), structure)


def _take_pieces(piece: Array, nodes: Array, count: int, structure: Structure = HOST) -> Array:
    """Returns the piece of each of these nodes, where there are `count` pieces."""
    return piece[: len(nodes)] if count == 1 else structure.take(piece, nodes)


def _run_round(order: Array, choice: Array, piece: Array, leaving: Index, structure: Structure) -> Array:
    """Returns each node's new centre. `leaving` is the most nodes that each piece may drop.

    Taken in `order`, each node joins its `choice`, unless another node has joined it or its choice has left.
    """
    candidates, place = _take_earliest(order, piece, POOL_FACTOR * leaving, structure)
    left, joined = _settle_conflicts(candidates, choice, place, structure)

    # Nodes whose choice has left may follow it. They come last, but without them a star could lose one node a round.
    follows = ~left & ~joined & structure.take(left, choice)
    movers = [candidates[structure.nonzero(structure.take(kind, candidates))] for kind in (left, follows)]
    movers = _take_earliest(structure.library.concatenate(movers), piece, leaving, structure)[0]

    home = structure.arange(len(piece))
    home[movers] = structure.take(choice, movers)
    return structure.take(home, home)


def _take_earliest(nodes: Array, piece: Array, limit: Index, structure: Structure) -> tuple[Array, Array]:
    """Returns each piece's first nodes, up to the piece's limit, and each such node's place within its piece."""
    if len(limit) == 1:
        return nodes[: limit[0]], structure.arange(min(len(nodes), int(limit[0])))
    own = structure.take(piece, nodes)
    place = structure.place_in_group(own)
    early = structure.nonzero(place < structure.put(limit)[own])
    return nodes[early], place[early]


def _settle_conflicts(candidates: Array, choice: Array, place: Array, structure: Structure) -> tuple[Array, Array]:
    """Marks the nodes that leave, and the nodes that they join.

    No node may do both. In each pass, a candidate leaves if it outranks all the candidates that it conflicts with.
    """
    count, priority, take = len(choice), structure.cast(place, "index"), structure.take
    left, joined = structure.full(count, False, "bool"), structure.full(count, False, "bool")
    for attempt in range(6):
        if attempt == 3:  # a chain of rising scores settles one link a pass, so the rest go in scrambled order
            priority = structure.cast(_scramble(structure.cast(priority, "int64")), "index")
        target, own = take(choice, candidates), structure.full(count, LAST, "index")
        own[candidates] = priority
        wins = priority < take(structure.least_by(target, priority, count), candidates)
        wins &= priority < take(own, target)
        left[candidates] = wins
        joined |= structure.marks(structure.library.where(wins, target, count), count + 1)[:count]
        waiting = structure.nonzero(~(wins | take(joined, candidates) | take(left, target)))
        candidates, priority = take(candidates, waiting), take(priority, waiting)
        if not len(candidates):
            break
    return left, joined


def _scramble(values: Array) -> Array:
    """Hashes 32-bit words, held in 64 bits, one to one into the range of signed 32-bit integers."""
    values = values * 0x9E3779B1 & 0xFFFFFFFF
    return ((values ^ (values >> 15)) * 0x85EBCA6B & 0xFFFFFFFF) - 2**31
