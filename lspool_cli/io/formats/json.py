"""Node-link JSON, as NetworkX and D3 have it. Some other forms are read too, such as Cytoscape's."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain
from typing import IO, Any, NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Floats, Mask, offsets_of, owners_of
from lspool_cli.graph.columns import Columns, find, from_values
from lspool_cli.graph.graph import Graph
from lspool_cli.io import declared
from lspool_cli.io.direction import Direction
from lspool_cli.io.files.render import Field, json_object, json_text, write_json_items
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables.pairs import pairs_in
from lspool_cli.io.values import names_of

EDGE_LISTS = ("links", "edges")  # NetworkX reads the first until 3.5, and the second from 3.6
NESTS = ("data", "attributes", "metadata", "properties", "position")  # objects that hold their owner's attributes
IDS = ("id", "key", "name", "label")
ORIGINALS = "lspool"  # marks lspool's own files, and gives the names of the attributes that it had to rename
GRAPHOLOGY_OPTIONS = {"type", "multi", "allowSelfLoops"}

Object = dict[str, Any]

WIDEST_EDGE = 3  # a source, a target and a weight
AS_EDGES = 'put a list of edges under "edges", as in {"edges": [[0, 1, 2.5]]}'


class Members(NamedTuple):
    """The members of a list of objects, as columns."""

    columns: Columns
    outer: list[str]  # those that were not inside a nest, and so come first as ids, ends and flags


def read(source: Source) -> Graph:
    try:
        top = parse_json(source, source.text(), "JSON")
        return read_array(source, top) or _read_neighbours(source, top) or _read_lists(source, _find_holder(top))
    except UnicodeError:
        raise source.error("a text holds half of a surrogate pair, such as \\ud800; mend it") from None
    except OverflowError:
        raise source.error("a number is too large to compute with; put it in quotes") from None


def _read_neighbours(source: Source, top: Any) -> Graph | None:
    """The graph of an object that maps each name to a list of names, such as those of the modules that it imports."""
    if not isinstance(top, dict) or top.keys() <= {"nodes", *EDGE_LISTS} or set(map(type, top.values())) != {list}:
        return None
    if not set(map(type, chain(*top.values()))) <= {str, int}:
        return None
    names, stops = (pl.Series(list(map(str, texts)), dtype=pl.String) for texts in (top, chain(*top.values())))
    starts = names.gather(owners_of(offsets_of(list(map(len, top.values())))))
    graph = declared.build_from_ids(source.name, names, starts, stops, {}, {})
    return declared.finish_graph(replace(graph, notes=("JSON lists of neighbours",)), source, Direction(banner=True))


def _find_holder(top: Any) -> Object:
    """The object that holds the lists, with the members of any object around it."""
    if not isinstance(top, dict):
        return {"edges": top}
    for key in () if top.keys() & EDGE_LISTS else ("elements", "graph"):
        if isinstance(inner := top.get(key), dict) and inner.keys() & EDGE_LISTS:
            is_jgf = key == "graph" and isinstance(inner.get("nodes"), dict)  # the JSON Graph Format is directed
            return ({"directed": True} if is_jgf else {}) | {name: top[name] for name in top if name != key} | inner
    return top


def _read_lists(source: Source, top: Object) -> Graph:
    lists = [top[key] for key in EDGE_LISTS if isinstance(top.get(key), list)]
    if not lists:
        raise source.error('expected a list called "links" or "edges", as in node-link JSON')
    if len(lists) > 1 and all(lists) and lists[0] != lists[1]:
        raise source.error('"links" and "edges" are different lists; keep one of them')
    listed_nodes, listed_edges = _node_objects(source, top.get("nodes", [])), _edge_objects(source, max(lists, key=len))
    nodes, edges = _gather(source, listed_nodes), _gather(source, listed_edges)

    among = edges.outer if pairs_in(edges.outer) else list(edges.columns)
    pairs = pairs_in(among)
    if listed_edges and not pairs:
        raise source.error('expected a "source" and a "target" in each edge')
    ends = [edges.columns.pop(among[end]) for end in pairs[0].ends] if pairs else [pl.Series([], dtype=pl.Int64)] * 2
    if top.get("multigraph") and "key" in edges.outer:  # NetworkX's number for each of several parallel edges
        edges.columns.pop("key", None)
    originals = top.get(ORIGINALS) if isinstance(top.get(ORIGINALS), dict) else None
    flags = [] if originals else [name for name in ("directed", "undirected") if name in among]
    direction = _read_direction(source, top, {name: edges.columns.pop(name) for name in flags})

    graph = _join(source, nodes, len(listed_nodes), ends[0], ends[1], edges.columns)
    graph = replace(graph, graph_data=_graph_columns(source, top), notes=("node-link JSON", *graph.notes))
    if originals:
        graph = declared.restore_names(graph, originals)
    weights = [] if originals else ["value"]
    return declared.finish_graph(graph, source, direction, other_weights=weights)


def _node_objects(source: Source, items: Any) -> list[Object]:
    """A node may be just its id, or its id and its attributes; and the nodes may be an object with ids for keys."""
    if isinstance(items, dict):
        items = [[id_, node if isinstance(node, dict) else {"label": node}] for id_, node in items.items()]
    if not isinstance(items, list):
        raise source.error("expected the nodes as a list")
    return [item if isinstance(item, dict) else _node_object(item) for item in items]


def _node_object(item: Any) -> Object:
    if isinstance(item, list) and len(item) == 2 and isinstance(item[1], dict):
        return {"id": item[0], "data": {k: v for k, v in item[1].items() if k != "id" or str(v) != str(item[0])}}
    return {"id": item}


def _edge_objects(source: Source, items: list[Any]) -> list[Object]:
    """An edge may be a list of its two ends, and then its weight or its attributes."""
    if set(map(type, items)) <= {dict}:
        return items
    objects = []
    for number, item in enumerate(items, 1):
        if isinstance(item, list) and len(item) in (2, 3):
            third = "data" if isinstance(item[-1], dict) else "weight"
            item = dict(zip(("source", "target", third), item, strict=False))
        if not isinstance(item, dict):
            raise source.error(f"edge {number}: expected an object, [source, target] or [source, target, weight]")
        objects.append(item)
    return objects


def _gather(source: Source, items: list[Object], nests: Sequence[str] = NESTS) -> Members:
    """A nest's member keeps its name, unless that is taken: then `weight` in `data` is `data_weight`."""
    keys = dict.fromkeys(chain.from_iterable(items))
    check_members(source, keys, len(items))
    columns: Columns = {}
    nested = {}
    for key in keys:
        values = [item.get(key) for item in items]
        types = set(map(type, values)) - {type(None)}
        if types == {dict} and key in nests:
            nested[key] = _gather(source, [value or {} for value in values], ()).columns
        elif dict in types and key in ("source", "target"):  # D3 replaces the ends by their nodes
            columns[key] = from_values(v.get(find(v, *IDS, "index")) if isinstance(v, dict) else v for v in values)
        else:
            columns[key] = pl.Series(values) if types in ({str}, {float}) else from_values(values)
    outer = list(columns)
    for nest, members in nested.items():
        taken = {name.lower() for name in columns}
        for name, column in members.items():
            columns[declared.free_name(f"{nest}_{name}" if name.lower() in taken else name, columns)] = column
    return Members(columns, outer)


