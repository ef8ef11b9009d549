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
from lspool_cli.io.formats.writing import output_format
from lspool_cli.io.interop.convert import as_graph
from lspool_cli.options.drawing import DrawOptions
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
def write(graph: Any, path: str | Path, *, format: str | None = None, self_loops: bool = False) -> list[str]:
    """Writes a `Result`, or anything that `pool` takes, atomically. Returns what the format could not hold.

    With `self_loops`, the weight inside each cluster is written as a loop.
    """
    from lspool_cli.api.handing import write_content
    from lspool_cli.coarsen.assigned import Assigned
    from lspool_cli.coarsen.result import Result

    if not isinstance(format, str | None):
        raise UsageError(f"format must be a name such as 'graphml', not {format!r}")
    chosen, options = output_format(_path(path), format), DrawOptions(self_loops=self_loops)
    content = graph if isinstance(graph, Result) else Assigned(as_graph(graph)[0])
    given = content.graph if isinstance(content, Result) else content.source
    notes = [note for note in given.pyg.notes if note not in given.notes]
    with Outputs() as outputs:
        return notes + write_content(content, _path(path), chosen, options, outputs)


def _path(path: Any) -> str:
    name = os.fsdecode(path) if isinstance(path, str | bytes | os.PathLike) else ""
    if not name or "\0" in name:
        raise UsageError(f"expected the path of a file or folder, got {reprlib.repr(path)}")
    return name
