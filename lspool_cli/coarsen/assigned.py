"""A graph with the clusters of an assignment file, which outputs show as they show a `Result`."""

from typing import NamedTuple

from lspool_cli.graph.graph import Graph
from lspool_cli.io.tables.assignments import AssignmentFile
from lspool_cli.options.drawing import DrawOptions


class Assigned(NamedTuple):
    source: Graph
    file: AssignmentFile | None = None

    @classmethod
    def load(cls, source: Graph, options: DrawOptions) -> "Assigned":
        """Reads --assignment, which may be a pipe, once for all the outputs."""
        return cls(source, AssignmentFile.load(options.assignment, options.encoding) if options.assignment else None)
