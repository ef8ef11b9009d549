"""Turns attributes into feature matrices: numbers scaled, and categories one-hot by name.

Any graph also has structural features, so a model that is trained on those works on any other graph.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import scipy

from lspool_cli.core import limits
from lspool_cli.core.arrays import Floats, Index, Mask, divide, inverse_of, owners_of, reduce_runs, stable_order
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.core.text import list_names
from lspool_cli.core.threads import row_blocks
from lspool_cli.graph.columns import LABEL, Columns, as_numbers, codes, coordinates, match_column, value_names
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Role, edge_roles, node_roles
from lspool_cli.graph.sparse import Csr
from lspool_cli.nn.packing import Packing, find_packing, unpack_matrix
from lspool_cli.nn.views import Topology, edge_averager

STRUCTURAL = "structural"
MATCH = "match"  # the kind of an edge's feature that says whether its ends have the same text, such as a surname
CATEGORIES = 100  # text with more values than this is a feature only if it is asked for
MOST_CODES = 128  # of a column of an integer matrix that is taken for categories; the chemical elements fit
NO_FEATURE = {Role.LABEL: "is a label", Role.MASK: "marks a split", Role.IDENTITY: "tells the nodes or edges apart"}

STRUCTURAL_NAMES = (
    "degree",
    "inverse_degree",
    "neighbour_mean",
    "neighbour_min",
    "neighbour_max",
    "neighbour_spread",
    "clustering",
)


@dataclass(frozen=True)
class Feature:
    name: str
    kind: str = "number"  # or category, structural or match
    mean: float = 0.0
    scale: float = 1.0
    categories: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return len(self.categories) if self.kind == "category" else 1

    def values(self, column: pl.Series) -> Floats:
        """Returns the numbers, or each category's place among the known ones. Any other value becomes NaN."""
        if self.kind == "category":
            column = value_names(column).cast(pl.Enum(self.categories), strict=False).to_physical()
        numbers = as_numbers(column)
        assert numbers is not None
        return numbers.cast(pl.Float64).to_numpy()


@dataclass(frozen=True)
class Schema:
    node: tuple[Feature, ...]
    edge: tuple[Feature, ...]
    exact: bool = False  # hand-written weights have no mean to stand in for a missing value
    node_layout: Packing = ()  # how PyG packs the training data's node attributes into `x`
    edge_layout: Packing = ()  # how it packs the edge attributes into `edge_attr`

    @property
    def widths(self) -> tuple[int, int]:
        return sum(feature.width for feature in self.node), sum(feature.width for feature in self.edge)

    def node_columns(self, graph: Graph) -> Columns:
        wanted = [feature.name for feature in self.node if feature.kind != STRUCTURAL]
        return unpack_matrix(graph.node_data, "x", self.node_layout, wanted)

    def edge_columns(self, graph: Graph) -> Columns:
        columns = {"weight": pl.Series(np.ascontiguousarray(graph.weights)), **graph.edge_data}
        return unpack_matrix(columns, "edge_attr", self.edge_layout, [f.name for f in self.edge if f.kind != MATCH])

    def check(self, graph: Graph) -> list[str]:
        """Refuses a graph that lacks a feature, and returns notes on categories that are new."""
        notes = []
        places = [
            ("node", self.node, self.node_columns(graph), graph.node_count),
            ("node", tuple(f for f in self.edge if f.kind == MATCH), graph.node_data, graph.node_count),
            ("edge", tuple(f for f in self.edge if f.kind != MATCH), self.edge_columns(graph), graph.edge_count),
        ]
        for place, features, columns, count in places:
            for feature in (feature for feature in features if feature.kind != STRUCTURAL and count):
                name, column = feature.name, columns.get(feature.name)
                if column is None:
                    raise LspoolError(
                        f"the weights need the {place} attribute {name}, which this graph lacks; "
                        "retrain with --features structural for weights that fit any graph"
                    )
                if feature.kind == "category":
                    met = (column.fill_nan(None) if column.dtype.is_float() else column).drop_nulls().unique()
                    if new := sorted(set(value_names(met)) - set(feature.categories)):
                        notes.append(
                            f"new categories of {name}, which count as none of the trained ones: {list_names(new, 5)}"
                        )
                elif feature.kind == MATCH:
                    continue
                elif (numbers := as_numbers(column)) is None:
                    raise LspoolError(f"the weights need numbers in the {place} attribute {name}, but it holds text")
                elif self.exact and (gaps := (~np.isfinite(numbers.cast(pl.Float64).to_numpy())).sum()):
                    raise LspoolError(
                        f"the {place} attribute {name} is missing or not finite in {gaps:,} {place}s; fill it in"
                    )
        return notes

    def matrices(self, graph: Graph, topology: Topology) -> tuple[Floats, Floats | None]:
        """Returns each node's features, and the mean of its edges' features if the edges have any."""
        x = self.encode_nodes(graph, topology.adjacency)
        if not self.edge:
            return x, None
        averager, repeats = edge_averager(graph.source, graph.target, graph.node_count)
        return x, averager @ self.encode_edges(graph, repeats)

    def encode_nodes(self, graph: Graph, adjacency: Csr) -> Floats:
        structural = structural_features(adjacency) if any(f.kind == STRUCTURAL for f in self.node) else {}
        return _encode_features(self.node, self.node_columns(graph), structural, graph.node_count)

    def encode_edges(self, graph: Graph, repeats: Index) -> Floats:
        """`repeats` is how many edges join each edge's ends, so that parallel weights add up when they are averaged."""
        columns = self.edge_columns(graph) | {"weight": pl.Series(graph.weights * repeats)}
        matches = {
            f.name: match_ends(graph, graph.node_data[f.name]) for f in self.edge if f.kind == MATCH and len(repeats)
        }
        return _encode_features(self.edge, columns, matches, graph.edge_count)


