"""PyTorch Geometric's TopK, SAG and ASAP, as baselines in the same network."""

from lspool_cli.methods.base import Method
from lspool_cli.models.config import Config
from lspool_cli.models.network import Kit, Layer


class PygMethod(Method):
    def __init__(self, name: str, pyg_name: str, squares: bool = False) -> None:
        self.name, self.pyg_name, self.squares = name, pyg_name, squares

    def layer(self, kit: Kit, config: Config, number: int, inputs: int, edge_width: int) -> Layer:
        from lspool_cli.learning.baselines import PygLayer

        size = config.nodes or min(config.ratio or 1, 1 - 1e-7)  # PyG takes a float below 1 as a ratio
        return kit.foreign(lambda: PygLayer(self.pyg_name, config.hidden, size))


TOPK = PygMethod("topk", "TopKPooling")
SAG = PygMethod("sag", "SAGPooling")
ASAP = PygMethod("asap", "ASAPooling", squares=True)
