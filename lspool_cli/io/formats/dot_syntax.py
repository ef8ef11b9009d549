"""Parses the DOT language of Graphviz into nodes, edges and their attributes. Start at `parse_dot`.

pydot needs a second for each thousand edges. PyGraphviz needs Graphviz itself, and passes over a second graph.
"""

import re
from collections import ChainMap
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import NamedTuple

from lspool_cli.core import limits
from lspool_cli.core.errors import LspoolError
from lspool_cli.io.files.source import Source

TOKEN = re.compile(
    r"""(?:[ \t\r\n\f]+|(?://|\#).*|/\*(?s:.*?)\*/)*+(?:
        "(?P<quoted>(?:[^"\\]++|\\(?s:.))*+)"
        |(?P<word>[A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*|-?(?>\.\d+|\d+(?:\.\d*)?)(?![\w.\x80-\U0010ffff]))
        |(?P<mark>->|--|[][{}=;,:+<]|\Z)
        |(?P<stray>\S+|(?s:.))
    )""",
    re.VERBOSE | re.ASCII,
)
QUOTED_ESCAPE = re.compile(r'(\\\\)|\\(")|\\\r?\n')  # any other backslash stays, for labels to use
KEYWORDS = {"strict", "graph", "digraph", "subgraph", "node", "edge"}
NAME, END = "a name", "the end of the file"  # kinds of token; each mark and keyword is a kind too

Attributes = dict[str, str]


class Html(str):
    """Text that stood in angle brackets."""


class Token(NamedTuple):
    kind: str
    text: str
    place: int


class End(NamedTuple):
    node: str
    port: str = ""


class Edge(NamedTuple):
    tail: str
    head: str
    attributes: Attributes
    place: int


@dataclass
class Subgraph:
    """A graph, or a subgraph of it."""

    name: str
    parent: "Subgraph | None"
    defaults: dict[str, ChainMap[str, str]]  # for node and for edge
    attributes: Attributes = field(default_factory=dict)
    members: dict[End, None] = field(default_factory=dict)
    children: dict[str | int, "Subgraph"] = field(default_factory=dict)  # one without a name goes by its number

    def list_descendants(self) -> Iterator["Subgraph"]:
        """Each comes before those inside it."""
        for child in self.children.values():
            yield child
            yield from child.list_descendants()


@dataclass
class ParsedGraph:
    root: Subgraph
    is_directed: bool
    is_strict: bool  # whether two nodes have one edge at most
    nodes: dict[str, Attributes] = field(default_factory=dict)
    edges: dict[object, Edge] = field(default_factory=dict)  # by what makes two statements mean one edge

    def add_node(self, name: str, scope: Subgraph) -> None:
        if name not in self.nodes:
            self.nodes[name] = dict(scope.defaults["node"])
        while scope.parent and End(name) not in scope.members:
            scope.members[End(name)], scope = None, scope.parent

    def add_edge(self, edge: Edge, defaults: Attributes) -> None:
        identity: object = len(self.edges)
        if self.is_strict or "key" in edge.attributes:
            ends = edge[:2] if self.is_directed else frozenset(edge[:2])
            identity = ends, None if self.is_strict else edge.attributes["key"]
        self.edges.setdefault(identity, edge._replace(attributes=dict(defaults))).attributes.update(edge.attributes)


def parse_dot(source: Source, text: str) -> list[ParsedGraph]:
    """Every graph of the file."""
    parser = Parser(source, text)
    graphs = [parser.parse_graph()]
    while parser.token.kind != END:
        graphs.append(parser.parse_graph())
    return graphs


def find_line(text: str, place: int) -> int:
    return text.count("\n", 0, place) + 1


