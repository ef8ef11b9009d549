"""What a comparison finds, and who is best in each column. A figure that does not apply is None."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from typing import Any, Generic, TypeVar

import polars as pl

from lspool_cli.comparing.measures import Measures
from lspool_cli.options.training import CLASS_METRICS

Badness = Mapping[str, Callable[[Any], float]]  # of a row that has the figure

LIKE_SIZE = 1.5  # every measure moves with the size, so contenders further apart than this factor are no rivals
FEW_LOST = 0.01  # a coarse graph that loses more of the trips cannot have the best detour, which leaves those out


@dataclass(frozen=True, kw_only=True)
class Row:
    input: str
    method: str  # or the name of a file of weights or clusters
    preserve: str | None = None
    ratio: float | None = None
    asked_nodes: int | None = None  # in place of a ratio
    best: tuple[str, ...] = ()  # the figures in which no rival is better
    skipped: str | None = None  # why a method that nobody asked for was left out
    error: str | None = None

    @property
    def title(self) -> str:
        return f"{self.method} {self.preserve}" if self.preserve else self.method

    @property
    def is_sized(self) -> bool:
        """Whether it was asked for a size, rather than having its own."""
        return bool(self.ratio or self.asked_nodes)

    @property
    def size(self) -> str | None:
        """The size that it was asked for, in words."""
        if self.ratio:
            return f"ratio {self.ratio:.3g}"
        return f"{self.asked_nodes:,} nodes" if self.asked_nodes else None

    @property
    def ran(self) -> bool:
        return self.skipped is None and self.error is None

    def as_dict(self) -> dict[str, Any]:
        """Returns the row's JSON line, which has `skipped` or `error` only where there is something to say."""
        hidden = {"spectra", *(name for name in ("skipped", "error") if getattr(self, name) is None)}
        names = dict.fromkeys(["input", "method", *(item.name for item in fields(self))])
        return {name: getattr(self, name) for name in names if name not in hidden}


@dataclass(frozen=True, kw_only=True)
class GraphRow(Measures, Row):
    levels: int | None = None
    seconds: float | None = None
    accuracy: float | None = None  # on the whole graph, of a GCN that was trained on this one
    gnn_score: float | None = None  # of the same GCN by `gnn_metric`, where accuracy is not the metric that suits
    gnn_metric: str | None = None
    model_score: float | None = None  # of a model's own predictions, by `model_metric`
    model_metric: str | None = None
    label: str | None = None  # the attribute behind purity and NMI
    cost: str | None = None  # and that behind the detour
    original_nodes: int
    original_components: int


@dataclass(frozen=True, kw_only=True)
class FoldRow(Row):
    metric: str  # a name that --metric takes
    test: float | None = None  # the mean over the folds of every repeat
    deviation: float | None = None
    validation: float | None = None
    with_linear: float | None = None  # the mean test score with the direct path, which `train` adds
    macro_f1: float | None = None
    roc_auc: float | None = None
    p_value: float | None = None  # that this row and the best are equally good, adjusted for the number of rows
    parameters: int | None = None
    seconds_per_epoch: float | None = None
    repeats: int = 1
    folds: tuple[float, ...] = ()  # each fold's test score, repeat after repeat


AnyRow = TypeVar("AnyRow", GraphRow, FoldRow)


@dataclass(frozen=True)
class Comparison(Generic[AnyRow]):
    input: str
    rows: list[AnyRow]
    notes: list[str]

    def table(self) -> pl.DataFrame:
        """Returns a table with a row for each contender that ran."""
        return pl.from_dicts([row.as_dict() for row in self.rows if row.ran] or [{}], infer_schema_length=None)


def list_skip_notes(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(f"{row.title} was skipped: {row.skipped}" for row in rows if row.skipped))


def _prefer_low(*keys: str) -> Badness:
    return {key: attrgetter(key) for key in keys}


def _prefer_high(*keys: str) -> Badness:
    return {key: lambda row, key=key: -getattr(row, key) for key in keys}


# The weight inside clusters and the count of edges are not ranked: one huge cluster beside tiny ones would win both.
# Nor is a model's own score, because two models seldom have the same test set.
ON_GRAPHS: Badness = {
    **_prefer_high("coverage", "modularity", "bits_kept", "purity", "nmi", "accuracy", "gnn_score"),
    **_prefer_low("largest_share", "spectral_weight_error", "feature_error", "seconds"),
    "components": lambda row: abs(row.components - row.original_components),
    # A graph that falls apart has eigenvalues of 0, whose error never passes 1.
    "eigenvalue_error": lambda row: row.eigenvalue_error if row.components <= row.original_components else math.inf,
    "detour": lambda row: abs(row.detour) if row.lost_trips <= FEW_LOST else math.inf,
}


def choose_fold_criteria(metric: str) -> Badness:
    scores = (_prefer_high if metric in CLASS_METRICS else _prefer_low)("test", "validation", "with_linear")
    return {**scores, **_prefer_high("macro_f1", "roc_auc"), **_prefer_low("parameters", "seconds_per_epoch")}


def rank_fold_rows(rows: Sequence[FoldRow]) -> list[FoldRow]:
    return _mark_best(rows, [0] * len(rows), choose_fold_criteria(rows[0].metric))


def rank_graph_rows(rows: Sequence[GraphRow]) -> tuple[list[GraphRow], list[str]]:
    """Marks the best among the rows that were asked for one size. A row with its own size joins the nearest."""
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
            notes.append(f"no method made {row.nodes:,} nodes, as {row.title} did; --nodes {row.nodes} would rank it")
    return _mark_best(rows, leagues, ON_GRAPHS), notes


def _mark_best(rows: Sequence[AnyRow], leagues: Sequence[object], badness: Badness) -> list[AnyRow]:
    """Marks the figures in which each row leads its league. Where all rows are equal, none is marked."""

    def is_best(row: AnyRow, league: object, key: str) -> bool:
        rivals = [rival for rival, own in zip(rows, leagues, strict=True) if own == league]
        values = [round(badness[key](rival), 12) for rival in rivals if getattr(rival, key) is not None]
        return getattr(row, key) is not None and round(badness[key](row), 12) == min(values) < max(values)

    return [
        replace(row, best=tuple(key for key in badness if is_best(row, league, key)))
        for row, league in zip(rows, leagues, strict=True)
    ]
