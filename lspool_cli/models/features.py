"""Turns attributes into feature matrices: numbers scaled, and categories one-hot by name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Floats, Mask
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import LABEL, Columns, as_numbers, coordinates, list_names, match_column, value_names
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Role, edge_roles, node_roles
from lspool_cli.local_sets.topology import Topology, edge_averager
from lspool_cli.models.layout import Layout, layout_of, unpack_matrix
from lspool_cli.models.scaling import moments, standardise
from lspool_cli.models.structural import structural_features

STRUCTURAL = "structural"
CATEGORIES = 100  # text with more values than this is a feature only if it is asked for
NO_FEATURE = {Role.LABEL: "is a label", Role.MASK: "marks a split", Role.IDENTITY: "tells the nodes or edges apart"}


@dataclass(frozen=True)
class Feature:
    name: str
    kind: str = "number"  # or category, or structural
    mean: float = 0.0
    scale: float = 1.0
    categories: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return len(self.categories) if self.kind == "category" else 1

    def values(self, column: pl.Series) -> Floats:
        """The numbers, or each category's place among the known ones; NaN for the rest."""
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
    node_layout: Layout = ()  # of the training data's `x` in PyG
    edge_layout: Layout = ()  # and of its `edge_attr`

    @property
    def widths(self) -> tuple[int, int]:
        return sum(feature.width for feature in self.node), sum(feature.width for feature in self.edge)

    def node_columns(self, graph: Graph) -> Columns:
        wanted = [feature.name for feature in self.node if feature.kind != STRUCTURAL]
        return unpack_matrix(graph.node_data, "x", self.node_layout, wanted)

    def edge_columns(self, graph: Graph) -> Columns:
        columns = {"weight": pl.Series(np.ascontiguousarray(graph.weights)), **graph.edge_data}
        return unpack_matrix(columns, "edge_attr", self.edge_layout, [feature.name for feature in self.edge])

    def check(self, graph: Graph) -> list[str]:
        """Refuses a graph that lacks a feature, and returns notes on categories that are new."""
        notes = []
        places = [
            ("node", self.node, self.node_columns(graph), graph.node_count),
            ("edge", self.edge, self.edge_columns(graph), graph.edge_count),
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
                    if new := sorted(set(value_names(column).drop_nulls().unique()) - set(feature.categories)):
                        notes.append(
                            f"new categories of {name}, which count as none of the trained ones: {list_names(new, 5)}"
                        )
                elif (numbers := as_numbers(column)) is None:
                    raise LspoolError(f"the weights need numbers in the {place} attribute {name}, but it holds text")
                elif self.exact and (gaps := (~np.isfinite(numbers.cast(pl.Float64).to_numpy())).sum()):
                    raise LspoolError(
                        f"the {place} attribute {name} is missing or not finite in {gaps:,} {place}s; fill it in"
                    )
        return notes

    def matrices(self, graph: Graph, topology: Topology) -> tuple[Floats, Floats | None]:
        """Each node's features, and the mean of its edges' features if there are any."""
        structural = structural_features(topology.adjacency) if any(f.kind == STRUCTURAL for f in self.node) else {}
        x = _encode_features(self.node, self.node_columns(graph), structural, graph.node_count)
        if not self.edge:
            return x, None
        averager, repeats = edge_averager(graph.source, graph.target, graph.node_count)
        columns = self.edge_columns(graph) | {"weight": pl.Series(graph.weights * repeats)}  # parallel weights add up
        return x, averager @ _encode_features(self.edge, columns, {}, graph.edge_count)


def as_quantities(name: str, column: pl.Series) -> Floats | None:
    """The column as floats, or None if it holds categories."""
    numbers = as_numbers(column)
    if numbers is None or (numbers.dtype == pl.Int64 and re.fullmatch(LABEL, name)):
        return None
    return numbers.cast(pl.Float64).to_numpy()


def _encode_features(
    features: Sequence[Feature], columns: Columns, structural: dict[str, Floats], count: int
) -> Floats:
    matrix, start = np.zeros((sum(feature.width for feature in features), count)), 0
    for feature in features if count else ():
        values = structural[feature.name] if feature.kind == STRUCTURAL else feature.values(columns[feature.name])
        if feature.kind == "category":
            known = ~np.isnan(values)
            matrix[start + values[known].astype(np.int64), known] = 1
        else:
            values = standardise(values, feature.mean, feature.scale)
            matrix[start] = np.where(np.isfinite(values), values, 0)
        start += feature.width
    return np.ascontiguousarray(matrix.T)


def fit_schema(graph: Graph, topology: Topology, names: Sequence[str], target: str | None, training: Mask) -> Schema:
    """The features called `names`, or every attribute that a model may see, as the `training` nodes show them."""
    nodes, edges = graph.node_data, graph.edge_columns
    node_role, edge_role = node_roles(graph, target), {"weight": Role.FEATURE} | edge_roles(graph)
    names = [name if name == STRUCTURAL else match_column(nodes | edges, name) for name in names]
    for name in names:
        if name not in nodes and name not in edges and name != STRUCTURAL:
            raise LspoolError(f"no attribute is called {name}; there are {list_names([*nodes, *edges, STRUCTURAL])}")
        if (role := node_role.get(name) or edge_role.get(name)) in NO_FEATURE:
            raise LspoolError(f"{name} {'is the target' if name == target else NO_FEATURE[role]}, so it is no feature")
    if not names:
        nodes, edges = _usable_columns(nodes | coordinates(nodes), node_role), _usable_columns(edges, edge_role)
    node_features = [_fit_feature(name, nodes[name], training) for name in names or nodes if name in nodes]
    if STRUCTURAL in names or not node_features:
        for name, values in structural_features(topology.adjacency).items():
            node_features.append(_fit_scaling(name, STRUCTURAL, values[training]))
    chosen = [name for name in names or edges if name in edges and edge_role[name] not in NO_FEATURE]
    return Schema(
        tuple(node_features),
        tuple(_fit_feature(name, edges[name], training[graph.source]) for name in chosen),
        node_layout=layout_of(graph.node_data, [name for name, role in node_role.items() if role.is_input]),
        edge_layout=layout_of(graph.edge_data, list(graph.edge_data)),
    )


def _usable_columns(columns: Columns, roles: dict[str, Role]) -> Columns:
    return {
        name: column
        for name, column in columns.items()
        if roles[name].is_input and column.count() and (column.dtype != pl.String or column.n_unique() <= CATEGORIES)
    }


def _fit_feature(name: str, column: pl.Series, training: Mask) -> Feature:
    if (numbers := as_quantities(name, column)) is not None:
        return _fit_scaling(name, "number", numbers[training])
    categories = value_names(column.filter(training).drop_nulls().unique().sort())
    limits.check_categories(len(categories), name)
    return Feature(name, "category", categories=tuple(categories))


def _fit_scaling(name: str, kind: str, values: Floats) -> Feature:
    values = values[np.isfinite(values)]
    if not len(values) or (kind == "number" and np.isin(values, (0, 1)).all()):  # flags are as good as one-hot
        return Feature(name, kind)
    return Feature(name, kind, *moments(values))
