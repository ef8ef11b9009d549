"""What each attribute is for. Carrying, `.pt`, TU output, training and pictures all ask here.

A role is guessed from an attribute's name and values, unless the graph's `Legend` has settled it. A coarse graph keeps
the roles of its original that way, so a class that few clusters share is not mistaken for a name.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import StrEnum

import numpy as np
import polars as pl

from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import LABEL, Columns, codes, coordinates, find, match_column, value_names
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.splits import MASK_NAMES, Subset, find_subsets, mask_names

SIZE, SCORE, INTERNAL, SPECTRAL = "pool_size", "pool_score", "pool_internal_weight", "spectral_weight"
TYPED_INTERNAL = f"{INTERNAL}="  # with a type of edge: its part of the weight inside a cluster
OWN_NAMES = re.compile(rf"(?s){SIZE}|{SCORE}|{INTERNAL}|{TYPED_INTERNAL}.*|{SPECTRAL}|pool_x\d+")
WEIGHT, DISTANCE = "weight", "distance"  # under --distance-column weight, the routes are written as distance
SIDE, RELATION = "side", "relation"  # the types that a two-mode graph's nodes and a Pajek file's edges are read with
LAYER, BACKWARD = "layer", "backward"  # of the clusters and the edges of a dependency graph
NO_TYPE = "none"  # as --node-type or --edge-type
UNTYPED = "untyped"  # stands for a missing type
RULES = ("sum", "mean", "median", "min", "max", "mode", "centre", "list", "histogram")  # of --aggregate
LABEL_NAMES = ("label", "y", "target", "class")
LIKE_LABEL = re.compile(r"(?i)(?:.+[ _.])?labels?|ground[ _]?truth|y_true")
LABEL_COLUMNS = re.compile(r"(?i)(?:label|y)_\d+")  # a label of several columns
EDGE_LABEL_NAMES = re.compile(r"edge_(?:label|y)(?:_\d+)?")  # as PyG calls the targets of edges
NAME_NAMES = ("label", "name", "title")
OTHER = "other"  # the name of the node that small components are merged into
NAMELESS_KEY = rf"^(?:(?:.+:)?[-+]?\d+|{OTHER}(?: .*)?)$"  # such as 7, movie:7 or other
ID_NAMES = re.compile(r"(?i)id|osmid|(?:node|edge|vertex)[ _]?id|n_id|e_id")
KEY_NAMES = re.compile(r"(?i).*[ _.]id|index|key|geometry")  # identities only if their values are mostly distinct
CODE_NAMES = re.compile(r"(?i)(?:.*[ _.])?(?:id|(?:post|zip)?code|zip|fips|geoid|type|class|group|community|cluster)")
COST_NAMES = ("length", "distance", "travel_time")
# A weight that has such a name is a cost of travel.
LIKE_COST = re.compile(r"(?i)(?:.*[ _])?(?:length|dist(?:ance)?|travel[ _]?(?:time|cost)|km|miles)(?:[ _].*)?|cost")
MISSING_CLASS = -1
FEW_CLASSES = 20  # this many distinct whole numbers may be classes even if few of them repeat
CODE_SPREAD = 1.25  # between the greatest and the least of many codes
FEWEST_COPIED = 20  # labels; with fewer, an attribute may equal them by chance
NAME_SHARE = 0.8  # Gephi and yEd call a node's name its label, and names repeat far less often than classes do
FAULTY_COST = "is negative on some edges or missing on many"


class Role(StrEnum):
    FEATURE = "feature"
    CATEGORY = "category"  # a feature whose whole numbers stand for kinds, as in an integer `x`
    COORDINATE = "coordinate"
    COST = "cost"  # of travel along an edge
    LABEL = "label"
    MASK = "mask"
    IDENTITY = "identity"
    OWN = "own"  # written by lspool

    @property
    def is_input(self) -> bool:
        """Whether a model may see such an attribute."""
        return self in (Role.FEATURE, Role.CATEGORY, Role.COORDINATE, Role.COST)


def graph_label(graph: Graph) -> str | None:
    """The graph attribute that graphs are classified by. For one graph, text under such a name is just its title."""
    if graph.legend.target in graph.graph_data and graph.legend.target not in graph.node_data:
        return graph.legend.target
    name = find(graph.graph_data, *LABEL_NAMES, "label_0")
    return name if name and (graph.graph_count > 1 or graph.graph_data[name].dtype != pl.String) else None


def _match_target(graph: Graph, target: str | None) -> str | None:
    """The attribute that `target` names, or else the one that an earlier run was given."""
    columns = graph.node_data | graph.graph_data
    if target:
        return match_column(columns, target)
    return graph.legend.target if graph.legend.target in columns else None


def node_roles(graph: Graph, target: str | None = None) -> dict[str, Role]:
    """`target` names the label. Labels of nodes are features, such as atom types, where whole graphs are classified."""
    columns, target, masks = graph.node_data, _match_target(graph, target), mask_names(graph.node_data)
    by_node = bool(masks) or target in columns or (graph_label(graph) is None and target not in graph.graph_data)
    settled = _settled_node_roles(graph, target, masks, by_node)
    axes = _axis_names(columns, target, masks) if columns.keys() - settled.keys() else ()

    def role(name: str) -> Role:
        column, (stem, is_share, _) = columns[name], name.partition("=")
        if target in (name, stem):
            return Role.LABEL
        if name in masks:
            return Role.MASK
        if name == graph.legend.node_type and settled.get(name) != Role.LABEL:
            return Role.FEATURE
        if name in settled:
            return settled[name]
        if name in axes:
            return Role.COORDINATE
        if by_node and _is_label_name(name):
            is_name = column.dtype == pl.String and not masks and _is_distinct(column, NAME_SHARE)
            return Role.IDENTITY if is_name else Role.LABEL
        return Role.FEATURE if is_share and column.dtype.is_float() and stem != INTERNAL else _plain_role(name, column)

    roles = {name: role(name) for name in columns}
    is_new = target not in (None, graph.legend.target)
    open_names = [name for name in columns if roles[name].is_input and (is_new or name not in settled)]
    labels = [name for name in columns if roles[name] == Role.LABEL and not re.search(r"=|_\d+$", name)]
    return roles | dict.fromkeys(list_label_copies(columns, labels, open_names), Role.LABEL)


def list_label_copies(columns: Columns, labels: Sequence[str], among: Iterable[str]) -> list[str]:
    """The attributes that repeat a label, perhaps with other names for its classes. A matrix `x` stays whole."""
    names = [name for name in among if not re.search(r"=|^(?:x|pos)_\d+$", name)] if labels else []
    return [name for name in names if any(_repeats(columns[name], columns[label]) for label in labels)]


def describe_label_copies(graph: Graph, target: str | None = None) -> list[str]:
    """Notes on the attributes that are no features because of the label, and on a copy of it that came in `x`."""
    if not (label := node_label(graph, target)):
        return []
    columns, roles = graph.node_data, node_roles(graph, target)
    new = [name for name in columns if name != label and name not in graph.node_roles and "=" not in name]
    copies = list_label_copies(columns, [label], new)
    named = [name for name in new if roles[name] == Role.LABEL and name not in copies and LIKE_LABEL.fullmatch(name)]
    inside = [name for name in columns if re.fullmatch(r"x_\d+", name) and name != label]
    notes = {
        f"repeats the label {label}, and so is no feature": copies,
        "is named like a label, and so is no feature; rename it if it is one": named,
        f"repeats the label {label}, so remove it from x before you train": [
            name for name in inside if _repeats(columns[name], columns[label])
        ],
    }
    return [f"{list_names(names, 3)} {text}" for text, names in notes.items() if names]


def _repeats(column: pl.Series, label: pl.Series) -> bool:
    def agree(rows: slice) -> bool:
        values, classes = column[rows].to_list(), label[rows].to_list()
        pairs = {pair for pair in zip(values, classes, strict=True) if pair[1] is not None}
        return len(pairs) == len({pair[0] for pair in pairs}) == len({pair[1] for pair in pairs})

    if label.count() < FEWEST_COPIED or not agree(slice(FEWEST_COPIED)):  # most columns fail on their first values
        return False
    frame = pl.DataFrame({"value": column, "label": label}).drop_nulls("label")
    count, is_equal = frame["label"].n_unique(), value_names(frame["value"]).equals(value_names(frame["label"]))
    return count > 1 and (
        is_equal or (4 * count <= frame.height and frame.n_unique() == frame["value"].n_unique() == count)
    )


def _settled_node_roles(graph: Graph, target: str | None, masks: list[str], by_node: bool) -> dict[str, Role]:
    """The legend's roles that still hold. What the label is must be found anew for another target or for new masks."""
    roles = {name: Role(role) for name, role in graph.node_roles.items() if role not in (Role.MASK, Role.OWN)}
    is_new_target = target is not None and target != graph.legend.target and roles.get(target) != Role.LABEL
    if is_new_target or any(name not in graph.node_roles for name in masks):
        return {name: role for name, role in roles.items() if not _depends_on_target(name, role, graph.legend.target)}
    return {name: role for name, role in roles.items() if by_node or role != Role.LABEL}


