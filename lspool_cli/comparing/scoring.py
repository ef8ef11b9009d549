"""From the results of folds to rows: the means, a row for guessing, and each row's test against the best."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lspool_cli.comparing.ranking import choose_fold_criteria
from lspool_cli.comparing.rows import FoldRow
from lspool_cli.core.arrays import Floats, Index
from lspool_cli.graph.graph import Graph
from lspool_cli.measures.prediction import holm_adjusted, macro_f1, paired_p_value, roc_auc
from lspool_cli.models.records import FoldResult
from lspool_cli.models.task import Split, Task


def score_row(row: FoldRow, outcomes: Sequence[FoldResult | str]) -> FoldRow:
    """Fills a row with the means over the folds. An outcome that is text is the cause of a failure."""
    results = [outcome for outcome in outcomes if isinstance(outcome, FoldResult)]
    if causes := [outcome for outcome in outcomes if isinstance(outcome, str)]:
        return replace(row, error=f"{row.method}: {causes[0]}")
    tests, classified = [result.test for result in results], [result for result in results if result.predicted.ndim > 1]
    return replace(
        row,
        test=statistics.mean(tests),
        deviation=statistics.pstdev(tests),
        validation=_average_known(result.validation for result in results),
        macro_f1=_average_known(macro_f1(result.truth, result.predicted) for result in classified),
        roc_auc=_average_known(roc_auc(result.truth, result.predicted) for result in classified),
        parameters=round(statistics.mean(result.parameters for result in results)),
        seconds_per_epoch=statistics.median(result.seconds_per_epoch for result in results),
        folds=tuple(tests),
    )


def _average_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.mean(known) if known else None


def score_guessing(blank: FoldRow, graph: Graph, task: Task, splits: Sequence[Split]) -> FoldRow:
    """Scores a guess that ignores the graph: the training set's commonest class, or its median."""
    row = score_row(
        replace(blank, method="majority" if task.classes else "median"),
        [_guess(graph, task, split) for split in splits],
    )
    return replace(row, parameters=None, seconds_per_epoch=None)


def _guess(graph: Graph, task: Task, split: Split) -> FoldResult | str:
    def labels(items: Index) -> Floats:
        assert task.values is not None
        values = task.values[
            np.isin(graph.node_graph, items) if (task.head, split.unit) == ("node", "graphs") else items
        ]
        return values[~np.isnan(values)]

    train, validation, test = map(labels, (split.train, split.validation, split.test))
    if not (len(train) and len(validation) and len(test)):
        return f"one of a fold's three sets has no labelled {split.unit}"
    guess = np.bincount(train.astype(np.int64)).argmax() if task.classes else np.median(train)
    scores = [float(np.mean(truth == guess if task.classes else abs(truth - guess))) for truth in (test, validation)]
    predicted = (
        np.tile(np.arange(len(task.classes)) == guess, (len(test), 1)) if task.classes else np.full(len(test), guess)
    )
    return FoldResult(
        scores[0],
        scores[1],
        ratio=None,
        parameters=0,
        epochs=0,
        best_epoch=0,
        seconds_per_epoch=0,
        truth=test,
        predicted=predicted,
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
