"""The pooling layers, for your own PyTorch Geometric models. Importing this package imports torch.

The layers hold parameters and speak PyG. Their formulas are those that `pool` and `train` run.
"""

from lspool_cli.layers.calling import PoolResult
from lspool_cli.layers.local_sets import LSPool, LSPoolCover
from lspool_cli.layers.soft import DiffPool, MinCutPool
from lspool_cli.learning.network import Network

__all__ = ["DiffPool", "LSPool", "LSPoolCover", "MinCutPool", "Network", "PoolResult"]
