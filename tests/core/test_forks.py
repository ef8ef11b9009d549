"""The API in a process that was forked after its parent had used Polars."""

import multiprocessing
import os
import subprocess
import sys
import threading

import networkx as nx
import psutil
import pytest
import torch
from helpers import SAMPLES
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.loader import DataLoader
from torch_geometric.utils import grid

import lspool_cli
from lspool_cli.core.threads import SERIAL_BLAS, in_parallel
from lspool_cli.nn.learning.ops import isolate_torch
from lspool_cli.transforms import Coarsen

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
PATIENCE = 120  # seconds, after which a worker counts as hung
pool = lspool_cli.pool
LARGE_MESH = Data(torch.ones(100**2, 8), grid(100, 100)[0])


def run_forked(function, *arguments):
    with multiprocessing.get_context("fork").Pool(1) as workers:
        return workers.apply_async(function, arguments).get(PATIENCE)


class Meshes(InMemoryDataset):
    """Small and large meshes, each of which is coarsened with its own options."""

    OPTIONS = ({"ratio": 0.5}, {"nodes": 5, "preserve": "features"}, {"nodes": 3, "method": "mincut"}, {"ratio": 0.1})

    def __init__(self):
        super().__init__(transform=lambda data: Coarsen(**self.OPTIONS[int(data.y)])(data))
        torch.manual_seed(0)
        self.data, self.slices = self.collate(
            [
                Data(torch.randn(side**2, 3), grid(side, side)[0], y=torch.tensor([number]))
                for number, side in enumerate([6, 7, 8, 180])
            ]
        )


def test_a_forked_loader_gives_the_batches_of_a_plain_one():
    dataset = Meshes()
    assert dataset.num_features >= 3
    forked = list(DataLoader(dataset, num_workers=1, multiprocessing_context="fork", timeout=PATIENCE))
    assert [batch.num_nodes for batch in forked] == [18, 5, 3, 3240]
    for ours, plain in zip(forked, DataLoader(dataset), strict=True):
        assert sorted(ours.keys()) == sorted(plain.keys())
        for key, value in plain:
            assert torch.equal(ours[key], value) if torch.is_tensor(value) else ours[key] == value


def test_coarsen_warns_once_of_each_note():
    coarsen, data = Coarsen(partition={"0": "a", "1": "a"}), Data(edge_index=grid(2, 2)[0], num_nodes=4)
    with pytest.warns(UserWarning, match="2 nodes are in no group") as caught:
        assert [coarsen(data).num_nodes for _ in range(2)] == [3, 3]
    assert sum("in no group" in str(warning.message) for warning in caught) == 1


def use_the_api(graph):
    shares = []
    result = pool(graph, nodes=4, progress=shares.append)
    with pytest.raises(lspool_cli.LspoolError, match="did you mean ratio"):
        pool(graph, ration=0.5)
    sizes = list(result.clusters_table()["size"])
    rows = lspool_cli.compare(result, nodes=2, method="random").rows
    counts = [level.node_count for level in result.graphs], rows[0].nodes, len(result.to_networkx())
    return result, counts, sizes, shares, [child.pid for child in psutil.Process().children()]


def test_a_forked_worker_pools_and_its_delegate_ends_with_it():
    graph, shares = lspool_cli.read(SAMPLES / "town.graphml"), []
    expected = lspool_cli.pool(graph, nodes=4, progress=shares.append)
    result, counts, sizes, forked_shares, (delegate,) = run_forked(use_the_api, graph)
    assert type(result) is lspool_cli.Result and result.assignment_table().equals(expected.assignment_table())
    assert counts == ([4], 2, 4) and sum(sizes) == graph.node_count and forked_shares == shares
    for _ in range(10 * PATIENCE):
        try:
            if psutil.Process(delegate).status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        threading.Event().wait(0.1)
    pytest.fail("the delegate outlived its worker")


def pool_a_large_mesh():
    return pool(LARGE_MESH, nodes=10).to_pyg().num_nodes


def test_a_worker_needs_none_of_the_threads_that_torch_ran_in_its_parent():
    LARGE_MESH.x.sin()
    assert pool_a_large_mesh() == run_forked(pool_a_large_mesh) == 10


def lose_the_delegate():
    pool(nx.path_graph(8), nodes=2)
    psutil.Process().children()[0].kill()
    with pytest.raises(lspool_cli.LspoolError, match="has died"):
        pool(nx.path_graph(8), nodes=2)
    return pool(nx.path_graph(8), nodes=2).graph.node_count


def test_a_killed_delegate_is_reported_and_replaced():
    lspool_cli.pool(nx.karate_club_graph())
    assert run_forked(lose_the_delegate) == 2


@pytest.mark.parametrize(("before", "kind"), [("", "Result"), ("polars.Series(range(10**6)).sort()", "StandIn")])
def test_only_a_parent_that_used_polars_makes_its_workers_delegate(before, kind):
    """The worker is the first to import lspool."""
    program = f"""
import multiprocessing, networkx, polars
def work():
    import lspool_cli
    from lspool_cli.core.forks import fork_safe
    result = lspool_cli.pool(networkx.karate_club_graph(), nodes=3)
    return type(result).__name__, result.graph.node_count
{before}
with multiprocessing.get_context("fork").Pool(1) as workers:
    print(*workers.apply_async(work).get({PATIENCE}))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == [kind, "3"], done.stderr


def take_the_locks():
    with SERIAL_BLAS, isolate_torch():
        return in_parallel(abs, [-1, -2, -3]), len(SERIAL_BLAS.users)


def test_locks_that_another_thread_held_at_the_fork_are_free():
    held, finished = threading.Event(), threading.Event()

    def hold():
        with SERIAL_BLAS, SERIAL_BLAS.lock, isolate_torch():
            held.set()
            finished.wait()

    in_parallel(abs, [1, 2, 3])
    (holder := threading.Thread(target=hold)).start()
    held.wait()
    try:
        assert run_forked(take_the_locks) == ([1, 2, 3], 1)
    finally:
        finished.set()
        holder.join()
