"""Local Set Pooling. A node's local set is itself and its neighbours. Training and `pool -w` both run these four rules.

- Score (LSSMP): scoreᵢ = tanh(w·elu([f1, f2, f3])).
- Select: the k highest scores are kept. `cover` has the other selection.
- Collapse (LSCMP): x′ᵢ = Σ scoreⱼ·xⱼ over j in the set of kept node i.
- Connect: two kept nodes are linked when their local sets share a node.
"""

from dataclasses import dataclass
from typing import NamedTuple

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index, offsets_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.assignment import Assignment, Partition
from lspool_cli.graph.quotas import Keep
from lspool_cli.nn.cover import find_quotas, select_cover
from lspool_cli.nn.ops import HOST, Array, IndexOps, Matrix, Ops
from lspool_cli.nn.views import Topology


class Vectors(NamedTuple):
    w1: Array
    w2: Array
    w3: Array | None  # None without edge features, and then w has two entries
    w: Array


class Scores(NamedTuple):
    terms: Array  # nodes × 2 or 3
    raw: Array  # before tanh, which saturates: this is what ranks the nodes
    score: Array


def lssmp(ops: Ops, x: Array, adjacency: Matrix, edge_mean: Array | None, vectors: Vectors) -> Scores:
    """Scores the nodes from f1 = w1·xᵢ, f2 = w2·max |xⱼ − xᵢ| and f3 = w3·mean eᵢⱼ, over j ∈ N(i).

    `edge_mean` holds each node's mean eᵢⱼ.
    """
    terms = [(x * vectors.w1).sum(-1), (ops.largest_gap(adjacency, x) * vectors.w2).sum(-1)]
    if vectors.w3 is not None:
        terms.append((edge_mean * vectors.w3).sum(-1))
    return scores_of(ops, ops.library.stack(terms, -1), vectors.w)


def scores_of(ops: Ops, terms: Array, w: Array) -> Scores:
    raw = (ops.elu(terms) * w).sum(-1)
    return Scores(terms, raw, ops.library.tanh(raw))


@dataclass(frozen=True)
class Selection:
    centres: Array  # the kept nodes, in their input order
    sets: Matrix  # kept nodes × nodes: what each one collapses


def best_first(raw: Array, structure: IndexOps = HOST) -> Array:
    """Orders the nodes from the highest score down. Ties go to the earlier node."""
    return structure.stable_order(0.0 - raw)


def select_top(topology: Topology, raw: Array, counts: Index) -> Selection:
    """Keeps the `counts` highest-scoring nodes of each graph."""
    structure = topology.structure
    order = best_first(raw, structure)
    graph, is_kept = topology.graph[order], structure.full(len(raw), False, "bool")
    is_kept[order] = structure.place_in_group(graph) < structure.put(counts)[graph]
    kept = structure.nonzero(is_kept)
    return Selection(kept, topology.local_sets[kept])


def assign_shares(topology: Topology, selection: Selection) -> tuple[Matrix, Array]:
    """Returns the nodes × kept nodes shares, and a mask of the nodes that no kept node's local set holds.

    A kept node belongs to itself, any other to the local sets that hold it, or else to the nearest kept node.
    """
    structure, kept = topology.structure, selection.centres
    held = structure.transpose(selection.sets)
    node, holders = structure.rows_of(held), structure.cast(structure.lengths(held), "float64")
    is_kept, outside = structure.marks(kept, len(holders)), holders == 0
    share = structure.library.where(is_kept[node], kept[held.indices] == node, 1 / holders[node])
    nearest = structure.nearest(topology.adjacency, kept) if outside.any() else structure.full(len(holders), 0, "index")
    attached = structure.cast(outside & (nearest >= 0), "float64")
    return structure.with_values(held, share) + structure.one_hot(nearest.clip(0), len(kept), attached), outside


def lscmp(ops: Ops, x: Array, score: Array, sets: Matrix) -> Array:
    return ops.product(sets, score[:, None] * x)


