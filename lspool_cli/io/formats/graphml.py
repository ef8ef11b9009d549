"""GraphML, the format that loses nothing. Several top-level graphs are a dataset; nested graphs are flattened."""

import re
from collections import defaultdict
from itertools import count
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index, offsets_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.graph import Graph
from lspool_cli.io import declared
from lspool_cli.io.declared import TRUTH
from lspool_cli.io.files.render import XML_TYPES, Field, LineReader, xml_text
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
    line_of,
)
from lspool_cli.io.weights import find_weight

COMMON_TAGS = {"data", "node", "edge"}
STRUCTURE = re.compile(r"id|source|target|directed|sourceport|targetport|xmlns|.*[:.].*")  # attributes that are no data
YED_LABELS, YED_BOXES = ("NodeLabel", "EdgeLabel", "Label.Text"), ("Geometry", "RectD")
UNSUPPORTED = {
    "hyperedge": "hyperedges are not supported; replace each with a node joined to its members",
    "locator": "this graph is kept in another file, and lspool never fetches one",
}

HEAD = b'<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'


def read(source: Source) -> Graph:
    scanner = GraphmlScanner(source)
    scanner.scan()
    parts, keys = scanner.parts, scanner.keys
    if not parts:
        raise source.error("there is no <graph> in this file")
    ids = [part.id for part in parts]
    edges = _pair_with_keys(scanner.edges, keys, "edge")
    shared = [  # what the document says of itself holds for each of its graphs
        (key._replace(default=cells.texts[-1]), Cells())
        for key, cells in _pair_with_keys(scanner.document, keys, "graphml")
        if cells.texts and cells.texts[-1].strip()
    ]
    notes = ["nested graphs flattened"] * (scanner.graph_count > len(parts))
    notes += [declared.ADDED_NODES] * scanner.has_added_nodes
    graph = Graph(
        names=pl.Series(scanner.names, dtype=pl.String),
        source=np.concatenate([part.source for part in parts]),
        target=np.concatenate([part.target for part in parts]),
        weight=None,
        directed=np.array([part.is_directed for part in parts]),
        graph_names=pl.Series(ids if all(ids) and len(set(ids)) == len(ids) else [str(n + 1) for n in range(len(ids))]),
        node_offsets=offsets_of([part.node_count for part in parts]),
        edge_offsets=offsets_of([len(part.source) for part in parts]),
        node_data=build_columns(source, _pair_with_keys(scanner.nodes, keys, "node"), len(scanner.names)),
        edge_data=build_columns(source, edges, len(scanner.are_directed)),
        graph_data=build_columns(source, [*_pair_with_keys(scanner.graphs, keys, "graph"), *shared], len(parts)),
        notes=("GraphML", *notes),
    )

    def error(cause: str, row: int) -> LspoolError:
        name = find_weight(graph.edge_data, source.options.weight_column, source.name)
        return source.error(cause, line_of(edges, name, row))

    return declared.finish_graph(graph, source, np.frombuffer(bytes(scanner.are_directed), bool), error)


def _pair_with_keys(table: Values, keys: dict[tuple[str, str], Key], place: str) -> KeyedCells:
    """A key that is declared for another kind of element still gives its name and type, but not its default."""
    own = {id_: key for (where, id_), key in keys.items() if where in (place, "all")}
    others = {id_: key._replace(default=None) for (_, id_), key in keys.items()}
    found = [(own.get(id_) or others.get(id_) or undeclared_key(id_), cells) for id_, cells in table.by_id.items()]
    unused = [(key, Cells()) for id_, key in own.items() if id_ not in table.by_id and key.default is not None]
    return [*found, *unused, *table.by_key.items()]


class OpenGraph(NamedTuple):
    """A <graph> whose end tag is still to come."""

    is_directed: bool
    serial: int


class TopGraph(NamedTuple):
    """One top-level graph. Its ends are positions among the nodes of the whole document."""

    id: str | None
    is_directed: bool
    node_count: int
    source: Index
    target: Index


