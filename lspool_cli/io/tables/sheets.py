"""The sheets of an Excel workbook, as tables of text."""

import posixpath
import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.io.files.archives import open_zip
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables.table import Table

NODE_SHEET = re.compile(r"(?i).*(?:node|vertex|vertices).*")
EDGE_SHEET = re.compile(r"(?i).*(?:edge|link).*")
STRAY_SHARE = 0.02  # of the rows

# The library gives only the cells' values, so merged cells, errors and formulas come from the sheet's XML.
PLACE = r"([A-Z]{1,3})(\d{1,7})"
MERGED = re.compile(rf"""<(?:\w+:)?mergeCell\s+ref=["']{PLACE}:{PLACE}""")
CELL = rf"""<(?:\w+:)?c\s(?=[^<>]*?\br=["']{PLACE})"""
ERROR = re.compile(rf"""{CELL}[^<>]*?\bt=["']e["'][^<>]*>(?:<[^<>]*>[^<>#]*){{0,2}}<(?:\w+:)?v>(#[^<]*)""")
FORMULA = re.compile(
    rf"""{CELL}([^<>]*)(?<!/)>\s*<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</[^<>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"""
)


class Sheet(NamedTuple):
    cells: Table
    uncalculated: str | None  # the place of a formula whose value was never saved

    def table(self) -> Table:
        if self.uncalculated:
            cause = f"the formula in {self.uncalculated} has no saved value; open the workbook in Excel and save it"
            raise LspoolError(cause, self.cells.name)
        return self.cells


def read_sheets(source: Source) -> dict[str, Sheet]:
    """The sheets that hold a table, rather than nothing or a column of notes."""
    import fastexcel

    sheets = {}
    try:
        with open_zip(source.data, source.name) as archive:
            _check_extent(archive, source)
            texts, is_stale = _read_markup(archive)
        book = fastexcel.read_excel(source.data)
        for name in book.sheet_names:
            words = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if words.width:
                numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
                cells = _cell_texts(words.to_polars(), numbers.to_polars())
                cells = _apply_markup(cells, texts.get(name, ""), words.selected_columns[0].absolute_index)
                table = _trim(Table(f"{source.name}:{name}", cells, range(1, len(cells[0]) + 1), f"sheet {name}:"))
                sheets[name] = Sheet(table, _find_uncalculated(texts.get(name, ""), is_stale))
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError, ElementTree.ParseError, KeyError):
        raise source.error("this is not an Excel workbook, or it is corrupt; save it again as .xlsx or CSV") from None
    sheets = {name: sheet for name, sheet in sheets.items() if len(sheet.cells)}
    return {name: sheet for name, sheet in sheets.items() if sheet.cells.width > 1 or sheet.uncalculated} or sheets


def choose_sheet(sheets: dict[str, Sheet], source: Source, likely: re.Pattern[str], advice: str) -> str:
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


def _cell_texts(text: pl.DataFrame, numbers: pl.DataFrame) -> list[pl.Series]:
    """The library's text for a number stops at nine decimals, so such a cell takes the number's own."""
    cells = []
    for words, values in zip(text, numbers, strict=True):
        is_rounded = (words.cast(pl.Float64, strict=False) != values).fill_null(False) & values.is_finite()
        cells.append(values.cast(pl.String).zip_with(is_rounded, words).str.strip_chars().replace("", None))
    return cells


