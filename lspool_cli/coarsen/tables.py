"""The reports: which node went where, how each scored, and what each cluster holds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from lspool_cli.coarsen.carry import internal_weight
from lspool_cli.coarsen.distinctive import describe_clusters
from lspool_cli.coarsen.level import Legs, Level
from lspool_cli.core.arrays import Floats, Index, divide, owners_of, place_in_group, rank_highest_first, stable_order
from lspool_cli.graph.assignment import Assignment, largest_in_rows
from lspool_cli.graph.columns import Columns, avoid_reserved_names, gather_or_null, gather_rows, plain
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import INTERNAL, SIZE, shown_names
from lspool_cli.graph.sorting import order_nodes
from lspool_cli.graph.sparse import Csr
from lspool_cli.graph.sums import weight_held, weighted_degrees

ROLES = ["member", "centre", "outside"]
TOP_MEMBERS = 5
EXPLAINING = ("parent", "distinctive", "cohesion")


def assignment_table(
    source: Graph, number: int, coarse: Graph, assignment: Assignment, legs: Legs | None
) -> pl.DataFrame:
    lost = np.flatnonzero(np.diff(assignment.offsets) == 0)
    node = np.append(owners_of(assignment.offsets), lost)
    order = stable_order(node) if len(lost) else slice(None)
    node, cluster = node[order], np.append(assignment.cluster, np.full(len(lost), -1))[order]
    centre = np.append(assignment.centres, [-1])[cluster] == node if assignment.centres is not None else False
    columns = {
        "cluster": gather_or_null(coarse.names, cluster),
        "share": np.append(assignment.share, np.zeros(len(lost)))[order],
        "role": pl.Series(ROLES).gather(np.where(assignment.outside[node], 2, centre)),
    }
    columns |= gather_rows(legs.to_columns(), node) if legs else {}
    return _report(source, number, node, "node", columns)


def scores_table(entering: Graph, number: int, level: Level) -> pl.DataFrame:
    columns: dict[str, Any] = dict(level.scores)
    if "raw" in columns:
        order = order_nodes(entering)
        rank, kept = np.empty(len(order), np.int64), np.zeros(len(order), bool)
        kept[level.assignment.centres] = True
        order = order[np.lexsort((~kept[order], -columns["raw"][order]))]  # of equal scores, the kept rank first
        rank[order] = 1 + place_in_group(entering.node_graph[order])
        absent = pl.repeat(None, len(order), dtype=pl.Float64, eager=True)
        columns = {name: columns.get(name, absent) for name in ("f1", "f2", "f3", "score")}
        columns |= {"rank": rank, "kept": kept}
    return _report(entering, number, np.arange(entering.node_count), "node", columns)


def hierarchy_table(source: Graph, graphs: Sequence[Graph], assignments: Sequence[Assignment]) -> pl.DataFrame:
    """Every level's clusters, from the finest. Each assignment is of the nodes of `source`."""
    levels = []
    for number, (coarse, assignment) in enumerate(zip(graphs, assignments, strict=True), 1):
        parent = pl.repeat(None, coarse.node_count, dtype=pl.String, eager=True)
        if number < len(graphs):
            parent = gather_or_null(graphs[number].names, find_parents(assignment.shares, assignments[number].shares))
        phrases = describe_clusters(source, largest_in_rows(assignment.shares), coarse.node_graph)
        cohesion = pl.Series(measure_cohesion(source, assignment, coarse), nan_to_null=True)
        columns = dict(zip(EXPLAINING, (parent, phrases.list.join("; ").replace("", None), cohesion), strict=True))
        levels.append(clusters_table(source, number, coarse, assignment).with_columns(**columns))
    table = pl.concat(levels, how="diagonal_relaxed")  # a type of edge may first lie inside a cluster at a later level
    return table[[*(name for name in table.columns if name not in EXPLAINING), *EXPLAINING]]


def clusters_table(source: Graph, number: int, coarse: Graph, assignment: Assignment) -> pl.DataFrame:
    """One level's clusters, with their sizes, top members and attributes."""
    top = list_top_members(source, largest_in_rows(assignment.shares), coarse.node_count, TOP_MEMBERS)
    data = {name: plain(column) for name, column in coarse.node_data.items()}
    columns = {"size": data.pop(SIZE), "internal_weight": data.pop(INTERNAL), "top_members": top.list.join("; ")}
    columns |= avoid_reserved_names(data, ["graph", "level", "cluster", *columns, *EXPLAINING])
    return _report(coarse, number, np.arange(coarse.node_count), "cluster", columns)


def members_table(
    source: Graph, graphs: Sequence[Graph], assignments: Sequence[Assignment], further: Columns | None = None
) -> pl.DataFrame:
    """A row for each node: its attributes, the cluster that holds most of it at each level, and `further`."""
    keys = {"graph": source.graph_names.gather(source.node_graph), "node": source.names}
    clusters = {
        f"cluster_{number}": gather_or_null(coarse.names, largest_in_rows(assignment.shares))
        for number, (coarse, assignment) in enumerate(zip(graphs, assignments, strict=True), 1)
    } | (further or {})
    data = {name: plain(column) for name, column in source.node_data.items()}
    return pl.DataFrame(keys | avoid_reserved_names(data, [*keys, *clusters, f"cluster_{len(graphs) + 1}"]) | clusters)


def find_parents(shares: Csr, above: Csr) -> Index:
    """The cluster of the level above that holds most of each cluster, or −1. Both are original nodes × clusters."""
    overlap = shares.T.tocsr() @ above
    overlap.sort_indices()
    return largest_in_rows(overlap)


def measure_cohesion(source: Graph, assignment: Assignment, coarse: Graph) -> Floats:
    """The share of the |weight| at each cluster's members that stays inside it, or NaN where they have no edge."""
    if source.on_disk:  # it has no negative weights, so the coarse graph's sums serve
        return divide(2 * coarse.node_data[INTERNAL].to_numpy(), weighted_degrees(coarse), np.nan)
    weight, held = None if source.weight is None else np.abs(source.weight), np.abs(weight_held(source))
    absolute = replace(source, weight=weight, node_data={INTERNAL: pl.Series(held)})
    volume = assignment.shares.T @ weighted_degrees(absolute)
    return np.minimum(2 * divide(internal_weight(absolute, assignment), volume, np.nan), 1)


def list_top_members(source: Graph, cluster: Index, count: int, most: int) -> pl.Series:
    """For each cluster, the names of its members of greatest weighted degree, or null if it has no member."""
    order = order_nodes(source)  # it breaks the ties
    order = order[find_top_members(weighted_degrees(source)[order], cluster[order], most)]
    members = pl.DataFrame({"cluster": cluster[order], "name": shown_names(source)[order]})
    clusters = pl.DataFrame({"cluster": np.arange(count, dtype=cluster.dtype)})
    return clusters.join(members.group_by("cluster").agg("name"), on="cluster", how="left", maintain_order="left")[
        "name"
    ]


def find_top_members(degree: Floats, cluster: Index, most: int) -> Index:
    """The nodes that are among the `most` of greatest degree in their cluster, from the greatest down."""
    order = rank_highest_first(degree)
    return order[place_in_group(cluster[order] + 1) < most]


def _report(graph: Graph, level: int, nodes: Index, heading: str, columns: dict[str, Any]) -> pl.DataFrame:
    owner = graph.graph_names.gather(graph.node_graph[nodes])
    return pl.DataFrame(
        {"graph": owner, "level": np.full(len(nodes), level), heading: graph.names.gather(nodes), **columns}
    )
