"""Runs a method over a graph or a dataset."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise, repeat
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.random import default_rng

from lspool_cli.cluster.signals import SMALL_GRAPH
from lspool_cli.coarsen.aggregate import aggregate_column
from lspool_cli.coarsen.carry import members_of
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.preparing import EARLIER, HINT, kept_nodes, prepare_graph, weigh_nodes
from lspool_cli.coarsen.result import Result
from lspool_cli.coarsen.rules import Rules, rules_for
from lspool_cli.coarsen.seen import with_seen_labels
from lspool_cli.coarsen.settings import Settings
from lspool_cli.coarsen.stage import Stage
from lspool_cli.coarsen.types import fit_settings
from lspool_cli.coarsen.weighing import fit_to_costs, split_signs
from lspool_cli.core.arrays import Floats, Index, Progress, no_progress, offsets_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.threads import SERIAL_NUMPY_BLAS, Mapper
from lspool_cli.graph.columns import Columns
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import NO_TYPE, with_types
from lspool_cli.graph.sums import mass_of, weighted_degrees

if TYPE_CHECKING:
    from lspool_cli.coarsen.earlier import Earlier

PART_SIZE = 50_000  # nodes plus edges of the small graphs that are pooled together
FITTED_PART_SIZE = 2_000  # a second or so of work where each graph is fitted by itself


class Ready(NamedTuple):
    """An input, checked and prepared."""

    source: Graph
    graph: Graph
    rules: Rules
    notes: tuple[str, ...]
    settings: Settings  # with what the graph's types and the run of --start-from decide
    earlier: "Earlier | None"

    @classmethod
    def of(cls, source: Graph, settings: Settings) -> "Ready":
        named = (None if name == NO_TYPE else name for name in (settings.options.node_type, settings.options.edge_type))
        source = with_types(source, *named)
        source, settings, cost_notes = fit_to_costs(source, settings)
        settings, type_notes = fit_settings(source, settings)
        source, sign_notes = split_signs(source, settings)
        options = settings.options
        source = weigh_nodes(source, options.node_weight) if options.node_weight and source.node_count else source
        graph, earlier = prepare_graph(source, options), None
        rules = rules_for(_split_hints(graph)[0], settings)
        if options.start_from:
            graph, settings, earlier = _add_earlier_clusters(graph, settings, options.start_from)
        _check_kept(graph, settings)
        notes = (
            *graph.notes,
            *cost_notes,
            *type_notes,
            *sign_notes,
            *rules.notes,
            *(settings.model.schema.check(graph) if settings.model else ()),
        )
        return cls(source, graph, rules, notes, settings, earlier)

    def make_result(self, levels: Iterable[Level]) -> Result:
        return with_seen_labels(Result(self.source, tuple(levels), self.settings, self.rules, self.notes, self.earlier))


def _add_earlier_clusters(graph: Graph, settings: Settings, path: str) -> tuple[Graph, Settings, "Earlier"]:
    """Without a size, the run has the earlier levels and counts. With one, its last levels go with the earlier last."""
    from lspool_cli.coarsen.earlier import Earlier
    from lspool_cli.io.tables.assignments import AssignmentFile

    earlier = Earlier.of(AssignmentFile.load(path), graph)
    if not (settings.ratio or settings.nodes):
        settings = replace(settings, levels=len(earlier.counts), nodes=earlier.counts if graph.graph_count == 1 else ())
    numbers = reversed(range(settings.levels))
    hints = {
        f"{EARLIER}{number}": cluster for number, cluster in zip(numbers, reversed(earlier.clusters), strict=False)
    }
    return replace(graph, node_data=graph.node_data | hints), settings, earlier


def coarsen(graph: Graph, settings: Settings, progress: Progress = no_progress, mapper: Mapper = map) -> Result:
    """`mapper` may spread a dataset's parts over processes. The parts, and so the result, do not depend on it."""
    ready, parts, results = Ready.of(graph, settings), split(graph, settings), []
    if len(parts) == 1:
        return ready.make_result(make_levels(ready.settings, ready.rules, ready.graph, progress))
    for levels in mapper(partial(make_levels, ready.settings, ready.rules), map(ready.graph.subset, parts)):
        results.append(levels)
        progress(len(results) / len(parts))
    return ready.make_result(map(Level.join, zip(*results, strict=True)))


