"""Reads a large table on a thread while the rest of lspool is being imported."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from typing import TYPE_CHECKING

from lspool_cli.io.files.source import Source, suffix_of
from lspool_cli.options.formats import DEFAULT_INPUT, TEXT_TABLE, by_suffix
from lspool_cli.options.reading import ReadOptions

if TYPE_CHECKING:
    from lspool_cli.graph.graph import Graph

LEAST_BYTES, MOST_BYTES = 2_000_000, 100_000_000  # a mistake in the options, or Ctrl-C, waits for the read to end


def read_ahead(path: str, options: ReadOptions) -> "Future[Graph] | None":
    """Only text tables are read so, because their readers import no library that the caller may be importing."""
    format = by_suffix(suffix_of(path)) or DEFAULT_INPUT
    if options.format or options.node_table or format.reads != TEXT_TABLE or not os.path.isfile(path):
        return None
    if not LEAST_BYTES < os.path.getsize(path) < MOST_BYTES:
        return None
    thread = ThreadPoolExecutor(1)
    loading = thread.submit(Source.load, path, options)
    from lspool_cli.io.formats.reading import read_dataset

    import_module("lspool_cli.io.formats.edgelist")
    return thread.submit(lambda: read_dataset([path], options, loaded=loading.result()))
