"""The kernels give the same results as plain Python, where every index is also checked."""

import os
import shutil
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from helpers import ROOT, lspool, rows, saved

from lspool_cli.cluster.adjacency import are_compiled


@pytest.fixture(scope="module")
def uncompiled(tmp_path_factory):
    """The environment in which the command runs from a copy of the source alone."""
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "lspool_cli", folder / "lspool_cli", ignore=shutil.ignore_patterns("*.so", "*.pyd"))
    return os.environ | {"PYTHONPATH": str(folder)}


def streets(count):
    """Several components, with loops, parallel edges, one-way streets and an isolated node."""
    random = np.random.default_rng(count)
    graph = nx.MultiDiGraph(nx.disjoint_union_all([nx.powerlaw_cluster_graph(count, 2, 0.5, 1), nx.path_graph(3)]))
    graph.remove_edges_from(list(graph.edges)[::9])
    graph.add_edges_from([(0, 0), (1, 2), (1, 2)])
    graph.add_node("alone")
    for data in graph.edges.values():
        data.update(weight=int(random.integers(1, 4)), length=float(random.integers(1, 50)))
    nx.set_node_attributes(graph, {node: float(random.random()) for node in graph}, "heat")
    return saved(graph)


@pytest.mark.skipif(not shutil.which("cc") or sys.platform == "win32", reason="there is no C compiler")
def test_the_kernels_are_compiled_and_not_stale():
    assert are_compiled()
    for source in (ROOT / "lspool_cli/kernels").glob("[a-z]*.py"):
        assert all(
            built.stat().st_mtime >= source.stat().st_mtime for built in source.parent.glob(f"{source.stem}.*.so")
        )


@pytest.mark.parametrize(
    "options",
    [
        ["--nodes", "12,4", "--keep", 7, "--min-size", 2],
        ["--preserve", "distances", "--ratio", 0.3, "--max-size", 9],
        ["--preserve", "features", "--nodes", 9],
        ["--preserve", "roles", "--nodes", 5],
        ["--preserve", "dependencies", "--nodes", 70],
        ["--ratio", 0.6],
    ],
)
def test_both_ways_give_the_same_clusters_and_edges(options, uncompiled):
    source = streets(90)
    for name, environment in ("fast", None), ("slow", uncompiled):
        lspool("pool", source, *options, "-o", f"{name}.csv", "--assignment", f"{name}-a.csv", env=environment)
    assert Path("slow-a.csv").read_text() == Path("fast-a.csv").read_text()
    for slow, fast in zip(rows("slow.csv"), rows("fast.csv"), strict=True):
        fitted = [float(row.pop("spectral_weight", None) or 0) for row in (slow, fast)]
        assert slow == fast and fitted[0] == pytest.approx(fitted[1], rel=0.02)  # Python sums in double precision


def test_a_large_run_says_once_why_it_is_slow(uncompiled):
    options = saved(nx.disjoint_union_all([nx.path_graph(3)] * 600)), "--ratio", 0.7, "--levels", 2, "-o", "o.edges"
    assert lspool("pool", *options, env=uncompiled).stderr.count("without a C compiler") == 1
    assert "C compiler" not in lspool("pool", streets(20), "-o", "o.edges", env=uncompiled).stderr