class GraphmlScanner(XmlScanner):
    """Nodes, edges and top-level graphs are numbered through the document, and each such graph has its own ids."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.parts: list[TopGraph] = []
        self.names: list[str] = []
        self.are_directed: list[bool] = []  # for each edge
        self.keys: dict[tuple[str, str], Key] = {}  # by what they are for, and by id
        self.nodes, self.edges, self.graphs, self.document = Values(), Values(), Values(), Values()
        self.graph_count = 0  # nested ones too
        self.has_added_nodes = False

        self._open: list[Owner] = []  # for each open element, whom the <data> inside it describes
        self._open_graphs: list[OpenGraph] = []
        self._unkept = Values()  # takes the data of ports and of nested graphs
        self._namespaces: dict[str, str] = {}  # by prefix; one that is never declared stands for itself
        self._own_namespace = ""
        self._key = ("", "")  # the latest <key>

        # Of the open top-level graph:
        self._id: str | None = None
        self._numbers: defaultdict[str, int] = defaultdict()
        self._homes: dict[str, int] = {}  # the serial of the graph that declares each node
        self._sources: list[str] = []
        self._targets: list[str] = []

        # Of the open value, which is a <data>, a <desc>, a <default> or an element of another namespace:
        self._value_depth = 0
        self._cells = Cells()  # that its text joins
        self._value_kind = "text"  # or markup, drawing or default
        self._label_start = 0

    def start(self, tag: str, attributes: Attributes) -> None:
        if self._value_depth:
            self._start_markup(tag, attributes)
            return
        if tag not in COMMON_TAGS or "xmlns" in attributes or not self._open:
            tag = self._resolve(tag, attributes)
        if tag == "data":  # most elements are, so this repeats `_start_value` to save a call
            table, row = self._open[-1]
            cells = self._cells = table.by_id[attributes.get("key") or self.require(attributes, "key")]
            cells.rows.append(row)
            cells.lines.append(self.parser.CurrentLineNumber)
            self._value_depth = 1
            self.texts.clear()
        elif tag == "edge":
            self._start_edge(attributes)
        elif tag == "node":
            self._start_node(attributes)
        else:
            self._start_other(tag, attributes)

    def end(self, tag: str) -> None:
        if not self._value_depth:
            if self._open.pop()[0] is not self.edges and tag.endswith("graph"):
                self._end_graph()
        elif self._value_kind == "text":
            self._cells.texts.append("".join(self.texts))
            self._value_depth = 0
        else:
            self._end_markup(tag)

    def _namespace_of(self, tag: str, attributes: Attributes) -> str:
        """Checks the limits too, because only uncommon tags come here."""
        self.check_limits(tag, attributes, len(self._open) + self._value_depth)
        self._namespaces |= {name[6:]: uri for name, uri in attributes.items() if name.startswith("xmlns:")}
        prefix = tag.rpartition(":")[0]
        return self._namespaces.get(prefix, prefix) if prefix else attributes.get("xmlns", "")

    def _resolve(self, tag: str, attributes: Attributes) -> str:
        """The tag without its prefix, or nothing if it belongs to another namespace."""
        namespace, name = self._namespace_of(tag, attributes), tag.rpartition(":")[2]
        if not self._open:
            if name != "graphml":
                self.refuse(f"this is <{name}> XML, not GraphML; save it as GraphML")
            self._own_namespace = namespace
        return name if namespace in ("", self._own_namespace) else ""

    def _start_node(self, attributes: Attributes) -> None:
        name = attributes.get("id") or self.require(attributes, "id")
        if not self._open_graphs:
            self.refuse("this <node> stands outside any <graph>")
        serial = self._open_graphs[-1].serial
        if self._homes.setdefault(name, serial) != serial:
            self.refuse("this node's id is also used in another nested graph; give each node its own id")
        self._open.append((self.nodes, self._numbers[name]))
        if len(attributes) > 1 or len(self._open) > limits.NESTING:
            self._keep_extras("node", attributes)

    def _start_edge(self, attributes: Attributes) -> None:
        self._sources.append(attributes.get("source") or self.require(attributes, "source"))
        self._targets.append(attributes.get("target") or self.require(attributes, "target"))
        if not self._open_graphs:
            self.refuse("this <edge> stands outside any <graph>")
        self._open.append((self.edges, len(self.are_directed)))
        self.are_directed.append(self._open_graphs[-1].is_directed)
        if len(attributes) > 2 + ("id" in attributes) or len(self._open) > limits.NESTING:
            self._keep_extras("edge", attributes)
            if word := attributes.get("directed", "").strip().lower():
                if word not in TRUTH:
                    self.refuse(f"directed is {word!r}; write true or false")
                self.are_directed[-1] = TRUTH[word]

    def _keep_extras(self, tag: str, attributes: Attributes) -> None:
        """Some tools write data as XML attributes of the node or the edge."""
        self._namespace_of(tag, attributes)
        for name, text in attributes.items():
            if not STRUCTURE.fullmatch(name):
                self._keep(undeclared_key(name), text)

    def _keep(self, key: Key, text: str) -> None:
        table, row = self._open[-1]
        table.by_key[key].add(row, text, self.parser.CurrentLineNumber)

    def _start_other(self, tag: str, attributes: Attributes) -> None:
        if tag == "graphml":
            self._open.append((self.document, 0))
        elif tag == "graph":
            self._start_graph(attributes)
        elif tag == "key":
            self._key = attributes.get("for", "all"), self.require(attributes, "id")
            kind = attributes.get("attr.type", "string").lower()
            name = attributes.get("attr.name") or attributes["id"]
            self.keys[self._key] = Key(name, kind, line=self.parser.CurrentLineNumber)
            self._open.append((self._unkept, 0))
        elif tag == "port":
            self._open.append((self._unkept, 0))
        elif tag == "desc":
            self._start_value(self._open[-1][0].by_key[Key("desc", repeats="join")], "text")
        elif tag in ("default", ""):
            self._start_value(Cells(), "default" if tag else "markup")
        else:
            self.refuse(UNSUPPORTED.get(tag, f"<{tag}> is not part of GraphML; mend it, or take it out"))

    def _start_graph(self, attributes: Attributes) -> None:
        word = attributes.get("edgedefault", "").strip().lower()
        if word not in ("directed", "undirected", ""):
            self.refuse(f"edgedefault is {word!r}; write directed or undirected")
        if not self._open_graphs:
            self._id, self._numbers = attributes.get("id"), defaultdict(count(len(self.names)).__next__)
            self._homes, self._sources, self._targets = {}, [], []
        self._open.append((self._unkept, 0) if self._open_graphs else (self.graphs, len(self.parts)))
        self._open_graphs.append(OpenGraph(word == "directed", self.graph_count))
        self.graph_count += 1

    def _end_graph(self) -> None:
        """An end that no <node> declares gets the next number, as a new node."""
        graph = self._open_graphs.pop()
        if not self._open_graphs:
            source, target = (
                np.fromiter(map(self._numbers.__getitem__, ends), np.int32, len(ends))
                for ends in (self._sources, self._targets)
            )
            self.has_added_nodes |= len(self._numbers) > len(self._homes)
            self.parts.append(TopGraph(self._id, graph.is_directed, len(self._numbers), source, target))
            self.names += self._numbers

    def _start_value(self, cells: Cells, kind: str) -> None:
        cells.rows.append(self._open[-1][1])
        cells.lines.append(self.parser.CurrentLineNumber)
        self._cells, self._value_kind, self._value_depth = cells, kind, 1
        self.texts.clear()

    def _start_markup(self, tag: str, attributes: Attributes) -> None:
        """Of markup inside a value the text is kept, but of yEd's drawings only the position and the label."""
        namespace, name = self._namespace_of(tag, attributes), tag.rpartition(":")[2]
        if self._value_kind in ("text", "markup"):
            self._value_kind = "drawing" if "yworks" in namespace or namespace == "y" else "markup"
        self._value_depth += 1
        if self._value_kind == "drawing" and name in YED_LABELS:
            self._label_start = len(self.texts)
        elif self._value_kind == "drawing" and name in YED_BOXES:
            for axis in "xyXY":
                if axis in attributes:
                    self._keep(Key(axis.lower(), GUESSED, repeats="last"), attributes[axis])

    def _end_markup(self, tag: str) -> None:
        self._value_depth -= 1
        if self._value_depth:
            is_label = self._value_kind == "drawing" and tag.rpartition(":")[2] in YED_LABELS
            if is_label and (label := "".join(self.texts[self._label_start :]).strip()):
                self._keep(Key("label", repeats="last"), label)
            return
        text, kind, self._value_kind = "".join(self.texts), self._value_kind, "text"
        if kind == "default" and text.strip() and self._key in self.keys:
            self.keys[self._key] = self.keys[self._key]._replace(default=text)
        elif kind == "markup" and text.strip():
            self._cells.texts.append(text)
        else:  # markup without text, such as a picture, is no value
            del self._cells.rows[-1], self._cells.lines[-1]


