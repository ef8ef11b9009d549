"""The reports of one level: which node went where, how each scored, and what each cluster holds."""

from typing import Any

import numpy as np
import polars as pl

from lspool_cli.coarsen.carry import weighted_degrees
from lspool_cli.coarsen.level import Level
from lspool_cli.core.arrays import Index, owners_of, place_in_group, stable_order
from lspool_cli.graph.assignment import Assignment, largest_in_rows
from lspool_cli.graph.columns import avoid_reserved_names, gather_or_null, plain
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import INTERNAL, SIZE, shown_names
from lspool_cli.local_sets.select import best_first

ROLES = ["member", "centre", "outside"]
TOP_MEMBERS = 5


def assignment_table(source: Graph, number: int, coarse: Graph, assignment: Assignment) -> pl.DataFrame:
    shares = assignment.shares
    lost = np.flatnonzero(np.diff(shares.indptr) == 0)
    node = np.append(owners_of(shares.indptr), lost)
    order = stable_order(node) if len(lost) else slice(None)
    node, cluster = node[order], np.append(shares.indices, np.full(len(lost), -1))[order]
    centre = np.append(assignment.centres, -1)[cluster] == node if assignment.centres is not None else False
    columns = {
        "cluster": gather_or_null(coarse.names, cluster),
        "share": np.append(shares.data, np.zeros(len(lost)))[order],
        "role": pl.Series(ROLES).gather(np.where(assignment.outside[node], 2, centre)),
    }
    return _report(source, number, node, "node", columns)


def scores_table(entering: Graph, number: int, level: Level) -> pl.DataFrame:
    columns: dict[str, Any] = dict(level.scores)
    if "raw" in columns:
        order = best_first(columns["raw"])
        rank, kept = np.empty(len(order), np.int64), np.zeros(len(order), bool)
        rank[order], kept[level.assignment.centres] = 1 + place_in_group(entering.node_graph[order]), True
        absent = pl.repeat(None, len(order), dtype=pl.Float64, eager=True)
        columns = {name: columns.get(name, absent) for name in ("f1", "f2", "f3", "score")}
        columns |= {"rank": rank, "kept": kept}
    return _report(entering, number, np.arange(entering.node_count), "node", columns)


def clusters_table(source: Graph, number: int, coarse: Graph, assignment: Assignment) -> pl.DataFrame:
    """The top members are those of greatest weighted degree."""
    order = best_first(weighted_degrees(source))
    members = pl.DataFrame({"cluster": largest_in_rows(assignment.shares)[order], "name": shown_names(source)[order]})
    top = members.group_by("cluster").agg(pl.col("name").head(TOP_MEMBERS).str.join("; "))
    clusters = pl.DataFrame({"cluster": np.arange(coarse.node_count, dtype=np.int32)})
    data = {name: plain(column) for name, column in coarse.node_data.items()}
    columns = {
        "size": data.pop(SIZE),
        "internal_weight": data.pop(INTERNAL),
        "top_members": clusters.join(top, on="cluster", how="left", maintain_order="left")["name"],
    }
    columns |= avoid_reserved_names(data, ["graph", "level", "cluster", *columns])
    return _report(coarse, number, np.arange(coarse.node_count), "cluster", columns)


def _report(graph: Graph, level: int, nodes: Index, heading: str, columns: dict[str, Any]) -> pl.DataFrame:
    owner = graph.graph_names.gather(graph.node_graph[nodes])
    return pl.DataFrame(
        {"graph": owner, "level": np.full(len(nodes), level), heading: graph.names.gather(nodes), **columns}
    )
