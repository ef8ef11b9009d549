"""`compare` on folds: trains each method on each fold. Finished folds are kept until the whole run is done."""

import hashlib
import json
import statistics
from collections.abc import Sequence
from functools import partial
from typing import Any

import polars as pl

from lspool_cli import __version__
from lspool_cli.core.arrays import Progress
from lspool_cli.core.graph import Graph
from lspool_cli.core.workers import Workers
from lspool_cli.files.outputs import write_bytes
from lspool_cli.files.source import cache_folder
from lspool_cli.models.config import Config
from lspool_cli.models.task import Split

SECONDS_PER_NODE_EPOCH = 1.5e-5
START_SECONDS = 8  # a worker imports torch


def cross_validate(
    graph: Graph, configs: Sequence[Config], folds: Sequence[Split], device: str, workers: Workers, progress: Progress
) -> tuple[list[dict[str, Any]], int]:
    """A row for each configuration, and how many folds an earlier run had finished."""
    fingerprint, folder = _fingerprint(graph), cache_folder("folds")
    tasks = {_key(fingerprint, config, fold, device): (config, fold) for config in configs for fold in folds}
    results = {key: json.loads((folder / key).read_text()) for key in tasks if (folder / key).exists()}
    waiting, resumed = [(key, *task) for key, task in tasks.items() if key not in results], len(results)
    seconds = sum(SECONDS_PER_NODE_EPOCH * graph.node_count * config.epochs for _, config, _ in waiting) - START_SECONDS
    with workers.mapper(len(waiting), seconds, ordered=False) as mapper:
        for key, result in mapper(partial(_run, graph, device), waiting):
            results[key] = result
            write_bytes(folder / key, json.dumps(result).encode())
            progress(len(results) / len(tasks))
    for key in tasks:
        (folder / key).unlink(missing_ok=True)
    return [
        _row(config, [results[_key(fingerprint, config, fold, device)] for fold in folds]) for config in configs
    ], resumed


def _run(graph: Graph, device: str, task: tuple[str, Config, Split]) -> tuple[str, dict[str, Any]]:
    from lspool_cli.learning.folds import run_fold

    return task[0], run_fold(graph, task[1], task[2], device)


def _row(config: Config, folds: list[dict[str, Any]]) -> dict[str, Any]:
    tests = [fold["test"] for fold in folds]
    return {
        "method": config.method,
        "ratio": folds[0]["ratio"],
        "test": statistics.mean(tests),
        "deviation": statistics.pstdev(tests),
        "validation": statistics.mean(fold["validation"] for fold in folds),
        "parameters": round(statistics.mean(fold["parameters"] for fold in folds)),
        "seconds_per_epoch": statistics.median(fold["seconds_per_epoch"] for fold in folds),
        "folds": tests,
    }


def _fingerprint(graph: Graph) -> str:
    digest = hashlib.sha256(f"{__version__} {pl.__version__}".encode())
    for array in (graph.source, graph.target, graph.node_offsets):
        digest.update(array.tobytes())
    for columns in (graph.node_data, graph.edge_columns, graph.graph_data):
        for name, column in columns.items():
            digest.update(name.encode() + column.hash(0).to_numpy().tobytes())
    return digest.hexdigest()


def _key(fingerprint: str, config: Config, fold: Split, device: str) -> str:
    parts = [fingerprint, config.as_dict(), device, [items.tolist() for items in fold[:3]]]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32] + ".json"
