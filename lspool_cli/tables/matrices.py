"""A table that is a matrix: square for the links among nodes, or with rows and columns for two kinds of node."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.graph import Graph
from lspool_cli.options.reading import ReadOptions
from lspool_cli.tables import declared
from lspool_cli.tables.cells import MISSING, NUMBER, floats
from lspool_cli.tables.edgerows import Direction
from lspool_cli.tables.pairs import NUMBERINGS, pairs_in
from lspool_cli.tables.table import TITLE_ROWS, Header, Table

WIDE = 8  # an edge list of numbers seldom has more columns, and hardly ever just as many rows
ASK = "add --from matrix if it is one, or --columns with the two ends if each row is an edge"


class Block(NamedTuple):
    """A table's numbers, apart from the labels around them."""

    table: Table
    rows: list[str] | None
    columns: list[str] | None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.table), len(self.table.cells)


def as_matrix(table: Table, options: ReadOptions) -> Graph | None:
    """The graph, if the table is plainly a matrix. If it only may be one, that is a question."""
    if options.columns or table.width < 3 or len(table) < 2 or any("lspool:" in line for line in table.comments):
        return None
    if len(table) > table.width + TITLE_ROWS + 1 and table.width < 4:
        return None
    block = block_of(table, options)
    count, width = block.shape
    if not count or not width or not all(_is_numeric(block.table.sample(n)) for n in range(min(width, 50))):
        return None
    if count == width > 1 and (_labels_agree(block) or (count > 4 and block.rows and _are_made_up(block.columns))):
        return graph_of_block(block, options)
    if any(pair.names_nodes and pair.marks not in NUMBERINGS for pair in pairs_in(block.columns or ())):
        return None
    if block.rows is None and count == width > 2 and (width > WIDE or _looks_like_links(block)):
        return graph_of_block(block, options)
    if block.rows is None and count == width > 2 and not np.nan_to_num(_numbers(block.table)).diagonal().any():
        raise table.error(f"this square of numbers may be an adjacency matrix; {ASK}", 0)
    if _is_labelled_grid(block) or (width > 3 and count > 4 and _is_binary(block.table, range(min(width, WIDE)))):
        raise table.error(f"these {count:,} × {width:,} numbers look like a matrix or a node table; {ASK}", 0)
    return None


def block_of(table: Table, options: ReadOptions) -> Block:
    """Finds the labels. A header may have a cell above the row labels, empty or not, or be one cell short."""
    if table.header is None:
        rows = [table.row(number) for number in range(min(len(table), TITLE_ROWS))]
        titles = next((n for n, row in enumerate(rows) if len(row) > 2 or all(map(_is_number, row))), 0)
        top, width = rows[titles], table.below(titles + 1).width
        is_counting = len(table) - titles - 1 == len(top) and top in _countings(len(top))
        is_header = not all(map(_is_number, top[1:])) or not top[0] or is_counting or _heads_numbers(table, top)
        if is_header if options.header is None else options.header:
            table = table.under(Header(["", *top] if len(top) == width - 1 else top, titles + 1))
        else:
            table = table.below(titles).under(Header())
    names = list(table.names)
    is_labelled = (bool(names) and not names[0]) or not _is_numeric(table.sample(0))
    is_labelled = is_labelled or (
        len(names) == len(table) + 1 and names[1:] == table.column(0).cast(pl.String).to_list()
    )
    labels = table.column(0).cast(pl.String).fill_null("").to_list() if is_labelled else None
    cells = [table.values(number) for number in range(is_labelled, table.width)]
    return Block(replace(table, cells=cells), labels, names[is_labelled:] or None)


