"""Takes a GeoJSON file apart into its points, its lines and its other members."""

import re
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index, offsets_of
from lspool_cli.graph.columns import Columns, free_name, from_records, from_values
from lspool_cli.graph.lines import Lines
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats.json.parsing import parse_json

# These arrays are put in quotes before the file is parsed, so that Polars reads their numbers and Python does not.
COORDINATES = re.compile(r'("coordinates"\s*+:\s*+)(\[[-+0-9\s.,eE\[\]]*\])')
POINTS, LINES = ("Point", "MultiPoint"), ("LineString", "MultiLineString")
LACKING_BRACKETS = {"Point": 2, "MultiPoint": 1, "LineString": 1, "MultiLineString": 0}  # to be a list of parts
NODE = "node"  # the property that holds a node's name
ORIGINALS = "lspool"  # marks lspool's own files, and gives their direction and the attributes that it had to rename
FEATURE_MEMBERS = {"type", "geometry", "properties", "bbox"}
FILE_MEMBERS = {"type", "features", "bbox", "graph", "crs", ORIGINALS}

Object = dict[str, Any]


class Features(NamedTuple):
    """Features of one kind."""

    number: Index  # of each in the file, from 1
    columns: Columns
    parts: Lines  # of all the features in turn; a point is a line of one position
    part_offsets: Index  # where each feature's parts start


class Collection(NamedTuple):
    points: Features
    lines: Features
    members: Columns  # of the whole, with one row
    originals: Object | None  # if lspool wrote the file


def read_collection(source: Source) -> Collection:
    text = COORDINATES.sub(lambda match: f'{match[1]}"{match[2]}"', source.text())
    top = parse_json(source, text, "GeoJSON", strict=False)
    kind = top.get("type") if isinstance(top, dict) else None
    if kind == "Feature" or (isinstance(kind, str) and "coordinates" in top):
        top = {"features": [top if kind == "Feature" else {"geometry": top}]}
    if not isinstance(top, dict) or not isinstance(features := top.get("features"), list):
        raise source.error('expected a FeatureCollection, with a list called "features"')
    are_points = np.array([_is_point(source, feature, number) for number, feature in enumerate(features, 1)], bool)
    try:
        points, lines = (_gather_features(source, features, np.flatnonzero(kind)) for kind in (are_points, ~are_points))
        originals = top[ORIGINALS] if isinstance(top.get(ORIGINALS), dict) else None
        return Collection(points, lines, _gather_members(top), originals)
    except (UnicodeError, OverflowError):
        raise source.error("a property holds half of a surrogate pair, or too large a number; mend it") from None


def _is_point(source: Source, feature: Any, number: int) -> bool:
    """A feature without a geometry is an edge, unless it names a node."""
    if not isinstance(feature, dict) or not isinstance(feature.get("properties") or {}, dict):
        raise source.error(f"feature {number} is not an object with a geometry and properties")
    if (geometry := feature.get("geometry")) is None:
        return (feature.get("properties") or {}).get(NODE) is not None
    kind = geometry.get("type") if isinstance(geometry, dict) else None
    if kind not in POINTS + LINES:
        raise source.error(
            f"feature {number} is a {kind if isinstance(kind, str) else 'geometry without a type'}, "
            "but a network is made of lines and points; leave out the polygons and other shapes"
        )
    if not isinstance(geometry.get("coordinates"), str):
        raise source.error(f"the coordinates of feature {number} are not arrays of numbers")
    return kind in POINTS


def _gather_features(source: Source, features: list[Object], rows: Index) -> Features:
    """A member beside the properties, such as an id, is one more attribute."""
    chosen = [features[row] for row in rows.tolist()]
    properties = [feature.get("properties") or {} for feature in chosen]
    beside = {key for feature in chosen for key in feature} - FEATURE_MEMBERS
    keys = beside.union(*properties)
    if len(keys) * len(rows) > limits.JSON_CELLS:
        raise source.error(f"{len(keys):,} attributes are past the limit of {limits.JSON_CELLS:,} values")
    "".join(keys).encode()  # fails on a name that could not be written
    columns = from_records(properties)
    for key in sorted(beside):
        column = from_values(feature.get(key) for feature in chosen)
        if key not in columns or not columns[key].equals(column):
            columns[free_name(key, columns)] = column
    geometries = [feature.get("geometry") or {"type": "MultiLineString", "coordinates": "[]"} for feature in chosen]
    texts = [
        "[" * (lacking := LACKING_BRACKETS[shape["type"]]) + shape["coordinates"] + "]" * lacking
        for shape in geometries
    ]
    columns = {name: column for name, column in columns.items() if column.count()}  # a GIS gives all kinds all columns
    return Features(rows + 1, columns, *_parse_parts(source, pl.Series(texts, dtype=pl.String)))


def _parse_parts(source: Source, texts: pl.Series) -> tuple[Lines, Index]:
    """From a list of parts for each feature. Heights are kept if every position has one."""
    fault = source.error("some coordinates do not fit their geometry's type, or are not pairs of finite numbers")
    try:
        items = texts.str.replace(r"^[\[\]\s]*$", "[]").str.json_decode(pl.List(pl.List(pl.List(pl.Float64))))
    except pl.exceptions.PolarsError:
        raise fault from None
    offsets = []
    for _ in ("parts", "positions", "numbers"):
        if items.has_nulls():
            raise fault
        offsets.append(offsets_of(items.list.len().to_numpy()))
        items = items.filter(items.list.len() > 0).explode()
    numbers, width = items.to_numpy(), np.diff(offsets[2]).min(initial=3)
    if width < 2 or not np.isfinite(numbers).all():
        raise fault
    return Lines(numbers[offsets[2][:-1, None] + np.arange(width)], offsets[1]), offsets[0]


def _gather_members(top: Object) -> Columns:
    """lspool writes a graph's attributes under `graph`. Before RFC 7946, a file could name its `crs`."""
    members = {key: value for key, value in top.items() if key not in FILE_MEMBERS}
    crs = top.get("crs")
    is_named = isinstance(crs, dict) and isinstance(crs.get("properties"), dict)
    members["crs"] = ":".join(map(str, top["crs"]["properties"].values())) if is_named else crs
    members |= top["graph"] if isinstance(top.get("graph"), dict) else {"graph": top.get("graph")}
    "".join(members).encode()
    return from_records([{key: value for key, value in members.items() if value is not None}])
