"""Splits delimited text into columns of cells, whatever its separator, quoting and line endings."""

import ast
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.threads import NO_WARNINGS, in_parallel
from lspool_cli.graph.columns import Columns, from_records
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables.table import SAMPLE_ROWS, SEPARATORS, Table
from lspool_cli.io.tables.writing import unguard_formulas
from lspool_cli.io.values import NUMBER

QUOTED = r'(?<![^\n\t;,| ])"[^"]*(?:""[^"]*)*"'
LEADING_COMMENTS = re.compile(rb"(?:[ \t]*+(?:(?:[#%]|```).*+)?\n)*+")
INNER_COMMENT = re.compile(rf"({QUOTED})|^ *(?:[#%]|```).*".encode(), re.MULTILINE)
DOUBLE_COLONS = rb"(?:\w+::\w+(?:::[\w.]+)*|\d+::[^\t\n]+ \(\d{4}\)::[^\t\n]*)\n"  # MovieLens's ratings and films
DICT_ROW = re.compile(rb"""(?m)^(?:"q"|[^"{\n])+[ \t,;|]\{(?:['"].*)?\}[ \t]*$""")  # a b {'weight': 2}
WEIGHT_ONLY = r"^\{(?:'weight': ?([-+.\deE]+))?\}\s*$"
SAMPLE_BYTES = 1 << 16
BLOCK_BYTES = 1 << 18  # stays in the cache
TYPED_BYTES, MOST_NUMBERS = 1 << 14, 8  # the least text, and the widest row, whose numbers are parsed at once

# Inside quotes, these bytes hide as ones that UTF-8 never uses, while the text around them is tidied.
SPECIAL, HIDDEN = b"\n\t;,| ", bytes(range(0xF8, 0xFE))
HIDE, REVEAL = np.frombuffer(bytes.maketrans(SPECIAL, HIDDEN), np.uint8), bytes.maketrans(HIDDEN, SPECIAL)
STRAY_QUOTE = "\0"  # stands in for a quote that encloses no cell, as in 5" disk


class Dialect(NamedTuple):
    """How a text's first lines are written. All its pieces are split in this one way."""

    separator: str  # a space stands for any run of blanks
    widths: frozenset[int] = frozenset()  # the numbers of cells in a row
    has_colons: bool = False  # whether :: stands for the separator
    has_dicts: bool = False


def read_table(source: Source, separator: str | None = None) -> Table:
    source = replace(source, data=source.lines(), options=replace(source.options, encoding=None))
    return split_text(source, Dialect(separator) if separator else find_dialect(source.data))


def find_dialect(text: bytes) -> Dialect:
    start = LEADING_COMMENTS.match(text).end()  # type: ignore[union-attr]
    sample = text[: text.find(b"\n", start + SAMPLE_BYTES) + 1 or None]
    bare = (
        INNER_COMMENT.sub(lambda match: b'"q"' if match[1] else b"", sample) if re.search(b'["#%`]', sample) else sample
    )
    if not bare.strip():  # every row may start with a hashtag
        return Dialect(_find_separator(sample.decode().splitlines()))
    has_colons, has_dicts = bool(re.match(DOUBLE_COLONS, bare.lstrip())), b"{" in bare and bool(DICT_ROW.search(bare))
    bare = bare.replace(b"::", b"\t") if has_colons else re.sub(rb"[ \t,;|]*\{.*", b"", bare) if has_dicts else bare
    lines = [line for line in bare.lstrip(b"\n").decode().split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS] if line.strip()]
    separator = _find_separator(lines)
    return Dialect(separator, frozenset(_count_cells(line, separator) for line in lines), has_colons, has_dicts)


def _count_cells(line: str, separator: str) -> int:
    return len(line.split(None if separator == " " else separator))


