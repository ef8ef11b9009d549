"""Decides, before any work starts, whether a graph is pooled in memory, pooled on disk or refused."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.coarsen.settings import Settings
from lspool_cli.core import limits
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.core.threads import Mapper
from lspool_cli.disk.budget import FILE_FACTOR, FIXED_BYTES, Budget, Needs, Size, spell_size
from lspool_cli.disk.numbering import Keys
from lspool_cli.disk.reading import EdgeTable, list_ids, read_edges
from lspool_cli.io.files.source import Source
from lspool_cli.io.reading import find_table_format
from lspool_cli.io.tables.layout import Layout, find_layout
from lspool_cli.io.tables.matrices import as_matrix
from lspool_cli.io.tables.parts import TOP_ROWS, Piece, Rows, read_start, survey_parts
from lspool_cli.io.tables.reading import suggest_options
from lspool_cli.io.tables.table import Question
from lspool_cli.options.choices import DEFAULT_METHOD, DEFAULT_PURPOSE
from lspool_cli.options.reading import ReadOptions

# The options of `pool` that work on disk, with the values that they may have there. None allows any.
ON_DISK: dict[str, tuple[str, ...] | None] = dict.fromkeys(["nodes", "seed", "aggregate", "target"]) | {
    "method": (DEFAULT_METHOD,),
    "preserve": (DEFAULT_PURPOSE,),
    "small_components": ("keep", "merge"),
}
SKETCH = 4096  # least hashes, from which the count of distinct ids follows to within 2% or so
MARGIN = 1.08  # on an estimated count of nodes
GROUP_FACTOR = 2  # Polars holds a whole row group of Parquet, packed, to read any of its rows; two tasks run at once
SMALL_GROUP_BYTES = 4 << 20  # the fixed allowance of a run covers this much
INLINE_BYTES = 12  # of a name; Polars needs no more memory for one up to this length


class DiskRun(NamedTuple):
    """A run on disk."""

    table: EdgeTable
    format: str
    budget: Budget  # with the likely count of nodes
    most_nodes: int
    notes: tuple[str, ...]


class DiskRequest(NamedTuple):
    """What a run that may go to disk was asked for."""

    reading: ReadOptions
    settings: Settings
    wants_scores: bool
    scratch: str | None


def decide(
    paths: Sequence[str], are_parts: bool, request: DiskRequest, budget: Budget, mapper: Mapper
) -> DiskRun | None:
    """None if the graph fits in memory. The table is read through, with `mapper`, only if its size is in doubt."""
    reading, settings, wants_scores, _ = request
    try:
        format, table = survey_table(paths, are_parts, reading)
    except LspoolError as error:  # if it fits, the reader of whole files has the last word
        if (needed := FIXED_BYTES + FILE_FACTOR * sum(map(os.path.getsize, paths))) <= budget.memory:
            return None
        whole = f"read whole, the input needs at least {spell_size(needed)}, and {spell_size(budget.memory)} is allowed"
        raise LspoolError(f"{error.cause} ({whole})", error.file, error.line) from None

    needs = _list_needs(table, reading, settings, budget)
    obstacle = _find_obstacle(settings, wants_scores, table, reading)
    least = Size(table.rows, 0, False, 0)
    try:
        size = _guess_size(table)
        least = size._replace(nodes=0)
        is_in_doubt = needs.fit_in_memory(least, budget) or (not obstacle and needs.on_disk(size) > budget.memory)
        if is_in_doubt and not needs.fit_in_memory(size, budget):
            size = least = _count_items(table, size, budget, mapper)
    except LspoolError:
        if needs.fit_in_memory(least, budget):
            return None
        raise
    if needs.fit_in_memory(size, budget):
        return None

    allowed = spell_size(budget.memory)
    if obstacle:
        what, remedy = obstacle
        amount = f"{'about' if least.nodes else 'at least'} {spell_size(needs.in_memory(least))}"
        raise LspoolError(f"{what} needs {amount} of memory for the whole graph, and {allowed} is allowed; {remedy}")
    if size.nodes > MARGIN * limits.GRAPH_ITEMS:
        raise LspoolError(f"its {size.nodes:,} or so nodes are past the limit of {limits.GRAPH_ITEMS:,}")
    if needs.on_disk(size) > budget.memory:
        amount = spell_size(needs.on_disk(size))
        raise LspoolError(f"even with its edges on disk, its nodes need --memory {amount}, and {allowed} is allowed")
    reserved = GROUP_FACTOR * max(max(part.group_bytes for part in table.parts) - SMALL_GROUP_BYTES, 0)
    if needs.on_disk(size) + 2 * reserved > budget.memory:
        amount = spell_size(needs.on_disk(size) + 2 * reserved)
        raise LspoolError(
            f"its row groups need --memory {amount}, and {allowed} is allowed; or save it with smaller ones"
        )
    budget = replace(budget, nodes=size.nodes, reserved=reserved)
    notes = [f"the edges waited on disk, because the graph does not fit in {allowed} of memory"]
    notes += [f"on disk, the edges' {list_names(others)} were not read"] if (others := table.layout.attributes) else []
    most_nodes = min(int(MARGIN * needs.count_most_nodes(size, budget)), limits.GRAPH_ITEMS)
    return DiskRun(table, format, budget, most_nodes, tuple(notes))


def survey_table(paths: Sequence[str], are_parts: bool, reading: ReadOptions) -> tuple[str, EdgeTable]:
    """The format and the layout of an edge table that stays on disk. `are_parts` is --one-graph."""
    starts = [Source(path, read_start(path), reading, Path(path)) for path in paths]
    format, (parts, rows) = find_table_format(starts), survey_parts(starts, are_parts)
    try:
        if as_matrix(Rows.of([[rows.top]]), reading):
            raise LspoolError("a matrix cannot be read in pieces", paths[0])
        return format.name, EdgeTable(parts, find_layout(rows, reading))
    except Question as question:
        raise suggest_options(question, rows, reading) from None


def _list_needs(table: EdgeTable, reading: ReadOptions, settings: Settings, budget: Budget) -> Needs:
    layout = table.layout
    return Needs(
        further_columns=len(layout.places),
        keeps_many=not (settings.is_natural or (settings.nodes and settings.nodes[0] ** 2 < table.rows)),
        has_attributes=bool(reading.node_table or layout.sides),
        node_table_bytes=sum(os.path.getsize(path) for path in reading.node_table or () if os.path.isfile(path)),
        is_strict=budget.is_stated,
    )


def _find_obstacle(
    settings: Settings, wants_scores: bool, table: EdgeTable, reading: ReadOptions
) -> tuple[str, str] | None:
    """What keeps the run from going to disk, and the way out."""
    options, layout = settings.options, table.layout
    for name, value in options.given().items():
        if name == "ratio":
            return "--ratio", "ask for a count of clusters with --nodes, which works on disk"
        if name not in ON_DISK or value not in (ON_DISK[name] or [value]):
            return f"{options.flag(name)}{f' {value}' if name in ON_DISK else ''}", "leave it out, to pool on disk"
    if not options.nodes:
        return "halving it", "ask for a count of clusters with --nodes, which works on disk"
    if wants_scores:
        return "--scores", "leave it out, to pool on disk"
    if layout.sides and not options.preserve:
        return "finding the roles in a two-mode table", f"--preserve {DEFAULT_PURPOSE} works on disk"
    if layout.cost:
        return f"finding routes by {layout.cost}", "--weight-column none pools it on disk without them"
    if layout.owner:
        return "a dataset of graphs", "pool its graphs as files of their own"
    if layout.attributes and not reading.columns:
        ends = ",".join(str(end + 1) for end in layout.ends)
        return (
            f"keeping the edges' {list_names(layout.attributes)}",
            f"add --columns {ends} to pool on disk without that",
        )
    return None


def _guess_size(table: EdgeTable) -> Size:
    """From the table's start, middle and end. It takes the most nodes that ids like these could stand for."""
    pieces = table.list_pieces(max(TOP_ROWS, table.rows // 10_000))
    chosen = dict.fromkeys([0, len(pieces) // 2, len(pieces) - 1])
    rows = (next(read_edges(*pieces[place], TOP_ROWS), None) for place in chosen)
    samples = [list_ids(each) for each in rows if each is not None and len(each.starts)]
    keys = [Keys.of(ids) for ids in samples]
    if any(len(each.checks) for each in keys):
        lengths = np.concatenate([ids.cast(str).str.len_bytes().to_numpy() for ids in samples])
        return Size(table.rows, 2 * table.rows, True, float((lengths * (lengths > INLINE_BYTES)).mean()))
    greatest = max(max(int(each.keys.max()), -2 * int(each.keys.min())) for each in keys)
    is_known = table.parts[-1].size is not None and greatest < 2 * table.rows  # a compressed file hides its end
    return Size(table.rows, int(MARGIN * greatest) + 1 if is_known else 2 * table.rows, greatest > 4 * table.rows, 0)


def _count_items(table: EdgeTable, guess: Size, budget: Budget, mapper: Mapper) -> Size:
    """Counts the edges, and estimates the distinct ids from the least of their hashes."""
    edges, least = 0, np.zeros(0, np.uint64)
    for count, hashes in mapper(partial(_sketch_piece, budget.task_edges), table.list_pieces(budget.task_edges)):
        edges, least = edges + count, np.union1d(least, hashes)[:SKETCH]
    nodes = len(least) if len(least) < SKETCH else int(MARGIN * SKETCH * 2.0**64 / float(least[-1]))
    return guess._replace(edges=edges, nodes=nodes)


def _sketch_piece(size: int, task: tuple[Layout, Piece]) -> tuple[int, np.ndarray]:
    edges, least = 0, np.zeros(0, np.uint64)
    for rows in read_edges(*task, size):
        hashes = pl.Series(Keys.of(list_ids(rows)).keys).hash().unique().bottom_k(SKETCH).to_numpy()
        edges, least = edges + rows.stops.count(), np.union1d(least, hashes)[:SKETCH]
    return edges, least
