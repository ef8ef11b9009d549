"""`compare` on folds: trains each method on each fold, and tests each method's mean against the best."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import stats

from lspool_cli.comparing.cache import FoldCache, fingerprint
from lspool_cli.comparing.contenders import find_reason_to_skip
from lspool_cli.comparing.rows import Comparison, FoldRow, choose_fold_criteria, list_skip_notes, rank_fold_rows
from lspool_cli.core.arrays import Floats, Progress
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.core.workers import Workers
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.source import Source
from lspool_cli.nn.architectures import settle_config
from lspool_cli.nn.config import Config, config_of
from lspool_cli.nn.records import FoldResult, score_baseline
from lspool_cli.nn.targets import average_known, guess, name_guess, none_if_nan, score_predictions
from lspool_cli.nn.task import LearningTask, Split, find_task, make_folds, read_folds, select_labels
from lspool_cli.options.choices import METHODS, NETWORKS
from lspool_cli.options.comparing import Request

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
    found = [(row, list(islice(in_order, len(folds) * row.ran))) for row in entries.values()]
    rows = [score_row(row, task, own) if row.ran else row for row, own in found]
    rows = [*sorted(rows, key=lambda row: not row.is_sized), *_score_linear(blank, task, found), guessing]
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


def _deal_folds(graph: Graph, task: LearningTask, base: Config, request: Request) -> list[tuple[int, Split]]:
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
    method, row = METHODS[config.method], replace(blank, method=config.method)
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
    from lspool_cli.nn.learning.trainer import choose_device

    return choose_device(device).type == "cuda"


def _attempt(graph: Graph, device: str, keyed: tuple[str, Trial]) -> tuple[str, FoldResult | str]:
    from lspool_cli.nn.learning.trainer import fold_result

    key, (config, split) = keyed
    try:
        return key, fold_result(graph, config, split, device)
    except UsageError:
        raise
    except LspoolError as error:
        return key, error.cause


def score_row(row: FoldRow, task: LearningTask, outcomes: Sequence[FoldResult | str]) -> FoldRow:
    """Fills a row with the means over the folds. An outcome that is text is the cause of a failure."""
    results = [outcome for outcome in outcomes if isinstance(outcome, FoldResult)]
    if causes := [outcome for outcome in outcomes if isinstance(outcome, str)]:
        return replace(row, error=f"{row.method}: {causes[0]}")

    def average(metric: str) -> float | None:
        scores = (score_predictions(metric, task.targets, result.truth, result.predicted) for result in results)
        return none_if_nan(average_known(scores)) if task.classes else None

    tests = [result.test for result in results]
    return replace(
        row,
        test=statistics.mean(tests),
        deviation=statistics.pstdev(tests),
        validation=none_if_nan(average_known(result.validation for result in results)),
        with_linear=none_if_nan(average_known(each.mixed for each in results if each.mixed is not None)),
        macro_f1=average("f1"),
        roc_auc=average("auc"),
        parameters=round(statistics.mean(result.parameters for result in results)),
        seconds_per_epoch=statistics.median(result.seconds_per_epoch for result in results),
        folds=tuple(tests),
    )


def _score_linear(
    blank: FoldRow, task: LearningTask, found: Sequence[tuple[FoldRow, Sequence[FoldResult | str]]]
) -> list[FoldRow]:
    """The row of the direct path by itself, if there is one. Every method fits the same one."""
    for _, outcomes in found:
        fits = [each.linear for each in outcomes if isinstance(each, FoldResult) and each.linear]
        if fits and len(fits) == len(outcomes):
            return [replace(score_row(replace(blank, method="linear"), task, fits), seconds_per_epoch=None)]
    return []


def score_guessing(blank: FoldRow, graph: Graph, task: LearningTask, splits: Sequence[Split]) -> FoldRow:
    """Scores a guess that ignores the graph: the training set's commonest class, or its median."""
    outcomes = [_guess_fold(graph, task, split) for split in splits]
    row = score_row(replace(blank, method=name_guess(task.targets)), task, outcomes)
    return replace(row, parameters=None, seconds_per_epoch=None)


def _guess_fold(graph: Graph, task: LearningTask, split: Split) -> FoldResult | str:
    baseline = score_baseline(graph, task, split)
    if baseline is None or len(baseline.parts) < len(split.parts):
        return f"one of a fold's three sets has no labelled {split.unit}"
    if math.isnan(baseline.parts["test"]):
        raise LspoolError(
            f"{task.metric} needs both classes, which a fold's test set lacks; use fewer folds or another --metric"
        )
    train, test = (select_labels(graph, task, split, items) for items in (split.train, split.test))
    return FoldResult(baseline.parts["test"], baseline.parts["validation"], test, guess(task.targets, train, len(test)))


def add_p_values(rows: Sequence[FoldRow], splits: Sequence[Split], are_fixed: bool) -> list[FoldRow]:
    """Tests each row against the best one.

    Repeats on folds that `are_fixed` test the same items again, so each fold's repeats count as one.
    """

    def scores(row: FoldRow) -> Floats:
        return np.reshape(row.folds, (row.repeats, -1)).mean(axis=0) if are_fixed else np.array(row.folds)

    ran = [row for row in rows if row.ran]
    if not ran or len(scores(ran[0])) < 2:
        return list(rows)
    best = min(ran, key=choose_fold_criteria(ran[0].metric)["test"])
    rivals = [number for number, row in enumerate(rows) if row.ran and row is not best]
    test_share = sum(len(split.test) for split in splits) / sum(len(split.train) for split in splits)
    p_values = holm_adjusted([paired_p_value(scores(rows[number]) - scores(best), test_share) for number in rivals])
    found = dict(zip(rivals, p_values, strict=True))
    return [replace(row, p_value=found.get(number)) for number, row in enumerate(rows)]


def paired_p_value(differences: Floats, test_share: float) -> float:
    """The corrected resampled t-test (Nadeau and Bengio, 2003), two-sided. `test_share` is test over training items.

    Folds share most of their training data, so the plain paired test finds differences that are not there. Here the
    variance of the mean difference is (1/n + test_share) · s², not s²/n.
    """
    error = np.sqrt((1 / len(differences) + test_share) * differences.var(ddof=1))
    if error == 0:
        return 0.0 if differences.any() else 1.0
    return float(2 * stats.t.sf(abs(differences.mean()) / error, len(differences) - 1))


def holm_adjusted(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment for making several tests at once."""
    order, adjusted = np.argsort(p_values, kind="stable"), np.zeros(len(p_values))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).tolist()
