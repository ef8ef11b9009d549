"""How deep a network is, and whether it has landmarks, unless the settings say: both follow how long the graphs are."""

import math
from dataclasses import replace

import numpy as np
import scipy

from lspool_cli.graph.graph import Graph
from lspool_cli.local_sets.topology import Topology
from lspool_cli.models.architectures import load_architecture
from lspool_cli.models.config import Config

LEVELS, MOST_LEVELS = 2, 16
LANDMARKS = 4
# In hops to the farthest node. Two levels see about 8 hops, and a graph's readout sees that far in both directions.
LONG = {"node": 12, "graph": 16}
SMALL_WORLD = 1.5  # times log₂ of the size: a graph that is no longer than this has a few long chains at most
TOP_NODES = 16  # the layers of the last level span a graph of this size
SAMPLES = 5


def settle_config(config: Config, graph: Graph, head: str) -> Config:
    """Returns the configuration with its levels, landmarks and sizes settled, for training this head on this data."""
    method = load_architecture(config.method)
    is_open = "landmarks" in method.config_keys and (not config.levels or config.landmarks is None)
    is_long = is_open and head in LONG and _is_long(graph, LONG[head])
    levels = config.levels or (_count_levels(config, graph) if is_long and method.covers else LEVELS)
    landmarks = LANDMARKS * is_long if config.landmarks is None else config.landmarks
    has_landmarks = "landmarks" in method.config_keys and head in LONG
    return method.settle_sizes(replace(config, levels=levels, landmarks=landmarks if has_landmarks else 0), graph)


def _is_long(graph: Graph, least: int) -> bool:
    """Whether the farthest node is far from a typical node of a typical graph."""
    starts, sizes = graph.node_offsets[:-1][graph.sizes > 0], graph.sizes[graph.sizes > 0]
    if not len(sizes):
        return False
    adjacency, random, farthest = Topology.of(graph).adjacency, np.random.default_rng(0), []
    for _ in range(SAMPLES):
        origins = starts + random.integers(sizes)
        hops = scipy.sparse.csgraph.dijkstra(adjacency, indices=origins, unweighted=True, min_only=True)
        farthest.append(np.maximum.reduceat(np.nan_to_num(hops, posinf=0), starts))
    return bool(np.median(farthest) >= max(least, SMALL_WORLD * math.log2(np.median(sizes))))


def _count_levels(config: Config, graph: Graph) -> int:
    """Counts the levels that bring nine graphs in ten down to `TOP_NODES`, or to the count that was asked for."""
    if config.ratio == 1:
        return LEVELS
    size = max(np.quantile(graph.sizes, 0.9), 1)
    levels = math.ceil(math.log((config.nodes or TOP_NODES) / size, config.ratio or 0.5))
    return min(max(levels, LEVELS), MOST_LEVELS)