def _depends_on_target(name: str, role: Role, earlier_target: str | None) -> bool:
    """Whether a role came from the choice of a target. A label that a reader has declared stays one."""
    was_target = role == Role.LABEL and earlier_target in (name, name.partition("=")[0])
    return was_target or role == Role.COORDINATE or _is_label_name(name) or name.lower() == "x"


def _is_label_name(name: str) -> bool:
    stem = name.partition("=")[0]
    return stem.lower() in LABEL_NAMES or bool(LABEL_COLUMNS.fullmatch(stem) or LIKE_LABEL.fullmatch(stem))


def _axis_names(columns: Columns, target: str | None, masks: list[str]) -> list[str]:
    """Masks imply a label, so if `y` is the only attribute that could be it, `x` and `y` are not coordinates."""
    labels = [name for name in columns if _is_label_name(name) and "=" not in name]
    label = target or (labels[0] if masks and len(labels) == 1 else None)
    return list(coordinates({name: column for name, column in columns.items() if name != label}))


def node_coordinates(graph: Graph) -> Columns:
    """The horizontal and vertical coordinates as floats, or nothing. A label called `y` is not one."""
    roles = node_roles(graph)
    return coordinates({name: column for name, column in graph.node_data.items() if roles[name] != Role.LABEL})


def node_label(graph: Graph, target: str | None = None) -> str | None:
    """The one node attribute that becomes `y`, if there is one."""
    columns, target = graph.node_data, _match_target(graph, target)
    labels = [name for name, role in node_roles(graph, target).items() if role == Role.LABEL and "=" not in name]
    named = [name for name in labels if name.lower() not in LABEL_NAMES and not LABEL_COLUMNS.fullmatch(name)]
    usual = find(labels, *LABEL_NAMES)
    named = [
        name for name in named if not (usual and (_is_label_name(name) or _repeats(columns[name], columns[usual])))
    ]
    return target if target in labels else next(iter(named), usual)


