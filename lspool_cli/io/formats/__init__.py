"""The formats: one module for each line of the table in `options.formats`.

A module is imported when its format is first used. It has `read(source)` and `write(graph, file)`,
or one of them, and may add `losses(graph)`. A format of several files has `members(main)`, which lists them,
and if it is written, `write_folder` and the `CACHES` made from it.
One that keeps the legend in metadata of its own sets `WRITES_LEGEND`, and its `read` calls `attach_legend`.
`io.reading` and `io.writing` pick a line of the table for a path.
"""

from importlib import import_module
from types import ModuleType

from lspool_cli.options.formats import Format


def load_format(format: Format) -> ModuleType:
    return import_module(f"{__name__}.{format.name}")
