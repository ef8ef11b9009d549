"""What `pool` did: the JSON line, and the source of the table."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from lspool_cli.cluster.constraints import ROUNDING
from lspool_cli.coarsen.carry import count_listed_types
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.result import Result
from lspool_cli.coarsen.settings import Bounds, Settings
from lspool_cli.core.arrays import Index
from lspool_cli.core.text import count_of
from lspool_cli.graph.assignment import Assignment
from lspool_cli.graph.columns import Columns
from lspool_cli.graph.features import feature_columns
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import BACKWARD, INTERNAL, LAYER, edge_types, node_types
from lspool_cli.graph.sparse import components, link_nodes
from lspool_cli.graph.sums import mass_of, sum_inside, weight_held
from lspool_cli.options.choices import DEFAULT_METHOD

LARGEST = 5
UNIFORM = 0.9  # of the entropy of equal shares
BY_COMPONENT = "each connected component keeps at least one node"


@dataclass(frozen=True)
class Counts:
    nodes: int
    edges: int
    components: int

    @classmethod
    def of(cls, graph: Graph, counted: Index | None) -> "Counts":
        count = component_count(graph) if counted is None else int(counted.sum())
        return cls(graph.node_count, graph.on_disk.edge_count if graph.on_disk else graph.edge_count, count)


@dataclass(frozen=True)
class LevelCounts(Counts):
    coverage: float


@dataclass(frozen=True)
class Cluster:
    graph: str
    cluster: str
    name: str  # what people call it, which may be its centre's name attribute
    size: float


@dataclass(frozen=True)
class TypeCounts:
    before: int
    after: int


@dataclass(frozen=True)
class Layers:
    count: int
    backward_edges: int  # of the coarse graph
    backward_weight: float

    @classmethod
    def of(cls, coarse: Graph) -> "Layers":
        weights = coarse.weights[coarse.edge_data[BACKWARD].to_numpy()]
        return cls(coarse.node_data[LAYER].n_unique(), len(weights), float(np.abs(weights).sum()))


@dataclass(frozen=True)
class Summary:
    method: str
    preserve: str | None
    clusters_from: str  # what chose the clusters, and whether it had learned anything
    graphs: int
    directed: bool
    before: Counts
    after: Counts
    coverage: float
    weight_inside: float | None
    levels: list[LevelCounts]
    node_types: dict[str, TypeCounts]  # the commonest first; empty without types
    edge_types: dict[str, TypeCounts]
    largest: list[Cluster]
    node_rules: dict[str, str]
    edge_rules: dict[str, str]
    read_as: list[str]
    features: list[str] | None  # under --preserve features: the attributes by which nodes count as alike
    notes: list[str]
    changes: dict[str, int] | None  # under --start-from: the nodes that are new, gone and moved
    layers: Layers | None  # under --preserve dependencies


def summarise(result: Result) -> Summary:
    source, coarse, settings = result.source, result.graph, result.settings
    counts = [Counts.of(level.graph, level.components) for level in result.levels]
    is_for_training = settings.purpose.is_for_training and settings.model is None
    return Summary(
        method=settings.method.name,
        preserve=settings.purpose.name,
        clusters_from=_name_origin(settings),
        graphs=source.graph_count,
        directed=bool(coarse.directed.any()),
        before=Counts.of(source, result.levels[0].components_before),
        after=counts[-1],
        coverage=result.assignments[-1].coverage,
        weight_inside=weight_inside(source, result.assignments[-1], coarse),
        levels=[
            LevelCounts(level.nodes, level.edges, level.components, assignment.coverage)
            for level, assignment in zip(counts, result.assignments, strict=True)
        ],
        node_types=_count_types(node_types(source), node_types(coarse)),
        edge_types=_count_types(edge_types(source), edge_types(coarse)),
        largest=_largest_clusters(result),
        node_rules=_list_rules(result.rules.node, result, coarse.node_data),
        edge_rules=_list_rules(result.rules.edge, result, coarse.edge_data),
        read_as=list(source.notes),
        features=_list_features(coarse, settings.options.features) if is_for_training else None,
        notes=[*result.notes, *_size_notes(result), *([] if settings.model else settings.purpose.list_notes(coarse))],
        changes=changes._asdict() if (changes := result.changes) else None,
        layers=Layers.of(coarse) if settings.purpose.has_layers else None,
    )


def _name_origin(settings: Settings) -> str:
    method, model = settings.method, settings.model
    scores = "LSPool's hand-written scores" if model and model.is_bare else "LSPool's learned scores"
    if settings.has_groups:
        return "the groups that you gave"
    if not method.has_centres:
        return "the trained network" if model else "a network that was fitted to each graph"
    if method.is_baseline:
        return "a baseline, without training"
    if model is None:
        return "LSPool's rule on untrained scores" if method.squares else "the multilevel engine, without training"
    if settings.uses_ties:
        return f"the multilevel engine, on edge weights that the model has learned; {scores} chose the centres"
    if method.squares or settings.purpose.follows_scores:
        return scores
    return f"the multilevel engine, around centres that {scores} chose"


def component_count(graph: Graph) -> int:
    return int(components(link_nodes(graph)).max(initial=-1)) + 1


def weight_inside(graph: Graph, assignment: Assignment, coarse: Graph | None = None) -> float | None:
    """The share of |weight| that lies inside clusters, with what the nodes of an earlier run already hold inside.

    Given the `coarse` graph of a partition, this takes its sums and need not look at where each edge lies.
    """
    held = weight_held(graph)
    is_signed = min(graph.weights.min(initial=0), held.min(initial=0)) < 0
    weights, held = (np.abs(graph.weights), np.abs(held)) if is_signed else (graph.weights, held)
    if not (total := graph.on_disk.degree.sum() / 2 if graph.on_disk else weights.sum() + held.sum()):
        return None
    if coarse is not None and assignment.is_partition and not is_signed:
        return min(float(coarse.node_data[INTERNAL].to_numpy().sum() / total), 1.0)
    return float((sum_inside(graph, assignment.shares, weights) + assignment.sum(held)).sum() / total)


def _count_types(before: pl.Series | None, after: pl.Series | None) -> dict[str, TypeCounts]:
    if before is None or after is None:
        return {}
    found, kept = (dict(types.alias("type").value_counts().iter_rows()) for types in (before, after))
    return {name: TypeCounts(found[name], kept.get(name, 0)) for name in sorted(found, key=lambda n: (-found[n], n))}


def _list_rules(rules: dict[str, str], result: Result, carried: Columns) -> dict[str, str]:
    """A histogram stands for the columns of its shares."""
    histograms = {name: rule for name, rule in result.graph.legend.rules.items() if rule == "histogram"}
    return {
        name: histograms.get(name, rule)
        for name, rule in rules.items()
        if name in carried and not ("=" in name and name.partition("=")[0] in histograms)
    }


def _list_features(coarse: Graph, named: tuple[str, ...] | None) -> list[str]:
    """An attribute stands for the columns of its values' shares."""
    return list(dict.fromkeys(name.partition("=")[0] for name in feature_columns(coarse, named)))


