"""Comparisons as files: CSV, TSV, JSON, Markdown, LaTeX, or HTML with plots."""

import html
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from lspool_cli.comparing.columns import (
    ASKED_NODES,
    FIRST_KEYS,
    LAST_KEYS,
    RATIO,
    Cell,
    ReportColumn,
    cell,
    filled_groups,
    legend,
    list_column_groups,
)
from lspool_cli.comparing.rows import Comparison, Row
from lspool_cli.core.errors import UsageError
from lspool_cli.core.text import printable
from lspool_cli.io.files.outputs import Outputs
from lspool_cli.io.tables.writing import SEPARATORS, write_table

STYLE = """body{font:15px system-ui;margin:2em}table{border-collapse:collapse}b{color:#067}svg{max-width:100%}
td,th{padding:.3em .7em;text-align:right;border-bottom:1px solid #ddd}td{white-space:nowrap}
td:first-child,th:first-child{text-align:left}"""
TEX_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "±": r"$\pm$",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


class TextTable(NamedTuple):
    """A table as text, with the method and its size first."""

    headings: list[str]
    rows: list[list[Cell]]

    @classmethod
    def of(
        cls, rows: Sequence[Row], columns: Sequence[ReportColumn], heading: Callable[[ReportColumn], str]
    ) -> "TextTable":
        columns = [ASKED_NODES if any(row.asked_nodes for row in rows) else RATIO, *columns]
        cells = [[Cell(printable(row.title)), *(cell(row, column) for column in columns)] for row in rows]
        return cls(["method", *map(heading, columns)], cells)


def report_suffix(path: str) -> str:
    if (suffix := Path(path).suffix.lower()) not in (*SEPARATORS, *WRITERS):
        raise UsageError(f"a report's name must end in one of {', '.join([*SEPARATORS, *WRITERS])}", path)
    return suffix


def write_comparisons(comparisons: Sequence[Comparison], path: str) -> None:
    """Writes a report of the rows without an error. If no contender ran, it writes nothing."""
    suffix = report_suffix(path)
    kept = [Comparison(one.input, [row for row in one.rows if not row.error], one.notes) for one in comparisons]
    if kept := [one for one in kept if any(row.ran for row in one.rows)]:
        with Outputs() as outputs, outputs.file(path) as file:
            if suffix in SEPARATORS:
                write_table(_make_frame([row for one in kept for row in one.rows]), file, suffix)
            else:
                file.write(WRITERS[suffix](kept).encode(errors="replace"))


def _make_frame(rows: Sequence[Row]) -> pl.DataFrame:
    keys = [key for key in FIRST_KEYS if hasattr(rows[0], key)]
    keys += [
        *(column.key for group in list_column_groups(rows[0]) for column in group if column.key not in LAST_KEYS),
        *(key for key in LAST_KEYS if hasattr(rows[0], key)),
    ]
    return pl.DataFrame({key: [getattr(row, key) for row in rows] for key in keys})


def _render_json(comparisons: Sequence[Comparison]) -> str:
    return json.dumps([row.as_dict() for one in comparisons for row in one.rows], indent=1) + "\n"


def _make_wide_sheet(comparison: Comparison) -> tuple[TextTable, str]:
    """Returns one wide table, whose headings are the keys' own names, and its legend."""
    rows = [row for row in comparison.rows if row.ran]
    columns = [column for group in filled_groups(rows) for column in group]
    return TextTable.of(rows, columns, lambda column: column.key.replace("_", " ")), "; ".join(
        legend(rows, [], "Bold is")
    )


def _render_markdown(comparisons: Sequence[Comparison]) -> str:
    def safe(text: str) -> str:
        return re.sub(r"[\\`*_\[\]|$~#]", r"\\\g<0>", html.escape(printable(text), quote=False))

    lines = []
    for comparison in comparisons:
        (headings, rows), key = _make_wide_sheet(comparison)
        body = [[f"**{safe(text)}**" if is_best else safe(text) for text, is_best in row] for row in rows]
        table = [f"| {' | '.join(row)} |" for row in (headings, ["---", *["--:"] * len(headings[1:])], *body)]
        lines += [
            f"## {safe(comparison.input)}",
            "",
            *table,
            "",
            *(f"{safe(text)}\n" for text in (key, *comparison.notes)),
        ]
    return "\n".join(lines)


def _render_html(comparisons: Sequence[Comparison]) -> str:
    from lspool_cli.comparing.plots import draw_plots

    parts = []
    for comparison in comparisons:
        (headings, rows), key = _make_wide_sheet(comparison)
        parts += [f"<h2>{html.escape(comparison.input)}</h2><table><tr>", *(f"<th>{text}</th>" for text in headings)]
        for row in rows:
            texts = [f"<b>{html.escape(text)}</b>" if is_best else html.escape(text) for text, is_best in row]
            parts += ["</tr><tr>", *(f"<td>{text}</td>" for text in texts)]
        parts += [
            f"</tr></table><p>{html.escape('; '.join([key, *comparison.notes]))}</p>",
            draw_plots(comparison),
        ]
    head = f'<meta charset="utf-8"><title>lspool compare</title><style>{STYLE}</style>'
    return f'<!doctype html><html lang="en">{head}{"".join(parts)}</html>\n'


def _render_tex(comparisons: Sequence[Comparison]) -> str:
    """Renders a LaTeX table for each group of columns, so that each is narrow enough for a page."""

    def safe(text: str) -> str:
        return printable(text).translate(str.maketrans(TEX_SIGNS))

    lines = [r"% Needs \usepackage{booktabs}."]
    for comparison in comparisons:
        ran = [row for row in comparison.rows if row.ran]
        for columns in filled_groups(ran):
            headings, rows = TextTable.of(ran, columns, lambda column: column.heading)
            body = [[rf"\textbf{{{safe(text)}}}" if is_best else safe(text) for text, is_best in row] for row in rows]
            caption = f"{comparison.input}. " + "; ".join([*legend(ran, columns, "Bold is"), *comparison.notes])
            lines += [
                r"\begin{table}",
                r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
                rf"\caption{{{safe(caption)}.}}",
            ]
            lines += [rf"\begin{{tabular}}{{l{'r' * len(headings[1:])}}}", r"\toprule"]
            lines += [
                " & ".join(map(safe, headings)) + r" \\",
                r"\midrule",
                *(" & ".join(row) + r" \\" for row in body),
            ]
            lines += [r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines)


WRITERS = {".json": _render_json, ".md": _render_markdown, ".tex": _render_tex, ".html": _render_html}
