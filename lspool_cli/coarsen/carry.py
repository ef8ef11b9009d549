"""Builds the coarse graph from an assignment: its nodes, its edges, and the attributes that carry over."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
import scipy

from lspool_cli.coarsen.aggregate import Groups, aggregate_column, aggregate_columns
from lspool_cli.coarsen.rules import MASK, ROUTE, Rules
from lspool_cli.core.arrays import (
    Floats,
    Index,
    check_positions,
    count_by,
    offsets_of,
    owners_of,
    run_starts,
    stable_order,
    sum_by,
)
from lspool_cli.graph.assignment import Assignment, largest_in_rows
from lspool_cli.graph.columns import Columns, as_numbers, codes, spread_values
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import (
    INTERNAL,
    NO_TYPE,
    SIZE,
    TYPED_INTERNAL,
    Role,
    blank_other_types,
    edge_type,
    edge_types,
    node_types,
    with_types,
)
from lspool_cli.graph.sparse import Csr, Places, with_values
from lspool_cli.graph.splits import MASK_NAMES, SUBSET_WORDS, find_subsets
from lspool_cli.graph.sums import mass_of, sum_inside, weight_held
from lspool_cli.io.tables.assignments import Clustering
from lspool_cli.kernels.edges import split_edges

LEAST_VOTE = 1e-30  # of a node that counts for nothing, so that a cluster of such nodes still has values
FEWEST_LISTED_TYPES, TYPE_CELLS = 32, 2_000_000


@dataclass(frozen=True)
class Edges:
    """Coarse edges, sorted by source."""

    source: Index
    target: Index
    weight: Floats
    data: Columns = field(default_factory=dict)
    directed: bool = True  # whether they keep the graph's direction
    inside: Floats | None = None  # the weight within each cluster, if that was added up on the way


class Contraction:
    """The edges between the clusters of a partition, each with the fine edges that make it up.

    Two clusters have an edge for each type of edge between them. Those of one pair follow each other.
    """

    def __init__(self, graph: Graph, cluster: Index, count: int) -> None:
        assert len(cluster) == graph.node_count
        check_positions(cluster, count, "the nodes' clusters")
        self.graph, self.are_alike = graph, graph.weight is None and not graph.edge_data
        self.inside = np.zeros(count)  # the weight within each cluster
        keys = np.empty(graph.edge_count, np.int64)
        crossing = np.empty(0 if self.are_alike else graph.edge_count, np.int32)
        source, target, cluster = (
            np.ascontiguousarray(each, np.int32) for each in (graph.source, graph.target, cluster)
        )
        weight = graph.weights.astype(np.float64, copy=False)
        directed = np.broadcast_to(graph.edge_directed, len(source))
        found = split_edges(source, target, weight, directed, cluster, self.inside, keys, crossing)
        keys, crossing = keys[:found], crossing[:found]
        if graph.edge_data and graph.weight is not None:  # ties between attribute values go to the heaviest edge
            order: Index = np.argsort(-np.abs(graph.weight[crossing]), kind="stable")
            keys, crossing = keys.take(order), crossing.take(order)
        kind = codes(graph.edge_data[name]) if (name := edge_type(graph)) else None
        if kind is not None:
            order = stable_order(kind.take(crossing))
            keys, crossing = keys.take(order), crossing.take(order)
        if self.are_alike:
            keys.sort()
        else:
            order = stable_order((keys >> 32) * count + (keys & 0xFFFFFFFF))
            keys, crossing = keys.take(order), crossing.take(order)
        starts = run_starts(keys) if kind is None else run_starts(keys) | run_starts(kind.take(crossing))
        self.groups = Groups(crossing, np.flatnonzero(np.append(starts, True)))
        keys = keys.take(self.groups.offsets[:-1])
        self.source, self.target = (keys >> 32).astype(np.int32), keys.astype(np.int32)

    def sum(self, values: Floats) -> Floats:
        if self.are_alike:
            return np.subtract(self.groups.offsets[1:], self.groups.offsets[:-1], dtype=np.float64)
        return self.groups.reduce(np.add, values.take(self.groups.item))

    def edges(self, rules: Rules) -> Edges:
        """Returns the coarse edges, with every attribute but those that follow a route."""
        own = {name: column for name, column in self.graph.edge_data.items() if rules.edge.get(name, ROUTE) != ROUTE}
        data = aggregate_columns(own, self.groups, rules.edge) if own else {}
        return Edges(self.source, self.target, self.sum(self.graph.weights), data, inside=self.inside)


def overlap_edges(overlaps: Csr) -> Edges:
    upper = scipy.sparse.triu(overlaps, 1, format="csr")
    upper.sort_indices()
    return Edges(owners_of(upper.indptr), upper.indices, upper.data.astype(np.float64), directed=False)


def shared_edges(graph: Graph, shares: Csr, rules: Rules) -> Edges:
    """SᵀAS off its diagonal. Attributes come from the edges between the nodes' first choices."""
    count, two_way = shares.shape[1], ~graph.directed[graph.edge_graph]

    def spread(weight: Floats, matrix: Csr) -> Csr:
        shape = (graph.node_count,) * 2
        parts = [
            scipy.sparse.csr_array((weight[e], (graph.source[e], graph.target[e])), shape) for e in (two_way, ~two_way)
        ]
        both, forward = (matrix.T.tocsr() @ (part @ matrix) for part in parts)
        return scipy.sparse.csr_array(
            scipy.sparse.triu(both + both.T, 1) + scipy.sparse.triu(forward, 1) + scipy.sparse.tril(forward, -1)
        )

    pattern = spread(np.ones(graph.edge_count), with_values(shares, np.ones(shares.nnz)))  # weights may cancel
    pattern.sort_indices()
    source, target = owners_of(pattern.indptr), pattern.indices
    weight = spread(graph.weights, shares)[source, target] if len(source) else np.zeros(0)
    data: Columns = {}
    if graph.edge_data:
        firm = Contraction(with_types(graph, None, NO_TYPE), largest_in_rows(shares), count)
        rows = Places(pattern).of(firm.source, firm.target)
        data = {name: spread_values(column, rows, len(source)) for name, column in firm.edges(rules).data.items()}
    return Edges(source, target, weight, data)


