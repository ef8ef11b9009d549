"""From the results of folds to rows: the means, a row for guessing, and each row's test against the best."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lspool_cli.comparing.ranking import choose_fold_criteria
from lspool_cli.comparing.rows import FoldRow
from lspool_cli.core.arrays import Floats
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.graph import Graph
from lspool_cli.measures.prediction import holm_adjusted, paired_p_value
from lspool_cli.models.baseline import score_baseline
from lspool_cli.models.metrics import average_known, guess, name_guess, none_if_nan, score_predictions
from lspool_cli.models.records import FoldResult
from lspool_cli.models.task import Split, Task, select_labels


def score_row(row: FoldRow, task: Task, outcomes: Sequence[FoldResult | str]) -> FoldRow:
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
        macro_f1=average("f1"),
        roc_auc=average("auc"),
        parameters=round(statistics.mean(result.parameters for result in results)),
        seconds_per_epoch=statistics.median(result.seconds_per_epoch for result in results),
        folds=tuple(tests),
    )


def score_guessing(blank: FoldRow, graph: Graph, task: Task, splits: Sequence[Split]) -> FoldRow:
    """Scores a guess that ignores the graph: the training set's commonest class, or its median."""
    outcomes = [_guess_fold(graph, task, split) for split in splits]
    row = score_row(replace(blank, method=name_guess(task.targets)), task, outcomes)
    return replace(row, parameters=None, seconds_per_epoch=None)


def _guess_fold(graph: Graph, task: Task, split: Split) -> FoldResult | str:
    baseline = score_baseline(graph, task, split)
    if baseline is None or len(baseline.parts) < len(split.parts):
        return f"one of a fold's three sets has no labelled {split.unit}"
    if math.isnan(baseline.parts["test"]):
        raise LspoolError(
            f"{task.metric} needs both classes, which a fold's test set lacks; use fewer folds or another --metric"
        )
    train, test = (select_labels(graph, task, split, items) for items in (split.train, split.test))
    return FoldResult(
        baseline.parts["test"],
        baseline.parts["validation"],
        ratio=None,
        parameters=0,
        epochs=0,
        best_epoch=0,
        seconds_per_epoch=0,
        truth=test,
        predicted=guess(task.targets, train, len(test)),
    )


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
