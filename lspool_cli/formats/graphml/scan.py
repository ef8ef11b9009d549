"""Streams GraphML through expat into flat lists. Nothing is fetched, and nesting and entities are bounded."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

import numpy as np

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index
from lspool_cli.files.source import Source

STANDARD = {"id", "source", "target", "directed", "sourceport", "targetport"}
PLACES = ("node", "edge", "graph")


@dataclass
class Key:
    name: str
    type: str = "string"
    place: str = "all"
    default: str | None = None
    line: int = 0


class Values:
    """What one key says about nodes, edges or graphs."""

    def __init__(self) -> None:
        self.rows, self.lines = array("i"), array("i")
        self.texts: list[str] = []


@dataclass
class Document:
    keys: dict[tuple[str, str], Key] = field(default_factory=dict)  # by place and id
    values: dict[str, dict[str, Values]] = field(default_factory=lambda: {place: {} for place in PLACES})
    names: list[str] = field(default_factory=list)
    ends: tuple[list[Index], list[Index]] = field(default_factory=lambda: ([], []))
    graph_ids: list[str | None] = field(default_factory=list)
    graph_directed: list[bool] = field(default_factory=list)
    node_offsets: list[int] = field(default_factory=lambda: [0])
    edge_offsets: list[int] = field(default_factory=lambda: [0])
    contrary: list[int] = field(default_factory=list)  # edges whose direction is not their top-level graph's
    notes: dict[str, None] = field(default_factory=dict)


class Scanner:
    def __init__(self, source: Source) -> None:
        self.source, self.document = source, Document()
        self.parser = parser = expat.ParserCreate()
        self.text: list[str] = []
        self.owners: list[tuple[dict[str, Values] | None, int]] = []  # for each open element, where its data goes
        self.index: dict[str, int] = {}  # the current graph's nodes
        self.starts: list[str] = []
        self.stops: list[str] = []
        self.defaults: list[bool] = []  # whether each open graph is directed
        self.key: Key | None = None
        self.prefix = ""
        parser.buffer_text = True
        parser.StartElementHandler = self._root
        parser.CharacterDataHandler = self.text.append
        parser.EntityDeclHandler = self._entity
        parser.SkippedEntityHandler = lambda name, _: self._refuse(f"the entity &{name}; is not defined in the file")

    def scan(self) -> Document:
        source = self.source
        data: Any = source.text() if source.options.encoding else source.data
        start = data.lstrip()
        self.lines_before = data[: len(data) - len(start)].count("\n" if isinstance(data, str) else b"\n")
        try:
            self.parser.Parse(start, True)
        except expat.ExpatError as error:
            cause = expat.errors.messages[error.code]
            if "encoding" in cause or (
                "invalid token" in cause and not re.match(rb"<\?[^>]*(?i:iso-|windows)", data[:99])
            ):
                source.text()  # raises if the bytes are the cause
            cut = cause.startswith(("no element", "unclosed"))
            advice = "the file is empty or truncated" if cut else "export the file again, or mend it"
            raise source.error(f"not well-formed XML ({cause}); {advice}", error.lineno + self.lines_before) from None
        except KeyError as error:
            self._refuse(f"this element lacks its {error.args[0]} attribute")
        except (LookupError, ValueError):
            self._refuse("the declared encoding is not one that XML parsers read; name it with --encoding")
        finally:  # the handlers point back at the parser, and that cycle would keep the whole file in memory
            for handler in ("StartElement", "EndElement", "EntityDecl", "SkippedEntity"):
                setattr(self.parser, f"{handler}Handler", None)
        return self.document

    def _refuse(self, cause: str) -> None:
        raise self.source.error(cause, self.parser.CurrentLineNumber + self.lines_before)

    def _entity(self, name: str, _: object, value: str | None, *__: object) -> None:
        if value is None:
            self._refuse(f"the entity {name} is external, and lspool never fetches one")
        elif len(value) > limits.XML_ENTITY_CHARACTERS or re.search(r"&(?!#|(?:amp|lt|gt|quot|apos);)", value):
            limit = f"{limits.XML_ENTITY_CHARACTERS:,} characters and no other entity"
            self._refuse(f"the entity {name} is past the expansion limit of {limit}")

    def _root(self, tag: str, _: dict[str, str]) -> None:
        if tag.rpartition(":")[2] != "graphml":
            self._refuse(f"this is <{tag}> XML, not GraphML; save it as GraphML")
        self.prefix = tag.removesuffix("graphml")
        self.owners.append((None, 0))
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._handlers()

    def _handlers(self) -> tuple[Any, Any]:
        """Closures, because they run once for every element and local names are the fastest."""
        parser, text, owners, index, document = self.parser, self.text, self.owners, self.index, self.document
        starts, stops, defaults = self.starts, self.stops, self.defaults
        data_tag, node_tag, edge_tag = (self.prefix + tag for tag in ("data", "node", "edge"))
        node_values, edge_values = document.values["node"], document.values["edge"]
        node_offsets, edge_offsets = document.node_offsets, document.edge_offsets
        key: str | None = None  # set inside a data element
        marked_up, markup_depth = False, 0

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal key, marked_up, markup_depth
            text.clear()
            if key is not None:
                marked_up, markup_depth = True, markup_depth + 1
                self._check_depth(markup_depth)
                for name, value in _drawn_position(tag, attributes):
                    self._record(name, value)
            elif tag == data_tag:
                key, marked_up = attributes["key"], False
            elif tag == edge_tag and len(owners) < limits.NESTING and defaults:
                owners.append((edge_values, edge_offsets[-1] + len(starts)))
                starts.append(attributes["source"])
                stops.append(attributes["target"])
                if len(attributes) > 2 + ("id" in attributes) or len(defaults) > 1:
                    self._edge_details(attributes)
            elif tag == node_tag and len(owners) < limits.NESTING and defaults:
                owners.append((node_values, node_offsets[-1] + index.setdefault(attributes["id"], len(index))))
                if len(attributes) > 1:
                    self._extras(attributes)
            else:
                self._open(tag.removeprefix(self.prefix), attributes)

        def end(tag: str) -> None:
            nonlocal key, markup_depth
            if key is None:
                owners.pop()
                if tag != edge_tag and tag != node_tag:
                    self._close(tag.removeprefix(self.prefix))
            elif markup_depth:
                markup_depth -= 1
                if tag.endswith(("NodeLabel", "EdgeLabel", "Label.Text")) and "".join(text).strip():
                    self._record("label", "".join(text).strip())
            else:
                place, row = owners[-1]
                if place is not None and not marked_up:
                    values = place.get(key) or place.setdefault(key, Values())
                    values.rows.append(row)
                    values.texts.append("".join(text))
                    values.lines.append(parser.CurrentLineNumber)
                key = None

        return start, end

    def _check_depth(self, extra: int = 0) -> None:
        if len(self.owners) + extra >= limits.NESTING:
            self._refuse(f"the XML nesting is past the limit of {limits.NESTING} levels")

    def _record(self, name: str, text: str) -> None:
        """Keeps a value that no key declares, for the open element."""
        place, row = self.owners[-1]
        if place is not None:
            values = place.setdefault(f"\0{name}", Values())
            values.rows.append(row)
            values.texts.append(text)
            values.lines.append(self.parser.CurrentLineNumber)

    def _extras(self, attributes: dict[str, str]) -> None:
        for name, value in attributes.items():
            if name not in STANDARD and not re.search(r"[:.]|^xmlns", name):
                self._record(name, value)

    def _edge_details(self, attributes: dict[str, str]) -> None:
        own = attributes.get("directed")
        if (self.defaults[-1] if own is None else own.lower() in ("true", "1")) != self.defaults[0]:
            self.document.contrary.append(self.owners[-1][1])
        self._extras(attributes)

    def _open(self, tag: str, attributes: dict[str, str]) -> None:
        self._check_depth()
        document = self.document
        self.owners.append((None, 0))
        if tag == "graph":
            self.defaults.append(attributes.get("edgedefault", "").lower() == "directed")
            if len(self.defaults) > 1:
                document.notes["nested graphs flattened"] = None
                return
            self.owners[-1] = document.values["graph"], len(document.graph_ids)
            document.graph_ids.append(attributes.get("id"))
            document.graph_directed.append(self.defaults[0])
        elif tag == "key":
            name, kind = attributes.get("attr.name") or attributes["id"], attributes.get("attr.type", "string")
            self.key = Key(name, kind.lower(), attributes.get("for", "all"), line=self.parser.CurrentLineNumber)
            document.keys[self.key.place, attributes["id"]] = self.key
        elif tag == "hyperedge":
            self._refuse("hyperedges are not supported; replace each with a node joined to its members")
        elif tag == "locator":
            self._refuse("this graph is kept in another file, and lspool never fetches one")
        elif tag in ("node", "edge"):
            self._refuse(f"this <{tag}> stands outside any <graph>")

    def _close(self, tag: str) -> None:
        if tag == "default" and self.key and "".join(self.text).strip():
            self.key.default = "".join(self.text)
        elif tag == "graph":
            self.defaults.pop()
            if not self.defaults:
                self._finish_graph()

    def _finish_graph(self) -> None:
        document, index = self.document, self.index
        for names, ends in zip((self.starts, self.stops), document.ends, strict=True):
            try:
                numbers = np.fromiter(map(index.__getitem__, names), np.int32, len(names))
            except KeyError:
                document.notes["nodes that only edges name were added"] = None
                numbers = np.array([index.setdefault(name, len(index)) for name in names], np.int32)
            ends.append(numbers + document.node_offsets[-1])
        if "" in index:
            self._refuse("a node in the graph that ends here has an empty id; give it a name")
        document.names += index
        document.node_offsets.append(len(document.names))
        document.edge_offsets.append(document.edge_offsets[-1] + len(self.starts))
        for held in (index, self.starts, self.stops):
            held.clear()


def _drawn_position(tag: str, attributes: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The position that yEd keeps in its drawing markup."""
    if tag.endswith((":Geometry", ":RectD")):
        yield from ((name.lower(), value) for name, value in attributes.items() if name in ("x", "y", "X", "Y"))
