"""A PyTorch Geometric `Data` or `HeteroData`, or a list of them for a dataset, saved by `torch.save`.

A `Batch`, and the `data.pt` of an `InMemoryDataset`, also read. Only tensors and PyG's own classes are unpickled.
"""

import io
import re
from collections import defaultdict
from dataclasses import replace
from typing import IO, Any

from lspool_cli.core import limits
from lspool_cli.core.errors import LspoolError, about
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import describe_label_copies
from lspool_cli.io import declared
from lspool_cli.io.files import archives
from lspool_cli.io.files.source import Source
from lspool_cli.io.interop.convert import as_graph, is_hetero
from lspool_cli.io.interop.hetero_input import count_nodes
from lspool_cli.io.interop.pyg import to_pyg
from lspool_cli.io.interop.pyg_fields import Texts
from lspool_cli.io.interop.pyg_input import ADJACENCY_KEYS

WRITES_LEGEND = True


def read(source: Source) -> Graph:
    if archives.is_archive(source.data):
        with archives.open_zip(source.data, source.name):  # checks its unpacked size
            pass
    try:
        with about(source.name), NO_WARNINGS:
            items = _list_items(_unpickle(source))
            _check_sizes(items, source)
            graph = as_graph(items if len(items) > 1 else items[0])[0]
    except (LspoolError, MemoryError):
        raise
    except Exception:  # a pickle can put any value in any place
        raise source.error("expected a PyG Data with an edge_index, a HeteroData, a Batch, or a list of Data") from None
    graph = replace(graph, weight=None, edge_data=graph.edge_columns, notes=("PyG data", *graph.pyg.notes))
    return declared.finish_graph(graph, source, graph.directed[graph.edge_graph])


def _unpickle(source: Source) -> Any:
    import torch
    from torch_geometric.data import Batch, Data, HeteroData, data, storage

    from lspool_cli.io.interop.pyg_data import AttributeData

    def empty_batch(*bases: object) -> Any:
        return Batch(_base_cls=HeteroData if HeteroData in bases else Data)

    class BatchMaker:
        """Stands in for PyG's. A `Batch` is pickled as a call to an instance, and torch calls only what is listed."""

        def __new__(cls) -> Any:
            return empty_batch

    classes: list[Any] = [
        Data,
        AttributeData,
        Texts,
        data.DataEdgeAttr,
        data.DataTensorAttr,
        storage.GlobalStorage,
        HeteroData,
        storage.BaseStorage,
        storage.NodeStorage,
        storage.EdgeStorage,
        Batch,
        type(empty_batch()),
        type(empty_batch(HeteroData)),
    ]
    classes += [empty_batch, (BatchMaker, "torch_geometric.data.batch.DynamicInheritanceGetter")]
    try:
        with torch.serialization.safe_globals(classes), torch.sparse.check_sparse_tensor_invariants():
            return torch.load(io.BytesIO(source.data), map_location="cpu", weights_only=True)
    except Exception as error:  # torch passes on whatever its unpickler and its zip reader raise
        if b"AttrType" in source.data:  # a cache that some transforms leave, in a kind of dict that torch will not fill
            raise source.error("torch cannot load this Data safely; save its to_dict() instead") from None
        if found := re.search(r"GLOBAL ([\w.]+)", str(error)):
            cause = f"it holds a {found[1]}, and only tensors and PyG's Data are loaded"
            raise source.error(f"{cause}; save only those") from None
        raise source.error("this is not a file of torch.save, or it is truncated or corrupt") from None


def _list_items(value: Any) -> list[Any]:
    from torch_geometric.data import Data, HeteroData
    from torch_geometric.data.separate import separate

    def restore(fields: dict[Any, Any]) -> Any:
        return (HeteroData if "_global_store" in fields else Data).from_dict(fields)

    if isinstance(value, tuple) and len(value) > 1 and isinstance(value[1], dict | None):  # data, slices, …
        whole, slices = restore(value[0]) if isinstance(value[0], dict) else value[0], value[1]
        kind, cuts = HeteroData if is_hetero(whole) else Data, slices or [0]
        while isinstance(cuts, dict):  # a `HeteroData` has a dict for each store
            cuts = next(filter(len, cuts.values()))
        slices = defaultdict(dict, slices or {})  # a type with only a count of nodes has none
        return [separate(kind, whole, number, slices, decrement=False) for number in range(len(cuts) - 1)] or [whole]
    if isinstance(value, dict) and value.keys() & {"edge_index", *ADJACENCY_KEYS, "face", "pos", "_global_store"}:
        return [restore(value)]
    return list(value) if isinstance(value, list | tuple) else [value]


def _check_sizes(items: list[Any], source: Source) -> None:
    """A few bytes can state any number of nodes, or repeat one value any number of times."""
    limits.check_declared(sum(map(_count_declared_nodes, items)), "nodes", source.name)
    values = sum(
        value._nnz() if key in ADJACENCY_KEYS and str(value.layout) != "torch.strided" else value.numel()
        for item in items
        for store in item.stores
        for key, value in store.items()
        if hasattr(value, "numel")
    )
    limits.check_inflation(values, len(source.data), source.name)


def _count_declared_nodes(item: Any) -> int:
    return sum(count_nodes(item).values()) if is_hetero(item) else item.num_nodes or 0


def losses(graph: Graph) -> list[str]:
    return describe_label_copies(graph)


def write(graph: Graph, file: IO[bytes]) -> None:
    import torch

    buffer = io.BytesIO()
    made = to_pyg(graph)
    torch.save(list(map(_make_plain, made)) if isinstance(made, list) else _make_plain(made), buffer)
    file.write(buffer.getbuffer())


def _make_plain(data: Any) -> Any:
    """A file must load without lspool, so lists stand in for its classes. PyG adds no offsets to a list either."""
    from torch_geometric.data import Data

    from lspool_cli.io.interop.pyg_data import AttributeData

    for store in data.stores:
        for key, value in list(store.items()):
            if isinstance(value, Texts) or (isinstance(data, AttributeData) and data.needs_guard(key)):
                store[key] = value.tolist()
    return Data.from_dict(data.to_dict()) if isinstance(data, AttributeData) else data
