"""The same network without pooling, as a baseline that shows what pooling adds."""

from dataclasses import replace

from lspool_cli.graph.graph import Graph
from lspool_cli.local_sets.structure import Array
from lspool_cli.local_sets.views import View
from lspool_cli.models.architectures.base import Architecture
from lspool_cli.models.config import Config
from lspool_cli.models.network import Kit, Layer, Step


def _skip_pooling(x: Array, z: Array, view: View) -> Step:
    return Step(z, view, lambda rows: rows)


class Unpooled(Architecture):
    config_keys = frozenset({"landmarks"})

    def settle_sizes(self, config: Config, graph: Graph) -> Config:
        return replace(config, clusters=(), ratio=None, nodes=None)

    def layer(self, kit: Kit, config: Config, number: int, inputs: int, edge_width: int) -> Layer:
        return _skip_pooling
