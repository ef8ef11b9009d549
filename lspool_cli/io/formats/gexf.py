"""GEXF, Gephi's format. Nested nodes are flattened, and weights that change over time are summed."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from lspool_cli.graph.columns import Columns, coordinates, find, from_records
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import shown_names
from lspool_cli.io import declared
from lspool_cli.io.direction import Direction
from lspool_cli.io.files.render import XML_TYPES, Field, json_object, write_lines, xml_text
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats.xml import (
    GUESSED,
    Attributes,
    Cells,
    Key,
    KeyedCells,
    Owner,
    Values,
    XmlScanner,
    build_columns,
)

GRAPH_DATA_MARK = "lspool graph attributes: "  # GEXF has no place for them, so they are JSON in <keywords>
CREATOR = "lspool"  # in such a file, the positions only show the graph, and are not its data
IS_DIRECTED = {"directed": True, "undirected": False, "mutual": False}
META = {"title", "description", "keywords"}
CONTAINERS = {"gexf", "meta", "creator", "nodes", "edges", "attvalues", "spells", "slices", "parents", "options"}
LOOKS = {"color", "size", "shape", "thickness"}
EDGE_STRUCTURE = {"id", "source", "target", "type"}
OWN_KEYS = {"weight": Key("weight", "double"), "label": Key("label"), "kind": Key("kind"), "pid": Key("pid")}

HEAD = b"""<?xml version="1.0" encoding="UTF-8"?>
<gexf xmlns="http://www.gexf.net/1.2draft" xmlns:viz="http://www.gexf.net/1.2draft/viz" version="1.2">
"""


class GexfScanner(XmlScanner):
    """Collects what a document says into lists, in one pass over its tags."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.ids: list[str] = []
        self.sources: list[str] = []
        self.targets: list[str] = []
        self.are_directed: list[bool] = []  # for each edge
        self.is_directed: bool | None = None  # the graph's default, once <graph> is seen
        self.nodes, self.edges, self.graph = Values(), Values(), Values()
        self.positions, self.histories = Values(), {"node": Values(), "edge": Values(), "graph": Values()}
        self.keys: dict[tuple[str, str], Key] = {}  # by class and id
        self.meta: dict[str, str] = {}
        self.is_own = False  # whether lspool wrote it
        self._open: list[Owner] = []  # for each open element, the node, edge or graph that it is part of
        self._class, self._id = "node", ""  # of the latest <attribute>

    def start(self, tag: str, attributes: Attributes) -> None:
        self.check_limits(tag, attributes, len(self._open))
        prefix, _, name = tag.rpartition(":")
        if not self._open and name != "gexf":
            self.refuse(f"expected <gexf>, and found <{name}>")
        self._open.append(self._open[-1] if self._open else (self.graph, 0))
        self.texts.clear()
        if name == "attvalue":
            self._start_value(attributes)
        elif name == "edge":
            self._start_edge(attributes)
        elif name == "node":
            self._start_node(attributes)
        elif name not in CONTAINERS and not self._start_other(name, attributes) and not prefix:
            self.refuse(f"<{name}> is not part of GEXF; mend it, or take it out")

    def end(self, tag: str) -> None:
        self._open.pop()
        if self.texts and (text := "".join(self.texts)).strip():
            name, key = tag.rpartition(":")[2], (self._class, self._id)
            if name == "default" and key in self.keys:
                self.keys[key] = self.keys[key]._replace(default=text)
            elif name in META:
                self.meta[name] = text
            elif name == "creator":
                self.is_own = text == CREATOR
        self.texts.clear()

    def _start_node(self, attributes: Attributes) -> None:
        table, row = self._open[-1]
        self._open[-1] = self.nodes, len(self.ids)
        self.ids.append(self.require(attributes, "id"))
        self._keep_extras({"pid": self.ids[row], **attributes} if table is self.nodes else attributes)

    def _start_edge(self, attributes: Attributes) -> None:
        self._open[-1] = self.edges, len(self.sources)
        self.sources.append(self.require(attributes, "source"))
        self.targets.append(self.require(attributes, "target"))
        self.are_directed.append(self._read_direction(attributes.get("type"), bool(self.is_directed)))
        self._keep_extras(attributes)

    def _start_value(self, attributes: Attributes) -> None:
        table, row = self._open[-1]
        id_ = attributes.get("for") or attributes.get("id") or self.require(attributes, "for")  # id is GEXF 1.0's
        if (text := attributes.get("value")) is not None:
            table.by_id[id_].add(row, text, self.parser.CurrentLineNumber)
            if len(attributes) > 2 and (period := _describe_period(attributes)):
                place = "node" if table is self.nodes else "edge" if table is self.edges else "graph"
                self.histories[place].by_id[id_].add(row, f"{period}: {text}", self.parser.CurrentLineNumber)

    def _start_other(self, name: str, attributes: Attributes) -> bool:
        """Returns whether GEXF has such an element."""
        table, row = self._open[-1]
        line = self.parser.CurrentLineNumber
        if name == "position" and table is self.nodes:
            for axis in "xyz":
                if axis in attributes:
                    self.positions.by_key[Key(axis, "double", repeats="last")].add(row, attributes[axis], line)
        elif name in ("spell", "slice"):
            table.by_key[Key("spells", repeats="join")].add(row, _describe_period(attributes), line)
        elif name == "parent":
            table.by_key[Key("pid", repeats="join")].add(row, self.require(attributes, "for"), line)
        elif name == "attributes":
            self._class = attributes.get("class", "node").lower()
        elif name == "attribute":
            self._id, kind = self.require(attributes, "id"), attributes.get("type", "string").lower()
            self.keys[self._class, self._id] = Key(attributes.get("title") or self._id, kind, line=line)
        elif name == "graph":
            if self.is_directed is not None:
                self.refuse("expected one <graph>, and found a second; save each in a file of its own")
            self.is_directed = self._read_direction(attributes.get("defaultedgetype"), False)
            self._keep_extras({"name": attributes["name"]} if attributes.get("name") else {})
        else:
            return name in {"position", "default", *META, *LOOKS}
        return True

    def _keep_extras(self, attributes: Attributes) -> None:
        table, row = self._open[-1]
        structure = EDGE_STRUCTURE if table is self.edges else {"id"}
        for name, text in attributes.items():
            if name not in structure and ":" not in name and name != "xmlns":
                table.by_key[OWN_KEYS.get(name) or Key(name, GUESSED)].add(row, text, self.parser.CurrentLineNumber)

    def _read_direction(self, word: str | None, default: bool) -> bool:
        if word and word.lower() not in IS_DIRECTED:
            self.refuse(f"the type of edge is {word!r}; write directed, undirected or mutual")
        return IS_DIRECTED[word.lower()] if word else default


