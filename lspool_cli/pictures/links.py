"""The lines that a picture draws for a graph's edges."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from lspool_cli.core.arrays import Floats, Index, pair_keys, sum_by
from lspool_cli.graph.graph import Graph


class Way(IntEnum):
    """The page's scripts use the same numbers."""

    BOTH = 0  # an undirected edge, or two arcs of equal weight; it has no arrow
    ONE = 1
    PAIRED = 2  # an arc with an opposite of another weight; the two bend apart


class Links(NamedTuple):
    """The lightest first. Loops are left out, and parallel edges are summed."""

    ends: Index  # links × 2, from the source to the target
    weights: Floats
    ways: Index


def find_links(graph: Graph) -> Links:
    count, is_directed, apart = max(graph.node_count, 1), bool(graph.directed[0]), graph.source != graph.target
    keys, link = np.unique(pair_keys(graph.source, graph.target, count, is_directed)[apart], return_inverse=True)
    weights, (source, target) = sum_by(link, graph.weights[apart], len(keys)), np.divmod(keys, count)
    ways = np.full(len(keys), Way.BOTH)
    if is_directed:
        opposite = np.searchsorted(keys, target * count + source).clip(max=len(keys) - 1)
        is_paired = keys[opposite] == target * count + source
        ways = np.where(is_paired, np.where(weights[opposite] == weights, Way.BOTH, Way.PAIRED), Way.ONE)
    order = np.argsort(np.abs(weights), kind="stable")
    order = order[((ways != Way.BOTH) | (source < target))[order]]
    return Links(np.stack([source[order], target[order]], 1), weights[order], ways[order])
