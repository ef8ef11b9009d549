"""Everything that the built-in scorer works out about a graph, behind the input's own node numbers."""

from functools import cached_property

import numpy as np
from scipy.sparse import csgraph

from lspool_cli.core.arrays import (
    Floats,
    Index,
    count_by,
    divide,
    inverse_of,
    offsets_of,
    reduce_runs,
    stable_order,
    sum_by,
    taken,
)
from lspool_cli.core.threads import by_rows, in_parallel, row_runs
from lspool_cli.graph.adjacency import components, pattern, restrict, symmetric
from lspool_cli.graph.csr import Csr, one_hot
from lspool_cli.graph.graph import Graph
from lspool_cli.local_sets.builtin.effort import Effort
from lspool_cli.local_sets.builtin.energy import Energy, energies
from lspool_cli.local_sets.builtin.signals import Signals, low_signals
from lspool_cli.local_sets.builtin.smoothing import Laplacian
from lspool_cli.local_sets.builtin.spectral import LEAST_STRENGTH, Reweighting, scaled
from lspool_cli.local_sets.cover import Partition, pieces_of
from lspool_cli.local_sets.ops import NUMPY
from lspool_cli.local_sets.preserve.cheapest import affinities
from lspool_cli.local_sets.preserve.problem import Problem
from lspool_cli.local_sets.score import Scores, scores_of

REORDER_NODES = 20_000
FEATURE_ENERGY = 4  # the attributes' energy, as a multiple of the signals'
W3, W = -1.0, np.array([1.5])  # LSSMP's weights for the affinity; there are no node features for f1 and f2


class Scorer:
    """Works in single precision, on nodes ordered by component and, in a large graph, breadth first for the cache."""

    def __init__(self, graph: Graph, weight: Floats, mass: Floats, effort: Effort, seed: int) -> None:
        self.graph, self.effort, self.seed = graph, effort, seed
        strength = weight if weight.min(initial=0) >= 0 else np.abs(weight)
        self.unit = reduce_runs(np.maximum, strength, graph.edge_offsets)
        adjacency = self._unordered(strength)
        is_large = graph.graph_count == 1 and graph.node_count > REORDER_NODES
        self.order, self.component = _breadth_first(adjacency) if is_large else _by_component(components(adjacency))
        if is_large or (self.order[1:] < self.order[:-1]).any():
            adjacency = restrict(adjacency, self.order)
        self.laplacian, self.sizes = Laplacian(adjacency), count_by(self.component)
        self.mass = taken(mass.astype(np.float32), self.order)

    def _unordered(self, strength: Floats) -> Csr:
        graph = self.graph
        return symmetric(graph.source, graph.target, scaled(strength, self.unit, graph.edge_offsets), graph.node_count)

    @property
    def adjacency(self) -> Csr:
        return self.laplacian.adjacency

    @cached_property
    def place(self) -> Index:
        return inverse_of(self.order)

    @property
    def components(self) -> Index:
        return self.component if len(self.sizes) == 1 else taken(self.component, self.place)

    @cached_property
    def signals(self) -> Signals:
        """Each is scaled by its emphasis."""
        signals = low_signals(self.laplacian, self.mass, self.sizes, self.effort, self.seed)
        values, emphasis = signals.values, self.effort.emphasis
        in_parallel(lambda rows: np.multiply(values[rows], emphasis, out=values[rows]), row_runs(len(values)))
        return signals

    @cached_property
    def energy(self) -> Floats:
        return energies(self.adjacency, self.signals.values)

    def cost(self, features: Floats | None) -> Energy:
        """From here on, `energy` is right only once the cost has been asked about every arc."""
        if features is not None:
            features = features[self.order]
            own, other = (np.bincount(self.component, e) for e in (self.energy, energies(self.adjacency, features)))
            features *= np.sqrt(divide(FEATURE_ENERGY * own, other))[self.component, None]
        self.energy = np.empty(len(self.order), np.float32)
        return Energy(
            self.laplacian.degree, self.mass, self.signals, self.component, features, self.effort, self.energy
        )

    def scores(self, features: Floats | None) -> Scores:
        problem = Problem(self.adjacency, self.component, self.sizes, self.mass)
        return affinity_scores(affinities(problem, self.cost(features))[0].take(self.place), self.graph)

    def released(self) -> Csr:
        """Hands over the adjacency, so that the first round can free it. Of the rest, only `reweighting` works on."""
        adjacency = self.adjacency
        del self.laplacian
        return adjacency

    def restored(self, partition: Partition) -> Partition:
        """A partition of the ordered nodes, for the input's own numbers."""
        return Partition.of(taken(taken(taken(self.order, partition.centres), partition.cluster), self.place))

    def matrix_of(self, values: Floats) -> Csr:
        """Other non-negative values of the edges, in the adjacency's pattern and units."""
        return restrict(self._unordered(values), self.order)

    def scaled_at_nodes(self, values: Floats) -> Floats:
        """Sums of weights at the nodes, in the adjacency's order and units."""
        owner = self.graph.node_graph  # the order keeps each graph's nodes in their stretch

        def block(rows: slice) -> Floats:
            return np.maximum(divide(values.take(self.order[rows]), self.unit.take(owner[rows])), LEAST_STRENGTH)

        return by_rows(block, len(values))

    def reweighting(self, partition: Partition) -> Reweighting:
        """For connected clusters of the input's own nodes."""
        count, places = len(partition.centres), taken(self.place, partition.centres)
        local = Partition.of(taken(taken(places, partition.cluster), self.order))
        component = pieces_of(self.component, local.centres, len(self.sizes))
        mass = sum_by(local.cluster, self.mass, count).astype(np.float32)
        if count == len(self.order):  # no signals are needed
            means, energy = None, mass
        else:
            average = one_hot(local.cluster, count, self.mass / taken(mass, local.cluster)).T
            means = Signals(average @ self.signals.values, self.signals.eigenvalues)
            energy = sum_by(local.cluster, self.energy, count)
        owner = self.graph.node_graph[self.order[offsets_of(self.sizes)[:-1]]]
        return Reweighting(
            number=taken(local.cluster, places),
            means=means,
            energy=energy,
            mass=mass,
            component=component,
            intact=count_by(component) == self.sizes,
            components=np.bincount(owner, minlength=self.graph.graph_count),
            unit=self.unit,
            effort=self.effort,
        )


