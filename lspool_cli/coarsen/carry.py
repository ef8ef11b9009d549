"""Builds the coarse graph from an assignment: its nodes, its edges, and the attributes that carry over."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from scipy import sparse

from lspool_cli.coarsen.aggregate import Groups, aggregate_columns
from lspool_cli.coarsen.rules import MASK, ROUTE, Rules
from lspool_cli.core.arrays import (
    Floats,
    Index,
    count_by,
    offsets_of,
    owners_of,
    pair_keys,
    run_starts,
    sort_in_place,
    stable_order,
    sum_by,
    taken,
)
from lspool_cli.core.threads import in_parallel, row_runs
from lspool_cli.graph.adjacency import Places
from lspool_cli.graph.assignment import Assignment, largest_in_rows
from lspool_cli.graph.columns import Columns, as_numbers, gather_or_null
from lspool_cli.graph.csr import Csr, with_values
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import INTERNAL, MASK_NAMES, PART_WORDS, SIZE, SPECTRAL, Role, parts_of
from lspool_cli.io.tables.assignments import Clustering


@dataclass(frozen=True)
class Edges:
    """Coarse edges, sorted by source."""

    source: Index
    target: Index
    weight: Floats
    data: Columns = field(default_factory=dict)
    directed: bool = True  # whether they keep the graph's direction


def mass_of(graph: Graph) -> Floats:
    """How many original nodes each node stands for."""
    return graph.node_data[SIZE].to_numpy() if SIZE in graph.node_data else np.broadcast_to(1, graph.node_count)


def spectral_of(graph: Graph) -> Floats:
    return graph.edge_data[SPECTRAL].to_numpy() if SPECTRAL in graph.edge_data else graph.weights


class Contraction:
    """The edges between the clusters of a partition, each with the fine edges that make it up."""

    def __init__(self, graph: Graph, cluster: Index, count: int) -> None:
        self.graph, self.are_alike = graph, graph.weight is None and not graph.edge_data
        directed = graph.edge_directed

        def block(edges: slice) -> tuple[Index, Index]:
            source, target = cluster.take(graph.source[edges]), cluster.take(graph.target[edges])
            keys = pair_keys(source, target, count, directed if isinstance(directed, bool) else directed[edges])
            crossing = np.flatnonzero(source != target)
            return keys.take(crossing), (crossing[:0] if self.are_alike else crossing + edges.start).astype(np.int32)

        keys, crossing = map(np.concatenate, zip(*in_parallel(block, row_runs(graph.edge_count)), strict=True))
        if graph.edge_data and graph.weight is not None:
            order: Index = np.argsort(-np.abs(graph.weight[crossing]), kind="stable")
            keys, crossing = keys.take(order), crossing.take(order)
        if self.are_alike:
            sort_in_place(keys)
        else:
            order = stable_order(keys)
            keys, crossing = taken(keys, order), taken(crossing, order)
        self.groups = Groups(crossing, np.flatnonzero(np.append(run_starts(keys), True)))
        starts = self.groups.offsets[:-1]
        self.source, self.target = np.empty((2, len(starts)), np.int32)

        def unpack(edges: slice) -> None:
            pair = keys.take(starts[edges])
            self.source[edges] = source = pair // max(count, 1)
            self.target[edges] = pair - source * count

        in_parallel(unpack, row_runs(len(starts)))

    def sum(self, values: Floats) -> Floats:
        if self.are_alike:
            return np.subtract(self.groups.offsets[1:], self.groups.offsets[:-1], dtype=np.float64)
        return self.groups.reduce(np.add, taken(values, self.groups.item))

    def edges(self, rules: Rules) -> Edges:
        """With every attribute but those that follow a route."""
        own = {name: column for name, column in self.graph.edge_data.items() if rules.edge.get(name, ROUTE) != ROUTE}
        data = aggregate_columns(own, self.groups, rules.edge) if own else {}
        return Edges(self.source, self.target, self.sum(self.graph.weights), data)


def overlap_edges(overlaps: Csr) -> Edges:
    upper = sparse.triu(overlaps, 1, format="csr")
    upper.sort_indices()
    return Edges(owners_of(upper.indptr), upper.indices, upper.data.astype(np.float64), directed=False)


def shared_edges(graph: Graph, shares: Csr, rules: Rules) -> Edges:
    """SᵀAS off its diagonal. Attributes come from the edges between the nodes' first choices."""
    count, two_way = shares.shape[1], ~graph.directed[graph.edge_graph]

    def spread(weight: Floats, matrix: Csr) -> Csr:
        shape = (graph.node_count,) * 2
        parts = [sparse.csr_array((weight[e], (graph.source[e], graph.target[e])), shape) for e in (two_way, ~two_way)]
        both, forward = (matrix.T.tocsr() @ (part @ matrix) for part in parts)
        return sparse.csr_array(sparse.triu(both + both.T, 1) + sparse.triu(forward, 1) + sparse.tril(forward, -1))

    pattern = spread(np.ones(graph.edge_count), with_values(shares, np.ones(shares.nnz)))  # weights may cancel
    pattern.sort_indices()
    source, target = owners_of(pattern.indptr), pattern.indices
    weight = spread(graph.weights, shares)[source, target] if len(source) else np.zeros(0)
    data: Columns = {}
    if graph.edge_data:
        firm = Contraction(graph, largest_in_rows(shares), count)
        rows = np.full(len(source), -1)
        rows[Places(pattern).of(firm.source, firm.target)] = np.arange(len(firm.source))
        data = {name: gather_or_null(column, rows) for name, column in firm.edges(rules).data.items()}
    return Edges(source, target, weight, data)


