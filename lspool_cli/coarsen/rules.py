"""Which rule each attribute gets when nodes or edges merge: that of its role, unless --aggregate names another."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import polars as pl

from lspool_cli.coarsen.preparing import match_options
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import Columns
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.lines import find_line_columns
from lspool_cli.graph.roles import INTERNAL, LABEL_COLUMNS, Role, are_codes, categories, edge_roles, named_costs
from lspool_cli.io.interop.matrices import feature_columns
from lspool_cli.options.pooling import PoolOptions

if TYPE_CHECKING:
    from lspool_cli.coarsen.settings import Settings

ROUTE, MASK = "route", "mask"


@dataclass(frozen=True)
class Rules:
    node: dict[str, str] = field(default_factory=dict)
    edge: dict[str, str] = field(default_factory=dict)
    costs: tuple[str, ...] = ()  # the edge attributes that routes can be found by, the main one first
    notes: tuple[str, ...] = ()

    @property
    def routed(self) -> list[str]:
        return [name for name in dict.fromkeys((*self.costs, *self.edge)) if self.edge.get(name) == ROUTE]


def rules_for(graph: Graph, settings: "Settings") -> Rules:
    """Picks the rules for a graph that `prepare_graph` has returned."""
    options, is_cover = match_options(graph, settings.options), "distance_column" in settings.method.options
    asked = {name: "mode" if rule == "histogram" else rule for name, rule in graph.legend.rules.items()}
    roles = edge_roles(graph)
    ordered = dict.fromkeys([*named_costs(graph, options.distance_column), *roles])
    costs = [name for name in ordered if roles.get(name) == Role.COST]
    faulty = [name for name in costs if not graph.edge_data[name].ge(0).fill_null(False).all()]
    costs = [name for name in costs if name not in faulty]
    if options.preserve == "distances" and graph.edge_count and not graph.edge_columns:
        raise LspoolError("--preserve distances needs a cost of travel, and the edges have none; add a length column")
    if options.preserve == "distances" and graph.edge_count and not costs:
        fault = (
            f"{faulty[0]} is negative on some edges or missing on many"
            if faulty
            else f"the edges have {list_names(graph.edge_columns)}"
        )
        raise LspoolError(f"--preserve distances needs a cost of travel, but {fault}; name one with --distance-column")
    if options.preserve == "features" and graph.node_count and not feature_columns(graph, options.features):
        raise LspoolError(
            "--preserve features needs node features; give them with --node-table, or name them with --features"
        )
    node = _node_rules(graph, options, settings.method.has_centres)
    node |= {name: rule for name, rule in asked.items() if name in node}
    edge = {
        name: _rule_by_type(graph, name, graph.edge_data[name], role)
        for name, role in roles.items()
        if role != Role.OWN
    }
    edge |= dict.fromkeys(_label_flags(graph.edge_data, roles), "mean")
    if is_cover and (routed := [name for name in costs if name not in asked]):
        edge |= dict.fromkeys([*routed, *find_line_columns(graph.edge_data)], ROUTE)
    edge |= {name: rule for name, rule in asked.items() if name in edge}
    notes = [
        f"{name} is negative on some edges or missing on many, so it is averaged, and routes by it are not real"
        for name in faulty
        if is_cover and name not in asked
    ]
    return Rules(node, edge, tuple(costs), tuple(notes))


def _node_rules(graph: Graph, options: PoolOptions, has_centres: bool) -> dict[str, str]:
    """Under --preserve features, a GNN's input is the members' mean, so every quantity is averaged."""
    rules, averaged = {}, options.preserve == "features"
    voted = {*categories(graph), *(options.separate_by or ()), graph.legend.node_type}
    for name, role in graph.node_roles.items():
        column = graph.node_data[name]
        if role == Role.MASK:
            rules[name] = MASK
        elif has_centres and (role == Role.IDENTITY or (role == Role.COORDINATE and not averaged)):
            rules[name] = "centre"
        elif role != Role.OWN:
            is_quantity = role in (Role.FEATURE, Role.COORDINATE) and column.dtype != pl.String and name not in voted
            rules[name] = (
                "mean"
                if averaged and is_quantity
                else "mode"
                if name in voted and column.dtype.is_integer()
                else _rule_by_type(graph, name, column, role)
            )
    return rules | {name: "mean" for name in _label_flags(graph.node_data, graph.node_roles) if name not in voted}


def _label_flags(columns: Columns, roles: Mapping[str, str]) -> list[str]:
    """The columns of a label that is a set of classes, with 0 or 1 for each. A vote would lose the rare ones."""
    names = [name for name in columns if roles[name] == Role.LABEL and LABEL_COLUMNS.search(name)]
    are_flags = all(
        columns[name].dtype != pl.String and columns[name].cast(pl.Float64).is_in([0.0, 1.0]).all() for name in names
    )
    return names if len(names) > 1 and are_flags else []


def _rule_by_type(graph: Graph, name: str, column: pl.Series, role: str) -> str:
    """Quantities are averaged. Whole numbers that an earlier run has left whole were voted on, and so are again."""
    may_count = column.dtype.is_integer() and role == Role.FEATURE and name != graph.legend.edge_type
    is_count = may_count and INTERNAL not in graph.node_data and not are_codes(name, column)
    return "mean" if column.dtype.is_float() or is_count else "mode"
