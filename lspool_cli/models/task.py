"""What a dataset asks a model to learn, and how it is split into training, validation and test sets."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Index, Mask, place_in_group
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import as_numbers, find, list_names, match_column
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import PART_WORDS, Part, blank_missing_class, graph_label, mask_names, node_label
from lspool_cli.io.files.source import Source
from lspool_cli.models.architectures import load_architecture
from lspool_cli.models.config import Config

TU_QUANTITY = "attribute_0"  # the target of a TU dataset for regression
OTHER_CLASS = -1  # a label that no training item has
MOST_NUMBERED_CLASSES = 20  # more distinct whole numbers than this, few of them repeated, are a quantity
GRAPHS_TO_SPLIT = 10  # with fewer graphs, node objectives split the nodes instead


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    head: str  # see `models.network.Shape`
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

    @property
    def parts(self) -> dict[str, Index]:
        return {"train": self.train, "validation": self.validation, "test": self.test}


def head_and_target(graph: Graph, config: Config) -> tuple[str, str | None]:
    """The target; or else a dataset's graph labels, or the labels of nodes that have masks; or else no labels."""
    target = config.target and match_column(graph.node_data | graph.graph_data, config.target)
    target = target or (graph.legend.target if graph.legend.target in graph.node_data else None)
    is_dataset = graph.graph_count > 1
    if target is not None and target in graph.node_data:
        return "node", target
    if target is not None and not (is_dataset and target in graph.graph_data):
        known = list_names([*graph.node_data, *(graph.graph_data if is_dataset else ())])
        raise LspoolError(
            f"--target {target} is not an attribute of the nodes or of a dataset's graphs; there are {known}"
        )
    if is_dataset and (label := target or graph_label(graph) or find(graph.graph_data, TU_QUANTITY)):
        return "graph", label
    if mask_names(graph.node_data) and (label := node_label(graph)):
        return "node", label
    return ("none" if load_architecture(config.method).losses else "rebuild"), None


def find_task(graph: Graph, config: Config, training: Mask | None = None) -> Task:
    """`training` marks the graphs or nodes whose labels may decide what the classes are; by default, all do."""
    head, target = head_and_target(graph, config)
    if target is None:
        losses = " and ".join(load_architecture(config.method).losses)
        return Task(f"self-supervised ({f'{losses} losses' if losses else 'feature reconstruction'})", head)
    column = (graph.node_data if head == "node" else graph.graph_data)[target]
    column = column.fill_nan(None) if column.dtype.is_float() else column
    column = blank_missing_class(column) if head == "node" else column
    seen = (column if training is None else column.filter(training)).drop_nulls()
    numbers, distinct = as_numbers(seen), seen.n_unique()
    if distinct < 2:
        among = "" if training is None else " in the training set"
        raise LspoolError(f"the {head} attribute {target} never varies{among}, so there is nothing to learn")
    varied = distinct > max(MOST_NUMBERED_CLASSES, len(seen) / 5)
    if numbers is not None and (varied or (numbers.dtype.is_float() and distinct > 2)):
        return Task(f"{head} regression", head, target, quantities(column))
    if distinct > max(MOST_NUMBERED_CLASSES, len(seen) / 2):
        raise LspoolError(
            f"nearly every {head} has its own {target}, so it is a name and not a class; choose a --target"
        )
    classes = tuple(seen.unique().sort().cast(pl.String))
    place = column.cast(pl.String).replace_strict(classes, range(len(classes)), default=OTHER_CLASS).to_numpy()
    return Task(f"{head} classification", head, target, np.where(column.is_null(), np.nan, place), classes)


def quantities(column: pl.Series) -> Floats:
    """NaN where there is no finite number."""
    text = column.str.strip_chars() if column.dtype == pl.String else column
    values = text.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def _shuffle_items(graph: Graph, task: Task, seed: int) -> tuple[Index, str]:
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
    items, unit = _shuffle_items(graph, task, config.seed)
    if (
        task.head == "none" and 0 < len(items) < 3
    ):  # a layer's own losses belong to whole graphs, so none can be held out
        return Split(np.sort(items), np.sort(items), items[:0])
    if len(items) < 3:
        raise LspoolError(f"training needs at least 3 {unit} to split three ways, and found {len(items)}")
    test = min(max(1, round(config.split[2] * len(items))), len(items) - 2)
    held = test + min(max(1, round(config.split[1] * len(items))), len(items) - test - 1)
    return Split(np.sort(items[held:]), np.sort(items[test:held]), np.sort(items[:test]), unit)


def make_folds(graph: Graph, task: Task, config: Config, count: int) -> list[Split]:
    """Each item is tested once. A share of the rest is the validation set."""
    items, unit = _shuffle_items(graph, task, config.seed)
    if len(items) < max(count, 6):
        raise LspoolError(f"{len(items)} labelled {unit} are too few for {count} folds")
    folds, start = [], 0
    for test in np.array_split(items, count):
        start += len(test)
        rest, held = np.roll(items, -start)[: -len(test)], max(1, round(config.split[1] * (len(items) - len(test))))
        folds.append(Split(np.sort(rest[held:]), np.sort(rest[:held]), np.sort(test), unit))
    return folds


def read_folds(source: Source, graph: Graph) -> list[Split]:
    """A JSON fold, or a list of them, flat or in the layout of Errica et al.

    They number a dataset's graphs, or one graph's nodes, from 0.
    """
    unit, count = ("graphs", graph.graph_count) if graph.graph_count > 1 else ("nodes", graph.node_count)
    try:
        listed = json.loads(source.text())
        folds = [_fold(entry, unit) for entry in (listed if isinstance(listed, list) else [listed])]
        if not folds or not all(items.dtype.kind == "i" and items.ndim == 1 for fold in folds for items in fold[:3]):
            raise ValueError
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise source.error(
            f"expected a JSON list of folds, each with train, validation and test lists of {unit[:-1]} numbers"
        ) from None
    for number, fold in enumerate(folds, 1):
        listed = np.concatenate(fold[:3])
        if listed.min() < 0 or listed.max() >= count:
            raise source.error(f"fold {number} names {unit} outside 0 to {count - 1}; is it for another dataset?")
        if len(np.unique(listed)) < len(listed):
            raise source.error(f"fold {number} lists a {unit[:-1]} twice; its three sets must not overlap")
    return folds


def _fold(entry: dict[str, Any], unit: str) -> Split:
    entries = {**entry, **entry.get("model_selection", [{}])[0]}
    parts = {PART_WORDS[name]: np.array(items) for name, items in entries.items() if name in PART_WORDS}
    return Split(parts[Part.TRAIN], parts[Part.VAL], parts[Part.TEST], unit)
