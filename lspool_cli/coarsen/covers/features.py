"""The cover for training a GNN on the small graph."""

import numpy as np

from lspool_cli.coarsen.covers.steering import Covering, Steering
from lspool_cli.coarsen.preparing import separating_codes
from lspool_cli.coarsen.stage import Stage
from lspool_cli.core.arrays import Floats, Index, divide
from lspool_cli.graph.columns import codes
from lspool_cli.graph.csr import with_values
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Part, is_class, node_label, parts_of
from lspool_cli.io.interop.matrices import feature_columns, matrix_of
from lspool_cli.local_sets.builtin.scorer import affinity_scores
from lspool_cli.local_sets.preserve.features import embedding, ward_cover
from lspool_cli.local_sets.topology import Topology


def features(stage: Stage, favoured: Index | None) -> Covering:
    """Nodes need not be linked to merge, so each graph, or each --separate-by value in it, is one piece."""
    graph, options, seed = stage.graph, stage.settings.options, stage.settings.seed
    value = 0 if (separating := separating_codes(graph, options)) is None else separating
    piece = np.unique(graph.node_graph * np.int64(graph.node_count + 1) + value, return_inverse=True)[1]
    adjacency = Topology.of(graph).adjacency
    adjacency = (
        with_values(adjacency, (adjacency.data / adjacency.data.mean()).astype(np.float32).clip(1e-9))
        if adjacency.nnz
        else adjacency
    )
    points = embedding(_inputs(graph, options.features), adjacency, _training_labels(graph), seed)
    steering = Steering.of(stage, piece, piece, favoured, exact=True)
    partition, means = ward_cover(
        steering.problem(adjacency, options.separate_by is not None), points, stage.effort.pace, seed, stage.progress
    )
    return Covering(partition, affinity_scores(means, graph))


def _inputs(graph: Graph, names: tuple[str, ...] | None) -> Floats:
    """What `x` would hold, or the named attributes. Columns whose scales differ widely are standardised."""
    x = matrix_of(list(feature_columns(graph, names).values()), graph.node_count)
    if not np.isfinite(x.sum(dtype=np.float64)):
        x[~np.isfinite(x)] = 0
    reach = np.maximum(x.max(axis=0, initial=0), -x.min(axis=0, initial=0))
    for column in np.flatnonzero(reach > 10 * max(np.median(reach), 1) if len(reach) > 48 else reach > 1):
        values = x[:, column].astype(np.float64)
        x[:, column] = divide(values - values.mean(), values.std())
    return x


def _training_labels(graph: Graph) -> Index | None:
    """Each training node's class, and −1 for the others. Without masks no label is known to be safe to use."""
    name, parts = node_label(graph), parts_of(graph.node_data)
    if name is None or parts is None:
        return None
    training = graph.node_data[name].clone().scatter(np.flatnonzero(parts != Part.TRAIN), None)
    return codes(training) - 1 if is_class(training) else None
