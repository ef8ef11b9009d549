"""--preserve features: Ward's rule on what a GCN would see of each node, along the edges and between look-alikes."""

import numpy as np
from scipy import sparse

from lspool_cli.core.arrays import Floats, Index, divide
from lspool_cli.core.threads import NO_WARNINGS, SERIAL_BLAS
from lspool_cli.graph.columns import codes
from lspool_cli.graph.csr import Csr, one_hot
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Part, is_class, node_label, parts_of
from lspool_cli.io.interop.matrices import feature_columns, matrix_of
from lspool_cli.multilevel.constraints import Constraints
from lspool_cli.multilevel.look_alikes import Ward, merge_look_alikes
from lspool_cli.multilevel.points import as_points
from lspool_cli.purposes.base import Clusters, Purpose

# Chosen on citation and co-purchase networks, by the accuracy of a GCN trained on 1 to 10% of their nodes.
DIMENSIONS = 48
HOPS, LABEL_HOPS = 3, 5
LABEL_WEIGHT = 2  # of the class probabilities, beside features of length 1
FREEDOM = 10  # the logistic regression's C
SHARPNESS = 3  # the power that class probabilities are raised to; sure nodes then differ by their features alone
LEAST_PACE = 0.15


class Features(Purpose):
    connects = False

    def find_clusters(self, constraints: Constraints) -> Clusters:
        graph, (indptr, indices, weights) = self.ordered.graph, self.ordered.adjacency
        adjacency = sparse.csr_array(
            (weights / (weights.mean() if len(weights) else 1), indices, indptr), (self.ordered.size,) * 2
        )
        x, label = _read_inputs(graph, self.feature_names), _read_training_labels(graph)
        with SERIAL_BLAS:
            order = self.ordered.order
            points = embed_nodes(x[order], adjacency, None if label is None else label[order], self.seed)
        mass = np.maximum(constraints.mass, 1e-9).astype(np.float32)
        ward = Ward(self.ordered.adjacency, max(self.effort.pace, LEAST_PACE), as_points(points), mass)
        return Clusters(*merge_look_alikes(ward, constraints, self.seed, self.progress))


def _read_inputs(graph: Graph, names: tuple[str, ...] | None) -> Floats:
    """What `x` would hold, or the named attributes. Columns whose scales differ widely are standardised."""
    x = matrix_of(list(feature_columns(graph, names).values()), graph.node_count)
    if not np.isfinite(x.sum(dtype=np.float64)):
        x[~np.isfinite(x)] = 0
    reach = np.maximum(x.max(axis=0, initial=0), -x.min(axis=0, initial=0))
    for column in np.flatnonzero(reach > 10 * max(np.median(reach), 1) if len(reach) > 48 else reach > 1):
        values = x[:, column].astype(np.float64)
        x[:, column] = divide(values - values.mean(), values.std())
    return x


def _read_training_labels(graph: Graph) -> Index | None:
    """Each training node's class, and −1 for the others. Without masks no label is known to be safe to use."""
    name, parts = node_label(graph), parts_of(graph.node_data)
    if name is None or parts is None:
        return None
    training = graph.node_data[name].clone().scatter(np.flatnonzero(parts != Part.TRAIN), None)
    return codes(training) - 1 if is_class(training) else None


def embed_nodes(x: Floats, adjacency: Csr, label: Index | None, seed: int) -> Floats:
    """The features as a GCN spreads them, and the classes that they suggest. `label` is −1 outside the training set."""
    scale = sparse.diags_array((adjacency.sum(axis=1) + 1) ** -0.5)
    spread = (scale @ (adjacency + sparse.eye_array(len(x))) @ scale).astype(np.float32).tocsr()
    if x.shape[1] > DIMENSIONS:
        from sklearn.utils.extmath import randomized_svd

        x = x @ randomized_svd(x, DIMENSIONS, n_iter=3, random_state=seed % 2**32)[2].T
    x = x - x.mean(axis=0)
    for _ in range(HOPS):
        x = spread @ x
    x = _normalise_rows(x)
    if label is None or len(np.unique(label[label >= 0])) < 2:
        return x
    return np.hstack([x, LABEL_WEIGHT * _spread_beliefs(x, spread, label)])


def _normalise_rows(x: Floats) -> Floats:
    return divide(x, np.linalg.norm(x, axis=1, keepdims=True))


def _spread_beliefs(x: Floats, spread: Csr, label: Index) -> Floats:
    """A logistic regression's probabilities, spread over the graph with the training labels held fast."""
    from sklearn.linear_model import LogisticRegression

    known = np.flatnonzero(label >= 0)
    with NO_WARNINGS:  # a rough fit will do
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
