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
from lspool_cli.graph.roles import INTERNAL, SIZE, SPECTRAL, Role, edge_roles, edge_type
from lspool_cli.options.pooling import PoolOptions


def add_self_loops(coarse: Graph, result: Result | None = None) -> Graph:
    """Moves pool_internal_weight into loops. The attribute goes, so that nothing counts that weight twice.

    Given the `result` that made the graph, a loop also has the attributes of the edges that it stands for, and
    each type of edge has its own loop.
    """
    if not {SIZE, INTERNAL} & coarse.node_data.keys():
        raise LspoolError(f"--self-loops needs a pooled graph, whose nodes have {INTERNAL}; use it with lspool pool")
    if result is None or not coarse.edge_data or not result.assignments[-1].is_partition:
        return _move_internal_weight(coarse)
    options = PoolOptions(aggregate=result.settings.options.aggregate)
    source = _move_internal_weight(prepare_graph(result.source, options))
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
    if INTERNAL not in graph.node_data:
        return graph
    weights = prepare_graph(graph).node_data[INTERNAL].cast(pl.Float64).to_numpy()
    return _append_loops(graph, np.flatnonzero(weights), weights[weights != 0], {})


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
        node_data={name: column for name, column in graph.node_data.items() if name != INTERNAL},
        edge_data={name: column.gather(order) for name, column in edge_data.items()},
        pyg=graph.pyg._replace(loops=False),
    )
