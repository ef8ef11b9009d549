"""Attributes as GraphML and GEXF keep them: typed keys with defaults, and a value for each element that has one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index, offsets_of, stable_order
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns, concatenate_series, gather_or_null
from lspool_cli.io.files.xml.elements import Elements
from lspool_cli.io.tables.cells import infer_type

TYPES: dict[str, type[pl.DataType]] = {
    **dict.fromkeys(("int", "long", "integer", "short", "byte"), pl.Int64),
    **dict.fromkeys(("float", "double"), pl.Float64),
    **dict.fromkeys(("boolean", "bool"), pl.Boolean),
}
GUESSED = "guessed"  # the type of coordinates that no key declares
TRUTH = {"true": True, "1": True, "false": False, "0": False}


class Key(NamedTuple):
    name: str
    type: str = "string"
    default: str | None = None
    element: int = 0


class Values(NamedTuple):
    """What one key says about nodes, edges or graphs."""

    key: Key
    rows: Index
    elements: Index  # that hold the values
    texts: pl.Series

    @classmethod
    def none(cls, key: Key) -> "Values":
        return cls(key, *np.zeros((2, 0), np.int32), pl.Series([], dtype=pl.String))  # type: ignore[call-arg]


def groups(words: list[str], numbers: Index) -> dict[str, Index]:
    """For each word, the places that have its number, in order of first appearance."""
    order, offsets = stable_order(numbers), offsets_of(np.bincount(numbers, minlength=len(words)))
    found: dict[str, Index] = {}
    for number, word in enumerate(words):
        if len(places := order[offsets[number] : offsets[number + 1]]):
            found[word] = np.union1d(found[word], places) if word in found else places
    return dict(sorted(found.items(), key=lambda item: item[1][0]))


def defaults_of(xml: Elements) -> dict[int, str]:
    """The text of each <default>, by the key that it is in."""
    elements = np.flatnonzero(xml.are("default"))
    pairs = zip(xml.parents[elements].tolist(), xml.texts(elements).to_list(), strict=True) if len(elements) else ()
    return {key: text for key, text in pairs if text.strip()}


def columns_of(
    xml: Elements, found: Sequence[Values], count: int, once: bool = False
) -> tuple[Columns, dict[str, Index]]:
    """The attributes, and the element that gave each value. Keys may share a name.

    A row's last value counts. With `once`, a row with two different values is an error.
    """
    if len(found) * count > limits.TABLE_CELLS:
        raise LspoolError(f"{len(found):,} attributes are past the limit of {limits.TABLE_CELLS:,} values", xml.name)
    by_name: dict[str, list[Values]] = {}
    for values in found:
        by_name.setdefault(values.key.name, []).insert(0, values)
    columns, origins = {}, {}
    for name, uses in by_name.items():
        defaults = [values.key for values in uses if values.key.default is not None][-1:]
        parts = uses + [
            Values(key, np.zeros(0, np.int32), np.array([key.element]), pl.Series([key.default])) for key in defaults
        ]
        converted = [_converted(xml, values) for values in parts]
        column = converted[0] if len(converted) == 1 else concatenate_series(converted)
        rows, elements = (np.concatenate(arrays) for arrays in zip(*((v.rows, v.elements) for v in parts), strict=True))
        position = np.full(count, len(rows) if defaults else -1)
        position[rows] = np.arange(len(rows))
        if once and (differs := column.head(len(rows)).ne_missing(column.gather(position[rows]))).any():
            element = elements[position[rows[differs.arg_max()]]]
            raise xml.error(f"this node is declared again with another {name}; give each node its own id", element)
        in_order = len(column) == count and bool((position == np.arange(count)).all())
        columns[name], origins[name] = column if in_order else gather_or_null(column, position), elements[position]
    return columns, origins


def _converted(xml: Elements, found: Values) -> pl.Series:
    key, text = found.key, found.texts
    if key.type not in TYPES:
        return infer_type(text) if key.type == GUESSED else text
    dtype = TYPES[key.type]
    if dtype != pl.Boolean and not (values := text.cast(dtype, strict=False)).has_nulls():
        return values
    text = text.str.strip_chars().str.to_lowercase().replace("", None)
    if dtype == pl.Boolean:
        values = text.replace_strict(TRUTH, default=None, return_dtype=pl.Boolean)
    elif (values := text.cast(dtype, strict=False)).null_count() > text.null_count():
        values = pl.Series([_float(item) for item in text.to_list()], dtype=pl.Float64)
        if dtype == pl.Int64 and text.str.contains(r"^-?\d+$").all():  # too large for 64 bits
            return text
    if (bad := values.is_null() & text.is_not_null()).any():
        row = bad.arg_max() or 0
        cause = f"{key.name} is declared {key.type} but is {found.texts[row]!r}; fix one of them"
        raise xml.error(cause, found.elements[row])
    return values


def _float(text: str | None) -> float | None:
    """graph-tool writes floats in hexadecimal."""
    try:
        return None if text is None else float.fromhex(text) if "0x" in text else float(text)
    except (ValueError, OverflowError):
        return None
