"""The API leaves its caller's process as it found it."""

import gc
import logging
import multiprocessing
import os
import pickle
import random
import signal
import time
import warnings
from unittest.mock import Mock

import matplotlib
import networkx as nx
import numpy as np
import pytest
import torch
from helpers import SAMPLES
from threadpoolctl import threadpool_info

import lspool_cli
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.core.workers import Workers, _silence_dask
from lspool_cli.nn.learning.ops import isolate_torch, seed_torch

MOTIFS = lspool_cli.read(SAMPLES / "MOTIFS").subset(np.arange(20))


def process_state():
    return {
        "environment": dict(os.environ),
        "folder": os.getcwd(),
        "generators": pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().tolist())),
        "torch": (torch.get_num_threads(), torch.is_grad_enabled(), torch.are_deterministic_algorithms_enabled()),
        "threads": sorted((library["filepath"], library["num_threads"]) for library in threadpool_info()),
        "numpy": np.geterr(),
        "logging": (logging.root.manager.disable, logging.root.level, list(logging.root.handlers)),
        "warnings": list(warnings.filters),
        "matplotlib": dict(dict.items(matplotlib.rcParams)),
        "signals": list(map(signal.getsignal, (signal.SIGINT, signal.SIGTERM))),
        "collector": gc.get_threshold(),
        "start method": multiprocessing.get_start_method(allow_none=True),
    }


def use_everything():
    town = lspool_cli.read(SAMPLES / "town.graphml")
    for options in ({"method": "diffpool"}, {"method": "louvain"}, {"method": "random"}, {}):
        result = lspool_cli.pool(nx.karate_club_graph(), **options)
    lspool_cli.pool(nx.karate_club_graph(), preserve="features", features="club")
    lspool_cli.draw(result, "result.png")
    lspool_cli.write(result, "result.pt")
    lspool_cli.read("result.pt")
    lspool_cli.compare(town, method="lspool-cover", report="report.html")
    lspool_cli.predict(MOTIFS, lspool_cli.train(MOTIFS, epochs=1))
    lspool_cli.compare(MOTIFS, method="asap", folds=2, epochs=1)


def test_no_call_changes_the_process(monkeypatch):
    use_everything()  # other libraries add warning filters and variables of their own as they load
    monkeypatch.setenv("LSPOOL_THREADS", "2")
    monkeypatch.setattr("lspool_cli.core.workers.WORTHWHILE_SECONDS", -100)
    monkeypatch.setattr(torch.cuda, "manual_seed_all", reseed_gpus := Mock())
    multiprocessing.set_start_method(None, force=True)
    before = process_state()
    use_everything()
    found = lspool_cli.compare(MOTIFS, method="none", folds=2, epochs=1, jobs=2, device="cpu")
    assert len(found.rows[0].folds) == 2 and process_state() == before and not reseed_gpus.called


def test_an_error_kills_our_workers_and_spares_the_callers_children(monkeypatch):
    monkeypatch.setenv("LSPOOL_THREADS", "2")
    (other := multiprocessing.get_context("spawn").Process(target=time.sleep, args=(600,))).start()
    children = set(multiprocessing.active_children())
    try:
        with pytest.raises(TypeError), Workers(2).mapper(3, 60) as mapper:
            assert list(mapper(os.getenv, ["OMP_NUM_THREADS", "POLARS_MAX_THREADS"])) == ["1", "1"]
            list(mapper(time.sleep, ["no number", 600, 600]))
        assert other.is_alive() and set(multiprocessing.active_children()) <= children
    finally:
        other.kill()
        other.join()


def test_the_generator_of_the_gpu_in_use_is_seeded_and_restored(monkeypatch):
    gpu, states = torch.device("cuda"), ["the caller's"]
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda device: states[-1])
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, device: states.append(state))
    monkeypatch.setattr(torch.cuda, "manual_seed", states.append)
    with isolate_torch(gpu):
        seed_torch(7, gpu)
    assert states == ["the caller's", 7, "the caller's"]


def test_a_progress_callback_may_fit_soft_clusters():
    counts = []

    def progress(*_):
        counts.append(lspool_cli.pool(nx.path_graph(12), method="mincut", nodes=2).graph.node_count)

    lspool_cli.train(MOTIFS, epochs=1, progress=progress)
    assert counts == [2]


def test_overlapping_users_restore_the_warning_filters():
    before = list(warnings.filters)
    with NO_WARNINGS:
        NO_WARNINGS.__enter__()
    assert warnings.filters[0][0] == "ignore"
    NO_WARNINGS.__exit__()
    assert warnings.filters == before


def test_only_dasks_logs_are_silenced_on_a_cluster():
    pytest.importorskip("distributed")
    loggers = [logging.getLogger(name) for name in ("caller", "distributed.client", "asyncio")]
    with _silence_dask():
        assert [logger.isEnabledFor(logging.ERROR) for logger in loggers] == [True, False, False]
    assert all(logger.isEnabledFor(logging.ERROR) for logger in loggers)
