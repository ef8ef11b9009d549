"""Matrix Market coordinate files. Node i is row i; a written file keeps the nodes' names in comments."""

import json
from typing import IO

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index
from lspool_cli.core.graph import Graph
from lspool_cli.files.render import Field, json_text, write_lines
from lspool_cli.files.source import Source
from lspool_cli.formats.edgelist import MARKER, direction_of
from lspool_cli.tables import edgerows
from lspool_cli.tables.cells import write_rows
from lspool_cli.tables.delimited import Table, read_table

NAME_COMMENT = "% node "


def read(source: Source) -> Graph:
    table = read_table(source, separator=" ")
    banner = table.comments[0].lower().split() if table.comments else []
    if "array" in banner or "complex" in banner:
        raise source.error("only real, integer and pattern coordinate matrices are graphs; save it as one", 1)
    shape = table.row(0) if len(table) else []
    if len(shape) != 3 or not all(cell.isdecimal() and len(cell) < 19 for cell in shape):
        line = int(table.lines[0]) if len(table) else None
        raise source.error("expected the rows, columns and entries; if it is an edge list, use --from edgelist", line)
    count, width, entries = map(int, shape)
    if count != width:
        raise table.error(f"the matrix is {count} × {width}, and an adjacency matrix is square", 0)
    if count > limits.DECLARED_ITEMS:
        raise table.error(f"{count:,} nodes are past the limit of {limits.DECLARED_ITEMS:,}", 0)
    if entries != len(table) - 1:
        raise table.error(f"{entries:,} entries are announced and {len(table) - 1:,} follow; is it cut short?", 0)
    table = table.below(1)
    table.check_width(3, "an entry has at most 3")

    columns = {"value": table.column(2)}
    unweighted = (source.options.weight_column or "").lower() == "none"
    weight = edgerows.take_weight(columns, None if unweighted else "value", table.error)
    ends = [node_numbers(table, side, count) for side in (0, 1)]
    graph = Graph.single(_names(table, count), ends[0], ends[1], weight, False, notes=("Matrix Market",))
    direction = direction_of(table.comments)
    direction.banner = "general" in banner
    return edgerows.oriented(graph, direction, source.options.directed)


def node_numbers(table: Table, column: int, count: int, what: str = "nodes") -> Index:
    """A column of numbers from 1 to `count`, as positions."""
    numbers = table.column(column).cast(pl.Int64, strict=False)
    bad = ~numbers.is_between(1, count).fill_null(False)
    if bad.any():
        found = table.column(column)[bad.arg_max() or 0] or "nothing"
        raise table.error(f"found {found}, but {what} are numbered from 1 to {count:,}", bad.arg_max())
    return (numbers.to_numpy() - 1).astype(np.int32)


def _names(table: Table, count: int) -> pl.Series:
    listed = [comment.removeprefix(NAME_COMMENT) for comment in table.comments if comment.startswith(NAME_COMMENT)]
    try:
        names = pl.Series(json.loads(f"[{','.join(listed)}]"), dtype=pl.String)
    except (ValueError, TypeError, RecursionError):  # someone else's comments
        names = pl.Series([], dtype=pl.String)
    return names if names.drop_nulls().n_unique() == len(names) == count else _plain_names(count)


def _plain_names(count: int) -> pl.Series:
    return pl.int_range(1, count + 1, eager=True).cast(pl.String)


def write(graph: Graph, file: IO[bytes]) -> None:
    directed, count = bool(graph.directed[0]), graph.node_count
    kind = f"{'pattern' if graph.weight is None else 'real'} {'general' if directed else 'symmetric'}"
    file.write(f"%%MatrixMarket matrix coordinate {kind}\n% {MARKER} {'' if directed else 'un'}directed\n".encode())
    if not graph.names.equals(_plain_names(count)):
        write_lines(file, count, [Field(NAME_COMMENT, json_text(graph.names))])
    file.write(f"{count} {count} {graph.edge_count}\n".encode())
    ends = [graph.source, graph.target]
    ends = ends if directed else [np.maximum(*ends), np.minimum(*ends)]
    weight = [] if graph.weight is None else [pl.Series(graph.weight)]
    write_rows(file, [*(pl.Series(end + 1) for end in ends), *weight], " ")
