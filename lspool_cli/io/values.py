"""What the text of a cell means: a number in some country's notation, a node's id, or no value at all."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from lspool_cli.graph.columns import plain

NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
MARKERS = ["NULL", "null", "\\N", "NA", "N/A", "n/a", "NaN", "nan", "None", "-"]  # what programs write for no value
SHEET_ERRORS = ["#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"]
MISSING = [*dict.fromkeys(map(str.lower, MARKERS)), "#n/a", "?", *SHEET_ERRORS]  # among numbers, in any letter case
WORDS_AMONG_VALUES = {*MISSING, "true", "false", "inf", "infinity"}
DIGIT_SPACER = "[ \u00a0\u202f'’]"
OTHER_MARK = {".": ",", ",": "."}
EITHER_MARK = ".,"  # in a sheet, whose own numbers have a point and whose text may have a comma

FIRST_GROUP = r"^[-+]?[1-9]\d{0,2}"
GROUPED = {mark: rf"{FIRST_GROUP}(?:[{mark}]\d{{3}})+(?:[{other}]\d+)?$" for mark, other in OTHER_MARK.items()}
AMBIGUOUS = rf"{FIRST_GROUP}[.,]\d{{3}}$"  # 1,234 may be over a thousand, or under two


class Notation(NamedTuple):
    """How a column writes its numbers. A cell that is written otherwise is no number."""

    decimal: str = "."
    thousands: str = ""


def find_notation(cells: pl.Series, likely_decimal: str = "") -> Notation:
    """`likely_decimal` is the mark that the table's other columns use. It counts where these cells do not show one."""
    if cells.dtype != pl.String or (
        likely_decimal != "," and cells.cast(pl.Float64, strict=False).count() == cells.count()
    ):
        return Notation()
    marked = _remove_spacers(cells.filter(cells.str.contains(r"\d[.,]|[.,]\d")))
    telling = marked.filter(~marked.str.contains(AMBIGUOUS))
    for mark, pattern in GROUPED.items() if len(telling) else ():
        if telling.str.contains(pattern).any():
            return Notation(OTHER_MARK[mark], mark)
    marks = [mark for mark in ".," if telling.str.contains(rf"^[-+]?\d*[{mark}]\d+(?:[eE][-+]?\d+)?$").any()]
    if likely_decimal == EITHER_MARK:
        return Notation(EITHER_MARK if "," in marks else ".")
    if marks or not likely_decimal:
        return Notation(marks[0] if marks else ".")
    return Notation(likely_decimal, OTHER_MARK[likely_decimal] if len(marked) else "")


def floats(cells: pl.Series, notation: Notation | None = None) -> pl.Series:
    """The cells as floats, with null for any that is not a number. By default, the cells show their own notation."""
    values = cells.cast(pl.Float64, strict=False)
    if cells.dtype != pl.String or (values.null_count() == cells.null_count() and notation in (None, Notation())):
        return values
    return _respell(cells, notation or find_notation(cells)).cast(pl.Float64, strict=False)


def _remove_spacers(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars().str.replace("−", "-", literal=True)
    return cells.str.replace_all(rf"\b{DIGIT_SPACER}(\d{{3}})\b", "${1}")


def _respell(cells: pl.Series, notation: Notation) -> pl.Series:
    """The numbers with a decimal point and nothing between their thousands."""
    cells = _remove_spacers(cells)
    if mark := OTHER_MARK.get(notation.decimal):
        is_grouped = cells.str.contains(GROUPED[mark]) & (~cells.str.contains(AMBIGUOUS) | bool(notation.thousands))
        cells = cells.str.replace_all(mark, "", literal=True).zip_with(is_grouped, cells)
    if "." not in notation.decimal:
        cells = cells.set(cells.str.contains(".", literal=True).fill_null(False), None)
    return cells.str.replace(",", ".", literal=True) if "," in notation.decimal else cells


def blank_words(cells: pl.Series, words: Sequence[str]) -> pl.Series:
    """The cells with null for these words. A column of numbers holds the word `-1` as a number."""
    if not words or (cells.dtype != pl.String and not re.search(r"\d", "".join(words))):
        return cells
    wanted = pl.Series(words, dtype=pl.String)
    if cells.dtype != pl.String:
        wanted = wanted.cast(cells.dtype, strict=False).drop_nulls() if cells.dtype.is_numeric() else wanted.clear()
    if not len(wanted) or not (is_word := cells.is_in(wanted.implode())).any():
        return cells
    return cells.set(is_word.fill_null(False), None)


def infer_type(cells: pl.Series, likely_decimal: str = "", missing: Sequence[str] = ()) -> pl.Series:
    """The cells as integers, floats or booleans if all of them are, and otherwise as text. `007` is text.

    Among numbers, the `missing` words and the usual ones become null.
    """
    if cells.dtype != pl.String:
        return plain(cells)
    present = blank_words(cells, missing) if missing else cells
    if any(cell and cell.isalpha() and cell.lower() not in WORDS_AMONG_VALUES for cell in present.head(10)):
        return cells
    numbers = present.cast(pl.Int64, strict=False)
    if numbers.null_count() == present.null_count():
        return numbers if present.count() and not present.str.contains(r"^[-+]?0\d").any() else cells
    numbers = present.cast(pl.Float64, strict=False)
    if numbers.null_count() > present.null_count() or numbers.is_nan().any() or likely_decimal == ",":
        lower = present.str.to_lowercase()
        if lower.is_in(["true", "false"]).all():
            return lower == "true"
        present = present.set(lower.is_in(MISSING).fill_null(False), None)
        spelt = _respell(present, find_notation(present, likely_decimal))
        whole = spelt.cast(pl.Int64, strict=False)
        numbers = whole if whole.count() == present.count() else spelt.cast(pl.Float64, strict=False)
    are_codes = present.str.contains(r"^[-+]?(?:0\d|\d{19,}$)").any()
    return numbers if 0 < numbers.count() == present.count() and not are_codes else cells


def names_of(column: pl.Series) -> pl.Series:
    """Ids as text. pandas stores whole numbers as floats when one is missing."""
    whole = column.dtype.is_float() and (column == column.cast(pl.Int64, strict=False).fill_null(0)).all()
    return (column.cast(pl.Int64) if whole else column).cast(pl.String)


def without_points(names: pl.Series) -> pl.Series:
    """The same for text, in which pandas writes the id 2 as `2.0`."""
    return names.str.replace(r"^(-?\d+)\.0$", "${1}") if names.str.ends_with(".0").any() else names
