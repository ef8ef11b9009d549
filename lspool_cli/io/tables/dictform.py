"""NetworkX's default edge list, whose rows end in a Python dictionary: `a b {'weight': 2}`."""

import ast
import re

import polars as pl

from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.graph.columns import Columns, from_records
from lspool_cli.io.files.source import Source

FIRST_ROW = re.compile(rb"""(?m)^[^#%"{\n][^"{\n]*[ \t,;|]\{(?:['"].*)?\}[ \t]*$""")
WEIGHT_ONLY = r"^(?:'weight': ?([-+.\deE]+))?\}\s*$"


def split_dicts(data: bytes, source: Source) -> tuple[bytes, Columns]:
    """The text without the dictionaries, and their values with one entry for every line of the file."""
    first = FIRST_ROW.search(data, 0, 1 << 14)
    if not first or re.sub(rb"(?m)^[#%].*", b"", data[: first.start()]).count(b'"') % 2:  # inside a quoted cell
        return data, {}
    parts = pl.Series([data.decode()]).str.split("\n").explode().str.replace(r"^\s*[#%].*", "").str.splitn("{", 2)
    heads, tails = parts.struct.unnest().get_columns()
    tails = tails.str.replace_all(r"np\.(?:float|int)\d+\(([^()]*)\)", "${1}")  # how NumPy 2 prints its numbers
    rest = heads.str.strip_chars_end(" \t,;|").str.join("\n").cast(pl.Binary).item()
    if tails.str.contains(WEIGHT_ONLY).all():
        return rest, {"weight": tails.str.extract(WEIGHT_ONLY)}
    with NO_WARNINGS:
        return rest, from_records([_record(tail, line, source) for line, tail in enumerate(tails.to_list(), 1)])


def _record(tail: str | None, line: int, source: Source) -> dict[object, object]:
    try:
        return {} if tail is None else {**ast.literal_eval("{" + tail)}
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise source.error("the edge's data is not a dictionary of plain values", line) from None
