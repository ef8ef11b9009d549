"""A run of `pool`: readies the input, makes its levels, and returns the `Result`. Start at `coarsen`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice, pairwise, repeat
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.cluster.ordering import find_layers
from lspool_cli.cluster.signals import SMALL_GRAPH
from lspool_cli.coarsen.aggregate import aggregate_column
from lspool_cli.coarsen.carry import members_of
from lspool_cli.coarsen.cover import contract_groups, cover_levels
from lspool_cli.coarsen.fitting import fit_to_graph
from lspool_cli.coarsen.given import Earlier, find_given_groups
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.preparing import kept_nodes, match_options, prepare_graph, weigh_nodes
from lspool_cli.coarsen.result import Result
from lspool_cli.coarsen.rules import Rules, choose_rules
from lspool_cli.coarsen.settings import Settings
from lspool_cli.coarsen.stage import Given, Stage, count_items
from lspool_cli.core.arrays import Index, Progress, no_progress, offsets_of
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.core.threads import SERIAL_NUMPY_BLAS, Mapper
from lspool_cli.graph.columns import avoid_reserved_names
from lspool_cli.graph.features import feature_columns
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.prefixes import name_by_prefixes
from lspool_cli.graph.roles import BACKWARD, LAYER, SIZE
from lspool_cli.graph.sums import mass_of
from lspool_cli.io.tables.assignments import AssignmentFile

PART_SIZE = 50_000  # nodes plus edges of the small graphs that are pooled together
FITTED_PART_SIZE = 2_000  # a second or so of work where each graph is fitted by itself
SPLIT = "pool_split"


class Ready(NamedTuple):
    """An input, checked and prepared."""

    source: Graph
    graph: Graph  # as `prepare_graph` returns it
    settings: Settings  # with what the graph and the run of --start-from decide
    rules: Rules
    given: Given
    earlier: Earlier | None
    notes: tuple[str, ...]

    @classmethod
    def of(cls, source: Graph, settings: Settings) -> "Ready":
        source, settings, fitting_notes = fit_to_graph(source, settings)
        options, given, earlier, group_notes = settings.options, Given(), None, list[str]()
        source = weigh_nodes(source, options.node_weight) if options.node_weight and source.node_count else source
        graph = prepare_graph(source, options)
        matched = match_options(graph, options)
        settings.purpose.check_graph(graph, matched)
        rules = choose_rules(graph, matched, settings.method)
        if settings.has_groups:  # by the attributes as they were read
            given[0], group_notes = find_given_groups(replace(graph, node_data=source.node_data), matched)
        if options.start_from:
            earlier = Earlier.of(AssignmentFile.load(options.start_from), graph)
            if not (settings.ratio or settings.nodes or settings.is_natural):  # the earlier levels and counts hold
                counts = earlier.counts if graph.graph_count == 1 else ()
                settings = replace(settings, levels=len(earlier.counts), nodes=counts)
            given = dict(zip(reversed(range(settings.levels)), reversed(earlier.clusters), strict=False))
        _check_kept(graph, settings)
        if settings.levels > 1 and "median" in rules.edge.values():
            raise UsageError(
                "the median of an edge attribute needs a single level; use the mean, or pool once for each"
            )
        model_notes = settings.model.schema.check(graph) if settings.model else []
        notes = (*graph.notes, *group_notes, *fitting_notes, *rules.notes, *model_notes)
        return cls(source, graph, settings, rules, given, earlier, notes)

    def make_result(self, levels: Iterable[Level]) -> Result:
        notes = (*self.notes, *_note_lacking_edges(self.source, self.settings))
        result = Result(self.source, self.graph, tuple(levels), self.settings, self.rules, notes, self.earlier)
        result = _mark_seen_labels(_take_true_medians(result))
        if not self.settings.purpose.has_layers:
            return result
        return _mark_layers(result if self.settings.has_groups else _name_clusters(result))

    def start(self, progress: Progress = no_progress) -> Stage:
        return Stage.of(self.graph, self.settings, self.rules, self.given, progress)

    def start_part(self, graphs: Index) -> Stage:
        """The first stage of a run of the dataset's graphs."""
        nodes = slice(self.graph.node_offsets[graphs[0]], self.graph.node_offsets[graphs[-1] + 1])
        given = {number: names[nodes] for number, names in self.given.items()}
        return Stage.of(self.graph.subset(graphs), self.settings, self.rules, given)


def coarsen(graph: Graph, settings: Settings, progress: Progress = no_progress, mapper: Mapper = map) -> Result:
    """`mapper` may spread a dataset's parts over processes. The parts, and so the result, do not depend on it."""
    ready, parts, results = Ready.of(graph, settings), split_dataset(graph, settings), []
    if len(parts) == 1:
        return ready.make_result(make_levels(ready.start(progress)))
    for levels in mapper(make_levels, map(ready.start_part, parts)):
        results.append(levels)
        progress(len(results) / len(parts))
    return ready.make_result(map(Level.join, zip(*results, strict=True)))


def make_levels(stage: Stage) -> list[Level]:
    """The hierarchy from this stage on, from its finest level. The order of the input's rows has no say in it."""
    settings, count = stage.settings, stage.settings.levels - stage.number
    stage, order = stage.sort() if settings.sorts_graph else (stage, None)
    levels: Iterable[Level]
    if settings.has_groups:
        levels = [contract_groups(stage)]
    elif settings.purpose.name and not settings.model:
        levels = cover_levels(stage)
    else:
        from lspool_cli.coarsen.methods import pool_by_method

        levels = pool_by_method(stage)
    del stage  # so that each level's arrays are freed as the next begins
    with SERIAL_NUMPY_BLAS:
        first, *later = islice(levels, count)
    return [first if order is None else first.unsort(order), *later]


