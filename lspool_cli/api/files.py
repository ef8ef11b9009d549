"""`read` and `write`."""

import os
import reprlib
from pathlib import Path
from typing import Any

from lspool_cli.core.errors import UsageError, explain_error
from lspool_cli.core.forks import fork_safe
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.outputs import Outputs
from lspool_cli.io.formats.reading import read_graph
from lspool_cli.io.formats.writing import output_format, write_graph
from lspool_cli.io.interop.convert import as_graph
from lspool_cli.options.reading import ReadOptions


@fork_safe
def read(path: str | Path, *, strict: bool = True, **options: Any) -> Graph:
    """Reads a graph, a dataset or a folder of graphs. The options are the command line's, with `format` for --from.

    An option that the file's format has no use for is an error, unless `strict` is false.
    """
    try:
        return read_graph(_path(path), ReadOptions.of(options), strict)
    except OSError as error:  # a folder that cannot be listed, or a name that is too long
        raise explain_error(error, path) from None


@fork_safe
def write(graph: Any, path: str | Path, *, format: str | None = None) -> list[str]:
    """Writes a `Result`, or anything that `pool` takes, atomically. Returns what the format could not hold."""
    if not isinstance(format, str | None):
        raise UsageError(f"format must be a name such as 'graphml', not {format!r}")
    chosen = output_format(_path(path), format)
    graph = graph.for_training() if chosen.trains and hasattr(graph, "for_training") else as_graph(graph)[0]
    with Outputs() as outputs:
        return [
            *(note for note in graph.pyg.notes if note not in graph.notes),
            *write_graph(graph, _path(path), chosen, outputs),
        ]


def _path(path: Any) -> str:
    name = os.fsdecode(path) if isinstance(path, str | bytes | os.PathLike) else ""
    if not name or "\0" in name:
        raise UsageError(f"expected the path of a file or folder, got {reprlib.repr(path)}")
    return name
