"""--preserve features: Ward's rule on what a GCN would see of each node, along the edges and between look-alikes."""

import warnings
from dataclasses import replace

import numpy as np
from scipy import sparse

from lspool_cli.core.arrays import Floats, Index, Progress, divide, offsets_of, place_in_group, stable_order
from lspool_cli.core.threads import in_parallel
from lspool_cli.graph.adjacency import degrees, symmetric
from lspool_cli.graph.csr import Csr, one_hot
from lspool_cli.local_sets.cover import Partition
from lspool_cli.local_sets.preserve.cheapest import Cheapest
from lspool_cli.local_sets.preserve.problem import Arcs, Problem

# Chosen on citation and co-purchase networks, by the accuracy of a GCN trained on 1 to 10% of their nodes.
DIMENSIONS = 48
HOPS, LABEL_HOPS = 3, 5
LABEL_WEIGHT = 2  # of the class probabilities, beside features of length 1
FREEDOM = 10  # the logistic regression's C
SHARPNESS = 3  # the power that class probabilities are raised to; sure nodes then differ by their features alone
NEIGHBOURS = 5
LEAST_PACE = 0.15
SHRINKAGE = 5
LEAF_NODES = 512  # neighbours are exact among this many nodes
TREES = 2


class Ward:
    """costᵢⱼ = ‖Xᵢ − Xⱼ‖² · mᵢmⱼ/(mᵢ + mⱼ): what the merge adds to the squares within clusters."""

    def __init__(self, points: Floats, mass: Floats) -> None:
        self.points, self.mass, self.width = points, mass, points.shape[1]

    def of(self, arcs: Arcs) -> Floats:
        a, b = arcs.ends(self.mass)
        return arcs.squared_gaps(self.points) * (a * b / (a + b))

    def merge(self, step: Partition, after: Problem) -> None:
        self.points, self.mass = _centroids(self.points, self.mass, step), after.mass


def ward_cover(
    problem: Problem, points: Floats, pace: float, seed: int, progress: Progress
) -> tuple[Partition, Floats]:
    """The clusters, and each node's mean affinity. Look-alikes are found anew whenever the graph has shrunk enough."""
    whole, means, surplus = (
        Partition.of(np.arange(problem.size, dtype=np.int32)),
        list[Floats](),
        problem.size - problem.quota.sum(),
    )
    while True:
        source, target = look_alikes(points, problem.piece, seed)
        near = problem.adjacency + symmetric(source, target, np.ones(len(source), np.float32), problem.size)
        quota = np.maximum(problem.quota, problem.piece_sizes // SHRINKAGE)
        step, affinity = Cheapest(replace(problem, adjacency=near, quota=quota), Ward(points, problem.mass)).partition(
            max(pace, LEAST_PACE)
        )
        whole, means = whole.then(step), [*means[:1], affinity]
        if len(step.centres) in (problem.size, problem.quota.sum()):
            return whole, means[0]
        points, problem = _centroids(points, problem.mass, step), problem.after(step)
        progress(1 - (problem.size - problem.quota.sum()) / surplus)


def _centroids(points: Floats, mass: Floats, step: Partition) -> Floats:
    share = mass / np.bincount(step.cluster, mass).astype(np.float32)[step.cluster]
    return one_hot(step.cluster, len(step.centres), share).T @ points


def embedding(x: Floats, adjacency: Csr, label: Index | None, seed: int) -> Floats:
    """The features as a GCN spreads them, and the classes that they suggest. `label` is −1 outside the training set."""
    scale = sparse.diags_array((degrees(adjacency) + 1) ** -0.5)
    spread = (scale @ (adjacency + sparse.eye_array(len(x))) @ scale).astype(np.float32).tocsr()
    if x.shape[1] > DIMENSIONS:
        from sklearn.utils.extmath import randomized_svd

        x = x @ randomized_svd(x, DIMENSIONS, n_iter=3, random_state=seed % 2**32)[2].T
    x = x - x.mean(axis=0)
    for _ in range(HOPS):
        x = spread @ x
    x = _unit(x)
    if label is None or len(np.unique(label[label >= 0])) < 2:
        return x
    return np.hstack([x, LABEL_WEIGHT * _beliefs(x, spread, label)])


def _unit(x: Floats) -> Floats:
    return divide(x, np.linalg.norm(x, axis=1, keepdims=True))


def _beliefs(x: Floats, spread: Csr, label: Index) -> Floats:
    """A logistic regression's probabilities, spread over the graph with the training labels held fast."""
    from sklearn.linear_model import LogisticRegression

    known = np.flatnonzero(label >= 0)
    with warnings.catch_warnings(action="ignore"):  # a rough fit will do
        model = LogisticRegression(C=FREEDOM, max_iter=100).fit(x[known], label[known])
    belief, truth = model.predict_proba(x).astype(np.float32), label[known, None] == model.classes_
    for _ in range(LABEL_HOPS):
        belief[known] = truth
        belief = spread @ belief
    belief = divide(belief, belief.max(axis=1, keepdims=True)) ** SHARPNESS
    belief = divide(belief, belief.sum(axis=1, keepdims=True))
    # A training node is as sure as a typical node of its class. If surer, they would all crowd into a few clusters.
    likeliest = belief.argmax(axis=1)
    likeliest[known] = truth.argmax(axis=1)
    classes = one_hot(likeliest, truth.shape[1]).T
    belief[known] = (classes @ belief / classes.sum(axis=1)[:, None])[likeliest[known]]
    return belief


def look_alikes(points: Floats, piece: Index, seed: int) -> tuple[Index, Index]:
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
        pairs += in_parallel(lambda nodes: _nearest(points, nodes), [nodes for nodes in leaves if len(nodes) > 2])
    source, target = np.concatenate(pairs, axis=1).astype(np.int32)
    return source, target


def _nearest(points: Floats, nodes: Index) -> Index:
    own, count = points[nodes], min(NEIGHBOURS, len(nodes) - 1)
    gaps = (own**2).sum(axis=1) - 2 * own @ own.T
    np.fill_diagonal(gaps, np.inf)
    return np.stack([np.repeat(nodes, count), nodes[np.argpartition(gaps, count - 1)[:, :count].ravel()]])
