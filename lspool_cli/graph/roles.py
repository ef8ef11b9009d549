"""What each attribute is for. Carrying, `.pt`, TU output, training and pictures all ask here.

The role follows from an attribute's name and values. A coarse graph keeps the roles of its original, in which a class
that a few clusters share cannot be mistaken for a name.
"""

import re
from enum import IntEnum, StrEnum

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import LABEL, Columns, as_numbers, coordinates, find, match_column
from lspool_cli.graph.graph import Graph

SIZE, SCORE, INTERNAL, SPECTRAL = "pool_size", "pool_score", "pool_internal_weight", "spectral_weight"
OWN_NAMES = re.compile(rf"{SIZE}|{SCORE}|{INTERNAL}|{SPECTRAL}|pool_x\d+")
LABEL_NAMES = ("label", "y", "target", "class")
LABEL_COLUMNS = re.compile(r"(?i)(?:label|y)_\d+")  # a label of several columns
MASK_NAMES = re.compile(r"(?i)(train(?:ing)?|val(?:id|idation)?|test)[ _-]?mask(_\d+)?")
SPLIT_NAMES = ("split", "set", "subset", "partition")
NAME_NAMES = ("label", "name", "title")
ID_NAMES = re.compile(r"(?i)id|osmid|(?:node|edge|vertex)[ _]?id|n_id|e_id")
KEY_NAMES = re.compile(r"(?i).*[ _.]id|index|key|geometry")  # identities only if their values are mostly distinct
COST_NAMES = ("length", "distance", "travel_time")
TRUE_WORDS = ["1", "1.0", "true", "yes", "t", "y", "x"]
FALSE_WORDS = ["0", "0.0", "false", "no", "f", "n", ""]
NAME_SHARE = 0.8  # Gephi and yEd call a node's name its label, and names repeat far less often than classes do


class Role(StrEnum):
    FEATURE = "feature"
    COORDINATE = "coordinate"
    COST = "cost"  # of travel along an edge
    LABEL = "label"
    MASK = "mask"
    IDENTITY = "identity"
    OWN = "own"  # written by lspool

    @property
    def is_input(self) -> bool:
        """Whether a model may see such an attribute."""
        return self in (Role.FEATURE, Role.COORDINATE, Role.COST)


class Part(IntEnum):
    """The parts of a split. Where a node or a cluster is in several, the earliest counts."""

    TRAIN = 0
    VAL = 1
    TEST = 2
    NONE = 3

    @property
    def mask(self) -> str:
        return f"{self.name.lower()}_mask"


PART_WORDS = {
    **dict.fromkeys(("train", "training"), Part.TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), Part.VAL),
    **dict.fromkeys(("test", "testing"), Part.TEST),
    **dict.fromkeys(("", "none", "unlabelled", "unlabeled"), Part.NONE),
}


def graph_label(graph: Graph) -> str | None:
    """The graph attribute that graphs are classified by. For one graph, text under such a name is just its title."""
    name = find(graph.graph_data, *LABEL_NAMES, "label_0")
    return name if name and (graph.graph_count > 1 or graph.graph_data[name].dtype != pl.String) else None


def _match_target(graph: Graph, target: str | None) -> str | None:
    return target and match_column(graph.node_data | graph.graph_data, target)


def node_roles(graph: Graph, target: str | None = None) -> dict[str, Role]:
    """`target` names the label. Labels of nodes are features, such as atom types, where whole graphs are classified."""
    columns, target = graph.node_data, _match_target(graph, target)
    if target is None and columns.keys() <= graph.node_roles.keys():
        return {name: Role(graph.node_roles[name]) for name in columns}
    axes = coordinates(columns)
    masks = mask_names(columns)
    by_node = bool(masks) or target in columns or (graph_label(graph) is None and target not in graph.graph_data)

    def role(name: str) -> Role:
        column, (stem, is_share, _) = columns[name], name.partition("=")
        if target in (name, stem):
            return Role.LABEL
        if name in graph.node_roles:
            return Role(graph.node_roles[name])
        if name in masks:
            return Role.MASK
        if name in axes:
            return Role.COORDINATE
        if by_node and (stem.lower() in LABEL_NAMES or LABEL_COLUMNS.fullmatch(stem)):
            is_name = column.dtype == pl.String and not masks and _is_distinct(column, NAME_SHARE)
            return Role.IDENTITY if is_name else Role.LABEL
        return Role.FEATURE if is_share and column.dtype.is_float() else _plain_role(name, column)

    return {name: role(name) for name in columns}


def node_label(graph: Graph, target: str | None = None) -> str | None:
    """The one node attribute that becomes `y`, if there is one."""
    target = _match_target(graph, target)
    labels = [name for name, role in node_roles(graph, target).items() if role == Role.LABEL and "=" not in name]
    named = [name for name in labels if name.lower() not in LABEL_NAMES and not LABEL_COLUMNS.fullmatch(name)]
    return target if target in labels else next(iter(named), None) or find(labels, *LABEL_NAMES)