def _trim(table: Table) -> Table:
    """Leaves out empty rows and columns around the table, and counts the stray cells beside it."""
    filled = np.array([column.is_not_null().to_numpy() for column in table.cells])
    counts, tops, places = filled.sum(axis=1), filled.argmax(axis=1), np.flatnonzero(filled.any(axis=1)).tolist()

    def is_stray(place: int, inner: int) -> bool:
        """A column of hardly any cells, which is set apart from its neighbour, or on the right has no heading."""
        is_tip = place - inner == counts[inner] - counts[place] == tops[place] - tops[inner] == 1 and counts.max() > 2
        if is_tip or (tops[place] == tops[inner] and counts[place] > 1):  # of a triangle; or it has a heading
            return False
        is_sparse = counts[place] <= max(1, STRAY_SHARE * counts.max()) and counts[place] < counts.max()
        return is_sparse and (abs(place - inner) > 1 or (place > inner and tops[place] > tops[inner]))

    while len(places) > 2 and (is_stray(*places[:2]) or is_stray(places[-1], places[-2])):
        places.pop(0 if is_stray(*places[:2]) else -1)
    kept = slice(places[0], places[-1] + 1) if places else slice(1)
    table = replace(table, cells=table.cells[kept], strays=int(counts.sum() - counts[kept].sum()))
    return table.pick(np.flatnonzero(filled[kept].any(axis=0)))


def _read_markup(archive: zipfile.ZipFile) -> tuple[dict[str, str], bool]:
    """Each sheet's XML by its name, and whether the workbook asks to be calculated when it is opened."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}, False
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    members = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")).lstrip("/") for link in links}
    texts = {
        sheet.get("name", ""): archive.read(members[link]).decode(errors="replace")
        for sheet in book.iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and link
    }
    return texts, any(entry.get("fullCalcOnLoad") in ("1", "true") for entry in book.iterfind("{*}calcPr"))


def _apply_markup(cells: list[pl.Series], markup: str, first_column: int) -> list[pl.Series]:
    """Spells out error values, and repeats a merged cell in each of its rows. One merged sideways is a caption."""
    height = len(cells[0])
    errors = ERROR.findall(markup) if ">#" in markup else []
    merges = MERGED.findall(markup) if "mergeCell" in markup else []
    columns = dict(enumerate(cells, first_column + 1))
    for letters, found in groupby(sorted(errors), key=itemgetter(0)):
        values = {int(row) - 1: value for _, row, value in found if 0 < int(row) <= height}
        if values and (number := _column_number(letters)) in columns:
            columns[number] = columns[number].clone().scatter(list(values), list(values.values()))
    for letters, found in groupby(sorted(merges), key=itemgetter(0)):
        origin = np.arange(height)
        for _, top, _, bottom in found:
            origin[int(top) : int(bottom)] = max(int(top) - 1, 0)
        if (number := _column_number(letters)) in columns:
            columns[number] = columns[number].gather(origin)
    return list(columns.values())


def _find_uncalculated(markup: str, is_stale: bool) -> str | None:
    """Programs that write formulas leave out their values, or give every one as 0 and ask for a calculation."""
    formulas = FORMULA.findall(markup) if re.search(r"[<:]f[ >]", markup) else []
    are_zero = is_stale and all(value == "0" for *_, value in formulas)
    for letters, row, attributes, value in formulas:
        if are_zero or not (value or re.search(r"""\bt=["']str""", attributes)):  # text may well be empty
            return f"{letters}{row}"
    return None


def _column_number(letters: str) -> int:
    """Columns are numbered from 1, which is column A."""
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _check_extent(archive: zipfile.ZipFile, source: Source) -> None:
    """The library makes room for every cell up to the farthest that has content. Filters and formats need none."""
    for member in archive.namelist():
        text = pl.Series([archive.read(member).decode(errors="replace")])
        tags = text.str.extract_all(r"<(?:[\w.-]+:)?(?:c|row)\s[^<>]*[^/<>]>").explode()
        places = tags.str.extract(r"""\sr\s*=\s*["']([A-Za-z\d]+)""").str.to_uppercase()
        rows = places.str.extract(r"(\d+)$").cast(pl.Float64).to_numpy()
        letters = places.str.extract(r"([A-Z]+)\d+$").unique().drop_nulls()
        width = _column_number(max(letters, key=lambda word: (len(word), word), default="A")[:9])
        if np.nanmax(rows, initial=0) * width > limits.SHEET_CELLS:
            raise source.error(f"a sheet is past the limit of {limits.SHEET_CELLS:,} cells; save it as CSV")
