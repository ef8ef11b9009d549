"""The first pass: reads the parts of an edge table, numbers the nodes, and leaves the edges in scratch files."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.errors import LspoolError
from lspool_cli.disk.edges import EdgeRuns, save_run
from lspool_cli.disk.numbering import Keys, KeyTable
from lspool_cli.disk.passes import Passes
from lspool_cli.disk.scratch import Stored
from lspool_cli.io.tables.edges import EdgeRows, Tally, take_edges
from lspool_cli.io.tables.layout import Layout
from lspool_cli.io.tables.parts import Part, Piece, shift_errors
from lspool_cli.io.tables.table import join_cells
from lspool_cli.io.values import MARKERS, blank_words

PROBE = pl.Series(["any text"])  # shows whether two machines hash alike


@dataclass(frozen=True)
class EdgeTable:
    """The files of a table, and what their columns mean."""

    parts: Sequence[Part]
    layout: Layout

    @property
    def rows(self) -> int:
        """An estimate, unless the parts are Parquet."""
        return sum(part.rows for part in self.parts)

    def list_pieces(self, rows: int) -> list[tuple[Layout, Piece]]:
        return [(self.layout, piece) for part in self.parts for piece in part.cut(rows)]


def read_edges(layout: Layout, piece: Piece, rows: int) -> Iterator[EdgeRows]:
    """A piece's edges, about this many at a time."""
    with shift_errors(piece.count_lines_above):
        for table in piece.read(rows):
            found = take_edges(table, layout)
            if found.weight is not None and found.weight.min(initial=0) < 0:
                cause = "a negative weight needs the whole graph in memory; allow more with --memory"
                raise found.error(cause, int(found.weight.argmin()))
            yield found


def list_ids(rows: EdgeRows) -> pl.Series:
    """The starts, and then the stops. A row that only names a node has it at both ends."""
    return join_cells([rows.starts, rows.stops.fill_null(rows.starts) if rows.stops.has_nulls() else rows.stops])


class Parsed(NamedTuple):
    stored: Stored  # the two words of the ids' keys, which rows are edges, and any weights, tags and text of the ids
    two_way: frozenset[bool]
    tally: Tally
    probe: int


class Numbered(NamedTuple):
    edges: EdgeRuns
    tags: list[Stored]  # for each run, a hash of each edge's attributes if it has any
    names: pl.Series
    greatest_weight: float
    two_way: frozenset[bool]  # what the edges' column of ways says
    tally: Tally


def read_onto_disk(passes: Passes, table: EdgeTable, likely_nodes: int, most_nodes: int) -> Numbered:
    """The tasks parse, and this process numbers what they found. The nodes get the order that they have in memory."""
    passes.begin("reading", table.rows)
    size = passes.budget.task_edges
    tasks = [(*piece, passes.name_file()) for piece in table.list_pieces(size)]
    known, runs, tags, names, greatest, found = KeyTable(likely_nodes), [], [], [], 0.0, list[Parsed]()
    for parsed in (each for several in passes.map(partial(_parse_piece, size), tasks) for each in several):
        keys, checks, is_edge, weight, tag, text = parsed.stored.load()
        parsed.stored.delete()
        if len(checks) + len(tag) and parsed.probe != PROBE.hash(1)[0]:
            raise LspoolError("the workers hash text otherwise than this machine; install one version of Polars on all")
        before = known.count
        numbers = known.number(Keys(keys, checks))
        if known.count > most_nodes:
            raise LspoolError(f"it has over {most_nodes:,} nodes, too many for the memory; allow more with --memory")
        new, mention = np.flatnonzero(numbers >= before), np.empty(known.count - before, np.int64)
        mention[numbers[new] - before] = new
        ids = (
            _unpack(text).gather(mention // 2 + mention % 2 * (len(keys) // 2))
            if len(text)
            else pl.Series(keys[mention])
        )
        names.append(_unpack(_pack(ids)).cast(pl.String))
        source, target = (numbers[end::2][is_edge] if len(is_edge) else numbers[end::2] for end in (0, 1))
        runs.append(save_run(passes.name_file(), source, target, weight if len(weight) else None))
        tags += [Stored.save(passes.name_file(), [tag])] if list_tagged(table.layout) else []
        greatest, found = max(greatest, weight.max(initial=0)), [*found, parsed]
    two_way = frozenset[bool]().union(*(each.two_way for each in found))
    tally = Tally.add_up([each.tally for each in found])
    return Numbered(EdgeRuns(runs, known.count), tags, pl.concat(names, rechunk=True), greatest, two_way, tally)


def list_tagged(layout: Layout) -> list[str]:
    """The attributes that tell an edge from its mirror, although they are not kept on disk."""
    return [name for name in layout.attributes if name not in layout.direction.unmirrored]


def _spell_alike(cells: pl.Series) -> pl.Series:
    """One text for each value, whatever type its piece has: 1 is 1.0, and NA is empty."""
    texts = blank_words(cells.cast(pl.String), MARKERS)
    return texts.str.replace(r"^(-?\d+\.\d*?)0+$", "${1}").str.replace(r"^(-?\d+)\.$", "${1}")


def _parse_piece(size: int, task: tuple[Layout, Piece, Path]) -> list[Parsed]:
    (layout, piece, path), found = task, list[Parsed]()
    for rows in read_edges(layout, piece, size):
        ids, is_edge = list_ids(rows), rows.stops.is_not_null().to_numpy()
        keys, edges = Keys.of(ids), slice(None) if is_edge.all() else is_edge
        tagged = pl.DataFrame(
            {name: _spell_alike(rows.columns[name]) for name in list_tagged(layout) if name in rows.columns}
        )
        arrays = [
            *(np.column_stack(np.split(words, 2)).ravel() for words in keys),  # row by row
            is_edge[: 0 if is_edge.all() else None],
            np.zeros(0) if rows.weight is None else rows.weight[edges],
            tagged.hash_rows().to_numpy()[edges] if tagged.width else np.zeros(0),
            _pack(ids) if len(keys.checks) else np.zeros(0, np.uint8),
        ]
        two_way = frozenset(() if rows.two_way is None else np.unique(rows.two_way[edges]).tolist())
        found.append(
            Parsed(Stored.save(path.with_suffix(f".{len(found)}"), arrays), two_way, rows.tally, PROBE.hash(1)[0])
        )
    return found


def _pack(column: pl.Series) -> np.ndarray:
    """The oldest layout holds only the column's own text, and not all that it was gathered from."""
    buffer = io.BytesIO()
    column.to_frame().write_ipc(buffer, compression="uncompressed", compat_level=pl.CompatLevel.oldest())
    return np.frombuffer(buffer.getbuffer(), np.uint8)


def _unpack(packed: np.ndarray) -> pl.Series:
    return pl.read_ipc(packed.tobytes()).to_series()
