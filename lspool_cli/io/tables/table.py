"""Rows of cells, from text, Parquet or a workbook."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.core.threads import in_parallel
from lspool_cli.graph.columns import Columns, plain
from lspool_cli.io.values import EITHER_MARK, MISSING, NUMBER, infer_type, names_of

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
TITLE_ROWS = 10  # how far down a header is looked for
SAMPLE_ROWS = 200  # enough to see what kind of value a column holds
MOST_COLUMNS = 50  # whose values are looked at
THREADED_ROWS = 5000
TOTAL = r"(?i)(?:grand )?(?:totals?|totale|totaal|sum|summe|somme|suma|gesamt\w*|合计|合計|итого):?"
SPELT_NUMBER = re.compile(rf"(?i)−?{NUMBER}|[-+−]?\d+(?:[ \u00a0\u202f'’.,]\d{{3}})+(?:[.,]\d+)?|-?inf|nan")


Answer = Mapping[str, Any]  # some of the `ReadOptions`


class Question(LspoolError):
    """The table can be read in several ways, or in none without an option. Each answer is one of the ways."""

    def __init__(
        self, cause: str, file: object = None, line: int | None = None, answers: Sequence[Answer] = ()
    ) -> None:
        super().__init__(cause, file, line)
        self.answers = answers


class Header(NamedTuple):
    """What stands above a table's rows."""

    names: Sequence[str] = ()  # of the columns, if they have any
    preamble: Sequence[list[str]] = ()  # the rows that hold those names, and any titles
    keeps_marked: bool = False  # whether a row that starts with # or % may be data
    numeric: Sequence[int] = ()  # the columns in which such a row must then have numbers


