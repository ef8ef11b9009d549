"""Pajek networks, also as Infomap writes them: `*Vertices`, then sections of links, partitions and vectors."""

import re
from dataclasses import replace
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Floats, Index, Mask
from lspool_cli.graph.columns import Columns, avoid_reserved_names, from_records, spread_values, stack_tables
from lspool_cli.graph.graph import Graph, Legend
from lspool_cli.graph.roles import RELATION, SIDE
from lspool_cli.io import declared
from lspool_cli.io.direction import Direction
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats.words import QUOTED_WORD, Words, decode_entities, is_count, strip_quotes
from lspool_cli.io.values import infer_type

LINKS = ("*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix", "*links", "*bipartite", "*intra")
NODE_VALUES = ("*partition", "*vector", "*permutation")  # each is followed by its own *Vertices
SHAPES = {"ellipse", "box", "diamond", "triangle", "cross", "empty", "house", "man", "woman"}
NODE_LOOKS = {"ic", "bc", "bw", "lc", "la", "lr", "lphi", "fos", "font", "x_fact", "y_fact", "s_size", "phi", "r", "q"}


class Section(NamedTuple):
    head: list[str]  # the words of the line that starts with a star
    first: int  # the number of its first word, for errors
    rows: Words

    @property
    def kind(self) -> str:
        return self.head[0].lower().partition(":")[0]


class LinkRows(NamedTuple):
    source: Index
    target: Index
    weight: Floats
    columns: Columns


def read(source: Source) -> Graph:
    rows = Words.of(source, "%#", quotes=QUOTED_WORD).filled()
    marks = [*np.flatnonzero(rows.initials() == ord("*")).tolist(), len(rows)]
    sections = [Section(rows.row(at), rows.firsts[at], rows.rows(slice(at + 1, stop))) for at, stop in pairwise(marks)]
    titles = [" ".join(section.head[1:]) for section in sections if section.kind == "*network"]
    if len(titles) > 1:
        raise source.error("this project holds several networks; save one of them from Pajek as a .net file")
    sections = [section for section in sections if section.kind != "*network" or len(section.rows)]
    counts = sections[0].head[1:3] if sections and not marks[0] and sections[0].kind == "*vertices" else []
    if not counts or not is_count(counts[0]):
        raise source.error("expected Pajek's *Vertices and a count; if it is an edge list, use --from edgelist")
    count, first_kind = int(counts[0]), int(counts[-1]) if len(counts) > 1 and is_count(counts[1]) else 0
    limits.check_declared(count, "nodes", source.name)
    names, node_data = _read_vertices(sections[0].rows, count)

    linking = []
    for before, section in pairwise(sections):
        if section.kind == "*bipartite" and len(section.head) == 2 and is_count(section.head[1]):
            first_kind = int(section.head[1]) - 1  # Infomap gives the first node of the second kind
        if section.kind in LINKS:
            linking.append(section)
        elif section.kind == "*vertices" and before.kind in NODE_VALUES:
            name = PurePath(" ".join(before.head[1:]).strip('"')).stem or before.kind[1:]
            node_data[declared.free_name(name, node_data)] = _read_node_values(section, count)
        elif section.kind not in NODE_VALUES or len(section.rows):
            raise rows.error(
                f"lspool does not read Pajek's {section.head[0]} here; take that section out", section.first
            )
    if first_kind:
        side = pl.Series(["row", "column"]).gather((np.arange(count) >= first_kind).astype(np.int32))
        node_data = avoid_reserved_names(node_data, [SIDE]) | {SIDE: side}

    linking = linking or [Section(["*edges"], 0, rows.rows(slice(0)))]
    parts = [_read_links(section, count, first_kind) for section in linking]
    sizes = [len(part.source) for part in parts]
    starts, stops, weight = (np.concatenate(arrays) for arrays in list(zip(*parts, strict=True))[:3])
    edge_data = {name: infer_type(cells) for name, cells in stack_tables([p.columns for p in parts], sizes).items()}
    edge_data = ({} if (weight == 1).all() else {"weight": pl.Series(weight)}) | edge_data
    graph = declared.build_from_positions(source.name, names, starts, stops, edge_data)
    graph_data = {"name": pl.Series(titles)} if any(titles) else {}
    legend = Legend(edge_type=RELATION if RELATION in edge_data else None)
    graph = replace(graph, node_data=node_data, graph_data=graph_data, notes=("Pajek",), legend=legend)
    direction = _find_direction([section.kind for section in linking], sizes, is_two_mode=first_kind != 0)
    return declared.finish_graph(graph, source, direction)


def _find_direction(kinds: list[str], sizes: list[int], is_two_mode: bool) -> Direction | Mask:
    """A one-mode matrix holds arcs, but a symmetric one alone is undirected. Infomap's sections give no direction."""
    used = {kind for kind, size in zip(kinds, sizes, strict=True) if size}
    if used == {"*matrix"} and not is_two_mode:
        return Direction(banner=True)
    if used and used <= {"*links", "*intra"}:
        return Direction(banner=None)
    return np.repeat([kind.startswith("*arcs") or (kind == "*matrix" and not is_two_mode) for kind in kinds], sizes)


