"""Takes the edges from a piece of a table, by its `Layout`. Each row is read by itself, whatever piece it is in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Mask
from lspool_cli.core.text import count_of
from lspool_cli.graph.columns import Columns, find
from lspool_cli.io.tables.ends import LIST_ITEM
from lspool_cli.io.tables.layout import EDGE_NAME, Layout, list_cells
from lspool_cli.io.tables.table import TOTAL, Table
from lspool_cli.io.values import SHEET_ERRORS, blank_words, names_of, without_points
from lspool_cli.io.ways import BACKWARD, BOTH
from lspool_cli.io.weights import RowError, parse_weights
from lspool_cli.options.reading import KEEP_WORDS

# A failed lookup, or a long id that has been rounded, would join unrelated rows at one node.
SPOILT = "|".join([*(pl.escape_regex(word.upper()) for word in ["#n/a", *SHEET_ERRORS]), r"\d[.,]\d{1,5}E\+\d\d"])
EXACT_FLOATS = 2**53


class Tally(NamedTuple):
    """What became of the rows that are not plain edges. It adds up over the pieces of a table."""

    lacking: int = 0
    totals: int = 0
    strays: int = 0
    weightless: int = 0
    comments: int = 0

    @classmethod
    def add_up(cls, tallies: Sequence["Tally"]) -> "Tally":
        return cls(*map(sum, zip(*tallies, strict=True)))

    def describe(self) -> list[str]:
        notes = {
            f"{count_of(self.lacking, 'row')} with a missing end, and so no edge": self.lacking,
            f"{count_of(self.totals, 'row')} of totals skipped": self.totals,
            f"{count_of(self.strays, 'cell')} beside the table left out": self.strays,
            f"{count_of(self.comments, 'row')} with # or % in front taken for comments": self.comments,
        }
        return [note for note, count in notes.items() if count]


class EdgeRows(NamedTuple):
    """An entry for each edge, and for each row that only names a node or an empty graph."""

    starts: pl.Series  # whole numbers or text
    stops: pl.Series  # null unless it is an edge
    weight: Floats | None
    two_way: Mask | None  # by the layout's column of ways
    columns: Columns  # the other cells
    tally: Tally
    error: RowError  # for an entry


def take_edges(piece: Table, layout: Layout) -> EdgeRows:
    table = piece.under(layout.opening.header)
    table = table.cut_to(layout.width, f"the {'header has' if table.has_header else 'first rows have'} {layout.width}")
    tally = Tally(strays=table.strays, comments=table.comment_count)
    starts, stops = (
        _split_edge_names(table, layout.ends[0]) if len(set(layout.ends)) == 1 else map(table.column, layout.ends)
    )
    if layout.ids.listed is not None:
        table, starts, stops = _spread_lists(table, starts, stops, layout.ids.listed)
    starts, stops = (_read_ids(table, cells, layout) for cells in (starts, stops))
    if (starts.has_nulls() or stops.has_nulls()) and not layout.is_own:
        kept, lacking, totals = _sort_out_short_rows(table, starts, stops, layout)
        table, starts, stops = table.pick(kept), starts.filter(kept), stops.filter(kept)
        tally = tally._replace(lacking=lacking, totals=totals)
    prefixes = [
        f"{side}:" * bool(side) + own for side, own in zip(layout.sides or ("", ""), layout.ids.prefixes, strict=True)
    ]
    starts, stops = (
        prefix + ids.cast(pl.String) if prefix else ids for prefix, ids in zip(prefixes, (starts, stops), strict=True)
    )
    if starts.dtype != stops.dtype and pl.String in (starts.dtype, stops.dtype):
        starts, stops = starts.cast(pl.String), stops.cast(pl.String)
    if starts.has_nulls():
        starts, stops = starts.fill_null(stops), stops.set(starts.is_null(), None)

    columns, weight, two_way = list_cells(table, layout.places), None, None
    is_edge = stops.is_not_null() if stops.has_nulls() else None
    if layout.weight:
        cells = blank_words(columns.pop(layout.weight, table.column(len(table.cells))), layout.options.missing or ())
        columns |= {layout.cost: cells} if layout.cost else {}
        weight, missing = parse_weights(
            cells if is_edge is None else cells.set(~is_edge, None), table.error, layout.notation
        )
        tally = tally._replace(weightless=missing - stops.null_count())
    if layout.ways:
        cells = columns[layout.ways.column] if layout.ways.flag.is_kept else columns.pop(layout.ways.column)
        if is_edge is not None and not layout.is_own:
            cells = cells.cast(pl.String).set(
                ~is_edge, "both" if "both" in layout.ways.flag.words else next(iter(layout.ways.flag.words))
            )
        ways = layout.ways.read(cells, table.error)
        two_way, is_backward = ways == BOTH, pl.Series(ways == BACKWARD) & stops.is_not_null()
        if is_backward.any():
            starts, stops = stops.zip_with(is_backward, starts), starts.zip_with(is_backward, stops)
    return EdgeRows(starts, stops, weight, two_way, columns, tally, table.error)


def _split_edge_names(table: Table, place: int) -> tuple[pl.Series, pl.Series]:
    names, kind = table.column(place).cast(pl.String), find(table.names, "interaction", "shared interaction")
    middle = names.str.extract(EDGE_NAME)
    middle = table.column(table.names.index(kind)).cast(pl.String).fill_null(middle) if kind else middle
    parts = pl.select(pl.lit(names).str.split(" (" + pl.lit(middle) + ") ")).to_series()
    for row in parts.list.len().ne_missing(2).arg_true()[:1]:
        raise table.error(f"expected a {table.title(place)} such as 'A (pp) B', as Cytoscape writes it", row)
    return parts.list.first(), parts.list.last()


def _spread_lists(table: Table, starts: pl.Series, stops: pl.Series, side: int) -> tuple[Table, pl.Series, pl.Series]:
    """Repeats each row for every node in its list, such as [2, 3]. An empty list leaves one row with a missing end."""
    items = (starts, stops)[side].cast(pl.String).str.extract_all(LIST_ITEM)
    items = items.zip_with(items.list.len().fill_null(0) > 0, pl.Series([[None]], dtype=items.dtype))
    rows = np.repeat(np.arange(len(table)), items.list.len().to_numpy())
    listed = items.explode().str.replace(r"""^['"](.*)['"]$""", "${1}").str.replace_all(r"""\\(['"\\])""", "${1}")
    other = (stops, starts)[side].gather(rows)
    return table.pick(rows), *((other, listed) if side else (listed, other))


