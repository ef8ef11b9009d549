"""A table that is a matrix: of the links among nodes, or with rows and columns for two kinds of node."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Index
from lspool_cli.core.text import count_of
from lspool_cli.graph.graph import Graph
from lspool_cli.io import declared
from lspool_cli.io.direction import Direction, marked_direction
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables.pairs import NUMBERINGS, are_made_up, pairs_in, simplify_label
from lspool_cli.io.tables.parts import Rows
from lspool_cli.io.tables.table import MOST_COLUMNS, TITLE_ROWS, TOTAL, Answer, Header, Table, is_number, join_tables
from lspool_cli.io.values import MISSING, SHEET_ERRORS, Notation, blank_words, find_notation, floats
from lspool_cli.options.reading import ReadOptions

CELL_WORDS = {word: None for word in MISSING if word not in SHEET_ERRORS} | {"true": "1", "false": "0", "∞": "inf"}
WIDE = 8  # an edge list of numbers seldom has more columns, and hardly ever just as many rows
MATRIX: Answer = {"format": "matrix"}
OR_EDGES = "if each row is an edge, --columns names its ends"


class MatrixBlock(NamedTuple):
    """The numbers of a matrix, and the labels around them."""

    table: Table
    rows: list[str] | None
    columns: list[str] | None
    notes: list[str]
    notation: Notation | None = None  # if totals have shown it

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.table), len(self.table.cells)

    @property
    def is_numeric(self) -> bool:
        return min(self.shape) > 0 and all(
            _holds_numbers(self.table, n) for n in range(min(self.shape[1], MOST_COLUMNS))
        )

    @property
    def labels_agree(self) -> bool:
        rows, columns = (sorted(map(simplify_label, labels or ())) for labels in (self.rows, self.columns))
        return len(rows) > 1 and rows == columns

    @property
    def labels_line_up(self) -> bool:
        """Whether the columns of a square are its rows under other labels, such as V2, or Cairo (2) for Cairo."""
        if not (self.rows and self.columns) or len(self.rows) != len(self.columns) or self.labels_agree:
            return False
        pairs = zip(self.rows, self.columns, strict=True)
        extended = sum(column.startswith(f"{row} ") for row, column in pairs)
        return are_made_up(self.columns) or 2 * extended > len(self.rows)

    def read_numbers(self, missing: tuple[str, ...] = ()) -> Floats:
        """NaN stands for an empty cell, and for infinity, which a matrix of distances has where there is no edge."""
        table = self.table
        if not min(self.shape):
            raise table.error("the matrix holds no numbers")
        cells = blank_words(pl.concat([column.cast(pl.String) for column in table.cells], rechunk=True), missing)
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() > cells.null_count():
            cells = cells.str.to_lowercase().replace(CELL_WORDS)
            values = floats(
                cells, self.notation or find_notation(cells, "" if table.separator else table.find_decimal_mark())
            )
            for place in (values.is_null() & cells.is_not_null()).arg_true()[:1]:
                raise table.error(f"the matrix holds {cells[place]!r}, which is not a plain number", place % len(table))
        return np.nan_to_num(values.to_numpy(), nan=np.nan, posinf=np.nan, neginf=np.nan).reshape(self.shape[::-1]).T


def as_matrix(rows: Rows, options: ReadOptions) -> Graph | None:
    """The graph, if the table is plainly a matrix. If it only may be one, that is a question."""
    top = rows.top
    if (options.format or "").lower() == MATRIX["format"]:
        return _read_matrix(join_tables(list(rows.read())), options)
    is_long = len(top) > top.width + 2 * TITLE_ROWS
    if (
        options.columns
        or top.width < 3 + is_long
        or len(top) < 2
        or top.has_dicts
        or marked_direction(top.comments) is not None
    ):
        return None
    is_cut_short = len(top) < rows.estimate <= 2 * top.width
    block = _find_block(join_tables(list(rows.read())) if is_cut_short else top, options.header)
    count, width = block.shape
    if count == width and block.labels_agree and (block.is_numeric or not are_made_up(block.columns)):
        return _build_graph(block, options)
    if any(pair.could_head and pair.marks not in NUMBERINGS for pair in pairs_in(block.table.names)):
        return None
    if not block.is_numeric:
        _refuse_further_labels(block)
        return None
    if width > 4 and block.labels_line_up:
        return _build_graph(block, options)
    if count == width > 2 and block.rows is None:
        if width > WIDE or _looks_like_links(block):
            return _build_graph(block, options)
        if not np.nan_to_num(block.read_numbers()).diagonal().any():
            raise top.ask(f"this square of numbers may be an adjacency matrix ({OR_EDGES})", MATRIX)
    if count < 4 and width > 2 * WIDE and block.rows is None:
        raise top.error(
            f"these {count} rows of {width:,} numbers may hold an edge in each column; save them transposed"
        )
    is_grid = width > 2 and len(set(block.rows or ())) == count > 1 and not all(map(str.isdecimal, block.rows or ()))
    if is_grid or _has_no_ends(block):
        raise top.ask(f"these {width:,} columns of numbers look like a matrix or a node table ({OR_EDGES})", MATRIX)
    return None


def _read_matrix(table: Table, options: ReadOptions) -> Graph:
    if not len(table):
        raise table.error("the matrix is empty")
    return _build_graph(_find_block(table, options.header), options)


def _find_block(table: Table, has_header: bool | None) -> MatrixBlock:
    """Leaves out a spreadsheet's captions, notes and totals."""
    first = next((place for place, cells in enumerate(table.cells) if cells.count() or table.is_typed), 0)
    table = replace(table, cells=table.cells[first:])
    notes = [f"{count_of(table.strays, 'cell')} beside the table left out"] * bool(table.strays)
    table = _drop_notes(table if table.is_typed else table.under(_find_labels(table.without_marked(), has_header)))

    names, places = list(table.names), list(range(table.width))
    texts = [n for n in places[:MOST_COLUMNS] + places[MOST_COLUMNS:][-1:] if not _holds_numbers(table, n)]
    if len(texts) > 1 and texts[0] == 0 and len(set(table.sample(0))) == 1 and not any(names[:2]):
        places, texts = places[1:], texts[1:]  # a caption such as From
    labels = [label or "" for label in table.texts(0)]
    is_first = (bool(names) and not names[0]) or names[1:] == labels
    place = next(
        (n for n in texts if set(table.sample(n)) <= set(names)),
        texts[0] if texts and texts[0] < 2 else 0 if is_first else None,
    )
    places = [n for n in places if n != place]
    rows = None if place is None else [label or "" for label in table.texts(place)]
    columns = [names[n] for n in places if n < len(names)] or None
    return _drop_totals(MatrixBlock(replace(table, cells=[*map(table.column, places)]), rows, columns, notes))


