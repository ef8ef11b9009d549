"""What training reports, and the `Card` that a model keeps of it. `as_dict` gives the documented JSON."""

import base64
import hashlib
import math
import zlib
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index
from lspool_cli.graph.graph import Graph
from lspool_cli.nn.config import Config
from lspool_cli.nn.features import STRUCTURAL, Schema
from lspool_cli.nn.targets import Target, guess, name_guess, none_if_nan, score_predictions
from lspool_cli.nn.task import LearningTask, Split, select_labels
from lspool_cli.nn.views import Topology
from lspool_cli.options.training import QUANTITY_METRICS

LISTED_ITEMS = 100_000  # a longer part of a split is stored as bits, because safetensors limits its header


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
        return value if self.metric in (*QUANTITY_METRICS, "loss") else -value, self.loss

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
    """The metric of a guess that ignores the graph, or for groups that of clusters without training."""

    name: str  # majority, median or untrained
    parts: dict[str, float]  # train, validation and test, where they have labels

    def as_dict(self) -> dict[str, Any]:
        return {"name": self.name, **{part: none_if_nan(value) for part, value in self.parts.items()}}


class Contest(NamedTuple):
    """A model's clusters beside those of the untrained engine, on data that the model was not trained on."""

    measure: str  # ari, purity, explained_variance or weight_inside
    part: str  # test, or validation if there is no test set
    clusters: int  # in all the graphs that were pooled with the model
    trained: float
    untrained: float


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
    clusters: Contest | None = None

    def as_dict(self) -> dict[str, Any]:
        return {"output": self.output, "method": self.config.method, **vars(self)} | {
            "split": {"unit": self.split.unit, **{name: len(items) for name, items in self.split.parts.items()}},
            "metrics": self.metrics.as_dict(),
            "baseline": self.baseline and self.baseline.as_dict(),
            "clusters": self.clusters and self.clusters._asdict(),
            "history": [epoch.as_dict() for epoch in self.history],
            "config": self.config.as_dict(),
        }


@dataclass(frozen=True, eq=False)
class FoldResult:
    """One method, trained and tested on one fold."""

    test: float  # the task's metric
    validation: float
    truth: np.ndarray  # labelled test items × targets: a class's number, or a quantity. Empty without labels
    predicted: np.ndarray  # for the same items, each target's probabilities or quantity side by side
    parameters: int = 0
    ratio: float | None = None
    epochs: int = 0
    best_epoch: int = 0
    seconds_per_epoch: float = 0.0
    mixed: float | None = None  # the test metric with the direct path, as `train` would give it; the rest are without
    linear: "FoldResult | None" = None  # the direct path by itself

    def as_dict(self) -> dict[str, Any]:
        arrays = {"truth": self.truth.tolist(), "predicted": self.predicted.tolist()}
        return vars(self) | arrays | {"linear": self.linear and self.linear.as_dict()}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        arrays: dict[str, Any] = {name: np.array(values[name]) for name in ("truth", "predicted")}
        arrays["linear"] = values["linear"] and cls.from_dict(values["linear"])
        return cls(**values | arrays)


def score_baseline(graph: Graph, task: LearningTask, split: Split) -> Baseline | None:
    if not task.targets:
        return None
    labels = {part: select_labels(graph, task, split, items) for part, items in split.parts.items()}
    scores = {
        part: score_predictions(task.metric, task.targets, truth, guess(task.targets, labels["train"], len(truth)))
        for part, truth in labels.items()
        if len(truth)
    }
    return Baseline(name_guess(task.targets), scores)


