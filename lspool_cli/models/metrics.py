"""How good predictions are. With several targets, a metric is the mean over those for which it is defined."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from lspool_cli.core.arrays import Floats
from lspool_cli.core.errors import UsageError
from lspool_cli.models.scaling import magnitude
from lspool_cli.models.targets import Labels, Target, split_outputs
from lspool_cli.options.training import CLASS_METRICS, QUANTITY_METRICS

RANKING_METRICS = ("auc", "ap")  # which need two classes
UNBALANCED = 0.7  # where the commonest class has this share, accuracy mostly rewards guessing it


def choose_metric(asked: str | None, labels: Labels, training: Floats) -> str:
    """Returns the metric that was asked for, if it fits the targets, or else their default one.

    `training` holds the rows of labels that may decide whether the classes are unbalanced.
    """
    widest = max(labels.targets, key=lambda target: target.width)
    family = CLASS_METRICS if widest.classes else QUANTITY_METRICS
    fitting = [name for name in family if widest.width == 2 or name not in RANKING_METRICS]
    if asked and asked not in fitting:
        kind = f"has {widest.width} classes" if widest.classes else "is a quantity"
        raise UsageError(f"--metric {asked} does not fit {widest.name}, which {kind}; use {' or '.join(fitting)}")
    if asked or not widest.classes:
        return asked or "mae"
    guessed = score_predictions("accuracy", labels.targets, training, guess(labels.targets, training, len(training)))
    return "accuracy" if guessed < UNBALANCED else "auc" if widest.width == 2 else "f1"


def guess(targets: Sequence[Target], training: Floats, rows: int) -> Floats:
    """Predicts without looking at the graph: the commonest class of the training labels, or their median."""
    parts = []
    for target, values in zip(targets, training.T, strict=True):
        known = values[~np.isnan(values)]
        if target.classes:
            parts.append(np.arange(target.width) == np.bincount(known.astype(np.int64), minlength=1).argmax())
        else:
            parts.append(np.median(known / 2, keepdims=True) * 2 if len(known) else np.zeros(1))
    return np.tile(np.concatenate(parts).astype(np.float64), (rows, 1))


def name_guess(targets: Sequence[Target]) -> str:
    return "majority" if targets[0].classes else "median"


def score_predictions(metric: str, targets: Sequence[Target], truth: Floats, predicted: Floats) -> float:
    """Returns the metric, or NaN where it is not defined. Missing labels do not count.

    `truth` has a column for each target, and `predicted` has each target's probabilities or quantity side by side.
    """
    return average_known(
        FORMULAS[metric](values[known], own[known], target)
        for (target, own), values in zip(split_outputs(targets, predicted), truth.T, strict=True)
        if (known := ~np.isnan(values)).any()
    )


def average_known(values: Iterable[float]) -> float:
    known = [float(value) for value in values if not math.isnan(value)]
    return math.fsum(value / len(known) for value in known) if known else math.nan


def none_if_nan(value: float) -> float | None:
    """JSON has no NaN."""
    return None if math.isnan(value) else value


def _measure_error(truth: Floats, predicted: Floats, power: int) -> float:
    unit = magnitude(np.append(truth, predicted))
    return float(np.mean(np.abs(predicted[:, 0] / unit - truth / unit) ** power) ** (1 / power)) * unit


def _measure_f1(truth: Floats, probabilities: Floats, target: Target) -> float:
    from sklearn.metrics import f1_score

    return f1_score(truth.astype(np.int64), probabilities.argmax(1), average="macro", zero_division=0)


def _measure_ranking(formula: str, truth: Floats, probabilities: Floats, target: Target) -> float:
    from sklearn import metrics

    is_positive = truth == target.positive
    if target.width != 2 or is_positive.all() or not is_positive.any() or np.isnan(probabilities).any():
        return math.nan
    return getattr(metrics, formula)(is_positive, probabilities[:, target.positive])


FORMULAS: dict[str, Callable[[Floats, Floats, Target], float]] = {
    "accuracy": lambda truth, probabilities, _: float(np.mean(probabilities.argmax(1) == truth)),
    "auc": lambda *given: _measure_ranking("roc_auc_score", *given),
    "ap": lambda *given: _measure_ranking("average_precision_score", *given),
    "f1": _measure_f1,
    "mae": lambda truth, predicted, _: _measure_error(truth, predicted, 1),
    "rmse": lambda truth, predicted, _: _measure_error(truth, predicted, 2),
}
