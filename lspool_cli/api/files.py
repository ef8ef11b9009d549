"""`read` and `write`."""

from pathlib import Path
from typing import Any

from lspool_cli.core.graph import Graph
from lspool_cli.files.outputs import Outputs
from lspool_cli.formats.reading import read_graph
from lspool_cli.formats.writing import output_format, write_graph
from lspool_cli.interop.convert import as_graph
from lspool_cli.options.reading import ReadOptions


def read(path: str | Path, *, strict: bool = True, **options: Any) -> Graph:
    """Reads a graph, a dataset or a folder of graphs. The options are the command line's, with `format` for --from.

    An option that the file's format has no use for is an error, unless `strict` is false.
    """
    return read_graph(path, ReadOptions.of(options), strict)


def write(graph: Any, path: str | Path, *, format: str | None = None) -> list[str]:
    """Writes a `Result`, or anything that `pool` takes, atomically. Returns what the format could not hold."""
    with Outputs() as outputs:
        return write_graph(as_graph(graph)[0], path, output_format(path, format), outputs)