def name_attribute(graph: Graph) -> str | None:
    """The text that people call the nodes by, where that is not their key."""
    roles = node_roles(graph)
    texts = [name for name in roles if roles[name] == Role.IDENTITY and graph.node_data[name].dtype == pl.String]
    return find(texts, *NAME_NAMES) or next((name for name in texts if name.lower().endswith("name")), None)


def shown_names(graph: Graph) -> pl.Series:
    name = name_attribute(graph)
    return graph.node_data[name].replace("", None).fill_null(graph.names) if name else graph.names


def is_category(name: str, column: pl.Series) -> bool:
    """Whether a feature is a kind, such as an atom's type, although it may be written as a number."""
    return not column.dtype.is_float() and column.dtype != pl.Boolean and re.fullmatch(LABEL, name) is not None


def categories(graph: Graph) -> list[str]:
    """The node features that are kinds."""
    named = [name for name, column in graph.node_data.items() if is_category(name, column)]
    return [name for name in named if node_roles(graph)[name] == Role.FEATURE]


def is_class(label: pl.Series) -> bool:
    """Whether a label's values are classes and not quantities."""
    distinct = label.drop_nulls().unique()
    return len(distinct) <= max(2, label.count() / 2) and (not label.dtype.is_float() or (distinct % 1 == 0).all())


def class_names(graph: Graph, label: str) -> tuple[str, ...]:
    """In the order of their numbers. Those of the training nodes come first, so no other node's label can move them."""
    column, parts = graph.node_data[label], parts_of(graph.node_data)
    seen = column if parts is None else column.filter(parts == Part.TRAIN)
    return tuple(dict.fromkeys(name for values in (seen, column) for name in values.drop_nulls().unique().sort()))


def edge_roles(graph: Graph, distance_column: str | None = None) -> dict[str, Role]:
    """`distance_column` names one more cost of travel."""
    distance_column = distance_column and match_column(graph.edge_data, distance_column)

    def role(name: str, column: pl.Series) -> Role:
        is_cost = name == distance_column or name.lower() in COST_NAMES
        if is_cost and column.dtype != pl.Boolean and as_numbers(column) is not None:
            return Role.COST
        return Role.MASK if MASK_NAMES.fullmatch(name.removeprefix("edge_")) else _plain_role(name, column)

    return {name: role(name, column) for name, column in graph.edge_data.items()}


def _plain_role(name: str, column: pl.Series) -> Role:
    if OWN_NAMES.fullmatch(name):
        return Role.OWN
    may_identify = column.dtype == pl.String or (column.dtype.is_integer() and KEY_NAMES.fullmatch(name))
    return Role.IDENTITY if ID_NAMES.fullmatch(name) or (may_identify and _is_distinct(column, 0.5)) else Role.FEATURE


def _is_distinct(column: pl.Series, share: float) -> bool:
    return column.drop_nulls().n_unique() > share * column.count()


def mask_names(columns: Columns) -> list[str]:
    """Masks, and columns that say train, val or test for each row."""
    return [
        name
        for name, column in columns.items()
        if MASK_NAMES.fullmatch(name) or (name.lower() in SPLIT_NAMES and _parts_named(column) is not None)
    ]


def _parts_named(column: pl.Series) -> Index | None:
    if column.dtype != pl.String:
        return None
    words = column.fill_null("").str.strip_chars().str.to_lowercase()
    parts = words.replace_strict({word: int(part) for word, part in PART_WORDS.items()}, default=None)
    return None if parts.has_nulls() or (parts == Part.NONE).all() else parts.to_numpy()


def as_mask(name: str, column: pl.Series) -> pl.Series:
    """A mask as booleans, however it was typed. A missing value is false."""
    if column.dtype == pl.Boolean:
        return column.fill_null(False)
    words = column.cast(pl.String).fill_null("").str.strip_chars().str.to_lowercase()
    if len(odd := column.filter(~words.is_in(TRUE_WORDS + FALSE_WORDS))):
        raise LspoolError(f"{name} is a mask, so it must hold true or false, not {odd[0]!r}; fix it or rename it")
    return words.is_in(TRUE_WORDS)


def parts_in(columns: Columns, name: str) -> Index:
    """The `Part` that one mask or split column gives each row."""
    if match := MASK_NAMES.fullmatch(name):
        return np.where(as_mask(name, columns[name]).to_numpy(), PART_WORDS[match[1].lower()], Part.NONE)
    parts = _parts_named(columns[name])
    return np.full(len(columns[name]), Part.NONE) if parts is None else parts


def split_number(name: str) -> str:
    """Masks of several splits are numbered, as in train_mask_3. Those with one number make up one split."""
    return (match[2] or "") if (match := MASK_NAMES.fullmatch(name)) else ""


def parts_of(columns: Columns, number: str | None = None) -> Index | None:
    """Each node's or graph's `Part` in one split, by default the first; or None if the data has no masks."""
    names = mask_names(columns)
    number = min(map(split_number, names), default="") if number is None else number
    found = [parts_in(columns, name) for name in names if split_number(name) == number]
    return np.min(found, axis=0) if found else None
