"""The first pass: reads the parts of an edge table, numbers the nodes, and leaves the edges in scratch files."""

import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index, inverse_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.disk.edges import EdgeRuns, save_run
from lspool_cli.disk.numbering import Keys, KeyTable, look_up
from lspool_cli.disk.passes import Passes, Shared
from lspool_cli.disk.scratch import Stored
from lspool_cli.graph.sorting import order_names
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
    edges: Stored  # the sources, the targets and any weights. An end that is the i-th new node has the number −1 − i
    new: Stored  # of the nodes that were not known yet: the two words of their keys, and their ids
    tags: Stored | None
    greatest_weight: float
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
    """The nodes are numbered in the order of their names."""
    names, found, numbers = _collect_nodes(passes, table, likely_nodes, most_nodes)
    order = order_names(names)
    passes.begin("numbering the nodes", table.rows / 4)
    tasks = [(parsed.edges, new, passes.name_file()) for parsed, new in zip(found, numbers, strict=True)]
    with passes.share(inverse_of(order)) as place:
        runs = list(passes.map(partial(_number_ends, place), tasks))
    for stored in *numbers, *(parsed.edges for parsed in found):
        stored.delete()
    return Numbered(
        EdgeRuns(runs, len(names)),
        [parsed.tags for parsed in found if parsed.tags],
        names.gather(order),
        max((parsed.greatest_weight for parsed in found), default=0),
        frozenset[bool]().union(*(parsed.two_way for parsed in found)),
        Tally.add_up([parsed.tally for parsed in found]),
    )


def _collect_nodes(
    passes: Passes, table: EdgeTable, likely_nodes: int, most_nodes: int
) -> tuple[pl.Series, list[Parsed], list[Stored]]:
    """The names as they are met, the runs of rows, and the numbers of each run's new nodes.

    The tasks of a turn look their ids up among those of the earlier turns. This process sees only the new ones.
    """
    passes.begin("reading", table.rows)
    size, known = passes.budget.task_edges, KeyTable(likely_nodes)
    names, found, numbers = list[pl.Series](), list[Parsed](), list[Stored]()
    for turn, share in passes.list_turns([(*piece, passes.name_file()) for piece in table.list_pieces(size)]):
        with ExitStack() as stack:
            shared = [stack.enter_context(passes.share(array)) for array in known.list_arrays()]
            found += chain.from_iterable(passes.map(partial(_parse_piece, size, shared), turn, share))
        for parsed in found[len(numbers) :]:
            (keys, checks, ids), before = parsed.new.load(), known.count
            parsed.new.delete()
            if (len(checks) or parsed.tags) and parsed.probe != PROBE.hash(1)[0]:
                raise LspoolError(
                    "the workers hash text otherwise than this machine; install one version of Polars on all"
                )
            numbers.append(Stored.save(passes.name_file(), [new := known.number(Keys(keys, checks))]))
            if known.count > most_nodes:
                raise LspoolError(
                    f"it has over {most_nodes:,} nodes, too many for the memory; allow more with --memory"
                )
            names.append(_unpack(_pack(_unpack(ids).filter(new >= before))).cast(pl.String))
    return pl.concat(names), found, numbers


def _number_ends(place: Shared, task: tuple[Stored, Stored, Path]) -> Stored:
    (source, target, *weight), (new,) = task[0].load(), task[1].load()
    for ends in source, target:
        is_new = ends < 0
        ends[is_new] = new.take(-1 - ends[is_new])
    return Stored.save(task[2], [place().take(source), place().take(target), *weight])


def list_tagged(layout: Layout) -> list[str]:
    """The attributes that tell an edge from its mirror, although they are not kept on disk."""
    return [name for name in layout.attributes if name not in layout.direction.unmirrored]


def _spell_alike(cells: pl.Series) -> pl.Series:
    """One text for each value, whatever type its piece has: 1 is 1.0, and NA is empty."""
    texts = blank_words(cells.cast(pl.String), MARKERS)
    return texts.str.replace(r"^(-?\d+\.\d*?)0+$", "${1}").str.replace(r"^(-?\d+)\.$", "${1}")


def _parse_piece(size: int, known: Sequence[Shared], task: tuple[Layout, Piece, Path]) -> list[Parsed]:
    layout, piece, path = task
    table, runs = [array() for array in known], enumerate(read_edges(layout, piece, size))
    return [_save_rows(rows, layout, table, path.with_name(f"{path.name}-{number}")) for number, rows in runs]


def _save_rows(rows: EdgeRows, layout: Layout, known: Sequence[Index], path: Path) -> Parsed:
    ids, is_edge = list_ids(rows), rows.stops.is_not_null().to_numpy()
    keys, edges = Keys.of(ids), slice(None) if is_edge.all() else is_edge
    numbers, own = look_up(known, keys), KeyTable(0)
    unknown = np.flatnonzero(numbers < 0)
    new = own.number(keys.take(unknown))
    numbers[unknown], mention = -1 - new, np.empty(own.count, np.int64)
    mention[new] = unknown
    source, target = (ends[edges] for ends in np.split(numbers, 2))
    weight = None if rows.weight is None else rows.weight[edges]
    tagged = pl.DataFrame(
        {name: _spell_alike(rows.columns[name]) for name in list_tagged(layout) if name in rows.columns}
    )
    tags = [tagged.hash_rows().to_numpy()[edges] if tagged.width else np.zeros(0)]
    return Parsed(
        save_run(path, source, target, weight),
        Stored.save(path.with_suffix(".new"), [*keys.take(mention), _pack(ids.gather(mention))]),
        Stored.save(path.with_suffix(".tags"), tags) if list_tagged(layout) else None,
        0.0 if weight is None else float(weight.max(initial=0)),
        frozenset(() if rows.two_way is None else np.unique(rows.two_way[edges]).tolist()),
        rows.tally,
        PROBE.hash(1)[0],
    )


def _pack(column: pl.Series) -> np.ndarray:
    """The oldest layout holds only the column's own text, and not all that it was gathered from."""
    buffer = io.BytesIO()
    column.to_frame().write_ipc(buffer, compression="uncompressed", compat_level=pl.CompatLevel.oldest())
    return np.frombuffer(buffer.getbuffer(), np.uint8)


def _unpack(packed: np.ndarray) -> pl.Series:
    return pl.read_ipc(packed.tobytes()).to_series()
