"""A `Data` that keeps its attributes right in batches and subgraphs. Importing this module imports torch."""

import copy
import re
from typing import Any

import torch
from torch_geometric.data import Data

from lspool_cli.io.interop.pyg_fields import Texts
from lspool_cli.io.legend import LEGEND, parse_legend


class AttributeData(Data):
    """In a batch, PyG adds offsets to every field whose name holds `index` or `batch`. This spares the attributes."""

    @staticmethod
    def is_offset(key: str) -> bool:
        return key != "edge_index" and re.search("index|batch|^face$", key) is not None

    def needs_guard(self, key: str) -> bool:
        if not self.is_offset(key) or LEGEND not in self or not torch.is_tensor(self[key]):
            return False
        record = parse_legend(self[LEGEND])
        return record.lists(key) or record.lists(key.removeprefix("edge_"))

    def __inc__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        return 0 if self.needs_guard(key) else super().__inc__(key, value, *args, **kwargs)

    def subgraph(self, subset: torch.Tensor) -> Data:
        return _wrap_texts(Data.subgraph(self._unwrap_texts(), subset), self)

    def edge_subgraph(self, subset: torch.Tensor) -> Data:
        return _wrap_texts(Data.edge_subgraph(self._unwrap_texts(), subset), self)

    def _unwrap_texts(self) -> Data:
        """PyG selects from a list, but not from an array."""
        return copy.copy(self).update({key: value.tolist() for key, value in self if isinstance(value, Texts)})


def _wrap_texts(part: Data, whole: Data) -> Data:
    return part.update({key: Texts(part[key]) for key, value in whole if isinstance(value, Texts)})


torch.serialization.add_safe_globals([AttributeData, Texts])  # a dataset's cache names the classes of its items
