"""The ways in which a table's rows arrive: from one file or several parts, held in memory or read piece by piece.

All of them end in `Rows`, so whatever reads the table cannot tell how it was cut.
"""

import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, repeat
from pathlib import PurePath
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import polars as pl

from lspool_cli.core.errors import LspoolError
from lspool_cli.core.machine import core_count
from lspool_cli.core.threads import in_parallel, open_threads
from lspool_cli.io.files.source import COMPRESSIONS, Source, count_lines, no_such_file
from lspool_cli.io.tables import parquet
from lspool_cli.io.tables.delimited import MOST_NUMBERS, SAMPLE_BYTES, Dialect, find_dialect, split_text
from lspool_cli.io.tables.table import TITLE_ROWS, Header, Table, join_tables

TOP_ROWS, TOP_CELLS = 5000, 500_000  # the most that a table's layout is judged by
TOP_BYTES = 1 << 17  # what is first read of a file on disk
PIECE_BYTES = 1 << 22  # of a text in memory
QUOTED_LINES = 1000  # how far the end of a piece moves on, to get out of a quoted cell
NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"

Constants = dict[str, str | None]


@dataclass(frozen=True)
class Rows:
    """A whole table, whose pieces can be gone through again and again."""

    read: Callable[[], Iterable[Table]]
    openings: Sequence[Table]  # the first rows of each file
    estimate: int  # of the count of rows

    @classmethod
    def of(cls, files: Sequence[Sequence[Table]]) -> "Rows":
        """From the pieces of each file."""
        pieces = list(chain(*files))
        return cls(lambda: pieces, [file[0] for file in files], sum(map(len, pieces)))

    @cached_property
    def top(self) -> Table:
        """The first rows, wherever the pieces end."""
        pieces, count, most = [], 0, TOP_ROWS
        for piece in self.read():
            most = most if count else min(TOP_ROWS, max(TOP_CELLS // max(len(piece.cells), 1), 2 * TITLE_ROWS))
            pieces.append(piece.top(most - count))
            if (count := count + len(piece)) >= most:
                break
        return join_tables(pieces)

    def under(self, header: Header) -> "Rows":
        return Rows(lambda: (piece.under(header) for piece in self.read()), self.openings, self.estimate)

    def count_mentions(self, names: Iterable[str], columns: Sequence[int], header: Header) -> Iterator[dict[str, int]]:
        """How often each of a few names is in these columns: a running total, after each piece under this header."""
        counts = dict.fromkeys(names, 0)
        wanted = pl.Series(list(counts), dtype=pl.String)
        for piece in self.under(header).read():
            for cells in map(piece.column, columns):
                values = wanted.cast(cells.dtype, strict=False) if cells.dtype.is_integer() else wanted
                cells = cells.cast(values.dtype)
                for name, count in cells.filter(cells.is_in(values.implode())).alias("").value_counts().rows():
                    counts[str(name)] = counts.get(str(name), 0) + count
            yield dict(counts)


def split_sources(sources: Sequence[Source], are_parts: bool = False) -> Rows:
    """Files that are held in memory. `are_parts` is --one-graph."""
    sources = list(map(_make_cuttable, sources))

    def split(file: tuple[Source, Dialect | None, Constants]) -> list[Table]:
        source, dialect, constants = file
        if dialect is None:
            return [replace(parquet.read_parquet(source), constants=constants)]
        # A short first piece takes the header, so that the others may be all numbers. Wide rows need long pieces.
        width = max(dialect.widths, default=0)
        sizes = chain([SAMPLE_BYTES] * (width <= MOST_NUMBERS), repeat(PIECE_BYTES * (1 + width // 100)))
        chunks = _cut_text(io.BytesIO(source.data), sizes)
        with open_threads(core_count()) if len(source.data) > PIECE_BYTES else nullcontext(map) as mapper:
            tables = list(_split_chunks(chunks, source, dialect, mapper=mapper))
        return [replace(table, constants=constants) for table in tables or [split_text(source, dialect)]]

    files = zip(sources, _find_dialects(sources), _find_constants(sources, are_parts), strict=True)
    return Rows.of(in_parallel(split, list(files)))


def _find_constants(sources: Sequence[Source], are_parts: bool) -> list[Constants]:
    """The columns that the folders of each part stand for, such as relation=likes/."""
    found = [_list_partitions(source.name) if are_parts else {} for source in sources]
    for source, constants in zip(sources, found, strict=True):
        if source.data and list(constants) != list(found[0]):
            raise source.error(f"its folders do not name the same columns as those of {sources[0].name}")
    return found


def _list_partitions(path: str) -> Constants:
    pairs = (map(unquote, folder.split("=", 1)) for folder in PurePath(path).parent.parts if "=" in folder[1:])
    return {name: None if value in ("", NO_PARTITION) else value for name, value in pairs}


def _make_cuttable(source: Source) -> Source:
    """Text is cut at its line feeds, so it must have them, in UTF-8."""
    start = source.data[:SAMPLE_BYTES]
    if start.startswith(parquet.SIGNATURE) or not (source.options.encoding or b"\0" in start or b"\n" not in start):
        return source
    return replace(source, data=source.lines(), options=replace(source.options, encoding=None))


def _find_dialects(sources: Sequence[Source]) -> list[Dialect | None]:
    """The parts of a table share a dialect, unless one shows that it has another separator. Parquet has none."""
    starts = {
        n: _take_start(source) for n, source in enumerate(sources) if not source.data.startswith(parquet.SIGNATURE)
    }
    shared = find_dialect(b"".join(starts.values()) or b"\n")
    first_lines = {re.sub(rb"[\t;,|]", b",", start.partition(b"\n")[0]) for start in starts.values() if start.strip()}

    def choose(start: bytes) -> Dialect:
        may_differ = len(starts) > 1 and (len(first_lines) == 1 or shared.separator.encode() not in start)
        return own if may_differ and (own := find_dialect(start)).separator not in (" ", shared.separator) else shared

    return [choose(starts[number]) if number in starts else None for number in range(len(sources))]


def _take_start(source: Source) -> bytes:
    return replace(source, data=source.data[: source.data.find(b"\n", SAMPLE_BYTES) + 1 or None]).lines()


def _split_chunks(
    chunks: Iterable[bytes], source: Source, dialect: Dialect, opens_file: bool = True, mapper: Callable[..., Any] = map
) -> Iterator[Table]:
    """A table for each chunk of whole rows. Lines count from the first chunk."""

    def split(chunk: bytes) -> tuple[Table, int]:
        table = split_text(replace(source, data=chunk), dialect)
        return table, len(table) if isinstance(table.lines, range) else count_lines(chunk)

    above = 0
    with shift_errors(lambda: above):
        for table, count in mapper(split, chunks):
            lines = table.lines
            lines = range(above + 1, above + count + 1) if isinstance(lines, range) else lines + above
            yield replace(table, lines=lines, opens_file=opens_file and not above)
            above += count


def _cut_text(file: IO[bytes], sizes: Iterable[int], stop: float = np.inf) -> Iterator[bytes]:
    """The rows that start before the byte `stop`, in chunks of about these sizes."""
    for size in sizes:
        if file.tell() >= stop or not (data := file.read(int(min(size, stop - file.tell())))):
            return
        pieces = [data, b"" if data.endswith(b"\n") else file.readline()]
        quotes = sum(piece.count(b'"') for piece in pieces if b'"' in piece)
        while quotes % 2 and len(pieces) <= QUOTED_LINES and file.tell() < stop and (line := file.readline()):
            pieces, quotes = [*pieces, line], quotes + line.count(b'"')
        yield b"".join(pieces)


@contextmanager
def shift_errors(count_lines_above: Callable[[], int]) -> Iterator[None]:
    """Turns an error's line in a piece of text into its line in the file."""
    try:
        yield
    except LspoolError as error:
        error.line = error.line and error.line + count_lines_above()
        raise


class Part(NamedTuple):
    """A file that stays on disk."""

    source: Source  # without its data
    dialect: Dialect | None  # None for Parquet
    constants: Constants
    rows: int  # exact for Parquet, and estimated for text
    size: int | None  # in bytes of text or rows of Parquet; None for text that can be read only from its start
    row_size: float  # in the same unit
    group_bytes: int = 0  # of a row group of Parquet

    def cut(self, rows: int) -> list["Piece"]:
        """Pieces of about this many rows at most, or one for the whole of a compressed file."""
        if not self.size:
            return [Piece(self, 0, np.inf if self.dialect else 0)]
        step = -(-self.size // -(-self.size // int(rows * self.row_size)))
        return [Piece(self, start, min(start + step, self.size)) for start in range(0, self.size, step)]


class Piece(NamedTuple):
    """The rows that start in a stretch of a part."""

    part: Part
    start: int
    stop: float

    def read(self, rows: int) -> Iterator[Table]:
        """Tables of about this many rows at most. Their lines count from the piece's first."""
        return (replace(table, constants=self.part.constants) for table in self._split(rows))

    def _split(self, rows: int) -> Iterator[Table]:
        source, dialect = self.part.source, self.part.dialect
        if dialect is None:
            yield parquet.read_stretch(source.name, self.start, int(self.stop) - self.start)
            return
        with _open_bytes(source.name) as (file, _):
            if self.start:
                file.seek(self.start - 1)
                file.readline()
            chunks = _cut_text(file, repeat(int(rows * self.part.row_size)), self.stop)
            yield from _split_chunks(chunks, source, dialect, opens_file=not self.start)

    def count_lines_above(self) -> int:
        with _open_bytes(self.part.source.name) as (file, _):
            blocks = (file.read(min(1 << 22, self.start - 1 - done)) for done in range(0, self.start - 1, 1 << 22))
            return sum(block.count(b"\n") for block in blocks) + bool(self.start)


def read_start(path: str) -> bytes:
    with _open_bytes(path) as (file, _):
        return file.read(TOP_BYTES)


def survey_parts(files: Sequence[Source], are_parts: bool) -> tuple[list[Part], Rows]:
    """For files that stay on disk, and whose `data` is what `read_start` gives."""
    for file in files:
        is_text = len(file.data) == TOP_BYTES and not file.data.startswith(parquet.SIGNATURE)
        if is_text and (b"\n" not in file.data[TOP_BYTES // 2 :] or b"\0" in file.data):
            raise file.error("it cannot be read in pieces; save it as Parquet, or as UTF-8 text with line feeds")
    parts = list(map(_survey_part, files, _find_dialects(files), _find_constants(files, are_parts)))

    def read(parts: Sequence[Part], rows: int) -> Iterator[Table]:
        for part in parts:
            for piece in part.cut(rows) if part.dialect is None else [Piece(part, 0, np.inf)]:
                yield from piece.read(rows)

    openings = [table for part in parts if (table := next(read([part], 2 * TITLE_ROWS), None)) is not None]
    return parts, Rows(lambda: read(parts, TOP_ROWS), openings, sum(part.rows for part in parts))


def _survey_part(file: Source, dialect: Dialect | None, constants: Constants) -> Part:
    source = replace(file, data=b"")
    if dialect is None:
        with parquet.explain_damage(file.name):
            rows = parquet.scan_file(file.name).select(pl.len()).collect().item()
        return Part(
            source,
            None,
            constants,
            rows,
            rows,
            1,
            os.path.getsize(file.name) // parquet.count_row_groups(file.name, rows),
        )
    with _open_bytes(file.name) as (content, packed):
        packing = len(content.read(8 * TOP_BYTES)) / max(packed.tell(), 1)
        has_long_cells = b'"' in file.data and any(line.count(b'"') % 2 for line in file.data.split(b"\n")[:-1])
        can_seek = content is packed and len(file.data) == TOP_BYTES and not has_long_cells  # of several lines
    row_size, size = max(len(file.data), 1) / max(file.data.count(b"\n"), 1), os.path.getsize(file.name)
    return Part(source, dialect, constants, int(size * packing / row_size), size if can_seek else None, row_size)


@contextmanager
def _open_bytes(path: str) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The file's content, and the file itself, which differs from it if it is compressed."""
    try:
        with open(path, "rb") as packed:
            opener = next((opener for magic, opener in COMPRESSIONS.items() if re.match(magic, packed.peek(16))), None)
            yield opener(packed) if opener else packed, packed
    except FileNotFoundError:
        raise no_such_file(path) from None
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or "the compressed data is truncated or corrupt"
        raise LspoolError(f"cannot be read: {cause}", path) from None
