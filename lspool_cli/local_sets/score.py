"""Score (LSSMP): scoreᵢ = tanh(w·elu([f1, f2, f3]))."""

from typing import NamedTuple

from lspool_cli.local_sets.ops import Ops
from lspool_cli.local_sets.structure import Array, Matrix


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