@dataclass(frozen=True)
class TrainingObjective:
    name: str
    head: str  # see `parts.Dimensions`
    targets: tuple[Target, ...]
    outputs: int
    direct: float = 0.0  # the direct path's share of the output
    neighbours: bool = False  # see `parts.Dimensions`
    dampings: tuple[float, ...] = ()  # likewise, as are the next two
    sees_whole_graph: bool = False
    weighs_self: bool = False
    # Groups are the clusters with the greatest sum of (log odds + bias) over their inner pairs, less price · size² / 2.
    bias: float = 0.0
    price: float = 0.0

    @property
    def target(self) -> str | None:
        """The targets' names, with commas between them."""
        return ",".join(target.name for target in self.targets) or None

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"target": self.target, "targets": [target._asdict() for target in self.targets]}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        targets = tuple(Target(**entry | {"classes": tuple(entry["classes"])}) for entry in values["targets"])
        if targets and sum(target.width for target in targets) != values["outputs"]:
            raise ValueError("the targets do not fit the outputs")
        later = {
            key: values[key]
            for key in ("direct", "neighbours", "sees_whole_graph", "weighs_self", "bias", "price")
            if key in values
        }
        dampings = tuple(map(float, values.get("dampings", ())))
        return cls(values["name"], values["head"], targets, values["outputs"], **later, dampings=dampings)


@dataclass(frozen=True)
class Card:
    objective: TrainingObjective
    split: Split
    metrics: Metrics
    stopped: Stop | None  # None in format 1, as is `data`
    data: str | None  # the `hash_data` of the training data

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes of the first target."""
        return self.objective.targets[0].classes if self.objective.targets else ()

    def as_dict(self) -> dict[str, Any]:
        split = {"unit": self.split.unit, **{name: _encode_items(items) for name, items in self.split.parts.items()}}
        return vars(self) | {
            "objective": self.objective.as_dict(),
            "classes": self.classes,
            "split": split,
            "metrics": self.metrics.as_dict(),
        }

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        train, validation, test = (_decode_items(values["split"][name]) for name in Split._fields[:3])
        return cls(
            TrainingObjective.from_dict(values["objective"]),
            Split(train, validation, test, values["split"]["unit"]),
            Metrics.from_dict(values["metrics"]),
            values["stopped"] and Stop(values["stopped"]),
            values["data"],
        )

    def parts(self, graph: Graph, schema: Schema) -> pl.Series | None:
        """Names each graph's or node's part of the split, or returns None unless the model was trained on this data."""
        if (
            self.data is None
            or not self.data.startswith(_describe_size(graph))
            or self.data != hash_data(graph, schema)
        ):
            return None
        count = graph.graph_count if self.split.unit == "graphs" else graph.node_count
        parts = pl.repeat(None, count, dtype=pl.String, eager=True)
        for name, items in reversed(self.split.parts.items()):
            parts = parts.scatter(np.sort(items), name)
        return parts


def hash_data(graph: Graph, schema: Schema) -> str:
    """Hashes the links and the node features. Numbers count in single precision, so that every format agrees."""
    topology = Topology.of(graph)
    adjacency, digest = topology.structure.sorted(topology.adjacency), hashlib.sha256()
    for indices in (graph.node_offsets, adjacency.indptr, adjacency.indices):
        digest.update(indices.astype("<i8").tobytes())
    columns = schema.node_columns(graph)
    for feature in (feature for feature in schema.node if feature.kind != STRUCTURAL and graph.node_count):
        with np.errstate(over="ignore"):
            digest.update(np.nan_to_num(feature.values(columns[feature.name])).astype("<f4").tobytes())
    return _describe_size(graph) + digest.hexdigest()


def _describe_size(graph: Graph) -> str:
    return f"{graph.graph_count} graphs, {graph.node_count} nodes, "


def _encode_items(items: Index) -> list[int] | str:
    if len(items) <= LISTED_ITEMS:
        return items.tolist()
    return base64.b64encode(zlib.compress(np.packbits(np.bincount(items) > 0).tobytes())).decode()


def _decode_items(stored: list[int] | str) -> Index:
    if isinstance(stored, list):
        return np.array(stored, np.int64)
    bits = zlib.decompressobj().decompress(base64.b64decode(stored), 2**31 // 8)  # no graph has more nodes
    return np.flatnonzero(np.unpackbits(np.frombuffer(bits, np.uint8)))
