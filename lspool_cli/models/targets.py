"""The attributes that a model predicts: which they are, and whether each holds classes or quantities."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Mask
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns, as_numbers, find, list_names, match_column
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import LABEL_COLUMNS, blank_missing_class, graph_label, mask_names, node_label
from lspool_cli.local_sets.ops import NUMPY
from lspool_cli.local_sets.structure import Array

TU_QUANTITY = "attribute_0"  # the first target of a TU dataset for regression
OTHER_CLASS = -1  # a label that no training item has
MOST_NUMBERED_CLASSES = 20  # more distinct whole numbers than this, few of them repeated, are a quantity
YES = ("1", "1.0", "true", "yes")  # of two classes, one with such a name is the positive one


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
