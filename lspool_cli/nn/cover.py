"""Cover selection: a node is dropped only by joining a neighbour that stays."""

import numpy as np

from lspool_cli.core.arrays import Index
from lspool_cli.graph.assignment import Partition
from lspool_cli.graph.quotas import Keep, share_quotas
from lspool_cli.nn.ops import HOST, LAST, Array, IndexOps, Matrix
from lspool_cli.nn.views import Topology

POOL_FACTOR = 2  # candidates looked at for each node that a round drops
PACE = 0.2  # the share of a piece's nodes that one round drops


def find_quotas(piece: Array, topology: Topology, keep: Keep) -> Index:
    """Returns how many clusters each connected piece keeps."""
    structure, count = topology.structure, int(piece.max()) + 1 if len(piece) else 0
    size, owner = structure.get(structure.count_by(piece, count)), structure.full(count, 0, "index")
    owner[piece] = topology.graph
    return share_quotas(size, structure.get(owner), keep.counts(topology.sizes), keep.ratio)


def select_cover(
    adjacency: Matrix, piece: Array, quota: Index, best_first: Array, structure: IndexOps = HOST
) -> Partition:
    """Contracts in rounds until every piece meets its quota, or no node may leave.

    `best_first` ranks the nodes. The lowest leave first, each for the highest neighbour in its piece. The quotas, like
    all counts, are on the host.
    """
    whole, standing = None, len(best_first) - structure.inverse_of(best_first)
    size = structure.get(structure.count_by(piece, len(quota)))
    while (size > quota).any():
        leaving = np.minimum(size - quota, np.ceil(PACE * size).astype(np.int64))
        leaving = np.where(size - quota < 1.3 * leaving, size - quota, leaving)  # spares a round for a few nodes
        allowed = structure.repeat(piece, structure.lengths(adjacency), adjacency.nnz) == piece.take(adjacency.indices)
        choice = structure.strongest(adjacency, standing.take(adjacency.indices) * allowed)
        step = _number_homes(_run_round(structure.stable_order(standing), choice, piece, leaving, structure), structure)
        if len(step.centres) == len(piece):
            break
        whole, standing = whole.then(step) if whole else step, standing[step.centres]
        piece = piece[: len(step.centres)] if len(quota) == 1 else structure.take(piece, step.centres)
        size = structure.get(structure.count_by(piece, len(quota)))
        if (size > quota).any():
            adjacency = structure.contract(adjacency, step.cluster, len(piece))
    return whole or _number_homes(structure.arange(len(piece)), structure)


def _number_homes(home: Array, structure: IndexOps) -> Partition:
    """`Partition.of` for arrays that may be on a GPU."""
    stays = home == structure.arange(len(home))
    return Partition(structure.take(structure.scan(stays) - 1, home), structure.cast(structure.nonzero(stays), "index"))


def _run_round(order: Array, choice: Array, piece: Array, leaving: Index, structure: IndexOps) -> Array:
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


def _take_earliest(nodes: Array, piece: Array, limit: Index, structure: IndexOps) -> tuple[Array, Array]:
    """Returns each piece's first nodes, up to the piece's limit, and each such node's place within its piece."""
    if len(limit) == 1:
        return nodes[: limit[0]], structure.arange(min(len(nodes), int(limit[0])))
    own = structure.take(piece, nodes)
    place = structure.place_in_group(own)
    early = structure.nonzero(place < structure.put(limit)[own])
    return nodes[early], place[early]


def _settle_conflicts(candidates: Array, choice: Array, place: Array, structure: IndexOps) -> tuple[Array, Array]:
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
