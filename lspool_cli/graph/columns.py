"""Attribute columns: named Polars series of integers, floats, booleans or text, with null for missing.

The columns of a feature matrix may be in single precision; all other floats are double.
"""

import ast
import json
import math
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index, Mask

Columns: TypeAlias = dict[str, pl.Series]

LABEL = r"label(_\d+)?"  # integers under such a name are categories, as in TU datasets
COORDINATE_NAMES = [("x", "y"), ("longitude", "latitude"), ("lon", "lat"), ("lng", "lat"), ("long", "lat")]


def gather_rows(columns: Columns, rows: Index) -> Columns:
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all():  # a slice costs far less
        return {name: column.slice(int(rows[0]), len(rows)) for name, column in columns.items()}
    places = pl.Series(rows, dtype=pl.UInt32) if columns else rows
    return {name: column.gather(places) for name, column in columns.items()}


def gather_or_null(column: pl.Series, rows: Index) -> pl.Series:
    """The values at `rows`, and null where a row is negative."""
    places = pl.Series(rows)
    return column.gather(places.scatter(np.flatnonzero(rows < 0), None) if (rows < 0).any() else places)


def spread_values(values: pl.Series, rows: Index, count: int) -> pl.Series:
    """A column of this length with each value at its row, and null elsewhere. Of a row's values, the last counts."""
    places = np.full(count, -1)
    places[rows] = np.arange(len(rows))
    return gather_or_null(values, places)


def concatenate_series(parts: Sequence[pl.Series]) -> pl.Series:
    """The series end to end, as floats if integers meet floats, and as text if the types differ otherwise."""
    types = {part.dtype for part in parts if part.null_count() < len(part)} or {parts[0].dtype}
    common = next(iter(types)) if len(types) == 1 else pl.Float64 if all(t.is_numeric() for t in types) else pl.String
    return pl.concat([part.cast(common) for part in parts], rechunk=True)


def stack_tables(tables: Sequence[Columns], heights: Sequence[int]) -> Columns:
    """Tables one below the other, with null where one lacks a column."""
    names = dict.fromkeys(name for table in tables for name in table)
    return {
        name: concatenate_series(
            [t[name] if name in t else pl.Series([None] * n) for t, n in zip(tables, heights, strict=True)]
        )
        for name in names
    }


def plain(column: pl.Series) -> pl.Series:
    """Any Polars column as one of the four attribute types. Whole numbers stay exact, and a list becomes JSON."""
    if hasattr(column.dtype, "ext_storage"):
        return plain(column.ext.storage())
    if column.dtype.is_integer() or getattr(column.dtype, "scale", None) == 0:
        narrow = column.cast(pl.Int64, strict=False)
        return narrow if narrow.null_count() == column.null_count() else column.cast(pl.String)
    if column.dtype.is_decimal() and (column.cast(pl.Float64).abs() > 2**53).any():
        return column.cast(pl.String).str.replace(r"\.0*$", "")
    if column.dtype.is_numeric():
        return column.cast(pl.Float64)
    if column.dtype == pl.Binary:
        return _spell_bytes(column)
    if column.dtype.is_nested():
        spelt = (
            value if value is None else json.dumps(value, ensure_ascii=False, default=_spell_item)
            for value in column.to_list()
        )
        return pl.Series(list(spelt), dtype=pl.String)
    if column.dtype in (pl.Duration, pl.Object):
        return pl.Series([None if value is None else str(value) for value in column.to_list()], dtype=pl.String)
    return column if column.dtype == pl.Boolean else column.cast(pl.String)


def _spell_bytes(column: pl.Series) -> pl.Series:
    """As text if they are UTF-8, as UUIDs if they have that length, and otherwise in hexadecimal."""
    with suppress(pl.exceptions.PolarsError):
        if not (text := column.cast(pl.String)).str.contains("\0", literal=True).any():
            return text
    return column.bin.encode("hex").str.replace(r"^(.{8})(.{4})(.{4})(.{4})(.{12})$", "$1-$2-$3-$4-$5")


def _spell_item(value: object) -> str:
    return _spell_bytes(pl.Series([value]))[0] if isinstance(value, bytes) else str(value)


def from_values(values: Iterable[Any]) -> pl.Series:
    """Python values as a column. Anything but uniform numbers or booleans becomes text."""
    items = [value.item() if isinstance(value, np.generic) else value for value in values]
    types = set(map(type, items)) - {type(None)}
    if types == {bool}:
        return pl.Series(items, dtype=pl.Boolean)
    if types in ({float}, {int, float}):
        return pl.Series([None if item is None else float(item) for item in items], dtype=pl.Float64)
    if types == {int} and all(item is None or -(2**63) <= item < 2**63 for item in items):
        return pl.Series(items, dtype=pl.Int64)
    return pl.Series([None if item is None else str(item) for item in items], dtype=pl.String)


