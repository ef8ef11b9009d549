"""The table of `compare`, at the terminal and as CSV, JSON, Markdown or HTML."""

import html
import json
import re
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import IO, Any, NamedTuple

import polars as pl

from lspool_cli.core.errors import UsageError
from lspool_cli.reports.summaries import figure
from lspool_cli.reports.terminal import make_table, print_notes, printable, show
from lspool_cli.tables.plain import write_table

Row = dict[str, Any]
SUFFIXES = (".csv", ".tsv", ".json", ".md", ".html")
BEST, ABSENT = "*", "n/a"
LEGEND = f"{BEST} best in its column, at its ratio; {ABSENT} does not apply"
GRAPH_LEGEND = [
    "cover: coverage; comps: components; inside: weight kept inside clusters",
    "eigen, spectr: eigenvalue error by weight, and by spectral_weight",
    "featr: feature reconstruction error",
]


class Column(NamedTuple):
    key: str
    heading: str
    text: Callable[[Any], str]
    badness: Callable[[Row], float] | None = None


def _low(key: str, heading: str, text: Callable[[Any], str]) -> Column:
    return Column(key, heading, text, lambda row: row[key])


def _high(key: str, heading: str, text: Callable[[Any], str]) -> Column:
    return Column(key, heading, text, lambda row: -row[key])


def _short(value: float) -> str:
    return f"{value:.3f}" if value < 10 else f"{value:.1f}" if value < 1000 else f"{value:.0e}"


RATIO = Column("ratio", "ratio", "{:.3g}".format)
GRAPH_COLUMNS = [
    RATIO,
    _low("nodes", "nodes", str),
    _low("edges", "edges", str),
    _high("coverage", "cover", "{:.0%}".format),
    Column("components", "comps", str, lambda row: abs(row["components"] - row["original_components"])),
    _high("weight_inside", "inside", "{:.0%}".format),
    _low("eigenvalue_error", "eigen", _short),
    _low("spectral_weight_error", "spectr", _short),
    _low("feature_error", "featr", "{:.2f}".format),
    _high("purity", "purity", "{:.0%}".format),
    _low("seconds", "secs", "{:.2f}".format),
]


def columns_for(rows: Sequence[Row]) -> list[Column]:
    if "metric" not in rows[0]:
        return GRAPH_COLUMNS
    metric = rows[0]["metric"]
    better = _high if metric == "accuracy" else _low
    return [
        RATIO,
        better("test", f"test\n{metric}", lambda value: figure(metric, value)),
        _low("deviation", "deviation", lambda value: figure(metric, value)),
        better("validation", f"validation\n{metric}", lambda value: figure(metric, value)),
        _low("parameters", "parameters", "{:,}".format),
        _low("seconds_per_epoch", "seconds\nper epoch", "{:.3f}".format),
    ]


def with_best(rows: Sequence[Row]) -> list[Row]:
    """Adds to each row of one input the columns in which it is the best. Only rows of like size compete."""
    sizes = {row["ratio"]: row["nodes"] for row in reversed(rows) if row.get("ratio") and "nodes" in row}

    def league(row: Row) -> object:
        nearest = min(sizes, key=lambda ratio: abs(sizes[ratio] - row.get("nodes", 0)), default=None)
        return row["ratio"] if row["ratio"] in sizes else nearest

    marked: list[Row] = [row | {"best": []} for row in rows]
    for column in columns_for(rows):
        for group in {league(row) for row in rows} if column.badness else ():
            rivals = [row for row in marked if league(row) == group and row.get(column.key) is not None]
            values = [round(column.badness(row), 12) for row in rivals if column.badness]
            for row, value in zip(rivals, values, strict=True):
                row["best"] += [column.key] if value == min(values) < max(values) else []
    return marked


def cells(row: Row, columns: Sequence[Column]) -> list[str]:
    return [ABSENT if row.get(c.key) is None else c.text(row[c.key]) + BEST * (c.key in row["best"]) for c in columns]


def by_input(rows: Sequence[Row]) -> list[tuple[str, list[Row]]]:
    return [(name, list(group)) for name, group in groupby(rows, lambda row: row["input"])]


