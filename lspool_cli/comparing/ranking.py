"""Who is best at what."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

from lspool_cli.comparing.rows import FoldRow, GraphRow, Rows

Badness = Mapping[str, Callable[[Any], float]]  # of a row that has the figure

LIKE_SIZE = 1.5  # every measure moves with the size, so contenders further apart than this factor are no rivals
FEW_LOST = 0.01  # a coarse graph that loses more of the trips cannot have the best detour, which leaves those out


def _low(*keys: str) -> Badness:
    return {key: attrgetter(key) for key in keys}


def _high(*keys: str) -> Badness:
    return {key: lambda row, key=key: -getattr(row, key) for key in keys}


# The weight inside clusters and the count of edges are not ranked: one blob and some crumbs would win both.
ON_GRAPHS: Badness = {
    **_high("coverage", "modularity", "purity", "nmi"),
    **_low("largest_share", "spectral_weight_error", "feature_error", "seconds"),
    "components": lambda row: abs(row.components - row.original_components),
    # A graph that falls apart has eigenvalues of 0, whose error never passes 1.
    "eigenvalue_error": lambda row: row.eigenvalue_error if row.components <= row.original_components else math.inf,
    "detour": lambda row: abs(row.detour) if row.lost_trips <= FEW_LOST else math.inf,
}


def on_folds(metric: str) -> Badness:
    scores = (_high if metric == "accuracy" else _low)("test", "validation")
    return {**scores, **_high("macro_f1", "roc_auc"), **_low("parameters", "seconds_per_epoch")}


def rank_fold_rows(rows: Sequence[FoldRow]) -> list[FoldRow]:
    return _with_best(rows, [0] * len(rows), on_folds(rows[0].metric))


def rank_graph_rows(rows: Sequence[GraphRow]) -> tuple[list[GraphRow], list[str]]:
    """Rows compete with those that were asked for the same size. One with a size of its own joins the nearest."""
    sizes = {(row.ratio, row.asked_nodes): row.nodes for row in reversed(rows) if row.nodes and row.is_sized}
    leagues, notes = list[object](), []
    for number, row in enumerate(rows):
        if row.is_sized or not (row.nodes and sizes):
            leagues.append((row.ratio, row.asked_nodes))
            continue
        gaps = {size: abs(math.log(nodes / row.nodes)) for size, nodes in sizes.items()}
        nearest = min(gaps, key=gaps.__getitem__)
        leagues.append(nearest if gaps[nearest] <= math.log(LIKE_SIZE) else number)
        if leagues[-1] == number:
            notes.append(f"{row.title} has no rival of its size, {row.nodes:,} nodes; --nodes or --ratio makes some")
    return _with_best(rows, leagues, ON_GRAPHS), notes


def _with_best(rows: Sequence[Rows], leagues: Sequence[object], badness: Badness) -> list[Rows]:
    """Where all are equal, none is best."""

    def is_best(row: Rows, league: object, key: str) -> bool:
        rivals = [rival for rival, own in zip(rows, leagues, strict=True) if own == league]
        values = [round(badness[key](rival), 12) for rival in rivals if getattr(rival, key) is not None]
        return getattr(row, key) is not None and round(badness[key](row), 12) == min(values) < max(values)

    return [
        replace(row, best=tuple(key for key in badness if is_best(row, league, key)))
        for row, league in zip(rows, leagues, strict=True)
    ]
