"""What a dataset asks a model to learn, and how it is split into training, validation and test sets."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lspool_cli.core.arrays import Floats, Index, Mask, place_in_group
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import match_column
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.splits import (
    SPLIT_NAMES,
    SUBSET_WORDS,
    Subset,
    find_subsets,
    fold_words,
    mask_names,
    split_notes,
    split_number,
)
from lspool_cli.io.files.source import Source
from lspool_cli.nn.architectures import ARCHITECTURES
from lspool_cli.nn.config import Config
from lspool_cli.nn.examples import read_groups
from lspool_cli.nn.targets import Target, choose_metric, find_targets, read_labels
from lspool_cli.options.training import GROUP_METRIC

BY_NODE = ("node", "groups", "rebuild")  # the heads that learn from nodes
GRAPHS_TO_SPLIT = 10  # with fewer graphs, node objectives split the nodes instead


@dataclass(frozen=True, eq=False)
class LearningTask:
    name: str
    head: str  # see `parts.Dimensions`
    metric: str = "loss"
    targets: tuple[Target, ...] = ()
    values: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # see `targets.Labels`
    notes: tuple[str, ...] = ()
    groups: str | None = None  # the attribute of the example groups, whose numbers are then the one column of `values`

    @property
    def target(self) -> str | None:
        """The targets' names, with commas between them."""
        return ",".join(target.name for target in self.targets) or self.groups

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes of the first target."""
        return self.targets[0].classes if self.targets else ()

    @property
    def is_labelled(self) -> Mask:
        """Marks the graphs or nodes that have a value for at least one target."""
        return np.isfinite(self.values).sum(axis=1) > 0


class Split(NamedTuple):
    train: Index
    validation: Index
    test: Index
    unit: str = "graphs"  # or nodes

    @property
    def parts(self) -> dict[str, Index]:
        return {"train": self.train, "validation": self.validation, "test": self.test}


def head_and_target(graph: Graph, config: Config) -> tuple[str, str | None]:
    """Returns the kind of head that the data asks for, and the first target if there are labels."""
    if config.groups:
        return "groups", None
    if found := find_targets(graph, config.targets):
        return found[0], found[1][0]
    return ("none" if ARCHITECTURES[config.method].losses else "rebuild"), None


def find_task(graph: Graph, config: Config, training: Mask | None = None) -> LearningTask:
    """Works out the objective, the targets and the metric.

    `training` marks the graphs or nodes whose labels may decide the classes and the metric; by default, all do.
    """
    if config.groups:
        name = match_column(graph.node_data, config.groups)
        group, notes = read_groups(graph, name)
        return LearningTask("grouping", "groups", GROUP_METRIC, (), group[:, None], tuple(notes), name)
    if (found := find_targets(graph, config.targets)) is None:
        if config.metric:
            raise UsageError(f"--metric {config.metric} needs labels, and this data has none; name them with --target")
        losses = " and ".join(ARCHITECTURES[config.method].losses)
        name = f"self-supervised ({f'{losses} losses' if losses else 'feature reconstruction'})"
        others = list(graph.graph_data) if graph.graph_count > 1 else []
        hint = (f"no label was found; --target can name one of {list_names(others)}",) if others else ()
        return LearningTask(name, head_and_target(graph, config)[0], notes=hint)
    head, names = found
    columns = graph.node_data if head == "node" else graph.graph_data
    labels = read_labels({name: columns[name] for name in names}, head, training, bool(config.targets))
    metric = choose_metric(config.metric, labels, labels.values if training is None else labels.values[training])
    return LearningTask(
        f"{head} {'classification' if labels.targets[0].classes else 'regression'}", head, metric, *labels
    )


def mark_items(graph: Graph, split: Split, items: Index, by_node: bool) -> Mask:
    """Returns items of the split as a mask over the graphs, or over the nodes."""
    mask = np.zeros(graph.graph_count if split.unit == "graphs" else graph.node_count, bool)
    mask[items] = True
    return mask[graph.node_graph] if by_node and split.unit == "graphs" else mask


def select_labels(graph: Graph, task: LearningTask, split: Split, items: Index) -> Floats:
    """Returns the rows of labels that these items of the split have."""
    return task.values[mark_items(graph, split, items, task.head != "graph") & task.is_labelled]


def _shuffle_items(graph: Graph, task: LearningTask, seed: int) -> tuple[Index, str]:
    """Shuffles the labelled graphs or nodes, so that every stretch is stratified by the first target."""
    unit = "graphs" if task.head in ("graph", "none") or graph.graph_count >= GRAPHS_TO_SPLIT else "nodes"
    random, items = np.random.default_rng(seed), np.arange(graph.graph_count if unit == "graphs" else graph.node_count)
    if not task.targets or (task.head, unit) == ("node", "graphs"):
        known = task.is_labelled if task.target else np.ones(graph.node_count, bool)
        teaches = known[graph.source] & known[graph.target] if task.groups else known  # groups are learned from edges
        filled = np.bincount(graph.edge_graph if task.groups else graph.node_graph, teaches, graph.graph_count) > 0
        return random.permutation(items[filled if unit == "graphs" else known]), unit
    items = random.permutation(items[task.is_labelled])
    first = np.nan_to_num(task.values[items, 0], nan=len(task.classes)) if task.classes else np.zeros(len(items))
    group = first.astype(np.int64)
    return items[np.argsort((place_in_group(group) + 0.5) / np.bincount(group)[group], kind="stable")], unit


def make_split(graph: Graph, task: LearningTask, config: Config) -> Split:
    items, unit = _shuffle_items(graph, task, config.seed)
    # A layer's own losses belong to whole graphs, so with very few graphs none can be held out.
    if task.head == "none" and 0 < len(items) < 3:
        return Split(np.sort(items), np.sort(items), items[:0])
    if len(items) < 3:
        raise LspoolError(f"training needs at least 3 {unit} to split three ways, and found {len(items)}")
    test = min(max(1, round(config.split[2] * len(items))), len(items) - 2)
    held = test + min(max(1, round(config.split[1] * len(items))), len(items) - test - 1)
    return Split(np.sort(items[held:]), np.sort(items[test:held]), np.sort(items[:test]), unit)


def make_folds(graph: Graph, task: LearningTask, config: Config, count: int) -> list[Split]:
    """Makes folds that test each item once. In each fold, a share of the other items is the validation set."""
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
    """Reads a JSON fold, or a list of folds, flat or in the layout of Errica et al.

    The folds number a dataset's graphs, or one graph's nodes, from 0.
    """
    unit, count = ("graphs", graph.graph_count) if graph.graph_count > 1 else ("nodes", graph.node_count)
    try:
        listed = json.loads(source.text())
        folds = [_read_fold(entry, unit) for entry in (listed if isinstance(listed, list) else [listed])]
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


def _read_fold(entry: dict[str, Any], unit: str) -> Split:
    entries = {**entry, **entry.get("model_selection", [{}])[0]}
    parts = {SUBSET_WORDS[name]: np.array(items) for name, items in entries.items() if name in SUBSET_WORDS}
    return Split(parts[Subset.TRAIN], parts[Subset.VAL], parts[Subset.TEST], unit)


class SplitTask(NamedTuple):
    task: LearningTask
    split: Split
    notes: list[str]  # on where the split is from


def find_split_task(graph: Graph, config: Config, splits: str | None) -> SplitTask:
    head = head_and_target(graph, config)[0]
    split, notes = _read_split_file(graph, splits, head) if splits else _read_split_masks(graph, head)
    if split is None:
        task = find_task(graph, config)
        split = make_split(graph, task, config)
        few = "with fewer than 3 graphs none is held out, so validation is on the training graphs"
        return SplitTask(task, split, [] if len(split.test) else [few])
    if not len(split.train):
        raise LspoolError(f"the masks put none of the {split.unit} in the training set")
    task = find_task(graph, config, mark_items(graph, split, split.train, by_node=head == "node"))
    if _has_labels(graph, task, split, split.validation):
        if config.split != Config.split:
            raise UsageError("the split setting has no effect when --splits or the data's masks give the split")
        return SplitTask(task, split, notes)
    if len(split.train) < 2:
        raise LspoolError(f"training needs at least 2 {split.unit} in the training set, one to validate on")
    items = np.random.default_rng(config.seed).permutation(split.train)
    held = min(max(1, round(config.split[1] * len(items))), len(items) - 1)
    notes.append(f"there is no validation set, so {held:,} training {split.unit} serve as one")
    return SplitTask(task, split._replace(train=np.sort(items[held:]), validation=np.sort(items[:held])), notes)


def _has_labels(graph: Graph, task: LearningTask, split: Split, items: Index) -> bool:
    return len(select_labels(graph, task, split, items) if task.target else items) > 0


def _read_split_file(graph: Graph, path: str, head: str) -> tuple[Split, list[str]]:
    folds = read_folds(Source.load(path), graph)
    if folds[0].unit == "nodes" and head == "none":
        raise UsageError("without labels this method learns from whole graphs, so --splits of nodes has no effect")
    return folds[0], [f"the split is the first of the {len(folds)} folds in {path}"] if len(folds) > 1 else []


def _read_split_masks(graph: Graph, head: str) -> tuple[Split | None, list[str]]:
    places = [("nodes", graph.node_data)] if head in BY_NODE else []
    for unit, columns in places + ([("graphs", graph.graph_data)] if graph.graph_count > 1 else []):
        if (parts := find_subsets(columns)) is None:
            continue
        train, validation, test = (np.flatnonzero(parts == part) for part in (Subset.TRAIN, Subset.VAL, Subset.TEST))
        # Masks may name only what is held out, and then the rows that they leave blank are trained on.
        if not len(train):
            words = [fold_words(columns[name]) for name in mask_names(columns) if name.lower() in SPLIT_NAMES]
            train = np.flatnonzero(np.all([parts == Subset.NONE, *((word == "").to_numpy() for word in words)], axis=0))
        first = min(map(split_number, mask_names(columns)))
        used = ", ".join(name for name in mask_names(columns) if split_number(name) == first)
        return Split(train, validation, test, unit), [f"the split is the data's own: {used}", *split_notes(columns)]
    return None, []
