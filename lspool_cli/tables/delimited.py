"""Splits delimited text into columns of cells, whatever its separator, quoting and line endings."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index
from lspool_cli.core.errors import LspoolError
from lspool_cli.files.source import Source
from lspool_cli.tables.cells import NUMBER, unguarded

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
QUOTED = r'(?<![^\n\t;,| ])"[^"]*(?:""[^"]*)*"'
LEADING_COMMENTS = re.compile(rb"(?:[ \t]*+(?:(?:[#%]|```).*+)?\n)*+")
INNER_COMMENT = re.compile(rf"({QUOTED})|^ *(?:[#%]|```).*".encode(), re.MULTILINE)
SAMPLE_BYTES = 1 << 16

# Inside quotes, these bytes hide as ones that UTF-8 never uses, while the text around them is tidied.
SPECIAL, HIDDEN = b"\n\t;,| ", bytes(range(0xF8, 0xFE))
HIDE, REVEAL = np.frombuffer(bytes.maketrans(SPECIAL, HIDDEN), np.uint8), bytes.maketrans(HIDDEN, SPECIAL)


@dataclass(frozen=True)
class Table:
    """Rows of text cells, with null for an empty cell. Comments and empty rows are left out."""

    name: str
    cells: list[pl.Series]
    lines: Index  # each row's line in the file
    comments: list[str]  # those above the first row
    separator: str

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, number: int) -> list[str]:
        """A row's cells, up to its last filled one."""
        cells = [column[number] or "" for column in self.cells]
        return cells[: max(place for place, cell in enumerate(cells, 1) if cell)]

    def below(self, rows: int) -> "Table":
        return replace(self, cells=[column.slice(rows) for column in self.cells], lines=self.lines[rows:])

    def where(self, keep: pl.Series) -> "Table":
        return replace(self, cells=[column.filter(keep) for column in self.cells], lines=self.lines[keep.to_numpy()])

    def column(self, number: int) -> pl.Series:
        return self.cells[number] if number < len(self.cells) else pl.Series([None] * len(self), dtype=pl.String)

    @cached_property
    def decimal_marks(self) -> list[set[str]]:
        """For each of the first columns, the marks that can only be decimal ones there."""
        heads = ["\n".join(filter(None, column.head(200))) for column in self.cells[:50]]
        return [set(re.findall(r"(?m)^-?\d+(?:[.,]\d{3})*([.,])(?:\d\d?|\d{4,})$", head)) for head in heads]

    def values(self, number: int, names: tuple[int, ...] = (0,)) -> pl.Series:
        """A column without its thousands marks, if the columns that are not `names` show which mark that is."""
        decimal = {mark for place, marks in enumerate(self.decimal_marks) if place not in names for mark in marks}
        cells, mark = self.column(number), {",": ".", ".": ","}.get("".join(decimal))
        pattern = rf"^-?(?:[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})*|0)$"
        if mark and all(part.str.contains(pattern).all() for part in (cells.head(20), cells)):
            return cells.str.replace_all(mark, "", literal=True)
        return cells

    def error(self, cause: str, row: Any) -> LspoolError:
        return LspoolError(cause, self.name, int(self.lines[row]))

    def check_width(self, width: int, wanted: str) -> None:
        """Refuses rows with more than `width` cells."""
        rows = [column.is_not_null().arg_max() or 0 for column in self.cells[width:] if column.count()]
        if rows:
            found, separator = len(self.row(min(rows))), SEPARATORS[self.separator]
            raise self.error(
                f"{found} cells where {wanted}; put quotes around text that holds a {separator}", min(rows)
            )


def read_table(source: Source, data: bytes | None = None, separator: str | None = None) -> Table:
    data = source.lines() if data is None else data
    head = LEADING_COMMENTS.match(data)[0]  # type: ignore[index]
    comments = [line.strip() for line in head.decode().split("\n") if line.strip()]
    body, first_line = data[len(head) :], head.count(b"\n") + 1
    if b"#" in body or b"%" in body or b"`" in body:
        body = INNER_COMMENT.sub(rb"\1", body)
    separator = separator or _separator(body)
    mark = separator.encode()

    quoted = b'"' in body and re.search(rb'(?:^|[\n%s]) *"' % re.escape(mark), body) is not None
    hidden = _tidied(_hidden(body, mark, source, first_line) if quoted else body, mark)
    frame = _split(hidden, separator, quoted, source)
    lines = np.arange(first_line, first_line + frame.height, dtype=np.int32)
    if quoted and HIDDEN[:1] in hidden:
        text = np.frombuffer(hidden, np.uint8)
        breaks = text[(text == HIDDEN[0]) | (text == 10)]
        lines[1:] = first_line + 1 + np.flatnonzero(breaks == 10)[: frame.height - 1]
    if quoted:
        frame = frame.select(pl.all().replace("", None))
    if separator != " " and b"'" in body:
        frame = frame.select(unguarded(pl.all()))

    table = Table(source.name, frame.get_columns(), lines, comments, separator)
    if frame.to_series().has_nulls():
        table = table.where(frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series())
    return table


