"""What the direct path is given: plain tallies, which a linear model maps straight to the output.

With few labels such a model is hard to beat, and a deep network does not find it by itself.
"""

import numpy as np

from lspool_cli.core.arrays import Floats, Mask
from lspool_cli.graph.csr import run_members
from lspool_cli.local_sets.ops import NUMPY
from lspool_cli.local_sets.topology import Topology
from lspool_cli.local_sets.views import SparseView
from lspool_cli.models.structural import NAMES, structural_features


def compute_tallies(x: Floats, topology: Topology, head: str, neighbours: bool = False) -> Floats:
    """Returns a row of tallies for each node or graph.

    A node's row holds its features after two steps of GCN's propagation. A graph's row holds the sums of its features,
    their logarithms and means, the logarithm of its size, and the means of its structural features. With
    `neighbours` it goes on with what the nodes' neighbours hold: the sum of that, and its sum when each node's part is
    at most 1. For a category, the last counts the nodes that have a neighbour of that kind.
    """
    if head == "node":
        view = SparseView(NUMPY, topology)
        return view.convolve(view.convolve(x))
    members, size = run_members(topology.sizes), np.maximum(topology.sizes, 1)[:, None]
    sums, structure = members @ x, members @ np.stack(list(structural_features(topology.adjacency).values()), 1)
    tallies = [sums, np.sign(sums) * np.log1p(np.abs(sums)), sums / size, np.log(size), structure / size]
    if neighbours:
        around = topology.local_sets @ x - x
        tallies += [members @ around, members @ around.clip(-1, 1)]
    return np.hstack(tallies)


def tally_width(features: int, head: str, neighbours: bool = False) -> int:
    return features if head == "node" else (5 if neighbours else 3) * features + 1 + len(NAMES)


def mark_additive(features: int) -> Mask:
    """Marks the tallies, of a graph and its `neighbours`, that are plain sums over the nodes.

    A quantity such as an energy adds up over a graph's parts, and a fit to these alone then holds for larger graphs.
    """
    column = np.arange(tally_width(features, "graph", True))
    return (column < features) | (column >= tally_width(features, "graph"))