def coarsen_alike(graphs: Sequence[Graph], settings: Settings) -> list[Result | None]:
    """Pools small graphs with the same attributes as one dataset, which is several times faster than one by one.

    Each result is what `coarsen` would give. It is None for a graph that needs a run of its own.
    """
    results: list[Result | None] = [None] * len(graphs)
    groups: dict[str, list[tuple[int, Ready]]] = {}
    for number, graph in enumerate(graphs if settings.method.ignores_company(settings.options) else ()):
        if graph.graph_count == 1 and graph.edge_count and _sizes(graph)[0] <= SMALL_GRAPH:
            ready = Ready.of(graph, settings)
            if set(ready.rules.routed) <= set(ready.rules.costs) and not ready.graph.legend.edge_type:
                groups.setdefault(_describe_make_up(ready), []).append((number, ready))
    for members in groups.values():
        whole = Graph.join([ready.graph for _, ready in members])
        levels = make_levels(members[0][1].settings, members[0][1].rules, whole)
        entering = [whole, *(level.graph for level in levels)]
        for place, (number, ready) in enumerate(members):
            results[number] = ready.make_result(map(Level.of_graph, levels, repeat(place), entering))
    return results


def _describe_make_up(ready: Ready) -> str:
    """Returns a text that is equal for graphs that can be joined and parted again without a trace."""
    graph = ready.graph
    types = [
        {name: column.dtype for name, column in data.items()}
        for data in (graph.node_data, graph.edge_columns, graph.graph_data)
    ]
    return repr((types, ready.rules, graph.legend, graph.pyg, ready.settings.options.preserve))


def _check_kept(graph: Graph, settings: Settings) -> None:
    if not settings.options.keep or settings.is_natural:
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
    cuts = 1 + np.flatnonzero((np.diff(run) > 0) | (size[1:] > SMALL_GRAPH) | (size[:-1] > SMALL_GRAPH))
    return [np.arange(*pair) for pair in pairwise([0, *cuts.tolist(), graph.graph_count])]


def _sizes(graph: Graph) -> Index:
    return graph.sizes + np.diff(graph.edge_offsets)


def make_levels(
    settings: Settings,
    rules: Rules,
    graph: Graph,
    progress: Progress = no_progress,
    first: int = 0,
    strength: Floats | None = None,
) -> list[Level]:
    """The levels from number `first` on. Past level 0, `strength` is each node's weighted degree in the input."""
    levels: list[Level] = []

    def report(done: float) -> None:
        progress((first + len(levels) + done) / settings.levels)

    is_small = bool(_sizes(graph).max() <= SMALL_GRAPH)
    graph, hints = _split_hints(graph)
    stage = Stage(graph, settings, rules, first, None, strength, is_small, default_rng(settings.seed), report, hints)
    with SERIAL_NUMPY_BLAS:
        while True:
            level = settings.method.level(stage)
            levels.append(replace(level, carried=None, hints={}))
            if stage.number + 1 == settings.levels:
                return levels
            centres = level.assignment.centres
            strength = weighted_degrees(stage.graph) if stage.strength is None else stage.strength
            stage = replace(
                stage,
                graph=level.graph,
                number=stage.number + 1,
                carried=level.carried,
                hints=_carry_hints(level, stage.graph),
                strength=None if centres is None else strength[centres],
            )


def _split_hints(graph: Graph) -> tuple[Graph, Columns]:
    hints = {name: column for name, column in graph.node_data.items() if name.startswith(HINT)}
    return replace(
        graph, node_data={name: graph.node_data[name] for name in graph.node_data if name not in hints}
    ), hints


def _carry_hints(level: Level, entering: Graph) -> Columns:
    """Each cluster takes its members' commonest value."""
    members = members_of(level.assignment, mass_of(entering)) if level.hints else None
    return {name: aggregate_column(column, members, "mode") for name, column in level.hints.items() if members}
