"""The same network without pooling, as a baseline that shows what pooling adds."""

from dataclasses import replace

from lspool_cli.core.graph import Graph
from lspool_cli.methods.base import Method
from lspool_cli.models.config import Config
from lspool_cli.models.network import Kit, Layer, Step
from lspool_cli.pooling.structure import Array
from lspool_cli.pooling.views import View


def _unchanged(x: Array, z: Array, view: View) -> Step:
    return Step(z, view, lambda rows: rows)


class Unpooled(Method):
    name = "none"

    def sized(self, config: Config, graph: Graph) -> Config:
        return replace(config, clusters=(), ratio=None, nodes=None)

    def layer(self, kit: Kit, config: Config, number: int, inputs: int, edge_width: int) -> Layer:
        return _unchanged


METHOD = Unpooled()
