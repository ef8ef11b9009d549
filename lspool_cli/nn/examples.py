"""The example groups of `train --groups`: reading them, and measuring how well clusters agree with them."""

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Index, Mask, count_by, divide, find_owners, sum_by
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import codes, number_pairs
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.sparse import components, symmetric

FEWEST_NODES = 20  # with groups; among fewer, an attribute may follow the groups by chance


def read_groups(graph: Graph, name: str) -> tuple[Floats, list[str]]:
    """Numbers each node's group, or gives it NaN, and returns notes. No two graphs share a group."""
    if name not in graph.node_data:
        raise LspoolError(f"--groups {name} is not a node attribute; there are {list_names(graph.node_data)}")
    group = _number_within_graphs(graph, _blank_missing_group(graph.node_data[name]))
    is_judged = (group[graph.source] >= 0) & (group[graph.target] >= 0) & (graph.source != graph.target)
    is_inside = is_judged & (group[graph.source] == group[graph.target])
    if not is_judged.any():
        raise LspoolError(f"no edge joins two nodes that both have a {name}, so there is nothing to learn")
    if not is_inside.any():
        raise LspoolError(f"no edge lies inside a {name}, and a model groups only linked nodes")
    if is_inside.sum() == is_judged.sum():
        raise LspoolError(
            f"no edge runs from one {name} to another, so nothing shows where a group ends; "
            f"give a {name} to the neighbours of a group too"
        )
    notes, known = [], group >= 0
    if not known.all():
        notes.append(
            f"{np.count_nonzero(~known):,} of {len(group):,} nodes have no {name}, so their edges teach nothing"
        )
    elif cut := _count_disconnected(graph, group, is_inside):  # through a node without a group, they might be connected
        notes.append(f"{cut:,} of {group.max() + 1:,} groups are not connected; a model makes a cluster of each part")
    return np.where(known, group, np.nan), notes


def _blank_missing_group(column: pl.Series) -> pl.Series:
    """Blank text, NaN, and −1 among numbers from 0 stand for no group."""
    if column.dtype == pl.String:
        return column.str.strip_chars().replace("", None)
    column = column.fill_nan(None) if column.dtype.is_float() else column
    return column.replace(-1, None) if column.dtype.is_numeric() and column.min() == -1 else column


def _number_within_graphs(graph: Graph, column: pl.Series) -> Index:
    """Numbers each graph's values, from 0 across the graphs, with −1 for a missing one."""
    known, numbers = column.is_not_null().to_numpy(), np.full(graph.node_count, -1)
    numbers[known] = number_pairs(graph.node_graph[known], codes(column)[known])
    return numbers


def _count_disconnected(graph: Graph, group: Index, is_inside: Mask) -> int:
    inner = symmetric(graph.source[is_inside], graph.target[is_inside], np.ones(is_inside.sum()), graph.node_count)
    return int(np.count_nonzero(count_by(find_owners(components(inner), group)) > 1))


def list_group_names(graph: Graph, name: str, group: Floats) -> list[str]:
    """The attribute of the groups, and those that divide the nodes just as it does wherever they have a value."""

    def repeats_groups(column: pl.Series) -> bool:
        own = _number_within_graphs(graph, _blank_missing_group(column))
        known = (own >= 0) & ~np.isnan(group)
        own, numbers = own[known], group[known].astype(np.int64)
        count = len(np.unique(numbers))
        is_telling = len(own) >= FEWEST_NODES and 1 < count < len(own)
        return is_telling and count == len(np.unique(own)) == number_pairs(numbers, own).max() + 1

    return [other for other, column in graph.node_data.items() if other == name or repeats_groups(column)]


def measure_agreement(owner: Index, group: Floats, cluster: Index, scored: Mask) -> float:
    """The adjusted Rand index of the clusters with the groups, as a mean over the graphs that `owner` numbers.

    It counts each two nodes with groups of which at least one is `scored`. For a whole graph that is the usual index.
    """
    known = ~np.isnan(group)
    owner, numbers, cluster, scored = owner[known], group[known].astype(np.int64), cluster[known], scored[known]

    def count_pairs(key: Index) -> Floats:
        """In each graph, the counted pairs that share this key."""
        part = number_pairs(owner, key)
        size, unscored = count_by(part).astype(np.float64), sum_by(part, ~scored, 0)
        return sum_by(find_owners(part, owner), (size * (size - 1) - unscored * (unscored - 1)) / 2, 0)

    every, grouped, clustered, both = map(count_pairs, (owner, numbers, cluster, number_pairs(numbers, cluster)))
    by_chance = divide(grouped * clustered, every)
    index = divide(both - by_chance, (grouped + clustered) / 2 - by_chance, 1.0)
    return float(index[every > 0].mean()) if every.any() else np.nan
