"""Orders a directed graph so that few edges run backward, and sorts its nodes into layers. Edges point down."""

from typing import NamedTuple

import numpy as np
import scipy

from lspool_cli.cluster.adjacency import LEAST_STRENGTH, Adjacency, list_arcs
from lspool_cli.core.arrays import Floats, Index, Mask, count_by, inverse_of, stable_order, sum_by
from lspool_cli.graph.graph import Graph
from lspool_cli.kernels import orders

MOST_SIFTED, SIFTINGS = 300, 5  # nodes, and passes over them; each move looks at every other node


class Needs(NamedTuple):
    """Directed edges without loops. Each source needs its target."""

    source: Index
    target: Index
    weight: Floats  # positive
    size: int  # how many nodes there are

    @classmethod
    def of(cls, source: Index, target: Index, weight: Floats, size: int) -> "Needs":
        apart = source != target
        strength = np.abs(weight[apart]) / (np.abs(weight).max(initial=0) or 1)
        return cls(source[apart], target[apart], strength.clip(LEAST_STRENGTH), size)

    def select(self, edges: Mask) -> "Needs":
        return Needs(self.source[edges], self.target[edges], self.weight[edges], self.size)

    def between(self, cluster: Index, count: int) -> "Needs":
        ends = self._replace(source=cluster.take(self.source), target=cluster.take(self.target), size=count)
        return ends.select(ends.source != ends.target)

    def list_arcs(self) -> Adjacency:
        """With the signs that `kernels.orders` takes."""
        return list_arcs(self.source, self.target, self.size).weighted(self.weight, -self.weight)

    def mark_backward(self, height: Index) -> Mask:
        return height.take(self.source) < height.take(self.target)

    def raise_users(self, height: Index, values: Index, step: int) -> Index:
        """The least values, from these up, by which each source is `step` above its target, but on a backward edge."""
        edges = np.flatnonzero(~self.mark_backward(height))
        edges, raised = edges[stable_order(height.take(self.target[edges]))], values.astype(np.int32)
        orders.raise_along(self.target[edges].astype(np.int32), self.source[edges].astype(np.int32), step, raised)
        return raised

    def lower_needs(self, height: Index, values: Index) -> Index:
        """The greatest values, from these down, by which no target is above its source, but along a backward edge."""
        return -self._replace(source=self.target, target=self.source).raise_users(self.size - 1 - height, -values, 0)


class Order(NamedTuple):
    height: Index  # each node's place from the bottom
    tangle: Index  # its strongly connected component; only an edge inside one can run backward


def find_order(needs: Needs) -> Order:
    """The tangles are put in order, and then the nodes of each."""
    if not needs.mark_backward(height := _peel_nodes(needs)).any():
        return Order(height, height)
    matrix = scipy.sparse.csr_array((needs.weight, (needs.source, needs.target)), (needs.size, needs.size))
    count, tangle = scipy.sparse.csgraph.connected_components(matrix, connection="strong")
    inner = needs.select(tangle[needs.source] == tangle[needs.target])
    keys = sift_nodes(inner, _peel_nodes(inner)), _peel_nodes(needs.between(tangle, count)).take(tangle)
    return Order(inverse_of(np.lexsort(keys)), tangle)


def _peel_nodes(needs: Needs) -> Index:
    """Each node's place from the bottom. No edge runs backward unless there is a cycle."""
    source, target, weight, size = needs
    counts = count_by(source, size).astype(np.int32), count_by(target, size).astype(np.int32)
    excess = sum_by(target, weight, size) - sum_by(source, weight, size)
    tree = np.tile(np.arange(size, dtype=np.int32), 2)
    for parents in reversed(range(size.bit_length())):  # any child may win while all priorities are equal
        rows = np.arange(2**parents, min(2 ** (parents + 1), size))
        tree[rows] = tree[2 * rows]
    height = np.full(size, -1, np.int32)
    orders.peel_nodes(needs.list_arcs(), orders.Peeling(*counts, excess, np.full(size, -np.inf), tree), height)
    return height


def sift_nodes(needs: Needs, height: Index) -> Index:
    """In a small graph, each node in turn goes to the place where the least weight runs backward."""
    if needs.size > MOST_SIFTED or not needs.mark_backward(height).any():
        return height
    matrix = sum_by(needs.source * needs.size + needs.target, needs.weight, needs.size**2).reshape(needs.size, -1)
    net, order = matrix - matrix.T, np.argsort(height).tolist()
    for _ in range(SIFTINGS):
        before = order.copy()
        for node in before:
            order.pop(place := order.index(node))
            gain = np.append([0], net[node, order].cumsum())
            order.insert(int(gain.argmax()) if gain.max() > gain[place] * (1 + 1e-9) + 1e-12 else place, node)
        if order == before:
            break
    return inverse_of(np.array(order))


def find_layers(graph: Graph) -> Index:
    """Each node's layer: 0 if it needs nothing, and otherwise one above the highest that it needs.

    In a cycle, as little weight as can be found runs from a lower layer to a higher one.
    """
    needs = Needs.of(graph.source, graph.target, graph.weights, graph.node_count)
    height = find_order(needs).height
    is_backward = needs.mark_backward(height)  # such an edge parts the layers of its ends too
    source, target = np.where(is_backward, (needs.target, needs.source), (needs.source, needs.target))
    return needs._replace(source=source, target=target).raise_users(height, np.zeros(needs.size, np.int32), 1)
