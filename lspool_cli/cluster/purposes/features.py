"""--preserve features: Ward's rule on the nodes' features, within each class that the training labels predict."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lspool_cli.cluster.classes import Smoothing, normalise, predict_classes, smooth
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.points import Ward, as_points, merge_look_alikes
from lspool_cli.cluster.purposes.base import Clusters, Purpose
from lspool_cli.core.arrays import Floats, Index, Mask, count_by, divide, place_in_group, sum_by
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.core.threads import SERIAL_BLAS
from lspool_cli.graph.assignment import Partition
from lspool_cli.graph.columns import codes, number_pairs
from lspool_cli.graph.features import feature_columns, matrix_of
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Role, is_class, node_label, node_roles, node_type
from lspool_cli.graph.splits import Subset, find_subsets, mask_names
from lspool_cli.graph.stores import NodeType, split_node_types
from lspool_cli.options.pooling import PoolOptions

# The features are reduced to as many columns as fill this many cells, within these bounds.
CELLS, FEWEST_DIMENSIONS, MOST_DIMENSIONS = 10_000_000, 48, 256
CLASS_HOPS = 3  # how far the probabilities of the classes spread to types without labels
LEAST_PACE = 0.15  # the share of the nodes that a round may merge, at the least
SPARSE = 0.1  # a matrix with a smaller share of nonzeros is multiplied faster as a sparse one


class Description(NamedTuple):
    """What decides each node's cluster."""

    points: Floats  # nodes × columns, in which like nodes are close
    predicted: Index  # each node's class: its label if it is a training node, and −1 where none is predicted
    claim: Floats  # each node's weight when the clusters are shared out among the types and classes
    is_training: Mask


class Features(Purpose):
    name = "features"
    connects = treats_graphs_apart = False
    shares_count = is_for_training = True

    @classmethod
    def check_options(cls, options: PoolOptions) -> None:
        if options.small_components:
            raise UsageError(
                "--small-components does not work with --preserve features, which merges across components"
            )

    @classmethod
    def check_graph(cls, graph: Graph, options: PoolOptions) -> None:
        if graph.node_count and not feature_columns(graph, options.features):
            raise LspoolError(
                "--preserve features needs node features; give them with --node-table, or name them with --features"
            )

    @classmethod
    def list_notes(cls, coarse: Graph) -> list[str]:
        """Says why labels took no part in making a graph to train on."""
        if mask_names(coarse.node_data) or coarse.graph_count > 1:
            return []
        if label := node_label(coarse):
            return [f"{label} did not guide the merging, because no train_mask says which labels are safe to use"]
        if Role.LABEL in node_roles(coarse).values():  # a label of several columns, which never guides it
            return []
        return ["no attribute counts as the label, so the features alone guided the merging; --target names a label"]

    def find_clusters(self, constraints: Constraints) -> Clusters:
        """Merges like nodes within each class. Classes mix only if the count or the size bounds leave no other way."""
        if not constraints.size:
            return Clusters(Partition.of(constraints.piece))
        with SERIAL_BLAS:
            points, predicted, claim, is_training = self._describe_nodes()
        mass = np.maximum(constraints.mass, 1e-9).astype(np.float32)
        ward = Ward(self.ordered.adjacency, max(self.problem.effort.pace, LEAST_PACE), as_points(points), mass)
        by_class = pin_training_nodes(split_by_class(constraints, predicted, claim), is_training, self.problem.seed)
        found, objective = merge_look_alikes(ward, by_class, self.problem.seed, self.progress)
        if not (rest := constraints.contract(found)).are_met:
            found = found.then(merge_look_alikes(ward.contract(found), rest, self.problem.seed, lambda _: None)[0])
        return Clusters(found, objective)

    def _describe_nodes(self) -> Description:
        graph, (indptr, indices, weights) = self.ordered.graph, self.ordered.adjacency
        weights = weights / (weights.mean() if len(weights) else 1)
        smoothing = Smoothing.of(sparse.csr_array((weights, indices, indptr), (self.ordered.size,) * 2))
        whole = NodeType(np.arange(graph.node_count), graph)
        types = list(split_node_types(graph).values()) if node_type(graph) else [whole]
        types = [NodeType(self.ordered.place[nodes], part) for nodes, part in types if len(nodes)]
        x = _stack_features(types, self.problem.options.features, graph.node_count, self.problem.seed)
        return describe_nodes(x, smoothing, types, self.problem.seed)


def describe_nodes(x: Floats, smoothing: Smoothing, types: list[NodeType], seed: int) -> Description:
    """Predicts the classes of every type that has training labels, and places the nodes as points.

    A type's claim on clusters grows with the root of its size, so that a small type keeps enough nodes to tell classes
    apart. Within a type, each class claims its share of the training nodes, so that a network sees the same balance.
    """
    predicted, claim, views, beliefs = np.full(len(x), -1), np.ones(len(x)), [], []
    is_training = np.zeros(len(x), bool)
    for nodes, graph in types:
        claim[nodes] = len(nodes) ** -0.5
        if (label := _read_training_labels(graph)) is None:
            continue
        belief, view = predict_classes(x, smoothing, nodes, label, seed)
        views.append(view)
        is_training[nodes] = label >= 0
        predicted[nodes] = own = np.where(label < 0, belief.argmax(axis=1), label)
        claim[nodes] *= (count_by(label[label >= 0]) / count_by(own))[own] / np.mean(label >= 0)
        beliefs.append(_spread_to_other_types(belief, nodes, smoothing))
    if not beliefs:
        return Description(np.hstack([normalise(x), smooth(normalise(x), smoothing)]), predicted, claim, is_training)
    belief = np.hstack(beliefs)
    predicted = np.where((predicted < 0) & belief.any(axis=1), belief.argmax(axis=1), predicted)
    return Description(np.hstack([normalise(x), *views, belief]), predicted, claim, is_training)


