"""The plots of an HTML comparison."""

from collections.abc import Sequence

import matplotlib
from matplotlib.figure import Figure

from lspool_cli.comparing.rows import Comparison, FoldRow, GraphRow
from lspool_cli.core.text import printable
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.graph.roles import SPECTRAL
from lspool_cli.pictures.figures import STYLE, save_figure

PLOTTED = {"eigenvalue_error": "Eigenvalue error against ratio", "modularity": "Modularity", "detour": "Detour"}


def draw_plots(comparison: Comparison) -> str:
    """Draws inline SVG of each measure against the size and of the spectra, or of each fold's test score."""
    rows = [row for row in comparison.rows if row.ran]
    with matplotlib.rc_context(STYLE), NO_WARNINGS:  # Matplotlib warns of glyphs that its font lacks
        figure = Figure(figsize=(12, 4.2), layout="constrained")
        (_draw_folds if hasattr(rows[0], "folds") else _draw_measures)(rows, figure)
        text = save_figure(figure, "svg").decode()
    return text[text.index("<svg") :]


def _draw_folds(rows: Sequence[FoldRow], figure: Figure) -> None:
    axes = figure.subplots()
    for number, row in enumerate(rows):
        axes.plot([number] * len(row.folds), row.folds, "o", alpha=0.5)
        axes.plot([number], [row.test or 0], "k_", markersize=24)
    axes.set(title=f"Test {rows[0].metric} on each fold, and the mean")
    axes.set_xticks(range(len(rows)), [f"{row.method}\n{row.size or ''}" for row in rows])


def _draw_measures(rows: Sequence[GraphRow], figure: Figure) -> None:
    rows = [row for row in rows if row.spectra]  # the others are no coarse graphs
    keys = [key for key in PLOTTED if any(getattr(row, key) is not None for row in rows)]
    *panels, spectra = figure.subplots(1, len(keys) + 1, squeeze=False)[0]
    spectra.set(title="Spectra, at the largest size", xlabel="eigenvalue number", ylabel="eigenvalue")
    for key, axes in zip(keys, panels, strict=True):
        axes.set(title=PLOTTED[key], xlabel="share of the nodes kept")
    for number, title in enumerate(dict.fromkeys(row.title for row in rows)):
        own = sorted((row for row in rows if row.title == title), key=lambda row: row.nodes or 0)
        kept, look = [(row.nodes or 0) / max(row.original_nodes, 1) for row in own], {"color": f"C{number}", "ms": 4}
        for key, axes in zip(keys, panels, strict=True):
            axes.plot(kept, [getattr(row, key) for row in own], "-o", **look)
        assert own[-1].spectra
        original, summed, fitted = own[-1].spectra
        if not number:
            spectra.plot(range(1, len(original) + 1), original, "k", linewidth=3, label="original")
        spectra.plot(range(1, len(summed) + 1), summed, "-o", label=f" {printable(title)}", **look)
        if fitted and "eigenvalue_error" in keys:
            panels[keys.index("eigenvalue_error")].plot(kept, [row.spectral_weight_error for row in own], "--s", **look)
            spectra.plot(range(1, len(fitted) + 1), fitted, "--s", label=f" {printable(title)}, {SPECTRAL}", **look)
    figure.legend(frameon=False, loc="outside lower center", ncols=4)
