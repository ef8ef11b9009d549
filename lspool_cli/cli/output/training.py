"""What `train` prints."""

from lspool_cli.cli.output.terminal import make_table, print_notes, show
from lspool_cli.models.records import Performance, Report


def figure(performance: Performance) -> str:
    return f"{performance.value:.1%}" if performance.metric == "accuracy" else f"{performance.value:.4g}"


def show_training(report: Report) -> None:
    headings = dict.fromkeys([report.split.unit, report.metric, "loss"])
    table = make_table("", *(f"  {heading}" for heading in headings))
    for part, performance in report.metrics.parts.items():
        cells = [f"{len(report.split.parts[part]):,}", figure(performance), f"{performance.loss:.4g}"]
        table.add_row(part, *(f"  {cell}" for cell in cells[: len(headings)]))
    target = f" of {report.target}" if report.target else ""
    direct = f", {report.direct:.0%} of its output from the direct path" if report.direct else ""
    show(
        f"{report.config.method}: {report.objective}{target}",
        table,
        f"Features: {report.features}",
        f"Network: {report.parameters:,} parameters, trained on {report.device}{direct}",
        f"Kept epoch {report.metrics.best_epoch} of {len(report.history)} ({report.stopped})",
        f"Wrote {report.output}",
    )
    print_notes(report.notes)