def coarsen_alike(graphs: Sequence[Graph], settings: Settings) -> list[Result | None]:
    """Pools small graphs with the same attributes as one dataset, which is several times faster than one by one.

    Each result is what `coarsen` would give. It is None for a graph that needs a run of its own.
    """
    results: list[Result | None] = [None] * len(graphs)
    batches: dict[str, dict[int, Ready]] = {}
    for number, graph in enumerate(graphs if settings.treats_graphs_apart else ()):
        if graph.graph_count == 1 and graph.edge_count and count_items(graph)[0] <= SMALL_GRAPH:
            ready = Ready.of(graph, settings)
            can_join = set(ready.rules.routed) <= set(ready.rules.costs) and not ready.graph.legend.edge_type
            if can_join and ready.settings.treats_graphs_apart:
                batches.setdefault(_describe_make_up(ready), {})[number] = ready
    for batch in batches.values():
        first, whole = next(iter(batch.values())), Graph.join([ready.graph for ready in batch.values()])
        given = {level: pl.concat([ready.given[level] for ready in batch.values()]) for level in first.given}
        levels = make_levels(Stage.of(whole, first.settings, first.rules, given))
        entering = [whole, *(level.graph for level in levels)]
        for place, (number, ready) in enumerate(batch.items()):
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


def split_dataset(graph: Graph, settings: Settings) -> list[Index]:
    """Runs of small graphs, and each larger graph by itself."""
    size = count_items(graph)
    run = offsets_of(size)[:-1] // (FITTED_PART_SIZE if settings.is_fitted else PART_SIZE)
    cuts = 1 + np.flatnonzero((np.diff(run) > 0) | (size[1:] > SMALL_GRAPH) | (size[:-1] > SMALL_GRAPH))
    return [np.arange(*pair) for pair in pairwise([0, *cuts.tolist(), graph.graph_count])]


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


def _note_lacking_edges(graph: Graph, settings: Settings) -> list[str]:
    """Tells the user of a point cloud or a table of nodes which purpose merges nodes that are not linked."""
    needs_edges = not (settings.purpose.is_for_training or settings.has_groups or settings.model)
    lacks_edges = not (graph.edge_count or graph.on_disk) and graph.node_count > graph.graph_count
    if not (needs_edges and lacks_edges and feature_columns(graph)):
        return []
    return ['the graph has no edges to merge along; to merge like nodes, use preserve="features" (--preserve features)']


def _take_true_medians(result: Result) -> Result:
    """A median of medians is none, so the later levels take theirs from the input's nodes."""
    names = [name for name, rule in result.rules.node.items() if rule == "median"]
    levels, graph = list(result.levels), result.prepared
    for number in range(1, len(levels)) if names else ():
        members = members_of(result.assignments[number], mass_of(graph))
        medians = {name: aggregate_column(graph.node_data[name], members, "median") for name in names}
        levels[number] = levels[number].with_columns(medians)
    return replace(result, levels=tuple(levels))


def _name_clusters(result: Result) -> Result:
    """A cluster that goes by its centre takes its members' prefix instead, unless --keep asked for that centre."""
    graph, settings, levels = result.prepared, result.settings, []
    for level, assignment in zip(result.levels, result.assignments, strict=True):
        centres = assignment.centres
        assert centres is not None
        is_kept = pl.Series(kept_nodes(graph, settings.options.keep or ())[centres])
        stays = is_kept | (level.graph.names != graph.names.gather(centres))
        levels.append(level.rename(name_by_prefixes(graph, assignment).set(stays, None)))
    return replace(result, levels=tuple(levels))


def _mark_layers(result: Result) -> Result:
    """Gives each cluster its layer, and says which edges run backward. The input's own such attributes are renamed."""
    levels, is_pooled = [], SIZE in result.source.node_data and LAYER in result.source.node_data
    for level in result.levels:
        graph, layer = level.graph, find_layers(level.graph)
        nodes = avoid_reserved_names(graph.node_data, [] if is_pooled else [LAYER])
        edges = avoid_reserved_names(graph.edge_data, [] if is_pooled else [BACKWARD])
        nodes[LAYER] = pl.Series(layer, dtype=pl.Int64)
        edges[BACKWARD] = pl.Series(layer[graph.source] < layer[graph.target])
        levels.append(replace(level, graph=replace(graph, node_data=nodes, edge_data=edges)))
    return replace(result, levels=tuple(levels))


def _mark_seen_labels(result: Result) -> Result:
    """A model's features of its own training data give that data's labels away. A note and an attribute say where."""
    model = result.settings.model
    if model is None or model.card is None or model.card.objective.target is None:
        return result
    split, parts = model.card.split, model.card.parts(result.source, model.schema)
    if parts is None:
        return result
    note = f"pool_x has seen the labels of the {len(split.train):,} {split.unit} that these weights were trained on"
    if split.unit == "nodes":
        return replace(result, notes=(*result.notes, f"{note}; lspool predict gives each node's split"))
    graphs = (replace(level.graph, graph_data=level.graph.graph_data | {SPLIT: parts}) for level in result.levels)
    levels = tuple(replace(level, graph=graph) for level, graph in zip(result.levels, graphs, strict=True))
    return replace(result, levels=levels, notes=(*result.notes, f"{note}; the held-out ones have {SPLIT} = test"))
