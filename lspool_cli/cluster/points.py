"""Points: a row of numbers for each node, by which a purpose tells how alike two nodes are.

Nodes that need not be linked merge by Ward's rule, each with its nearest points.
"""

from dataclasses import dataclass, replace

import numpy as np

from lspool_cli.cluster.adjacency import Adjacency, contract, link_pairs, ones
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.engine import Objective, find_clusters
from lspool_cli.core.arrays import Floats, Index, Progress, offsets_of, owners_of, place_in_group, stable_order
from lspool_cli.core.threads import in_parallel, row_runs
from lspool_cli.graph.assignment import Partition
from lspool_cli.kernels import signals as kernels

# Each of these trades time for partners that are nearer.
NEIGHBOURS = 5  # candidates for each point
SHRINKAGE = 5  # neighbours are found anew when the graph has shrunk by this factor
LEAF_NODES = 512  # neighbours are exact among this many nodes
TREES = 2  # of random projections


def as_points(matrix: Floats) -> Floats:
    """The matrix as the kernels need it: in single precision, and widened with zeros to a multiple of eight."""
    points = np.zeros((len(matrix), -(-matrix.shape[1] // 8) * 8), np.float32)
    points[:, : matrix.shape[1]] = matrix
    return points


def measure_arcs(adjacency: Adjacency, points: Floats, rows: slice) -> Floats:
    """The squared distance between the ends of each arc of these rows."""
    span = adjacency.span(rows)
    gaps = np.empty(span.stop - span.start, np.float32)
    kernels.measure_arcs(adjacency.indptr, adjacency.indices, points, rows.start, rows.stop, gaps)
    return gaps


def measure_pairs(source: Index, target: Index, points: Floats) -> Floats:
    """The squared distance between the ends of each pair."""
    gaps = np.empty(len(source), np.float32)
    in_parallel(lambda run: kernels.measure_pairs(source[run], target[run], points, gaps[run]), row_runs(len(gaps)))
    return gaps


def average_points(points: Floats, step: Partition, share: Floats) -> Floats:
    """The mean point of each cluster, in which each member counts by its share."""
    means = np.zeros((len(step.centres), points.shape[1]), np.float32)
    totals = np.zeros(len(means), np.float32)
    kernels.average_points(points, step.cluster, share.astype(np.float32, copy=False), totals, means)
    return means


@dataclass(frozen=True)
class Ward(Objective):
    """costᵢⱼ = ‖Xᵢ − Xⱼ‖² · mᵢmⱼ/(mᵢ + mⱼ): what the merge adds to the squares within clusters."""

    candidates: Adjacency
    pace: float
    points: Floats
    mass: Floats  # positive, in single precision

    def merge_costs(self, rows: slice) -> Floats:
        a, b = self.candidates.ends(self.mass, rows)
        return measure_arcs(self.candidates, self.points, rows) * (a * b / (a + b))

    def contract(self, step: Partition) -> "Ward":
        candidates, mass = contract(self.candidates, step.cluster, len(step.centres)), step.sum(self.mass)
        return Ward(candidates, self.pace, average_points(self.points, step, self.mass), mass.astype(np.float32))


def merge_look_alikes(ward: Ward, constraints: Constraints, seed: int, progress: Progress) -> tuple[Partition, Ward]:
    """Merges along the given candidates and between nearby points, which are found anew as the graph shrinks.

    It also returns the objective of the first round, whose costs give the nodes' scores.
    """
    whole, surplus = Partition.of_singletons(constraints.size), constraints.surplus.sum()
    first: Ward | None = None
    while True:
        source, target = find_look_alikes(ward.points, constraints.group, seed)
        source = np.append(source, owners_of(ward.candidates.indptr))
        target = np.append(target, ward.candidates.indices)
        near = replace(ward, candidates=link_pairs(source, target, ones(len(source)), constraints.size))
        first = first or near
        quota = np.maximum(constraints.quota, constraints.piece_sizes // SHRINKAGE)
        partway = replace(constraints, quota=quota)
        step = find_clusters(near, partway)
        whole, has_stalled = whole.then(step), len(step.centres) == constraints.size
        ward, constraints = ward.contract(step), constraints.contract(step)
        if has_stalled or constraints.are_met:
            return whole, first
        progress(1 - constraints.surplus.sum() / max(surplus, 1))


def find_look_alikes(points: Floats, piece: Index, seed: int) -> tuple[Index, Index]:
    """Pairs of nearby points, which connect each piece: the nearest within the leaves of random projection trees."""
    pairs, random = [], np.random.default_rng(seed)
    for _ in range(TREES if np.bincount(piece).max(initial=0) > LEAF_NODES else 1):
        order, leaf = stable_order(piece), piece
        while (sizes := np.bincount(leaf)).max(initial=0) > LEAF_NODES:
            members, starts = stable_order(leaf), offsets_of(sizes)[:-1]
            a, b = (points[members[(starts + random.random() * sizes).astype(np.int64)]] for _ in range(2))
            order = np.lexsort((np.einsum("ij,ij->i", points, (a - b)[leaf]), leaf))
            upper = np.empty(len(leaf), bool)
            upper[order] = place_in_group(leaf[order]) >= np.where(sizes > LEAF_NODES, sizes // 2, sizes)[leaf[order]]
            leaf = offsets_of(1 + (sizes > LEAF_NODES))[leaf] + upper
        chain = np.stack([order[:-1], order[1:]])
        pairs.append(chain[:, piece[chain[0]] == piece[chain[1]]])
        leaves = np.split(order, offsets_of(sizes)[1:-1])
        pairs += in_parallel(lambda nodes: _pair_nearest(points, nodes), [nodes for nodes in leaves if len(nodes) > 2])
    source, target = np.concatenate(pairs, axis=1).astype(np.int32)
    return source, target


def _pair_nearest(points: Floats, nodes: Index) -> Index:
    own, count = points[nodes], min(NEIGHBOURS, len(nodes) - 1)
    gaps = (own**2).sum(axis=1) - 2 * own @ own.T
    np.fill_diagonal(gaps, np.inf)
    return np.stack([np.repeat(nodes, count), nodes[np.argpartition(gaps, count - 1)[:, :count].ravel()]])