def _find_labels(table: Table, has_header: bool | None) -> Header:
    """The row of labels may have a cell above the rows' labels, empty or not, or be one cell short."""
    rows = [table.row(number) for number in range(min(len(table), TITLE_ROWS))]
    width = max(map(len, rows), default=0)

    def is_title(row: list[str]) -> bool:
        is_size = set(row) in ({str(width)}, {str(width - 1)}) and len(row) < 3 < width
        return is_size or (len(row) < max(width - 1, 2) and not any(map(is_number, row[-1:])))

    titles = next((number for number, row in enumerate(rows) if not is_title(row)), 0)
    if not rows:
        return Header()
    top, below = rows[titles], table.below(titles + 1)
    if has_header is None:
        labels = below.texts(0, len(top) + 1)
        has_header = (
            (not top[0] and any(labels[:1]))
            or not all(map(_is_number, top[1:]))
            or (len(below) == len(top) and are_made_up(top))
            or (top[1:] == labels and not is_number(top[0]))
            or (top == labels and below.width == len(top) + 1)
        )
    names = ["", *top] if len(top) == below.width - 1 else top
    return Header(names, rows[: titles + 1], True) if has_header else Header((), rows[:titles])


def _drop_notes(table: Table) -> Table:
    """Leaves out last rows of a few words, if the rows above are full of numbers or an empty line comes between."""
    count = len(table)
    while table.width > 3 and count > max(2, len(table) - TITLE_ROWS):
        row = list(filter(None, table.row(count - 1)))
        if len(row) > 2 or set(row[:1]) & set(table.names) or any(map(is_number, row[1:])):
            break
        count -= 1
    above = table.top(count)
    is_apart = count == len(table) or table.lines[count] > table.lines[count - 1] + 1
    return above if is_apart or not any(cells.has_nulls() for cells in above.cells[1 : above.width]) else table


