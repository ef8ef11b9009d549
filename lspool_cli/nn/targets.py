"""The attributes that a model predicts, which hold classes or quantities, and how good predictions of them are.

With several targets, a metric is the mean over those for which it is defined.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Mask
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import Columns, as_numbers, find, match_column
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import LABEL_COLUMNS, blank_missing_class, graph_label, node_label
from lspool_cli.graph.splits import mask_names
from lspool_cli.nn.features import magnitude
from lspool_cli.nn.ops import NUMPY, Array
from lspool_cli.options.training import CLASS_METRICS, QUANTITY_METRICS

TU_QUANTITY = "attribute_0"  # the first target of a TU dataset for regression
OTHER_CLASS = -1  # a label that no training item has
MOST_NUMBERED_CLASSES = 20  # more distinct whole numbers than this, few of them repeated, are a quantity
YES = ("1", "1.0", "true", "yes")  # of two classes, one with such a name is the positive one

RANKING_METRICS = ("auc", "ap")  # which need two classes
UNBALANCED = 0.7  # where the commonest class has this share, accuracy mostly rewards guessing it


class Target(NamedTuple):
    name: str
    classes: tuple[str, ...] = ()  # none for a quantity
    positive: int = 1  # the one of two classes that average precision looks for
    mean: float = 0.0  # a quantity is standardised with these two
    scale: float = 1.0

    @property
    def width(self) -> int:
        """How many of the network's outputs belong to this target."""
        return len(self.classes) or 1

    def interpret(self, outputs: Floats) -> Floats:
        """Turns this target's outputs into each class's probability, or into its quantity."""
        if self.classes:
            return np.exp(NUMPY.log_softmax(outputs))
        with np.errstate(over="ignore"):
            return np.nan_to_num((outputs * (self.scale / 2) + self.mean / 2) * 2)  # at most the largest float


class Labels(NamedTuple):
    targets: tuple[Target, ...]
    values: Floats  # graphs or nodes × targets: class numbers or quantities, and NaN where there is none
    notes: tuple[str, ...]


def split_outputs(targets: Sequence[Target], outputs: Array) -> Iterator[tuple[Target, Array]]:
    """Pairs each target with its own columns of the outputs."""
    for target, end in zip(targets, accumulate(target.width for target in targets), strict=True):
        yield target, outputs[:, end - target.width : end]


def interpret_outputs(targets: Sequence[Target], outputs: Floats) -> Floats:
    return np.hstack([target.interpret(own) for target, own in split_outputs(targets, outputs)])


def find_targets(graph: Graph, asked: Sequence[str]) -> tuple[str, list[str]] | None:
    """Returns whether the targets belong to each "node" or "graph", and their names; or None if there are no labels.

    They are those asked for, or else a dataset's graph labels, or else the labels of nodes that have masks.
    """
    nodes, graphs = graph.node_data, graph.graph_data if graph.graph_count > 1 else {}
    if asked:
        return _match_targets(nodes, graphs, asked)
    if graph.legend.target in nodes:
        return "node", [str(graph.legend.target)]
    if graphs and (label := graph_label(graph) or find(graphs, TU_QUANTITY)):
        return "graph", [label] if label == graph.legend.target else _list_siblings(graphs, label)
    if mask_names(nodes) and (label := node_label(graph) or next(filter(LABEL_COLUMNS.fullmatch, nodes), None)):
        return "node", _list_siblings(nodes, label)
    return None


def _match_targets(nodes: Columns, graphs: Columns, asked: Sequence[str]) -> tuple[str, list[str]]:
    names = list(dict.fromkeys(match_column(nodes | graphs, name) for name in asked))
    for head, columns in (("node", nodes), ("graph", graphs)):
        if all(name in columns for name in names):
            return head, names
    if unknown := [name for name in names if name not in nodes | graphs]:
        raise LspoolError(
            f"--target {unknown[0]} is not an attribute of the nodes or of a dataset's graphs; "
            f"there are {list_names([*nodes, *graphs])}"
        )
    raise LspoolError(
        f"the targets {list_names(names)} belong partly to nodes and partly to graphs; train on each kind"
    )


