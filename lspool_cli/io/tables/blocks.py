"""A table as a block of numbers, with the labels around it."""

import re
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from lspool_cli.core.arrays import Floats
from lspool_cli.core.errors import LspoolError
from lspool_cli.io.tables.cells import MISSING, NUMBER, floats
from lspool_cli.io.tables.table import TITLE_ROWS, TOTAL, Header, Table


class Block(NamedTuple):
    table: Table  # without the labels
    rows: list[str] | None
    columns: list[str] | None

    @classmethod
    def of(cls, table: Table, has_header: bool | None) -> "Block":
        """A spreadsheet's totals are left out."""
        table = (table if table.header else _headed(table, has_header)).without_total()
        names, first = list(table.names), table.column(0).cast(pl.String)
        is_labelled = (bool(names) and not names[0]) or not _is_numeric(table.sample(0))
        is_labelled = is_labelled or (len(names) == len(table) + 1 and names[1:] == first.to_list())
        width = table.width - bool(names and re.fullmatch(TOTAL, names[-1]) and names[-1] not in first)
        numbers = replace(table, cells=[table.column(number) for number in range(is_labelled, width)])
        return cls(numbers, first.fill_null("").to_list() if is_labelled else None, names[is_labelled:width] or None)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.table), len(self.table.cells)

    @property
    def is_numeric(self) -> bool:
        return min(self.shape) > 0 and all(_is_numeric(self.table.sample(n)) for n in range(min(self.shape[1], 50)))

    @property
    def labels_agree(self) -> bool:
        return bool(self.rows and self.columns and sorted(map(bare, self.rows)) == sorted(map(bare, self.columns)))

    def numbers(self) -> Floats:
        """NaN stands for an empty cell."""
        table = self.table
        if not min(self.shape):
            raise LspoolError("the matrix holds no numbers", table.name)
        columns = [table.values(number, ()).cast(pl.String) for number in range(len(table.cells))]
        cells = pl.concat(columns, rechunk=True)
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() > cells.null_count():
            cells = cells.str.to_lowercase().replace(dict.fromkeys(MISSING) | {"true": "1", "false": "0"})
            values = floats(cells)
            if (odd := values.is_null() & cells.is_not_null()).any():
                place = odd.arg_max() or 0
                raise table.error(f"the matrix holds {cells[place]!r}, which is not a plain number", place % len(table))
        return values.to_numpy().reshape(len(columns), len(table)).T


def bare(label: str) -> str:
    """R turns the label `1st place` into the column name `X1st.place`."""
    return re.sub(r"^x(?=\d)|[\W_]", "", label.lower()) or label


def are_made_up(names: list[str] | None) -> bool:
    """Such as R's V1, V2, … and pandas' 0, 1, …."""
    numbers = [bare(name).removeprefix("v") for name in names or ()]
    return bool(names) and numbers in ([str(n) for n in range(first, first + len(numbers))] for first in (0, 1))


def _headed(table: Table, has_header: bool | None) -> Table:
    """A header may have a cell above the row labels, empty or not, or be one cell short."""
    rows = [table.row(number) for number in range(min(len(table), TITLE_ROWS))]
    titles = next((number for number, row in enumerate(rows) if len(row) > 2 or all(map(_is_number, row))), 0)
    titles += len(rows) > 2 and set(rows[0]) == {str(len(rows[1]))} and len(rows[0]) < 3 < len(rows[1])  # its size
    top, below = rows[titles], table.below(titles + 1)
    if has_header is None:
        labels = below.column(0).head(len(top) + 1).to_list()
        has_header = (
            not top[0]
            or not all(map(_is_number, top[1:]))
            or (len(below) == len(top) and are_made_up(top))
            or (top[1:] == labels and not _is_number(top[0]))
            or (top == labels and below.width == len(top) + 1)
        )
    if not has_header:
        return table.below(titles).under(Header())
    return table.under(Header(["", *top] if len(top) == below.width - 1 else top, titles + 1))


def _is_number(cell: str) -> bool:
    return not cell or cell.lower() in (*MISSING, "true", "false", "inf") or re.fullmatch(NUMBER, cell) is not None


def _is_numeric(sample: pl.Series) -> bool:
    return all(map(_is_number, set(sample.to_list())))
