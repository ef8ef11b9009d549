"""PyTorch Geometric's TopK, SAG and ASAP, as baselines in the same network."""

from lspool_cli.models.architectures.base import Architecture
from lspool_cli.models.config import Config
from lspool_cli.models.network import Kit, Layer


class TopK(Architecture):
    pyg_name = "TopKPooling"

    def layer(self, kit: Kit, config: Config, number: int, inputs: int, edge_width: int) -> Layer:
        size = config.nodes or min(config.ratio or 1, 1 - 1e-7)  # PyG takes a float below 1 as a ratio
        return kit.pyg_layer(self.pyg_name, config.hidden, size)


class Sag(TopK):
    pyg_name = "SAGPooling"


class Asap(TopK):
    pyg_name, squares = "ASAPooling", True