def _describe_period(attributes: Attributes) -> str:
    """Such as `2001..2005` or `2001..`, or nothing if the element has no time."""
    start, end = (attributes.get(side) or attributes.get(f"{side}open", "") for side in ("start", "end"))
    return f"{start}..{end}" if start or end else attributes.get("timestamp", "")


def read(source: Source) -> Graph:
    scanner = GexfScanner(source)
    scanner.scan()
    if scanner.is_directed is None:
        raise source.error("there is no <graph> in this file")
    ids, starts, stops = (pl.Series(ids, dtype=pl.String) for ids in (scanner.ids, scanner.sources, scanner.targets))
    edge_data = build_columns(source, _pair_with_keys(scanner, scanner.edges, "edge"), len(starts))
    graph = declared.build_from_ids(source.name, ids, starts, stops, _node_columns(scanner, ids), edge_data)
    graph_data = _meta_columns(scanner.meta) | build_columns(
        source, _pair_with_keys(scanner, scanner.graph, "graph"), 1
    )
    notes = ["values that change over time (weights are summed, and other attributes keep their last value)"]
    notes *= any(table.by_id for table in scanner.histories.values())
    graph = replace(graph, graph_data=graph_data, notes=("GEXF", *graph.notes, *notes))
    direction = np.array(scanner.are_directed) if len(starts) else Direction(scanner.is_directed)
    return declared.finish_graph(graph, source, direction)


def _pair_with_keys(scanner: GexfScanner, table: Values, place: str) -> KeyedCells:
    """Declared attributes come before an element's own weight, label and kind, which may have the same names."""
    keys = {id_: key for (where, id_), key in scanner.keys.items() if where == place}
    found = []
    for id_ in dict.fromkeys([*table.by_id, *keys]):
        key, history = keys.get(id_) or Key(id_, GUESSED), scanner.histories[place].by_id.get(id_)
        if history is None:
            found.append((key, table.by_id.get(id_, Cells())))
            continue
        is_weight = place == "edge" and "weight" in (id_.lower(), key.name.lower())
        key = key._replace(name="weight", type="double", repeats="sum") if is_weight else key._replace(repeats="last")
        found += [(key, table.by_id[id_]), (Key(f"{key.name}_history", repeats="join"), history)]
    return [*found, *table.by_key.items()]


def _node_columns(scanner: GexfScanner, ids: pl.Series) -> Columns:
    """A label or a position that only repeats the id or an attribute is left out."""
    found = _pair_with_keys(scanner, scanner.nodes, "node")
    labels = [pair for pair in found if pair[0] is OWN_KEYS["label"]]
    columns = build_columns(scanner.source, [pair for pair in found if pair[0] is not OWN_KEYS["label"]], len(ids))
    for shown in build_columns(scanner.source, labels, len(ids)).values():
        name = find(columns, "label")
        is_new = (shown != (columns[name].cast(pl.String).fill_null(ids) if name else ids)).any()
        if is_new and not (scanner.is_own and repeats_text(shown, ids, columns)):
            columns = {"label_" if "label" in columns else "label": shown} | columns
    if not coordinates(columns) and not scanner.is_own:
        axes = build_columns(scanner.source, list(scanner.positions.by_key.items()), len(ids))
        columns |= {axis: at for axis, at in axes.items() if axis not in columns and (axis != "z" or (at != 0).any())}
    return columns


