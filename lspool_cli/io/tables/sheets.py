"""The sheets of an Excel workbook, as tables of text."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.graph.columns import list_names
from lspool_cli.io.files.archives import open_zip
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables.table import Table

NODE_SHEET = re.compile(r"(?i).*(?:node|vertex|vertices).*")
EDGE_SHEET = re.compile(r"(?i).*(?:edge|link).*")
KINDS: tuple[Literal["string", "float"], ...] = ("string", "float")


def read_sheets(source: Source) -> dict[str, Table]:
    """The sheets that hold a table, rather than nothing or a column of notes."""
    import fastexcel

    _check_extent(source)
    try:
        book = fastexcel.read_excel(source.data)
        frames = {
            name: [book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars() for kind in KINDS]
            for name in book.sheet_names
        }
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError):
        raise source.error("this is not an Excel workbook, or it is corrupt; save it again as .xlsx or CSV") from None
    tables = {name: _table(f"{source.name}:{name}", name, *pair) for name, pair in frames.items() if pair[0].width}
    tables = {name: table for name, table in tables.items() if len(table)}
    return {name: table for name, table in tables.items() if table.width > 1} or tables


def choose_sheet(sheets: dict[str, Table], source: Source, likely: re.Pattern[str], advice: str) -> str:
    """The sheet that --sheet names, or the only one, or the only one with a likely name."""
    found: Sequence[str] = list(sheets)
    if (asked := source.options.sheet) is not None:
        found = [name for name in sheets if name.lower() == asked.lower()]
    elif len(sheets) > 1:
        found = list(filter(likely.fullmatch, sheets))
    if len(found) != 1:
        cause = f"no table is on a sheet called {asked}" if asked else advice if sheets else "the workbook is empty"
        raise source.error(f"{cause}; the sheets with tables are: {list_names(sheets)}")
    return found[0]


def _table(name: str, sheet: str, text: pl.DataFrame, numbers: pl.DataFrame) -> Table:
    """The library's text for a number stops at nine decimals, so such a cell takes the number's own."""
    cells = []
    for words, values in zip(text, numbers, strict=True):
        is_rounded = (words.cast(pl.Float64, strict=False) != values).fill_null(False) & values.is_finite()
        cells.append(values.cast(pl.String).zip_with(is_rounded, words).str.strip_chars().replace("", None))
    filled = np.logical_or.reduce([column.is_not_null().to_numpy() for column in cells])
    first = next((number for number, column in enumerate(cells) if column.count()), 0)
    return Table(name, cells[first:], range(1, text.height + 1), f"sheet {sheet}:").where(pl.Series(filled))


def _check_extent(source: Source) -> None:
    """The library makes room for every cell up to a sheet's farthest, however few are filled."""
    with open_zip(source.data, source.name) as archive:
        for member in archive.namelist():
            text = pl.Series([archive.read(member).decode(errors="replace")])
            places = text.str.extract_all(r"""\s(?:r|ref)\s*=\s*["'][A-Za-z\d:]+""").explode().str.to_uppercase()
            rows = places.str.extract(r"(\d+)$").cast(pl.Float64).to_numpy()
            letters = places.str.extract(r"([A-Z]+)\d+$").unique().drop_nulls()
            last = max(letters, key=lambda word: (len(word), word), default="A")[:9]
            width = sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(last)))
            if np.nanmax(rows, initial=0) * width > limits.SHEET_CELLS:
                raise source.error(f"a sheet is past the limit of {limits.SHEET_CELLS:,} cells; save it as CSV")
