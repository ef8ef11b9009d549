"""How every Matplotlib figure is styled and saved."""

import io
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from lspool_cli.core.threads import SharedSetting

# Text is never read as mathematics, and equal figures are equal bytes.
STYLE: Any = {"text.parse_math": False, "svg.hashsalt": "lspool", "svg.fonttype": "none", "font.size": 10}
STYLED = SharedSetting(lambda: matplotlib.rc_context(STYLE))


def save_figure(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=150, metadata={"Date": None} if kind == "svg" else None)
    return buffer.getvalue()