def _graph_columns(source: Source, top: Object) -> Columns:
    """Every member that is no structure describes the graph. A further list of edges would be lost in it."""
    structure = {"nodes", "directed", "multigraph", "options", ORIGINALS}
    rest = {
        key: value
        for key, value in top.items()
        if key not in structure and value not in (None, []) and not (key in EDGE_LISTS and isinstance(value, list))
    }
    for key, value in rest.items():
        first = value[0] if isinstance(value, list) else None
        has_ends = isinstance(first, dict) and any(pair.is_certain for pair in pairs_in(list(first)))
        if has_ends or key in ("hyperedges", "arcs", "adjacency") or (key in EDGE_LISTS and isinstance(value, dict)):
            raise source.error(f'"{key}" holds further edges; put them in the one list of edges, or take them out')
    return _gather(source, [rest], ("graph", *NESTS)).columns


def _read_direction(source: Source, top: Object, flags: Columns) -> Direction | Mask:
    """`flags` are the edges' own `directed` and `undirected`. In graphology's mixed graphs, an edge is directed."""
    options = top["options"] if isinstance(top.get("options"), dict) else {}
    default = None
    if options.keys() & GRAPHOLOGY_OPTIONS or "undirected" in flags:
        default = {"directed": True, "undirected": False, "mixed": True}.get(str(options.get("type", "mixed")))
    if top.get("directed") is not None:
        default = bool(declared.read_flags(from_values([top["directed"]]), False, "directed", source.name)[0])
    if "directed" in flags:
        return declared.read_flags(flags["directed"], bool(default), "directed", source.name)
    if "undirected" in flags:
        return ~declared.read_flags(flags["undirected"], not default, "undirected", source.name)
    return Direction(default, banner=None)


def _join(source: Source, members: Members, count: int, starts: pl.Series, stops: pl.Series, edges: Columns) -> Graph:
    """The ends are the nodes' ids or, as in D3's older examples, their places in the list."""
    nodes = members.columns
    named = [name for among in (members.outer, nodes) for wanted in IDS if (name := find(among, wanted))]
    keys = [name for name in dict.fromkeys(named) if declared.are_names(nodes[name])]
    ends = pl.concat([names_of(starts), names_of(stops)]).unique(maintain_order=True)
    matches = {name: ends.is_in(names_of(nodes[name]).implode()) for name in keys}
    key = next((name for name in keys if matches[name].all()), None)
    places = ends.str.strip_suffix(".0").cast(pl.Int64, strict=False)
    if key is None and count and places.is_between(0, count - 1).fill_null(False).all():
        positions = pl.int_range(count, eager=True)
        if "index" in nodes and nodes["index"].equals(positions):
            del nodes["index"]
        elif rival := next((name for name in keys if matches[name].any() and name.lower() != "label"), None):
            odd = ends.filter(~matches[rival])[0]
            cause = (
                f"the edges' ends could be each node's {rival} or its place in the list, and no node has the {rival}"
            )
            raise source.error(f'{cause} {odd}; add that node, or give each node its place as "index"')
        starts, stops = (end.cast(pl.Float64).cast(pl.Int64) for end in (starts, stops))
        graph = declared.build_from_ids(source.name, positions, starts, stops, nodes, edges)
        return replace(graph, names=names_of(graph.node_data.pop(keys[0]))) if keys else graph
    key = key or next(iter(named), None)
    if key is None and count:
        raise source.error('the nodes have no "id", and the edges do not give their places in the list')
    ids = names_of(nodes.pop(key)) if key else pl.Series([], dtype=pl.String)
    if count and len(ends) and not ends.is_in(ids.implode()).any():
        raise source.error(f"no edge names a listed node: one edge has {ends[0]!r}, and one node the {key} {ids[0]!r}")
    return declared.build_from_ids(source.name, ids, names_of(starts), names_of(stops), nodes, edges)


