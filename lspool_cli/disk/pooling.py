"""Pools an edge table on disk, and makes a `Result` whose source holds the nodes alone."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.cluster.adjacency import NO_INTS, warn_if_uncompiled
from lspool_cli.coarsen import carry
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.planning import NATURAL_COUNT
from lspool_cli.coarsen.result import Result
from lspool_cli.coarsen.run import Ready, make_levels
from lspool_cli.coarsen.settings import Extras, Settings
from lspool_cli.coarsen.stage import Stage
from lspool_cli.core.arrays import Index
from lspool_cli.core.errors import Interrupted, LspoolError
from lspool_cli.core.machine import release_freed_memory
from lspool_cli.core.threads import Mapper, open_threads
from lspool_cli.core.workers import Workers
from lspool_cli.disk.budget import Budget
from lspool_cli.disk.deciding import DiskRequest, DiskRun, decide
from lspool_cli.disk.direction import orient_on_disk
from lspool_cli.disk.edges import EdgeRuns, contract_graph
from lspool_cli.disk.engine import DiskClusters, Goal, find_clusters_on_disk
from lspool_cli.disk.passes import Announce, Passes
from lspool_cli.disk.reading import read_onto_disk
from lspool_cli.disk.scratch import open_scratch
from lspool_cli.disk.shuffling import shuffle_edges
from lspool_cli.graph.assignment import Assignment, choose_centres
from lspool_cli.graph.columns import gather_rows
from lspool_cli.graph.graph import EdgeTotals, Graph
from lspool_cli.graph.roles import OTHER
from lspool_cli.graph.sorting import order_names
from lspool_cli.io.reading import add_node_tables
from lspool_cli.io.tables.reading import NO_EDGE, finish_nodes
from lspool_cli.options.reading import ReadOptions


def pool_if_large(
    paths: Sequence[str], are_parts: bool, request: DiskRequest, budget: Budget, workers: Workers, report: Announce
) -> Result | None:
    """Pools the graph on disk, or returns None if it fits in memory. `are_parts` is --one-graph."""
    paths = list(map(os.path.abspath, paths)) if workers.scheduler else paths
    with workers.mapper(0, 0) if workers.scheduler else nullcontext() as cluster_map:

        def open_map(budget: Budget) -> AbstractContextManager[Mapper]:
            """On one machine the tasks run on threads, which share the arrays of the nodes."""
            threads = min(budget.threads, workers.jobs or budget.threads)
            return nullcontext(cluster_map) if cluster_map else open_threads(threads)

        with open_map(budget) as mapper:
            plan = decide(paths, are_parts, request, budget, mapper)
        if plan is None:
            return None
        try:
            with open_scratch(request.scratch) as folder, open_map(plan.budget) as mapper:
                passes = Passes(plan.budget, folder, mapper, bool(workers.scheduler), report)
                return pool_on_disk(passes, plan, request.reading, request.settings)
        except KeyboardInterrupt:
            raise Interrupted("interrupted; nothing was written, and the scratch files are gone") from None


def pool_on_disk(passes: Passes, plan: DiskRun, reading: ReadOptions, settings: Settings) -> Result:
    warn_if_uncompiled(plan.table.rows)
    source, edges, unit = read_nodes_and_edges(passes, plan)
    source = _add_sorted_node_tables(source, reading) if reading.node_table else source
    ready = Ready.of(source, replace(settings, extras=Extras(scores=False, spectral_weight=False)))

    count = min(settings.nodes[0] if settings.nodes else NATURAL_COUNT, source.node_count)
    goal = Goal(count, settings.is_natural, settings.small_components == "merge", settings.options.seed or 0)
    edge_count, directed = edges.edge_count, bool(source.directed[0])
    edges = shuffle_edges(passes, replace(edges, node_count=source.node_count), directed)
    found = find_clusters_on_disk(passes, edges, unit, directed, goal)
    release_freed_memory()

    totals = EdgeTotals(edge_count, found.degree)
    ready = ready._replace(source=replace(ready.source, on_disk=totals), notes=(*plan.notes, *ready.notes))
    levels = [_make_first_level(ready, found)]
    if settings.levels > 1:
        strength = found.degree[levels[0].assignment.centres]
        stage = Stage.of(levels[0].graph, ready.settings, ready.rules, {})
        levels += make_levels(replace(stage, number=1, centre_rank=strength))
    return ready.make_result(levels)


def read_nodes_and_edges(passes: Passes, plan: DiskRun) -> tuple[Graph, EdgeRuns, float]:
    """The nodes with the notes that they would have in memory, the edges on disk, and the greatest weight."""
    layout = plan.table.layout
    read = read_onto_disk(passes, plan.table, passes.budget.nodes, plan.most_nodes)
    if not read.edges.edge_count:
        raise LspoolError(NO_EDGE)
    edges, directed, note = orient_on_disk(passes, read, layout)
    nodes = Graph.single(read.names, NO_INTS, NO_INTS, None, directed, format=plan.format)
    is_weighted = layout.weight is not None and read.tally.weightless < read.edges.edge_count
    return finish_nodes(nodes, layout, read.tally, is_weighted).with_notes(note), edges, read.greatest_weight or 1.0


def _add_sorted_node_tables(linked: Graph, reading: ReadOptions) -> Graph:
    """The nodes that only the tables list come last, in the order of their names."""
    graph, count = add_node_tables(linked, reading.node_table or (), reading), linked.node_count
    if graph.node_count == count:
        return graph
    order = np.append(np.arange(count, dtype=np.int32), count + order_names(graph.names[count:]))
    return replace(graph, names=graph.names.gather(order), node_data=gather_rows(graph.node_data, order))


def _make_first_level(ready: Ready, found: DiskClusters) -> Level:
    """Each cluster is named after its member of greatest degree."""
    graph, other = ready.graph, int(found.cluster.max()) + 1
    label: Index = np.where(found.is_spare, other, found.cluster).astype(np.int32).take(found.parts.cluster)
    partition = choose_centres(label, found.degree)
    centres, assignment = partition.centres, Assignment.of_partition(partition.cluster, partition.centres)
    edges = contract_graph(found.graph, partition.cluster.take(found.parts.centres), len(centres))
    names, owner = graph.names.gather(centres), np.zeros(len(centres), np.int32)
    coarse = carry.coarse_graph(graph, assignment, names, owner, edges, ready.rules, soft=False)
    level = Level(coarse, assignment, {}, components_before=np.array([found.components]))
    return level.rename(pl.Series([None, OTHER]).gather((label[centres] == other).astype(np.int32)))
