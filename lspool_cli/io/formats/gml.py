"""GML, as NetworkX, igraph and Cytoscape have it: a list of keys whose values are numbers, text or lists.

Labels are the names if each node has its own. Booleans are written as 0 and 1, and one key of the graph records the
attributes' names that are no valid keys.

NetworkX's parser refuses the repeated edges of well-known files.
"""

import json
import re
from dataclasses import replace
from typing import IO

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index, Mask, offsets_of, stable_order
from lspool_cli.graph.columns import Columns, as_numbers, spread_values
from lspool_cli.graph.graph import Graph
from lspool_cli.io import declared
from lspool_cli.io.direction import Direction
from lspool_cli.io.files.render import Field, write_lines
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats import spans
from lspool_cli.io.formats.words import QUOTE, Words, decode_entities, strip_quotes

OPEN, CLOSE = b"[]"
TEXT_OR_COMMENT = rb'"[^"]*"?|#(?<![^\s\[\]"]#).*'
DRAWINGS = {"graphics", "LabelGraphics", "edgeAnchor"}  # of these lists, only a node's x and y are kept
SINGLE = {"id", "source", "target", "directed", "weight", "value"}  # any other key may repeat, as a list's items do
LIST_START = '"_networkx_list_start"'  # NetworkX writes this before the item of a list of one
ORIGINALS = "lspool_keys"  # gives the names of the attributes that lspool renamed, or that would pass for the weight
NODE, EDGE = ("graph", "node"), ("graph", "edge")

Path = tuple[str, ...]  # a key, after the keys of the lists that it is within

RESERVED = {
    "graph": ("directed", "multigraph", "node", "edge", ORIGINALS),
    "node": ("id", "label"),
    "edge": ("source", "target", "key", "directed"),
}
SPECIAL = r'[^ -~]|[&"]'
NAMED = {"&": "&amp;", '"': "&quot;"}  # igraph decodes no entity by number


class Pairs:
    """Every key and its value, numbered in order."""

    def __init__(self, source: Source) -> None:
        self.words = words = Words.of(source, quotes=TEXT_OR_COMMENT, alone=b"[]")
        initials = np.frombuffer(words.data, np.uint8)[words.starts]
        is_close = initials == CLOSE
        depths = np.cumsum((initials == OPEN).view(np.int8) - is_close, dtype=np.int32)
        if len(depths) and (depths[-1] or depths.min() < 0):
            raise source.error("the brackets do not match; is the file cut short, and is it GML?")
        if depths.max(initial=0) > limits.NESTING:
            raise source.error(f"the nesting is past the limit of {limits.NESTING} levels")
        places = np.flatnonzero(~is_close)
        keys, self.values = places[::2], places[1::2]
        names, numbers = spans.distinct(words.data, words.starts[keys], words.stops[keys])
        is_sound = np.array([re.fullmatch(r"[^\W\d][\w.-]*", name) is not None for name in names], bool)[numbers]
        for key in keys[~is_sound | (np.append(self.values, [-1])[: len(keys)] != keys + 1)][:1]:
            raise words.error("expected a key and its value, as in GML; name any other format with --from", key)
        self.initials = initials[self.values]
        self.by_path = _group_by_path(names, numbers, depths[keys])

    def lists(self, path: Path) -> Index:
        pairs = self.by_path.get(path, np.zeros(0, np.int32))
        return pairs[self.initials[pairs] == OPEN]

    def columns(self, paths: dict[Path, str], owners: Index) -> Columns:
        """The values at these paths under their names, with a row for each of the lists `owners`."""
        columns: Columns = {}
        for path, name in paths.items():
            pairs = self.by_path[path][self.initials[self.by_path[path]] != OPEN]
            texts = self.words.texts(self.values[pairs])
            if (is_mark := texts == LIST_START).any():
                pairs, texts = pairs[~is_mark.to_numpy()], texts.filter(~is_mark)
            if not len(pairs):
                continue
            values, rows = self._convert(pairs, texts), np.searchsorted(owners, pairs) - 1
            turns = np.arange(len(rows)) - np.searchsorted(rows, rows)  # how often the row had this key before
            width = int(turns.max()) + 1
            if width > 1 and name.lower() in SINGLE:
                raise self.words.error(f"{name} is given twice; keep one", self.values[pairs[np.argmax(turns > 0)]])
            if len(columns) + width > limits.TABLE_COLUMNS or (len(columns) + width) * len(owners) > limits.TABLE_CELLS:
                limit = f"{limits.TABLE_COLUMNS:,} columns or {limits.TABLE_CELLS:,} values"
                raise self.words.error(f"the attributes are past the limit of {limit}", self.values[pairs[0]])
            for turn in range(width):
                own = declared.free_name(name if width == 1 else f"{name}_{turn}", columns)
                columns[own] = spread_values(values.filter(turns == turn), rows[turns == turn], len(owners))
        return columns

    def _convert(self, pairs: Index, texts: pl.Series) -> pl.Series:
        """Whole numbers that 64 bits cannot hold stay text."""
        numbers = None if (self.initials[pairs] == QUOTE).any() else as_numbers(texts)
        if numbers is None or (numbers.dtype.is_float() and texts.str.contains(r"^[-+]?\d+$").all()):
            return decode_entities(strip_quotes(texts))
        return numbers


