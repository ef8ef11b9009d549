"""A PyTorch Geometric `Data` or `HeteroData`, or a list of them for a dataset, saved by `torch.save`.

A `Batch`, and the `data.pt` of an `InMemoryDataset`, also read. Only tensors and PyG's own classes are unpickled.
"""

import io
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import IO, Any

import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.errors import LspoolError, about
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.graph.columns import Columns
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Part
from lspool_cli.io import declared
from lspool_cli.io.files import archives
from lspool_cli.io.files.source import Source
from lspool_cli.io.interop.convert import as_graph, is_hetero
from lspool_cli.io.interop.hetero_input import count_nodes
from lspool_cli.io.interop.legend import LEGEND, Record, parse_legend, take_legend
from lspool_cli.io.interop.pyg import to_data, to_pyg
from lspool_cli.io.interop.pyg_fields import RESERVED, field_name
from lspool_cli.io.interop.pyg_input import ADJACENCY_KEYS, from_pyg

WRITES_LEGEND = True
DERIVED = ("x", "edge_attr", "y")


def read(source: Source) -> Graph:
    if archives.is_archive(source.data):
        with archives.open_zip(source.data, source.name):  # checks its unpacked size
            pass
    try:
        with about(source.name), NO_WARNINGS:
            items = _list_items(_unpickle(source))
            _check_sizes(items, source)
            graph = _restore_own_file(items) or as_graph(items if len(items) > 1 else items[0])[0]
    except (LspoolError, MemoryError):
        raise
    except Exception:  # a pickle can put any value in any place
        raise source.error("expected a PyG Data with an edge_index, a HeteroData, a Batch, or a list of Data") from None
    graph = replace(graph, weight=None, edge_data=graph.edge_columns, notes=("PyG data", *graph.pyg.notes))
    return declared.finish_graph(graph, source.name, source.options, None)


def _unpickle(source: Source) -> Any:
    import torch
    from torch_geometric.data import Batch, Data, HeteroData, data, storage

    def empty_batch(*bases: object) -> Any:
        return Batch(_base_cls=HeteroData if HeteroData in bases else Data)

    class BatchMaker:
        """Stands in for PyG's. A `Batch` is pickled as a call to an instance, and torch calls only what is listed."""

        def __new__(cls) -> Any:
            return empty_batch

    classes: list[Any] = [
        Data,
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


def _restore_own_file(items: list[Any]) -> Graph | None:
    """For a file of lspool's, which names its nodes. Fields that only restate the attributes are left out."""
    import torch

    if any(map(is_hetero, items)) or not all(_has_names(item) for item in items):
        return None
    record = parse_legend(str(getattr(items[0], LEGEND, "{}")))
    derived = [key for key in DERIVED if not record.lists(f"{key}_0")]  # a matrix whose columns it lists is no copy
    if LEGEND in items[0]:  # masks that it does not list were made from a split column
        derived += [part.mask for part in Part if not record.lists(part.mask)]
    bare = _restore_names(items, derived, record)
    bare = replace(bare, pyg=bare.pyg._replace(classes=record.classes))
    again = to_data(bare)
    pairs = list(zip(items, again if len(items) > 1 else [again], strict=True))

    def is_restated(key: str) -> bool:
        return all(key in made and torch.equal(item[key].nan_to_num(), made[key].nan_to_num()) for item, made in pairs)

    restated = [key for key in derived if key not in items[0] or is_restated(key)]
    return bare if len(restated) == len(derived) else _restore_names(items, restated, record)


def _has_names(item: Any) -> bool:
    names = getattr(item, "name", None)
    is_text = isinstance(names, list) and all(isinstance(name, str) and name for name in names)
    return is_text and not hasattr(item, "to_data_list") and len(set(item.name)) == len(item.name) == item.num_nodes


def _restore_names(items: list[Any], left_out: Sequence[str], record: Record) -> Graph:
    """Undoes the renaming that kept attributes apart from PyG's own fields."""
    graph = from_pyg(
        [item.from_dict({key: value for key, value in item.items() if key not in left_out}) for item in items]
    )
    names = graph.node_data.pop("name", graph.names).cast(pl.String)
    nodes = _strip_underscores(graph.node_data, RESERVED)
    graphs = _strip_underscores(graph.graph_data, [*RESERVED, *nodes])
    listed = {field_name("edge", name): name for name in record.legend.edge_roles}
    edges = {
        listed.get(key) or re.sub(r"^edge_(?!attr_\d+$)", "", key): column for key, column in graph.edge_data.items()
    }
    return take_legend(replace(graph, names=names, node_data=nodes, edge_data=edges, graph_data=graphs))


def _strip_underscores(columns: Columns, taken: Sequence[str]) -> Columns:
    return {
        name[:-1] if name[-1:] == "_" and name[:-1].lower() in taken else name: column
        for name, column in columns.items()
    }


def write(graph: Graph, file: IO[bytes]) -> None:
    import torch

    buffer = io.BytesIO()
    torch.save(to_pyg(graph), buffer)
    file.write(buffer.getbuffer())