def split_by_class(constraints: Constraints, predicted: Index, claim: Floats) -> Constraints:
    """Makes a piece of each class in each group, and shares out the quotas by Sainte-Laguë's highest averages.

    A new piece has a seat for each of its nodes. It gets at least one, and one for each pinned node.
    """
    piece = number_pairs(constraints.group, predicted + 1)
    seat = place_in_group(piece)
    is_owed = seat < np.maximum(sum_by(piece, constraints.pinned, 0), 1)[piece]
    order = np.argsort(-np.where(is_owed, np.inf, sum_by(piece, claim, 0)[piece] / (seat + 0.5)), kind="stable")
    is_won = is_owed[order] | (place_in_group(constraints.piece[order]) < constraints.quota[constraints.piece[order]])
    return replace(constraints, piece=piece, group=piece, quota=count_by(piece[order[is_won]]))


def pin_training_nodes(constraints: Constraints, is_training: Mask, seed: int) -> Constraints:
    """Gives as many clusters as it can a training node, because only those clusters are trained on.

    Pinned nodes never merge with one another, which could leave a cluster under the least size.
    """
    if constraints.least_mass:
        return constraints
    pinned, piece = constraints.pinned.copy(), constraints.piece
    free = np.random.default_rng(seed).permutation(np.flatnonzero(is_training & ~pinned))
    room = constraints.quota - constraints.piece_totals(pinned)
    pinned[free[place_in_group(piece[free]) < room[piece[free]]]] = True
    return replace(constraints, pinned=pinned)


def _stack_features(types: list[NodeType], names: tuple[str, ...] | None, count: int, seed: int) -> Floats:
    """Puts each type's centred features in columns of their own. A node has zeros in the other types' columns."""
    given = [(nodes, graph) for nodes, graph in types if feature_columns(graph, names)]
    width = int(np.clip(CELLS // count, FEWEST_DIMENSIONS, MOST_DIMENSIONS))
    blocks = []
    for nodes, graph in given:
        x = _reduce_dimensions(_read_inputs(graph, names), max(width // len(given), FEWEST_DIMENSIONS // 2), seed)
        x -= x.mean(axis=0)
        blocks.append(np.zeros((count, x.shape[1]), np.float32))
        blocks[-1][nodes] = divide(x, np.sqrt(np.einsum("ij,ij->i", x, x).mean(keepdims=True)))
    return np.hstack(blocks) if blocks else np.zeros((count, 1), np.float32)


def _read_inputs(graph: Graph, names: tuple[str, ...] | None) -> Floats:
    """Returns the named attributes, or those that PyG's `x` would hold. Columns of a large scale are standardised."""
    x = matrix_of(list(feature_columns(graph, names).values()), graph.node_count)
    if not np.isfinite(x.sum(dtype=np.float64)):
        x[~np.isfinite(x)] = 0
    reach = np.maximum(x.max(axis=0, initial=0), -x.min(axis=0, initial=0))
    for column in np.flatnonzero(reach > 10 * max(np.median(reach), 1) if len(reach) > 48 else reach > 1):
        values = x[:, column].astype(np.float64)
        x[:, column] = divide(values - values.mean(), values.std())
    return x


def _reduce_dimensions(x: Floats, width: int, seed: int) -> Floats:
    """Projects the rows on their `width` leading singular vectors."""
    if x.shape[1] <= width:
        return x
    from sklearn.utils.extmath import randomized_svd

    matrix = sparse.csr_array(x) if np.count_nonzero(x) < SPARSE * x.size else x
    return matrix @ randomized_svd(matrix, width, n_iter=3, random_state=seed % 2**32)[2].T


def _read_training_labels(graph: Graph) -> Index | None:
    """Returns each training node's class, and −1 for other nodes. Without masks, no label is known to be safe."""
    name, parts = node_label(graph), find_subsets(graph.node_data)
    if name is None or parts is None:
        return None
    training = graph.node_data[name].clone().scatter(np.flatnonzero(parts != Subset.TRAIN), None)
    return codes(training) - 1 if is_class(training) and training.drop_nulls().n_unique() > 1 else None


def _spread_to_other_types(belief: Floats, nodes: Index, smoothing: Smoothing) -> Floats:
    """Gives each node of another type the mean probabilities of the nearest of `nodes`, or zeros if none is near."""
    spread = np.zeros((smoothing.mean.shape[0], belief.shape[1]), np.float32)
    spread[nodes] = belief
    for _ in range(CLASS_HOPS if len(nodes) < len(spread) else 0):
        spread = np.where(spread.any(axis=1, keepdims=True), spread, smoothing.mean @ spread)
        spread = divide(spread, spread.sum(axis=1, keepdims=True))
    return spread