def _group_by_path(names: list[str], numbers: Index, depths: Index) -> dict[Path, Index]:
    """The pairs at each path, outer paths first and otherwise in the file's order."""
    paths: list[Path] = [()]
    found: dict[Path, Index] = {}
    path_of, above = np.zeros(len(numbers), np.int64), np.zeros(0, np.int64)
    for depth in range(depths.max(initial=-1) + 1):
        level = np.flatnonzero(depths == depth)
        parents = path_of[above[np.searchsorted(above, level) - 1]] if depth else 0
        codes, groups = np.unique(parents * len(names) + numbers[level].astype(np.int64), return_inverse=True)
        path_of[level], above = groups + len(paths), level
        new = [(*paths[code // len(names)], names[code % len(names)]) for code in codes.tolist()]
        members = np.split(level[stable_order(groups)], offsets_of(np.bincount(groups))[1:-1])
        found |= dict(sorted(zip(new, members, strict=True), key=lambda item: item[1][0]))
        paths += new
    return found


def read(source: Source) -> Graph:
    pairs = Pairs(source)
    if (count := len(pairs.lists(("graph",)))) != 1:
        raise source.error(f"expected one graph [ … ], and found {count}")
    node_count, edge_count = len(pairs.lists(NODE)), len(pairs.lists(EDGE))
    paths = _sort_paths(pairs)
    nodes, edges = pairs.columns(paths["node"], pairs.lists(NODE)), pairs.columns(paths["edge"], pairs.lists(EDGE))
    whole = pairs.columns(paths["graph"], np.array([-1]))
    whole.pop("multigraph", None)
    is_directed = bool(declared.read_flags(whole.pop("directed", pl.Series([0])), False, "directed", source.name)[0])
    direction: Direction | Mask = Direction(is_directed)
    if "directed" in edges:
        direction = declared.read_flags(edges.pop("directed"), is_directed, "directed", source.name)

    ids = nodes.pop("id", pl.Series([None] * node_count))
    starts, stops = (edges.pop(end, pl.Series([None] * edge_count)) for end in ("source", "target"))
    graph = declared.build_from_ids(source.name, ids, starts, stops, nodes, edges)
    if declared.are_names(labels := graph.node_data.get("label")) and labels is not None and labels.dtype == pl.String:
        graph = replace(graph, names=graph.node_data.pop("label"))
    graph = replace(graph, graph_data=whole, notes=("GML", *graph.notes))
    if ORIGINALS in whole:
        return declared.finish_graph(_restore_names(graph, source), source, direction)
    return declared.finish_graph(graph, source, direction, other_weights=["value"])


def _sort_paths(pairs: Pairs) -> dict[str, dict[Path, str]]:
    """The paths of the graph, the nodes and the edges, each with its name. A key in a list is `list_key`."""
    paths: dict[str, dict[Path, str]] = {"graph": {}, "node": {}, "edge": {}}
    for path in pairs.by_path:
        if path[-1] in ("node", "edge") and path not in (NODE, EDGE) and len(lists := pairs.lists(path)):
            raise pairs.words.error(f"this {path[-1]} is not directly inside graph [ … ]", pairs.values[lists[0]])
        is_part = path[:2] in (NODE, EDGE) and len(path) > 2
        keys = path[2:] if is_part else path[1:] if path[0] == "graph" and len(path) > 1 else path
        if len(keys) == 1 or keys[0] not in DRAWINGS:
            paths[path[1] if is_part else "graph"][path] = "_".join(keys)
        elif path[:3] == (*NODE, "graphics") and keys[1:] in (("x",), ("y",)) and (*NODE, keys[1]) not in pairs.by_path:
            paths["node"][path] = keys[1]
    return paths


def _restore_names(graph: Graph, source: Source) -> Graph:
    try:
        return declared.restore_names(graph, json.loads(graph.graph_data.pop(ORIGINALS)[0]))
    except (ValueError, TypeError, RecursionError):
        raise source.error(f"the graph's key {ORIGINALS} is not as lspool wrote it; take it out") from None


def write(graph: Graph, file: IO[bytes]) -> None:
    places = {"graph": graph.graph_data, "node": graph.node_data, "edge": graph.edge_columns}
    columns, renamed = declared.rename_reserved(places, RESERVED, _spell_key, in_any_case=False)
    fields = {place: [Field(f" {key} ", _text(column)) for key, column in columns[place].items()] for place in places}
    originals = {  # a value is listed too, or it would be read back as the weight
        place: names
        for place in places
        if (names := renamed[place] | {key: key for key in columns[place] if key.lower() == "value"})
    }
    if originals:
        fields["graph"].append(Field(f" {ORIGINALS} ", _text(pl.Series([json.dumps(originals)]))))

    file.write(f"graph [\n directed {int(graph.directed[0])}\n multigraph {int(graph.has_parallel_edges)}\n".encode())
    if fields["graph"]:
        write_lines(file, 1, fields["graph"])
    identity = [Field(" node [ id ", pl.int_range(graph.node_count, eager=True)), Field(" label ", _text(graph.names))]
    write_lines(file, graph.node_count, identity + fields["node"], " ]\n")
    ends = [Field(" edge [ source ", pl.Series(graph.source)), Field(" target ", pl.Series(graph.target))]
    write_lines(file, graph.edge_count, ends + fields["edge"], " ]\n")
    file.write(b"]\n")


def _spell_key(name: str) -> str:
    """A key holds only letters, digits and underscores, and starts with a letter."""
    return re.sub(r"^(?![A-Za-z])", "a", re.sub(r"\W", "_", name, flags=re.ASCII))


def _text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column.cast(pl.Int64)
    if column.dtype == pl.Float64:  # a real number needs its point
        text = column.cast(pl.String).str.replace(r"^(-?\d+)e", "${1}.0e")
        return (
            text
            if np.isfinite(column.drop_nulls().to_numpy()).all()
            else text.str.to_uppercase().replace("INF", "+INF")
        )
    if column.dtype != pl.String:
        return column
    special = column.str.extract_all(SPECIAL).explode().drop_nulls().unique()
    return (
        '"'
        + (column.str.replace_many({c: NAMED.get(c, f"&#{ord(c)};") for c in special}) if len(special) else column)
        + '"'
    )