class Parser:
    """Recursive descent, with a method for each rule of the grammar at graphviz.org/doc/info/lang.html."""

    def __init__(self, source: Source, text: str) -> None:
        self.source, self.text = source, text
        self.tokens = self._scan()
        self.token = next(self.tokens)

    def error(self, cause: str, place: int) -> LspoolError:
        return self.source.error(cause, find_line(self.text, min(place, len(self.text.rstrip()))))

    def _scan(self) -> Iterator[Token]:
        place = 0
        while (match := TOKEN.match(self.text, place)) and (group := match.lastgroup):
            text, start, place = match[group], match.start(group), match.end()
            if group == "quoted":
                yield Token(NAME, QUOTED_ESCAPE.sub(r"\1\2", text) if "\\" in text else text, start)
            elif group == "word":
                yield Token(text.lower() if text.lower() in KEYWORDS else NAME, text, start)
            elif text == "<":
                place = self._find_closing_angle(start)
                yield Token(NAME, Html(self.text[start + 1 : place - 1]), start)
            elif group == "mark":
                yield Token(text or END, text, start)
            elif text.startswith(('"', "/*")):
                raise self.error("this quote or comment is never closed; is the file cut short?", start)
            else:
                raise self.error(f"found {text[:30]!r}; in DOT, a name with such characters needs double quotes", start)

    def _find_closing_angle(self, start: int) -> int:
        depth = 0
        for angle in re.compile("[<>]").finditer(self.text, start):
            if not (depth := depth + (1 if angle[0] == "<" else -1)):
                return angle.end()
        raise self.error("this < is never closed; is the file cut short?", start)

    def accept(self, *kinds: str) -> Token | None:
        """Takes the next token if it is of one of these kinds."""
        if (token := self.token).kind not in kinds:
            return None
        self.token = next(self.tokens)
        return token

    def expect(self, *kinds: str) -> Token:
        if token := self.accept(*kinds):
            return token
        found = END if self.token.kind == END else repr(self.token.text[:30])
        raise self.error(f"expected {' or '.join(kinds)}, as in DOT, but found {found}", self.token.place)

    def parse_name(self) -> str:
        name = self.expect(NAME).text
        while self.accept("+"):
            name += self.expect(NAME).text
        return name

    def parse_graph(self) -> ParsedGraph:
        is_strict, is_directed = bool(self.accept("strict")), self.expect("graph", "digraph").kind == "digraph"
        name = self.parse_name() if self.token.kind == NAME else ""
        graph = ParsedGraph(Subgraph(name, None, {"node": ChainMap(), "edge": ChainMap()}), is_directed, is_strict)
        self.parse_statements(graph, graph.root)
        self.accept(";")
        return graph

    def parse_statements(self, graph: ParsedGraph, scope: Subgraph) -> None:
        self.expect("{")
        while not self.accept("}"):
            if keyword := self.accept("graph", "node", "edge"):
                if self.token.kind != "[":
                    raise self.error(f"{keyword.text} is a keyword of DOT; as a name it needs quotes", keyword.place)
                scope.defaults.get(keyword.kind, scope.attributes).update(self.parse_attributes())
            elif self.token.kind == END:
                self.expect("}")
            elif (name := self.parse_name() if self.token.kind == NAME else None) is not None and self.accept("="):
                scope.attributes[name] = self.parse_name()
            else:
                self.parse_chain(graph, scope, name)
            self.accept(";")

    def parse_attributes(self) -> Attributes:
        attributes = Attributes()
        while self.accept("["):
            while not self.accept("]"):
                name = self.parse_name()
                self.expect("=")
                attributes[name] = self.parse_name()
                self.accept(",", ";")
        return attributes

    def parse_chain(self, graph: ParsedGraph, scope: Subgraph, first: str | None) -> None:
        """Nodes, or the edges from each of several ends to the next. The `first` name has been taken already."""
        place, link = self.token.place, "->" if graph.is_directed else "--"
        ends = [self.parse_end(graph, scope, first)]
        while found := self.accept("->", "--"):
            if found.kind != link:
                raise self.error(f"the edges of a {'di' * graph.is_directed}graph are written {link}", found.place)
            ends.append(self.parse_end(graph, scope, None))
        attributes = self.parse_attributes()
        if len(ends) == 1:
            for name, _ in ends[0] if first is not None else ():
                graph.nodes[name].update(attributes)
            return
        defaults = dict(scope.defaults["edge"])
        for tails, heads in pairwise(ends):
            if len(graph.edges) + len(tails) * len(heads) > limits.DOT_EDGES:
                raise self.error(f"the edges are past the limit of {limits.DOT_EDGES:,} for DOT; use CSV", place)
            for (tail, tailport), (head, headport) in product(tails, heads):
                ports = {name: port for name, port in (("tailport", tailport), ("headport", headport)) if port}
                graph.add_edge(Edge(tail, head, ports | attributes, place), defaults)

    def parse_end(self, graph: ParsedGraph, scope: Subgraph, name: str | None) -> Collection[End]:
        """A subgraph's members, or nodes with commas between them."""
        if name is None and self.token.kind in ("subgraph", "{"):
            return self.parse_subgraph(graph, scope).members
        nodes = list[End]()
        while not nodes or self.accept(","):
            node, port = self.parse_name() if nodes or name is None else name, []
            while self.accept(":"):
                port.append(self.parse_name())
            graph.add_node(node, scope)
            nodes.append(End(node, ":".join(port)))
        return nodes

    def parse_subgraph(self, graph: ParsedGraph, scope: Subgraph) -> Subgraph:
        """A name that was used before opens that subgraph again."""
        name = self.parse_name() if self.accept("subgraph") and self.token.kind == NAME else ""
        defaults = {kind: inherited.new_child() for kind, inherited in scope.defaults.items()}
        if len(defaults["node"].maps) > limits.DOT_NESTING:
            raise self.error(f"the nesting is past the limit of {limits.DOT_NESTING} levels", self.token.place)
        subgraph = scope.children.setdefault(name or len(scope.children), Subgraph(name, scope, defaults))
        self.parse_statements(graph, subgraph)
        return subgraph