def _largest_clusters(result: Result) -> list[Cluster]:
    graph, size = result.graph, mass_of(result.graph)
    count = min(LARGEST, graph.node_count)
    high = np.flatnonzero(size >= np.partition(size, -count)[-count]) if count else np.zeros(0, np.int64)
    high, names = high[np.argsort(-size[high], kind="stable")[:count]], result.shown_names()
    return [
        Cluster(graph.graph_names[int(graph.node_graph[node])], graph.names[node], names[node], size[node].item())
        for node in high.tolist()
    ]


def _size_notes(result: Result) -> list[str]:
    settings, notes, sizes = result.settings, [], result.source.sizes
    for number, level in enumerate(result.levels):
        asked, bounds = int(settings.keep(number).counts(sizes).sum()), settings.bounds(number)
        missed = _explain_bounds(settings, [result.prepared, *result.graphs][number], level, bounds)
        for note in filter(None, [_explain_size(settings, level, asked, bounds), *missed]):
            notes.append(f"level {number + 1}: {note}" if settings.levels > 1 else note)
        if not settings.method.has_centres and _has_collapsed(level):
            notes.append(
                f"the clusters of level {number + 1} have collapsed: each node is shared almost evenly among them, "
                f"so they say nothing about the graph; use --method {DEFAULT_METHOD}"
            )
        sizes = level.graph.sizes
    before, after = result.source.edge_count, result.graph.edge_count
    if after > before and not result.assignments[-1].is_partition:
        cause = f"the graph grew from {before:,} to {after:,} edges, because these clusters overlap"
        notes.append(f"{cause}; with --method {DEFAULT_METHOD} it never does")
    types = edge_types(result.source) if result.graph.legend.edge_type else None
    most = min(count_listed_types(a.edge_count, b.node_count) for a, b in pairwise([result.source, *result.graphs]))
    if types is not None and types.n_unique() > most:
        notes.append(f"only the {most:,} heaviest types have their own {INTERNAL}=TYPE; --self-loops keeps them all")
    is_unchanged = result.source.graph_count == 1 and result.graph.node_count == result.source.node_count
    if is_unchanged and settings.nodes and settings.nodes[-1] > result.source.node_count:
        notes.append(f"no nodes were merged, because the graph already has fewer than {settings.nodes[-1]:,}")
    return notes


