"""The `Data` of a graph with an attribute such as `h_index`. Importing this module imports torch."""

import re
from typing import Any

import torch
from torch_geometric.data import Data

from lspool_cli.io.interop.legend import LEGEND, parse_legend
from lspool_cli.io.interop.pyg_fields import Texts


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


torch.serialization.add_safe_globals([AttributeData, Texts])  # a dataset's cache names the classes of its items
