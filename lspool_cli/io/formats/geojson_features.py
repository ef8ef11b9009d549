"""Takes a GeoJSON file apart into its points and lines, and joins those into a network.

The lines are joined by the ends that their properties name, or else by their end points.
"""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Index, count_by, divide, offsets_of, owners_of, pair_keys, run_starts, sum_by
from lspool_cli.core.text import count_of, list_names
from lspool_cli.graph.columns import (
    Columns,
    as_numbers,
    find,
    free_name,
    from_records,
    from_values,
    gather_rows,
    match_column,
)
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.lines import Lines, is_geographic, locate_nodes, measure_gaps
from lspool_cli.graph.roles import COST_NAMES
from lspool_cli.io import declared
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats.json import ORIGINALS, Object, check_members, parse_json
from lspool_cli.io.tables.pairs import NUMBERINGS, Pair, pairs_in, prefer_ordered
from lspool_cli.io.values import names_of

# These arrays are put in quotes before the file is parsed, so that Polars reads their numbers and Python does not.
COORDINATES = re.compile(r'("coordinates"\s*+:\s*+)(\[[-+0-9\s.,eE\[\]]*\])')
POINTS, LINES = ("Point", "MultiPoint"), ("LineString", "MultiLineString")
LACKING_BRACKETS = {"Point": 2, "MultiPoint": 1, "LineString": 1, "MultiLineString": 0}  # to be a list of parts
NODE = "node"  # the property that holds a node's name
FEATURE_MEMBERS = {"type", "geometry", "properties", "bbox"}
FILE_MEMBERS = {"type", "features", "bbox", "graph", "crs", ORIGINALS}

KEY_NAMES = (NODE, "id", "node_id", "nodeid", "osmid", "name")  # of a point
NODE_WORDS = re.compile("node|vertex|junction")
DECIMALS = 9  # two places that agree this far are one; in degrees, that is a tenth of a millimetre
NEAR = 0.25  # of a line's span; an end that is further from its named node speaks against the names
DOUBTFUL_SHARE = 0.2  # of the lines or the nodes; fewer that do not fit are slips


class FeatureSet(NamedTuple):
    """Features of one kind."""

    number: Index  # of each in the file, from 1
    columns: Columns
    parts: Lines  # of all the features in turn; a point is a line of one position
    part_offsets: Index  # where each feature's parts start


class FeatureCollection(NamedTuple):
    points: FeatureSet
    lines: FeatureSet
    members: Columns  # of the whole, with one row
    originals: Object | None  # if lspool wrote the file


def read_collection(source: Source) -> FeatureCollection:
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
        return FeatureCollection(points, lines, _gather_members(top), originals)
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


def _gather_features(source: Source, features: list[Object], rows: Index) -> FeatureSet:
    """A member beside the properties, such as an id, is one more attribute."""
    chosen = [features[row] for row in rows.tolist()]
    properties = [feature.get("properties") or {} for feature in chosen]
    beside = {key for feature in chosen for key in feature} - FEATURE_MEMBERS
    check_members(source, beside.union(*properties), len(rows))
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
    return FeatureSet(rows + 1, columns, *_parse_parts(source, pl.Series(texts, dtype=pl.String)))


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


class MapNetwork(NamedTuple):
    graph: Graph  # with the features' properties as its attributes
    lines: Lines  # of its edges
    number: Index  # each edge's feature, from 1
    places: Floats  # of its nodes, or NaN
    pair: Pair | None  # the properties that name the ends


def join_features(source: Source, collection: FeatureCollection) -> MapNetwork:
    """Properties such as `from` and `to` may hold anything, so they count only if the map bears them out."""
    points, lines = collection.points, collection.lines
    for number in points.number[np.diff(points.parts.offsets[points.part_offsets]) > 1][:1]:
        raise source.error(f"feature {number} is several points; make each node a feature of its own")
    collection = collection._replace(lines=_drop_short_parts(lines))
    names, notes = list(lines.columns), []
    for pair in _list_pairs(source, names):
        if not source.options.columns:
            pair = prefer_ordered(pair, names, lambda place: names_of(lines.columns[names[place]]).to_list())
        ends = [names[end] for end in pair.ends]
        is_certain = source.options.columns or ends == ["source", "target"] or NODE_WORDS.search(pair.stem)
        if is_certain or not any(lines.columns[end].has_nulls() for end in ends):
            network = _join_by_names(source, collection, pair)
            if is_certain or _fits_the_map(network):
                return network
        notes.append(f"{' and '.join(ends)} are not used as the lines' end nodes (--columns would use them)")
    network = _join_by_places(source, collection)
    return network._replace(graph=network.graph.with_notes(*notes))


