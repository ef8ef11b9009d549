"""Which rule each attribute gets when nodes or edges merge: that of its role, unless --aggregate names another."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from lspool_cli.cluster.purposes import load_purpose
from lspool_cli.graph.columns import Columns
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.lines import find_line_columns
from lspool_cli.graph.roles import (
    FAULTY_COST,
    INTERNAL,
    LABEL_COLUMNS,
    Role,
    are_codes,
    categories,
    edge_roles,
    find_costs,
)
from lspool_cli.options.choices import Method
from lspool_cli.options.pooling import PoolOptions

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


def choose_rules(graph: Graph, options: PoolOptions, method: Method) -> Rules:
    """For a graph that `prepare_graph` has returned, and options that are spelt as it spells its attributes."""
    asked = {name: "mode" if rule == "histogram" else rule for name, rule in graph.legend.rules.items()}
    roles, (costs, faulty) = edge_roles(graph), find_costs(graph, options.distance_column)
    node, can_route = _node_rules(graph, options, method.has_centres), "distance_column" in method.options
    node |= {name: rule for name, rule in asked.items() if name in node}
    edge = {
        name: _rule_by_type(graph, name, graph.edge_data[name], role)
        for name, role in roles.items()
        if role != Role.OWN
    }
    edge |= dict.fromkeys(_label_flags(graph.edge_data, roles), "mean")
    if can_route and (routed := [name for name in costs if name not in asked]):
        edge |= dict.fromkeys([*routed, *find_line_columns(graph.edge_data)], ROUTE)
    edge |= {name: rule for name, rule in asked.items() if name in edge}
    notes = [
        f"{name} {FAULTY_COST}, so it is averaged, and routes by it are not real"
        for name in faulty
        if can_route and name not in asked
    ]
    return Rules(node, edge, tuple(costs), tuple(notes))


def _node_rules(graph: Graph, options: PoolOptions, has_centres: bool) -> dict[str, str]:
    """A GNN's input is the members' mean, so in a graph to train on every quantity is averaged."""
    rules, averaged = {}, load_purpose(options.preserve).is_for_training
    voted = {*categories(graph), *(options.separate_by or ()), graph.legend.node_type}
    for name, role in graph.node_roles.items():
        column = graph.node_data[name]
        if role == Role.MASK:
            rules[name] = MASK
        elif has_centres and (role == Role.IDENTITY or (role == Role.COORDINATE and not averaged)):
            rules[name] = "centre"
        elif role != Role.OWN:
            is_quantity = role in (Role.FEATURE, Role.COORDINATE) and column.dtype != pl.String and name not in voted
            if averaged and is_quantity:
                rules[name] = "mean"
            elif name in voted and column.dtype.is_integer():
                rules[name] = "mode"
            else:
                rules[name] = _rule_by_type(graph, name, column, role)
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