def name_attribute(graph: Graph) -> str | None:
    """The text that people call the nodes by, where that is not their key."""
    return next(iter(_list_name_attributes(graph)), None)


def _list_name_attributes(graph: Graph) -> list[str]:
    """The best one, or with types all of them, as people have names and films titles. Any text beats a mere number."""
    roles = node_roles(graph)
    texts = [name for name in roles if roles[name] == Role.IDENTITY and graph.node_data[name].dtype == pl.String]
    named = [name for wanted in NAME_NAMES if (name := find(texts, wanted))]
    named += [name for name in texts if name.lower().endswith("name") and name not in named]
    if texts and not named and graph.names.str.contains(NAMELESS_KEY).all():
        types = node_types(graph)
        named = [name for name in texts if _may_name_nodes(name, graph.node_data[name], types)]
    return named if len(named) > 1 and node_type(graph) else named[:1]


def _may_name_nodes(name: str, column: pl.Series, types: pl.Series | None) -> bool:
    """Whether nearly every node has its own short text here, such as an airport's code, and not an id or a date."""
    column = column if types is None else column.filter(mark_types_with(column, types, types))
    words = column.filter(column.str.contains(r"^\p{L}.{0,39}$"))
    is_key = ID_NAMES.fullmatch(name) or KEY_NAMES.fullmatch(name)
    return not is_key and column.count() >= NAME_SHARE * len(column) and 2 * words.n_unique() > len(column)


def shown_names(graph: Graph) -> pl.Series:
    """What people call each node, or else its key."""
    texts = [graph.node_data[name].replace("", None) for name in _list_name_attributes(graph)]
    return pl.select(pl.coalesce(*texts, graph.names)).to_series() if texts else graph.names


def is_category(name: str, column: pl.Series) -> bool:
    """Whether a feature is a kind, such as an atom's type, although it may be written as a number."""
    return not column.dtype.is_float() and column.dtype != pl.Boolean and re.fullmatch(LABEL, name) is not None


