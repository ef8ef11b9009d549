"""Predicts each node's class from the training nodes, by the views of the graph that suit them.

Whether a node is like its neighbours differs from graph to graph. A view is the features, averaged over the edges in
one way or not at all. A ridge regression is fitted to each view, and those with the least leave-one-out error predict.
"""

from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from lspool_cli.core.arrays import Floats, Index, divide
from lspool_cli.graph.sparse import Csr

# Chosen by the validation accuracy of GCNs and GraphSAGEs on citation, co-purchase and web graphs.
RESTART, WALK_STEPS = 0.1, 8  # of the personalised PageRank
PENALTIES = 0.3, 1, 3, 10, 30  # as multiples of the mean eigenvalue of XᵀX
VOTING_VIEWS = 2
SHARPNESS = 6  # of the softmax that makes probabilities of the regression's scores
MOST_FITTED = 20_000  # training nodes; a sample of this many predicts as well as all
NARROW = 16  # columns; the length of a row this narrow is part of what it says


class Smoothing(NamedTuple):
    """Two ways of averaging over the edges."""

    mean: Csr  # D⁻¹A, as GraphSAGE does
    spread: Csr  # D^−½ (A + I) D^−½, as a GCN does

    @classmethod
    def of(cls, adjacency: Csr) -> "Smoothing":
        degree = adjacency.sum(axis=1)
        scale = sparse.diags_array((degree + 1) ** -0.5)
        mean = sparse.diags_array(divide(np.ones(len(degree)), degree)) @ adjacency
        spread = scale @ (adjacency + sparse.eye_array(len(degree))) @ scale
        return cls(mean.astype(np.float32).tocsr(), spread.astype(np.float32).tocsr())


class Fit(NamedTuple):
    error: float  # the mean square, with each training node left out in turn
    scores: Floats  # nodes × classes


class Beliefs(NamedTuple):
    probabilities: Floats  # nodes × classes
    view: Floats  # the view that predicted best, with a row for every node of the graph


def normalise(x: Floats) -> Floats:
    """Scales each row to length 1. Narrow rows are scaled together, to that length on average."""
    squares = np.einsum("ij,ij->i", x, x)[:, None]
    return divide(x, np.sqrt(squares if x.shape[1] > NARROW else squares.mean(keepdims=True)))


def smooth(own: Floats, smoothing: Smoothing) -> Floats:
    """Averages the features over the nodes at which a random walk with restarts ends."""
    found = own
    for _ in range(WALK_STEPS):
        found = (1 - RESTART) * (smoothing.spread @ found) + RESTART * own
    return normalise(found)


def list_views(x: Floats, smoothing: Smoothing) -> Iterator[Floats]:
    """Yields the features alone, beside the neighbours' mean, after a GCN's two hops, and averaged widely."""
    yield (own := normalise(x))
    yield normalise(np.hstack([own, normalise(smoothing.mean @ own)]))
    yield normalise(smoothing.spread @ (smoothing.spread @ x))
    yield smooth(own, smoothing)


def predict_classes(x: Floats, smoothing: Smoothing, nodes: Index, label: Index, seed: int) -> Beliefs:
    """Predicts the classes of `nodes`. `label` numbers their classes from 0, and is −1 where the class is unknown."""
    known = np.random.default_rng(seed).permutation(np.flatnonzero(label >= 0))[:MOST_FITTED]
    truth, fits, best = label[known, None] == np.arange(label.max() + 1), list[Fit](), x
    for view in list_views(x, smoothing):
        fit = fit_ridge(view, nodes[known], truth)
        best = view if all(fit.error < other.error for other in fits) else best
        fits = sorted([*fits, fit], key=attrgetter("error"))[:VOTING_VIEWS]
    return Beliefs(special.softmax(SHARPNESS * np.mean([fit.scores[nodes] for fit in fits], axis=0), axis=1), best)


def fit_ridge(x: Floats, known: Index, truth: Floats) -> Fit:
    """Fits the regression from the `known` rows to `truth`, at its best penalty.

    With the hat matrix H, leaving out row i makes its residual (y − Hy)ᵢ / (1 − Hᵢᵢ), so one decomposition serves
    every penalty.
    """
    centre, prior = x[known].mean(axis=0), truth.mean(axis=0)
    inputs, targets = (x[known] - centre).astype(np.float64), truth - prior
    values, axes = np.linalg.eigh(inputs.T @ inputs)
    turned = inputs @ axes
    squares, products = turned**2, turned.T @ targets

    def try_penalty(penalty: float) -> tuple[float, Floats]:
        inverse = 1 / (values + penalty * max(values.mean(), 1e-9))
        weights, leverage = inverse[:, None] * products, squares @ inverse + 1 / len(known)
        residuals = (targets - turned @ weights) / np.maximum(1 - leverage, 1e-9)[:, None]
        return float((residuals**2).sum(axis=1).mean()), axes @ weights

    error, weights = min(map(try_penalty, PENALTIES), key=lambda tried: tried[0])
    return Fit(error, x @ weights.astype(np.float32) + (prior - centre @ weights).astype(np.float32))