def _drop_totals(block: MatrixBlock) -> MatrixBlock:
    """A last row that sums the others, and such a column with any that follow it, whatever they are called."""
    if not (
        block.rows
        and block.columns
        and block.is_numeric
        and 3 <= min(block.shape) <= len(block.columns) == block.shape[1]
    ):
        return block
    (count, width), shared = block.shape, set(block.rows) & set(block.columns)
    cells = pl.concat([column.cast(pl.String) for column in block.table.cells], rechunk=True)
    notation = find_notation(cells, "" if block.table.separator else block.table.find_decimal_mark())
    values = np.nan_to_num(floats(cells, notation).to_numpy(), posinf=0, neginf=0).reshape(width, count).T

    def is_total(label: str, total: Floats, parts: Floats, corner: float) -> bool:
        is_named = re.fullmatch(TOTAL, label) is not None
        is_telling = len(parts) > 2 and 2 * int((np.count_nonzero(parts, axis=0) > 1).sum()) > len(total)
        if label in shared or len(total) < 4:  # a node may happen to sum the others, but has no grand total
            is_telling = is_telling and bool(np.isclose(corner, total.sum(), rtol=0.02))
        adds_up = bool(np.isclose(total, parts.sum(axis=0), rtol=0.02).mean() > 0.8)
        return (adds_up and (is_named or is_telling)) or (is_named and not block.labels_agree)

    for place in range(max(width - 3, 2), width):
        if is_total(block.columns[place], values[:-1, place], values[:-1, :place].T, values[-1, place]):
            width = place
            break
    corner = values[-1, min(width, block.shape[1] - 1)]
    count -= is_total(block.rows[-1], values[-1, :width], values[:-1, :width], corner)
    if (count, width) == block.shape:
        return block
    dropped = ", ".join(dict.fromkeys([*block.rows[count:], *block.columns[width:]]))
    table = replace(block.table, cells=block.table.cells[:width]).top(count)
    return MatrixBlock(
        table, block.rows[:count], block.columns[:width], [*block.notes, f"totals left out ({dropped})"], notation
    )


def _is_number(cell: str) -> bool:
    return not cell or is_number(cell) or cell.lower() in (*MISSING, *CELL_WORDS)


def _holds_numbers(table: Table, place: int) -> bool:
    return all(map(_is_number, set(table.sample(place))))


def _refuse_further_labels(block: MatrixBlock) -> None:
    """A second row of labels, such as the groups of the columns; a key below; or a column of node attributes."""
    if block.is_numeric or min(block.shape) < 3 or not block.columns:
        return
    table, width = block.table, block.shape[1]
    square = block._replace(table=table.top(width), rows=(block.rows or [])[:width])
    if square.labels_agree and square.is_numeric:
        raise table.error("the matrix ends above this row; move what follows to a table for --node-table", width)
    below = _find_block(
        replace(table.below(1), cells=[cells.slice(1) for cells in table.cells if cells.count()], names=()), False
    )
    if not any(map(is_number, table.row(0))) and below.is_numeric and below.shape[1] > 2:
        raise table.error("this looks like a matrix's second row of labels; keep one row of labels", 0)
    if set(block.rows or [""]) < set(block.columns) and block.shape[1] > block.shape[0]:
        raise table.error("this matrix has further columns that are not nodes; move them to a table for --node-table")


