"""What the direct path is given: a tally of each whole graph, which a linear model maps straight to the output.

On small datasets such a model is hard to beat (Errica et al., 2020), and a deep network does not find it by itself.
"""

import numpy as np

from lspool_cli.core.arrays import Floats, run_members
from lspool_cli.models.structural import NAMES, structural_features
from lspool_cli.pooling.topology import Topology


def tallies(x: Floats, topology: Topology) -> Floats:
    """The sums of the features, their logarithms and means, the logarithm of the size, and the mean structure."""
    members, size = run_members(topology.sizes), np.maximum(topology.sizes, 1)[:, None]
    sums, structure = members @ x, members @ np.stack(list(structural_features(topology.adjacency).values()), 1)
    return np.hstack([sums, np.sign(sums) * np.log1p(np.abs(sums)), sums / size, np.log(size), structure / size])


def tally_width(features: int) -> int:
    return 3 * features + 1 + len(NAMES)
