"""The courses of edges on a map. An attribute holds them as well-known text (WKT), and `Lines` as arrays."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Index, Mask, offsets_of, owners_of, ranges, sum_by
from lspool_cli.graph.columns import Columns, spread_values

GEOMETRY = "geometry"
LINE_NAMES = re.compile(r"(?i)(?:the_|wkt_)?geom(?:etry)?|wkt")  # as OSMnx, GDAL, QGIS and PostGIS call the column
NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]{1,2})?"
POINT = rf"\s*{NUMBER}(?:\s+{NUMBER}){{1,3}}\s*"
PART = rf"\s*\({POINT}(?:,{POINT})+\)\s*"
LINE = rf"(?:SRID=[0-9]+;)?(?:MULTI)?LINESTRING\s*Z?M?\s*(?:EMPTY|{PART}|\({PART}(?:,{PART})*\))"
WKT = rf"(?i)^\s*(?:{LINE}|NA|NaN|None|null)?\s*$"
# Names of a CRS in degrees. Among the newer EPSG codes, from 5000, only the coordinates' range shows which are.
GEOGRAPHIC = re.compile(r"(?i)CRS:?(?:84|83|27)|WGS ?84$|longlat|\b(?:4[0-46]\d\d|4979|[5-9]\d{3})$")
EQUATOR_RADIUS, MEAN_RADIUS, ECCENTRICITY_SQUARED = 6_378_137.0, 6_371_008.8, 0.00669437999014  # WGS 84, in metres


def find_line_columns(columns: Columns) -> list[str]:
    """The attributes that hold nothing but lines."""
    named = (name for name, column in columns.items() if LINE_NAMES.fullmatch(name) and column.dtype == pl.String)
    return [name for name in named if columns[name].str.contains(WKT).all()]


@dataclass(frozen=True)
class Lines:
    """Lines whose points lie end to end in one array. A missing line has no points."""

    points: Floats  # x, y and perhaps z; a row of NaN stands between two parts of one line
    offsets: Index

    @classmethod
    def parse(cls, text: pl.Series) -> "Lines":
        """From a column that `find_line_columns` accepts. Heights are kept if every point has one."""
        is_drawn = text.str.contains("(", literal=True).fill_null(False)
        drawn = text.filter(is_drawn)
        body = drawn.str.replace(r"^[^(]*[(\s]+", "").str.strip_chars_end(") \t\r\n")
        listed = (
            body.str.replace_all(r"\)\s*,\s*\(", ",NaN NaN NaN,").str.replace_all(r"\s\s+|[\t\r\n]", " ").str.split(",")
        )
        counts = np.zeros(len(text), np.int64)
        counts[is_drawn.to_numpy()] = listed.list.len().to_numpy()
        axes = listed.explode().str.strip_chars().str.split_exact(" ", 2).struct.unnest().cast(pl.Float64)
        has_heights = len(drawn) and not (axes.to_series(2).has_nulls() or drawn.str.contains(r"(?i)G\s*M").any())
        return cls(axes.to_numpy()[:, : 3 if has_heights else 2], offsets_of(counts))

    @property
    def is_drawn(self) -> Mask:
        return np.diff(self.offsets) > 0

    def find_ends(self) -> tuple[Floats, Floats]:
        """The x and y of each line's first point and of its last, or NaN."""
        first, last = np.full((2, len(self.offsets) - 1, 2), np.nan)
        drawn = np.flatnonzero(self.is_drawn)
        first[drawn], last[drawn] = self.points[self.offsets[drawn], :2], self.points[self.offsets[drawn + 1] - 1, :2]
        return first, last

    def take(self, rows: Index, turned: Mask | bool = False) -> "Lines":
        """These lines, with the marked ones running backwards."""
        starts, counts = self.offsets[rows], np.diff(self.offsets)[rows]
        places, mirror = ranges(starts, counts), np.repeat(2 * starts + counts - 1, counts)
        is_turned = np.repeat(np.broadcast_to(turned, len(rows)), counts)
        return Lines(self.points[np.where(is_turned, mirror - places, places)], offsets_of(counts))

    def fill(self, start: Floats, end: Floats) -> "Lines":
        """Draws the missing lines straight, where both ends are known. These have no heights, so then none has."""
        added = np.flatnonzero(~self.is_drawn & np.isfinite(start + end).all(axis=1))
        if not len(added):
            return self
        rows = np.arange(len(start))
        rows[added] = len(start) + np.arange(len(added))
        points = np.vstack([self.points[:, :2], np.hstack([start[added], end[added]]).reshape(-1, 2)])
        return Lines(points, np.append(self.offsets, self.offsets[-1] + 2 * np.arange(1, len(added) + 1))).take(rows)

    def chain(self, offsets: Index, keeps_gaps: bool = False) -> "Lines":
        """Joins each run of lines into one. Where two do not meet, it goes straight on unless it `keeps_gaps`."""
        is_joint, repeats = np.zeros((2, len(self.points) + 1), bool)
        is_joint[self.offsets] = True
        is_joint[self.offsets[offsets]] = False
        repeats[1:-1] = (self.points[1:] == self.points[:-1]).all(axis=1)
        copies = np.where(is_joint, np.where(repeats, 0, 1 + keeps_gaps), 1)[:-1]
        points, starts = np.repeat(self.points, copies, axis=0), offsets_of(copies)
        points[starts[:-1][copies == 2]] = np.nan
        return Lines(points, starts[self.offsets[offsets]])

    def measure_lengths(self) -> Floats:
        """Each line's length in the plane."""
        return self._sum_steps(measure_gaps(self.points[1:, :2], self.points[:-1, :2]))

    def measure_metres(self) -> Floats:
        """Each line's length, for longitudes and latitudes: chords of the ellipsoid, bent to the earth's curve."""
        longitude, latitude = np.radians(self.points[:, :2]).T
        radius = EQUATOR_RADIUS / np.sqrt(1 - ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
        across, up = radius * np.cos(latitude), radius * (1 - ECCENTRICITY_SQUARED) * np.sin(latitude)
        chord = np.sqrt(
            sum(np.diff(axis) ** 2 for axis in (across * np.cos(longitude), across * np.sin(longitude), up))
        )
        return self._sum_steps(2 * MEAN_RADIUS * np.arcsin(np.minimum(chord / (2 * MEAN_RADIUS), 1)))

    def _sum_steps(self, steps: Floats) -> Floats:
        """Each line's total of a value for the step from each point to the next."""
        line = owners_of(self.offsets)
        return sum_by(line[1:], np.nan_to_num(steps) * (line[1:] == line[:-1]), len(self.offsets) - 1)

    def to_wkt(self) -> pl.Series:
        body, tag = self._spell(" ", ", ", "), ("), "LINESTRING Z" if self.points.shape[1] > 2 else "LINESTRING"
        return _enclose(body, "), (", f"{tag} ({{}})", f"MULTI{tag} (({{}}))")

    def to_geojson(self) -> pl.Series:
        body, head = self._spell(", ", "], [", "]], [["), '{"type": "%s", "coordinates": %s}'
        return _enclose(body, "]], [[", head % ("LineString", "[[{}]]"), head % ("MultiLineString", "[[[{}]]]"))

    def _spell(self, between_axes: str, between_points: str, between_parts: str) -> pl.Series:
        """The numbers of each line as text, or null."""
        axes = [pl.Series(str(number), axis) for number, axis in enumerate(self.points.T)]
        point = pl.concat_str(pl.exclude("line"), separator=between_axes)
        frame = pl.DataFrame([*axes, pl.Series("line", owners_of(self.offsets)).set_sorted()]).select(
            "line", text=point
        )
        text = frame.group_by("line", maintain_order=True).agg(pl.col("text").str.join(between_points))["text"]
        gap = between_points + between_axes.join(["NaN"] * len(axes)) + between_points
        text = text.str.replace_all(gap, between_parts, literal=True)
        return spread_values(text, np.flatnonzero(self.is_drawn), len(self.is_drawn))


def _enclose(body: pl.Series, between_parts: str, single: str, several: str) -> pl.Series:
    """Puts each text in place of the {} of one of two patterns, by whether it has several parts."""
    one, more = (before + pl.first() + after for before, after in (form.split("{}") for form in (single, several)))
    return (
        body.to_frame()
        .select(pl.when(pl.first().str.contains(between_parts, literal=True)).then(more).otherwise(one))
        .to_series()
    )


def stack_axes(axes: Columns, count: int) -> Floats:
    """Two columns of coordinates as rows of x and y. Without the columns, every row is NaN."""
    return np.column_stack([axis.to_numpy() for axis in axes.values()]) if axes else np.full((count, 2), np.nan)


def is_geographic(points: Floats, graph_data: Columns) -> bool:
    """Whether these are longitudes, which may run up to 360, and latitudes."""
    crs = graph_data["crs"][0] if "crs" in graph_data else None
    return (crs is None or bool(GEOGRAPHIC.search(str(crs)))) and not (np.abs(points[:, :2]) > (360, 90)).any()


def measure_gaps(here: Floats, there: Floats) -> Floats:
    return np.hypot(*(here - there).T)


def locate_nodes(lines: Lines, source: Index, target: Index, count: int) -> Floats:
    """Where each node's lines meet, or NaN. A line may have been drawn from either of its ends."""
    drawn = np.flatnonzero(lines.is_drawn)[::-1]
    ends = np.stack(lines.find_ends(), axis=1)[drawn]
    node = np.column_stack([source, target])[drawn].ravel()
    near = ends.reshape(-1, 2)
    far = ends[:, ::-1].reshape(-1, 2)

    # A node is at one of the two ends of its first line: at the one that its other lines come nearer to.
    usual, other = np.full((count, 2), np.nan), np.full((count, 2), np.nan)
    neighbour = np.arange(count)
    usual[node], other[node], neighbour[node] = near, far, node.reshape(-1, 2)[:, ::-1].ravel()
    usual_gap, other_gap = (
        sum_by(node, np.minimum(measure_gaps(end[node], near), measure_gaps(end[node], far)), count)
        for end in (usual, other)
    )
    place = np.where((2 * other_gap < usual_gap)[:, None], other, usual)

    # Both fit a dead end, which is at the one that its neighbour has left free.
    is_dead_end = (usual_gap <= 2 * other_gap) & (other_gap <= 2 * usual_gap)
    across: Floats = place[neighbour]
    is_taken = measure_gaps(usual, across) < measure_gaps(other, across)
    return np.where((is_dead_end & is_taken)[:, None], other, place)


def draw_edges(lines: Lines, source: Index, target: Index, given: Floats) -> tuple[Lines, Floats]:
    """Each edge's line from its source to its target, and each node's place on the lines.

    An edge without a line is drawn straight, between the places that are `given` or else those that other lines show.
    """
    lines = lines.fill(given[source], given[target])
    place = locate_nodes(lines, source, target, len(given))
    (first, last), start, end = lines.find_ends(), place[source], place[target]
    is_turned = measure_gaps(first, end) + measure_gaps(last, start) < measure_gaps(first, start) + measure_gaps(
        last, end
    )
    return lines.take(np.arange(len(source)), is_turned).fill(start, end), place
