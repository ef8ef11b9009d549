"""Reads a large table on a thread while the rest of lspool is being imported."""

import os
from concurrent.futures import Future, ThreadPoolExecutor

from lspool_cli.core.graph import Graph
from lspool_cli.files.source import suffix_of
from lspool_cli.formats import DEFAULT_INPUT, TEXT_TABLE, by_suffix
from lspool_cli.formats.reading import read_graph
from lspool_cli.options.reading import ReadOptions

LEAST_BYTES, MOST_BYTES = 2_000_000, 200_000_000  # a mistake in the options, or Ctrl-C, waits for the read to end


def read_ahead(path: str, options: ReadOptions) -> Future[Graph] | None:
    """Only text tables are read so, because their readers import no library that the caller may be importing."""
    format = by_suffix(suffix_of(path)) or DEFAULT_INPUT
    if options.format or format.reads != TEXT_TABLE or not os.path.isfile(path):
        return None
    if not LEAST_BYTES < os.path.getsize(path) < MOST_BYTES:
        return None
    format.module  # noqa: B018  # imports it
    return ThreadPoolExecutor(1).submit(read_graph, path, options)
