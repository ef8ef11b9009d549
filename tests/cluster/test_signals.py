"""The signals, against dense eigenvalues."""

import networkx as nx
import numpy as np
import pytest
from scipy import linalg

import lspool_cli
from lspool_cli.cluster.adjacency import order_graph
from lspool_cli.cluster.laplacian import Laplacian
from lspool_cli.cluster.signals import TIERS, find_signals


@pytest.mark.parametrize("effort", TIERS.values())
def test_each_component_gets_its_own_lowest_eigenvalues(effort):
    parts = [nx.grid_2d_graph(25, 20), nx.path_graph(5), nx.empty_graph(1), nx.powerlaw_cluster_graph(450, 2, 0.9, 1)]
    source = lspool_cli.pool(nx.disjoint_union_all(parts), ratio=1).source
    ordered, mass = order_graph(source, None), 1 + np.arange(source.node_count, dtype=np.float32) % 3
    signals = find_signals(Laplacian(ordered.adjacency, mass[ordered.order], ordered.component), effort, 0)
    start = 0
    for part, found in zip(parts, signals.eigenvalues, strict=True):
        nodes, start = slice(start, start + len(part)), start + len(part)
        laplacian, x = (
            nx.laplacian_matrix(part).toarray(),
            signals.values[ordered.place][nodes, : min(3, len(part) - 1)],
        )
        exact = linalg.eigvalsh(laplacian, np.diag(mass[nodes].astype(float)))[1:4]
        assert found[: len(exact)] == pytest.approx(exact, rel=0.02 if effort.sweeps > 2 else 0.5)
        assert np.allclose(x.T @ laplacian @ x, np.eye(len(exact)), atol=1e-3)
