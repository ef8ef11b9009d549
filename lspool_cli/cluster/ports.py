"""A graph that keeps its directions and relations apart, and two ways to tell which of its nodes link alike.

`embed_nodes` gives points that are near for such nodes. `Overlap` measures what a merge loses from the two nodes' own
edges, for clusters that are too many to have a block model's table.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lspool_cli.cluster.adjacency import Adjacency, contract, link_pairs, ones
from lspool_cli.cluster.points import Ward, as_points
from lspool_cli.core.arrays import Floats, Index, divide, inverse_of, owners_of, reduce_runs, stable_order, sum_by
from lspool_cli.graph.assignment import Partition
from lspool_cli.kernels import blocks, signals

DIMENSIONS = 32  # of a node's point, over all its ports: more tell more roles apart, in more time and memory
ITERATIONS = 6  # of the subspace: more take longer, and fewer leave more noise in the points
DAMPING = 0.5  # of the mean degree, added to each; without it, the singular vectors describe only dangling twigs


@dataclass(frozen=True)
class Ports:
    """Each node has one port for each relation, or in a directed graph two: one that edges leave, one that they enter.

    Node i's ports are numbered from i · width, and each edge links the ports at its two ends.
    """

    links: Adjacency  # between ports
    loops: Floats  # each port's weight to its own node
    width: int
    is_directed: bool
    edge_count: int
    direction: float  # how much it counts, from 0 to 1, that a cluster tells whether an edge leaves or enters it

    @property
    def size(self) -> int:
        """The number of nodes."""
        return self.links.size // self.width

    @cached_property
    def degree(self) -> Floats:
        """Of each port, in double precision."""
        return self.loops + self.links.degrees()

    @cached_property
    def margins(self) -> Floats:
        return self.list_margins(self.degree)

    @property
    def strength(self) -> Floats:
        """Of each node."""
        return self.margins[:, -1]

    @property
    def emphasis(self) -> Floats:
        """How much each margin counts."""
        return np.array([1 - self.direction, 1 - self.direction, self.direction] if self.is_directed else [1.0])

    @cached_property
    def arrays(self) -> blocks.PortGraph:
        """As the kernels take the graph."""
        return blocks.PortGraph(*self.links, self.loops, self.margins, self.emphasis, self.width, int(self.is_directed))

    def list_margins(self, degree: Floats) -> Floats:
        """From the ports' degrees, a row for each node or cluster: its weight out and in, if directed, and in all."""
        rows = degree.reshape(-1, self.width)
        ways = [rows[:, way::2].sum(axis=1) for way in range(2 * self.is_directed)]
        return np.column_stack([*ways, rows.sum(axis=1)])

    def number_ports(self, cluster: Index) -> Index:
        """The number that each port has when each cluster is one node."""
        return (cluster[:, None] * self.width + np.arange(self.width)).astype(np.int32).ravel()

    def contract(self, step: Partition) -> "Ports":
        """Each of the step's clusters as one node. In a directed graph, the edges inside it stay links."""
        joint, count = self.number_ports(step.cluster), len(step.centres) * self.width
        links = contract(self.links, joint, count)
        return replace(self, links=links, loops=(sum_by(joint, self.degree, count) - links.degrees()).clip(0))

    @cached_property
    def mean_weight(self) -> float:
        return float(self.degree.sum()) / (2 * max(self.edge_count, 1)) or 1.0


def embed_nodes(ports: Ports, seed: int) -> Floats:
    """Each node's rows in the leading singular vectors of the normalised adjacency, scaled to length 1."""
    degree, dimensions = ports.degree, max(DIMENSIONS // ports.width // 8, 1) * 8
    scale = ((degree + DAMPING * degree.sum() / np.count_nonzero(degree)) ** -0.5).astype(np.float32)[:, None]
    vectors = np.random.default_rng(seed).standard_normal((ports.links.size, dimensions), np.float32)
    for _ in range(ITERATIONS):
        for way in range(ports.width):
            vectors[way :: ports.width] = _orthonormalise(vectors[way :: ports.width])
        vectors *= scale
        vectors = _sum_neighbours(ports, vectors)
        vectors *= scale
    vectors = divide(vectors, np.linalg.norm(vectors, axis=1, keepdims=True)).reshape(ports.size, ports.width, -1)
    vectors *= np.sqrt(degree.reshape(-1, ports.width) / ports.strength[:, None])[..., None]
    return as_points(vectors.reshape(ports.size, -1))


def _orthonormalise(vectors: Floats) -> Floats:
    """Directions that hold only rounding become 0."""
    squares, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    lengths = np.sqrt(np.where(squares > 1e-5 * squares[-1], squares, 0))
    return vectors @ divide(axes, lengths).astype(np.float32)


def _sum_neighbours(ports: Ports, vectors: Floats) -> Floats:
    """AX, as DX − LX. Loops count as links to the same port."""
    links, sums = ports.links, np.empty_like(vectors)

    def fill(rows: slice) -> None:
        signals.apply_laplacian(*links, vectors, rows.start, rows.stop, sums[rows])
        sums[rows] = ports.degree[rows, None].astype(np.float32) * vectors[rows] - sums[rows]

    links.for_blocks(fill, vectors.shape[1])
    return sums


@dataclass(frozen=True)
class Overlap(Ward):
    """The points only suggest candidates. A merge costs the less, the more neighbours the two nodes share."""

    ports: Ports

    @cached_property
    def losses(self) -> Floats:
        """The kernel measures each pair at just one of its two arcs, and the other gets a copy."""
        (indptr, indices, _), ports = self.candidates, self.ports
        losses, graph = np.zeros(len(indices), np.float32), ports.arrays

        def measure(rows: slice) -> None:
            blocks.measure_overlaps(graph, indptr, indices, rows.start, rows.stop, np.zeros(ports.links.size), losses)

        self.candidates.for_blocks(measure, 1)
        by_target = stable_order(indices)
        losses[by_target] += losses[by_target[stable_order(owners_of(indptr)[by_target])]]
        return losses

    def merge_costs(self, rows: slice) -> Floats:
        return self.losses[self.candidates.span(rows)]

    def contract(self, step: Partition) -> "Overlap":
        ward = super().contract(step)
        return Overlap(ward.candidates, ward.pace, ward.points, ward.mass, self.ports.contract(step))


def pair_siblings(ports: Ports) -> Adjacency:
    """Pairs each node with another that shares its quietest neighbour, which an embedding is too coarse to see."""
    indptr, indices, _ = ports.links
    lengths = np.diff(indptr)
    linked, rank = np.flatnonzero(lengths), inverse_of(stable_order(lengths))
    shared = reduce_runs(np.minimum, rank.take(indices), indptr)[linked]
    order = stable_order(shared)
    node, is_pair = linked[order] // ports.width, np.diff(shared[order]) == 0
    return link_pairs(node[:-1][is_pair], node[1:][is_pair], ones(int(is_pair.sum())), ports.size)