def internal_weight(graph: Graph, assignment: Assignment, inside: Floats | None = None) -> Floats:
    """The weight inside each cluster: the diagonal of SᵀAS, unless that is given, and what the nodes held already."""
    inside = sum_inside(graph, assignment.shares, graph.weights) if inside is None else inside
    return inside + assignment.sum(weight_held(graph)) if INTERNAL in graph.node_data else inside


def _sum_inside_by_type(graph: Graph, assignment: Assignment) -> Columns:
    """For disjoint clusters, the weight inside for each type of edge that has any. It is null where there is none."""
    held = {name: as_numbers(column) for name, column in graph.node_data.items() if name.startswith(TYPED_INTERNAL)}
    parts = [
        pl.DataFrame({"name": name, "cluster": assignment.cluster, "weight": column.cast(pl.Float64)}).drop_nulls()
        for name, column in held.items()
        if column is not None
    ]
    if (types := edge_types(graph)) is not None:
        cluster = assignment.cluster.take(graph.source)
        inside = np.flatnonzero(cluster == assignment.cluster.take(graph.target))
        names, weight = TYPED_INTERNAL + types.gather(inside), graph.weights[inside].astype(np.float64)
        parts.append(pl.DataFrame({"name": names, "cluster": cluster[inside], "weight": weight}))
    by_name, count, sums = pl.concat(parts).partition_by("name") if parts else [], assignment.cluster_count, Columns()
    by_name.sort(key=lambda rows: (-rows["weight"].abs().sum(), rows["name"][0]))
    for rows in sorted(by_name[: count_listed_types(graph.edge_count, count)], key=lambda rows: rows["name"][0]):
        cluster = rows["cluster"].to_numpy()
        total = pl.Series(sum_by(cluster, rows["weight"].to_numpy(), count))
        sums[rows["name"][0]] = total.set(pl.Series(count_by(cluster, count) == 0), None)
    return sums


