"""Thins a coarse graph for a GNN that is trained on its nodes.

Large clusters are nearly all linked, most of them faintly. A layer that ignores weights, such as GraphSAGE, would take
each faint edge for a full neighbour, and see much the same neighbours at every node.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index, Mask, divide, place_in_group, running_totals, sum_by
from lspool_cli.graph.columns import codes, number_pairs
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import INTERNAL, SIZE, TYPED_INTERNAL, edge_types, node_types
from lspool_cli.graph.splits import find_subsets

# In each relation, a cluster keeps its heaviest edges until they hold this share of their weight, and at most
# this many. Both were chosen by validation accuracy.
KEPT_SHARE, KEPT_EDGES = 0.4, 8


def thin_arcs(arcs: Graph) -> Graph:
    """Keeps the arcs that are among the heaviest at either end, or that join two single nodes.

    The weight of any other counts as inside its target, unless its ends differ in type, so a GCN finds the same
    degrees. Only a graph of --preserve features whose nodes have masks is thinned.
    """
    if not (arcs.pyg.thins and arcs.edge_count) or find_subsets(arcs.node_data) is None:
        return arcs
    types, kinds = node_types(arcs), edge_types(arcs)
    kind = np.zeros(arcs.edge_count, np.int64) if kinds is None else codes(kinds)
    type_of = np.zeros(arcs.node_count, np.int64) if types is None else codes(types)
    is_single = arcs.node_data[SIZE].to_numpy() <= 1
    kept = is_single[arcs.source] & is_single[arcs.target]
    for end, other in ((arcs.source, arcs.target), (arcs.target, arcs.source)):
        kept |= _find_heaviest(arcs, number_pairs(number_pairs(end, type_of[other]), kind), other)
    is_moved = ~kept & (type_of[arcs.source] == type_of[arcs.target])
    moved = {INTERNAL: is_moved}
    if kinds is not None:
        moved |= {
            TYPED_INTERNAL + name: is_moved & (kinds == name).to_numpy() for name in kinds.filter(is_moved).unique()
        }
    inside = {name: _add_inside(arcs, name, marked) for name, marked in sorted(moved.items()) if marked.any()}
    return replace(arcs.with_edges(np.flatnonzero(kept)), node_data=arcs.node_data | inside)


def _find_heaviest(arcs: Graph, group: Index, other: Index) -> Mask:
    """Ties go by the `other` end, so an arc and its mirror fare alike."""
    share = divide(np.abs(arcs.weights), sum_by(group, np.abs(arcs.weights), 0)[group])
    order, found = np.lexsort((other, -share)), np.empty(arcs.edge_count, bool)
    group, share = group[order], share[order]
    found[order] = (running_totals(group, share) - share < KEPT_SHARE) & (place_in_group(group) < KEPT_EDGES)
    return found


def _add_inside(arcs: Graph, name: str, marked: Mask) -> pl.Series:
    """An undirected edge is two arcs, so each end gets half of its weight."""
    added = sum_by(arcs.target[marked], arcs.weights[marked], arcs.node_count) / (2 - arcs.directed[arcs.node_graph])
    return pl.Series(added) + (arcs.node_data[name].fill_null(0) if name in arcs.node_data else 0)