def graph_of_block(block: Block, options: ReadOptions) -> Graph:
    """Zero and an empty cell are no edge."""
    table, (count, width), values = block.table, block.shape, _numbers(block.table)
    rows, columns = block.rows, block.columns
    if columns and len(columns) != width:
        raise table.error(f"the rows have {width:,} numbers and the header {len(columns):,} names", 0)
    is_square = count == width and not options.bipartite
    if is_square and rows and columns and _labels_agree(block):
        place = {_bare(label): number for number, label in enumerate(columns)}
        values = values if len(place) < width else values[:, [place[_bare(label)] for label in rows]]
    elif is_square and rows and columns and not _are_made_up(columns):
        is_square = options.bipartite is False
    source, target = np.nonzero(np.nan_to_num(values, posinf=1, neginf=1))
    weight = values[source, target]
    edges = {} if (weight == 1).all() else {"weight": pl.Series(weight)}
    filled = ~np.isnan(values)
    is_half = not (np.triu(filled, 1).any() and np.tril(filled, -1).any())  # as a symmetric matrix is often given
    if is_square:
        graph = declared.numbered(table.name, _labels(rows or columns, count), source, target, edges)
    else:
        graph = declared.two_kinds(table.name, _labels(rows, count), _labels(columns, width), source, target, edges)
    graph = graph.noting(f"{table.kind} {'adjacency' if is_square else 'incidence'} matrix")
    return declared.finished(
        graph,
        table.name,
        options,
        Direction(banner=is_square and not is_half),
        lambda cause, edge: table.error(cause, source[edge]),
    )


def _numbers(table: Table) -> Floats:
    """NaN stands for an empty cell."""
    if not table.cells:
        raise LspoolError("the matrix holds no numbers", table.name)
    cells = pl.concat([column.cast(pl.String) for column in table.cells], rechunk=True)
    values = cells.cast(pl.Float64, strict=False)
    if values.null_count() > cells.null_count():
        cells = cells.str.to_lowercase().replace(dict.fromkeys(MISSING) | {"true": "1", "false": "0"})
        values = floats(cells)
        if (odd := values.is_null() & cells.is_not_null()).any():
            place = odd.arg_max() or 0
            raise table.error(f"the matrix holds {cells[place]!r}, which is not a plain number", place % len(table))
    return values.to_numpy().reshape(len(table.cells), len(table)).T


def _labels(labels: list[str] | None, count: int) -> pl.Series:
    return declared.counting(count) if labels is None else pl.Series(labels, dtype=pl.String)


def _is_number(cell: str) -> bool:
    return not cell or cell.lower() in (*MISSING, "true", "false", "inf") or re.fullmatch(NUMBER, cell) is not None


def _is_numeric(sample: pl.Series) -> bool:
    return all(map(_is_number, set(sample)))


def _heads_numbers(table: Table, top: list[str]) -> bool:
    """Whether a first row of numbers repeats the first column, after a corner of text or none."""
    labels = table.column(0).slice(1).head(len(top) + 1).to_list()
    return (top[1:] == labels and not _is_number(top[0])) or (top == labels and table.width == len(top) + 1)


def _countings(count: int) -> list[list[str]]:
    return [[str(number) for number in range(first, first + count)] for first in (0, 1)]


def _are_made_up(names: list[str] | None) -> bool:
    """Such as R's V1, V2, … and pandas' 0, 1, …."""
    return names is not None and [_bare(name).removeprefix("v") for name in names] in _countings(len(names))


def _bare(label: str) -> str:
    """R turns the label `1st place` into the column name `X1st.place`."""
    return re.sub(r"^x(?=\d)|[\W_]", "", label.lower()) or label


def _labels_agree(block: Block) -> bool:
    return bool(block.rows and block.columns and sorted(map(_bare, block.rows)) == sorted(map(_bare, block.columns)))


def _looks_like_links(block: Block) -> bool:
    """For a small square, which could also be a few edges with their attributes."""
    values = np.nan_to_num(_numbers(block.table))
    is_symmetric = np.array_equal(values, values.T) and len(set(values.diagonal())) == 1
    has_fractions = (values[:, :2] != values[:, :2].round()).any() and not values.diagonal().any()
    return bool(np.isin(values, (0, 1)).all() or has_fractions or (is_symmetric and (len(values) > 3 or block.columns)))


def _is_labelled_grid(block: Block) -> bool:
    """Distinct labels, each with a row of numbers, which are not R's or pandas' row numbers."""
    rows = block.rows or []
    return block.shape[1] > 2 and len(set(rows)) == len(rows) > 1 and not all(map(str.isdecimal, rows))


def _is_binary(table: Table, columns: range) -> bool:
    """Whether the columns hold only 0 and 1, but for a first one of ids in a wide table."""
    skipped = len(columns) == WIDE and table.column(0).is_unique().all()
    return all(set(floats(table.sample(number))) <= {0, 1} for number in columns[skipped:])
