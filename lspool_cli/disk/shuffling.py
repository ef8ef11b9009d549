"""Puts the edges on disk in an order that the rows of their table have no say in, and sums the parallel ones.

An edge's key is its pair of nodes, scrambled, so that equal stretches of keys hold about equally many edges.
"""

from functools import partial
from pathlib import Path

import numpy as np

from lspool_cli.core.arrays import Floats, Index, pair_keys, run_starts
from lspool_cli.disk.edges import Batch, EdgeRuns, load_batch, save_run
from lspool_cli.disk.heaps import Dealt, Heap, deal_into_heaps
from lspool_cli.disk.passes import Passes
from lspool_cli.disk.scratch import Stored

SCATTER = np.uint64(0x9E3779B97F4A7C15)  # an odd number whose multiples mix the bits of a word
GATHER = np.uint64(pow(int(SCATTER), -1, 2**64))  # undoes it


def shuffle_edges(passes: Passes, edges: EdgeRuns, directed: bool) -> EdgeRuns:
    """The old runs are deleted."""
    count = -(-edges.edge_count * 11 // (10 * passes.budget.task_edges))  # with room for chance
    cuts = np.arange(count, dtype=np.uint64) * np.uint64((2**64 - 1) // count)
    passes.begin("sorting the edges", edges.edge_count / 2)
    sort = partial(_sort_batch, edges.node_count, directed, cuts)
    with deal_into_heaps(passes, sort, edges.list_batches(passes)) as heaps:
        edges.delete()
        passes.begin("summing parallel edges", sum(heap.size for heap in heaps) / 2)
        return EdgeRuns(list(passes.map(_merge_heap, passes.name_files(heaps))), edges.node_count)


def _sort_batch(node_count: int, directed: bool, cuts: Index, batch: Batch) -> Dealt:
    graph = load_batch(batch, node_count)
    pairs = pair_keys(graph.source, graph.target, 1 << 32, directed)
    keys, weight = _sum_by_key(pairs.view(np.uint64) * SCATTER, graph.weight)
    return [keys] if weight is None else [keys, weight], np.append(keys.searchsorted(cuts), len(keys))


def _merge_heap(task: tuple[Heap, Path]) -> Stored:
    heap, path = task
    pieces, weight = list(heap.load()), None
    if any(len(piece) > 1 for piece in pieces):
        weight = np.concatenate([own[0] if own else np.ones(len(keys)) for keys, *own in pieces])
    keys, weight = _sum_by_key(np.concatenate([piece[0] for piece in pieces]), weight)
    pairs = np.multiply(keys, GATHER).view(np.int64)
    return save_run(path, (pairs >> 32).astype(np.int32), pairs.astype(np.int32), weight)


def _sum_by_key(keys: Index, weight: Floats | None) -> tuple[Index, Floats | None]:
    """The distinct keys in order, and their weights, or None if all of those are 1."""
    if weight is None:
        keys.sort()
    else:
        order = keys.argsort()
        keys, weight = keys.take(order), weight.take(order)
    if not (is_first := run_starts(keys)).all():
        weight = np.add.reduceat(np.ones(len(keys)) if weight is None else weight, np.flatnonzero(is_first))
        keys = keys[is_first]
    return keys, None if weight is None or (weight == 1).all() else weight
