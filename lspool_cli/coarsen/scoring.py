"""Scores without trained weights: a node scores low if it is cheap to merge."""

import numpy as np

from lspool_cli.core.arrays import Floats, divide, reduce_runs
from lspool_cli.graph.graph import Graph
from lspool_cli.nn.lspool import Scores, scores_of
from lspool_cli.nn.ops import NUMPY

W3, W = -1.0, np.array([1.5], np.float32)  # LSSMP's weights for the affinity; there are no node features for f1 and f2


def score_affinities(affinity: Floats, graph: Graph) -> Scores:
    """LSSMP on the affinity, as a compressed standard score of its logarithm within each graph."""
    is_linked = affinity > 0

    def spread_means(values: Floats) -> Floats:
        total, count = (
            reduce_runs(np.add, each.astype(np.float64), graph.node_offsets) for each in (values, is_linked)
        )
        return np.repeat(divide(total, count).astype(np.float32), graph.sizes)

    logs = np.log(affinity, out=np.zeros_like(affinity), where=is_linked)
    centred = (logs - spread_means(logs)) * is_linked
    terms = np.zeros((3, len(affinity)), np.float32).T
    terms[:, 2] = W3 * np.arcsinh(centred / (np.sqrt(spread_means(centred**2)) + 1e-3)) + 0.0  # no −0.0
    return scores_of(NUMPY, terms[:, 2:], W)._replace(terms=terms)