def affinity_scores(means: Floats, graph: Graph) -> Scores:
    """LSSMP on the mean affinity, as a compressed standard score of its logarithm within each graph."""
    owner, linked = graph.node_graph, means > 0
    count = sum_by(owner, linked, 0)
    logs = by_rows(lambda rows: np.log(np.where(linked[rows], means[rows].astype(np.float64), 1)), len(means))
    centre = divide(sum_by(owner, logs, 0), count)

    def level(rows: slice) -> Floats:
        return (logs[rows] - centre.take(owner[rows])) * linked[rows]

    spread = np.sqrt(divide(sum_by(owner, by_rows(lambda rows: level(rows) ** 2, len(means)), 0), count)) + 1e-3
    scores = Scores(np.zeros((3, len(means))).T, np.empty(len(means)), np.empty(len(means)))

    def block(rows: slice) -> None:
        term = W3 * np.arcsinh(level(rows) / spread.take(owner[rows])) + 0.0  # no −0.0
        scores.terms[rows, 2:], scores.raw[rows], scores.score[rows] = scores_of(NUMPY, term[:, None], W)

    in_parallel(block, row_runs(len(means)))
    return scores


def _by_component(component: Index) -> tuple[Index, Index]:
    """An order of the nodes, and the component of each in turn."""
    order = stable_order(component).astype(np.int32)
    return order, component.take(order)


def _breadth_first(adjacency: Csr) -> tuple[Index, Index]:
    """The same, with the busiest node's component in breadth-first order, and then the others from the largest down."""
    busiest, count = np.diff(adjacency.indptr).argmax(), adjacency.shape[0]
    reached = csgraph.breadth_first_order(pattern(adjacency), busiest, return_predecessors=False)
    component = np.zeros(count, np.int32)
    if len(reached) == count:
        return reached, component
    is_missed = np.ones(count, bool)
    is_missed[reached] = False
    missed = np.flatnonzero(is_missed).astype(np.int32)
    own = components(restrict(adjacency, missed))
    rank = inverse_of(np.argsort(-np.bincount(own), kind="stable"))
    order, component[len(reached) :] = _by_component(1 + rank.take(own))
    return np.concatenate([reached, missed.take(order)]), component