def split_text(source: Source, dialect: Dialect) -> Table:
    """The source must hold whole rows."""
    separator, kind = dialect.separator, f"{'colon' if dialect.has_colons else SEPARATORS[dialect.separator]}-separated"
    if (numbers := _split_numbers(source.data, separator)) is not None:
        return Table(source.name, numbers.get_columns(), range(1, numbers.height + 1), kind, separator=separator)
    data = source.lines()
    data = data.replace(b"\n\xef\xbb\xbf", b"\n") if b"\xef" in data else data  # where files were joined
    head = LEADING_COMMENTS.match(data)[0].splitlines(keepends=True)  # type: ignore[index]
    comments = [line.decode().strip() for line in head if line.strip()]
    body, dicts = _cut_off_dicts(data) if dialect.has_dicts else (data, None)
    body, marked = _empty_comments(body.replace(b"::", b"\t") if dialect.has_colons else body, dialect)
    frame, lines = _split_cells(body, separator, source)
    table = Table(source.name, frame.get_columns(), lines, kind, comments, separator, has_dicts=dialect.has_dicts)
    table = replace(table, marked=pl.Series(np.isin(lines, marked)) if marked else None)
    if dicts is not None:
        table.check_width(2, "there should be two node names before the dictionary")
        table = replace(table, cells=[*table.cells[:2], dicts.gather(lines - 1)])
    if not frame.to_series().has_nulls():
        return table
    is_filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return table.below(len(head)) if is_filled.sum() == len(table) - len(head) and not marked else table.pick(is_filled)


def _cut_off_dicts(data: bytes) -> tuple[bytes, pl.Series]:
    """The text without its dictionaries, and each line's dictionary."""
    lines = pl.Series([data.decode()]).str.split("\n").explode().str.replace(r"^\s*[#%].*", "")
    heads, tails = lines.str.splitn("{", 2).struct.unnest().get_columns()
    return heads.str.strip_chars_end(" \t,;|").str.join("\n").cast(pl.Binary).item(), "{" + tails


def parse_dicts(table: Table) -> Columns:
    """The entries of the dictionaries in a table's third column."""
    texts = table.column(2).str.replace_all(r"np\.(?:float|int)\d+\(([^()]*)\)", "${1}")  # as NumPy 2 prints numbers
    if texts.str.contains(WEIGHT_ONLY).all():
        return {"weight": texts.str.extract(WEIGHT_ONLY)}

    def parse(row: int, text: str | None) -> dict[object, object]:
        try:
            return {**ast.literal_eval(text or "{}")}
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise table.error("the edge's data is not a dictionary of plain values", row) from None

    with NO_WARNINGS:
        return from_records([parse(row, text) for row, text in enumerate(texts.to_list())])


def _empty_comments(body: bytes, dialect: Dialect) -> tuple[bytes, list[int]]:
    """Empties the lines that start with a comment's mark, but for those that could be rows. It lists their lines."""
    kept, line, seen = [], 1, 0

    def settle(match: re.Match[bytes]) -> bytes:
        nonlocal line, seen
        if match[1] is not None:
            return match[1]
        text = re.sub(QUOTED, "q", match[0].decode())
        is_prose = '"' in text or re.match(r" *(?:```|[#%]+(?: |$))", text)
        if is_prose or (dialect.widths and _count_cells(text, dialect.separator) not in dialect.widths):
            return b""
        line, seen = line + body.count(b"\n", seen, match.start()), match.start()
        kept.append(line)
        return match[0]

    last = max(body.rfind(mark) for mark in (b"#", b"%", b"`"))
    end = len(body) if b'"' in body else body.find(b"\n", last) + 1
    if last < 0 or not re.compile(rb"(?m)^ *(?:[#%]|```)").search(body, 0, end):
        return body, []
    return INNER_COMMENT.sub(settle, body[:end]) + body[end:], kept


def _find_separator(lines: list[str]) -> str:
    """The separator that the lines agree on."""
    spaced, text = [line for line in lines if len(line.split()) > 1], "".join(lines)
    for mark in (mark for mark in list(SEPARATORS)[:-1] if mark in text):
        marked = [line for line in lines if mark in line]
        others = [line for line in lines if mark not in line and re.search(r"[\t;,| ]", line.strip())]
        outnumbered = any(sum(rival in line for line in lines) > len(marked) for rival in "\t;,|")
        if len(marked) < len(others) or outnumbered:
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


def _split_cells(body: bytes, separator: str, source: Source) -> tuple[pl.DataFrame, np.ndarray]:
    """Also each row's line, which differs from its number after a quoted cell of several lines."""
    mark = separator.encode()
    quoted = b'"' in body and re.search(rb'(?:^|[\n%s]) *"' % re.escape(mark), body) is not None
    hidden = _strip_blanks(_hide_quoted(body, mark, source) if quoted else body, mark)
    frame = _parse(hidden, separator, quoted, source)
    lines = np.arange(1, frame.height + 1, dtype=np.int32)
    if quoted and HIDDEN[:1] in hidden:
        text = np.frombuffer(hidden, np.uint8)
        breaks = text[(text == HIDDEN[0]) | (text == 10)]
        lines[1:] = 2 + np.flatnonzero(breaks == 10)[: frame.height - 1]
    if quoted:
        cells = pl.all().str.replace_all(STRAY_QUOTE, '"', literal=True) if STRAY_QUOTE.encode() in hidden else pl.all()
        frame = frame.select(cells.replace("", None))
    return frame.select(unguard_formulas(pl.all())) if separator != " " and b"'" in body else frame, lines


