"""Runs a plan over a graph or a dataset."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from lspool_cli.arrays import Index, Progress, no_progress, offsets_of
from lspool_cli.coarsening.level import Level
from lspool_cli.coarsening.methods import METHODS, Run
from lspool_cli.coarsening.plan import Plan, prepared
from lspool_cli.coarsening.result import Result
from lspool_cli.graph import Graph
from lspool_cli.pooling.builtin.effort import SMALL
from lspool_cli.threads import SERIAL_BLAS

PART_SIZE = 50_000  # nodes plus edges of the small graphs that are pooled together
FITTED_PART_SIZE = 2_000

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


def coarsen(graph: Graph, plan: Plan, progress: Progress = no_progress, mapper: Mapper = map) -> Result:
    """`mapper` may spread a dataset's parts over processes. The parts, and so the result, do not depend on it."""
    ready = prepared(graph, plan)
    notes = plan.model.schema.check(ready) if plan.model else []
    parts = split(graph, plan)
    if len(parts) == 1:
        return Result(graph, tuple(_levels(plan, ready, progress)), plan, tuple(notes))
    results = []
    for levels in mapper(partial(_levels, plan), map(ready.subset, parts)):
        results.append(levels)
        progress(len(results) / len(parts))
    return Result(graph, tuple(map(Level.joined, zip(*results, strict=True))), plan, tuple(notes))


def split(graph: Graph, plan: Plan) -> list[Index]:
    """Runs of small graphs, and each larger graph by itself."""
    size = _sizes(graph)
    is_fitted = plan.method == "diffpool" and plan.model is None
    run = offsets_of(size)[:-1] // (FITTED_PART_SIZE if is_fitted else PART_SIZE)
    cuts = 1 + np.flatnonzero((np.diff(run) > 0) | (size[1:] > SMALL) | (size[:-1] > SMALL))
    return [np.arange(*pair) for pair in pairwise([0, *cuts.tolist(), graph.graph_count])]


def _sizes(graph: Graph) -> Index:
    return graph.sizes + np.diff(graph.edge_offsets)


def _levels(plan: Plan, graph: Graph, progress: Progress = no_progress) -> list[Level]:
    levels: list[Level] = []
    run = Run(
        graph, plan, bool(_sizes(graph).max() <= SMALL), lambda done: progress((len(levels) + done) / plan.levels)
    )
    with SERIAL_BLAS:
        for level in METHODS[plan.method](run):
            levels.append(level)
            run.graph = level.graph
    return levels
