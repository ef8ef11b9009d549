"""The hash table and the union-find forest, compiled and as plain Python, against a dictionary and NetworkX."""

import runpy

import networkx as nx
import numpy as np
import polars as pl
import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st

from lspool_cli.disk.numbering import Keys, KeyTable
from lspool_cli.kernels import sets

BOTH_WAYS = pytest.mark.parametrize("loops", [vars(sets), runpy.run_path(str(ROOT / "lspool_cli/kernels/sets.py"))])
IDS = st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1)


@given(st.lists(st.lists(IDS, min_size=1) | st.lists(IDS.map(str) | st.text("07+a", max_size=3), min_size=1)))
def test_ids_are_numbered_by_their_text_in_order_of_appearance(batches):
    table, expected = KeyTable(2), {}
    for ids in batches:
        wanted = [expected.setdefault(str(each), len(expected)) for each in ids]
        assert table.number(Keys.of(pl.Series(ids))).tolist() == wanted


@BOTH_WAYS
@given(st.lists(st.tuples(IDS, st.integers(0, 1))))
def test_keys_differ_by_either_word(loops, pairs):
    keys, checks = np.array(pairs, np.int64).reshape(-1, 2).T.copy()
    table = *(np.full(size, -1, np.int32) for size in (2, len(keys) + 1)), np.empty_like(keys), np.zeros_like(keys)
    numbers, expected = np.empty(len(keys), np.int32), {}
    assert loops["number_by_hash"](keys, checks, *table, 0, True, numbers) == len(set(pairs))
    assert numbers.tolist() == [expected.setdefault(pair, len(expected)) for pair in pairs]


@BOTH_WAYS
@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), max_size=40))
def test_each_node_ends_at_the_least_node_of_its_component(loops, pairs):
    root, graph = np.arange(30, dtype=np.int32), nx.Graph([*pairs, *zip(range(30), range(30), strict=True)])
    loops["unite_pairs"](*np.array(pairs, np.int32).reshape(-1, 2).T.copy(), root)
    loops["flatten_forest"](root)
    assert root.tolist() == [min(nx.node_connected_component(graph, node)) for node in range(30)]
