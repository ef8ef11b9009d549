"""The multilevel algorithm with its finer levels on disk: gather until the graph fits, search there, and refine."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from lspool_cli.cluster.adjacency import LEAST_STRENGTH, NO_INTS, Adjacency, find_parts, link_pairs, ones, scale_weights
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.engine import merge_further
from lspool_cli.cluster.modularity import (
    LEAST_SHARE,
    QUICK_SWEEPS,
    STALLED,
    Modularity,
    describe_ties,
    search_communities,
)
from lspool_cli.coarsen.steering import MERGED_SHARE
from lspool_cli.core.arrays import Floats, Index, Mask, find_owners
from lspool_cli.core.errors import LspoolError
from lspool_cli.disk.blocks import Block, sort_into_blocks
from lspool_cli.disk.budget import spell_size
from lspool_cli.disk.edges import EdgeRuns, contract_into_memory, contract_on_disk, find_connected_parts
from lspool_cli.disk.moves import move_on_disk
from lspool_cli.disk.passes import Passes
from lspool_cli.graph.assignment import Partition, number_clusters
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.quotas import share_quotas

EASING = 4  # where gathering stalls before the graph fits, clusters may grow this many times as large
NO_LINKS = Adjacency(np.zeros(1, np.int32), NO_INTS, ones(0))


@dataclass(frozen=True)
class Goal:
    count: int  # of clusters; under --nodes auto, only that by which a component is small
    is_natural: bool
    merges_small: bool  # whether the components that are too small to earn a cluster share one
    seed: int


class DiskClusters(NamedTuple):
    parts: Partition  # of the input's nodes into connected sets, each within one cluster
    graph: Graph  # of the parts, with their inside weight as loops
    cluster: Index  # of each part
    is_spare: Mask  # the parts that are in a small component
    degree: Floats  # of the input's nodes
    components: int


class Shares(NamedTuple):
    """Each array has an entry for each component."""

    quota: Index  # of clusters
    is_spare: Mask  # whether it is too small to earn a cluster, and is to share one with the others that are


class DiskLevel(NamedTuple):
    blocks: list[Block]
    objective: Modularity
    step: Partition


def find_clusters_on_disk(passes: Passes, edges: EdgeRuns, unit: float, directed: bool, goal: Goal) -> DiskClusters:
    """`unit` is the greatest weight."""
    blocks, degree = sort_into_blocks(passes, edges, unit)
    cluster, cluster_component, shares = _search_levels(passes, edges, blocks, degree, unit, goal)

    # Moves can cut a cluster in two. Its parts become clusters, and the cheapest merges restore the count.
    parts = find_connected_parts(passes, edges, cluster)
    if (graph := contract_into_memory(passes, edges, parts, directed)) is None:
        raise _refuse_coarse_graph(passes)
    component = cluster_component.take(cluster.take(parts.centres))
    merged: Index = np.arange(graph.node_count, dtype=np.int32)
    if not goal.is_natural:
        constraints = _constrain_pieces(component, shares.quota, parts.sum(ones(len(degree))))
        ties = _describe_nodes(_link_nodes(graph, unit), parts.sum(degree), unit, constraints, goal)
        merged = merge_further(ties, constraints, Partition.of(merged)).cluster
    return DiskClusters(parts, graph, merged, shares.is_spare.take(component), degree, len(shares.quota))


def _search_levels(
    passes: Passes, edges: EdgeRuns, blocks: list[Block], degree: Floats, unit: float, goal: Goal
) -> tuple[Index, Index, Shares]:
    """Each node's cluster, each cluster's component, and the components' shares."""
    whole = _constrain_pieces(np.zeros(len(degree), np.int32), np.array([goal.count]), ones(len(degree)))
    objective = _describe_nodes(NO_LINKS, degree, unit, whole, goal)
    levels, top = _gather_until_it_fits(passes, edges, blocks, objective, unit, goal)

    descent, links = reduce(Partition.then, (level.step for level in levels)), _link_nodes(top, unit)
    component = find_parts(links).part
    shares = _share_out_clusters(component.take(descent.cluster), goal)
    constraints = _constrain_pieces(component, shares.quota, descent.sum(whole.mass))
    found = search_communities(_describe_nodes(links, descent.sum(degree), unit, constraints, goal), constraints)

    cluster, least = found.cluster, 0 if goal.is_natural else LEAST_SHARE * objective.volume.sum() / goal.count
    for level in reversed(levels):
        free = replace(level.objective, most_volume=np.array([np.inf]), sweeps=QUICK_SWEEPS)
        is_hub = free.volume > level.objective.most_volume[0]  # one that moved would leave all its leaves unconnected
        cluster = move_on_disk(passes, level.blocks, free, cluster.take(level.step.cluster), is_hub, least)
    return cluster, find_owners(cluster, component.take(descent.cluster)), shares