def are_codes(name: str, column: pl.Series) -> bool:
    """Whether whole numbers stand for kinds, and not for amounts: they are few and repeat, or count up from 0 or 1.

    Codes such as postcodes may be many, but they repeat and are all of about one size.
    """
    distinct = column.drop_nulls().unique().to_numpy()
    if len(distinct) < 2 or CODE_NAMES.fullmatch(name):
        return True
    is_numbering = -1 <= distinct.min() <= 1 and distinct.max() <= len(distinct) + 1
    are_alike = len(distinct) <= FEW_CLASSES or 0 < distinct.max() / CODE_SPREAD <= distinct.min()
    return bool(is_numbering or (are_alike and 2 * len(distinct) <= column.count()))


def categories(graph: Graph) -> list[str]:
    """The node features that are kinds."""
    named = [name for name, column in graph.node_data.items() if is_category(name, column)]
    roles = node_roles(graph) if named else {}
    return [name for name in named if roles[name] == Role.FEATURE]


def blank_missing_class(label: pl.Series) -> pl.Series:
    """Integer classes with null in place of −1, which stands for a missing one unless they are just −1 and 1."""
    if not label.dtype.is_integer() or label.min() != MISSING_CLASS or label.drop_nulls().abs().eq(1).all():
        return label
    return label.replace(MISSING_CLASS, None) if label.n_unique() <= max(FEW_CLASSES, len(label) / 2) else label


def is_class(label: pl.Series) -> bool:
    """Whether a label's values are classes and not quantities."""
    distinct = label.drop_nulls().unique()
    return len(distinct) <= max(2, label.count() / 2) and (not label.dtype.is_float() or (distinct % 1 == 0).all())


def class_names(graph: Graph, label: str) -> tuple[str, ...]:
    """Lists the classes in the order of their numbers. Training nodes' come first, so other labels cannot move them."""
    column, parts = graph.node_data[label], find_subsets(graph.node_data)
    seen = column if parts is None else column.filter(parts == Subset.TRAIN)
    return tuple(dict.fromkeys(name for values in (seen, column) for name in values.drop_nulls().unique().sort()))


def node_type(graph: Graph) -> str | None:
    """The attribute that holds the nodes' types: the legend's, or else a `side` that every edge crosses.

    A legend that lists `side` and names no type is that of clusters that may mix the sides.
    """
    if graph.legend.node_type in graph.node_data:
        return graph.legend.node_type
    is_open = SIDE in graph.node_data and SIDE not in graph.node_roles
    return SIDE if is_open and _has_two_sides(graph, graph.node_data[SIDE]) else None


def edge_type(graph: Graph) -> str | None:
    """The attribute that holds the edges' types."""
    return graph.legend.edge_type if graph.legend.edge_type in graph.edge_data else None


def node_types(graph: Graph) -> pl.Series | None:
    """Each node's type as text that is never missing, or None if the nodes have no types."""
    return _type_names(graph.node_data[name]) if (name := node_type(graph)) else None


def edge_types(graph: Graph) -> pl.Series | None:
    return _type_names(graph.edge_data[name]) if (name := edge_type(graph)) else None


def _type_names(column: pl.Series) -> pl.Series:
    return value_names(column).fill_null(UNTYPED)


def is_two_mode(graph: Graph) -> bool:
    """Whether the nodes have two types, and every edge joins one of each."""
    name = node_type(graph)
    return name is not None and _has_two_sides(graph, graph.node_data[name])


def _has_two_sides(graph: Graph, column: pl.Series) -> bool:
    if column.n_unique() != 2 or column.has_nulls() or not graph.edge_count:
        return False
    side = codes(column).astype(np.int8)
    return bool((side.take(graph.source) != side.take(graph.target)).all())