def undeclared_key(name: str) -> Key:
    return Key(name, GUESSED if name in ("x", "y") else "string")


def _as_python_text(column: pl.Series) -> pl.Series:
    """OSMnx loads only attributes that are text, and converts them itself."""
    return column.cast(pl.String).str.to_titlecase() if column.dtype == pl.Boolean else column.cast(pl.String)


def write(graph: Graph, file: IO[bytes]) -> None:
    file.write(HEAD)
    is_street_network = str(graph.graph_data.get("created_with", [""])[0]).startswith("OSMnx")
    data: dict[str, list[Field]] = {}
    for place, columns in (("graph", graph.graph_data), ("node", graph.node_data), ("edge", graph.edge_columns)):
        data[place] = []
        if is_street_network:
            columns = {name: _as_python_text(column) for name, column in columns.items()}
        titles = xml_text(pl.Series(list(columns), dtype=pl.String)) if columns else ()
        for number, (title, column) in enumerate(zip(titles, columns.values(), strict=True)):
            key, kind = f"{place[0]}{number}", XML_TYPES[column.dtype.base_type()]
            file.write(f'<key id="{key}" for="{place}" attr.name="{title}" attr.type="{kind}"/>\n'.encode())
            data[place].append(Field(f'<data key="{key}">', xml_text(column), "</data>"))

    names = xml_text(graph.names)
    default = pl.Series(["directed" if flag else "undirected" for flag in graph.directed], dtype=pl.String)
    opening = [Field('<graph id="', xml_text(graph.graph_names)), Field('" edgedefault="', default, '">')]
    ends = [Field('<edge source="', names, rows=graph.source), Field('" target="', names, '">', graph.target)]
    graphs = LineReader(graph.graph_count, opening + data["graph"], "\n")
    nodes = LineReader(graph.node_count, [Field('<node id="', names, '">'), *data["node"]], "</node>\n")
    edges = LineReader(graph.edge_count, ends + data["edge"], "</edge>\n")
    for node_count, edge_count in zip(graph.sizes.tolist(), np.diff(graph.edge_offsets).tolist(), strict=True):
        graphs.copy(1, file)
        nodes.copy(node_count, file)
        edges.copy(edge_count, file)
        file.write(b"</graph>\n")
    file.write(b"</graphml>\n")
