"""What the direct path is given: plain tallies, which a linear model maps straight to the output.

With few labels such a model is hard to beat, and a deep network does not find it by itself.
"""

import numpy as np

from lspool_cli.core.arrays import Floats, Index
from lspool_cli.nn.features import STRUCTURAL_NAMES, structural_features
from lspool_cli.nn.ops import NUMPY
from lspool_cli.nn.parts import Dimensions
from lspool_cli.nn.views import SparseView, Topology

# A quantity such as an energy adds up over a graph's parts. One that depends on the surface, such as a solubility,
# grows more slowly than the size, so the sums are also offered divided by these powers of the size.
DAMPINGS = (0.25, 0.5)


def compute_tallies(x: Floats, topology: Topology, shape: Dimensions) -> Floats:
    """Returns a row of tallies for each node or graph.

    A node's row holds its features after two steps of GCN's propagation. A graph's row holds the sums of its features,
    their logarithms and means, the logarithm of its size, and the means of its structural features.

    With `shape.neighbours` the row goes on with what the nodes' neighbours hold: the sum of that, and its sum when each
    node's part is at most 1. For a category, the last counts the nodes that have a neighbour of that kind. All three
    kinds of sum then follow again for each of `shape.dampings`, divided by that power of the size.
    """
    if shape.head == "node":
        view = SparseView(NUMPY, topology)
        return view.convolve(view.convolve(x))
    members, size = topology.structure.run_members(topology.sizes), np.maximum(topology.sizes, 1)[:, None]
    sums, structure = members @ x, members @ np.stack(list(structural_features(topology.adjacency).values()), 1)
    tallies = [sums, np.sign(sums) * np.log1p(np.abs(sums)), sums / size, np.log(size), structure / size]
    if shape.neighbours:
        around = topology.local_sets @ x - x
        neighbour_sums = np.hstack([members @ around, members @ around.clip(-1, 1)])
        tallies += [neighbour_sums, *(np.hstack([sums, neighbour_sums]) / size**power for power in shape.dampings)]
    return np.hstack(tallies)


def count_tallies(shape: Dimensions) -> int:
    if shape.head == "node":
        return shape.features
    return (3 + 2 * shape.neighbours + 3 * len(shape.dampings)) * shape.features + 1 + len(STRUCTURAL_NAMES)


def list_column_sets(shape: Dimensions) -> list[Index]:
    """Returns the sets of tallies that each get a regression of their own.

    For a graph's quantity, they are all the undamped tallies, the plain sums alone, and the sums at each damping. A fit
    to sums alone holds for larger graphs than it was trained on, where the logarithms and means would mislead it.
    """
    columns = np.arange(count_tallies(shape))
    if not shape.neighbours:
        return [columns]
    undamped, damped = np.split(columns, [count_tallies(shape._replace(dampings=()))])
    plain = np.concatenate([undamped[: shape.features], undamped[-2 * shape.features :]])
    return [undamped, plain, *damped.reshape(-1, len(plain))]
