"""What the networks with soft clusters share."""

import math
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

import numpy as np

from lspool_cli.graph.graph import Graph
from lspool_cli.local_sets import soft
from lspool_cli.local_sets.ops import Ops
from lspool_cli.local_sets.structure import Array
from lspool_cli.local_sets.topology import Topology
from lspool_cli.local_sets.views import SparseView
from lspool_cli.models.architectures.base import Architecture
from lspool_cli.models.config import Config
from lspool_cli.models.layers import SoftLayer, SoftShape
from lspool_cli.models.network import Kit
from lspool_cli.options.kinds import exact_ratio

TRAINING_RATIO = 0.25  # as in DiffPool's paper


class SoftArchitecture(Architecture):
    dense_steps = 1
    config_keys = frozenset({"clusters", "balance"})

    def soft_layer(self, kit: Kit, shape: SoftShape) -> SoftLayer:
        raise NotImplementedError

    def fitting_loss(self, losses: Mapping[str, Array], step: int, steps: int) -> Array:
        """Returns the loss that a fit to one graph minimises."""
        return sum(losses.values())

    def layer(self, kit: Kit, config: Config, number: int, inputs: int, edge_width: int) -> SoftLayer:
        hidden, clusters = config.hidden, config.clusters[number]
        return self.soft_layer(kit, SoftShape(inputs, hidden, clusters, hidden, config.depth(number), config.balance))

    def settle_sizes(self, config: Config, graph: Graph) -> Config:
        """Derives the cluster counts from the mean graph size, unless they are given."""
        if not config.clusters:
            config = config if config.ratio or config.nodes else replace(config, ratio=TRAINING_RATIO)
            size, counts = Fraction(graph.node_count, graph.graph_count), []
            for level in range(config.levels):
                by_count = config.keep(level).counts(np.array([math.ceil(size)]))[0]
                counts.append(max(1, math.ceil(exact_ratio(config.ratio) * size) if config.ratio else int(by_count)))
                size = Fraction(counts[-1])
            config = replace(config, clusters=tuple(counts))
        soft.check_size(int(graph.sizes.max()), config.clusters[0])
        return config

    def view(self, ops: Ops, topology: Topology, edge_mean: Array | None) -> SparseView:
        return SparseView(ops, topology)
