"""What the text in a table's cells means, and how values are written so that they read back the same."""

import io
from collections.abc import Callable, Sequence
from typing import IO

import polars as pl

from lspool_cli.core.threads import in_turn, row_runs
from lspool_cli.graph.columns import plain

NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
SHEET_ERRORS = ["#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"]
MISSING = ["na", "n/a", "#n/a", "nan", "null", "none", "-", "?", *SHEET_ERRORS]
THOUSANDS_OR_DECIMAL = r"^[-+]?[1-9]\d{0,2},\d{3}$"
POINT_GROUPS = r"^[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?$"
COMMA_GROUPS = r"^[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?$"
DIGIT_SPACER = "[ \u00a0\u202f'’]"
FORMULA = r"^'*[=+\-@\t\r]"


def floats(cells: pl.Series) -> pl.Series:
    """The cells as floats, with null for any that is not a number.

    A column has one decimal mark. Where some point can only be a decimal one, a cell with a decimal comma is no number.
    """
    values = cells.cast(pl.Float64, strict=False)
    if values.null_count() == cells.null_count():
        return values
    cells = cells.str.strip_chars().str.replace("−", "-", literal=True)
    cells = cells.str.replace_all(rf"\b{DIGIT_SPACER}(\d{{3}})\b", "${1}")
    commas = cells.filter(cells.str.contains(r"^[-+\d.eE]*,[-+\d.,eE]*$"))
    if len(commas) and not commas.str.contains(THOUSANDS_OR_DECIMAL).all():
        if commas.str.contains(COMMA_GROUPS).all():
            cells = cells.str.replace_all(",", "", literal=True)
        elif not (cells.str.contains(r"^[-+]?\d*\.\d+(?:[eE][-+]?\d+)?$") & ~cells.str.contains(POINT_GROUPS)).any():
            cells = cells.str.replace_all(".", "", literal=True).zip_with(cells.str.contains(POINT_GROUPS), cells)
            cells = cells.str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False)


def infer_type(cells: pl.Series) -> pl.Series:
    """The cells as integers, floats or booleans if all of them are, and otherwise as text. `007` is text."""
    if cells.dtype != pl.String:
        return plain(cells)
    whole = cells.cast(pl.Int64, strict=False)
    if whole.null_count() == cells.null_count():
        return whole if cells.count() and not cells.str.contains(r"^[-+]?0\d").any() else cells
    present, numbers = cells, cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count() or numbers.is_nan().any():
        lower = cells.str.to_lowercase()
        if lower.is_in(["true", "false"]).all():
            return lower == "true"
        present = cells.set(lower.is_in(MISSING).fill_null(False), None)
        numbers = floats(present)
    if not 0 < numbers.count() == present.count() or present.str.contains(r"^[-+]?(?:0\d|\d{19,}$)").any():
        return cells
    if present is not cells:
        whole = present.str.replace_all(DIGIT_SPACER, "").cast(pl.Int64, strict=False)
    return whole if whole.count() == present.count() else numbers


def names_of(column: pl.Series) -> pl.Series:
    """Ids as text. pandas stores whole numbers as floats when one is missing."""
    whole = column.dtype.is_float() and (column == column.cast(pl.Int64, strict=False).fill_null(0)).all()
    return (column.cast(pl.Int64) if whole else column).cast(pl.String)


def without_points(names: pl.Series, others: pl.Series) -> pl.Series:
    """The same for text: `2.0` is `2` if the whole column is spelt so, and none of the `others` is."""
    is_float = all(part.str.contains(r"^-?\d+\.0$").all() for part in (names.head(20), names))
    return names.str.strip_suffix(".0") if is_float and not others.str.ends_with(".0").any() else names


def guard_formulas(text: pl.Expr) -> pl.Expr:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    risky = text.str.contains(FORMULA) & ~text.str.contains(f"^{NUMBER}$")
    return pl.when(risky).then("'" + text).otherwise(text)


def unguard_formulas(text: pl.Expr) -> pl.Expr:
    marked = text.str.starts_with("'") & text.str.contains(FORMULA)
    return pl.when(marked).then(text.str.slice(1)).otherwise(text)


def escape_cells(column: pl.Series, separator: str) -> pl.Series:
    """The column as cells that no reader splits, trims, skips as a comment or runs."""
    needs_quotes = r'[\s;,|"{]|^[#%`]' if separator == " " else r'[\t\n\r;,|"{]|^[#%` ]| $'
    if column.dtype != pl.String or not column.str.contains(f"{needs_quotes}|{FORMULA}").any():
        return column
    text = pl.first() if separator == " " else guard_formulas(pl.first())
    quoted = '"' + text.str.replace_all('"', '""', literal=True) + '"'
    return column.to_frame().select(pl.when(text.str.contains(needs_quotes)).then(quoted).otherwise(text)).to_series()


def write_header(file: IO[bytes], names: Sequence[str], separator: str) -> None:
    file.write(separator.join(escape_cells(pl.Series(names, dtype=pl.String), separator)).encode() + b"\n")


def write_rows(file: IO[bytes], cells: Sequence[pl.Series], separator: str) -> None:
    """Writes columns that are already escaped."""
    write_runs(file, len(cells[0]), lambda rows: [column[rows] for column in cells], separator)


def write_runs(file: IO[bytes], count: int, cells: Callable[[slice], Sequence[pl.Series]], separator: str) -> None:
    """Like `write_rows`, for columns that are made a run of rows at a time."""

    def text(rows: slice) -> memoryview:
        frame, buffer = pl.DataFrame({str(number): column for number, column in enumerate(cells(rows))}), io.BytesIO()
        frame.write_csv(buffer, separator=separator, include_header=False, quote_style="never")
        return buffer.getbuffer()

    for run in in_turn(text, row_runs(count) if count else []):
        file.write(run)
