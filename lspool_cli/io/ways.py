"""Columns that say which way each edge runs, such as `directed`, `oneway` and Gephi's `Type`."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index, Mask
from lspool_cli.graph.columns import Columns
from lspool_cli.graph.graph import Graph
from lspool_cli.io.direction import Direction, settle_direction
from lspool_cli.io.weights import RowError

FORWARD, BOTH, BACKWARD = 1, 0, -1
YES, NO = ("true", "yes", "1", "t", "y"), ("false", "no", "0", "f", "n")
# Gephi has written these in the language of its user.
DIRECTED = ("directed", "orienté", "dirigido", "dirigida", "direcionado", "gerichtet", "ориентированное", "有向")
KINDS = {"mutual": BOTH} | dict.fromkeys(DIRECTED, FORWARD)
KINDS |= {prefix + word: BOTH for word in DIRECTED for prefix in ("un", "non", "no", "não", "не")}
KINDS |= dict.fromkeys(("无向", "無向"), BOTH)
WAYS = KINDS | {"forward": FORWARD, "oneway": FORWARD, "backward": BACKWARD, "reverse": BACKWARD, "-1": BACKWARD}
WAYS |= {"both": BOTH, "twoway": BOTH, "bidirectional": BOTH}
IS_ONE_WAY = WAYS | dict.fromkeys(YES, FORWARD) | dict.fromkeys(NO, BOTH)
STREETS = {word: way for word, way in IS_ONE_WAY.items() if word not in ("t", "f")}
STREETS |= {"": BOTH, "b": BOTH, "ft": FORWARD, "tf": BACKWARD, "reversible": BOTH, "alternating": BOTH}
FROM_AND_TO = {"f": FORWARD, "t": BACKWARD}  # beside B for both. Without a B, they may as well be false and true


class Flag(NamedTuple):
    """A kind of column."""

    name: str  # a pattern for its name, in lower case and without underscores
    words: dict[str, int]
    is_certain: bool  # whether the name can mean nothing else, so that any other word is a fault
    is_kept: bool = False  # whether it also stays as an attribute


FLAGS = [
    Flag("(?:is)?directed", IS_ONE_WAY, True),  # lspool's own, GMNS and OmniPath
    Flag("(?:is)?oneway|dirflag", STREETS, True, True),
    Flag("(?:is)?(?:bidirectional|twoway)", dict.fromkeys(YES, BOTH) | dict.fromkeys(NO, FORWARD), True, True),  # GTFS
    Flag("type", KINDS | {"": FORWARD}, False),  # Gephi
    Flag("direction", WAYS, False),
]


class Ways(NamedTuple):
    """A table's column of directions."""

    column: str
    flag: Flag

    def read(self, cells: pl.Series, error: RowError) -> Index:
        """FORWARD, BOTH or BACKWARD for each row."""
        ways = _spell_plainly(cells).replace_strict(self.flag.words, default=None, return_dtype=pl.Int8)
        for row in ways.is_null().arg_true()[:1]:
            cause = f"{self.column} {cells[row] or ''!r} does not say which way this edge runs"
            raise error(f"{cause}; write directed or undirected, or add --directed or --undirected", row)
        return ways.to_numpy()

    def state_direction(self, is_two_way: bool, direction: Direction) -> Direction:
        """What the column says if all its rows agree. Gephi calls every row directed, so mirrors overrule its word."""
        recorded = True if self.flag.is_certain and not is_two_way else None
        return Direction(recorded, not is_two_way, direction.unmirrored, None, direction.repeat_share)


def find_ways(columns: Columns) -> Ways | None:
    for flag in FLAGS:
        for name, column in columns.items():
            if re.fullmatch(flag.name, re.sub(r"[\W_]", "", name.lower())) and column.count():
                words = _spell_plainly(column.drop_nulls())
                if flag.is_certain or 2 * words.is_in(list(flag.words)).sum() > len(words):
                    has_letters = "b" in flag.words and (words == "b").any()
                    return Ways(name, flag._replace(words=flag.words | FROM_AND_TO) if has_letters else flag)
    return None


def _spell_plainly(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.to_lowercase().str.replace_all(r"\b[ _-]\b|\.0$", "").fill_null("")


def orient_by_column(graph: Graph, ways: Ways, two_way: Mask, direction: Direction) -> Graph:
    """A two-way edge among one-way edges becomes two arcs, unless its mirror is listed too, as OSMnx lists it."""
    if not two_way.any():
        return settle_direction(graph, ways.state_direction(False, direction), None)
    is_half = _have_mirrors(graph, two_way)
    if two_way.all():
        undirected = settle_direction(graph, ways.state_direction(True, direction), None)
        if undirected.edge_count < graph.edge_count or not (ways.flag.is_kept and is_half.all()):
            return undirected
    return settle_direction(graph, ~two_way | is_half, None)


def _have_mirrors(graph: Graph, among: Mask) -> Mask:
    """Which of the marked edges have another marked one, of the same weight, that runs the other way."""
    edges = pl.DataFrame({"a": graph.source, "b": graph.target, "weight": graph.weights.copy()}).with_row_index()
    edges = edges.filter(among)
    found = np.zeros(graph.edge_count, bool)
    found[edges.join(edges, left_on=["a", "b", "weight"], right_on=["b", "a", "weight"], how="semi")["index"]] = True
    return found
