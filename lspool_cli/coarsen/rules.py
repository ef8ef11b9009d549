"""Which rule each attribute gets when nodes or edges merge: that of its role, unless --aggregate names another."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import polars as pl

from lspool_cli.coarsen.preparing import GROUP, match_options
from lspool_cli.coarsen.travel import GEOMETRY, has_geometry
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import list_names
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Role, categories, edge_roles
from lspool_cli.io.interop.matrices import feature_columns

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
        return [name for name in (*self.costs, GEOMETRY) if self.edge.get(name) == ROUTE]


def rules_for(graph: Graph, settings: "Settings") -> Rules:
    """For a graph that `prepared` has seen."""
    options, is_cover = match_options(graph, settings.options), "distance_column" in settings.method.options
    asked = {name: "mode" if rule == "histogram" else rule for name, rule in (options.aggregate or {}).items()}
    roles, averaged = edge_roles(graph, options.distance_column), options.preserve == "features"
    costs = sorted((name for name in roles if roles[name] == Role.COST), key=lambda n: n != options.distance_column)
    faulty = [name for name in costs if not graph.edge_data[name].ge(0).fill_null(False).all()]
    costs = [name for name in costs if name not in faulty]
    if options.preserve == "distances" and graph.edge_count and not costs:
        fault = (
            f"{faulty[0]} is negative or missing on some edges"
            if faulty
            else f"the edges have {list_names(graph.edge_columns)}"
        )
        raise LspoolError(f"--preserve distances needs a cost of travel, but {fault}; name one with --distance-column")
    if options.preserve == "features" and graph.node_count and not feature_columns(graph, options.features):
        raise LspoolError(
            "--preserve features needs node features; give them with --node-table, or name them with --features"
        )
    node, kinds = {}, categories(graph)
    for name, role in graph.node_roles.items():
        column = graph.node_data[name]
        if role == Role.MASK:
            node[name] = MASK
        elif settings.method.has_centres and (role == Role.IDENTITY or (role == Role.COORDINATE and not averaged)):
            node[name] = asked.get(name, "centre")
        elif role != Role.OWN and name != GROUP:
            is_quantity = Role(role).is_input and column.dtype != pl.String and name not in kinds
            is_mean = averaged and is_quantity and name not in (options.separate_by or ())
            node[name] = asked.get(name, "mean" if is_mean else _usual(column))
    edge = {name: _usual(graph.edge_data[name]) for name, role in roles.items() if role != Role.OWN}
    if is_cover and (routed := [name for name in costs if name not in asked]):
        edge |= dict.fromkeys([*routed, *[GEOMETRY] * has_geometry(graph)], ROUTE)
    edge |= {name: rule for name, rule in asked.items() if name in edge}
    notes = [
        f"{name} is negative or missing on some edges, so it is averaged, and routes by it are not real"
        for name in faulty
        if is_cover and name not in asked
    ]
    return Rules(node, edge, tuple(costs), tuple(notes))


def _usual(column: pl.Series) -> str:
    return "mean" if column.dtype.is_float() else "mode"