def _drop_short_parts(lines: FeatureSet) -> FeatureSet:
    """A part of fewer than two positions draws nothing."""
    is_drawn = np.diff(lines.parts.offsets) > 1
    return lines._replace(
        parts=lines.parts.take(np.flatnonzero(is_drawn)), part_offsets=offsets_of(is_drawn)[lines.part_offsets]
    )


def _list_pairs(source: Source, names: list[str]) -> list[Pair]:
    """The properties that may name the ends, the likeliest first."""
    if asked := [match_column(names, name) for name in source.options.columns or ()]:
        if len(set(asked) & set(names)) != 2:
            raise source.error(f"--columns must name two of the lines' properties, which are {list_names(names)}")
        ends = names.index(asked[0]), names.index(asked[1])
        return [pair for pair in pairs_in(names) if pair.ends == ends] or [Pair(ends, ("", ""), "")]
    pairs = (pair for pair in pairs_in(names) if pair.names_nodes)
    return [pair for pair in pairs if pair.marks not in NUMBERINGS or NODE_WORDS.search(pair.stem)]


def _locate_points(points: FeatureSet) -> Floats:
    places = np.full((len(points.number), max(points.parts.points.shape[1], 2)), np.nan)
    places[np.diff(points.part_offsets) > 0] = points.parts.points
    return places


def _join_by_names(source: Source, collection: FeatureCollection, pair: Pair) -> MapNetwork:
    points, lines = collection.points, collection.lines
    nodes, edges, titles = dict(points.columns), dict(lines.columns), [list(lines.columns)[end] for end in pair.ends]
    starts, stops = (names_of(edges.pop(title)) for title in titles)
    for number in lines.number[(starts.is_null() | stops.is_null()).to_numpy()][:1]:
        raise source.error(f"feature {number} lacks its {' or its '.join(titles)}; fill it in or remove the line")
    named = pl.concat([starts, stops]).unique().implode()
    keys = [
        key for key in (*(find(nodes, name) for name in KEY_NAMES), *nodes) if key and declared.are_names(nodes[key])
    ]
    matches = {key: int(names_of(nodes[key]).is_in(named).sum()) for key in keys}
    key = NODE if NODE in matches and collection.originals else max(matches, key=matches.__getitem__, default=None)
    if len(points.number) and not (key and (matches[key] or collection.originals)):
        raise source.error(f"the lines' {titles[0]} matches no property of the points; give each point its id")
    ids = names_of(nodes.pop(key)) if key else pl.Series([], dtype=pl.String)
    graph = declared.build_from_ids(source.name, ids, starts, stops, nodes, edges)

    drawn, given = lines.parts.chain(lines.part_offsets, keeps_gaps=True), _locate_points(points)
    places = np.full((graph.node_count, given.shape[1]), np.nan)
    places[: len(given)] = given
    if (lacking := np.isnan(places[:, 0])).any():
        places[lacking, :2] = locate_nodes(drawn, graph.source, graph.target, graph.node_count)[lacking]
    return MapNetwork(
        graph.with_notes(f"end nodes from the properties {', '.join(titles)}"), drawn, lines.number, places, pair
    )


def _fits_the_map(network: MapNetwork) -> bool:
    """Whether most lines end at their nodes, and there are hardly more nodes than places where lines end."""
    graph, (first, last) = network.graph, network.lines.find_ends()
    start, end = network.places[graph.source, :2], network.places[graph.target, :2]
    gaps = [np.maximum(measure_gaps(a, start), measure_gaps(b, end)) for a, b in ((first, last), (last, first))]
    is_astray = np.minimum(*gaps) > NEAR * measure_gaps(first, last)
    place_count = len(np.unique(_number_places(np.vstack([first, last])[np.tile(network.lines.is_drawn, 2)])))
    node_count = len(np.union1d(graph.source, graph.target))
    return bool(is_astray.mean() <= DOUBTFUL_SHARE and not 0 < place_count < (1 - DOUBTFUL_SHARE) * node_count)


def _number_places(places: Floats) -> Index:
    """For each place, the row at which it first appears. The longitudes 180 and −180 are one."""
    frame = pl.DataFrame(places[:, :2].round(DECIMALS) + 0.0, ["x", "y"], orient="row").with_row_index("row")
    frame = frame.with_columns(pl.col("x").replace(180, -180))
    return frame.select(pl.col("row").first().over("x", "y")).to_series().to_numpy().astype(np.int64)


