"""Graphviz DOT. A label is read as the text that Graphviz shows, and a node keeps the names of its subgraphs.

Every value is written as quoted text. A coarse graph also gets the attributes that `dot` draws it by.
"""

import html
import json
import re
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, divide
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns, value_names
from lspool_cli.graph.graph import Graph, Legend
from lspool_cli.graph.prefixes import list_shown_names
from lspool_cli.graph.roles import BACKWARD, SIZE, WEIGHT, Role
from lspool_cli.io import declared
from lspool_cli.io.direction import Direction
from lspool_cli.io.files.render import Field, holds, write_lines
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats.dot_syntax import Attributes, Html, ParsedGraph, find_line, parse_dot
from lspool_cli.io.formats.json import check_members
from lspool_cli.io.legend import LEGEND, parse_legend
from lspool_cli.io.values import infer_type

SUBGRAPH = "subgraph"
RECORD = "lspool_keys"  # gives the names of the attributes that lspool renamed, and lists those that it added
SHOWN_OTHERWISE = r"[\\&]"  # Graphviz expands escapes and entities in what it draws, and in nothing else
UNQUOTABLE = r'(^|[^\\])((?:\\\\)*\\)("|\n|$)'  # a last backslash would swallow what follows it
LINE_BREAKS = dict.fromkeys("nlr", "\n")
STYLES = {  # the attributes by which Graphviz draws; they say nothing of a cluster, and could hide its edges
    "node": ("shape", "style", "color", "fillcolor", "fontcolor", "fontsize", "fontname", "width", "height"),
    "edge": ("style", "color", "fillcolor", "dir", "arrowhead", "arrowtail", "constraint", "minlen", "penwidth"),
    "graph": ("concentrate", "rankdir"),
}
RECORD_SYNTAX = r"(?s)(\\.)|<[^>]*>|[{|}]"  # an escape, a port, or the border of a field
MOST_WEIGHT = 100_000  # of all edges; dot multiplies weights by lengths, in 32 bits


def read(source: Source) -> Graph:
    text = source.text()
    graphs = [_build_graph(source, text, parsed) for parsed in parse_dot(source, text)]
    return replace(Graph.join(graphs), graph_names=declared.number_nodes(len(graphs)))


def _build_graph(source: Source, text: str, parsed: ParsedGraph) -> Graph:
    title, edges, link = parsed.root.name, list(parsed.edges.values()), "->" if parsed.is_directed else "--"
    whole = _show_label(({"name": title} if title else {}) | parsed.root.attributes, G=title)
    record, around = _read_record(whole.pop(RECORD, "")), _describe_subgraphs(parsed)
    nodes = [_show_label(own, N=name, G=title) | around.get(name, {}) for name, own in parsed.nodes.items()]
    links = [_show_label(own, T=tail, H=head, E=tail + link + head, G=title) for tail, head, own, _ in edges]
    place = {name: number for number, name in enumerate(parsed.nodes)}
    tails, heads = np.array([(place[edge.tail], place[edge.head]) for edge in edges], np.int32).reshape(-1, 2).T
    names = pl.Series(list(map(str, parsed.nodes)), dtype=pl.String)
    added = record.get("added", {})
    graph = replace(
        declared.build_from_positions(source.name, names, tails, heads, _gather(source, links, added.get("edge", ()))),
        node_data=_gather(source, nodes, added.get("node", ())),
        graph_data=_gather(source, [whole], ()),
    )
    graph = _find_numbers(declared.restore_names(graph, record))
    if LEGEND not in graph.graph_data:
        graph = replace(
            graph, legend=Legend({name: Role.IDENTITY for name in STYLES["node"] if name in graph.node_data})
        )

    def error(cause: str, row: int) -> LspoolError:
        return source.error(cause, find_line(text, edges[row].place))

    return declared.finish_graph(graph.with_notes("DOT"), source, Direction(parsed.is_directed), error)


def _read_record(text: str) -> dict[str, Any]:
    """What `write` has recorded. People edit files, so a damaged record counts as none."""
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        record = json.loads(text)
        return record | {"added": {place: list(record["added"][place]) for place in ("node", "edge")}}
    return {}


def _show_label(attributes: Attributes, **escapes: str) -> Attributes:
    """The attributes with their label as plain text. `escapes` are what a backslash and a letter stand for."""
    if (label := attributes.get("label")) is None:
        return attributes
    if is_html := isinstance(label, Html):
        label = re.sub(r"(?i)<(?:br\b[^>]*|/t[dr]\s*)>", "\n", re.sub(r"(?s)<!--.*?-->|\s+", " ", label))
        label = re.sub(r"<[^>]*>", "", label)
    if is_record := attributes.get("shape") in ("record", "Mrecord"):
        label = re.sub(RECORD_SYNTAX, lambda part: part[1] or "\n", label)
    if is_record or not is_html:
        meanings = LINE_BREAKS | escapes
        label = re.sub(r"(?s)\\(.)", lambda escape: meanings.get(escape[1], escape[1]), label).removesuffix("\n")
    if is_record or is_html:
        label = "\n".join(filter(None, map(str.strip, label.split("\n"))))
    return attributes | {"label": re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), label)}


def _describe_subgraphs(parsed: ParsedGraph) -> dict[str, Attributes]:
    """For each node in a subgraph: the names of all that hold it, outer first, and the attributes of the innermost."""
    around: dict[str, Attributes] = {}
    for subgraph in parsed.root.list_descendants():
        shown = _show_label(subgraph.attributes, G=subgraph.name)
        attributes = {f"{SUBGRAPH}_{name}": value for name, value in shown.items()}
        for member in subgraph.members:
            own = around.setdefault(member.node, {})
            own |= attributes | {SUBGRAPH: "/".join(filter(None, [own.get(SUBGRAPH), subgraph.name]))}
    return around


