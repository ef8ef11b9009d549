"""The part of the network that tells each node what lies far away. The search is in `local_sets.landmarks`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lspool_cli.local_sets.cover import Partition
from lspool_cli.local_sets.landmarks import find_landmarks
from lspool_cli.local_sets.ops import Ops
from lspool_cli.local_sets.structure import Array
from lspool_cli.local_sets.topology import Topology

if TYPE_CHECKING:
    from lspool_cli.models.network import Kit

RANGES = (16.0, 256.0)  # the hops over which a strength fades by one standard deviation, in turn for each channel
SATURATION = 4.0  # standard deviations, past which one strength is much like another
FACTS = 3  # that a node learns in each channel


class LandmarkLayer:
    """Learns what makes a node stand out, and gives each node its landmark's strength, distance and spacing.

    Each channel looks both for its highest and for its lowest nodes.
    """

    def __init__(self, kit: "Kit", inputs: int, channels: int) -> None:
        self.scale = kit.at("scale").norm(inputs)  # so that a rare flag stands out
        self.weigh = kit.at("weigh").linear(inputs, channels)
        self.width = 2 * FACTS * channels
        self.norm = kit.at("norm").norm(self.width, epsilon=1.0)  # a fact that hardly varies must not be magnified
        self.ranges = np.tile(np.resize(RANGES, channels), 2)

    def __call__(self, ops: Ops, x: Array, topology: Topology, levels: Sequence[Partition | None]) -> Array:
        structure, join, strength = ops.structure, ops.library.concatenate, self.weigh(self.scale(x))
        strength, get = join([strength, -strength], 1), structure.get
        partitions = [level and Partition(get(level.cluster), get(level.centres)) for level in levels]
        links = get(topology.adjacency.indptr), get(topology.adjacency.indices)
        origin, hops, spacing = find_landmarks(get(ops.detach(strength)) * self.ranges, *links, partitions)
        cells = structure.put((origin * origin.shape[1] + np.arange(origin.shape[1])).ravel())
        found = ops.product(structure.one_hot(cells, origin.size), strength.reshape(-1, 1)).reshape(origin.shape)
        return self.norm(
            join([ops.library.tanh(found / SATURATION), ops.constant(np.hstack([hops, spacing]).astype(np.float64))], 1)
        )