def _list_siblings(columns: Columns, name: str) -> list[str]:
    """Lists all the columns of the matrix whose first is `name`, such as label_0, label_1, …; or else just `name`."""
    if not name.endswith("_0"):
        return [name]
    return [other for other in columns if re.fullmatch(re.escape(name[:-1]) + r"\d+", other)]


def read_labels(columns: Columns, head: str, training: Mask | None, were_named: bool) -> Labels:
    """Reads the targets' columns. Only the rows in `training` decide what the classes are; by default, all do.

    A column with nothing to learn is an error if the user named it, or if no other remains.
    """
    columns = {name: _blank_missing(column, head) for name, column in columns.items()}
    seen = {name: (c if training is None else c.filter(training)).drop_nulls() for name, c in columns.items()}
    among = "" if training is None else " in the training set"
    idle = {
        name: f"the {head} attribute {name} {'never varies' if len(values) else 'has no values'}{among}"
        for name, values in seen.items()
        if values.n_unique() < 2
    }
    if idle and (were_named or len(idle) == len(columns)):
        raise LspoolError(f"{next(iter(idle.values()))}, so there is nothing to learn")
    seen = {name: values for name, values in seen.items() if name not in idle}
    notes = (f"left out the targets that are missing or never vary{among}: {list_names(idle)}",) if idle else ()
    if measured := [name for name, values in seen.items() if _is_quantity(values)]:
        if words := [name for name, values in seen.items() if as_numbers(values) is None]:
            raise LspoolError(f"{measured[0]} is a quantity and {words[0]} is a class; train a model for each")
        return Labels(tuple(map(Target, seen)), np.stack([_read_quantities(columns[name]) for name in seen], 1), notes)
    targets = tuple(_find_classes(name, values, head) for name, values in seen.items())
    return Labels(targets, np.stack([_number_classes(columns[t.name], t.classes) for t in targets], 1), notes)


def read_values(column: pl.Series, target: Target, head: str) -> Floats:
    """Reads a column as a column of `Labels.values` for a target that is known."""
    column = _blank_missing(column, head)
    return _number_classes(column, target.classes) if target.classes else _read_quantities(column)


def _blank_missing(column: pl.Series, head: str) -> pl.Series:
    column = column.fill_nan(None) if column.dtype.is_float() else column
    return blank_missing_class(column) if head == "node" else column


def _is_quantity(seen: pl.Series) -> bool:
    numbers, distinct = as_numbers(seen), seen.n_unique()
    is_varied = distinct > max(MOST_NUMBERED_CLASSES, len(seen) / 5)
    return numbers is not None and (is_varied or (numbers.dtype.is_float() and distinct > 2))


def _read_quantities(column: pl.Series) -> Floats:
    """Returns the column as floats, with NaN where there is no finite number."""
    text = column.str.strip_chars() if column.dtype == pl.String else column
    values = text.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def _find_classes(name: str, seen: pl.Series, head: str) -> Target:
    if seen.n_unique() > max(MOST_NUMBERED_CLASSES, len(seen) / 2):
        raise LspoolError(f"nearly every {head} has its own {name}, so it is a name and not a class; choose a --target")
    classes = tuple(seen.unique().sort().cast(pl.String))
    rarest = int(np.bincount(_number_classes(seen, classes).astype(np.int64)).argmin())
    return Target(name, classes, next((n for n, word in enumerate(classes) if word.lower() in YES), rarest))


def _number_classes(column: pl.Series, classes: tuple[str, ...]) -> Floats:
    place = column.cast(pl.String).replace_strict(classes, range(len(classes)), default=OTHER_CLASS).to_numpy()
    return np.where(column.is_null(), np.nan, place)


