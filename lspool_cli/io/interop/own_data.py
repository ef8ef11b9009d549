"""Takes back a `Data` that lspool made, whose `x`, `edge_attr` and `y` are copies of its attributes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from lspool_cli.graph.columns import Columns
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.splits import Subset
from lspool_cli.io.interop.legend import LEGEND, Record, parse_legend, take_legend
from lspool_cli.io.interop.pyg import to_data
from lspool_cli.io.interop.pyg_fields import RESERVED, Texts, field_name
from lspool_cli.io.interop.pyg_input import from_pyg

DERIVED = ("x", "edge_attr", "y")


def restore_own_data(items: list[Any]) -> Graph | None:
    """For data that lspool made, which names its nodes. Fields that only restate the attributes are left out."""
    import torch

    if not all(_has_names(item) for item in items):
        return None
    record = parse_legend(str(getattr(items[0], LEGEND, "{}")))
    derived = [key for key in DERIVED if not record.lists(f"{key}_0")]  # a matrix whose columns it lists is no copy
    if LEGEND in items[0]:  # masks that it does not list were made from a split column
        derived += [part.mask for part in Subset if not record.lists(part.mask)]
    bare = _restore_names(items, derived, record)
    bare = replace(bare, pyg=bare.pyg._replace(classes=record.classes))
    again = to_data(bare)
    pairs = list(zip(items, again if len(items) > 1 else [again], strict=True))

    def is_restated(key: str) -> bool:
        return all(key in made and torch.equal(item[key].nan_to_num(), made[key].nan_to_num()) for item, made in pairs)

    restated = [key for key in derived if key not in items[0] or is_restated(key)]
    graph = bare if len(restated) == len(derived) else _restore_names(items, restated, record)
    if "x" in derived and "x" not in restated and "x" in pairs[0][1]:
        note = "x has changed since lspool made it, so it stays whole, even if it holds a copy of a target"
        return replace(graph, pyg=graph.pyg._replace(notes=(*graph.pyg.notes, note)))
    return graph


def _has_names(item: Any) -> bool:
    names = getattr(item, "name", None)
    is_text = isinstance(names, list | Texts) and all(isinstance(name, str) and name for name in names)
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
