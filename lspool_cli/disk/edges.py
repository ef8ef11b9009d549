"""A level's edges in scratch files, and the passes that need no adjacency: contracting, and finding connected parts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from lspool_cli.coarsen.carry import Contraction, Edges
from lspool_cli.core.arrays import Floats, Index
from lspool_cli.disk.passes import Passes, Shared
from lspool_cli.disk.scratch import Stored
from lspool_cli.graph.assignment import Partition
from lspool_cli.graph.graph import Graph
from lspool_cli.kernels.sets import flatten_forest, unite_pairs

Batch = Sequence[Stored]  # the runs of one task


@dataclass(frozen=True)
class EdgeRuns:
    """Each run holds sources, targets and, unless all are 1, weights. Parallel edges and self-loops are allowed."""

    runs: Sequence[Stored]
    node_count: int

    @property
    def edge_count(self) -> int:
        return sum(run.lengths[0] for run in self.runs)

    def list_batches(self, passes: Passes) -> list[Batch]:
        """Small runs go to a task together."""
        batches: list[list[Stored]] = []
        room = 0
        for run in self.runs:
            if not batches or run.lengths[0] > room:
                batches.append([])
                room = passes.budget.task_edges
            batches[-1].append(run)
            room -= run.lengths[0]
        return list(batches)

    def delete(self) -> None:
        for run in self.runs:
            run.delete()


def make_graph(source: Index, target: Index, weight: Floats | None, count: int, directed: bool = False) -> Graph:
    """A graph whose nodes have no names, and so take no memory."""
    return Graph.single(pl.repeat(None, count, eager=True), source, target, weight, directed)


def join_graphs(graphs: Sequence[Graph]) -> Graph:
    """The edges of graphs that have the same nodes."""
    if len(graphs) == 1:
        return graphs[0]
    source, target = np.concatenate([g.source for g in graphs]), np.concatenate([g.target for g in graphs])
    weight = None if all(g.weight is None for g in graphs) else np.concatenate([g.weights for g in graphs])
    return make_graph(source, target, weight, graphs[0].node_count, bool(graphs[0].directed[0]))


def load_batch(batch: Batch, count: int, directed: bool = False) -> Graph:
    loaded = (run.load() for run in batch)
    return join_graphs([make_graph(s, t, w[0] if w else None, count, directed) for s, t, *w in loaded])


def save_run(path: Path, source: Index, target: Index, weight: Floats | None) -> Stored:
    return Stored.save(path, [source, target] if weight is None else [source, target, weight])


def contract_graph(graph: Graph, cluster: Index, count: int) -> Edges:
    """The edges between the clusters, and the weight inside each."""
    contraction = Contraction(graph, cluster, count)
    return Edges(contraction.source, contraction.target, contraction.sum(graph.weights), inside=contraction.inside)


def contract_on_disk(passes: Passes, edges: EdgeRuns, step: Partition) -> EdgeRuns:
    """The edges between the step's clusters. Only those of one task are summed, so some stay parallel."""
    passes.begin("contracting", edges.edge_count)
    tasks = passes.name_files(edges.list_batches(passes))
    with passes.share(step.cluster) as cluster:
        return EdgeRuns(
            list(passes.map(partial(_save_contracted, cluster, len(step.centres)), tasks)), len(step.centres)
        )


def _save_contracted(cluster: Shared, count: int, task: tuple[Batch, Path]) -> Stored:
    found = contract_graph(load_batch(task[0], len(cluster())), cluster(), count)
    return save_run(task[1], found.source, found.target, found.weight)


def contract_into_memory(passes: Passes, edges: EdgeRuns, step: Partition, directed: bool = False) -> Graph | None:
    """The graph of the step's clusters, with a loop for the weight inside each. It is None if it does not fit."""
    passes.begin("summing the edges between clusters", edges.edge_count)
    count, most = len(step.centres), passes.budget.coarse_edges
    graphs, waiting = list[Graph](), 0
    with passes.share(step.cluster) as cluster:
        work = partial(_contract_batch, cluster, count, directed)
        for turn, share in passes.list_turns(edges.list_batches(passes)):  # so that few results wait at a time
            for graph in passes.map(work, turn, share):
                graphs, waiting = [*graphs, graph], waiting + graph.edge_count
                if waiting > most // 2:
                    graphs, waiting = [_sum_parallel_edges(graphs)], 0
                    if np.count_nonzero(graphs[0].source != graphs[0].target) > most:
                        return None
    return _sum_parallel_edges(graphs)


def _contract_batch(cluster: Shared, count: int, directed: bool, batch: Batch) -> Graph:
    return contract_with_loops(load_batch(batch, len(cluster()), directed), cluster(), count)


def _sum_parallel_edges(graphs: Sequence[Graph]) -> Graph:
    count = graphs[0].node_count
    return contract_with_loops(join_graphs(graphs), np.arange(count, dtype=np.int32), count)


def contract_with_loops(graph: Graph, cluster: Index, count: int) -> Graph:
    found = contract_graph(graph, cluster, count)
    assert found.inside is not None
    loops = np.flatnonzero(found.inside).astype(np.int32)
    ends = np.append(found.source, loops), np.append(found.target, loops)
    return make_graph(*ends, np.append(found.weight, found.inside[loops]), count, bool(graph.directed[0]))


def find_connected_parts(passes: Passes, edges: EdgeRuns, cluster: Index) -> Partition:
    """The connected parts of each cluster. A task hands back only the edges between parts that were still apart."""
    passes.begin("finding each cluster's connected parts", edges.edge_count)
    root = np.arange(edges.node_count, dtype=np.int32)
    with passes.share(cluster) as shared_cluster:
        for turn, share in passes.list_turns(edges.list_batches(passes)):
            with passes.share(root.copy()) as shared_root:
                for pairs in passes.map(partial(_list_joining_edges, shared_cluster, shared_root), turn, share):
                    unite_pairs(*pairs, root)
            flatten_forest(root)
    return Partition.of(root)


def _list_joining_edges(cluster: Shared, root: Shared, batch: Batch) -> Iterable[Index]:
    graph = load_batch(batch, len(root()))
    first, second = root().take(graph.source), root().take(graph.target)
    first, second = first[are_apart := first != second], second[are_apart]
    are_together = cluster().take(first) == cluster().take(second)
    return first[are_together], second[are_together]
