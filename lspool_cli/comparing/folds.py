"""`compare` on folds: trains each method on each fold."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from lspool_cli.comparing.cache import FoldCache, fingerprint
from lspool_cli.comparing.hubs import find_reason_to_skip
from lspool_cli.comparing.ranking import rank_fold_rows
from lspool_cli.comparing.rows import Comparison, FoldRow, list_skip_notes
from lspool_cli.comparing.scoring import add_p_values, score_guessing, score_row
from lspool_cli.core.arrays import Progress
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.core.workers import Workers
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.source import Source
from lspool_cli.models.architectures import load_architecture
from lspool_cli.models.config import Config, config_of
from lspool_cli.models.reach import settle_config
from lspool_cli.models.records import FoldResult
from lspool_cli.models.task import Split, Task, find_task, make_folds, read_folds
from lspool_cli.options.comparing import Request
from lspool_cli.options.methods import NETWORKS

RATIO = 0.5  # for every method, though `train` gives some another
# Rough costs on one core, which only decide whether workers are worth starting. A worker imports torch.
SECONDS_PER_NODE_EPOCH, START_SECONDS = 1.5e-5, 8


class Trial(NamedTuple):
    config: Config
    split: Split


def compare_on_folds(graph: Graph, name: str, request: Request, progress: Progress) -> Comparison[FoldRow]:
    base, repeats = config_of(request.training), request.own.repeats or 1
    configs, task = _list_configs(request, base), find_task(graph, base)
    if not task.targets:
        raise LspoolError("folds need labels: a dataset with graph labels, or a node attribute named by --target")
    folds = _deal_folds(graph, task, base, request)
    blank = FoldRow(input=name, method="", metric=task.metric, repeats=repeats)
    splits = [split for _, split in folds]
    guessing = score_guessing(blank, graph, task, splits)
    entries = dict(_enter_method(blank, config, graph, task.head, bool(request.own.method)) for config in configs)
    trials = [
        Trial(replace(config, seed=seed), split) for config, row in entries.items() if row.ran for seed, split in folds
    ]
    outcomes, notes = _run_trials(graph, trials, request, progress)
    in_order = iter(outcomes)
    rows = [score_row(row, task, list(islice(in_order, len(folds)))) if row.ran else row for row in entries.values()]
    rows = [*sorted(rows, key=lambda row: not row.is_sized), guessing]
    rows = rank_fold_rows(add_p_values(rows, splits, are_fixed=bool(request.training.splits)))
    if base.clusters and not request.own.ratio:
        notes += [f"{config.method} keeps the cluster counts of --config" for config in entries if config.clusters]
    return Comparison(name, rows, [*task.notes, *notes, *list_skip_notes(rows)])


def _list_configs(request: Request, base: Config) -> list[Config]:
    """Lists a configuration for each method at each size."""
    methods = request.own.method or NETWORKS
    if idle := [name for name in methods if name not in NETWORKS]:
        raise UsageError(f"--method {idle[0]} has no network to train; on folds there are {', '.join(NETWORKS)}")
    sizes = [base.with_settings({"ratio": float(ratio)}) for ratio in request.own.ratio or ()]
    sizes += [base.with_settings({"nodes": nodes}) for nodes in request.own.nodes or ()]
    sizes = sizes or [base if base.nodes else replace(base, ratio=base.ratio or RATIO)]
    return [replace(size, method=name) for size in sizes for name in methods]


def _deal_folds(graph: Graph, task: Task, base: Config, request: Request) -> list[tuple[int, Split]]:
    """Pairs each repeat's seed with each of its folds. The seed also deals the folds, unless a file gives them."""
    given = read_folds(Source.load(request.training.splits), graph) if request.training.splits else None
    return [
        (seed, split)
        for seed in range(base.seed, base.seed + (request.own.repeats or 1))
        for split in given or make_folds(graph, task, replace(base, seed=seed), request.own.folds or 2)
    ]


def _enter_method(
    blank: FoldRow, config: Config, graph: Graph, head: str, was_asked_for: bool
) -> tuple[Config, FoldRow]:
    """Returns the configuration as the method settles it, and the method's row, which says if it cannot run.

    A method without a size settles on the same configuration at every ratio, and so runs once.
    """
    method, row = load_architecture(config.method), replace(blank, method=config.method)
    try:
        config = settle_config(config, graph, head)
    except LspoolError as error:
        row = replace(row, error=f"{config.method}: {error}") if was_asked_for else replace(row, skipped=error.cause)
    if method.squares and not was_asked_for:
        row = replace(
            row, skipped=find_reason_to_skip(config.method, graph, list(map(config.keep, range(config.levels))))
        )
    return config, replace(row, ratio=config.ratio, asked_nodes=config.nodes)


def _run_trials(
    graph: Graph, trials: Sequence[Trial], request: Request, progress: Progress
) -> tuple[list[FoldResult | str], list[str]]:
    """Returns each trial's result or the cause of its failure, and notes on the run."""
    cache, data, device = FoldCache(), fingerprint(graph), request.training.device or "auto"
    keys = [fingerprint(data, trial, device) for trial in trials]
    outcomes: dict[str, FoldResult | str] = {key: result for key in keys if (result := cache.load(key))}
    notes = [f"{len(outcomes)} finished folds came from an interrupted run"] if outcomes else []
    waiting = [(key, trial) for key, trial in zip(keys, trials, strict=True) if key not in outcomes]
    seconds = sum(SECONDS_PER_NODE_EPOCH * graph.node_count * trial.config.epochs for _, trial in waiting)
    workers = Workers(request.own.jobs or (None if request.own.scheduler else 1), request.own.scheduler)
    if (workers.jobs or 1) > 1 and _uses_gpu(device):
        workers = Workers(1)
        notes.append("the folds ran in one process, because they share a GPU; --device cpu spreads them over the cores")
    with workers.mapper(len(waiting), seconds - START_SECONDS, ordered=False) as mapper:
        for key, outcome in mapper(partial(_attempt, graph, device), waiting):
            outcomes[key] = outcome
            if isinstance(outcome, FoldResult):
                cache.save(key, outcome)
            progress(len(outcomes) / len(keys))
    cache.forget(keys)
    notes += [f"an interrupted run could not have resumed: {cache.failure}"] if cache.failure else []
    return [outcomes[key] for key in keys], notes


def _uses_gpu(device: str) -> bool:
    if device == "cpu":  # spares the import of torch
        return False
    from lspool_cli.learning.trainer import choose_device

    return choose_device(device).type == "cuda"


def _attempt(graph: Graph, device: str, keyed: tuple[str, Trial]) -> tuple[str, FoldResult | str]:
    from lspool_cli.learning.folds import fold_result

    key, (config, split) = keyed
    try:
        return key, fold_result(graph, config, split, device)
    except UsageError:
        raise
    except LspoolError as error:
        return key, error.cause
