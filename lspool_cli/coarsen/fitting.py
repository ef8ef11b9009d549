"""Fits the settings to a graph: which types stay apart, and which purpose suits it if none was named."""

from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.coarsen.settings import Settings
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import codes, match_column
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import NO_TYPE, SIDE, WEIGHT, edge_type, node_type, node_types, read_costs, with_types
from lspool_cli.options.choices import ROUTED_PURPOSE, TYPED_PURPOSE
from lspool_cli.options.kinds import AUTO
from lspool_cli.options.pooling import PoolOptions

BUILT_IN_TYPES = (SIDE, "node_type")  # those that a two-mode graph and a HeteroData are read with


def fit_to_graph(graph: Graph, settings: Settings) -> tuple[Graph, Settings, list[str]]:
    """The graph and the settings that a run goes on with, and notes on what was decided."""
    named = (None if name == NO_TYPE else name for name in (settings.options.node_type, settings.options.edge_type))
    graph = with_types(graph, *named)
    cost, notes = None if settings.model else find_cost_in_weights(graph, settings.options), list[str]()
    if cost not in (None, WEIGHT):  # a heavy edge is a long one, whose ends must not be the first to merge
        graph = replace(graph, weight=None)
        notes.append(f"{cost} is a cost of travel, so a greater one is no stronger tie; rename it if it is")
    options, type_notes = _give_up_types(graph, settings)
    if settings.purpose.name and not (options.preserve or settings.model):
        options = replace(options, preserve=_choose_purpose(graph, options, cost is not None))
    settings = replace(settings, options=options)
    if (name := node_type(graph)) and options.node_type != NO_TYPE:
        _check_count(graph, name, settings)
        type_notes += _note_unlinked(graph, name, settings)
    graph, purpose_notes = settings.purpose.adapt_graph(graph, options)
    return graph, settings, notes + type_notes + purpose_notes


def _choose_purpose(graph: Graph, options: PoolOptions, weights_are_costs: bool) -> str | None:
    """None leaves it at the default."""
    if node_type(graph):
        return None if options.node_type == NO_TYPE else TYPED_PURPOSE
    wants_communities = options.start_from or options.features or options.nodes == AUTO
    return ROUTED_PURPOSE if weights_are_costs and not wants_communities else None


def find_cost_in_weights(graph: Graph, options: PoolOptions) -> str | None:
    """The name of the cost of travel that the weights hold, if they are one."""
    if graph.weight is None:
        return None
    name = graph.legend.cost
    if name in graph.edge_data and np.array_equal(read_costs(graph.edge_data[name]).fill_null(1), graph.weight):
        return name
    return WEIGHT if WEIGHT in (match_column([WEIGHT], asked) for asked in options.distance_column or ()) else None


def _give_up_types(graph: Graph, settings: Settings) -> tuple[PoolOptions, list[str]]:
    """The options, with `none` for the types that the run will not keep apart, and notes on those that it cannot."""
    options, method, notes = settings.options, settings.method.name, []
    if (name := edge_type(graph)) and "edge_type" not in settings.takes:
        options = replace(options, edge_type=NO_TYPE)
        notes.append(f"--method {method} sums edges whatever their {name}")
    if not (name := node_type(graph)) or options.node_type == NO_TYPE:
        return options, notes
    is_built_in = name in BUILT_IN_TYPES and not options.node_type
    if "node_type" not in settings.takes:
        notes.append(f"--method {method} merges nodes whatever their {name}")
    elif is_built_in and settings.model and not options.preserve:
        notes.append(f"these weights merge nodes whatever their {name}")
    elif not (is_built_in and options.preserve and settings.purpose.mixes_sides):
        return options, notes
    return replace(options, node_type=NO_TYPE), notes


def _check_count(graph: Graph, name: str, settings: Settings) -> None:
    types = pl.DataFrame({"graph": graph.node_graph, "type": node_types(graph)}).unique()
    most = int(np.bincount(types["graph"].to_numpy()).max(initial=0))
    if settings.nodes and settings.nodes[-1] < most:
        raise LspoolError(
            f"each of the {most:,} types in {name} keeps a node, so {settings.nodes[-1]:,} is too few;"
            f" raise --nodes, or add --node-type {NO_TYPE}"
        )


def _note_unlinked(graph: Graph, name: str, settings: Settings) -> list[str]:
    """Where clusters must be connected, a node without a link to its own type stays alone."""
    if settings.has_groups or not settings.purpose.connects:
        return []
    cause = f"--preserve {settings.options.preserve}" if settings.options.preserve else "--weights"
    kind, has_partner = codes(graph.node_data[name]), np.ones(graph.node_count, bool)
    within = (kind[graph.source] == kind[graph.target]) & (graph.source != graph.target)
    has_partner[graph.source[~within]] = has_partner[graph.target[~within]] = False
    has_partner[graph.source[within]] = has_partner[graph.target[within]] = True
    if has_partner.all():
        return []
    return [
        f"{cause} merges only linked nodes, and {np.count_nonzero(~has_partner):,} have no link within their {name};"
        f" use {'' if settings.model else f'--preserve {TYPED_PURPOSE}, or '}--node-type {NO_TYPE} to mix the types"
    ]