def _join_by_places(source: Source, collection: FeatureCollection) -> MapNetwork:
    """The parts of a feature are one edge as far as each goes on from the last, and nothing else is at their joint."""
    points, lines = collection.points, collection.lines
    given = _locate_points(points)
    parts, origin = _cut_at_junctions(lines.parts, given)
    feature = owners_of(lines.part_offsets)[origin]
    if len(lines.number) and not len(feature):
        raise source.error("no feature has a line or names its ends")
    places = np.full((len(given) + 2 * len(feature), given.shape[1]), np.nan)
    places[: len(given)], places[len(given) :, :2] = given, np.hstack(parts.find_ends()).reshape(-1, 2)
    spot = _number_places(places)
    first, last = spot[len(given) :].reshape(-1, 2).T
    starts_edge = run_starts(feature) | (first != np.roll(last, 1)) | (count_by(spot)[first] > 2)
    offsets = np.flatnonzero(np.append(starts_edge, True))
    drawn, feature = parts.chain(offsets), feature[offsets[:-1]]
    ends = first[offsets[:-1]], last[offsets[1:] - 1]

    is_node = np.arange(len(places)) < len(given)
    is_node[ends[0]] = is_node[ends[1]] = True
    number, rows = offsets_of(is_node), np.flatnonzero(is_node)
    names, nodes = _name_nodes(points.columns, len(rows))
    edges, notes = gather_rows(lines.columns, feature), ["lines joined where they share a point"]
    if undrawn := int((np.diff(lines.part_offsets) == 0).sum()):
        notes.append(f"{count_of(undrawn, 'feature')} without a line left out")
    if len(feature) > len(lines.number) - undrawn:
        is_in_degrees = is_geographic(drawn.points, collection.members)
        edges = _share_costs(edges, feature, drawn.measure_metres() if is_in_degrees else drawn.measure_lengths())
        notes.append(f"{np.count_nonzero(count_by(feature) > 1):,} features split into edges that share their length")
    graph = declared.build_from_positions(source.name, names, number[ends[0]], number[ends[1]], edges)
    return MapNetwork(
        replace(graph, node_data=nodes).with_notes(*notes), drawn, lines.number[feature], places[rows], None
    )


def _cut_at_junctions(parts: Lines, nodes: Floats) -> tuple[Lines, Index]:
    """Cuts each part wherever another line ends, crosses or forks at one of its points, or a node stands there.

    It also returns the part that each piece is from. Two lines that run along the same points are not cut there.
    """
    count, part = len(parts.points), owners_of(parts.offsets)
    spot = _number_places(np.vstack([parts.points[:, :2], nodes[:, :2]]))
    is_junction = np.zeros(len(spot), bool)
    is_junction[spot[count:]] = is_junction[spot[parts.offsets[:-1]]] = is_junction[spot[parts.offsets[1:] - 1]] = True
    here, there = spot[: max(count - 1, 0)], spot[1:count]
    is_step = (part[1:] == part[:-1]) & (here != there)
    steps = pl.Series(pair_keys(here[is_step], there[is_step], len(spot), False)).unique().to_numpy()
    is_junction |= count_by(np.append(steps // len(spot), steps % len(spot)), len(spot)) > 2

    moved = offsets_of(is_step)[:count]  # how many steps lie before each point
    is_inside = (moved > moved[parts.offsets[:-1]][part]) & (moved < moved[parts.offsets[1:] - 1][part])
    is_cut = is_junction[spot[:count]] & is_inside & run_starts(spot[:count])
    copies = offsets_of(1 + is_cut)  # a point at a cut ends one piece and starts the next
    offsets = np.sort(np.append(copies[parts.offsets], copies[:-1][is_cut] + 1))
    return Lines(np.repeat(parts.points, 1 + is_cut, axis=0), offsets), np.repeat(part, 1 + is_cut)[offsets[:-1]]


def _name_nodes(columns: Columns, count: int) -> tuple[pl.Series, Columns]:
    """The names and attributes of nodes of which the first are points. Those without an id are numbered."""
    key = next((key for name in KEY_NAMES if (key := find(columns, name)) and declared.are_names(columns[key])), None)
    ids = names_of(columns[key]) if key else pl.Series([], dtype=pl.String)
    highest = np.max(ids.cast(pl.Int64, strict=False).drop_nulls().to_numpy(), initial=0)
    nodes = {name: column.extend_constant(None, count - len(column)) for name, column in columns.items() if name != key}
    return pl.concat([ids, declared.number_nodes(count - len(ids), int(highest) + 1)], rechunk=True), nodes


def _share_costs(edges: Columns, feature: Index, length: Floats) -> Columns:
    """Divides each feature's costs of travel among its edges."""
    share = pl.Series(divide(length, sum_by(feature, length, 0)[feature], 1.0))
    costs = {name: as_numbers(column) for name, column in edges.items() if name.lower() in COST_NAMES}
    return edges | {name: cost * share for name, cost in costs.items() if cost is not None}
