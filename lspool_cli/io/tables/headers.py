"""Finds an edge table's header."""

import re
from collections.abc import Sequence

import polars as pl

from lspool_cli.graph.columns import find
from lspool_cli.io.tables.blocks import are_made_up
from lspool_cli.io.tables.cells import NUMBER
from lspool_cli.io.tables.ends import KEY_NAMES, is_running, likeness, spread
from lspool_cli.io.tables.pairs import DIRECTIONS, NUMBERINGS, SOURCES, Pair, pairs_in
from lspool_cli.io.tables.table import TITLE_ROWS, Header, Table
from lspool_cli.options.reading import ReadOptions

TELLING_ROWS = 20  # with fewer, it is no surprise that one edge touches no other
USUAL_NAMES = ("source", "target", "weight", "directed", "oneway", "interaction", "shared name")


def split_header(table: Table, options: ReadOptions) -> Table:
    """The table under its header, which may be none."""
    return table if table.header else table.under(_header(table, options) if len(table) else Header())


def _header(table: Table, options: ReadOptions) -> Header:
    if options.header is False:
        return Header()
    wanted = [name.lower() for name in options.columns or () if not name.isdecimal()]
    for number in range(min(len(table), TITLE_ROWS)):
        names, below = table.row(number), table.below(number + 1)
        titles = [table.row(above) for above in range(number)]
        names = ["", *names] if _lacks_index_cell(names, below) else names
        ends = _named_ends(names, below)
        is_named = ends or (wanted and all(find(names, name) for name in wanted))
        is_unlike = all(len(title) != len(names) for title in titles) and _is_unlike_rows(names, below)
        is_unlike = is_unlike or (not number and _has_usual_word(names, below))
        if (is_named or is_unlike) and all(_is_title(title, names, below, ends or (0, 1)) for title in titles):
            return Header(names, number + 1)
        if len(names) > 1 and all(re.fullmatch(NUMBER, name) for name in names[:2]):
            break
    if options.header:
        return Header(table.row(0), 1)
    if skipped := _titles_above_edges(table):
        return Header((), skipped)
    commented = _commented_header(table)
    return Header(table.row(0), 1) if not commented.names and _stands_apart(table) else commented


def _named_ends(names: list[str], below: Table) -> tuple[int, int] | None:
    for pair in pairs_in(names):
        if pair.is_certain:  # unless it is a weighted edge from "source" to "target"
            return None if len(names) == 3 and re.fullmatch(NUMBER, names[2]) else pair.ends
        if _could_head(pair) and not _recur(names, pair.ends, below) and not _continues(pair, names, below):
            return pair.ends
    return None


def _could_head(pair: Pair) -> bool:
    """Not a bare 1 and 2, or a and b, which are the commonest names of nodes."""
    return pair.marks in SOURCES + DIRECTIONS or (
        pair.names_nodes and (bool(pair.stem) or pair.marks not in NUMBERINGS)
    )


def _continues(pair: Pair, names: list[str], below: Table) -> bool:
    """Whether the rows go on in the same way, as node3 does after node1 and node2."""
    pattern = "".join(
        r"\d+" if part.isdecimal() else re.escape(part) for part in re.split(r"(\d+)", names[pair.ends[0]])
    )
    if len(pair.marks[0]) == 1 and pair.marks[0].isalpha():
        pattern = re.escape(names[pair.ends[0]][:-1]) + "[A-Za-z]"
    return any(re.fullmatch(pattern, cell) for end in pair.ends for cell in below.sample(end))


def _lacks_index_cell(names: list[str], below: Table) -> bool:
    """R's write.table gives no name to the column of row numbers. A path listed in order has such a column too."""
    if len(names) < 2 or not len(below) or len(below.row(0)) != len(names) + 1 or not all(names):
        return False
    if any(re.fullmatch(NUMBER, name) for name in names) or not is_running(below.column(0), gaps=True):
        return False
    columns = [spread(below.column(number)) for number in range(3)]
    return are_made_up(names) or likeness(*columns[1:]) > likeness(*columns[:2]) or not below.holds_numbers(1)