def with_types(graph: Graph, of_nodes: str | None, of_edges: str | None) -> Graph:
    """The graph with the types that --node-type and --edge-type name. Where one is None, the graph's own hold."""

    def match(name: str, columns: Columns, place: str) -> str | None:
        if name.lower() == NO_TYPE:
            return None
        if (name := match_column(columns, name)) not in columns:
            raise LspoolError(f"--{place}-type {name} is not an attribute; the {place}s have {list_names(columns)}")
        return name

    nodes = match(of_nodes, graph.node_data, "node") if of_nodes and graph.node_count else node_type(graph)
    edges = match(of_edges, graph.edge_data, "edge") if of_edges and graph.edge_count else edge_type(graph)
    mixed = {SIDE: Role.FEATURE} if of_nodes and not nodes and SIDE in graph.node_data else {}
    roles = {**mixed, **graph.node_roles}
    legend, data = replace(graph.legend, node_roles=roles, node_type=nodes, edge_type=edges), graph.node_data
    if edge_type(graph) not in (None, edges):  # these sums are by other types
        data = {name: column for name, column in data.items() if not name.startswith(TYPED_INTERNAL)}
    return replace(graph, legend=legend, node_data=data)


def mark_types_with(column: pl.Series, row_types: pl.Series, types: pl.Series) -> pl.Series:
    """For each of `types`, whether any row of that type has a value in the column."""
    return types.is_in(row_types.filter(column.is_not_null()).unique().implode())


def blank_other_types(
    made: Columns, types: pl.Series | None, origin: pl.Series, origin_types: pl.Series | None
) -> Columns:
    """Columns that were made from `origin`, with null for the types that have no value in it."""
    if types is None or origin_types is None or not origin.has_nulls():
        return made
    lacks = ~mark_types_with(origin, origin_types, types)
    return {name: column.set(lacks, None) for name, column in made.items()}


def named_costs(graph: Graph, distance_columns: Sequence[str] | None = None) -> list[str]:
    """The edge attributes with the costs of travel that --distance-column, or else an earlier run, has named."""
    asked = distance_columns or ([graph.legend.cost] if graph.legend.cost else [])
    names = (match_column(graph.edge_columns, name) for name in asked)
    return [DISTANCE if name == WEIGHT else name for name in names]


def read_costs(column: pl.Series) -> pl.Series:
    """As floats, with null for a word such as `unknown`."""
    return (
        (column.str.strip_chars() if column.dtype == pl.String else column)
        .cast(pl.Float64, strict=False)
        .fill_nan(None)
    )


def edge_roles(graph: Graph, distance_columns: Sequence[str] | None = None) -> dict[str, Role]:
    """`distance_columns` name more costs of travel."""
    costs, settled = named_costs(graph, distance_columns), graph.legend.edge_roles

    def role(name: str, column: pl.Series) -> Role:
        if name == graph.legend.edge_type:
            return Role.FEATURE
        is_cost = name in costs or name.lower() in COST_NAMES or settled.get(name) == Role.COST
        if is_cost and column.dtype != pl.Boolean and 2 * read_costs(column).count() >= column.count():
            return Role.COST
        if name in settled and settled[name] not in (Role.COST, Role.OWN):
            return Role(settled[name])
        if EDGE_LABEL_NAMES.fullmatch(name):
            return Role.LABEL
        return Role.MASK if MASK_NAMES.fullmatch(name.removeprefix("edge_")) else _plain_role(name, column)

    return {name: role(name, column) for name, column in graph.edge_data.items()}


def find_costs(graph: Graph, distance_columns: Sequence[str] | None) -> tuple[list[str], list[str]]:
    """The costs of travel that routes can be found by, with the named ones first; and the faulty ones."""
    roles = edge_roles(graph)
    costs = [
        name for name in dict.fromkeys([*named_costs(graph, distance_columns), *roles]) if roles.get(name) == Role.COST
    ]
    faulty = [name for name in costs if not graph.edge_data[name].ge(0).fill_null(False).all()]
    return [name for name in costs if name not in faulty], faulty


def settle_roles(graph: Graph) -> Graph:
    """The graph with its roles and its nodes' type in its legend.

    This comes before a graph is joined, cut up or mirrored, which would change the values that roles are guessed from.
    """
    legend = replace(graph.legend, node_roles=node_roles(graph), edge_roles=edge_roles(graph))
    return replace(graph, legend=replace(legend, node_type=node_type(graph)))


def _plain_role(name: str, column: pl.Series) -> Role:
    if OWN_NAMES.fullmatch(name):
        return Role.OWN
    may_identify = column.dtype == pl.String or (column.dtype.is_integer() and KEY_NAMES.fullmatch(name))
    return Role.IDENTITY if ID_NAMES.fullmatch(name) or (may_identify and _is_distinct(column, 0.5)) else Role.FEATURE


def _is_distinct(column: pl.Series, share: float) -> bool:
    return column.drop_nulls().n_unique() > share * column.count()
