"""What a comparison finds. A figure that does not apply is None."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Generic, TypeVar

import polars as pl

from lspool_cli.measures.quality import Measures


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
    macro_f1: float | None = None
    roc_auc: float | None = None
    p_value: float | None = None  # that this row and the best are equally good, adjusted for the number of rows
    parameters: int | None = None
    seconds_per_epoch: float | None = None
    repeats: int = 1
    folds: tuple[float, ...] = ()  # each fold's test score, repeat after repeat


Rows = TypeVar("Rows", GraphRow, FoldRow)


@dataclass(frozen=True)
class Comparison(Generic[Rows]):
    input: str
    rows: list[Rows]
    notes: list[str]

    def table(self) -> pl.DataFrame:
        """Returns a table with a row for each contender that ran."""
        return pl.from_dicts([row.as_dict() for row in self.rows if row.ran] or [{}], infer_schema_length=None)


def list_skip_notes(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(f"{row.title} was skipped: {row.skipped}" for row in rows if row.skipped))
