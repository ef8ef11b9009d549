"""Pajek networks: `*Vertices`, then any of `*Edges`, `*Arcs`, `*Edgeslist`, `*Arcslist` and `*Matrix`."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Floats, Index
from lspool_cli.graph.columns import Columns, gather_or_null
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables import declared
from lspool_cli.io.tables.edgerows import SIDE, Direction
from lspool_cli.io.tables.words import QUOTED_WORD, Words, is_count, strip_quotes

LINKS = ("*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix")


class Links(NamedTuple):
    source: Index
    target: Index
    weight: Floats
    directed: Index


def read(source: Source) -> Graph:
    rows = Words.of(source, "%", quotes=QUOTED_WORD).filled()
    marks = [*np.flatnonzero(rows.initials() == ord("*")).tolist(), len(rows)]
    sections = [(rows.row(start), rows.rows(slice(start + 1, stop))) for start, stop in pairwise(marks)]
    if sum(head[0].lower() == "*network" for head, _ in sections) > 1:
        raise source.error("this project holds several networks; save one of them from Pajek as a .net file")
    sections = [(head, body) for head, body in sections if head[0].lower() != "*network"]
    counts = sections[0][0][1:3] if sections and sections[0][0][0].lower() == "*vertices" else []
    if not counts or not is_count(counts[0]):
        raise source.error("expected Pajek's *Vertices and a count; if it is an edge list, use --from edgelist")
    count, first_kind = int(counts[0]), int(counts[-1]) if len(counts) > 1 and is_count(counts[1]) else 0
    limits.check_declared(count, "nodes", source.name)
    names, node_data = _vertices(sections[0][1], count)
    if first_kind:
        node_data[SIDE] = pl.Series(["row", "column"]).gather((np.arange(count) >= first_kind).astype(np.int32))

    kinds = [head[0].lower() for head, _ in sections[1:]]
    parts = [_links(head[0].lower(), body, count, first_kind) for head, body in sections if head[0].lower() in LINKS]
    links = Links(*map(np.concatenate, zip(_links("*edges", rows.rows(slice(0)), count, 0), *parts, strict=True)))
    edge_data = {} if (links.weight == 1).all() else {"weight": pl.Series(links.weight)}
    graph = declared.build_from_positions(source.name, names, links.source, links.target, edge_data)
    unread = dict.fromkeys(f"{kind} was not read" for kind in kinds if kind not in (*LINKS, "*vertices"))
    graph = replace(graph, node_data=node_data, notes=("Pajek", *unread))
    is_matrix = "*matrix" in kinds and not first_kind
    return declared.finish_graph(
        graph, source.name, source.options, Direction(banner=True) if is_matrix else links.directed > 0
    )


def _vertices(rows: Words, count: int) -> tuple[pl.Series, Columns]:
    """Labels are the names if every node has its own."""
    places = np.full(count, -1)
    places[rows.nodes(rows.firsts, count)] = np.arange(len(rows))
    labels = gather_or_null(strip_quotes(rows.column(1)), places)
    axes = {axis: rows.column(2 + n).cast(pl.Float64, strict=False) for n, axis in enumerate("xy")}
    columns = {axis: gather_or_null(column, places) for axis, column in axes.items() if axes["y"].count()}
    if declared.are_names(labels):
        return labels, columns
    return declared.number_nodes(count), ({"label": labels} if labels.count() else {}) | columns


def _links(kind: str, rows: Words, count: int, first_kind: int) -> Links:
    if kind == "*matrix":
        words, shape = rows.after(0)[0], (first_kind or count, count - first_kind)
        if len(words) != shape[0] * shape[1] or min(shape) < 0:
            raise rows.error(
                f"the matrix has {len(words):,} numbers, not {shape[0]} × {shape[1]}", rows.firsts[:1].sum()
            )
        values = rows.numbers(words).cast(pl.Float64).to_numpy().reshape(shape)
        row, column = np.nonzero(values)
        return Links(row, column + first_kind, values[row, column], np.zeros(len(row), np.int8))
    if kind.endswith("list"):
        words, owners = rows.after(1)
        source, target, weight = rows.nodes(rows.firsts, count)[owners], rows.nodes(words, count), np.ones(len(words))
    else:
        rows.require(2, "two node numbers")
        source, target = (rows.nodes(rows.firsts + side, count) for side in (0, 1))
        weight, longer = np.ones(len(rows)), np.flatnonzero(rows.counts > 2)
        longer = longer[~rows.texts(rows.firsts[longer] + 2).str.contains("^[A-Za-z]").to_numpy()]  # else its looks
        weight[longer] = rows.numbers(rows.firsts[longer] + 2).to_numpy()
    return Links(source, target, weight, np.full(len(source), kind.startswith("*arcs"), np.int8))
