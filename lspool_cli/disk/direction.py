"""Settles the direction of an edge table on disk, by the rules for one in memory."""

from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import count_by, offsets_of, pair_keys, stable_order
from lspool_cli.core.errors import LspoolError
from lspool_cli.disk.edges import Batch, EdgeRuns, join_graphs, load_batch, make_graph, save_run
from lspool_cli.disk.heaps import Dealt, Heap, deal_into_heaps
from lspool_cli.disk.passes import Passes
from lspool_cli.disk.reading import Numbered
from lspool_cli.disk.scratch import Stored
from lspool_cli.disk.shuffling import SCATTER
from lspool_cli.graph.graph import Graph
from lspool_cli.io import direction
from lspool_cli.io.direction import Direction, Mirrors
from lspool_cli.io.tables.layout import Layout


class Oriented(NamedTuple):
    edges: EdgeRuns
    directed: bool
    note: str


def orient_on_disk(passes: Passes, read: Numbered, layout: Layout) -> Oriented:
    """A sample of the pairs of nodes decides, unless it shows every edge both ways. Then all the edges are matched."""
    edges, wanted, stated = read.edges, layout.options.directed, _state_direction(read, layout)
    passes.begin("looking for direction", edges.edge_count / 4)
    sample = join_graphs(
        list(passes.map(partial(_sample_batch, edges.node_count, edges.edge_count), edges.list_batches(passes)))
    )
    is_mirrored = not direction.match_mirrors(sample, ())[0].unmatched
    if is_mirrored and direction.may_merge_mirrors(stated, wanted):
        once, mirrors = _match_all_mirrors(passes, read)
        (edges if mirrors.are_complete(stated) else once).delete()
        if mirrors.are_complete(stated):
            return Oriented(once, False, mirrors.describe())
        if layout.ways and layout.ways.flag.is_kept and True in read.two_way:  # each row may be half of a street
            raise _refuse_ways(layout.ways.column)
    return Oriented(edges, *direction.choose_direction(stated, wanted, direction.shows_direction(sample)))


def _state_direction(read: Numbered, layout: Layout) -> Direction:
    if layout.ways is None:
        return layout.direction
    if len(read.two_way) > 1 and layout.options.directed is None:
        raise _refuse_ways(layout.ways.column)
    is_two_way = False not in read.two_way
    return (
        Direction(recorded=not is_two_way)
        if layout.is_own
        else layout.ways.state_direction(is_two_way, layout.direction)
    )


def _refuse_ways(column: str) -> LspoolError:
    cause = f"the rows' {column} needs the whole graph in memory"
    return LspoolError(f"{cause}; add --directed or --undirected, or allow more with --memory")


def _sample_batch(node_count: int, edge_count: int, batch: Batch) -> Graph:
    return direction.sample_edges(load_batch(batch, node_count), edge_count)


def _match_all_mirrors(passes: Passes, read: Numbered) -> tuple[EdgeRuns, Mirrors]:
    """The pairs of nodes are dealt into heaps, so that one task sees an edge and its mirror."""
    edges, count = read.edges, -(-read.edges.edge_count // passes.budget.task_edges)
    passes.begin("sorting the pairs of nodes", edges.edge_count / 2)
    runs = [(run, tags) for run, tags in zip_longest(edges.runs, read.tags) if run.lengths[0]]
    with deal_into_heaps(passes, partial(_deal_run, edges.node_count, count), runs) as heaps:
        passes.begin("dropping mirrored edges", edges.edge_count / 2)
        kept, counts = zip(*passes.map(partial(_match_heap, edges.node_count), passes.name_files(heaps)), strict=True)
    return EdgeRuns(kept, edges.node_count), Mirrors(*map(sum, zip(*counts, strict=True)))


def _deal_run(node_count: int, heap_count: int, task: tuple[Stored, Stored | None]) -> Dealt:
    run, tags = task
    arrays = [*run.load(), *(tags.load() if tags else ())]
    mixed = pair_keys(arrays[0], arrays[1], node_count, False).view(np.uint64) * SCATTER
    heap = (mixed >> np.uint64(33)).astype(np.int32) % heap_count
    order = stable_order(heap)
    return [array.take(order) for array in arrays], offsets_of(count_by(heap, heap_count))


def _match_heap(node_count: int, task: tuple[Heap, Path]) -> tuple[Stored, Mirrors]:
    heap, path = task
    source, target, *rest = map(np.concatenate, zip(*heap.load(), strict=True))
    weight = rest.pop(0) if rest and rest[0].dtype.kind == "f" else None
    graph = replace(
        make_graph(source, target, weight, node_count), edge_data={"tag": pl.Series(rest[0])} if rest else {}
    )
    mirrors, kept = direction.match_mirrors(graph, ())
    return save_run(path, source[kept], target[kept], None if weight is None else weight[kept]), mirrors
