"""The block model's table, moves and merges, against sums over the edges."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import xlogy
from sklearn.metrics import mutual_info_score

from lspool_cli.cluster.adjacency import link_pairs
from lspool_cli.cluster.block_model import BlockModel
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.ports import Overlap, Ports

SIZE, DIRECTION = 14, 0.3
CASES = st.tuples(st.integers(0, 1000), st.booleans(), st.integers(1, 2))


def make(seed, directed, relations):
    """A model of three clusters, and a function that gives any clusters' information, up to a constant."""
    random, ways = np.random.default_rng(seed), 1 + directed
    (source, target), relation = random.integers(SIZE, size=(2, 50)), random.integers(relations, size=50)
    weight, width, is_loop = random.integers(1, 5, 50), ways * relations, source == target
    a, b = source * width + ways * relation, target * width + ways * relation + directed
    loops = sum(np.bincount(port[is_loop], weight[is_loop], SIZE * width) for port in (a, b)).astype(float)
    links = link_pairs(a[~is_loop], b[~is_loop], weight[~is_loop], SIZE * width)
    ports = Ports(links, loops, width, directed, 50, DIRECTION)
    zeros = np.zeros(SIZE, np.int32)
    constraints = Constraints(zeros, np.array([1]), zeros, np.ones(SIZE), zeros > 0)

    def information(cluster):
        cells = np.zeros((relations, SIZE, SIZE))
        np.add.at(cells, (relation, cluster[source], cluster[target]), weight)
        out, into = cells.sum(axis=(0, 2)), cells.sum(axis=(0, 1))
        both, mirrored, out, into, volume = (
            xlogy(x, x).sum() for x in (cells, cells + cells.transpose(0, 2, 1), out, into, out + into)
        )
        return both - (1 - DIRECTION) * (out + into) - DIRECTION * volume if directed else mirrored / 2 - volume

    return BlockModel.of(ports, constraints, np.arange(SIZE) % 3), information


@given(CASES)
def test_moves_end_where_no_single_move_gains(case):
    start, information = make(*case)
    model = start.move_nodes(np.random.default_rng(0), 100)
    assert start.information == pytest.approx(information(start.cluster))
    assert model.information == pytest.approx(information(model.cluster)) and len(set(model.cluster)) == 3
    for node in np.flatnonzero(np.bincount(model.cluster)[model.cluster] > 1):
        for other in range(3):
            assert information(np.where(np.arange(SIZE) == node, other, model.cluster)) < model.information + 1e-4


@given(CASES)
def test_a_merge_is_the_one_that_loses_least(case):
    model, information = make(*case)
    best = max(information(np.where(model.cluster == a, b, model.cluster)) for a, b in ((0, 1), (0, 2), (1, 2)))
    merged = model.merge(0.01)
    assert merged.information == pytest.approx(best) and information(merged.cluster) == pytest.approx(best)


def test_an_overlap_is_the_loss_of_merging_two_unlinked_nodes():
    weights = np.random.default_rng(0).integers(0, 3, (5, 9))
    user, film = np.nonzero(weights)
    ports = Ports(link_pairs(user, 5 + film, weights[user, film], SIZE), np.zeros(SIZE), 1, False, len(user), 0)
    pairs = link_pairs(*np.triu_indices(5, 1), np.ones(10), SIZE)
    costs = Overlap(pairs, 0.1, None, None, ports).merge_costs(pairs.all_rows)
    for a, b, cost in zip(np.repeat(np.arange(5), 4), pairs.indices, costs, strict=True):
        both = weights[[a, b]]
        assert cost == pytest.approx(both.sum() * mutual_info_score(None, None, contingency=both), abs=1e-4)
