"""Which types of node and edge a run keeps apart, and what follows for its purpose, its count and its attributes."""

from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.coarsen.settings import Settings
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import codes
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import NO_TYPE, SIDE, edge_type, node_type, node_types
from lspool_cli.options.purposes import DEFAULT_PURPOSE
from lspool_cli.purposes import load_purpose

BUILT_IN_TYPES = (SIDE, "node_type")  # those that a two-mode graph and a HeteroData are read with
TYPED_PURPOSE = "roles"  # it merges nodes that are not linked, as those of one type seldom are


def fit_settings(graph: Graph, settings: Settings) -> tuple[Settings, list[str]]:
    """The settings for a graph that may have types, and notes on the types that the run cannot honour."""
    options, method, notes = settings.options, settings.method, []
    if (
        (name := edge_type(graph))
        and options.edge_type != NO_TYPE
        and "edge_type" not in method.takes(settings.model is not None)
    ):
        options = replace(options, edge_type=NO_TYPE)
        notes.append(f"--method {method.name} sums edges whatever their {name}")
    if not (name := node_type(graph)) or options.node_type == NO_TYPE:
        return replace(settings, options=options), notes

    is_built_in = name in BUILT_IN_TYPES and not options.node_type
    if is_built_in and options.preserve == "structure":  # communities mix the types
        options = replace(options, node_type=NO_TYPE)
    elif "node_type" not in method.takes(settings.model is not None):
        options = replace(options, node_type=NO_TYPE)
        notes.append(f"--method {method.name} merges nodes whatever their {name}")
    elif is_built_in and settings.model and not options.preserve:
        options = replace(options, node_type=NO_TYPE)
        notes.append(f"these weights merge nodes whatever their {name}")
    else:
        if not options.preserve and method.purpose(options) == DEFAULT_PURPOSE:
            options = replace(options, preserve=TYPED_PURPOSE)
        _check_count(graph, name, settings)
        purpose = method.purpose(options)
        if load_purpose(purpose).connects if purpose else settings.model:
            notes += _note_unlinked(graph, name, f"--preserve {purpose}" if purpose else "--weights")
    return replace(settings, options=options), notes


def _check_count(graph: Graph, name: str, settings: Settings) -> None:
    types = pl.DataFrame({"graph": graph.node_graph, "type": node_types(graph)}).unique()
    most = int(np.bincount(types["graph"].to_numpy()).max(initial=0))
    if settings.nodes and settings.nodes[-1] < most:
        raise LspoolError(
            f"each of the {most:,} types in {name} keeps a node, so {settings.nodes[-1]:,} is too few;"
            f" raise --nodes, or add --node-type {NO_TYPE}"
        )


def _note_unlinked(graph: Graph, name: str, cause: str) -> list[str]:
    """For clusters that must be connected."""
    kind, has_partner = codes(graph.node_data[name]), np.ones(graph.node_count, bool)
    within = (kind[graph.source] == kind[graph.target]) & (graph.source != graph.target)
    has_partner[graph.source[~within]] = has_partner[graph.target[~within]] = False
    has_partner[graph.source[within]] = has_partner[graph.target[within]] = True
    if has_partner.all():
        return []
    return [
        f"{cause} merges only linked nodes, and {np.count_nonzero(~has_partner):,} have no link within their {name};"
        f" use --preserve {TYPED_PURPOSE}, or --node-type {NO_TYPE} to mix the types"
    ]
