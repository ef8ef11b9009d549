"""`compare` on graphs: runs each contender, and measures it."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lspool_cli.coarsening.carry import graph_of_clustering
from lspool_cli.coarsening.preparing import prepared
from lspool_cli.coarsening.run import coarsen
from lspool_cli.coarsening.settings import Settings
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.core.graph import Graph
from lspool_cli.methods import method_named
from lspool_cli.metrics.quality import Judge
from lspool_cli.models.model import load_model
from lspool_cli.options.pooling import PoolOptions
from lspool_cli.tables.assignments import AssignmentFile

DEFAULT_METHODS = ("lspool-cover", "lspool", "heavy-edge", "random")
ONLY_FOR = {"separate_by": "lspool-cover", "min_share": "diffpool"}


@dataclass(frozen=True)
class Contender:
    name: str
    plan: Settings | None = None
    partition: AssignmentFile | None = None
    optional: bool = False  # of the default set, so that its refusal is no failure


def contenders(
    methods: Sequence[str],
    weights: Sequence[Path],
    partitions: Sequence[Path],
    ratios: Sequence[str],
    options: dict[str, Any],
    encoding: str | None,
) -> list[Contender]:
    """`options` are those of `make_plan`; each goes to the methods that take it."""
    models, found = {_short(path, weights): load_model(path) for path in weights}, []
    every = [*(methods or DEFAULT_METHODS), *(model.config.method for model in models.values())]
    for key, method in ONLY_FOR.items():
        if options[key] is not None and method not in every:
            raise UsageError(f"--{key.replace('_', '-')} works only with --method {method}")

    # Unless the options say otherwise, every contender pools as far as the LSPool weights do, so that sizes match.
    trained = [model.config for model in models.values() if model.config.method != "diffpool"]
    matched = dict(options)
    if trained and options["levels"] is None:
        matched["levels"] = min(config.levels for config in trained)
    if not ratios and options["nodes"] is None:
        ratios = list(dict.fromkeys(str(config.ratio) for config in trained if config.ratio))

    for number, ratio in enumerate([*ratios] or [None]):
        sized = matched | {"ratio": ratio}
        for method in methods or DEFAULT_METHODS:
            found.append(Contender(method, _plan(method, sized), optional=not methods))
        for name, model in models.items():
            method, weighted = model.config.method, {"weights": model, "features": ()}
            if method != "diffpool":
                found.append(Contender(name, _plan(method, sized | weighted)))
            elif not number:  # DiffPool weights fix their own size, so they enter once
                found.append(Contender(name, _plan(method, options | weighted | {"nodes": None})))
    return found + [
        Contender(_short(path, partitions), partition=AssignmentFile.load(path, encoding)) for path in partitions
    ]


def _plan(method: str, options: dict[str, Any]) -> Settings:
    taken = method_named(method).takes("weights" in options)
    return Settings.of(PoolOptions(method=method, **{key: value for key, value in options.items() if key in taken}))


def _short(path: Path, among: Sequence[Path]) -> str:
    return path.name if sum(other.name == path.name for other in among) == 1 else str(path)


def compare_on(
    graph: Graph, entrants: Sequence[Contender], eigenvalues: int, features: tuple[str, ...], target: str | None
) -> Iterator[dict[str, Any]]:
    graph = prepared(graph, PoolOptions(features=features))
    judge = Judge(graph, eigenvalues, features, target)
    common = {
        "label": judge.label,
        "original_nodes": graph.node_count,
        "original_components": int(judge.component.max(initial=-1)) + 1,
    }
    for entrant in entrants:
        plan, seconds = entrant.plan, None
        by_ratio = plan and plan.ratio and not (plan.model and "ratio" not in plan.method.takes(True))
        row = {"method": entrant.name, "ratio": float(plan.ratio or 0) if plan and by_ratio else None}
        row["levels"] = plan.levels if plan else None
        if entrant.partition:
            clustering = entrant.partition.matched(graph, None)
            assignment, coarse = clustering.assignment, graph_of_clustering(graph, clustering)
        elif plan:
            started = time.perf_counter()
            try:
                result = coarsen(graph, plan)
            except LspoolError as error:
                yield row | common | {"skipped" if entrant.optional else "error": error.cause}
                continue
            assignment, coarse, seconds = result.assignments[-1], result.graph, time.perf_counter() - started
        yield row | judge.measure(assignment, coarse) | {"seconds": seconds} | common