def _gather(source: Source, records: list[Attributes], left_out: Container[str]) -> Columns:
    """To Graphviz, empty text is no value."""
    names = dict.fromkeys(name for record in records for name, value in record.items() if value)
    check_members(source, names, len(records))
    return {
        str(name): pl.Series([str(record.get(name, "")) or None for record in records], dtype=pl.String)
        for name in names
        if name not in left_out
    }


def _find_numbers(graph: Graph) -> Graph:
    """DOT has only text. A comma parts coordinates there, and a legend says what is to stay text."""
    entries = parse_legend(graph.graph_data[LEGEND][0]).entries if LEGEND in graph.graph_data else {}

    def convert(place: str, columns: Columns) -> Columns:
        return {
            name: column if (place, name) in entries or holds(column, ",") else infer_type(column)
            for name, column in columns.items()
        }

    return replace(
        graph,
        node_data=convert("node", graph.node_data),
        edge_data=convert("edge", graph.edge_data),
        graph_data=convert("graph", graph.graph_data),
    )


def write(graph: Graph, file: IO[bytes], labels: pl.Series | None = None) -> None:
    """`labels` are what people call the nodes."""
    kind, link = ("digraph", " -> ") if graph.directed[0] else ("graph", " -- ")
    added = _style_clusters(graph, labels) if SIZE in graph.node_data else {"node": _style_names(graph), "edge": {}}
    is_drawable = graph.weight is None or np.abs(graph.weight).sum() <= MOST_WEIGHT
    reserved = {
        "node": [*added["node"]],
        "edge": [*added["edge"], "key", *([] if is_drawable else [WEIGHT])],
        "graph": [],
    }
    if SIZE in graph.node_data:
        reserved = {place: [*names, *STYLES[place]] for place, names in reserved.items()}
    tables = {"node": graph.node_data, "edge": graph.edge_columns, "graph": graph.graph_data}
    own, originals = declared.rename_reserved(tables, reserved, str, False)
    whole, names = own["graph"], _identifiers(graph.names)
    if any([*originals.values(), *added.values()]):
        record = originals | {"added": {place: list(columns) for place, columns in added.items()}}
        whole = whole | {RECORD: pl.Series([json.dumps(record)])}
    file.write(f"{kind} {{\n".encode())
    if whole:
        write_lines(file, 1, [Field(" ", pl.Series(["graph ["])), *_fields(whole)], "];\n")
    write_lines(file, graph.node_count, [Field(" ", names, " ["), *_fields(added["node"] | own["node"])], "];\n")
    ends = [Field(" ", names, link, graph.source), Field("", names, " [", graph.target)]
    write_lines(file, graph.edge_count, ends + _fields(own["edge"] | added["edge"]), "];\n")
    file.write(b"}\n")


def _style_names(graph: Graph) -> Columns:
    """A label for each node whose name Graphviz would show otherwise."""
    if "label" in graph.node_data or not holds(graph.names, SHOWN_OTHERWISE):
        return {}
    return {"label": graph.names.set(~graph.names.str.contains(SHOWN_OTHERWISE), None)}


def _style_clusters(graph: Graph, labels: pl.Series | None) -> dict[str, Columns]:
    """Boxes and lines that grow with size and weight. A backward edge is red, and has no say in the ranks."""

    def scale(values: Floats, least: float, most: float) -> pl.Series:
        return pl.Series(least + (most - least) * np.sqrt(divide(values, values.max(initial=0)))).round(2)

    size = graph.node_data[SIZE].cast(pl.Float64, strict=False).fill_null(1).abs()
    label = (list_shown_names(graph) if labels is None else labels) + "\n" + value_names(size.round(2))
    nodes = {"label": label, "shape": pl.repeat("box", len(size), eager=True)}
    nodes |= {"width": scale(size.to_numpy(), 0.3, 2.4), "height": scale(size.to_numpy(), 0.2, 1.2)}
    edges = {"penwidth": scale(np.abs(graph.weights), 0.3, 5)}
    if (backward := graph.edge_data.get(BACKWARD)) is not None and backward.dtype == pl.Boolean and backward.any():
        edges |= {
            name: backward.replace_strict(True, value, default=None)
            for name, value in (("color", "red"), ("constraint", "false"))
        }
    return {"node": nodes, "edge": edges}


def _fields(columns: Columns) -> list[Field]:
    keys = _identifiers(pl.Series(list(columns), dtype=pl.String))
    return [
        Field(f"{key}=", _label(column) if name == "label" else _identifiers(column), " ")
        for key, (name, column) in zip(keys, columns.items(), strict=True)
    ]


def _label(column: pl.Series) -> pl.Series:
    return '"' + column.cast(pl.String).str.replace_many({"\\": "\\\\", '"': '\\"', "&": "&amp;"}) + '"'


def _identifiers(column: pl.Series) -> pl.Series:
    """In quotes, only a quote is escaped. What quotes cannot hold goes in angle brackets, or else gains a backslash."""
    text = column.cast(pl.String)
    if not holds(text, r'["\\]'):
        return '"' + text + '"'
    is_bracketed = text.str.contains(UNQUOTABLE) & ~text.str.contains("[<>]")
    quoted = text.str.replace_all(r"(\\\\)|(\\)(\"|\n|$)", "${1}${2}${2}${3}").str.replace_all('"', '\\"', literal=True)
    return ("<" + text + ">").zip_with(is_bracketed, '"' + quoted + '"')