def choose_metric(asked: str | None, labels: Labels, training: Floats) -> str:
    """Returns the metric that was asked for, if it fits the targets, or else their default one.

    `training` holds the rows of labels that may decide whether the classes are unbalanced.
    """
    widest = max(labels.targets, key=lambda target: target.width)
    family = CLASS_METRICS if widest.classes else QUANTITY_METRICS
    fitting = [name for name in family if widest.width == 2 or name not in RANKING_METRICS]
    if asked and asked not in fitting:
        kind = f"has {widest.width} classes" if widest.classes else "is a quantity"
        raise UsageError(f"--metric {asked} does not fit {widest.name}, which {kind}; use {' or '.join(fitting)}")
    if asked or not widest.classes:
        return asked or "mae"
    guessed = score_predictions("accuracy", labels.targets, training, guess(labels.targets, training, len(training)))
    return "accuracy" if guessed < UNBALANCED else "auc" if widest.width == 2 else "f1"


def guess(targets: Sequence[Target], training: Floats, rows: int) -> Floats:
    """Predicts without looking at the graph: the commonest class of the training labels, or their median."""
    parts = []
    for target, values in zip(targets, training.T, strict=True):
        known = values[~np.isnan(values)]
        if target.classes:
            parts.append(np.arange(target.width) == np.bincount(known.astype(np.int64), minlength=1).argmax())
        else:
            parts.append(np.median(known / 2, keepdims=True) * 2 if len(known) else np.zeros(1))
    return np.tile(np.concatenate(parts).astype(np.float64), (rows, 1))


def name_guess(targets: Sequence[Target]) -> str:
    return "majority" if targets[0].classes else "median"


def score_predictions(metric: str, targets: Sequence[Target], truth: Floats, predicted: Floats) -> float:
    """Returns the metric, or NaN where it is not defined. Missing labels do not count.

    `truth` has a column for each target, and `predicted` has each target's probabilities or quantity side by side.
    """
    return average_known(
        FORMULAS[metric](values[known], own[known], target)
        for (target, own), values in zip(split_outputs(targets, predicted), truth.T, strict=True)
        if (known := ~np.isnan(values)).any()
    )


def average_known(values: Iterable[float]) -> float:
    known = [float(value) for value in values if not math.isnan(value)]
    return math.fsum(value / len(known) for value in known) if known else math.nan


def none_if_nan(value: float) -> float | None:
    """JSON has no NaN."""
    return None if math.isnan(value) else value


def _measure_error(truth: Floats, predicted: Floats, power: int) -> float:
    unit = magnitude(np.append(truth, predicted))
    return float(np.mean(np.abs(predicted[:, 0] / unit - truth / unit) ** power) ** (1 / power)) * unit


def _measure_f1(truth: Floats, probabilities: Floats, target: Target) -> float:
    from sklearn.metrics import f1_score

    return f1_score(truth.astype(np.int64), probabilities.argmax(1), average="macro", zero_division=0)


def _measure_ranking(formula: str, truth: Floats, probabilities: Floats, target: Target) -> float:
    from sklearn import metrics

    is_positive = truth == target.positive
    if target.width != 2 or is_positive.all() or not is_positive.any() or np.isnan(probabilities).any():
        return math.nan
    return getattr(metrics, formula)(is_positive, probabilities[:, target.positive])


FORMULAS: dict[str, Callable[[Floats, Floats, Target], float]] = {
    "accuracy": lambda truth, probabilities, _: float(np.mean(probabilities.argmax(1) == truth)),
    "auc": lambda *given: _measure_ranking("roc_auc_score", *given),
    "ap": lambda *given: _measure_ranking("average_precision_score", *given),
    "f1": _measure_f1,
    "mae": lambda truth, predicted, _: _measure_error(truth, predicted, 1),
    "rmse": lambda truth, predicted, _: _measure_error(truth, predicted, 2),
}
