"""PyTorch Geometric transforms. Importing this module imports torch."""

import re
import warnings
from copy import copy
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

import lspool_cli.io.interop.pyg_data  # noqa: F401 - it lets torch load a cache of coarse graphs
from lspool_cli.api import pool
from lspool_cli.coarsen.result import Result
from lspool_cli.coarsen.settings import NO_EXTRAS, Settings
from lspool_cli.core.errors import UsageError
from lspool_cli.core.forks import fork_safe
from lspool_cli.options.pooling import PoolOptions

__all__ = ["AddLevels", "Coarsen", "LevelData"]

SIZES = {"ratio", "nodes", "levels", "min_size", "max_size", "seed"}


class LevelData(Data):
    """A `Data` with coarse levels, whose nodes a `DataLoader` numbers on from graph to graph, level by level."""

    def __inc__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        if (match := re.fullmatch(r"(?:cluster|edge_index)_(\d+)", key)) and f"batch_{match[1]}" in self:
            return len(self[f"batch_{match[1]}"])
        return 1 if re.fullmatch(r"batch_\d+", key) else super().__inc__(key, value, *args, **kwargs)


torch.serialization.add_safe_globals([LevelData])  # a dataset's cache names the class of its items


class _PoolingTransform(BaseTransform):
    """Takes the options of `pool`, and checks them at once. Each note of a run is given once, as a warning."""

    def __init__(self, **options: Any) -> None:
        self.given = options
        self.options = Settings.of(PoolOptions.of(options)).options.given()
        self.warned: set[str] = set()

    def pool(self, data: Any) -> Result:
        return pool(data, **self.options)

    def convert(self, data: Any, result: Result) -> Any:
        raise NotImplementedError

    def forward(self, data: Any) -> Any:
        converted, notes = _pool_data(self, data)
        for note in notes:
            if note not in self.warned:
                self.warned.add(note)
                warnings.warn(note, stacklevel=3)
        return converted

    def __repr__(self) -> str:
        """PyG compares this to tell whether a cached dataset was made with the same `pre_transform`."""
        options = ", ".join(f"{name}={value!r}" for name, value in sorted(self.given.items()))
        return f"{type(self).__name__}({options})"


@fork_safe
def _pool_data(transform: _PoolingTransform, data: Any) -> tuple[Any, tuple[str, ...]]:
    result = transform.pool(data)
    return transform.convert(data, result), result.notes


class Coarsen(_PoolingTransform):
    """Replaces each graph by its coarse graph. It takes the options of `pool`."""

    def convert(self, data: Any, result: Result) -> Any:
        return result.to_pyg()


class AddLevels(_PoolingTransform):
    """Keeps each graph, and adds its coarse levels. It takes the options of `pool`. For level k, from 1:

    - `cluster_k` gives the node of level k that each node of level k − 1 belongs to. Level 0 is the graph itself.
    - `edge_index_k` and `edge_weight_k` are the edges of level k. Undirected ones run both ways.
    - `batch_k` gives the graph of each node of level k, as `batch` does for level 0.
    """

    def pool(self, data: Any) -> Result:
        """No level keeps `x`, so it is left out if the options only set sizes. Nor are scores wanted."""
        if isinstance(data, Data) and data.x is not None and self.options.keys() <= SIZES:
            data = copy(data).update({"num_nodes": data.num_nodes})
            del data.x
        return pool(data, extras=NO_EXTRAS, **self.options)

    def convert(self, data: Any, result: Result) -> LevelData:
        if not isinstance(data, Data) or result.source.graph_count > 1:
            raise UsageError(f"AddLevels takes the Data of one graph, not a {type(data).__name__}")
        fields = data.to_dict()
        for number, level in enumerate(result.levels, 1):
            if not level.assignment.is_partition:
                raise UsageError("AddLevels needs each node in exactly one cluster; use lspool-cover, and drop no node")
            arcs = level.graph.as_arcs()
            added = {
                f"cluster_{number}": level.assignment.cluster.astype(np.int64),
                f"edge_index_{number}": np.stack([arcs.source, arcs.target]).astype(np.int64),
                f"edge_weight_{number}": arcs.weights.astype(np.float32),
                f"batch_{number}": np.zeros(arcs.node_count, np.int64),
            }
            if taken := sorted(added.keys() & fields.keys()):
                raise UsageError(f"this Data has {taken[0]} already; give one AddLevels all the levels")
            device = next((value.device for value in fields.values() if torch.is_tensor(value)), None)
            fields |= {key: torch.as_tensor(values, device=device) for key, values in added.items()}
        return LevelData.from_dict(fields)