def read_array(source: Source, rows: Any) -> Graph | None:
    """The graph of a file that is just such an array. It is directed unless every arc has an equal mirror."""
    if not isinstance(rows, list) or len(rows) < 2 or set(map(type, rows)) != {list} or len(set(map(len, rows))) > 1:
        return None
    width = len(rows[0])
    if len(rows) not in (2, width):
        return None
    types = set(map(type, chain(*rows)))
    if len(rows) == width and types <= {int, float, bool} and _is_matrix(source, matrix := np.array(rows, float)):
        starts, stops = np.nonzero(matrix)
        edges = {} if (matrix[starts, stops] == 1).all() else {"weight": pl.Series(matrix[starts, stops])}
        graph = declared.build_from_positions(source.name, declared.number_nodes(width, 0), starts, stops, edges)
        graph = graph.with_notes("a JSON adjacency matrix")
    elif len(rows) == 2 and width >= WIDEST_EDGE and types in ({int}, {str}):
        if width == WIDEST_EDGE:
            raise source.error(f"these rows could be two weighted edges, or the ends of three; {AS_EDGES}")
        no_nodes = pl.Series([], dtype=pl.String)
        graph = declared.build_from_ids(source.name, no_nodes, from_values(rows[0]), from_values(rows[1]), {}, {})
        graph = graph.with_notes("JSON rows of sources and targets")
    else:
        return None
    return declared.finish_graph(graph, source, Direction(banner=True))


def _is_matrix(source: Source, square: Floats) -> bool:
    """A square of two or three rows could also be as many edges."""
    is_symmetric, is_hollow = np.array_equal(square, square.T), not square.diagonal().any()
    if len(square) > WIDEST_EDGE or np.isin(square, (0, 1)).all() or (square[:, :2] != square[:, :2].round()).any():
        return True
    if len(square) == 2:
        return is_symmetric and is_hollow
    if is_symmetric and not is_hollow:
        raise source.error(
            f"these rows could be a matrix, or three weighted edges; save a matrix as CSV, or {AS_EDGES}"
        )
    return is_hollow


def parse_json(source: Source, text: str, title: str, strict: bool = True) -> Any:
    """`title` names the format in errors. Unless `strict`, texts may hold control characters."""

    def make_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            for key in (key for key, value in pairs if members[key] is not value and members[key] != value):
                raise source.error(f'one object has the key "{key}" twice, with different values; keep one')
        return members

    try:
        return json.loads(text, object_pairs_hook=make_object, strict=strict)
    except json.JSONDecodeError as error:
        cause = f"this is not {title} ({error.msg.lower()}); mend it, or name its format with --from"
        raise source.error(cause, error.lineno) from None
    except (RecursionError, ValueError):
        raise source.error("the JSON's nesting is too deep, or one of its numbers has too many digits") from None


def check_members(source: Source, keys: Collection[str], count: int) -> None:
    """For the keys that this many objects have. A key that could not be written raises a `UnicodeError`."""
    if len(keys) * count > limits.JSON_CELLS:
        raise source.error(f"{len(keys):,} attributes are past the limit of {limits.JSON_CELLS:,} values")
    "".join(keys).encode()


def write(graph: Graph, file: IO[bytes]) -> None:
    places = {"node": graph.node_data, "edge": graph.edge_columns}
    columns, originals = declared.rename_reserved(places, {"node": ["id"], "edge": ["source", "target", "key"]})
    head = {"directed": bool(graph.directed[0]), "multigraph": graph.has_parallel_edges, ORIGINALS: originals}
    file.write(f'{json.dumps(head)[:-1]}, "graph": {json_object(graph.graph_data)},\n"nodes": [\n'.encode())
    names = json_text(graph.names)
    write_json_items(file, graph.node_count, [Field('{"id": ', names)], columns["node"], "}", lists=graph.legend.lists)
    ends = [Field('{"source": ', names, rows=graph.source), Field(', "target": ', names, rows=graph.target)]
    for key in EDGE_LISTS:
        file.write(f'],\n"{key}": [\n'.encode())
        write_json_items(file, graph.edge_count, ends, columns["edge"], "}", lists=graph.legend.lists)
    file.write(b"]}\n")
