"""Sizes past which lspool refuses at once, rather than run out of memory or time."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from lspool_cli.core.errors import LspoolError

DECOMPRESSED_BYTES = 4 * 2**30
DECOMPRESSED_FREELY = 256 * 2**20  # beyond this, also at most DECOMPRESSION_RATIO times the file's size
DECOMPRESSION_RATIO = 200
NESTING = 256  # of XML, GML and archives
DOT_NESTING = 100  # subgraphs within subgraphs
DOT_EDGES = 10_000_000  # each is a Python object on the way, and one short line can stand for millions
XML_NAMES = 5000  # distinct tags and attributes; each attribute can become a column
XML_ENTITY_CHARACTERS = 1000
DECLARED_ITEMS = 50_000_000  # nodes or graphs that a file states by number, without listing them
GRAPH_ITEMS = 2**30 - 1  # nodes, and edges: both directions of each edge are indexed in 32 bits
TABLE_COLUMNS = 100_000
TABLE_CELLS = 1_000_000_000
JSON_CELLS = 100_000_000  # each is a Python object on the way
SHEET_CELLS = 50_000_000  # from A1 to the farthest cell of a workbook's sheet
OVERLAP_EDGES = 50_000_000
DIFFPOOL_SHARES = 50_000_000  # nodes × clusters
FEATURE_CATEGORIES = 1000
PICTURE_NODES = 250_000
PICTURE_EDGES = 1_000_000

_most_nodes = ContextVar("most_nodes", default=DECLARED_ITEMS)


def check_inflation(size: int, packed_size: int, file: str) -> None:
    limit = min(DECOMPRESSED_BYTES, max(DECOMPRESSED_FREELY, DECOMPRESSION_RATIO * packed_size))
    if size > limit:
        raise LspoolError(f"its decompressed size is past the limit of {limit >> 20:,} MiB; unpack it first", file)


def check_declared(count: int, what: str, file: str, line: int | None = None) -> None:
    """Comes before anything is made for a count that a file states."""
    if count > DECLARED_ITEMS:
        raise LspoolError(f"{count:,} {what} are past the limit of {DECLARED_ITEMS:,}", file, line)
    if count > (most := _most_nodes.get()):
        raise LspoolError(f"it declares {count:,} {what}, and --memory has room for {most:,}; allow more", file, line)


@contextmanager
def allow_nodes(count: int) -> Iterator[None]:
    """Lowers the limit on declared nodes for the readers within, since a file's size says nothing about them."""
    token = _most_nodes.set(count)
    try:
        yield
    finally:
        _most_nodes.reset(token)


def check_categories(count: int, attribute: str) -> None:
    if count > FEATURE_CATEGORIES:
        raise LspoolError(f"{attribute} has {count:,} categories, past the limit of {FEATURE_CATEGORIES:,}")