def remarks(rows: Sequence[Row]) -> list[str]:
    label = [f"purity is of {rows[0]['label']}"] if rows[0].get("label") else []
    levels = {row["levels"] for row in rows if row["ratio"] and row.get("levels", 1) > 1}
    notes = label + [f"the ratio is applied {count} times; --levels changes that" for count in levels]
    return notes + [f"{row['method']} was skipped: {row['skipped']}" for row in rows if "skipped" in row]


def show_comparison(rows: Sequence[Row], quiet: bool) -> None:
    from rich.text import Text

    columns = columns_for(rows)[1:]  # the ratio heads its rows, which leaves room for the rest in 80 columns
    for name, group in by_input(rows):
        table = make_table("method", *(column.heading for column in columns), title=name)
        headed = any(row["ratio"] for row in group)
        for number, row in enumerate(group):
            if headed and (not number or row["ratio"] != group[number - 1]["ratio"]):
                table.add_row(f"ratio {RATIO.text(row['ratio'])}" if row["ratio"] else "own size", style="italic")
            texts = (Text(cell, "bold green" if cell.endswith(BEST) else "") for cell in cells(row, columns))
            table.add_row(" " * headed + printable(row["method"]), *texts)
        show(table, data=True)
        print_notes([] if quiet else remarks(group))
    show(LEGEND, *([] if "metric" in rows[0] else GRAPH_LEGEND), data=True)


def report_suffix(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"a report's name must end in one of {', '.join(SUFFIXES)}", path)
    return path.suffix.lower()


def plain(row: Row) -> Row:
    return {key: value for key, value in row.items() if key != "spectra"}


def write_report(rows: Sequence[Row], file: IO[bytes], suffix: str) -> None:
    keys = ["input", "method", *(column.key for column in columns_for(rows))]
    if suffix in (".csv", ".tsv"):
        write_table(pl.DataFrame({key: [row.get(key) for row in rows] for key in keys}), file, suffix)
        return
    text = {".json": lambda rows: json.dumps(list(map(plain, rows)), indent=1) + "\n", ".md": _markdown, ".html": _page}
    file.write(text[suffix](rows).encode(errors="replace"))


def _headings(columns: Sequence[Column]) -> list[str]:
    return ["method", *(column.key.replace("_", " ") for column in columns)]


def _markdown(rows: Sequence[Row]) -> str:
    def safe(text: str) -> str:
        return re.sub(r"[\\`*_\[\]|$~#]", r"\\\g<0>", html.escape(printable(text), quote=False))

    columns, lines = columns_for(rows), []
    for name, group in by_input(rows):
        lines += [f"## {safe(name)}", "", f"| {' | '.join(_headings(columns))} |", "|---|" + "--:|" * len(columns)]
        for row in group:
            values = [f"**{cell[:-1]}**" if cell.endswith(BEST) else cell for cell in cells(row, columns)]
            lines.append(f"| {' | '.join([safe(row['method']), *values])} |")
        lines += ["", *(safe(remark) + "\n" for remark in remarks(group))]
    return "\n".join([*lines, LEGEND.replace(BEST, "Bold is")]) + "\n"


def _page(rows: Sequence[Row]) -> str:
    from lspool_cli.reports.plots import comparison_plots

    columns, parts = columns_for(rows), []
    for name, group in by_input(rows):
        parts += [
            f"<h2>{html.escape(name)}</h2><table><tr>",
            *(f"<th>{heading}</th>" for heading in _headings(columns)),
        ]
        for row in group:
            parts.append(f"</tr><tr><td>{html.escape(row['method'])}</td>")
            parts += [
                f"<td><b>{cell}</b></td>" if cell.endswith(BEST) else f"<td>{cell}</td>" for cell in cells(row, columns)
            ]
        parts += [
            "</tr></table>",
            f"<p>{html.escape('; '.join([LEGEND, *remarks(group)]))}</p>",
            comparison_plots(group),
        ]
    style = "body{font:15px system-ui;margin:2em}td,th{padding:.3em .7em;text-align:right;border-bottom:1px solid #ddd}"
    style += "td:first-child,th:first-child{text-align:left}td{white-space:nowrap}"
    style += "table{border-collapse:collapse}b{color:#067}svg{max-width:100%}"
    head = f'<meta charset="utf-8"><title>lspool compare</title><style>{style}</style>'
    return f'<!doctype html><html lang="en">{head}{"".join(parts)}</html>\n'