def normalise_sums(ops: Ops, sums: Array, sets: Matrix, coarse: Matrix) -> Array:
    """x′ᵢ / (|set of i| · √(1 + d′ᵢ)), where d′ᵢ counts the neighbours of i in the `coarse` adjacency.

    The first factor turns the sum into a mean. The second offsets the edges that Connect adds, over which the next
    convolution sums. Without them, a network that has no normalisation layers grows its activations in every block.
    """
    members, neighbours = (ops.constant(ops.structure.lengths(matrix)) for matrix in (sets, coarse))
    return sums / (members * (1 + neighbours) ** 0.5)[:, None]


def count_overlaps(topology: Topology, selection: Selection, counts: Index) -> Matrix:
    """Counts the nodes that each two local sets share. `counts` is how many nodes each graph kept."""
    structure, sets = topology.structure, selection.sets
    held = structure.transpose(sets)
    if (counts**2).sum() / 2 > limits.OVERLAP_EDGES:
        reached = structure.sum_by(structure.rows_of(sets), structure.lengths(held)[sets.indices] - 1, sets.shape[0])
        others = structure.put(counts - 1)[topology.graph[selection.centres]]
        if (bound := float(structure.library.minimum(reached, others).sum()) / 2) > limits.OVERLAP_EDGES:
            raise LspoolError(
                f"lspool could make {bound:,.0f} edges around this graph's hubs, past the limit of "
                f"{limits.OVERLAP_EDGES:,}; use --method lspool-cover"
            )
    return structure.off_diagonal(sets @ held)


class Pooled(NamedTuple):
    x: Array
    topology: Topology
    scores: Scores
    selection: Selection
    cluster: Array | None  # each node's, under a cover
    before: Topology

    def shares(self) -> Matrix:
        """Returns the input nodes × pooled nodes matrix of shares."""
        if self.cluster is None:
            return assign_shares(self.before, self.selection)[0]
        return self.before.structure.one_hot(self.cluster, len(self.selection.centres))

    def assignment(self) -> Assignment:
        if self.cluster is not None:
            return Assignment.of_partition(self.cluster, self.selection.centres)
        shares, outside = assign_shares(self.before, self.selection)
        return Assignment.of_shares(shares, self.selection.centres, outside)


def pool_layer(
    ops: Ops, x: Array, topology: Topology, scores: Scores, keep: Keep, cover: bool, piece: Array | None = None
) -> Pooled:
    """Runs Select, Collapse and Connect on scored nodes.

    `piece` numbers the connected pieces that a cover must keep apart. By default they are the components.
    """
    raw, counts, structure = ops.detach(scores.raw), keep.counts(topology.sizes), topology.structure
    if cover:
        piece = structure.components(topology.adjacency) if piece is None else piece
        quota = find_quotas(piece, topology, keep)
        partition = select_cover(topology.adjacency, piece, quota, best_first(raw, structure), structure)
        return pool_partition(ops, x, topology, scores, partition)
    selection = select_top(topology, raw, counts)
    coarse = Topology(count_overlaps(topology, selection, counts), offsets_of(counts), structure)
    return Pooled(lscmp(ops, x, scores.score, selection.sets), coarse, scores, selection, None, topology)


def pool_partition(ops: Ops, x: Array, topology: Topology, scores: Scores, partition: Partition) -> Pooled:
    """Runs Collapse and Connect for disjoint clusters, however they were chosen."""
    structure, cluster, centres = topology.structure, partition.cluster, partition.centres
    selection = Selection(centres, structure.transpose(structure.one_hot(cluster, len(centres))))
    counts = structure.get(structure.count_by(topology.graph[centres], len(topology.sizes)))
    coarse = Topology(structure.contract(topology.adjacency, cluster, len(centres)), offsets_of(counts), structure)
    return Pooled(lscmp(ops, x, scores.score, selection.sets), coarse, scores, selection, cluster, topology)
