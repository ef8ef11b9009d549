"""How well a coarse graph stands for its original. A measure that does not apply is None."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csgraph

from lspool_cli.cluster.routes import cheapest_arcs
from lspool_cli.coarsen.preparing import match_options
from lspool_cli.coarsen.summary import component_count, weight_inside
from lspool_cli.comparing.clusters import agreement, bits_kept, largest_share, modularity, orient_sides, purity
from lspool_cli.comparing.eigenvalues import eigenvalue_error, smallest_eigenvalues
from lspool_cli.core.arrays import Floats, Index, divide, offsets_of, run_starts
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.core.threads import SERIAL_BLAS, in_background
from lspool_cli.graph.assignment import Assignment, largest_in_rows
from lspool_cli.graph.columns import as_numbers, find
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import SPECTRAL, Role, edge_roles, node_label, node_roles
from lspool_cli.graph.sparse import components, restrict
from lspool_cli.graph.sums import mass_of, spectral_of
from lspool_cli.nn.features import STRUCTURAL, fit_schema
from lspool_cli.nn.views import Topology
from lspool_cli.options.pooling import PoolOptions

GROUPING_NAMES = ("label", "class", "community", "category", "group")

MOST_ENDS, FEWEST_ENDS = 200, 16  # trips run from each of this many random nodes to each of as many others
SEARCH_WORK = 10_000_000  # ends × (nodes + arcs): a few seconds for each contender


class Spectra(NamedTuple):
    """The smallest eigenvalues of a graph, or of a dataset's first, for plotting."""

    original: list[float]
    weight: list[float]
    spectral_weight: list[float] | None


@dataclass(frozen=True, kw_only=True)
class Measures:
    """docs/comparing.md defines them."""

    nodes: int | None = None
    edges: int | None = None
    coverage: float | None = None
    components: int | None = None
    weight_inside: float | None = None
    largest_share: float | None = None
    modularity: float | None = None
    bits_kept: float | None = None
    purity: float | None = None
    nmi: float | None = None
    eigenvalue_error: float | None = None
    spectral_weight_error: float | None = None
    feature_error: float | None = None
    detour: float | None = None
    lost_trips: float | None = None
    spectra: Spectra | None = field(default=None, repr=False)


class Judge:
    """Measures coarsenings of one graph or dataset, and works out the original's side only once."""

    def __init__(self, graph: Graph, eigenvalues: int, options: PoolOptions) -> None:
        options = match_options(graph, options)
        target = options.target
        if target is not None and target not in graph.node_data:
            raise LspoolError(f"--target {target} is not a node attribute; there are {list_names(graph.node_data)}")
        self.graph, self.eigenvalues, self.feature_names = graph, eigenvalues, options.features or ()
        self.label = target or _likely_label(graph)
        self.topology, self.oriented = Topology.of(graph), orient_sides(graph)
        self.component = components(self.topology.adjacency)
        self.component_count = int(self.component.max(initial=-1)) + 1
        self.trips = random_trips(graph, options.distance_column)
        self.cost = self.trips.cost if self.trips else None

    @cached_property
    def largest(self) -> Index:
        """The nodes of each graph's largest component."""
        size, owner = np.bincount(self.component), np.empty(self.component.max(initial=-1) + 1, np.int64)
        owner[self.component] = self.graph.node_graph
        order = np.lexsort((-size, owner))
        return np.flatnonzero(np.isin(self.component, order[run_starts(owner[order])]))

    @cached_property
    def spectra(self) -> list[Floats]:
        return self._spectra(self.graph, self.topology, self.largest)

    def _spectra(self, graph: Graph, topology: Topology, nodes: Index) -> list[Floats]:
        """Of each graph, cut down to `nodes`."""
        adjacency = topology.adjacency if len(nodes) == graph.node_count else restrict(topology.adjacency, nodes)
        mass = mass_of(graph)[nodes].astype(np.float64)
        if graph.graph_count == 1:  # a slice would copy the matrix
            return [smallest_eigenvalues(adjacency, mass, self.eigenvalues)]
        offsets = offsets_of(np.bincount(graph.node_graph[nodes], minlength=graph.graph_count)).tolist()
        spans = map(slice, offsets, offsets[1:])
        return [smallest_eigenvalues(adjacency[span, span], mass[span], self.eigenvalues) for span in spans]

    def _spectral_error(self, coarse: Graph, clusters: Index) -> tuple[float | None, list[float]]:
        spectra = self._spectra(coarse, Topology.of(coarse), clusters)
        errors = [
            error for pair in zip(self.spectra, spectra, strict=True) if (error := eigenvalue_error(*pair)) is not None
        ]
        return (float(np.mean(errors)) if errors else None), spectra[0].tolist()

    @cached_property
    def features(self) -> Floats | None:
        """The named node attributes, or those that a model may see, standardised. The label is never one."""
        graph, named = self.graph, [name for name in self.feature_names if name != self.label]
        roles = node_roles(graph, self.label)
        wanted = named or [name for name, role in roles.items() if role.is_input]
        if not wanted:
            return None
        schema = fit_schema(graph, self.topology, named, self.label, np.ones(graph.node_count, bool))
        kept = tuple(item for item in schema.node if (STRUCTURAL if item.kind == STRUCTURAL else item.name) in wanted)
        x, _ = replace(schema, node=kept, edge=()).matrices(graph, self.topology)
        return x - x.mean(axis=0) if x.size and np.ptp(x, axis=0).any() else None

    def measure(self, assignment: Assignment, coarse: Graph) -> Measures:
        with SERIAL_BLAS:
            spectral = in_background(lambda: self._measure_spectrum(assignment, coarse), self.graph.edge_count)
            others, (error, reweighted, spectra) = self._measure_clusters(assignment, coarse), spectral.result()
        return replace(others, eigenvalue_error=error, spectral_weight_error=reweighted, spectra=spectra)

    def _measure_spectrum(self, assignment: Assignment, coarse: Graph) -> tuple[float | None, float | None, Spectra]:
        """The error in the eigenvalues by the summed weights, the error by `spectral_weight`, and the eigenvalues."""
        clusters = np.flatnonzero(np.bincount(assignment.shares[self.largest].indices))
        error, spectrum = self._spectral_error(coarse, clusters)
        reweighted, fitted = None, None
        if SPECTRAL in coarse.edge_data:
            reweighted, fitted = self._spectral_error(replace(coarse, weight=spectral_of(coarse)), clusters)
        return error, reweighted, Spectra(self.spectra[0].tolist(), spectrum, fitted)

    def _measure_clusters(self, assignment: Assignment, coarse: Graph) -> Measures:
        """All but the measures of the spectrum."""
        graph, shares = self.graph, assignment.shares
        detour = TripErrors(None, None)
        if self.trips and assignment.centres is not None and coarse.node_count:
            detour = self.trips.detour(largest_in_rows(shares), assignment.centres, coarse)
        return Measures(
            nodes=coarse.node_count,
            edges=coarse.edge_count,
            coverage=assignment.coverage,
            components=component_count(coarse),
            weight_inside=weight_inside(graph, assignment),
            largest_share=largest_share(graph, shares, mass_of(graph)),
            modularity=modularity(self.oriented, shares),
            bits_kept=bits_kept(self.oriented, shares),
            purity=purity(graph.node_data[self.label], shares) if self.label else None,
            nmi=agreement(graph.node_data[self.label], shares) if self.label else None,
            feature_error=self._feature_error(assignment),
            detour=detour.mean,
            lost_trips=detour.lost,
        )

    def _feature_error(self, assignment: Assignment) -> float | None:
        """‖X − SX̄‖ / ‖X‖, where X̄ holds the clusters' means."""
        if self.features is None:
            return None
        shares = assignment.shares
        means = divide(shares.T @ self.features, shares.sum(axis=0)[:, None])
        return float(np.linalg.norm(self.features - shares @ means) / np.linalg.norm(self.features))