def _has_collapsed(level: Level) -> bool:
    """Whether a level's soft shares are close to uniform."""
    offered = level.offered / max(int(np.count_nonzero(level.graph.sizes)), 1)
    return bool(offered > 1 and np.median(level.scores["entropy"]) > UNIFORM * np.log(offered))


def _explain_bounds(settings: Settings, before: Graph, level: Level, bounds: Bounds) -> Iterator[str]:
    """Names each bound that a level misses, with the cluster that misses it most, and why. `before` went into it."""
    graph, size = level.graph, mass_of(level.graph)
    misses = {("--max-size", bounds.most): size - bounds.most, ("--min-size", bounds.least): bounds.least - size}
    for (flag, bound), beyond in misses.items():
        if count := int(np.count_nonzero(beyond > ROUNDING * bound)):
            worst = int(beyond.argmax())
            place = f" in graph {graph.graph_names[int(graph.node_graph[worst])]}" if graph.graph_count > 1 else ""
            cause = _find_cause(settings, before, level, bounds, worst)
            yield (
                f"{flag} {bound:,.0f} is missed by {count_of(count, 'cluster')}; {graph.names[worst]}{place} misses it "
                f"most and holds {round(size[worst].item(), 2):,}, because {cause}"
            )


def _find_cause(settings: Settings, before: Graph, level: Level, bounds: Bounds, cluster: int) -> str:
    graph, size, options = level.graph, mass_of(level.graph), settings.options
    total = size[graph.node_graph == graph.node_graph[cluster]].sum().item()
    heaviest = int(np.where(level.assignment.cluster == cluster, mass_of(before), -1).argmax())
    is_unlinked = cluster not in graph.source and cluster not in graph.target
    if mass_of(before)[heaviest] > bounds.most:
        return f"the node {before.names[heaviest]} alone is heavier, and cannot be split"
    if total < bounds.least:
        return "the whole graph holds less"
    if bounds.least and np.ceil(total / bounds.most) > total // bounds.least:
        return f"no number of clusters within both bounds adds up to the total of {round(total, 2):,}"
    if is_unlinked and settings.purpose.connects:
        return (
            "it is all of its connected component" if size[cluster] < bounds.least else "it holds the small components"
        )
    others = [options.flag(name) for name in ("min_size", "max_size", "keep", "separate_by") if getattr(options, name)]
    others += ["the types"] * bool(graph.legend.node_type)
    return f"no division was found that meets {' and '.join(others)}"


def _explain_size(settings: Settings, level: Level, asked: int, bounds: Bounds) -> str | None:
    """Says why a level does not have the `asked` number of nodes."""
    options, kept = settings.options, level.graph.node_count
    if not settings.method.has_centres:
        return f"the nodes use {kept:,} of the {level.offered:,} clusters that the method offers"
    if settings.has_groups or "ratio" not in settings.takes or not (settings.ratio or settings.nodes):
        return None
    missed = f"kept {kept:,} nodes, not {asked:,}"
    if kept <= asked:
        return f"{missed}, so that none stands for under {bounds.least:,.0f}" if kept < asked and bounds.least else None
    if "preserve" not in settings.takes:
        return f"{missed}, because {BY_COMPONENT}"
    is_capped, unit = bool(np.isfinite(bounds.most)), "" if options.node_weight else " nodes"
    causes = [f"no cluster may stand for more than {bounds.most:,.0f}{unit}"] if is_capped else []
    causes += [settings.purpose.barrier] if settings.purpose.barrier and level.graph.directed.any() else []
    if apart := [*(options.separate_by or ()), *filter(None, [level.graph.legend.node_type])]:
        each = "each connected piece of one" if settings.purpose.connects else "each"
        causes.append(f"{each} {' and '.join(dict.fromkeys(apart))} keeps a node")
    elif level.components is not None and level.components.max() > 1 and settings.small_components == "keep":
        remedy = (
            "" if settings.model and not settings.uses_ties else " (--small-components merges or drops the small ones)"
        )
        causes = [f"{BY_COMPONENT}{remedy}", *causes[:is_capped]]
    return f"{missed}, because {', and '.join(causes or ['--keep names so many' if options.keep else BY_COMPONENT])}"
