"""What `train` prints."""

import math

from lspool_cli.cli.terminal import make_table, print_line, print_notes, show
from lspool_cli.core.text import list_names
from lspool_cli.nn.records import Epoch, Report, Stop

BASELINES = {
    "majority": "always answering the commonest class",
    "median": "always answering the median",
    "untrained": "pool --nodes auto without a model",
}
CONTESTS = {
    "purity": "share their cluster's commonest class",
    "explained_variance": "of the variance is explained",
    "weight_inside": "of the edge weight is inside clusters",
}
STOPS = {
    Stop.PATIENCE: "the validation score no longer improved",
    Stop.INTERRUPTED: "the run was interrupted, and --resume continues it",
    Stop.DIVERGED: "the loss was no longer finite",
}


def _format_metric(metric: str, value: float) -> str:
    return "n/a" if math.isnan(value) else f"{value:.1%}" if metric == "accuracy" else f"{value:.4g}"


def describe_epoch(epoch: Epoch) -> str:
    metric, value, _ = epoch.validation
    return f"epoch {epoch.epoch}, validation {metric} {_format_metric(metric, value)}"


def show_training(report: Report) -> None:
    baseline = report.baseline
    headings = [report.split.unit, *([report.metric, baseline.name] if baseline else []), "loss"]
    table = make_table("", *(f"  {heading}" for heading in headings))
    for part, performance in report.metrics.parts.items():
        values = [performance.value, baseline.parts[part]] if baseline else []
        figures = (_format_metric(report.metric, value) for value in values)
        cells = [f"{len(report.split.parts[part]):,}", *figures, f"{performance.loss:.4g}"]
        table.add_row(part, *(f"  {cell}" for cell in cells))
    target = f" of {list_names(report.target.split(','))}" if report.target else ""
    config = report.config
    reach = f", with {config.levels} levels and landmarks" if config.landmarks else ""
    print_line(f"{config.method}: {report.objective}{target}{reach}")
    show(table)
    if baseline:
        print_line(f"To beat: the column {baseline.name} is the {report.metric} of {BASELINES[baseline.name]}")
    if (contest := report.clusters) and contest.measure in CONTESTS:
        print_line(
            f"Pooled to {contest.clusters:,} clusters, on the {contest.part} set: {contest.trained:.1%} "
            f"{CONTESTS[contest.measure]} with this model, and {contest.untrained:.1%} without"
        )
    print_line(f"Input features: {report.features}")
    print_line(f"Network: {report.parameters:,} parameters, trained on {report.device}")
    if report.direct:
        print_line(f"Direct path: a linear model beside the network gives {report.direct:.0%} of the output")
    print_line(f"Kept epoch {report.metrics.best_epoch} of {len(report.history)}, the best on the validation set")
    if report.stopped != Stop.FINISHED:
        print_line(f"Stopped early: {STOPS[report.stopped]}")
    print_line(f"Wrote {report.output}")
    print_notes(report.notes)