def match_ends(graph: Graph, column: pl.Series) -> Floats:
    """For each edge: 1 if its ends have the same text in any letter case, −1 if they differ, and 0 if one has none."""
    text = value_names(column).str.strip_chars().str.to_lowercase().replace("", None)
    code, is_known = codes(text), text.is_not_null().to_numpy()
    return np.where(code[graph.source] == code[graph.target], 1.0, -1.0) * (
        is_known[graph.source] & is_known[graph.target]
    )


def as_feature_values(name: str, column: pl.Series) -> Floats | None:
    """Returns the column as floats, or None if it holds categories."""
    numbers = as_numbers(column)
    if numbers is None or (numbers.dtype == pl.Int64 and re.fullmatch(LABEL, name)):
        return None
    return numbers.cast(pl.Float64).to_numpy()


def _encode_features(features: Sequence[Feature], columns: Columns, computed: dict[str, Floats], count: int) -> Floats:
    matrix, start = np.zeros((sum(feature.width for feature in features), count)), 0
    for feature in features if count else ():
        values = (
            computed[feature.name] if feature.kind in (STRUCTURAL, MATCH) else feature.values(columns[feature.name])
        )
        if feature.kind == "category":
            known = ~np.isnan(values)
            matrix[start + values[known].astype(np.int64), known] = 1
        else:
            values = standardise(values, feature.mean, feature.scale)
            matrix[start] = np.where(np.isfinite(values), values, 0)
        start += feature.width
    return np.ascontiguousarray(matrix.T)


def fit_schema(
    graph: Graph,
    topology: Topology,
    names: Sequence[str],
    target: str | None,
    training: Mask,
    other_targets: Sequence[str] = (),
    categorical: Sequence[str] = (),
) -> Schema:
    """Fits the features called `names`, or every attribute that a model may see, to the `training` nodes."""
    nodes, edges = graph.node_data, graph.edge_columns
    node_role = node_roles(graph, target)
    for other in other_targets:  # each has its own copies and shares, which are labels too
        node_role |= {name: role for name, role in node_roles(graph, other).items() if role == Role.LABEL}
    edge_role = {"weight": Role.FEATURE} | edge_roles(graph)
    names = [name if name == STRUCTURAL else match_column(nodes | edges, name) for name in names]
    categorical = [match_column(nodes | edges, name) for name in categorical]
    for name in (*names, *categorical):
        if name not in nodes and name not in edges and (name != STRUCTURAL or name in categorical):
            raise LspoolError(f"no attribute is called {name}; there are {list_names([*nodes, *edges, STRUCTURAL])}")
        if (role := node_role.get(name) or edge_role.get(name)) in NO_FEATURE:
            cause = "is the target" if name in (target, *other_targets) else NO_FEATURE[role]
            raise LspoolError(f"{name} {cause}, so it is no feature")
    if names and (idle := [name for name in categorical if name not in names]):
        raise UsageError(f"--features leaves out {idle[0]}, so --categorical {idle[0]} has no effect")
    if not names:
        nodes = _usable_columns(nodes | coordinates(nodes), node_role, categorical)
        edges = _usable_columns(edges, edge_role, categorical)

    def fit(name: str, column: pl.Series, role: Role, rows: Mask) -> Feature:
        is_coded = role == Role.CATEGORY and _may_be_codes(column.filter(rows))
        return _fit_feature(name, column, rows, is_coded or name in categorical)

    node_features = [fit(name, nodes[name], node_role[name], training) for name in names or nodes if name in nodes]
    if STRUCTURAL in names or not node_features:
        for name, values in structural_features(topology.adjacency).items():
            node_features.append(_fit_scaling(name, STRUCTURAL, values[training]))
    chosen = [name for name in names or edges if name in edges and edge_role[name] not in NO_FEATURE]
    return Schema(
        tuple(node_features),
        tuple(fit(name, edges[name], edge_role[name], training[graph.source]) for name in chosen),
        node_layout=find_packing(graph.node_data, [name for name, role in node_role.items() if role.is_input]),
        edge_layout=find_packing(graph.edge_data, list(graph.edge_data)),
    )