def internal_weight(graph: Graph, assignment: Assignment) -> Floats:
    """The weight of the edges inside each cluster: the diagonal of SᵀAS, and what the nodes held already."""
    shares, count = assignment.shares, assignment.cluster_count
    if assignment.is_partition:

        def block(edges: slice) -> tuple[Index, Floats]:
            cluster = shares.indices.take(graph.source[edges])
            inside = np.flatnonzero(cluster == shares.indices.take(graph.target[edges]))
            return cluster.take(inside), graph.weights[edges][inside]

        blocks = in_parallel(block, row_runs(graph.edge_count))
        cluster, weights = map(np.concatenate, zip(*blocks, strict=True))
        weight = sum_by(cluster, weights, count)
    else:
        links = sparse.csr_array((np.array(graph.weights), (graph.source, graph.target)), (graph.node_count,) * 2)
        weight = shares.multiply(links @ shares).T @ np.ones(graph.node_count)
    return weight + shares.T @ graph.node_data[INTERNAL].to_numpy() if INTERNAL in graph.node_data else weight


def members_of(assignment: Assignment, mass: Floats | None = None) -> Groups:
    """Each cluster's nodes: its centre first, or else its largest share."""
    shares = assignment.shares
    node = owners_of(shares.indptr)
    order: Index
    if assignment.centres is None:
        order = np.lexsort((-shares.data, shares.indices))
    else:
        order = stable_order(2 * shares.indices.astype(np.int64) + (assignment.centres.take(shares.indices) != node))
    offsets = offsets_of(np.bincount(shares.indices, minlength=assignment.cluster_count))
    share = None if assignment.is_partition else shares.data[order]
    return Groups(node[order], offsets, share, None if mass is None else mass[node[order]])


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
    size = assignment.shares.T @ mass.astype(np.float64)
    data[SIZE] = pl.Series(size if soft else size.astype(mass.dtype))
    data[INTERNAL] = pl.Series(internal_weight(graph, assignment))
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
    )


def _node_data(graph: Graph, members: Groups, rules: Mapping[str, str]) -> Columns:
    """A cluster is in the earliest part of the split that any member is in, and just those vote on its label."""
    columns = {name: graph.node_data[name] for name in rules}
    if MASK not in rules.values() or (parts := parts_of(columns)) is None:
        return aggregate_columns(columns, members, rules)
    part = members.reduce(np.minimum, parts[members.item])
    voters = members.only(parts[members.item] == part[members.group])
    voted = {name: columns[name] for name in rules if graph.node_roles[name] in (Role.LABEL, Role.MASK)}
    data = aggregate_columns({name: column for name, column in columns.items() if name not in voted}, members, rules)
    for name, column in voted.items():
        if match := MASK_NAMES.fullmatch(name):
            data[name] = pl.Series(part == PART_WORDS[match[1].lower()])
        else:
            data |= aggregate_columns({name: column}, voters, {name: "centre" if rules[name] == MASK else rules[name]})
    return {name: data[name] for name in columns}


def weighted_degrees(graph: Graph) -> Floats:
    """|weight| at both ends of each edge, with the edges that a node of an earlier run holds inside."""
    strength = None if graph.weight is None else np.abs(graph.weight)
    degree = sum_by(graph.source, strength, graph.node_count) + sum_by(graph.target, strength, graph.node_count)
    return degree + 2 * _earlier_internal_weight(graph)


def weight_within_nodes(graph: Graph) -> Floats:
    """|weight| of each node's self-loops, and of the edges that it holds inside from an earlier run."""
    loops = np.flatnonzero(graph.source == graph.target)
    return sum_by(graph.source[loops], np.abs(graph.weights[loops]), graph.node_count) + _earlier_internal_weight(graph)


def _earlier_internal_weight(graph: Graph) -> Floats | float:
    inside = as_numbers(graph.node_data[INTERNAL]) if INTERNAL in graph.node_data else None
    return 0.0 if inside is None else np.abs(inside.fill_null(0).to_numpy())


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
