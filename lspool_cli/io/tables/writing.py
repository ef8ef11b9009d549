"""Writes tables whose values read back as they were: edge tables, and reports as .csv, .tsv, .parquet or .jsonl."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index, stable_order
from lspool_cli.core.errors import UsageError
from lspool_cli.core.machine import core_count
from lspool_cli.core.threads import BLOCK_ENTRIES, MOST_THREADS, in_parallel, open_threads, row_runs
from lspool_cli.graph.columns import Columns, avoid_reserved_names, gather_rows, plain
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import is_two_mode, node_types
from lspool_cli.io.files.paths import is_stream
from lspool_cli.io.files.render import CHUNK_ROWS, emit
from lspool_cli.io.files.source import suffix_of
from lspool_cli.io.tables.pairs import TWO_KINDS
from lspool_cli.io.values import NUMBER

SEPARATORS = {".csv": ",", ".tsv": "\t"}
SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl")
FORMULA = r"^'*[=+\-@\t\r]"
EDGE_LIST_HEADER = "# source target weight"


def table_suffix(path: str | Path) -> str:
    suffix = ".csv" if is_stream(path) and suffix_of(path) not in SUFFIXES else suffix_of(f"x{path}")
    if suffix not in SUFFIXES:
        raise UsageError(f"a table's name must end in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}", path)
    return suffix


def write_table(frame: pl.DataFrame, file: IO[bytes], suffix: str, has_header: bool = True) -> None:
    if suffix == ".parquet":
        emit(file, frame.rechunk().write_parquet)
    elif suffix == ".jsonl":
        for chunk in frame.iter_slices(CHUNK_ROWS):
            emit(file, chunk.write_ndjson)
    else:
        separator = SEPARATORS[suffix]
        frame = frame.with_columns(plain(column).alias(column.name) for column in frame if column.dtype.is_nested())
        if has_header:
            write_header(file, frame.columns, separator)
        cells = in_parallel(lambda column: escape_cells(column, separator), list(frame), len(frame) > BLOCK_ENTRIES)
        write_rows(file, cells, separator)


def write_table_in_runs(runs: Iterator[pl.DataFrame], file: IO[bytes], suffix: str) -> None:
    """Writes a table that is made a run of rows at a time."""
    first = next(runs)
    if suffix != ".parquet":
        for frame in chain([first], runs):
            write_table(frame, file, suffix, has_header=frame is first)
        return
    from polars.io.plugins import register_io_source

    register_io_source(lambda *_: chain([first], runs), schema=first.schema).sink_parquet(file)


def guard_formulas(text: pl.Expr) -> pl.Expr:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    risky = text.str.contains(FORMULA) & ~text.str.contains(f"^{NUMBER}$")
    return pl.when(risky).then("'" + text).otherwise(text)


def unguard_formulas(text: pl.Expr) -> pl.Expr:
    marked = text.str.starts_with("'") & text.str.contains(FORMULA)
    return pl.when(marked).then(text.str.slice(1)).otherwise(text)


def escape_cells(column: pl.Series, separator: str) -> pl.Series:
    """The column as cells that no reader splits, trims, skips as a comment or runs."""
    needs_quotes = r'[\s;,|"{]|^[#%`]' if separator == " " else r'[\t\n\r;,|"{]|^[#%` ]| $'
    if column.dtype != pl.String or not column.str.contains(f"{needs_quotes}|{FORMULA}").any():
        return column
    text = pl.first() if separator == " " else guard_formulas(pl.first())
    quoted = '"' + text.str.replace_all('"', '""', literal=True) + '"'
    return column.to_frame().select(pl.when(text.str.contains(needs_quotes)).then(quoted).otherwise(text)).to_series()


def write_header(file: IO[bytes], names: Sequence[str], separator: str) -> None:
    file.write(separator.join(escape_cells(pl.Series(names, dtype=pl.String), separator)).encode() + b"\n")


def write_rows(file: IO[bytes], cells: Sequence[pl.Series], separator: str) -> None:
    """Writes columns that are already escaped."""
    write_runs(file, len(cells[0]), lambda rows: [column[rows] for column in cells], separator)


def write_runs(file: IO[bytes], count: int, cells: Callable[[slice], Sequence[pl.Series]], separator: str) -> None:
    """Like `write_rows`, for columns that are made a run of rows at a time."""

    def text(rows: slice) -> memoryview:
        frame, buffer = pl.DataFrame({str(number): column for number, column in enumerate(cells(rows))}), io.BytesIO()
        frame.write_csv(buffer, separator=separator, include_header=False, quote_style="never")
        return buffer.getbuffer()

    runs = row_runs(count) if count else []
    with open_threads(min(core_count(), MOST_THREADS)) if len(runs) > 1 else nullcontext(map) as mapper:
        for run in mapper(text, runs):
            file.write(run)


def lone_nodes(graph: Graph) -> Index:
    lone = np.ones(graph.node_count, bool)
    lone[graph.source] = lone[graph.target] = False
    return np.flatnonzero(lone)


def align_sides(graph: Graph) -> Graph:
    """Turns the undirected edges of a two-mode graph so that each column of a table holds one side."""
    if graph.directed.any() or not is_two_mode(graph) or (types := node_types(graph)) is None:
        return graph
    one, other = types.unique(maintain_order=True)
    usual = [a for a, b in ((one, other), (other, one)) if a in ("source", "row") or TWO_KINDS.fullmatch(f"{a},{b}")]
    is_flipped = (types != (usual[0] if usual else types[int(graph.source[0])])).to_numpy().take(graph.source)
    return graph.with_edges(np.arange(graph.edge_count), is_flipped) if is_flipped.any() else graph


def table_of(graph: Graph, cells: Callable[[pl.Series], pl.Series] = lambda column: column) -> Columns:
    """A row for every edge, lone node and empty graph, with `cells` applied to the values."""
    graph = align_sides(graph)
    names, nodes = cells(graph.names), lone_nodes(graph)
    empty = np.flatnonzero((graph.sizes == 0) & (graph.graph_count > 1))
    owner = np.concatenate([graph.edge_graph, graph.node_graph[nodes], empty])
    table = {"graph": cells(graph.graph_names).gather(owner)} if graph.graph_count > 1 else {}
    table |= {"source": names.gather(np.append(graph.source, nodes)), "target": names.gather(graph.target)}
    table |= {
        name: cells(column) for name, column in avoid_reserved_names(graph.edge_columns, [*table, "directed"]).items()
    }
    table = {name: column.extend_constant(None, len(owner) - len(column)) for name, column in table.items()}
    table["directed"] = pl.Series(graph.directed[owner])
    return gather_rows(table, stable_order(owner)) if graph.graph_count > 1 else table