def _likely_label(graph: Graph) -> str | None:
    """The nodes' label; or else a feature with a grouping's name, or the text with the fewest values."""
    columns, roles = graph.node_data, node_roles(graph)
    counts = {
        name: columns[name].drop_nulls().n_unique() for name in roles if roles[name] in (Role.LABEL, Role.FEATURE)
    }
    shared = [name for name, count in counts.items() if 1 < count <= columns[name].count() / 2]
    if (label := node_label(graph)) in shared:
        return label
    text = [name for name in shared if as_numbers(columns[name]) is None]
    whole = [name for name in shared if not columns[name].dtype.is_float()]
    return find(whole, *GROUPING_NAMES) or min(text, key=counts.__getitem__, default=None)


class TripErrors(NamedTuple):
    mean: float | None  # of the trips that both graphs allow
    lost: float | None  # the share of the real trips that the coarse graph does not allow


def _costs_of(graph: Graph, name: str) -> Floats | None:
    """An edge attribute as costs of travel, unless some are missing or negative."""
    numbers = as_numbers(graph.edge_data[name]) if name in graph.edge_data else None
    costs = None if numbers is None else numbers.cast(pl.Float64).to_numpy()
    return costs if costs is not None and (costs >= 0).all() else None


class Trips:
    """Random trips in a graph, or in the largest of a dataset. They are the same for every contender."""

    def __init__(self, graph: Graph, cost: str, costs: Floats) -> None:
        self.cost, self.roads, largest = cost, cheapest_arcs(graph, costs), graph.sizes.argmax()
        count = int(np.clip(SEARCH_WORK // (graph.node_count + self.roads.nnz), FEWEST_ENDS, MOST_ENDS))
        self.start, self.end = graph.node_offsets[largest] + np.random.default_rng(0).integers(
            graph.sizes[largest], size=(2, count)
        )
        self.from_start = csgraph.dijkstra(self.roads, indices=self.start)

    def detour(self, cluster: Index, centres: Index, coarse: Graph) -> TripErrors:
        """A trip goes to its cluster's centre, over the coarse graph, and from the last centre to its end."""
        first, last, costs = cluster[self.start], cluster[self.end], _costs_of(coarse, self.cost)
        if costs is None:
            return TripErrors(None, None)
        trips = np.arange(len(first))
        there = np.where(first < 0, np.inf, self.from_start[trips, centres[first]])
        back = np.where(last < 0, np.inf, csgraph.dijkstra(self.roads, indices=centres[last])[trips, self.end])
        between = csgraph.dijkstra(cheapest_arcs(coarse, costs), indices=first.clip(0))[:, last]
        real, routed = self.from_start[:, self.end], there[:, None] + between + back
        counted = (first[:, None] != last) & np.isfinite(real) & (real > 0)
        driven = counted & np.isfinite(routed)
        mean = float(np.mean(routed[driven] / real[driven]) - 1) if driven.any() else None
        return TripErrors(mean, float(1 - driven.sum() / counted.sum()) if counted.any() else None)


def random_trips(graph: Graph, distance_columns: Sequence[str] | None) -> Trips | None:
    """By the first named cost of travel, or else the first that every edge has."""
    names = [name for name, role in edge_roles(graph).items() if role == Role.COST]
    for name in distance_columns[:1] if distance_columns else names:
        if graph.edge_count and (costs := _costs_of(graph, name)) is not None:
            return Trips(graph, name, costs)
    return None
