"""The networks of LSPool: as published, and with the cover selection."""

from lspool_cli.models.architectures.base import Architecture
from lspool_cli.models.config import Config
from lspool_cli.models.layers import LocalSetLayer
from lspool_cli.models.network import Kit


class LocalSets(Architecture):
    family, scores_nodes, squares = "local sets", True, True

    def layer(self, kit: Kit, config: Config, number: int, inputs: int, edge_width: int) -> LocalSetLayer:
        return LocalSetLayer(kit.vectors(config.hidden, edge_width), config.keep(number), self.covers)


class Cover(LocalSets):
    covers, squares = True, False
    config_keys = frozenset({"landmarks"})
