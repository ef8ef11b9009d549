"""The options of `export` and `draw` that choose what is shown."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from lspool_cli.core.errors import UsageError
from lspool_cli.options.group import Options, option, same_as
from lspool_cli.options.kinds import PATH, TEXT, Kind, whole
from lspool_cli.options.reading import ReadOptions

output = partial(option, panel="Outputs")


def _level(value: Any) -> int | None:
    if isinstance(value, str):
        return None if value.lower() == "last" else whole(0).convert(int(value))
    return whole(0).convert(value)


LEVEL = Kind(str, "a number or last", _level)


@dataclass(frozen=True, kw_only=True)
class DrawOptions(Options):
    assignment: str | None = output(PATH, "FILE", "Add each node's cluster, or draw the clusters.")
    level: int | None = output(LEVEL, "N", "Of the assignment; the last by default.")
    graph: str | None = output(TEXT, "NAME", "Take just this graph of a dataset.")
    color_by: str | None = output(TEXT, "ATTR", "Colour a picture by this node attribute.")
    encoding: str | None = same_as(ReadOptions, "encoding")  # of the assignment

    def check_color_by(self, is_picture: bool) -> None:
        if self.color_by is not None and not is_picture:
            raise UsageError("--color-by needs a picture as the output: .svg, .png or .html")
