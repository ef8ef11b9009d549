"""The baselines that `compare` sets beside lspool's own methods."""

from collections.abc import Iterator

import numpy as np

from lspool_cli.cluster.purposes.structure import Structure
from lspool_cli.coarsen.cover import restore_order
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.stage import Stage
from lspool_cli.coarsen.steering import Plan, leave_free
from lspool_cli.core.arrays import Floats, Index, owners_of, place_in_group, rank_highest_first
from lspool_cli.graph.assignment import Partition, number_clusters
from lspool_cli.graph.sparse import Csr, components, contract, degrees
from lspool_cli.nn.cover import find_quotas, select_cover
from lspool_cli.nn.views import Topology

STALLED = 0.05  # a matching that drops less than this share of the surplus nodes has stalled


def pool_by_baseline(stage: Stage) -> Iterator[Level]:
    """One level after another, for as long as they are wanted."""
    find_clusters, random = BASELINES[stage.settings.method.name], np.random.default_rng(stage.seed)
    while True:
        yield (level := stage.contract(find_clusters(stage, random)))
        stage = stage.advance(level)


def _find_communities(stage: Stage, _: np.random.Generator) -> Partition:
    """One run of Louvain (Blondel et al., 2008), which finds its own number of clusters."""
    purpose, free = Structure(stage, stage.estimate_spectrum, stage.progress), leave_free(stage)
    found = number_clusters(purpose.find_communities(free, stage.graph.sizes > 0, most_runs=1))
    return restore_order(stage, purpose, Plan(found, free, None))


def _cover_at_random(stage: Stage, random: np.random.Generator) -> Partition:
    adjacency, piece, quota = _share_among_components(stage)
    return select_cover(adjacency, piece, quota, random.permutation(len(piece)))


def _share_among_components(stage: Stage) -> tuple[Csr, Index, Index]:
    """The adjacency, each node's component, and each component's count of clusters."""
    topology = Topology.of(stage.graph)
    piece = components(topology.adjacency)
    return topology.adjacency, piece, find_quotas(piece, topology, stage.keep)


def _match_heavy_edges(stage: Stage, random: np.random.Generator) -> Partition:
    """Contracts greedy matchings, as Graclus does (Dhillon et al., 2007), whose score favours small clusters.

    Around hubs, where a matching drops few nodes, the smallest nodes join their best neighbour instead.
    """
    adjacency, piece, quota = _share_among_components(stage)
    whole, volume = Partition.of_singletons(len(piece)), degrees(adjacency)
    while (surplus := np.bincount(piece, minlength=len(quota)) - quota).any():
        rows = owners_of(adjacency.indptr)
        gain = adjacency.data * (1 / volume[rows] + 1 / volume[adjacency.indices])
        stays, leaves = _match_greedily(adjacency, gain, random)
        wanted = place_in_group(piece[leaves]) < surplus[piece[leaves]]
        home = np.arange(len(piece), dtype=np.int32)
        home[leaves[wanted]] = stays[wanted]
        step = Partition.of(home)
        if wanted.sum() < STALLED * surplus.sum():
            left = quota + (surplus * (1 - STALLED)).astype(np.int64)
            step = select_cover(adjacency, piece, left, rank_highest_first(volume))
        whole, piece, volume = whole.then(step), piece[step.centres], step.sum(volume)
        adjacency = contract(adjacency, step.cluster, len(step.centres))
    return whole


def _match_greedily(adjacency: Csr, gain: Floats, random: np.random.Generator) -> tuple[Index, Index]:
    """Returns both ends of the matched edges, in order of their arcs' `gain`. Ties are broken at random."""
    rows = owners_of(adjacency.indptr)
    arcs = random.permutation(np.flatnonzero(rows < adjacency.indices))
    arcs = arcs[rank_highest_first(gain[arcs])]
    low, high = rows[arcs], adjacency.indices[arcs]
    matched, taken, waiting = np.zeros(adjacency.shape[0], bool), np.zeros(len(arcs), bool), np.arange(len(arcs))
    for _ in range(32):
        best = np.full(adjacency.shape[0], len(arcs))
        for end in (low, high):
            np.minimum.at(best, end[waiting], waiting)
        wins = waiting[(best[low[waiting]] == waiting) & (best[high[waiting]] == waiting)]
        taken[wins] = matched[low[wins]] = matched[high[wins]] = True
        waiting = waiting[~matched[low[waiting]] & ~matched[high[waiting]]]
        if not len(waiting):
            break
    return low[taken], high[taken]


BASELINES = {"heavy-edge": _match_heavy_edges, "louvain": _find_communities, "random": _cover_at_random}
