"""What the direct path is given: plain tallies, which a linear model maps straight to the output.

With few labels such a model is hard to beat, and a deep network does not find it by itself.
"""

import numpy as np

from lspool_cli.core.arrays import Floats
from lspool_cli.graph.csr import run_members
from lspool_cli.local_sets.ops import NUMPY
from lspool_cli.local_sets.topology import Topology
from lspool_cli.local_sets.views import SparseView
from lspool_cli.models.structural import NAMES, structural_features


def compute_tallies(x: Floats, topology: Topology, head: str) -> Floats:
    """Returns a row of tallies for each node or graph.

    A node's row holds its features after two steps of GCN's propagation. A graph's row holds the sums of its features,
    their logarithms and means, the logarithm of its size, and the means of its structural features.
    """
    if head == "node":
        view = SparseView(NUMPY, topology)
        return view.convolve(view.convolve(x))
    members, size = run_members(topology.sizes), np.maximum(topology.sizes, 1)[:, None]
    sums, structure = members @ x, members @ np.stack(list(structural_features(topology.adjacency).values()), 1)
    return np.hstack([sums, np.sign(sums) * np.log1p(np.abs(sums)), sums / size, np.log(size), structure / size])


def tally_width(features: int, head: str) -> int:
    return features if head == "node" else 3 * features + 1 + len(NAMES)
