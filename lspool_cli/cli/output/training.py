"""What `train` prints."""

import math

from lspool_cli.cli.output.terminal import make_table, print_notes, show
from lspool_cli.graph.columns import list_names
from lspool_cli.models.records import Epoch, Report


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
    direct = f", {report.direct:.0%} of its output from the direct path" if report.direct else ""
    config = report.config
    reach = f", with {config.levels} levels and landmarks" if config.landmarks else ""
    show(
        f"{config.method}: {report.objective}{target}{reach}",
        table,
        f"Features: {report.features}",
        f"Network: {report.parameters:,} parameters, trained on {report.device}{direct}",
        f"Kept epoch {report.metrics.best_epoch} of {len(report.history)} ({report.stopped})",
        f"Wrote {report.output}",
    )
    print_notes(report.notes)