def repeats_text(labels: pl.Series, ids: pl.Series, columns: Columns) -> bool:
    """Whether every node's label is its id or one of its text attributes."""
    is_repeat = labels.eq_missing(ids)
    for column in columns.values():
        if column.dtype == pl.String:
            is_repeat |= labels.eq_missing(column)
    return is_repeat.all()


def _meta_columns(meta: dict[str, str]) -> Columns:
    if meta.get("keywords", "").startswith(GRAPH_DATA_MARK):
        with suppress(ValueError, TypeError, RecursionError):  # then they are someone else's keywords
            values = {**json.loads(meta["keywords"].removeprefix(GRAPH_DATA_MARK))}
            return from_records([{name: text for name, text in meta.items() if name != "keywords"} | values])
    return from_records([meta])


class Looks(NamedTuple):
    """How each node is drawn. The parts of a colour are from 0 to 255."""

    x: pl.Series
    y: pl.Series
    radius: pl.Series
    red: pl.Series
    green: pl.Series
    blue: pl.Series


def write(graph: Graph, file: IO[bytes], labels: pl.Series | None = None, looks: Looks | None = None) -> None:
    """By default, a node has its name as its label, and stands at its coordinates if it has any."""
    file.write(HEAD + f"<meta><creator>{CREATOR}</creator>".encode())
    if graph.graph_data:
        keywords = xml_text(pl.Series([GRAPH_DATA_MARK + json_object(graph.graph_data)]))[0]
        file.write(f"<keywords>{keywords}</keywords>".encode())
    direction = "directed" if graph.directed[0] else "undirected"
    file.write(f'</meta>\n<graph defaultedgetype="{direction}" mode="static">\n'.encode())
    labels, names = shown_names(graph) if labels is None else labels, xml_text(graph.names)
    attributes = {name: column for name, column in graph.node_data.items() if name != "label"}
    is_label_enough = "label" in graph.node_data and labels.equals(graph.node_data["label"], check_dtypes=True)
    if not is_label_enough or repeats_text(labels, graph.names, attributes):  # or it would not be read back
        attributes = graph.node_data
    node_values = _declare(file, "node", attributes)
    edge_values = _declare(file, "edge", graph.edge_data)

    file.write(b"<nodes>\n")
    fields = [Field('<node id="', names), Field('" label="', xml_text(labels), '">')]
    fields += _wrap_values(node_values, graph.node_count) + _list_looks(graph, looks)
    write_lines(file, graph.node_count, fields, "</node>\n")

    file.write(b"</nodes>\n<edges>\n")
    fields = [
        Field('<edge id="', pl.int_range(graph.edge_count, eager=True)),
        Field('" source="', names, rows=graph.source),
        Field('" target="', names, '">' if graph.weight is None else "", graph.target),
        *([] if graph.weight is None else [Field('" weight="', pl.Series(graph.weight), '">')]),
    ]
    write_lines(file, graph.edge_count, fields + _wrap_values(edge_values, graph.edge_count), "</edge>\n")
    file.write(b"</edges>\n</graph>\n</gexf>\n")


def _list_looks(graph: Graph, looks: Looks | None) -> list[Field]:
    axes = coordinates(graph.node_data).values() if looks is None else (looks.x, looks.y)
    place = [xml_text(axis).cast(pl.String) for axis in axes]
    position = [Field('<viz:position x="', place[0] + '" y="' + place[1], '" z="0.0"/>')] if place else []
    if looks is None:
        return position
    colour = [Field('<viz:color r="', looks.red), Field('" g="', looks.green), Field('" b="', looks.blue, '"/>')]
    return [*colour, *position, Field('<viz:size value="', looks.radius, '"/>')]


def _wrap_values(values: list[Field], count: int) -> list[Field]:
    blank = pl.repeat("", count, eager=True)
    return [Field("<attvalues>", blank), *values, Field("</attvalues>", blank)] if values else []


def _declare(file: IO[bytes], place: str, columns: Columns) -> list[Field]:
    file.write(f'<attributes class="{place}" mode="static">\n'.encode())
    titles = xml_text(pl.Series(list(columns), dtype=pl.String))
    for number, (title, column) in enumerate(zip(titles, columns.values(), strict=True)):
        file.write(
            f'<attribute id="{number}" title="{title}" type="{XML_TYPES[column.dtype.base_type()]}"/>\n'.encode()
        )
    file.write(b"</attributes>\n")
    return [Field(f'<attvalue for="{n}" value="', xml_text(column), '"/>') for n, column in enumerate(columns.values())]
