"""--self-loops: the weight inside each cluster as a loop, so that the edges alone hold the whole total."""

from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.coarsen.aggregate import Groups, aggregate_columns
from lspool_cli.coarsen.preparing import prepare_graph
from lspool_cli.coarsen.result import Result
from lspool_cli.coarsen.rules import ROUTE
from lspool_cli.core.arrays import Floats, Index, run_starts, stable_order
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns, codes, stack_tables
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import INTERNAL, SIZE, SPECTRAL, TYPED_INTERNAL, UNTYPED, Role, edge_roles, edge_type


def add_self_loops(coarse: Graph, result: Result | None = None) -> Graph:
    """Moves pool_internal_weight into loops. The attribute goes, so that nothing counts that weight twice.

    Given the `result` that made the graph, a loop also has the attributes of the edges that it stands for.
    """
    if not {SIZE, INTERNAL} & coarse.node_data.keys():
        raise LspoolError(f"--self-loops needs a pooled graph, whose nodes have {INTERNAL}; use it with lspool pool")
    if result is None or not coarse.edge_data or not result.assignments[-1].is_partition:
        return _move_internal_weight(coarse)
    source = _move_internal_weight(result.prepared)
    cluster, kind = result.assignments[-1].cluster, edge_type(coarse)
    inner = np.flatnonzero(cluster[source.source] == cluster[source.target])
    keys = cluster[source.source[inner]].astype(np.int64)
    if kind:
        keys = keys * (len(inner) + 1) + codes(source.edge_data[kind].gather(inner))
    order = stable_order(keys)
    groups = Groups(inner[order], np.flatnonzero(np.append(run_starts(keys[order]), True)))
    rules = result.rules.edge
    columns = {name: column for name, column in source.edge_data.items() if rules.get(name, ROUTE) != ROUTE}
    nodes = cluster[source.source[groups.item[groups.offsets[:-1]]]]
    weights = groups.reduce(np.add, source.weights[groups.item])
    return _append_loops(coarse, nodes, weights, aggregate_columns(columns, groups, rules))


def _move_internal_weight(graph: Graph) -> Graph:
    """A loop for each type of edge that a node holds inside, and one without a type for the rest."""
    if INTERNAL not in graph.node_data:
        return graph
    held, kind = prepare_graph(graph).node_data, edge_type(graph)
    typed = [name for name in held if name.startswith(TYPED_INTERNAL)] if kind else []
    parts = np.array([held[name].cast(pl.Float64).fill_null(0).to_numpy() for name in (INTERNAL, *typed)])
    parts[0] = np.where(np.isclose(parts[0], parts[1:].sum(axis=0), 1e-9, 0), 0, parts[0] - parts[1:].sum(axis=0))
    part, nodes = np.nonzero(parts)
    types = pl.Series([UNTYPED, *(name.removeprefix(TYPED_INTERNAL) for name in typed)]).replace(UNTYPED, None)
    if kind and graph.edge_data[kind].dtype.is_numeric():
        types = types.cast(graph.edge_data[kind].dtype, strict=False)
    return _append_loops(graph, nodes, parts[part, nodes], {kind: types.gather(part)} if kind else {})


def _append_loops(graph: Graph, nodes: Index, weights: Floats, data: Columns) -> Graph:
    """Staying at a node costs nothing, so a loop's cost of travel is 0 unless `data` has one."""
    costs = [name for name, role in edge_roles(graph).items() if role == Role.COST]
    data = {name: pl.zeros(len(nodes), pl.Int64, eager=True) for name in costs} | {SPECTRAL: pl.Series(weights)} | data
    data = {name: column for name, column in data.items() if name in graph.edge_data}
    source = np.append(graph.source, nodes).astype(np.int32)
    order = stable_order(source)
    edge_data = stack_tables([graph.edge_data, data], [graph.edge_count, len(nodes)])
    return replace(
        graph,
        source=source[order],
        target=np.append(graph.target, nodes).astype(np.int32)[order],
        weight=np.append(graph.weights, weights)[order],
        edge_offsets=np.searchsorted(source[order], graph.node_offsets),
        node_data={name: column for name, column in graph.node_data.items() if name.partition("=")[0] != INTERNAL},
        edge_data={name: column.gather(order) for name, column in edge_data.items()},
        pyg=graph.pyg._replace(loops=False),
    )
