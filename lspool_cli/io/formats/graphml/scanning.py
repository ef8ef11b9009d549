"""Collects what a GraphML document says into lists, in one pass over its tags."""

import re
from collections import defaultdict
from itertools import count
from typing import NamedTuple

import numpy as np

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index
from lspool_cli.io.declared import TRUTH
from lspool_cli.io.files.source import Source
from lspool_cli.io.files.xml import Attributes, XmlScanner
from lspool_cli.io.formats.keyed import GUESSED, Cells, Key, Owner, Table

COMMON_TAGS = {"data", "node", "edge"}
STRUCTURE = re.compile(r"id|source|target|directed|sourceport|targetport|xmlns|.*[:.].*")  # attributes that are no data
YED_LABELS, YED_BOXES = ("NodeLabel", "EdgeLabel", "Label.Text"), ("Geometry", "RectD")
UNSUPPORTED = {
    "hyperedge": "hyperedges are not supported; replace each with a node joined to its members",
    "locator": "this graph is kept in another file, and lspool never fetches one",
}


class OpenGraph(NamedTuple):
    """A <graph> whose end tag is still to come."""

    is_directed: bool
    serial: int


class Part(NamedTuple):
    """One top-level graph. Its ends are positions among the nodes of the whole document."""

    id: str | None
    is_directed: bool
    node_count: int
    source: Index
    target: Index


class Scanner(XmlScanner):
    """Nodes, edges and top-level graphs are numbered through the document, and each such graph has its own ids."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.parts: list[Part] = []
        self.names: list[str] = []
        self.are_directed: list[bool] = []  # for each edge
        self.keys: dict[tuple[str, str], Key] = {}  # by what they are for, and by id
        self.nodes, self.edges, self.graphs, self.document = Table(), Table(), Table(), Table()
        self.graph_count = 0  # nested ones too
        self.has_added_nodes = False

        self._open: list[Owner] = []  # for each open element, whom the <data> inside it describes
        self._open_graphs: list[OpenGraph] = []
        self._unkept = Table()  # takes the data of ports and of nested graphs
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
            self.parts.append(Part(self._id, graph.is_directed, len(self._numbers), source, target))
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
