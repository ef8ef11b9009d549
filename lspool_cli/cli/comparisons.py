"""The tables of `compare` at the terminal."""

from collections.abc import Sequence
from itertools import groupby

from rich.table import Table
from rich.text import Text

from lspool_cli.cli.terminal import make_table, print_notes, show
from lspool_cli.comparing.columns import ReportColumn, cell, filled_groups, legend
from lspool_cli.comparing.rows import Comparison, FoldRow, Row
from lspool_cli.core.text import printable

BEST, WIDTH = "*", 80


def show_comparisons(comparisons: Sequence[Comparison], quiet: bool | None) -> None:
    shown: list[Row] = []
    for comparison in comparisons:
        if rows := [row for row in comparison.rows if row.ran]:
            tables = [part for columns in filled_groups(rows) for part in (_table(rows, columns), "")]
            show(Text(printable(comparison.input), "bold"), *tables, data=True)
        print_notes([] if quiet else comparison.notes)
        shown += rows
    if shown:
        columns = [column for group in filled_groups(shown) for column in group]
        show(*_lines(legend(shown, columns, BEST)), data=True)


def _table(rows: Sequence[Row], columns: Sequence[ReportColumn]) -> Table:
    """The size heads its rows, which leaves room for the rest. Stars stand to the right of the digits' edge.

    Where one method is tried at several sizes, the method heads the sizes instead, so that they stand side by side.
    """
    widths = [max(len(column.heading), *(len(cell(row, column).text) for row in rows)) for column in columns]
    table = make_table("method")
    for column, width in zip(columns, widths, strict=True):
        table.add_column(column.heading.rjust(width), no_wrap=True)
    sized = [row for row in rows if row.is_sized]
    is_sweep = len(sized) > 1 and len({row.title for row in sized}) == 1

    def label(row: Row) -> tuple[str, str]:
        if is_sweep and row.size:
            return printable(row.title), row.size
        return row.size or ("no pooling" if isinstance(row, FoldRow) else "at its own size"), printable(row.title)

    for heading, group in groupby(rows, lambda row: label(row)[0]):
        table.add_row(heading, style="italic")
        for row in group:
            cells = zip((cell(row, column) for column in columns), widths, strict=True)
            texts = [Text(text.rjust(width) + BEST * best, "bold green" * best) for (text, best), width in cells]
            table.add_row(f" {label(row)[1]}", *texts)
    return table


def _lines(items: Sequence[str]) -> list[str]:
    """As many whole items to a line as fit."""
    lines = [items[0]]
    for item in items[1:]:
        joined = f"{lines[-1]}; {item}"
        lines[-1:] = [joined] if len(joined) <= WIDTH else [lines[-1], item]
    return lines