def _separator(body: bytes) -> str:
    """The separator that the first rows agree on, or a space for any run of blanks."""
    end = body.find(b"\n", SAMPLE_BYTES) + 1 or len(body)
    sample = re.sub(QUOTED, "q", body[:end].decode())
    lines = [line for line in sample.split("\n", 200)[:200] if line.strip()]
    spaced = [line for line in lines if len(line.split()) > 1]
    for mark in list(SEPARATORS)[:-1]:
        marked = [line for line in lines if mark in line]
        others = [line for line in lines if mark not in line and re.search(r"[\t;,| ]", line.strip())]
        outnumbered = any(sum(rival in line for line in lines) > len(marked) for rival in "\t;,|")
        if not marked or len(marked) < len(others) or outnumbered:
            continue
        if mark == "\t" and _tabs_are_blanks(marked, others):
            return " "
        if mark != "\t" and len(spaced) >= len(marked) and all(_is_spaced_row(line, mark) for line in marked):
            continue
        return mark
    return " "


def _tabs_are_blanks(marked: list[str], others: list[str]) -> bool:
    """Whether tabs are mixed with spaces or pad the columns, rather than set off cells that may hold spaces."""
    spaced = [cell for line in marked for cell in line.split("\t") if " " in cell.strip()]
    widths = {len(line.split()) for line in marked}
    if spaced:
        alike = len(widths) == 1 and {len(line.split()) for line in others} == widths
        return alike or all(re.fullmatch(NUMBER, word) for cell in spaced for word in cell.split())
    padded = any(re.match(r"\t+\S+\t+\S|[^\t]+\t\t+\S", line) for line in marked) and len(widths) == 1
    return padded or any(len(line.split()) in widths for line in others)


def _is_spaced_row(line: str, mark: str) -> bool:
    """Whether the mark is only a decimal comma, as in `a b 1,5`."""
    words = line.split()
    numeric = all(re.fullmatch(r"[-+]?[\d.]+,\d+([eE][-+]?\d+)?", word) for word in words[2:] if mark in word)
    return len(words) > 2 and mark not in words[0] + words[1] and numeric


def _hidden(body: bytes, mark: bytes, source: Source, first_line: int) -> bytes:
    """Hides the special bytes inside quotes, after checking that quotes only ever enclose whole cells."""
    text = np.frombuffer(body, np.uint8).copy()
    is_quote = text == ord('"')
    quotes, edges = np.flatnonzero(is_quote), list(b'\n\t "' + mark)
    astray = ~np.isin(text[quotes + np.where(np.arange(len(quotes)) % 2, 1, -1)], edges)
    if astray.any() or len(quotes) % 2:
        place = quotes[astray.argmax() // 2 * 2] if astray.any() else quotes[-1]
        line = first_line + body.count(b"\n", 0, place)
        raise source.error('a quote is not closed, or stands inside a cell; write it as "" in a quoted cell', line)
    inside = np.bitwise_xor.accumulate(is_quote)
    text[inside] = HIDE[text[inside]]
    return text.tobytes()


def _tidied(body: bytes, mark: bytes) -> bytes:
    """Removes blanks around cells."""
    if mark == b" " and b"\t" in body:
        body = body.replace(b"\t", b" ")
    elif mark != b"\t" and b"\t" in body:
        body = re.sub(rb"[ \t]++(?=[\n%b])|(?<![^\n%b])[ \t]++" % (mark, mark), b"", body)
    if b" " not in body:
        return body
    text = np.frombuffer(body, np.uint8)
    blocks = (text[start : start + SAMPLE_BYTES + 1] for start in range(0, len(text), SAMPLE_BYTES))
    gaps = ((block <= 32) | (block == mark[0]) for block in blocks)
    if text[0] != 32 and not any((gap[1:] & gap[:-1]).any() for gap in gaps):
        return body
    for edge in {mark, b"\n"}:
        for padded in (b" " + edge, edge + b" "):
            while padded in body:
                body = body.replace(padded.replace(b" ", b" " * 16), edge).replace(padded, edge)
    return body.lstrip(b" ")


def _split(hidden: bytes, separator: str, quoted: bool, source: Source) -> pl.DataFrame:
    mark, body = separator.encode(), hidden.translate(REVEAL) if quoted else hidden

    def parse(width: int) -> pl.DataFrame:
        if width > 100_000 or (width > 8 and width * hidden.count(b"\n") > min(limits.TABLE_CELLS, 64 * len(body))):
            raise source.error(f"a row has {width:,} cells, far more than the others; is this a table?")
        header = separator.join(f"c{number}" for number in range(width)).encode() + b"\n"
        return pl.read_csv(header + body, separator=separator, quote_char='"' if quoted else None, infer_schema=False)

    try:
        return parse(max(2, *(line.count(mark) + 1 for line in hidden[:SAMPLE_BYTES].split(b"\n", 50)[:50])))
    except pl.exceptions.PolarsError:  # a later row is wider
        try:
            return parse(max(line.count(mark) + 1 for line in hidden.split(b"\n")))
        except pl.exceptions.PolarsError:
            raise source.error('a quote stands inside a cell; write it as "" in a quoted cell') from None
