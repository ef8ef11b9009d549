"""Everything that the built-in scorer works out about a graph, behind the input's own node numbers."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from lspool_cli.core.arrays import (
    Csr,
    Floats,
    Index,
    divide,
    inverse_of,
    one_hot,
    reduce_runs,
    stable_order,
    sum_by,
)
from lspool_cli.core.graph import Graph
from lspool_cli.core.threads import in_parallel, row_runs
from lspool_cli.pooling.adjacency import components, pattern, restricted, symmetric
from lspool_cli.pooling.builtin.effort import Effort
from lspool_cli.pooling.builtin.energy import Energy, energies
from lspool_cli.pooling.builtin.signals import Signals, low_signals
from lspool_cli.pooling.builtin.spectral import energy_factors, fitted_factors
from lspool_cli.pooling.cover import Partition
from lspool_cli.pooling.ops import NUMPY
from lspool_cli.pooling.preserve.cheapest import affinities
from lspool_cli.pooling.preserve.problem import Problem
from lspool_cli.pooling.score import Scores, Vectors, lssmp

LEAST_STRENGTH = 1e-9  # of a graph's heaviest edge; this also keeps an edge of weight 0
REORDER_NODES = 20_000
FEATURE_ENERGY = 4  # the attributes' energy, as a multiple of the signals'
VECTORS = Vectors(np.zeros(0), np.zeros(0), np.array([-1.0]), np.array([0, 0, 1.5]))


class Scorer:
    """Works in single precision, on nodes ordered by component and, in a large graph, breadth first for the cache."""

    def __init__(self, graph: Graph, weight: Floats, mass: Floats, effort: Effort, seed: int) -> None:
        self.graph, self.effort, self.seed = graph, effort, seed
        strength = weight if weight.min(initial=0) >= 0 else np.abs(weight)
        self.unit = reduce_runs(np.maximum, strength, graph.edge_offsets)
        adjacency = symmetric(graph.source, graph.target, self._scaled(strength, graph.edge_offsets), graph.node_count)
        self.order: Index = np.arange(graph.node_count, dtype=np.int32)
        connected = False
        if graph.graph_count == 1 and graph.node_count > REORDER_NODES:
            self.order, connected = _breadth_first(adjacency)
            adjacency = restricted(adjacency, self.order)
        component = np.zeros(graph.node_count, np.int32) if connected else components(adjacency)
        if (component[1:] < component[:-1]).any():
            grouped = stable_order(component)
            self.order, adjacency, component = self.order[grouped], restricted(adjacency, grouped), component[grouped]
        self.adjacency, self.component, self.sizes = adjacency, component, np.bincount(component)
        self.place, self.mass = inverse_of(self.order), mass.astype(np.float32).take(self.order)

    def _scaled(self, strength: Floats, edge_offsets: Index) -> Floats:
        unit = self.unit[0] if len(self.unit) == 1 else np.repeat(self.unit, np.diff(edge_offsets))
        scaled = np.divide(strength, unit, out=np.ones(len(strength), np.float32), where=unit != 0)
        return np.maximum(scaled, LEAST_STRENGTH, out=scaled)

    @property
    def components(self) -> Index:
        return self.component.take(self.place)

    @cached_property
    def signals(self) -> Signals:
        """Each is scaled by its emphasis."""
        signals = low_signals(self.adjacency, self.mass, self.sizes, self.effort, self.seed)
        np.multiply(signals.values, self.effort.emphasis, out=signals.values)
        return signals

    @cached_property
    def energy(self) -> Floats:
        return energies(self.adjacency, self.signals.values)

    def cost(self, problem: Problem, features: Floats | None) -> Energy:
        if features is not None:
            features = features[self.order]
            own, other = (np.bincount(self.component, e) for e in (self.energy, energies(self.adjacency, features)))
            features *= np.sqrt(divide(FEATURE_ENERGY * own, other))[self.component, None]
        return Energy(problem, self.signals, self.component, features, self.effort)

    def scores(self, features: Floats | None) -> Scores:
        problem = Problem(self.adjacency, self.component, self.sizes, self.mass)
        return affinity_scores(affinities(problem, self.cost(problem, features))[0].take(self.place), self.graph)

    def release(self) -> None:
        """Gives up the adjacency, once only `spectral_factors` is still to come."""
        self.energy  # noqa: B018  # works it out while it can
        del self.adjacency

    def restored(self, partition: Partition) -> Partition:
        """A partition of the ordered nodes, for the input's own numbers."""
        return Partition.of(self.order.take(partition.centres).take(partition.cluster).take(self.place))

    def matrix_of(self, values: Floats) -> Csr:
        """Other non-negative values of the edges, in the adjacency's pattern and units."""
        graph = self.graph
        scaled = self._scaled(values, graph.edge_offsets)
        return restricted(symmetric(graph.source, graph.target, scaled, graph.node_count), self.order)

    def scaled_at_nodes(self, values: Floats) -> Floats:
        """Sums of weights at the nodes, in the adjacency's order and units."""
        scaled = divide(values, self.unit[self.graph.node_graph]).take(self.order)
        return np.maximum(scaled, LEAST_STRENGTH)

    def spectral_factors(self, partition: Partition, centres: Index, coarse: Graph, strength: Floats) -> Floats:
        """What to multiply each coarse edge by. `strength` is the sum of its fine edges' absolute weights.

        `centres` are the coarse graph's.
        """
        count = len(partition.centres)
        if not coarse.edge_count or count == len(self.order):
            return np.ones(coarse.edge_count)
        local = Partition.of(self.place.take(partition.centres).take(partition.cluster).take(self.order))
        number = local.cluster.take(self.place.take(centres))
        source, target = number.take(coarse.source), number.take(coarse.target)
        mass = sum_by(local.cluster, self.mass, count).astype(np.float32)
        means = one_hot(local.cluster, count, self.mass / mass.take(local.cluster)).T @ self.signals.values
        scaled = self._scaled(strength, coarse.edge_offsets)
        factor = energy_factors(source, target, scaled, means, sum_by(local.cluster, self.energy, count))
        if self.effort.fits:
            sizes, fine = np.bincount(self.component[local.centres]), Signals(means, self.signals.eigenvalues)
            factor = fitted_factors(source, target, scaled, factor, fine, mass, sizes, self.effort)
        intact = np.bincount(self.component[local.centres]) == self.sizes
        factor[intact[self.component[local.centres]].take(source)] = 1
        return factor