def _hide_quoted(body: bytes, mark: bytes, source: Source) -> bytes:
    """Hides the special bytes inside quoted cells, and the quotes that enclose no cell."""
    text = np.frombuffer(body, np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    beside = text[quotes + np.where(np.arange(len(quotes)) % 2, 1, -1)]
    if len(quotes) % 2 or not np.isin(beside, list(b'\n"' + mark)).all():
        text = np.frombuffer(_hide_stray_quotes(body, mark, source), np.uint8)
    text, inside = text.copy(), np.bitwise_xor.accumulate(text == ord('"'))
    text[inside] = HIDE[text[inside]]
    return text.tobytes()


def _hide_stray_quotes(body: bytes, mark: bytes, source: Source) -> bytes:
    """Between tabs, a quote seldom means anything. Elsewhere, one that opens a cell must have a partner."""
    content, edge = rb'[^"\n\t]' if mark == b"\t" else rb'[^"]', rb"\n\t" + re.escape(mark)
    cell = rb'(?<![^%b])(?: *+"(?:%b|"")*+" *?(?=[%b])|( *+"[^"\n]*+\n))' % (edge, content, edge)

    def hide(match: re.Match[bytes]) -> bytes:
        if match[1] and mark != b"\t":
            raise source.error("a quote is not closed", 1 + body.count(b"\n", 0, match.start()))
        return match[0].replace(b'"', STRAY_QUOTE.encode()) if match[1] or len(match[0]) == 1 else match[0]

    return re.sub(cell + b'|"', hide, body)


def _strip_blanks(body: bytes, mark: bytes) -> bytes:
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


def _parse(hidden: bytes, separator: str, quoted: bool, source: Source) -> pl.DataFrame:
    mark, body = separator.encode(), hidden.translate(REVEAL) if quoted else hidden

    def parse(width: int) -> pl.DataFrame:
        if width > limits.TABLE_COLUMNS or (
            width > 8 and width * hidden.count(b"\n") > min(limits.TABLE_CELLS, 64 * len(body))
        ):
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


def _split_numbers(data: bytes, separator: str) -> pl.DataFrame | None:
    """Parses a long text of plain numbers with its whole numbers typed, which saves the time and memory of their text.

    It is None if typing could lose anything, so the graph is the same either way.
    """
    if len(data) < TYPED_BYTES or not _is_plain(data, separator, 0):
        return None
    rows = [line.split(separator) for line in data[:SAMPLE_BYTES].decode().splitlines()[:SAMPLE_ROWS]]
    if len(set(map(len, rows))) > 1 or not 1 < len(rows[0]) <= MOST_NUMBERS:
        return None
    if not all(
        in_parallel(lambda start: _is_plain(data, separator, start), range(BLOCK_BYTES, len(data), BLOCK_BYTES))
    ):
        return None
    digits = [max(map(len, cells)) if all(map(str.isdecimal, cells)) else 0 for cells in zip(*rows, strict=True)]
    schema = {str(n): pl.UInt64 if count > 8 else pl.UInt32 if count else pl.String for n, count in enumerate(digits)}
    try:
        frame = pl.read_csv(data, has_header=False, separator=separator, schema=schema).cast({pl.UInt64: pl.Int64})
    except pl.exceptions.PolarsError:
        return None
    return None if any(column.has_nulls() for column in frame) else frame


def _is_plain(data: bytes, separator: str, start: int) -> bool:
    """Whether a block holds only numbers, none of which starts like 007 or +7. Those are names of their own."""
    block = (data[start - 1 : start] if start else b"\n") + data[start : start + BLOCK_BYTES + 1]
    text = np.frombuffer(block, np.uint8)
    is_gap, is_digit = (text == ord("\n")) | (text == ord(separator)), text - np.uint8(ord("0")) < 10
    if (is_gap[:-2] & (text[1:-1] == ord("0")) & is_digit[2:]).any():
        return False
    return bool((is_gap | is_digit).all()) or not (
        (is_gap[:-1] & (text[1:] == ord("+"))).any()
        or ((text[:-1] == ord("\r")) & (text[1:] != ord("\n"))).any()
        or block.translate(None, b"0123456789.eE+-\r\n" + separator.encode())
    )