@dataclass(frozen=True, eq=False)
class Table:
    """A table, or a piece of one. An empty cell is null, and empty rows are left out."""

    name: str
    cells: list[pl.Series]
    lines: Index | range  # each row's line in the file
    kind: str  # for the summary, such as "comma-separated"
    comments: Sequence[str] = ()  # those above the first row
    separator: str = ""  # of text
    names: Sequence[str] = ()  # of the columns, once the header is no longer among the rows
    marked: pl.Series | None = None  # the rows that start with # or %, and may be comments
    is_typed: bool = False  # whether the file states its columns' names and types
    has_dicts: bool = False  # whether the third cell is a Python dictionary, as NetworkX writes it
    comment_count: int = 0  # of the marked rows that were left out, where no comment is the header
    strays: int = 0  # cells beside the table, which were left out
    opens_file: bool = True  # whether it starts at the top of its file
    constants: Mapping[str, str | None] = field(default_factory=dict)  # columns that the file's folders stand for

    @classmethod
    def of_frame(cls, name: str, frame: pl.DataFrame, kind: str) -> "Table":
        cells = [plain(column).fill_nan(None) if column.dtype.is_float() else plain(column) for column in frame]
        return cls(name, cells, range(1, frame.height + 1), kind, names=frame.columns, is_typed=True)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def has_header(self) -> bool:
        return any(self.names[:2])

    @cached_property
    def width(self) -> int:
        """Up to the last column that has a name or a value."""
        filled = (place for place in range(len(self.cells), 0, -1) if self.cells[place - 1].count())
        return max(len(self.names), next(filled, 0))

    def row(self, number: int) -> list[str]:
        """A row's cells, up to its last filled one."""
        cells = ["" if (cell := column[number]) is None else str(cell) for column in self.cells]
        return cells[: max((place for place, cell in enumerate(cells, 1) if cell), default=0)]

    def column(self, number: int) -> pl.Series:
        return (
            self.cells[number] if number < len(self.cells) else pl.repeat(None, len(self), dtype=pl.String, eager=True)
        )

    def texts(self, number: int, rows: int | None = None) -> list[Any]:
        """A column as text, with None for an empty cell."""
        return names_of(self.column(number).slice(0, rows)).to_list()

    def sample(self, number: int) -> list[str]:
        """A column's first values."""
        return list(filter(None, self.texts(number, SAMPLE_ROWS)))

    def holds_numbers(self, number: int) -> bool:
        present = set(self.sample(number)).difference(MISSING)
        return any(map(is_number, present)) and all(is_number(cell) or cell.lower() in MISSING for cell in present)

    def title(self, number: int) -> str:
        """A column's name, or its number from 1."""
        return (self.names[number] if number < len(self.names) else "") or str(number + 1)

    def keys(self) -> dict[str, int]:
        """Each column's place by its name. One without a name of its own is named after its position."""
        places: dict[str, int] = {}
        for number in range(self.width):
            name = self.names[number] if number < len(self.names) else ""
            places[f"{name or 'column'}_{number + 1}" if not name or name in places else name] = number
        return places

    def pick(self, rows: Any) -> "Table":
        """The rows of a slice, of a mask, or of an array of their numbers."""
        rows = rows.arg_true().to_numpy() if isinstance(rows, pl.Series) else rows
        lines = (self.lines if isinstance(rows, slice) else np.asarray(self.lines))[rows]
        marked = None if self.marked is None else self.marked[rows]
        return replace(self, cells=[column[rows] for column in self.cells], lines=lines, marked=marked)

    def below(self, rows: int) -> "Table":
        return self.pick(slice(rows, None)) if rows else self

    def top(self, rows: int) -> "Table":
        return self.pick(slice(rows)) if rows < len(self) else self

    def without_marked(self) -> "Table":
        return self if self.marked is None else replace(self.pick(~self.marked), marked=None)

    def under(self, header: Header) -> "Table":
        """The rows that hold data, with the header's names and then the constants."""
        table = self if self.is_typed else self._drop_comments(header).without_rows(header.preamble)
        table = replace(table, names=header.names, marked=None, constants={})
        if not (added := {name: value for name, value in self.constants.items() if name not in header.names}):
            return table
        width = len(header.names) or table.width
        table.check_width(width, f"the header has {width}")
        cells = [*map(table.column, range(width))]
        cells += [pl.repeat(value, len(table), dtype=pl.String, eager=True) for value in added.values()]
        return replace(table, cells=cells, names=[*(header.names or [""] * width), *added])

    def _drop_comments(self, header: Header) -> "Table":
        """Leaves out the preamble too, which each of a table's files may have."""
        bare, above = self.without_marked(), 0
        for row in header.preamble if self.opens_file else ():
            above += above < len(bare) and bare.row(above) == row
        if self.marked is None or not header.keeps_marked:
            return replace(bare.below(above), comment_count=0 if header.names else len(self) - len(bare))
        is_data = self.marked.clone()
        for cells in map(self.column, header.numeric):
            is_data &= (
                cells.is_null()
                | cells.str.contains(f"^(?:{SPELT_NUMBER.pattern})$")
                | cells.str.to_lowercase().is_in(MISSING)
            )
        return self.pick(
            (is_data | ~self.marked) & pl.Series(np.asarray(self.lines) > (bare.lines[above - 1] if above else 0))
        )

    def without_rows(self, rows: Sequence[list[str]]) -> "Table":
        """Files that were joined end to end repeat their titles and their header. A row of numbers is never such."""
        table = self
        for row in rows:
            filled = [(table.column(number), cell) for number, cell in enumerate(row) if cell]
            is_text = all(cells.dtype == pl.String for cells, _ in filled) and not all(
                is_number(cell) for _, cell in filled
            )
            if is_text and (filled[0][0] == filled[0][1]).any():
                same = (cells.eq_missing(cell or None) for cells, cell in zip_longest(table.cells, row))
                table = table.pick(~pl.select(pl.all_horizontal(same)).to_series())
        return table

    def cut_to(self, width: int, wanted: str) -> "Table":
        """Leaves out cells that an empty one sets apart from the table. A cell right after a row's last is refused."""
        if self.width <= width:
            return self
        self.pick(self.column(width).is_not_null()).check_width(width, wanted)
        strays, cells = sum(column.count() for column in self.cells[width:]), self.cells[:width]
        table = replace(self, cells=cells, strays=self.strays + strays)
        return table.pick(pl.select(pl.any_horizontal(column.is_not_null() for column in cells)).to_series())

    def find_decimal_mark(self, ids: Sequence[int] = (0,)) -> str:
        """The decimal mark that the first rows agree on, if they do. Neither `ids` nor lists, as in 1,2,3, count."""
        if not self.separator:
            return EITHER_MARK
        places = (n for n in range(min(self.width, MOST_COLUMNS)) if n not in ids)
        texts = (cells for cells in map(self.sample, places) if not any(re.search(r"\d,\d\d?,\d", c) for c in cells))
        cells = "\n".join(map("\n".join, texts))
        marks = set(re.findall(r"(?m)^-?\d+(?:[.,]\d{3})*([.,])(?:\d\d?|\d{4,})$", cells))
        return marks.pop() if len(marks) == 1 else ""

    def read_columns(self, ids: Sequence[int], missing: Sequence[str] = ()) -> Columns:
        """The columns by name, each in its own type. Those at `ids` name things, and become text."""
        if self.has_header:
            self.check_width(len(self.names), f"the header has {len(self.names)}")
        decimal = self.find_decimal_mark(ids)

        def read(place: int) -> pl.Series:
            cells = self.column(place)
            return names_of(cells) if place in ids else cells if self.is_typed else infer_type(cells, decimal, missing)

        places = {key: n for key, n in self.keys().items() if key in self.names or self.column(n).count()}
        return dict(zip(places, in_parallel(read, list(places.values()), len(self) > THREADED_ROWS), strict=True))

    def error(self, cause: str, row: Any = None) -> LspoolError:
        if row is None or not len(self):
            return LspoolError(cause, self.name)
        line = int(self.lines[row])
        return LspoolError(cause, self.name, line) if self.separator else LspoolError(f"row {line}: {cause}", self.name)

    def ask(self, cause: str, *answers: Answer, row: Any = None) -> Question:
        error = self.error(cause, row)
        return Question(error.cause, error.file, error.line, answers)

    def list_columns(self) -> str:
        """For a message: each column with a value."""
        values = (next(iter(self.sample(number)), "empty")[:20] for number in range(self.width))
        return list_names((f"{self.title(number)} ({value})" for number, value in enumerate(values)), 16)

    def check_width(self, width: int, wanted: str) -> None:
        """Refuses rows with more than `width` cells."""
        if rows := [column.is_not_null().arg_max() or 0 for column in self.cells[width:] if column.count()]:
            advice = f"; put quotes around text that holds a {SEPARATORS[self.separator]}" if self.separator else ""
            raise self.error(f"this row has {len(self.row(min(rows)))} cells where {wanted}{advice}", min(rows))


