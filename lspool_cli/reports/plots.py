"""The plots of an HTML comparison, and how every Matplotlib figure is saved."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from lspool_cli.reports.terminal import printable

# Text is never read as mathematics, and equal figures are equal bytes.
STYLE: Any = {"text.parse_math": False, "svg.hashsalt": "lspool", "svg.fonttype": "none", "font.size": 10}


def saved(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # glyphs that the font lacks
        figure.savefig(buffer, format=kind, dpi=130, metadata={"Date": None} if kind == "svg" else None)
    return buffer.getvalue()


def comparison_plots(rows: Sequence[dict[str, Any]]) -> str:
    """Inline SVG: error against ratio and the spectra, or each fold's test score."""
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(12, 4.2), layout="constrained")
        if "folds" in rows[0]:
            axes = figure.subplots()
            for number, row in enumerate(rows):
                axes.plot([number] * len(row["folds"]), row["folds"], "o", alpha=0.6)
            axes.set(title=f"Test {rows[0]['metric']} on each fold")
            axes.set_xticks(range(len(rows)), [row["method"] for row in rows])
        else:
            _draw_errors([row for row in rows if row.get("eigenvalue_error") is not None], *figure.subplots(1, 2))
        text = saved(figure, "svg").decode()
    return text[text.index("<svg") :]


def _draw_errors(rows: Sequence[dict[str, Any]], errors: Any, spectra: Any) -> None:
    errors.set(title="Eigenvalue error against ratio", xlabel="share of the nodes kept", ylabel="error")
    spectra.set(title="Spectra of the original and its coarse graphs", xlabel="eigenvalue number", ylabel="eigenvalue")
    if not rows:
        return
    original = rows[0]["spectra"]["original"]
    spectra.plot(range(1, len(original) + 1), original, "k", linewidth=3, label="original")
    for number, method in enumerate(dict.fromkeys(row["method"] for row in rows)):
        own = sorted((row for row in rows if row["method"] == method), key=lambda row: row["nodes"])
        for key, weight, style in (
            ("eigenvalue_error", "weight", "-o"),
            ("spectral_weight_error", "spectral_weight", "--s"),
        ):
            if own[-1][key] is not None:
                label = f" {printable(method)}" + (f", {weight}" if weight != "weight" else "")
                look = {"color": f"C{number}", "markersize": 4}
                errors.plot(
                    [row["nodes"] / row["original_nodes"] for row in own], [row[key] for row in own], style, **look
                )
                values = own[-1]["spectra"][weight]
                spectra.plot(range(1, len(values) + 1), values, style, label=label, **look)
    errors.set_ylim(bottom=0)
    spectra.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
