"""Who takes part in a comparison on a graph, and with which options.

A method that squares the graph is left out around large hubs unless it was asked for, which keeps the cost linear.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lspool_cli.cluster.purposes import load_purpose
from lspool_cli.coarsen.settings import Settings
from lspool_cli.core.arrays import divide, sum_by
from lspool_cli.core.errors import UsageError
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.quotas import Keep
from lspool_cli.graph.roles import is_two_mode
from lspool_cli.graph.sparse import link_nodes
from lspool_cli.nn.model import Model, as_model
from lspool_cli.options.choices import DEFAULT_PURPOSE, METHODS, TYPED_PURPOSE, refuse_idle_option
from lspool_cli.options.comparing import Request
from lspool_cli.options.pooling import PoolOptions

DEFAULT_METHODS = ("lspool-cover", "lspool", "louvain", "heavy-edge", "random")
MEASURED_BY = {"features", "target", "distance_column"}  # the measures read these, whoever else does
SHOWN_IN_ROWS = {"ratio", "nodes", "levels", "preserve"}

# Pooling and measuring take about 140 bytes for each coarse edge.
FREE_EDGES, EDGES_PER_EDGE = 1_000_000, 20


@dataclass(frozen=True)
class Contender:
    name: str
    settings: Settings
    was_asked_for: bool
    count: int | None = None  # of the clusters that a soft model offers, if the others were asked for as many


class Entrant(NamedTuple):
    """A method, or a model's weights, that takes part in a comparison."""

    name: str
    method: str
    model: Model | None = None

    @property
    def takes(self) -> frozenset[str]:
        return METHODS[self.method].takes(self.model is not None)

    @property
    def makes_groups(self) -> bool:
        return self.model is not None and self.model.head == "groups"

    def count_offered(self, request: Request) -> int | None:
        """The clusters of a soft model's last level."""
        counts = self.model.config.clusters[: request.pooling.levels] if self.model else ()
        return counts[-1] if counts else None

    def settings(self, options: Mapping[str, Any]) -> Settings:
        taken = {name: value for name, value in options.items() if name in self.takes}
        return Settings.of(PoolOptions(method=self.method, weights=self.model, **taken))


def list_contenders(request: Request, graph: Graph) -> tuple[list[Contender], list[str]]:
    """Lists each entrant at each size and purpose that it takes, and notes on the options that only some take."""
    entrants, given = _list_entrants(request), request.pooling.given()
    notes = _check_effects([*given, *(name for name in ("ratio", "preserve") if name in request.own.given())], entrants)
    is_open = not (request.own.ratio or request.own.nodes)
    sized = [each for each in entrants if "ratio" in each.takes and not (is_open and each.makes_groups)]
    sizes = _list_sizes(request, [each.model for each in entrants if each.model and not each.makes_groups])
    entries = [(entrant, size) for size in sizes for entrant in sized]
    entries += [(entrant, {}) for entrant in entrants if entrant not in sized]  # these have their own size
    return [
        Contender(
            entrant.name,
            entrant.settings(given | size | {"preserve": purpose}),
            bool(request.own.method or entrant.model),
            entrant.count_offered(request)
            if is_open and entrant.count_offered(request) == sizes[0].get("nodes")
            else None,
        )
        for entrant, size in entries
        for purpose in _list_purposes(request, entrant, graph)
    ], notes


def _list_purposes(request: Request, entrant: Entrant, graph: Graph) -> Sequence[str | None]:
    """Lists the purposes to run an entrant with. None is its own default, which for a two-mode graph is `roles`."""
    if "preserve" not in entrant.takes or entrant.makes_groups:
        return [None]
    if request.own.preserve or request.own.method or entrant.model:
        is_spared = request.own.weights and not entrant.model  # then only the models follow their scores
        purposes: Sequence[str | None] = request.own.preserve or [None]
        return [name for name in purposes if not (is_spared and load_purpose(name).follows_scores)]
    return (
        [TYPED_PURPOSE, DEFAULT_PURPOSE]
        if is_two_mode(graph)
        else [None, TYPED_PURPOSE]
        if graph.directed.any()
        else [None]
    )


def shorten_names(paths: Sequence[str]) -> list[str]:
    """Returns the files' names, with their folders only where the names alone would be equal."""
    names = [Path(path).name for path in paths]
    return [name if names.count(name) == 1 else path for name, path in zip(names, paths, strict=True)]


def _list_entrants(request: Request) -> list[Entrant]:
    methods, weights = request.own.method or DEFAULT_METHODS, request.own.weights or ()
    if idle := [name for name in methods if not METHODS[name].options]:
        raise UsageError(f"--method {idle[0]} makes no coarse graph, so it needs --folds or --splits")
    names = shorten_names([item if isinstance(item, str) else f"model {n}" for n, item in enumerate(weights, 1)])
    models = list(map(as_model, weights))
    trained = [Entrant(name, model.config.method, model) for name, model in zip(names, models, strict=True)]
    return [*(Entrant(name, name) for name in methods), *trained]


def _check_effects(options: Sequence[str], entrants: Sequence[Entrant]) -> list[str]:
    notes = []
    for name in options:
        takers = [entrant.name for entrant in entrants if name in entrant.takes]
        if name in MEASURED_BY:
            continue
        if not takers:
            raise refuse_idle_option(PoolOptions.flag(name), name, METHODS)
        if name not in SHOWN_IN_ROWS and any(not (entrant.model or name in entrant.takes) for entrant in entrants):
            notes.append(f"{PoolOptions.flag(name)} applies only to {', '.join(takers)}")
    return notes


def _list_sizes(request: Request, models: Sequence[Model]) -> list[dict[str, Any]]:
    """Lists the size options to compare at. By default there is one: a soft model's, or else the first model's."""
    free = [model for model in models if not model.config.clusters]
    levels = {"levels": request.pooling.levels or min((model.config.levels for model in free), default=None)}
    if request.own.nodes:
        return [{"nodes": nodes, **levels} for nodes in request.own.nodes]
    if request.own.ratio or not models:
        return [{"ratio": ratio, **levels} for ratio in request.own.ratio or [None]]
    if fixed := [model.config.clusters[: request.pooling.levels][-1] for model in models if model.config.clusters]:
        return [{"nodes": fixed[0], **levels}]
    own = Settings.of(PoolOptions(weights=models[0]))
    return [{"ratio": own.ratio, "nodes": own.nodes or None, **levels}]


def find_reason_to_skip(method: str, graph: Graph, keeps: list[Keep]) -> str | None:
    """Says why a method would make too many edges, or returns None. `keeps` has each level's size."""
    edges = _estimate_edges(graph, keeps)
    if edges <= FREE_EDGES + EDGES_PER_EDGE * graph.edge_count:
        return None
    return f"it would make about {edges:,.0f} edges around this graph's hubs; --method {method} runs it anyway"


def _estimate_edges(graph: Graph, keeps: list[Keep]) -> float:
    """Estimates the edges of the densest level, if random nodes are kept and those in a local set are all linked."""
    members, sizes, most = np.diff(link_nodes(graph).indptr) + 1.0, graph.sizes, 0.0
    pairs = sum_by(graph.node_graph, members * (members - 1) / 2, graph.graph_count)
    for keep in keeps:
        kept = keep.counts(sizes)
        edges = np.minimum(pairs * divide(kept, sizes) ** 2, kept * (kept - 1.0) / 2)
        sizes, pairs, most = kept, divide(2 * edges**2, kept), max(most, edges.sum())
    return most