def _looks_like_links(block: MatrixBlock) -> bool:
    """For a small square, which could also be a few edges with their attributes."""
    values = np.nan_to_num(block.read_numbers())
    is_symmetric = np.array_equal(values, values.T) and len(set(values.diagonal())) == 1
    has_fractions = (values[:, :2] != values[:, :2].round()).any() and not values.diagonal().any()
    return bool(np.isin(values, (0, 1)).all() or has_fractions or (is_symmetric and (len(values) > 3 or block.columns)))


def _has_no_ends(block: MatrixBlock) -> bool:
    """Whether the first columns hold 0, 1 and fractions rather than names, but for one of ids in a wide table."""
    count, width = block.shape
    samples = [block.table.sample(number) for number in range(min(width, WIDE))]
    samples = samples[width >= WIDE and len(set(samples[0])) == len(samples[0]) :]
    is_value = re.compile(r"[01](?:\.0*)?|.*[.,]\d*[1-9].*").fullmatch
    return width > 3 and count > 4 and all(2 * len([*filter(is_value, cells)]) >= len(cells) for cells in samples)


def _build_graph(block: MatrixBlock, options: ReadOptions) -> Graph:
    """Zero and an empty cell are no edge."""
    _refuse_further_labels(block)
    table, (count, width), values = block.table, block.shape, block.read_numbers(options.missing or ())
    if block.columns and len(block.columns) != width:
        raise table.error(f"the rows have {width:,} numbers and the header {len(block.columns):,} names", 0)
    source, target = np.nonzero(np.nan_to_num(values))
    weight = values[source, target]
    edges, notes = {} if (weight == 1).all() else {"weight": pl.Series(weight)}, block.notes
    if nodes := _list_nodes(block, options.bipartite):
        graph = declared.build_from_positions(table.name, nodes[0], source, nodes[1][target], edges)
        is_filled = ~np.isnan(values)  # a symmetric matrix is often given by one half
        has_halves = bool(np.triu(is_filled, 1).any() and np.tril(is_filled, -1).any())
        kind, direction = "adjacency", Direction(banner=has_halves)
        is_full = 2 * len(source) >= count * (count - 1) * (1 + has_halves) * 0.9 or any(
            "inf" in table.sample(n) for n in range(width)
        )
        if edges and is_full and not (source == nodes[1][target]).any() and not options.weight_column:
            notes = [*notes, "a greater number is a stronger tie (if they are distances, add --distance-column weight)"]
    else:
        graph = declared.two_kinds(
            table.name, _label(block.rows, count), _label(block.columns, width), source, target, edges
        )
        kind, direction = "incidence", Direction()
    labels = "labels in the first row" if block.columns else "no header"
    graph = graph.with_notes(f"{table.kind} {kind} matrix", labels, *notes)
    return declared.finish_graph(
        graph, Source(table.name, b"", options), direction, lambda cause, e: table.error(cause, source[e])
    )


def _list_nodes(block: MatrixBlock, bipartite: bool | None) -> tuple[pl.Series, Index] | None:
    """The nodes and each column's place among them, unless the rows and the columns are different things."""
    (count, width), rows, columns = block.shape, block.rows, block.columns
    if bipartite:
        return None
    if not rows or not columns or block.labels_line_up:
        return (_label(rows or columns, count), np.arange(count)) if count == width else None
    spelling = {simplify_label(label): label for label in rows} | {label: label for label in rows}
    columns = [spelling.get(label) or spelling.get(simplify_label(label), label) for label in columns]
    shared = set(rows).intersection(columns)
    if bipartite is None and not block.labels_agree:  # as in a cross table of sources and targets
        if 2 * len(shared) < min(count, width):
            return None
        if all(map(str.isdecimal, shared)):
            cause = "the rows and the columns share some numbers, which may or may not be the same nodes"
            raise block.table.ask(cause, {"bipartite": False}, {"bipartite": True})
    names = rows + [label for label in columns if label not in shared]
    place = {label: number for number, label in enumerate(names)}
    return _label(names, len(names)), np.array([place[label] for label in columns])


def _label(labels: list[str] | None, count: int) -> pl.Series:
    return declared.number_nodes(count) if labels is None else pl.Series(labels, dtype=pl.String)