def _is_unlike_rows(names: list[str], below: Table) -> bool:
    """Text above numbers, or no name above row numbers, as R and pandas write."""
    if len(names) < 2 or not len(below):
        return False
    if not names[0] and all(names[1:]) and len(names) > 2 and is_running(below.column(0), gaps=True):
        return True
    if names[0] == "0" and are_made_up(names):  # pandas' own names, unless whole numbers follow in every column
        is_unlike = [not below.sample(number).str.contains(r"^\d+$").any() for number in range(min(len(names), 50))]
        return below.width == len(names) and (all(is_unlike[:2]) or (len(below) >= TELLING_ROWS and any(is_unlike)))
    if any(re.fullmatch(f"(?i){NUMBER}|nan|-?inf", name) for name in names):
        return False
    return any(map(below.holds_numbers, range(min(len(names), 50)))) and not _recur(names, (0, 1), below)


def _titles_above_edges(table: Table) -> int:
    """How many rows at the top are a title: a phrase or two that are no node, with an empty line below."""
    for number in range(min(len(table), TITLE_ROWS) - 1):
        row = table.row(number)
        if len(row) > 1 or " " not in row[0] or _recur(row * 3, (0, 1, 2), table.below(number + 1)):
            break
        if table.lines[number + 1] > table.lines[number] + 1 and len(table.row(number + 1)) > 1:
            return number + 1
    return 0


def _has_usual_word(names: list[str], below: Table) -> bool:
    is_usual = names[0].lower() in KEY_NAMES or find(names, *USUAL_NAMES)
    is_text = len(names) > 1 and not any(re.fullmatch(NUMBER, name) for name in names)
    return bool(is_usual) and is_text and len(below) > 0 and not _recur(names, (0, 1), below)


def _stands_apart(table: Table) -> bool:
    """Whether a first row of text is a header, because it is the only row whose names occur in no other."""
    names, below = table.row(0), table.below(1)
    if len(below) < TELLING_ROWS or len(names) < 2 or names[0] == names[1] or any(re.search(r"\d", n) for n in names):
        return False
    if any("lspool:" in comment for comment in table.comments) or _recur(names, (0, 1, 2), below):
        return False
    is_once = pl.concat(below.cells[:2]).is_unique()
    shapes = [{_shape(cell) for cell in below.sample(end)} for end in (0, 1)]
    if all(_shape(names[end]) not in shapes[end] for end in (0, 1)):
        return True
    if (is_once.head(len(below)) & is_once.tail(len(below))).any():
        return False
    cause = f"{names[0]} and {names[1]} occur in no other row, so they may be the columns' names or an edge"
    raise table.error(f"{cause}; add --header or --no-header", 0)


def _shape(cell: str) -> tuple[bool, ...]:
    return cell.isupper(), cell[:1].isupper(), any(map(str.isdigit, cell))


def _commented_header(table: Table) -> Header:
    comment = table.comments[-1].lstrip("#% \t") if table.comments else ""
    blanks = table.separator in ("", " ") or table.separator not in comment
    names = re.split(r"[\s,;]+", comment) if blanks else [name.strip(' "') for name in comment.split(table.separator)]
    pair = next(filter(_could_head, pairs_in(names)), None)
    fits = len(names) == len(table.cells)
    if pair:  # unless it is a sentence such as "links from A to B"
        return Header(names) if fits or pair.ends == (0, 1) else Header()
    is_prose = blanks or (table.separator != "\t" and f"{table.separator} " in comment)
    is_row = any(re.fullmatch(NUMBER, name) for name in names) or _recur(names, (0, 1), table)
    return Header(names) if fits and len(names) > 2 and not is_prose and not is_row else Header()


def _recur(names: Sequence[str], ends: Sequence[int], below: Table) -> bool:
    """Whether these would-be column names are nodes of later rows."""
    wanted = [names[end] for end in ends if end < len(names) and names[end]]
    return any(below.holds_any(end, wanted) for end in ends)


def _is_title(row: list[str], names: list[str], below: Table, ends: tuple[int, int]) -> bool:
    """Whether a row above the header is a title rather than an edge."""
    if _recur(row, ends, below):
        return False
    return len(row) != len(names) or not _recur(names, ends, below)