def _read_ids(table: Table, cells: pl.Series, layout: Layout) -> pl.Series:
    """An end as whole numbers or text, with null for no node."""
    ids = layout.ids
    if cells.dtype.is_float():
        for row in (cells.abs() > EXACT_FLOATS).arg_true()[:1]:
            raise table.error(
                f"the id {cells[row]:.0f} is stored as a float, and has lost digits; store it as an integer", row
            )
        cells = names_of(cells) if ids.are_numbers else cells.cast(pl.String)
    if cells.dtype.is_integer() or layout.is_own:
        return blank_words(cells if cells.dtype.is_integer() else cells.cast(pl.String), ids.missing)
    cells = cells.cast(pl.String)
    words = [SPOILT, *map(pl.escape_regex, [*ids.missing, *ids.doubtful]), *[r"-?\d+\.0"] * ids.are_numbers]
    if not cells.str.contains(f"^(?:{'|'.join(words)})$").any():  # as in most pieces, which take just this pass
        return cells
    cells = blank_words(cells, ids.missing)
    cells = blank_words(without_points(cells), ids.missing) if ids.are_numbers else cells
    for row in cells.is_in(ids.doubtful).arg_true()[:1] if ids.doubtful else ():
        cause = f"{cells[row]} may be a node's name, or mean that this end is missing"
        raise table.ask(cause, {"missing": (cells[row],)}, {"missing": (KEEP_WORDS,)}, row=row)
    for row in cells.str.contains(f"^(?:{SPOILT})$").arg_true()[:1]:
        raise table.error(f"a spreadsheet has spoilt a node's name, which is now {cells[row]}; restore the name", row)
    return cells


def _sort_out_short_rows(
    table: Table, starts: pl.Series, stops: pl.Series, layout: Layout
) -> tuple[pl.Series, int, int]:
    """Which rows still name a node; how many lack an end; and how many hold totals. It refuses a footnote."""
    is_short = starts.is_null() | stops.is_null()
    name = starts.cast(pl.String).fill_null(stops.cast(pl.String)).set(~is_short, None)
    filled = pl.select(pl.sum_horizontal(cells.is_not_null() for cells in table.cells)).to_series()
    is_total = (name.str.contains(f"^(?:{TOTAL})$") & (filled > 1)).fill_null(False)
    is_phrase = (name.str.count_matches(" ") >= (layout.ids.most_words or np.inf)) | name.str.contains(r"^\w+: ")
    for row in (is_phrase & (filled == 1)).arg_true()[:1]:
        cause = f"{name[row][:40]!r} looks like a note, and not like a node"
        raise table.error(f"{cause}; remove it, or list the node in a --node-table", row)
    return ~is_total & (~is_short | name.is_not_null()), int((is_short & ~is_total).sum()), int(is_total.sum())