def from_records(records: Sequence[dict[Any, Any]]) -> Columns:
    names = dict.fromkeys(name for record in records for name in record)
    return {str(name): from_values(record.get(name) for record in records) for name in names}


def as_numbers(column: pl.Series) -> pl.Series | None:
    """The column as numbers, or None if it holds text that is not one."""
    if column.dtype != pl.String:
        return column.cast(pl.Int64) if column.dtype == pl.Boolean else column
    for dtype in (pl.Int64, pl.Float64):
        numbers = column.str.strip_chars().cast(dtype, strict=False)
        if numbers.null_count() == column.null_count():
            return numbers
    return None


def codes(column: pl.Series) -> Index:
    """Each value's rank among the distinct values, from 1; missing is 0."""
    return np.nan_to_num(column.rank("dense").to_numpy()).astype(np.int64)


def number_pairs(first: Index, second: Index | Mask) -> Index:
    """A number from 0 for each entry, in the order of `first`, which is equal where both arrays are."""
    return (codes(pl.Series(first * (np.int64(second.max(initial=0)) + 1) + second)) - 1).astype(np.int32)


def combine_codes(first: Index | None, second: Index | None) -> Index | None:
    """Like `number_pairs`, where either array may be missing."""
    if first is not None and second is not None:
        return number_pairs(first, second)
    return second if first is None else first.astype(np.int32)


def value_names(column: pl.Series) -> pl.Series:
    """Each value as text, with a whole number the same whether or not it was stored as a float."""
    text = column.cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def shares_of(columns: Columns, name: str) -> Columns:
    """A column NAME=VALUE for each value: those that an earlier histogram left, or else 1 where a row has the value."""
    if earlier := {key: column for key, column in columns.items() if key.startswith(f"{name}=")}:
        return earlier
    values, code = value_names(columns[name].drop_nulls().unique().sort()), codes(columns[name])
    limits.check_categories(len(values), name)
    return {f"{name}={value}": pl.Series((code == n).astype(np.float32)) for n, value in enumerate(values, 1)}


def find(columns: Iterable[str], *wanted: str) -> str | None:
    """The first wanted name that is among `columns`, in any letter case."""
    names = list(columns)
    folded = {name.lower(): name for name in reversed(names)}
    return next((name if name in names else folded[name] for name in wanted if name in folded), None)


def match_column(columns: Iterable[str], name: str) -> str:
    """The column that an option means by `name`: the one spelt so, or else the only one that differs just in case.

    If none fits, or several do, `name` comes back as it is, so that the caller reports it as the user typed it.
    """
    names = set(columns)
    fitting = [name] if name in names else [other for other in names if other.casefold() == name.casefold()]
    return fitting[0] if len(fitting) == 1 else name


def avoid_reserved_names(
    columns: Columns, reserved: Sequence[str], spell: Callable[[str], str] = str, in_any_case: bool = True
) -> Columns:
    """Adds underscores to the names that a format keeps for itself. `spell` first makes each one that it allows."""
    result: Columns = {}
    for name, column in columns.items():
        key = spell(name)
        while (key.lower() if in_any_case else key) in reserved or key in result or (key != name and key in columns):
            key += "_"
        result[key] = column
    return result


def coordinates(columns: Columns) -> Columns:
    """The horizontal and vertical coordinates as floats, or nothing."""
    for pair in COORDINATE_NAMES:
        names = [name for axis in pair if (name := find(columns, axis))]
        found = {name: numbers for name in names if (numbers := as_numbers(columns[name])) is not None}
        if len(found) == 2:
            return {name: numbers.cast(pl.Float64) for name, numbers in found.items()}
    return {}


def free_name(name: str, taken: Container[str]) -> str:
    """The name, with underscores added until it is not taken."""
    while name in taken:
        name += "_"
    return name


def read_list(cell: object) -> list[Any]:
    """The items of a cell that spells a list, in JSON or in Python; or else the cell by itself, if it has a value."""
    for parse in (json.loads, ast.literal_eval) if isinstance(cell, str) and cell.startswith("[") else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return json.loads(json.dumps(list(parse(str(cell)))))
    return [] if cell is None else [str(cell) if cell in (math.inf, -math.inf) else cell]  # JSON has no infinity


def decode_lists(frame: pl.DataFrame, names: Collection[str]) -> pl.DataFrame:
    """For a table that can hold lists: these columns of JSON text as real ones."""
    found = (frame[name] for name in names if name in frame.columns)
    return frame.with_columns(pl.Series(each.name, list(map(read_list, each)), strict=False) for each in found)
