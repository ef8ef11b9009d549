"""Sorts a level's edges into blocks on disk. A block is the adjacency of a run of nodes, which one task can hold."""

from functools import partial
from itertools import pairwise, starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.cluster.adjacency import NO_INTS, Adjacency, ones, scale_weights
from lspool_cli.core.arrays import Floats, Index, offsets_of, sum_by
from lspool_cli.disk.edges import Batch, EdgeRuns, load_batch
from lspool_cli.disk.heaps import Dealt, Heap, deal_into_heaps
from lspool_cli.disk.passes import Passes
from lspool_cli.disk.scratch import Stored
from lspool_cli.kernels.arcs import count_arcs, place_arcs

SAMPLES = 256  # of a block's arcs, by which the blocks are cut to about the same size


class Block(NamedTuple):
    rows: slice
    stored: Stored

    def load(self) -> Adjacency:
        """Its rows are numbered from 0, and its neighbours as in the whole level."""
        indptr, indices, *weights = self.stored.load()
        return Adjacency(indptr, indices, weights[0] if weights else ones(len(indices)))


class SortedEdges(NamedTuple):
    blocks: list[Block]
    degree: Floats  # the exact weight at each node, with its self-loops at both ends


def sort_into_blocks(passes: Passes, edges: EdgeRuns, unit: float) -> SortedEdges:
    """The blocks' weights count in `unit`s."""
    batches, arcs = edges.list_batches(passes), 2 * passes.budget.task_edges
    cuts = _choose_cuts(passes, edges, batches, arcs)
    passes.begin("sorting", edges.edge_count)
    with deal_into_heaps(passes, partial(_sort_arcs, cuts), batches) as heaps:
        passes.begin("writing blocks", edges.edge_count)
        degree, blocks = np.empty(edges.node_count), []
        tasks = list(zip(starmap(slice, pairwise(cuts.tolist())), passes.name_files(heaps), strict=True))
        for block, own_degree in passes.map(partial(_write_block, 2 * arcs, unit), tasks):
            degree[block.rows] = own_degree
            blocks.append(block)
    return SortedEdges(blocks, degree)


def _choose_cuts(passes: Passes, edges: EdgeRuns, batches: list[Batch], arcs: int) -> Index:
    """Where each block starts, and then the count. A hub with more arcs than a block has a block of its own."""
    passes.begin("sampling", edges.edge_count / 10)
    count = edges.node_count
    samples = passes.map(partial(_sample_ends, count, max(arcs // SAMPLES, 1) | 1), batches)
    cuts = np.sort(np.concatenate(list(samples)))[SAMPLES // 2 :: SAMPLES // 2]
    hubs = cuts[1:][cuts[1:] == cuts[:-1]]
    return np.unique(np.concatenate([cuts[1::2], hubs, hubs + 1, np.arange(0, count, arcs // 4), [count]]))


def _sample_ends(count: int, stride: int, batch: Batch) -> Index:
    graph = load_batch(batch, count)
    return np.append(graph.source, graph.target)[stride // 2 :: stride].copy()


def _sort_arcs(cuts: Index, batch: Batch) -> Dealt:
    """Each edge as two arcs, in the order of their starts."""
    graph = load_batch(batch, int(cuts[-1]))
    keys = np.append(graph.source, graph.target).astype(np.int64) << 32 | np.arange(2 * graph.edge_count)
    keys = pl.LazyFrame({"key": keys}).sort("key").collect(engine="streaming").to_series().to_numpy()
    order, starts = keys & 0xFFFFFFFF, (keys >> 32).astype(np.int32)
    columns = [starts, np.append(graph.target, graph.source).take(order)]
    weights = [] if graph.weight is None else [graph.weight.take(order, mode="wrap")]
    return [*columns, *weights], np.searchsorted(starts, cuts.astype(np.int32))


def _write_block(most_arcs: int, unit: float, task: tuple[slice, tuple[Heap, Path]]) -> tuple[Block, Floats]:
    """A hub with more arcs than a task can hold keeps an even sample of them, which is all that its move needs."""
    rows, (heap, path) = task
    count, stride = rows.stop - rows.start, -(-heap.size // most_arcs) or 1
    is_weighted = stride > 1 or any(len(run.dtypes) > 2 for run in heap.runs)
    degree, pieces = np.zeros(count), []
    for starts, ends, *weights in heap.load():
        weight = weights[0] if weights else np.ones(len(starts) * is_weighted)
        if stride > 1:
            degree += sum_by(starts - rows.start, weight, count)
            starts, ends, weight = starts[::stride].copy(), ends[::stride].copy(), stride * weight[::stride]
        pieces.append((starts, ends, weight))
    starts, ends, weight = map(np.concatenate, zip(*pieces, strict=True))
    starts, ends = starts - np.int32(rows.start), ends - np.int32(rows.start)
    degree = degree if stride > 1 else sum_by(starts, weight if is_weighted else None, count)

    lengths = np.zeros(count, np.int32)
    count_arcs(starts, ends, lengths)
    indptr = offsets_of(lengths, np.int32)
    indices, ids = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.int32) if is_weighted else NO_INTS
    place_arcs(starts, ends, indptr[:-1].copy(), indices, 0, ids)
    weights = [scale_weights(weight.take(ids), np.array([unit]), NO_INTS)] if is_weighted else []
    return Block(rows, Stored.save(path, [indptr, indices + np.int32(rows.start), *weights])), degree