def affinity_scores(means: Floats, graph: Graph) -> Scores:
    """LSSMP on the mean affinity, as a compressed standard score of its logarithm within each graph."""
    owner, linked = graph.node_graph, means > 0
    count = np.bincount(owner, linked)
    level = np.log(np.where(linked, means.astype(np.float64), 1))
    level = (level - divide(np.bincount(owner, level), count)[owner]) * linked
    spread = np.sqrt(divide(np.bincount(owner, level**2), count)) + 1e-3
    scores = Scores(np.empty((len(means), 3)), np.empty(len(means)), np.empty(len(means)))

    def block(rows: slice) -> None:
        feature = np.arcsinh(level[rows] / spread[owner[rows]])[:, None]
        nothing = sparse.csr_array((len(feature),) * 2)  # there are no node features to compare along the edges
        for whole, part in zip(scores, lssmp(NUMPY, feature[:, :0], nothing, feature, VECTORS), strict=True):
            whole[rows] = part

    in_parallel(block, row_runs(len(means)))
    return scores


def _breadth_first(adjacency: Csr) -> tuple[Index, bool]:
    """The component of the busiest node in breadth-first order, then any other nodes; and whether there are none."""
    reached = csgraph.breadth_first_order(
        pattern(adjacency), np.diff(adjacency.indptr).argmax(), return_predecessors=False
    )
    missed = np.ones(adjacency.shape[0], bool)
    missed[reached] = False
    return np.concatenate([reached, np.flatnonzero(missed).astype(np.int32)]), not missed.any()
