"""The options of `pool`, `export`, `draw` and `write` that choose what an output shows."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from lspool_cli.core.errors import UsageError
from lspool_cli.options.choices import LAYERS, MAP, MATRIX, PICTURES
from lspool_cli.options.group import Options, option, same_as
from lspool_cli.options.kinds import FLAG, PATH, TEXT, Kind, one_of, whole
from lspool_cli.options.reading import ReadOptions

output = partial(option, panel="Outputs")


def _level(value: Any) -> int | None:
    if isinstance(value, str):
        return None if value.lower() == "last" else whole(0).convert(int(value))
    return whole(0).convert(value)


LEVEL = Kind(str, "a number or last", _level)


@dataclass(frozen=True, kw_only=True)
class DrawOptions(Options):
    assignment: str | None = output(
        PATH,
        "FILE",
        "A table of nodes and their clusters, as pool --assignment writes. A graph file gains the attribute cluster, "
        "and a picture shows the clusters.",
    )
    level: int | None = output(LEVEL, "N", "The level of the assignment to use. Default: the last.")
    cluster: str | None = output(
        TEXT, "NAME", "Write only the members of this cluster of the assignment, and the edges among them."
    )
    graph: str | None = output(TEXT, "NAME", "Take only this graph of a dataset.")
    color_by: str | None = output(
        TEXT,
        "ATTR",
        "Colour a picture by this node attribute instead of by cluster. In pool, score colours by the nodes' scores.",
    )
    view: str | None = output(
        one_of((MAP, MATRIX, LAYERS)),
        "VIEW",
        "How a picture looks: map draws nodes and edges, matrix draws a heat map of which cluster links to which, and "
        "layers puts each cluster above those that it points to.",
    )
    self_loops: bool | None = output(
        FLAG,
        None,
        "Write the weight of the edges inside each cluster as a self-loop, so that the edges add up to the original "
        "total.",
    )
    encoding: str | None = same_as(ReadOptions, "encoding")  # of the assignment

    def check_formats(self, formats: Collection[str | None]) -> None:
        """Refuses an option that outputs of these formats have no use for."""
        pictures = [format for format in formats if format in PICTURES]
        if self.view is not None and not pictures:
            raise UsageError("--view needs a picture as the output: .svg, .png or .html")
        if self.color_by is not None and not pictures and "gexf" not in formats:
            raise UsageError("--color-by needs a picture as the output: .svg, .png or .html, or else .gexf")
        if self.self_loops and len(pictures) == len(formats):
            raise UsageError("--self-loops needs a graph file as the output, such as .csv")

    def check_clusters(self, is_result: bool) -> None:
        """Refuses an option that needs clusters, unless an assignment or a `Result` gives them."""
        if is_result and self.assignment:
            raise UsageError("a Result has its own clusters; to draw an assignment, pass result.source")
        for name in ("encoding",) if is_result else ("encoding", "level", "cluster"):
            if name in self.given() and self.assignment is None:
                raise UsageError(f"{self.flag(name)} needs --assignment")