def _read_vertices(rows: Words, count: int) -> tuple[pl.Series, Columns]:
    """A row is a number, a label, up to three coordinates and looks. Labels are the names if each node has its own."""
    nodes = rows.nodes(rows.firsts, count)
    for word in rows.firsts[~pl.Series(nodes).is_last_distinct().to_numpy()][:1]:
        raise rows.error("this vertex is listed again; give each its own number", word)
    columns: Columns = {}
    used = np.full(len(rows), 2)
    for place, axis in enumerate("xyz", 2):
        values = rows.column(place).cast(pl.Float64, strict=False).set(pl.Series(used != place), None)
        used += values.is_not_null().to_numpy()
        columns |= {axis: values} if values.count() else {}
    if list(columns) == ["x"]:  # Infomap's one number
        columns = {"weight": columns["x"]}
    thirds = rows.firsts[(used == 2) & (rows.counts > 2)] + 2
    thirds = thirds[~rows.texts(thirds - 1).str.starts_with('"').to_numpy()]  # these could be more of the label
    for word, text in zip(thirds, rows.texts(thirds), strict=True):
        if text.lower() not in SHAPES | NODE_LOOKS and not text.startswith("["):
            raise rows.error(f"expected coordinates, and found {text[:40]!r}; put a label with blanks in quotes", word)
    looks = avoid_reserved_names(_read_looks(rows, used, has_shape=True), [*columns, "label"])
    columns |= {name: infer_type(cells) for name, cells in looks.items()}
    columns = {name: spread_values(column, nodes, count) for name, column in columns.items()}
    labels = spread_values(_unquote(rows.column(1)), nodes, count)
    if declared.are_names(labels):
        return labels, columns
    return declared.number_nodes(count), ({"label": labels} if labels.count() else {}) | columns


def _read_looks(rows: Words, used: Index, has_shape: bool = False) -> Columns:
    """What follows each row's `used` words: a vertex's shape, pairs of a key and a value, and times such as `[1-5]`."""
    longer = np.flatnonzero(rows.counts > used)
    if not len(longer):
        return {}
    words = iter(_unquote(rows.texts(rows.rows(longer).after(used[longer])[0])))
    records = []
    for row in longer.tolist():
        rest = [next(words) for _ in range(rows.counts[row] - used[row])]
        record = {"time": rest.pop()} if re.fullmatch(r"\[[-\d,*]+\]", rest[-1]) else {}
        if len(rest) % 2 and not has_shape:
            raise rows.error(f"expected a weight, or keys with values, and found {rest[0][:40]!r}", rows.firsts[row])
        rest = ["shape"] * (len(rest) % 2) + rest
        records.append(record | dict(zip(rest[::2], rest[1::2], strict=True)))
    if len({key for record in records for key in record}) * len(rows) > limits.JSON_CELLS:
        raise rows.error(f"the attributes are past the limit of {limits.JSON_CELLS:,} values", rows.firsts[longer[0]])
    return {name: spread_values(column, longer, len(rows)) for name, column in from_records(records).items()}


def _read_node_values(section: Section, count: int) -> pl.Series:
    words = section.rows.after(0)[0]
    if len(words) != count:
        raise section.rows.error(f"expected a value for each of {count:,} nodes, not {len(words):,}", section.first)
    return section.rows.numbers(words)


def _read_links(section: Section, count: int, first_kind: int) -> LinkRows:
    """A head such as `*Arcs :1 "likes"` gives its links a relation."""
    rows = section.rows
    if section.kind == "*matrix":
        words, shape = rows.after(0)[0], (first_kind or count, count - first_kind)
        if len(words) != shape[0] * shape[1] or min(shape) < 0:
            raise rows.error(f"the matrix has {len(words):,} numbers, not {shape[0]} × {shape[1]}", section.first)
        values = rows.numbers(words).cast(pl.Float64).to_numpy().reshape(shape)
        row, column = np.nonzero(values)
        links = LinkRows(row, column + first_kind, values[row, column], {})
    elif section.kind.endswith("list"):
        words, owners = rows.after(1)
        links = LinkRows(rows.nodes(rows.firsts, count)[owners], rows.nodes(words, count), np.ones(len(words)), {})
    else:
        links = _read_pairs(rows, count, has_layers=section.kind == "*intra")
    if not (relation := re.search(r":\s*(\d+)\s*(.*)", " ".join(section.head))):
        return links
    names = pl.repeat(_unquote(pl.Series([relation[2] or relation[1]]))[0], len(links.source), eager=True)
    names = links.columns[RELATION].fill_null(names) if RELATION in links.columns else names
    return links._replace(columns=links.columns | {RELATION: names})


def _read_pairs(rows: Words, count: int, has_layers: bool) -> LinkRows:
    """A row is two nodes, a weight and looks. Before them stands Infomap's layer, or may stand a relation, as `2:`."""
    is_led = np.frombuffer(rows.data, np.uint8)[rows.stops[rows.firsts] - 1] == ord(":")
    is_led |= has_layers
    columns = {}
    if is_led.any():
        columns["relation"] = rows.column(0).str.strip_suffix(":").set(pl.Series(~is_led), None)
        rows = replace(rows, firsts=rows.firsts + is_led, counts=rows.counts - is_led)
    rows.require(2, "two node numbers")
    source, target = (rows.nodes(rows.firsts + side, count) for side in (0, 1))
    weight, used, longer = np.ones(len(rows)), np.full(len(rows), 2), np.flatnonzero(rows.counts > 2)
    weighted = longer[~rows.texts(rows.firsts[longer] + 2).str.contains(r"^[A-Za-z\[]").to_numpy()]
    weight[weighted], used[weighted] = rows.numbers(rows.firsts[weighted] + 2).to_numpy(), 3
    looks = avoid_reserved_names(_read_looks(rows, used), ["weight", *columns])
    return LinkRows(source, target, weight, columns | looks)


def _unquote(texts: pl.Series) -> pl.Series:
    return decode_entities(strip_quotes(texts))
