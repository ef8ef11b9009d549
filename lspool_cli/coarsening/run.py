"""Runs a method over a graph or a dataset."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.random import default_rng

from lspool_cli.coarsening.carry import weighted_degrees
from lspool_cli.coarsening.level import Level
from lspool_cli.coarsening.preparing import kept_nodes, prepared
from lspool_cli.coarsening.result import Result
from lspool_cli.coarsening.rules import Rules, rules_for
from lspool_cli.coarsening.seen import with_seen_labels
from lspool_cli.coarsening.settings import Settings
from lspool_cli.coarsening.stage import Stage
from lspool_cli.core.arrays import Index, Progress, no_progress, offsets_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.graph import Graph
from lspool_cli.core.threads import SERIAL_BLAS
from lspool_cli.pooling.builtin.effort import SMALL

PART_SIZE = 50_000  # nodes plus edges of the small graphs that are pooled together
FITTED_PART_SIZE = 2_000  # a second or so of work where each graph is fitted by itself

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


def coarsen(graph: Graph, settings: Settings, progress: Progress = no_progress, mapper: Mapper = map) -> Result:
    """`mapper` may spread a dataset's parts over processes. The parts, and so the result, do not depend on it."""
    ready = prepared(graph, settings.options)
    _check_kept(ready, settings)
    rules = rules_for(ready, settings)
    notes = (*ready.notes, *rules.notes, *(settings.model.schema.check(ready) if settings.model else ()))
    parts, results = split(graph, settings), []
    if len(parts) == 1:
        results.append(_levels(settings, rules, ready, progress))
    else:
        for levels in mapper(partial(_levels, settings, rules), map(ready.subset, parts)):
            results.append(levels)
            progress(len(results) / len(parts))
    return with_seen_labels(Result(graph, tuple(map(Level.joined, zip(*results, strict=True))), settings, rules, notes))


def _check_kept(graph: Graph, settings: Settings) -> None:
    if not settings.options.keep:
        return
    counts = graph.sizes
    for level in range(settings.levels):
        counts = settings.keep(level).counts(counts)
    kept = np.bincount(graph.node_graph[kept_nodes(graph, settings.options.keep)], minlength=graph.graph_count)
    if (kept > counts).any():
        worst = (kept - counts).argmax()
        raise LspoolError(
            f"--keep names {kept[worst]:,} nodes, but only {counts[worst]:,} remain; raise --nodes or --ratio"
        )


def split(graph: Graph, settings: Settings) -> list[Index]:
    """Runs of small graphs, and each larger graph by itself."""
    size = _sizes(graph)
    is_fitted = settings.method.seconds_per_graph(settings) > 0
    run = offsets_of(size)[:-1] // (FITTED_PART_SIZE if is_fitted else PART_SIZE)
    cuts = 1 + np.flatnonzero((np.diff(run) > 0) | (size[1:] > SMALL) | (size[:-1] > SMALL))
    return [np.arange(*pair) for pair in pairwise([0, *cuts.tolist(), graph.graph_count])]


def _sizes(graph: Graph) -> Index:
    return graph.sizes + np.diff(graph.edge_offsets)


def _levels(settings: Settings, rules: Rules, graph: Graph, progress: Progress = no_progress) -> list[Level]:
    levels: list[Level] = []

    def report(done: float) -> None:
        progress((len(levels) + done) / settings.levels)

    is_small = bool(_sizes(graph).max() <= SMALL)
    stage = Stage(graph, settings, rules, 0, None, None, is_small, default_rng(settings.seed), report)
    with SERIAL_BLAS:
        while True:
            level = settings.method.level(stage)
            levels.append(replace(level, carried=None))
            if len(levels) == settings.levels:
                return levels
            centres = level.assignment.centres
            strength = weighted_degrees(stage.graph) if stage.strength is None else stage.strength
            stage = replace(
                stage,
                graph=level.graph,
                number=len(levels),
                carried=level.carried,
                strength=None if centres is None else strength[centres],
            )
