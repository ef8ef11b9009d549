"""Which outputs are pictures. This is apart from the drawing, so that asking costs no import of Matplotlib."""

from pathlib import Path

PICTURES = ("svg", "png", "html")
MAP, MATRIX = "map", "matrix"  # the views


def picture_kind(path: str | Path, to: str | None) -> str | None:
    kind = (to or Path(path).suffix[1:]).lower()
    return kind if kind in PICTURES else None