def is_number(cell: str) -> bool:
    """In any country's notation."""
    return SPELT_NUMBER.fullmatch(cell) is not None


def join_tables(tables: Sequence[Table]) -> Table:
    """The pieces end to end, under the name of the first that has rows."""
    filled = [table for table in tables if len(table)] or [tables[0]]
    comments = [line for table in tables[: tables.index(filled[0]) + 1] for line in table.comments]
    if len(filled) == 1:
        return replace(filled[0], comments=comments)
    marks = [pl.repeat(False, len(table), eager=True) if table.marked is None else table.marked for table in filled]
    return replace(
        filled[0],
        cells=[join_cells([table.column(n) for table in filled]) for n in range(max(len(t.cells) for t in filled))],
        lines=np.concatenate([table.lines for table in filled]),
        comments=comments,
        marked=marked if (marked := pl.concat(marks)).any() else None,
    )


def join_cells(pieces: Sequence[pl.Series]) -> pl.Series:
    """One column from its pieces. Numbers stay numbers unless some piece holds text that they would not spell."""
    if len(kinds := {piece.dtype for piece in pieces}) == 1:
        return pl.concat(pieces, rechunk=True)
    whole = max((kind for kind in kinds if kind.is_integer()), key=lambda kind: kind == pl.Int64, default=pl.Int64)
    typed = [piece.cast(whole, strict=False) if piece.dtype == pl.String else piece for piece in pieces]
    is_exact = all(new is old or new.cast(pl.String).equals(old) for new, old in zip(typed, pieces, strict=True))
    pieces = typed if is_exact and all(piece.dtype.is_numeric() for piece in typed) else [*map(names_of, pieces)]
    return pl.concat([piece.to_frame("") for piece in pieces], how="vertical_relaxed", rechunk=True).to_series()
