"""Heavy-edge matching, the classic coarsening, as a baseline for `compare`."""

import numpy as np

from lspool_cli.core.arrays import Index, owners_of, place_in_group, rank_highest_first
from lspool_cli.graph.assignment import Partition
from lspool_cli.graph.sparse import Csr, contract, degrees
from lspool_cli.nn.cover import select_cover

STALLED = 0.05  # a matching that drops less than this share of the surplus nodes has stalled


def heavy_edge(adjacency: Csr, piece: Index, quota: Index, random: np.random.Generator) -> Partition:
    """Contracts greedy matchings. Around hubs, where a matching drops few nodes, leaves join the hub instead."""
    whole = Partition.of_singletons(len(piece))
    while (surplus := np.bincount(piece, minlength=len(quota)) - quota).any():
        stays, leaves = _match_greedily(adjacency, random)
        wanted = place_in_group(piece[leaves]) < surplus[piece[leaves]]
        if wanted.sum() < STALLED * surplus.sum():
            return whole.then(select_cover(adjacency, piece, quota, rank_highest_first(degrees(adjacency))))
        home = np.arange(len(piece), dtype=np.int32)
        home[leaves[wanted]] = stays[wanted]
        step = Partition.of(home)
        whole, piece = whole.then(step), piece[step.centres]
        adjacency = contract(adjacency, step.cluster, len(step.centres))
    return whole


def _match_greedily(adjacency: Csr, random: np.random.Generator) -> tuple[Index, Index]:
    """Returns both ends of the matched edges, in order of weight over the larger degree. Ties are broken at random."""
    rows, degree = owners_of(adjacency.indptr), degrees(adjacency)
    arcs = random.permutation(np.flatnonzero(rows < adjacency.indices))
    arcs = arcs[
        rank_highest_first(adjacency.data[arcs] / np.maximum(degree[rows[arcs]], degree[adjacency.indices[arcs]]))
    ]
    low, high = rows[arcs], adjacency.indices[arcs]
    matched, taken, waiting = np.zeros(len(degree), bool), np.zeros(len(arcs), bool), np.arange(len(arcs))
    for _ in range(32):
        best = np.full(len(degree), len(arcs))
        for end in (low, high):
            np.minimum.at(best, end[waiting], waiting)
        wins = waiting[(best[low[waiting]] == waiting) & (best[high[waiting]] == waiting)]
        taken[wins] = matched[low[wins]] = matched[high[wins]] = True
        waiting = waiting[~matched[low[waiting]] & ~matched[high[waiting]]]
        if not len(waiting):
            break
    return low[taken], high[taken]