def _gather_until_it_fits(
    passes: Passes, edges: EdgeRuns, blocks: list[Block], objective: Modularity, unit: float, goal: Goal
) -> tuple[list[DiskLevel], Graph]:
    """The levels on disk, and the graph that is left above them."""
    levels = list[DiskLevel]()
    while True:
        step, top = _gather_nodes(passes, edges, blocks, objective, goal)
        levels.append(DiskLevel(blocks, objective, step))
        if top is not None:
            return levels, top
        finer, edges = edges, contract_on_disk(passes, edges, step)
        if len(levels) > 1:  # only the input's edges are needed again
            finer.delete()
        blocks = sort_into_blocks(passes, edges, unit).blocks
        objective = replace(objective, volume=step.sum(objective.volume))


def _gather_nodes(
    passes: Passes, edges: EdgeRuns, blocks: list[Block], objective: Modularity, goal: Goal
) -> tuple[Partition, Graph | None]:
    """A step that shrinks the level, and the graph of its clusters if that fits.

    Where the moves stall, as the leaves of a star do, clusters may grow larger. The largest nodes are then pinned, so
    that there are still as many clusters as were asked for.
    """
    cluster: Index = np.arange(edges.node_count, dtype=np.int32)
    pinned = np.zeros(edges.node_count, bool)
    while True:
        cluster = move_on_disk(passes, blocks, objective, cluster, pinned, 0)
        step = number_clusters(cluster)
        top = contract_into_memory(passes, edges, step)
        if top is not None or len(step.centres) < STALLED * edges.node_count:
            return step, top
        if objective.most_volume[0] > EASING * objective.volume.sum() or goal.count > STALLED * edges.node_count:
            raise _refuse_coarse_graph(passes)
        objective = replace(objective, price=objective.price / EASING, most_volume=objective.most_volume * EASING)
        pinned[step.centres[np.argsort(-step.sum(objective.volume), kind="stable")[: goal.count]]] = True


def _describe_nodes(links: Adjacency, degree: Floats, unit: float, constraints: Constraints, goal: Goal) -> Modularity:
    return describe_ties(links, np.maximum(degree / unit, LEAST_STRENGTH), constraints, goal.is_natural, goal.seed)


def _link_nodes(graph: Graph, unit: float) -> Adjacency:
    return link_pairs(
        graph.source, graph.target, scale_weights(graph.weights, np.array([unit]), NO_INTS), graph.node_count
    )


def _constrain_pieces(piece: Index, quota: Index, mass: Floats) -> Constraints:
    return Constraints(piece, quota, piece, mass, np.zeros(len(piece), bool))


def _share_out_clusters(component: Index, goal: Goal) -> Shares:
    """`component` is that of each of the input's nodes."""
    size = np.bincount(component)
    earns, slots = np.ones(len(size), bool), goal.count
    least = (1 if goal.is_natural else MERGED_SHARE) * size[size > 1].sum()
    is_small = (size == 1) | (size * goal.count < least)
    if goal.merges_small and len(size) > 1 and (is_small.any() or len(size) > goal.count):
        earns, slots, order = ~is_small, goal.count - 1, np.argsort(-size, kind="stable")
        earns[order[: 0 if earns.any() else slots]], earns[order[slots:]] = True, False
    quota = np.ones(len(size), np.int64)
    if earns.any() and not goal.is_natural:
        quota[earns] = share_quotas(size[earns], np.zeros(earns.sum(), np.int32), np.array([slots]))
    return Shares(quota, ~earns)


def _refuse_coarse_graph(passes: Passes) -> LspoolError:
    budget = passes.budget
    return LspoolError(
        f"the coarse graph would have over {budget.coarse_edges:,} edges, too many for {spell_size(budget.memory)}"
        " of memory; ask for fewer --nodes, or allow more with --memory"
    )
