"""What a dataset asks a model to learn, and how it is split into training, validation and test sets."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index, place_in_group
from lspool_cli.core.columns import as_numbers, codes, find, listing
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.graph import Graph
from lspool_cli.files.source import Source
from lspool_cli.models.config import Config

GRAPH_TARGETS = ("label", "y", "target", "class", "attribute_0")
MOST_NUMBERED_CLASSES = 20  # more distinct whole numbers than this, few of them repeated, are a quantity
GRAPHS_TO_SPLIT = 10  # with fewer graphs, node objectives split the nodes instead


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    head: str  # see `learning.network.Network`
    target: str | None = None
    values: np.ndarray | None = None  # class numbers or quantities, NaN where unknown
    classes: tuple[str, ...] = ()

    @property
    def metric(self) -> str:
        return "accuracy" if self.classes else "loss" if self.values is None else "mae"


class Split(NamedTuple):
    train: Index
    validation: Index
    test: Index
    unit: str = "graphs"  # or nodes


def find_task(graph: Graph, config: Config) -> Task:
    """The objective follows the data: the target, or else a dataset's graph labels, or else no labels at all."""
    target, is_dataset = config.target, graph.graph_count > 1
    if target is not None and target in graph.node_data:
        return _supervised("node", target, graph.node_data[target])
    if target is not None and not (is_dataset and target in graph.graph_data):
        known = listing([*graph.node_data, *(graph.graph_data if is_dataset else ())])
        raise LspoolError(
            f"--target {target} is not an attribute of the nodes or of a dataset's graphs; there are {known}"
        )
    label = target or (find(graph.graph_data, *GRAPH_TARGETS) if is_dataset else None)
    if label is not None:
        return _supervised("graph", label, graph.graph_data[label])
    if config.method == "diffpool":
        return Task("self-supervised (link and entropy losses)", "none")
    return Task("self-supervised (feature reconstruction)", "rebuild")


def _supervised(place: str, target: str, column: pl.Series) -> Task:
    numbers, distinct = as_numbers(column), column.drop_nulls().n_unique()
    if distinct < 2:
        raise LspoolError(f"the {place} attribute {target} never varies, so there is nothing to learn")
    varied = distinct > max(MOST_NUMBERED_CLASSES, column.count() / 5)
    if numbers is not None and (varied or (numbers.dtype.is_float() and distinct > 2)):
        values = numbers.cast(pl.Float64).to_numpy()
        return Task(f"{place} regression", place, target, np.where(np.isfinite(values), values, np.nan))
    if distinct > max(MOST_NUMBERED_CLASSES, column.count() / 2):
        raise LspoolError(
            f"nearly every {place} has its own {target}, so it is a name and not a class; choose a --target"
        )
    classes = tuple(column.drop_nulls().unique().sort().cast(pl.String))
    return Task(
        f"{place} classification", place, target, np.where(column.is_null(), np.nan, codes(column) - 1), classes
    )


def _shuffled(graph: Graph, task: Task, seed: int) -> tuple[Index, str]:
    """The labelled graphs or nodes in a random order of which every stretch is stratified."""
    unit = "graphs" if task.head in ("graph", "none") or graph.graph_count >= GRAPHS_TO_SPLIT else "nodes"
    random, items = np.random.default_rng(seed), np.arange(graph.graph_count if unit == "graphs" else graph.node_count)
    if task.values is None or (task.head, unit) == ("node", "graphs"):
        known = np.ones(graph.node_count) if task.values is None else ~np.isnan(task.values)
        filled = np.bincount(graph.node_graph, known, graph.graph_count) > 0
        return random.permutation(items[filled] if unit == "graphs" else items), unit
    items = random.permutation(items[~np.isnan(task.values)])
    group = task.values[items].astype(np.int64) if task.classes else np.zeros(len(items), np.int64)
    return items[np.argsort((place_in_group(group) + 0.5) / np.bincount(group)[group], kind="stable")], unit


def make_split(graph: Graph, task: Task, config: Config) -> Split:
    items, unit = _shuffled(graph, task, config.seed)
    if task.head == "none" and 0 < len(items) < 3:  # DiffPool's losses belong to whole graphs, so none can be held out
        return Split(np.sort(items), np.sort(items), items[:0])
    if len(items) < 3:
        raise LspoolError(f"training needs at least 3 {unit} to split three ways, and found {len(items)}")
    test = min(max(1, round(config.split[2] * len(items))), len(items) - 2)
    held = test + min(max(1, round(config.split[1] * len(items))), len(items) - test - 1)
    return Split(np.sort(items[held:]), np.sort(items[test:held]), np.sort(items[:test]), unit)


def make_folds(graph: Graph, task: Task, config: Config, count: int) -> list[Split]:
    """Each item is tested once. A share of the rest is the validation set."""
    items, unit = _shuffled(graph, task, config.seed)
    if len(items) < max(count, 6):
        raise LspoolError(f"{len(items)} labelled {unit} are too few for {count} folds")
    folds, start = [], 0
    for test in np.array_split(items, count):
        start += len(test)
        rest, held = np.roll(items, -start)[: -len(test)], max(1, round(config.split[1] * (len(items) - len(test))))
        folds.append(Split(np.sort(rest[held:]), np.sort(rest[:held]), np.sort(test), unit))
    return folds


def read_folds(source: Source, graph: Graph) -> list[Split]:
    """A JSON list of folds that number the graphs from 0, flat or in the layout of Errica et al."""
    try:
        parts: list[dict[str, Any]] = [
            {**fold, **fold.get("model_selection", [{}])[0]} for fold in json.loads(source.text())
        ]
        folds = [Split(*(np.array(part[name]) for name in Split._fields[:3])) for part in parts]  # type: ignore[arg-type]
        if not folds or not all(items.dtype.kind == "i" and items.ndim == 1 for fold in folds for items in fold[:3]):
            raise ValueError
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise source.error(
            "expected a JSON list of folds, each with train, validation and test lists of graph numbers"
        ) from None
    for number, fold in enumerate(folds, 1):
        listed = np.concatenate(fold[:3])
        if listed.min() < 0 or listed.max() >= graph.graph_count:
            raise source.error(
                f"fold {number} names graphs outside 0 to {graph.graph_count - 1}; is it for another dataset?"
            )
        if len(np.unique(listed)) < len(listed):
            raise source.error(f"fold {number} lists a graph twice; its three sets must not overlap")
    return folds
