"""What training reports, as typed records. `as_dict` gives the documented JSON."""

import math
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np

from lspool_cli.models.config import Config
from lspool_cli.models.metrics import none_if_nan
from lspool_cli.models.task import Split
from lspool_cli.options.training import CLASS_METRICS


class Stop(StrEnum):
    """Why training ended."""

    FINISHED = "all epochs"
    PATIENCE = "early stopping"
    INTERRUPTED = "interrupted"
    DIVERGED = "non-finite loss"

    @property
    def is_complete(self) -> bool:
        return self in (Stop.FINISHED, Stop.PATIENCE)


class Performance(NamedTuple):
    """The metric and the loss on one set of graphs or nodes."""

    metric: str  # a name that --metric takes, or loss
    value: float  # NaN where it is not defined, as the AUC of one class is not
    loss: float

    @property
    def standing(self) -> tuple[float, float]:
        """A sort key in which lower is better: the metric decides, and the loss breaks ties."""
        value = 0.0 if math.isnan(self.value) else self.value
        return -value if self.metric in CLASS_METRICS else value, self.loss

    def as_dict(self) -> dict[str, float | None]:
        return {self.metric: none_if_nan(self.value), "loss": self.loss}

    @classmethod
    def from_dict(cls, values: dict[str, float]) -> Self:
        metric = next((name for name in values if name != "loss"), "loss")
        return cls(metric, math.nan if values[metric] is None else float(values[metric]), float(values["loss"]))


class Epoch(NamedTuple):
    epoch: int  # from 1
    train: Performance
    validation: Performance
    seconds: float

    def as_dict(self) -> dict[str, Any]:
        return self._asdict() | {"train": self.train.as_dict(), "validation": self.validation.as_dict()}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        train, validation = (Performance.from_dict(values[part]) for part in ("train", "validation"))
        return cls(values["epoch"], train, validation, values["seconds"])


class Metrics(NamedTuple):
    best_epoch: int
    parts: dict[str, Performance]  # train, validation and test, where they have labels

    def as_dict(self) -> dict[str, Any]:
        return {"best_epoch": self.best_epoch, **{name: part.as_dict() for name, part in self.parts.items()}}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        parts = {name: Performance.from_dict(part) for name, part in values.items() if name != "best_epoch"}
        return cls(int(values["best_epoch"]), parts)


class Baseline(NamedTuple):
    """The metric of a guess that ignores the graph."""

    name: str  # majority or median
    parts: dict[str, float]  # train, validation and test, where they have labels

    def as_dict(self) -> dict[str, Any]:
        return {"name": self.name, **{part: none_if_nan(value) for part, value in self.parts.items()}}


@dataclass(frozen=True)
class Report:
    """The summary of a training run."""

    output: str | None
    objective: str
    target: str | None
    metric: str
    features: str
    parameters: int
    direct: float  # the direct path's share of the output
    device: str
    split: Split
    metrics: Metrics
    baseline: Baseline | None  # without labels there is none
    stopped: Stop
    history: list[Epoch]
    config: Config
    notes: list[str]

    def as_dict(self) -> dict[str, Any]:
        return {"output": self.output, "method": self.config.method, **vars(self)} | {
            "split": {"unit": self.split.unit, **{name: len(items) for name, items in self.split.parts.items()}},
            "metrics": self.metrics.as_dict(),
            "baseline": self.baseline and self.baseline.as_dict(),
            "history": [epoch.as_dict() for epoch in self.history],
            "config": self.config.as_dict(),
        }


@dataclass(frozen=True, eq=False)
class FoldResult:
    """One method, trained and tested on one fold."""

    test: float  # the task's metric
    validation: float
    ratio: float | None
    parameters: int
    epochs: int
    best_epoch: int
    seconds_per_epoch: float
    truth: np.ndarray  # labelled test items × targets: a class's number, or a quantity. Empty without labels
    predicted: np.ndarray  # for the same items, each target's probabilities or quantity side by side

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"truth": self.truth.tolist(), "predicted": self.predicted.tolist()}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        arrays: dict[str, Any] = {name: np.array(values[name]) for name in ("truth", "predicted")}
        return cls(**values | arrays)
