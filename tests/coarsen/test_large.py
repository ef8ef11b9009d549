"""Graphs past the sizes from which work is cut into blocks, spread over threads, and read during the imports."""

import gzip
import os
import time

import numpy as np
import polars as pl
import pytest
from helpers import lspool, put, refusal
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import csgraph

from lspool_cli.core import arrays
from lspool_cli.core.threads import in_parallel
from lspool_cli.graph import sparse as adjacency

SIDE = 420
SEEDS = st.integers(0, 2**32 - 1)


@pytest.fixture(scope="module")
def ends():
    """A shuffled lattice with holes, parallel edges and loops, beside paths of 2 to 9 nodes."""
    random, node = np.random.default_rng(0), np.arange(SIDE**2).reshape(SIDE, SIDE)
    pairs = [(node[:, :-1], node[:, 1:]), (node[:-1], node[1:]), (node[:-1, :-1], node[1:, 1:])]
    giant = np.concatenate([np.stack([a.ravel(), b.ravel()], 1) for a, b in pairs])
    giant = giant[random.random(len(giant)) < 0.8]
    cuts = random.integers(2, 10, 300).cumsum()
    crumbs = SIDE**2 + np.delete(np.arange(cuts[-1] - 1), cuts[:-1] - 1)[:, None] + [0, 1]
    ends = np.concatenate([giant, giant[:500, ::-1], giant[:50, [0, 0]], crumbs])
    return random.permutation(ends.max() + 1)[random.permutation(ends)]


def text_of(ends):
    return pl.DataFrame(ends).write_csv(separator=" ", include_header=False)


def matrix_of(ends, count, weight=None):
    return sparse.csr_array((np.ones(len(ends)) if weight is None else weight, tuple(ends.T)), (count, count))


def test_the_coarse_graph_is_the_sum_over_connected_clusters(ends):
    lspool("pool", put("in.edges", text_of(ends)), "-o", "out.csv", "--assignment", "a.csv")
    count, table = ends.max() + 1, pl.read_csv("a.csv")
    centre = np.arange(count)
    centre[table["node"]] = table["cluster"]
    assert table.height == len(np.unique(ends)) and table["cluster"].n_unique() == -(-table.height // 2)

    is_inside = centre[ends[:, 0]] == centre[ends[:, 1]]
    part = csgraph.connected_components(matrix_of(ends[is_inside], count), directed=False)[1]
    assert (part == part[centre]).all()
    coarse = pl.read_csv("out.csv").drop_nulls("target")
    written = matrix_of(np.sort(coarse["source", "target"].to_numpy(), axis=1), count, coarse["weight"].to_numpy())
    assert (written != matrix_of(np.sort(centre[ends[~is_inside]], axis=1), count)).nnz == 0
    assert (coarse["spectral_weight"] / coarse["weight"]).is_between(1e-7, 1).all()


def test_a_file_a_pipe_and_any_number_of_threads_give_the_same_bytes(ends):
    text = text_of(ends)
    expected = lspool("pool", "-", "--to", "csv", stdin=text, env=os.environ | {"LSPOOL_THREADS": "1"}).stdout
    for path in (put("in.edges", text), put("in.txt.gz", gzip.compress(text.encode(), 1))):
        assert os.path.getsize(path) > 2_000_000
        assert lspool("pool", path, "--to", "csv", env=os.environ | {"LSPOOL_THREADS": "5"}).stdout == expected


def test_mistakes_are_named_although_the_reading_has_begun(ends):
    text = text_of(ends)
    assert "--ratio or --nodes" in refusal("pool", put("in.edges", text), "--ratio", 0.5, "--nodes", 9, status=2)
    message = refusal("pool", put("bad.csv", "source,target\n" + text.replace(" ", ",") + "#REF!,7\n1,2\n"))
    assert "bad.csv" in message and str(len(ends) + 2) in message.replace(",", "") and "#REF!" in message


@settings(max_examples=5)
@given(SEEDS, st.sampled_from([1, 7, 200_000]))
def test_array_helpers_agree_with_numpy(seed, groups):
    random, count = np.random.default_rng(seed), 450_000
    group, values = random.integers(groups, size=count, dtype=np.int32), random.integers(9, size=count) / 4
    order = np.argsort(group, kind="stable")
    assert np.array_equal(arrays.stable_order(group), order)
    assert np.array_equal(values[arrays.inverse_of(order)], values[np.argsort(order)])
    assert np.array_equal(arrays.sum_by(group, values, groups), np.bincount(group, values, groups))
    best = np.lexsort((-values, group))
    best = best[np.unique(group[best], return_index=True)[1]]
    assert np.array_equal(arrays.best_in_groups(group, values)[group[best]], best)


@settings(max_examples=5)
@given(SEEDS, st.sampled_from([50, 100_000]), st.booleans())
def test_adjacencies_agree_with_scipy(seed, count, weighted):
    random = np.random.default_rng(seed)
    ends = random.integers(count, size=(300_000, 2), dtype=np.int32)
    weight = random.integers(1, 2 + 3 * weighted, len(ends)).astype(np.float32)

    def without_diagonal(matrix):
        return sparse.triu(matrix, 1) + sparse.tril(matrix, -1)

    half, built = matrix_of(ends, count, weight), adjacency.symmetric(*ends.T, weight, count)
    assert (built != without_diagonal(half + half.T)).nnz == 0
    cluster = random.integers(count // 3, size=count, dtype=np.int32)
    member = sparse.csr_array((np.ones(count), (np.arange(count), cluster)), (count, count // 3))
    assert (adjacency.contract(built, cluster, count // 3) != without_diagonal(member.T @ built @ member)).nnz == 0


def test_threads_nest_and_raise_the_earliest_error(monkeypatch):
    monkeypatch.setenv("LSPOOL_THREADS", "16")
    assert in_parallel(lambda n: sum(in_parallel(abs, range(-n, 0))), range(60)) == np.arange(60).cumsum().tolist()

    def fail(number):
        time.sleep(0.05 * (number == 3))
        if number >= 3:
            raise ValueError(number)

    with pytest.raises(ValueError, match=r"^3$"):
        in_parallel(fail, range(40))