def count_listed_types(edge_count: int, cluster_count: int) -> int:
    """How many types of edge get a column of their weight inside the clusters, so that memory grows with the edges."""
    return max(FEWEST_LISTED_TYPES, (TYPE_CELLS + 4 * edge_count) // max(cluster_count, 1))


def members_of(assignment: Assignment, mass: Floats | None = None) -> Groups:
    """Each cluster's nodes: its centre first, or else its largest share."""
    node, cluster = owners_of(assignment.offsets), assignment.cluster
    order: Index
    if assignment.centres is None:
        order = np.lexsort((-assignment.share, cluster))
    else:
        order = stable_order(2 * cluster.astype(np.int64) + (assignment.centres.take(cluster) != node))
    offsets = offsets_of(np.bincount(cluster, minlength=assignment.cluster_count))
    share = None if assignment.is_partition else assignment.share[order]
    return Groups(node[order], offsets, share, None if mass is None else np.maximum(mass[node[order]], LEAST_VOTE))


def coarse_graph(
    graph: Graph,
    assignment: Assignment,
    names: pl.Series,
    owner: Index,
    edges: Edges,
    rules: Rules,
    soft: bool,
) -> Graph:
    """`owner` is each cluster's graph. `soft` says that the method can split a node, so that sizes are floats."""
    mass = mass_of(graph)
    members = members_of(assignment, mass) if rules.node else None
    if members and soft and members.share is None:
        members = replace(members, share=np.ones(len(members.item)))
    data = _node_data(graph, members, rules.node) if members else {}
    size = assignment.sum(mass)
    data[SIZE] = pl.Series(size if soft else size.astype(mass.dtype))
    data[INTERNAL] = pl.Series(internal_weight(graph, assignment, edges.inside))
    data |= _sum_inside_by_type(graph, assignment) if graph.legend.edge_type and assignment.is_partition else {}
    node_offsets = offsets_of(count_by(owner, graph.graph_count))
    return replace(
        graph,
        names=names,
        source=edges.source,
        target=edges.target,
        weight=edges.weight,
        directed=graph.directed & edges.directed,
        node_offsets=node_offsets,
        edge_offsets=np.searchsorted(edges.source, node_offsets.astype(np.int32)),
        node_data=data,
        edge_data=edges.data,
        notes=(),
        on_disk=None,
    )


def _node_data(graph: Graph, members: Groups, rules: Mapping[str, str]) -> Columns:
    """A cluster is in the earliest part of the split that any member is in, and just those vote on its label."""
    columns = {name: graph.node_data[name] for name in rules}
    if MASK not in rules.values() or (parts := find_subsets(columns)) is None:
        return aggregate_columns(columns, members, rules)
    part = members.reduce(np.minimum, parts[members.item])
    voters = members.only(parts[members.item] == part[members.group])
    voted = {name: columns[name] for name in rules if graph.node_roles[name] in (Role.LABEL, Role.MASK)}
    data = aggregate_columns({name: column for name, column in columns.items() if name not in voted}, members, rules)
    types = node_types(graph)
    cluster_types = None if types is None else aggregate_column(types, members, "centre")
    for name, column in voted.items():
        if match := MASK_NAMES.fullmatch(name):
            mask = {name: pl.Series(part == SUBSET_WORDS[match[1].lower()])}
            data |= blank_other_types(mask, cluster_types, column, types)
        else:
            data |= aggregate_columns({name: column}, voters, {name: "centre" if rules[name] == MASK else rules[name]})
    return {name: data[name] for name in columns}


def graph_of_clustering(graph: Graph, clustering: Clustering) -> Graph:
    """The coarse graph of an assignment that was read from a file, without the user's attributes."""
    assignment, sizes = clustering.assignment, {SIZE: pl.Series(mass_of(graph))}
    bare = replace(graph, node_data=sizes, edge_data={})
    return coarse_graph(
        bare,
        assignment,
        clustering.names,
        clustering.owner,
        shared_edges(bare, assignment.shares, Rules()),
        Rules(),
        True,
    )
