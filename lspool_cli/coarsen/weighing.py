"""What the edges' numbers mean for pooling, where they are no plain strengths: costs of travel, and signs."""

from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.coarsen.settings import Settings
from lspool_cli.core.arrays import pair_keys, run_starts
from lspool_cli.core.text import count_of
from lspool_cli.graph.columns import free_name, match_column
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import NO_TYPE, WEIGHT, Role, edge_roles, edge_type, edge_types, mark_types_with, read_costs
from lspool_cli.options.pooling import PoolOptions
from lspool_cli.options.purposes import DEFAULT_PURPOSE

ROUTES, ROLES = "distances", "roles"  # purposes


def fit_to_costs(graph: Graph, settings: Settings) -> tuple[Graph, Settings, list[str]]:
    """Where the weights are costs of travel, a heavy edge is a long one, whose ends must not be the first to merge."""
    options, name = settings.options, graph.legend.cost
    if graph.weight is None or settings.model:
        return graph, settings, []
    if name in graph.edge_data and np.array_equal(read_costs(graph.edge_data[name]).fill_null(1), graph.weight):
        graph = replace(graph, weight=None)
    elif WEIGHT in (match_column([WEIGHT], asked) for asked in options.distance_column or ()):
        name = WEIGHT
    else:
        return graph, settings, []
    is_open = not (options.preserve or options.start_from or options.features or settings.is_natural)
    if is_open and settings.method.purpose(options) == DEFAULT_PURPOSE and graph.legend.node_type is None:
        settings = replace(settings, options=replace(options, preserve=ROUTES))
    return (
        graph,
        settings,
        []
        if name == WEIGHT
        else [f"{name} is a cost of travel, so a greater one is no stronger tie; rename it if it is"],
    )


def split_signs(graph: Graph, settings: Settings) -> tuple[Graph, list[str]]:
    """In who links to whom, a dislike is another relation than a like, and must not cancel one."""
    options, weight = settings.options, graph.weight
    is_mixed = weight is not None and options.preserve == ROLES and weight.min(initial=0) < 0 < weight.max(initial=0)
    if not is_mixed or edge_type(graph) or options.edge_type == NO_TYPE:
        return graph, []
    name, signs = (
        free_name("sign", graph.edge_data),
        pl.Series(["positive", "negative"]).gather((graph.weights < 0).view(np.uint8)),
    )
    graph = replace(graph, edge_data=graph.edge_data | {name: signs}, legend=replace(graph.legend, edge_type=name))
    return graph, [f"positive and negative edges count apart, by their {name}; --edge-type {NO_TYPE} adds them up"]


def list_logged_costs(graph: Graph, options: PoolOptions) -> list[str]:
    """Where most pairs of nodes repeat, the edges are a log of trips. Their costs are then no roads to route along."""
    if options.preserve == ROUTES or options.distance_column or options.edge_type or edge_type(graph):
        return []
    names = [
        name for name, role in edge_roles(graph).items() if role == Role.COST and name not in (options.aggregate or {})
    ]
    if not names:
        return []
    is_new = run_starts(np.sort(pair_keys(graph.source, graph.target, graph.node_count, True)))
    repeated = np.count_nonzero(is_new[:-1] & ~is_new[1:])
    return names if 2 * repeated > np.count_nonzero(is_new) else []


def close_unmeasured(graph: Graph, name: str) -> tuple[pl.Series, list[str]]:
    """A cost as floats. An edge without one is closed to routes, unless most edges or a whole type of them lack it."""
    cost, types = read_costs(graph.edge_data[name]), edge_types(graph)
    if not 0 < cost.null_count() <= cost.count() or (
        types is not None and not mark_types_with(cost, types, types).all()
    ):
        return cost, []
    return cost.fill_null(np.inf), [f"routes avoid {count_of(cost.null_count(), 'edge')} without a {name}"]
