"""Node-link JSON, as NetworkX and D3 have it. Cytoscape's and graphology's forms and a bare list also read."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import IO, Any

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.graph.columns import Columns, avoid_reserved_names, find, from_values
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.render import Field, json_text, write_lines
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables import declared
from lspool_cli.io.tables.cells import names_of
from lspool_cli.io.tables.edgerows import Direction
from lspool_cli.io.tables.pairs import pairs_in

EDGE_LISTS = ("links", "edges")  # NetworkX reads the first until 3.5, and the second from 3.6
NESTS = ("data", "attributes", "metadata", "position")  # objects whose members are a node's or an edge's own
IDS = ("id", "key", "name", "label")


def read(source: Source) -> Graph:
    try:
        return _graph(source)
    except UnicodeError:
        raise source.error("a text holds half of a surrogate pair, such as \\ud800; mend it") from None


def _graph(source: Source) -> Graph:
    top = _top(source)
    lists = [top[key] for key in EDGE_LISTS if key in top]
    if not lists:
        raise source.error('expected a list called "links" or "edges", as in node-link JSON')
    listed = top.get("nodes", [])
    if isinstance(listed, dict):  # by id
        listed = [{**node, "id": id_} if isinstance(node, dict) else id_ for id_, node in listed.items()]
    nodes, edges = _columns(source, listed, "nodes"), _columns(source, lists[0], "edges")
    pairs = pairs_in(list(edges))
    if lists[0] and not pairs:
        raise source.error('expected a "source" and a "target" in each edge')
    names = [list(edges)[end] for end in pairs[0].ends] if pairs else []
    starts, stops = [edges.pop(name) for name in names] or [pl.Series([], dtype=pl.Int64)] * 2
    if top.get("multigraph"):
        edges.pop("key", None)
    graph = _joined(source, nodes, len(listed), starts, stops, edges)
    whole = _gathered(source, [top["graph"]], ()) if isinstance(top.get("graph"), dict) else {}
    directed = top.get("directed")
    if isinstance(top.get("options"), dict):
        directed = {"directed": True, "undirected": False}.get(str(top["options"].get("type")))
    graph = replace(graph, graph_data=whole, notes=("node-link JSON", *graph.notes))
    direction = Direction(directed if isinstance(directed, bool) else None)
    return declared.finish_graph(graph, source.name, source.options, direction, weights=["value"])


def _top(source: Source) -> dict[str, Any]:
    """The object that holds the lists."""
    try:
        top = json.loads(source.text())
    except json.JSONDecodeError as error:
        raise source.error(
            f"not JSON ({error.msg.lower()}); mend it, or name its format with --from", error.lineno
        ) from None
    except (RecursionError, ValueError):
        raise source.error("the JSON's nesting or one of its numbers is past Python's limit") from None
    if not isinstance(top, dict):
        return {"edges": top}
    inner = [top[key] for key in ("elements", "graph") if isinstance(top.get(key), dict)]
    holder = next((part for part in (top, *inner) if any(key in part for key in EDGE_LISTS)), top)
    return top if holder is top else {"directed": top.get("directed"), **holder}


def _columns(source: Source, items: Any, what: str) -> Columns:
    """A node may be just its id, and an edge a list of its ends and weight."""
    if not isinstance(items, list):
        raise source.error(f"expected the {what} as a list")
    if set(map(type, items)) - {dict}:
        keys = ("source", "target", "weight") if what == "edges" else ("id",)
        lists = (item if isinstance(item, list) and what == "edges" else [item] for item in items)
        items = [
            parts[0] if parts and isinstance(parts[0], dict) else dict(zip(keys, parts, strict=False))
            for parts in lists
        ]
    return _gathered(source, items)


def _gathered(source: Source, items: list[dict[str, Any]], nests: Sequence[str] = NESTS) -> Columns:
    keys = dict.fromkeys(chain.from_iterable(items))
    if len(keys) * len(items) > limits.JSON_CELLS:
        raise source.error(f"{len(keys):,} attributes are past the limit of {limits.JSON_CELLS:,} values")
    "".join(keys).encode()  # fails on a name that could not be written
    columns: Columns = {}
    for key in keys:
        values = [item.get(key) for item in items]
        types = set(map(type, values)) - {type(None)}
        if types == {dict} and key in nests:
            columns |= _gathered(source, [value or {} for value in values], ())
        elif types == {dict} and key in ("source", "target"):  # D3 replaces the ends by their nodes
            columns[key] = from_values(value.get(find(value, *IDS, "index")) if value else None for value in values)
        else:
            columns[key] = pl.Series(values) if types in ({str}, {float}) else from_values(values)
    return columns


def _joined(source: Source, nodes: Columns, count: int, starts: pl.Series, stops: pl.Series, edges: Columns) -> Graph:
    """The ends are the nodes' ids or, as in D3's older examples, their places in the list."""
    keys = [name for wanted in IDS if (name := find(nodes, wanted)) and declared.are_names(nodes[name])]
    ends = pl.concat([names_of(starts), names_of(stops)]).unique(maintain_order=True)
    key = next((name for name in keys if ends.is_in(names_of(nodes[name]).implode()).all()), None)
    places = ends.str.strip_suffix(".0").cast(pl.Int64, strict=False)
    if key is None and count and places.is_between(0, count - 1).fill_null(False).all():
        starts, stops = (end.cast(pl.Float64).cast(pl.Int64) for end in (starts, stops))
        graph = declared.build_from_ids(source.name, pl.int_range(count, eager=True), starts, stops, nodes, edges)
        if "index" in nodes and nodes["index"].equals(pl.int_range(count, eager=True)):
            del graph.node_data["index"]
        return replace(graph, names=names_of(graph.node_data.pop(keys[0]))) if keys else graph
    key = key or find(nodes, *IDS)
    if key is None and count:
        raise source.error('the nodes have no "id", and the edges do not give their places in the list')
    ids = names_of(nodes.pop(key)) if key else pl.Series([], dtype=pl.String)
    if count and len(ends) and not ends.is_in(ids.implode()).any():
        raise source.error(f"no edge names a listed node: one edge has {ends[0]!r}, and one node the {key} {ids[0]!r}")
    return declared.build_from_ids(source.name, ids, names_of(starts), names_of(stops), nodes, edges)


def write(graph: Graph, file: IO[bytes]) -> None:
    head = {"directed": bool(graph.directed[0]), "multigraph": graph.has_parallel_edges}
    whole = [
        f"{json.dumps(name)}: {text}"
        for name, column in graph.graph_data.items()
        if (text := json_text(column).cast(pl.String)[0])
    ]
    names = json_text(graph.names)
    file.write(f'{json.dumps(head)[:-1]}, "graph": {{{", ".join(whole)}}},\n"nodes": [\n'.encode())
    _write_objects(file, graph.node_count, [Field('{"id": ', names), *_fields(graph.node_data, ["id"])])
    ends = [Field('{"source": ', names, rows=graph.source), Field(', "target": ', names, rows=graph.target)]
    for key in EDGE_LISTS:
        file.write(f'],\n"{key}": [\n'.encode())
        _write_objects(file, graph.edge_count, ends + _fields(graph.edge_columns, ["source", "target", "key"]))
    file.write(b"]}\n")


def _fields(columns: Columns, reserved: Sequence[str]) -> list[Field]:
    return [
        Field(f", {json.dumps(name)}: ", json_text(column))
        for name, column in avoid_reserved_names(columns, reserved).items()
    ]


def _write_objects(file: IO[bytes], count: int, fields: list[Field]) -> None:
    comma = Field("", pl.Series([" ", ","]), rows=np.minimum(np.arange(count), 1))
    write_lines(file, count, [comma, *fields], "}\n")
