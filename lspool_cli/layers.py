"""The pooling layers, for your own PyTorch Geometric models. Importing this module imports torch."""

from lspool_cli.learning.layers import DiffPool, LSPool, LSPoolCover, PoolResult
from lspool_cli.learning.network import Network

__all__ = ["DiffPool", "LSPool", "LSPoolCover", "Network", "PoolResult"]
