"""Builds text output a column at a time, with no Python object per node or edge."""

import io
import json
import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns, read_list

CHUNK_ROWS = 200_000
CHUNK_CELLS = 100_000
LEAST_CHUNK_ROWS = 500  # each chunk pays for planning every field
SHORT = 1000  # a Polars expression has a fixed cost that only a longer column repays
XML_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
XML_FORBIDDEN = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
XML_TYPES: dict[object, str] = {pl.Int64: "long", pl.Float64: "double", pl.Boolean: "boolean", pl.String: "string"}


class Field(NamedTuple):
    """Part of a line: a value between two texts. It is left out where the value is missing."""

    before: str
    values: pl.Series
    after: str = ""
    rows: Index | None = None  # picks the values, if they are not one to a line


def emit(file: IO[bytes], write: Callable[..., Any], **options: Any) -> None:
    """Runs a Polars writer through memory, so that a failed write raises Python's own errors."""
    buffer = io.BytesIO()
    write(buffer, **options)
    file.write(buffer.getbuffer())


def lines(count: int, fields: Sequence[Field], end: str) -> Iterator[pl.Series | list[str]]:
    """`count` lines, a chunk at a time. Each is its fields, and then `end`."""
    if count and sum(max(count, len(field.values)) for field in fields) < 2 * SHORT:
        yield list(map("".join, zip(*map(_render_field, fields), [end] * count, strict=True)))
        return
    parts: list[pl.Expr] = []
    for number, field in enumerate(fields):
        pieces = [pl.lit(field.before), pl.col(str(number)), pl.lit(field.after)]
        parts += [pl.concat_str(pieces)] if field.values.has_nulls() else pieces
    line = pl.concat_str([*parts, pl.lit(end)], ignore_nulls=True)
    step = max(LEAST_CHUNK_ROWS, CHUNK_CELLS // max(len(fields), 1))
    for start in range(0, count, step):
        chunk = {
            str(number): values.slice(start, step) if rows is None else values.gather(rows[start : start + step])
            for number, (_, values, _, rows) in enumerate(fields)
        }
        yield pl.DataFrame(chunk).select(line).to_series()


def _render_field(field: Field) -> list[str]:
    before, values, after, rows = field
    pieces = ["" if text is None else f"{before}{text}{after}" for text in values.cast(pl.String).to_list()]
    return pieces if rows is None else [pieces[row] for row in rows.tolist()]


def _join_lines(chunk: pl.Series | list[str]) -> bytes:
    return "".join(chunk).encode() if isinstance(chunk, list) else chunk.str.join().cast(pl.Binary).item()


def write_lines(file: IO[bytes], count: int, fields: Sequence[Field], end: str = "\n") -> None:
    for chunk in lines(count, fields, end):
        file.write(_join_lines(chunk))


class LineReader:
    """Hands out rendered lines a few at a time, for formats that interleave the graphs' nodes and edges."""

    def __init__(self, count: int, fields: Sequence[Field], end: str) -> None:
        self.chunks = lines(count, fields, end)
        self.text, self.ends, self.done = memoryview(b""), np.zeros(1, np.int64), 0

    def copy(self, count: int, file: IO[bytes]) -> None:
        while count:
            if self.done == len(self.ends) - 1:
                chunk = next(self.chunks)
                if len(chunk) <= count:
                    file.write(_join_lines(chunk))
                    count -= len(chunk)
                    continue
                self.text, self.done = memoryview(_join_lines(chunk)), 0
                self.ends = np.append([0], pl.Series(chunk).str.len_bytes().to_numpy().cumsum(dtype=np.int64))
            taken = min(count, len(self.ends) - 1 - self.done)
            file.write(self.text[self.ends[self.done] : self.ends[self.done + taken]])
            self.done, count = self.done + taken, count - taken


def holds(column: pl.Series, characters: str) -> bool:
    """Whether any text has a character of this class."""
    if len(column) < SHORT:
        return re.search(characters, "".join(filter(None, column.to_list()))) is not None
    return column.str.contains(characters).any()


def xml_text(column: pl.Series) -> pl.Series:
    """Each value as XML. Java reads infinity only when it is spelt out, and the others read that too."""
    if column.dtype == pl.Float64 and np.isinf(column.to_numpy()).any():
        return column.cast(pl.String).str.replace("inf", "Infinity", literal=True)
    if column.dtype != pl.String or not holds(column, r'[&<>"\x00-\x1f\ufffe\uffff]'):
        return column
    if holds(column, XML_FORBIDDEN):
        text = column.filter(column.str.contains(XML_FORBIDDEN))[0]
        raise LspoolError(f"XML cannot hold the control character in {text!r}; write .csv or .parquet instead")
    if len(column) < SHORT:
        table = str.maketrans(XML_ESCAPES)
        return pl.Series([text and text.translate(table) for text in column.to_list()], dtype=pl.String)
    return column.str.replace_many(XML_ESCAPES)


def json_text(column: pl.Series) -> pl.Series:
    """Each value as JSON. JSON has no NaN, so that is missing, and its infinity is a number too large to hold."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.replace("inf", "1e999", literal=True)
    if column.dtype != pl.String:
        return column
    encoded = pl.struct(v=pl.first()).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
    return column.to_frame().select(pl.when(pl.first().is_not_null()).then(encoded)).to_series()


def json_object(columns: Mapping[str, pl.Series]) -> str:
    """The first row as a JSON object in ASCII, without its missing values."""
    values = {name: column[0] for name, column in columns.items()}
    texts = {
        name: json.dumps(value) if isinstance(value, str) else json.dumps(value).replace("Infinity", "1e999")
        for name, value in values.items()
    }
    members = [f"{json.dumps(name)}: {text}" for name, text in texts.items() if text not in ("null", "NaN")]
    return f"{{{', '.join(members)}}}"


def write_json_items(
    file: IO[bytes],
    count: int,
    opening: Sequence[Field],
    columns: Columns,
    closing: str,
    is_first: bool = True,
    lists: Container[str] = (),
) -> None:
    """Objects whose last members are the `columns`. Unless `is_first`, their list has earlier items.

    The columns called `lists` become lists.
    """
    comma = Field("", pl.Series([" ", ","]), rows=np.minimum(np.arange(count) + (not is_first), 1))
    members = [
        Field(f", {json.dumps(name)}: ", _spell_lists(column) if name in lists else json_text(column))
        for name, column in columns.items()
    ]
    write_lines(file, count, [comma, *opening, *members], f"{closing}\n")


def _spell_lists(column: pl.Series) -> pl.Series:
    """A legend comes from a file, so its word that a column holds valid JSON is not taken."""
    return pl.Series([json.dumps(read_list(cell), ensure_ascii=False) for cell in column], dtype=pl.String)
