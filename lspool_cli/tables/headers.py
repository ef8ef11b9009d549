"""Finds an edge list's header, and the columns that hold the two ends."""

import re
from dataclasses import dataclass

from lspool_cli.tables.cells import NUMBER, floats
from lspool_cli.tables.delimited import Table

TITLE_ROWS = 10
END_NAMES = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "trg"),
    ("src", "tgt"),
    ("source", "destination"),
    ("source", "dest"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("sender", "receiver"),
    ("sender", "recipient"),
]
# These could also be the names of nodes, so they are a header only if no other row uses them.
DOUBTFUL_END_NAMES = [("start", "end"), ("head", "tail"), ("parent", "child")] + [
    (noun + first, noun + second)
    for noun in ("node", "id", "vertex", "protein", "gene", "user", "name", "character", "interactor")
    for first, second in ("12", "ab")
]


@dataclass(frozen=True)
class Header:
    names: list[str]  # empty if there is no header
    ends: tuple[int, int]
    skipped: int  # the rows that the header and any title take up


def find_header(table: Table, wanted: bool | None) -> Header:
    """`wanted` is --header or --no-header."""
    if wanted is False:
        return Header([], (0, 1), 0)
    for number in range(min(len(table), TITLE_ROWS)):
        names = table.row(number)
        below = table.below(number + 1)
        ends = usual_ends(names, END_NAMES)
        if ends and len(names) == 3 and re.fullmatch(NUMBER, names[2]):  # a weighted edge from "source" to "target"
            break
        if not ends and (doubtful := usual_ends(names, DOUBTFUL_END_NAMES)):
            ends = None if _recur(names, doubtful, below) else doubtful
        titles = [table.row(above) for above in range(number)]
        if not ends and all(len(title) != len(names) for title in titles) and _text_above_numbers(names, below):
            ends = (0, 1)
        if ends and all(_is_title(title, names, below, ends) for title in titles):
            return Header(names, ends, number + 1)
        if len(names) > 1 and all(re.fullmatch(NUMBER, name) for name in names[:2]):
            break
    if wanted and len(table):
        return Header(table.row(0), (0, 1), 1)
    return _commented_header(table)


def _commented_header(table: Table) -> Header:
    comment = table.comments[-1].lstrip("#% \t") if table.comments else ""
    blanks = table.separator == " " or table.separator not in comment
    names = re.split(r"[\s,;]+", comment) if blanks else [name.strip(' "') for name in comment.split(table.separator)]
    ends = usual_ends(names, END_NAMES + DOUBTFUL_END_NAMES)
    if not ends or (len(names) != len(table.cells) and ends != (0, 1)):  # a sentence such as "links from A to B"
        return Header([], (0, 1), 0)
    return Header(names, ends, 0)


def usual_ends(names: list[str], pairs: list[tuple[str, str]]) -> tuple[int, int] | None:
    words = [re.sub(r"[^a-z0-9]", "", name.lower()) for name in names]
    for candidates in (words, [re.sub(r"^(?:node|id)(?=\D{2})|(?<=..)(?:node)?(?:id|name)?$", "", w) for w in words]):
        for first, second in pairs:
            if first in candidates and second in candidates:
                return candidates.index(first), candidates.index(second)
    return None


def _recur(names: list[str], ends: tuple[int, int], below: Table) -> bool:
    """Whether these would-be column names are nodes of later rows."""
    wanted = [names[end] for end in ends if end < len(names) and names[end]]
    return any(below.column(end).is_in(wanted).any() for end in ends)


def _text_above_numbers(names: list[str], below: Table) -> bool:
    if len(names) < 2 or not len(below) or any(re.fullmatch(f"(?i){NUMBER}|nan|-?inf", name) for name in names):
        return False
    sample = [column.head(100) for column in below.cells[: len(names)]]
    numeric = any(0 < floats(column).count() == column.count() for column in sample)
    return numeric and not _recur(names, (0, 1), below)


def _is_title(row: list[str], names: list[str], below: Table, ends: tuple[int, int]) -> bool:
    """Whether a row above the header is a title rather than an edge."""
    if _recur(row, ends, below):
        return False
    return len(row) != len(names) or not _recur(names, ends, below)
