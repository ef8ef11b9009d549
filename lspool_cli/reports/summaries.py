"""The tables that `pool` and `train` end with."""

from typing import Any

from lspool_cli.reports.terminal import make_table, print_line, print_notes, show


def show_pooling(summary: dict[str, Any]) -> None:
    levels, graphs = summary["levels"], summary["graphs"]
    table = make_table("", *(f"  {heading}" for heading in ("nodes", "edges", "components", "coverage")))
    stages = ["before", *(["after"] if len(levels) == 1 else [f"level {n + 1}" for n in range(len(levels))])]
    for stage, counts in zip(stages, [summary["before"], *levels], strict=True):
        coverage = f"{counts['coverage']:.1%}" if "coverage" in counts else ""
        table.add_row(stage, *(f"  {counts[key]:,}" for key in ("nodes", "edges", "components")), coverage)
    heading = f"{summary['input']}: {summary['method']}" + (f" on {graphs:,} graphs" if graphs > 1 else "")
    top = [
        f"{node['node']}{' in graph ' + node['graph'] if graphs > 1 else ''} ({node['score']:.3f})"
        for node in summary["top_nodes"]
    ]
    lines = [f"Read as: {'; '.join(summary['read_as'])}", *([f"Top scores: {', '.join(top)}"] if top else [])]
    written = [path for key in ("output", "assignment", "scores") if (path := summary[key]) and path != "-"]
    show(heading, table, *lines, *([f"Wrote {', '.join(written)}"] if written else []))
    print_notes(summary["notes"])


def show_batch_line(result: dict[str, Any]) -> None:
    if result["status"] == "skipped":
        print_line(f"{result['input']}: skipped, its outputs exist")
        return
    before, after = result["before"], result["after"]
    counts = ", ".join(f"{before[key]:,} -> {after[key]:,} {key}" for key in ("nodes", "edges"))
    print_line("; ".join([f"{result['input']}: {counts}", *result["notes"]]))


def figure(metric: str, value: float) -> str:
    return f"{value:.1%}" if metric == "accuracy" else f"{value:.4g}"