def _usable_columns(columns: Columns, roles: dict[str, Role], categorical: Sequence[str]) -> Columns:
    def is_usable(name: str, column: pl.Series) -> bool:
        is_free_text = column.dtype == pl.String and column.n_unique() > CATEGORIES and name not in categorical
        return roles[name].is_input and column.count() > 0 and not is_free_text

    return {name: column for name, column in columns.items() if is_usable(name, column)}


def _may_be_codes(column: pl.Series) -> bool:
    """Whether a column of an integer matrix is worth one-hot. A flag is one-hot already, and many values are counts."""
    return column.dtype.is_integer() and not column.is_between(0, 1).all() and column.n_unique() <= MOST_CODES


def _fit_feature(name: str, column: pl.Series, training: Mask, is_category: bool) -> Feature:
    if not is_category and (numbers := as_feature_values(name, column)) is not None:
        return _fit_scaling(name, "number", numbers[training])
    if column.dtype.is_float() and ((column := column.fill_nan(None)) % 1 != 0).any():
        raise LspoolError(f"--categorical needs whole numbers or text, and {name} holds fractions")
    categories = value_names(column.filter(training).drop_nulls().unique().sort())
    limits.check_categories(len(categories), name)
    return Feature(name, "category", categories=tuple(categories))


def _fit_scaling(name: str, kind: str, values: Floats) -> Feature:
    values = values[np.isfinite(values)]
    if not len(values) or (kind == "number" and np.isin(values, (0, 1)).all()):  # flags are as good as one-hot
        return Feature(name, kind)
    return Feature(name, kind, *moments(values))


def magnitude(values: Floats) -> float:
    """Returns a power of two near the largest value. Dividing by it is exact, and leaves room for sums and squares."""
    return math.ldexp(0.5, math.frexp(float(np.abs(values).max(initial=0)))[1])


def moments(values: Floats) -> tuple[float, float]:
    """Returns the mean, and the standard deviation or 1 if the values hardly vary."""
    unit = magnitude(values)
    mean, spread = float((values / unit).mean()) * unit, float((values / unit).std()) * unit
    return mean, spread if spread > 1e-9 * abs(mean) else 1.0


def standardise(values: Floats, mean: float | Floats, scale: float | Floats) -> Floats:
    return (values / 2 - mean / 2) / scale * 2


def structural_features(adjacency: Csr) -> dict[str, Floats]:
    """Computes the logarithm of the degree, its statistics over the neighbours, and the clustering coefficient."""
    degree = np.diff(adjacency.indptr).astype(np.float64)
    own = np.log1p(degree)
    around = own[adjacency.indices]
    mean = divide(reduce_runs(np.add, around, adjacency.indptr), degree)
    spread = divide(reduce_runs(np.add, (around - mean[owners_of(adjacency.indptr)]) ** 2, adjacency.indptr), degree)
    low, high = (reduce_runs(extreme, around, adjacency.indptr) for extreme in (np.minimum, np.maximum))
    clustering = divide(2 * _count_triangles(adjacency), degree * (degree - 1))
    return dict(
        zip(STRUCTURAL_NAMES, (own, 1 / (1 + degree), mean, low, high, np.sqrt(spread), clustering), strict=True)
    )


def _count_triangles(adjacency: Csr) -> Floats:
    """Counts the triangles at each node. Edges point towards the busier end, which keeps hubs cheap."""
    rank, rows = inverse_of(stable_order(np.diff(adjacency.indptr))), owners_of(adjacency.indptr)
    up = rank[rows] < rank[adjacency.indices]
    upward = scipy.sparse.csr_array((np.ones(up.sum()), (rows[up], adjacency.indices[up])), shape=adjacency.shape)
    downward, count = upward.T.tocsr(), np.zeros(adjacency.shape[0])
    for block in row_blocks(adjacency.indptr):
        spanning = (upward[block] @ upward).multiply(upward[block])
        count += spanning.sum(axis=0)
        count[block] += spanning.sum(axis=1) + (downward[block] @ upward).multiply(upward[block]).sum(axis=1)
    return count
