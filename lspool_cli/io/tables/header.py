"""Finds what stands above a table's rows: a header, titles, or a line of counts.

A first row is a header if its words say so, if it is text above numbers, or if no other row has its names.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import chain, takewhile
from typing import NamedTuple

import polars as pl

from lspool_cli.core import limits
from lspool_cli.graph.columns import find
from lspool_cli.io.direction import marked_direction
from lspool_cli.io.tables.pairs import are_made_up, pairs_in
from lspool_cli.io.tables.parts import Rows
from lspool_cli.io.tables.table import MOST_COLUMNS, SAMPLE_ROWS, TITLE_ROWS, Header, Table, is_number
from lspool_cli.io.tables.writing import EDGE_LIST_HEADER
from lspool_cli.io.values import MISSING
from lspool_cli.options.reading import ReadOptions

TELLING_ROWS = 20  # with fewer, it is no surprise that one edge touches no other
LONE_SHARE = 0.1  # of the rows; if more of them share no name with another, a first row that shares none proves nothing
HASHTAG = r"^[#%]\w"
EITHER = {"header": True}, {"header": False}


class Opening(NamedTuple):
    """The top of an edge table."""

    header: Header
    note: str  # for the summary: what became of the first row
    nodes: range = range(0)  # those that a line of counts declares


def find_header(table: Table, is_likely: Callable[[list[str]], object], nodes: Collection[str] | None = None) -> Header:
    """For any table, by its first rows. `is_likely` knows the header's words, and the rows are about `nodes`."""
    if table.is_typed:
        return Header(table.names, [list(table.names)])
    bare = table.without_marked()
    rows = [bare.row(number) for number in range(min(len(bare), TITLE_ROWS))]
    for number, row in enumerate(rows):
        below = bare.below(number + 1).without_rows(rows[: number + 1])
        names = ["", *row] if _lacks_index_name(row, below, nodes) else row
        is_full = len(names) >= max(map(len, rows[number : number + 3]))
        is_unknown = nodes is not None and is_full and not any(cell in nodes or is_number(cell) for cell in row)
        titles, is_named = rows[:number], is_likely(names)
        if is_named or is_unknown or _is_above_numbers(names, below):
            is_one_of_them = any(len(title) == len(row) for title in titles) and (not is_named or _recur(row, below))
            if is_one_of_them or _recur([*chain(*titles)], below):
                break
            return _make_header(names, rows[: number + 1], below)
        if (len(row) > 1 and all(map(is_number, row[:2]))) or row[0] in (nodes or ()):
            break
    return _find_commented_header(table, is_likely)


def _make_header(names: Sequence[str], preamble: Sequence[list[str]], below: Table) -> Header:
    """Below a header, a row that starts like a comment is data if it fits the columns."""
    return Header(names, preamble, True, [n for n in range(min(below.width, MOST_COLUMNS)) if below.holds_numbers(n)])


def _lacks_index_name(row: list[str], below: Table, nodes: Collection[str] | None) -> bool:
    """R's write.table gives no name to its column of row names. A path in order has such a column too."""
    if len(row) < 2 or not len(below) or len(below.row(0)) != len(row) + 1 or not all(row) or any(map(is_number, row)):
        return False
    first, second, third = (set(below.sample(number)) for number in range(3))
    if len(first) < len(below.sample(0)) or not all(name.isdecimal() or name in (nodes or ()) for name in first):
        return False
    return (
        nodes is not None or are_made_up(row) or len(second & third) > len(first & second) or not below.holds_numbers(1)
    )


def _is_above_numbers(names: list[str], below: Table) -> bool:
    """Text above numbers, or no name above row numbers, or pandas' own column numbers above anything else."""
    numeric = [n for n in range(min(len(names), MOST_COLUMNS)) if below.holds_numbers(n)]
    if not names[0] and all(names[1:]) and len(names) > 2 and 0 in numeric:
        return True
    if names[0] == "0" and are_made_up(names) and len(names) == below.width > 1:
        is_unlike = [not any(map(str.isdecimal, below.sample(n))) for n in range(min(len(names), MOST_COLUMNS))]
        return all(is_unlike[:2]) or (len(below) >= TELLING_ROWS and any(is_unlike))
    words = [names[n] for n in numeric if names[n] and names[n].lower() not in MISSING and not is_number(names[n])]
    if not words or _holds_values(names) or len(names) < min(below.width, 2):
        return False
    return not _recur(names[:2], below) or (len(below) >= TELLING_ROWS and not _recur(words, below) and len(words) > 1)


def _holds_values(row: list[str]) -> bool:
    """Whether it has numbers or dates. Several years may well name columns."""
    values = [cell for cell in row if is_number(cell) or re.match(r"\d+[-/.:]\d", cell)]
    return bool(values) and not (len(values) > 1 and all(re.fullmatch(r"(?:19|20)\d\d", cell) for cell in values))


def _recur(cells: Sequence[str], below: Table) -> bool:
    """Whether any of these is in one of the first columns of the rows below."""
    wanted = set(filter(None, cells))
    return any(not wanted.isdisjoint(below.texts(number)) for number in range(min(below.width, 3)) if wanted)


def _find_commented_header(table: Table, is_likely: Callable[[list[str]], object]) -> Header:
    """SNAP, STRING and BioGRID name their columns in the last comment."""
    comment = table.comments[-1].lstrip("#% \t") if table.comments else ""
    has_blanks = table.separator in ("", " ") or table.separator not in comment
    names = (
        re.split(r"[\s,;]+", comment) if has_blanks else [name.strip(' "') for name in comment.split(table.separator)]
    )
    bare = table.without_marked()
    fits = len(names) == len(bare.cells) and len(bare) > 0 and not _holds_values(names) and not _recur(names[:2], bare)
    is_prose = has_blanks or (table.separator != "\t" and f"{table.separator} " in comment)
    is_header = (fits and (is_likely(names) or (len(names) > 2 and not is_prose))) or (
        len(names) > 1 and is_likely(names[:2])
    )
    return _judge_marked_rows(table)._replace(names=names if is_header else ())


def _judge_marked_rows(table: Table) -> Header:
    """Rows that start with # or % are data if such a name comes twice, or stands where no comment could start.

    Even then, those at the top are comments until one has a name that comes again.
    """
    bare = table.without_marked()  # a comment's own cells show nothing where the rows have numbers
    texts = (table.column(number).cast(pl.String) for number in (1, 2) if not bare.holds_numbers(number))
    has_hashtags = any(column.str.contains(HASHTAG).any() for column in texts)
    if table.marked is None or not table.marked.any():
        return Header(keeps_marked=has_hashtags)
    mentions = Counter(cell for number in range(min(table.width, 3)) for cell in table.texts(number) if cell)
    is_repeated = any(mentions[cell] > 1 and re.match(HASHTAG, cell) for cell in table.pick(table.marked).texts(0))
    if not (has_hashtags or (is_repeated and not bare.holds_numbers(0))):
        return Header()
    leading = (table.row(number) for number in takewhile(table.marked.__getitem__, range(len(table))))
    return Header((), list(takewhile(lambda row: all(mentions[cell] < 2 for cell in row[:2]), leading)), True)


def find_opening(rows: Rows, options: ReadOptions) -> Opening:
    """For an edge table, whose later rows may have to show what its first row is."""
    top, plain = rows.top, _judge_marked_rows(rows.top)
    bare = replace(top, constants={}).under(plain)
    if marked_direction(top.comments) is not None and top.comments[-1] == EDGE_LIST_HEADER and options.header is None:
        return Opening(Header(EDGE_LIST_HEADER.split()[1:]), "")
    if top.is_typed:
        return Opening(find_header(top, bool), "")
    if options.header is False or not len(bare) or (top.has_dicts and not options.header):
        return Opening(plain, "no header")

    wanted = [name.lower() for name in options.columns or () if not name.isdecimal()]
    header = find_header(
        top, lambda row: _names_ends(row, bare) or (wanted and all(find(row, name) for name in wanted))
    )
    if header.names:
        skipped = "title rows skipped, " * (len(header.preamble) > 1)
        place = "the first row" if header.preamble and header.preamble != plain.preamble else "a comment"
        return Opening(header, f"{skipped}header in {place}")
    if counted := _read_counts(rows, options.header):
        return counted
    titles = [bare.row(number) for number in range(_count_titles(bare))]
    first, below = bare.row(len(titles)), bare.below(len(titles) + 1)
    below = below.without_rows([*titles, first])
    header, skipped = _make_header(first, [*titles, first], below), "title rows skipped, " * bool(titles)
    if options.header or _stands_apart(rows, header, bare.below(len(titles))):
        return Opening(header, f"{skipped}header in the first row ({', '.join(first[:3])})")
    if first == list(map(str, range(max(len(first), 2)))) and top.separator != " ":
        _check_column_numbers(bare)
        return Opening(
            plain, f"first row {top.separator.join(first[:4])!r} taken as an edge (add --header if it is none)"
        )
    is_titled = bool(titles) and all(" " in title[0] for title in titles)
    return Opening(plain._replace(preamble=[*plain.preamble, *titles * is_titled]), f"{skipped * is_titled}no header")


def _names_ends(row: list[str], table: Table) -> bool:
    """Whether two of its words pair up, as source and target do, and are not two nodes that happen to."""
    for pair in pairs_in(row):
        if pair.is_certain:  # unless it is a weighted edge from "source" to "target"
            return not (len(row) == 3 and is_number(row[2]))
        if pair.could_head:  # unless the rows go on in the same way, as node3 does after node1 and node2
            others = table.without_rows([row])
            cells = [cell for end in pair.ends for cell in others.texts(end) if cell]
            own, pattern = [row[end] for end in pair.ends], pair.make_pattern(row[pair.ends[0]])
            if not any(cell not in own and re.fullmatch(pattern, cell) for cell in cells[:SAMPLE_ROWS]):
                return set(own).isdisjoint(cells)
    return False


def _count_titles(table: Table) -> int:
    """Rows at the top that hold one cell, which no later row names."""
    count = 0
    while count < min(len(table) - 1, TITLE_ROWS) and sum(map(bool, row := table.row(count))) == 1:
        if _recur(row, table.without_rows([row])) or is_number(row[-1]):
            break
        count += 1
    is_set_apart = count and (table.lines[count] > table.lines[count - 1] + 1 or len(table) >= TELLING_ROWS)
    return count if is_set_apart else 0


def _stands_apart(rows: Rows, header: Header, table: Table) -> bool:
    """Whether the first row is a header because no other row has its names, while nearly all others share one."""
    first, below = table.row(0), table.without_rows(header.preamble).top(SAMPLE_ROWS)
    if (
        not len(below)
        or len(first) < 2
        or _holds_values(first)
        or first[0] == first[1]
        or "lspool:" in str(table.comments)
    ):
        return False
    if table.separator and all(len(below.row(number)) > len(first) for number in range(min(len(below), 3))):
        return False
    # The ends are most likely the two columns of the most different words.
    words = {n: set(below.sample(n)) for n in range(min(len(first), MOST_COLUMNS)) if first[n]}
    ends = sorted(words, key=lambda n: (below.holds_numbers(n), -len(words[n])))[:2]
    names, others = [first[end] for end in ends], set[str]().union(*(words[end] for end in ends))
    if any(_looks_like_id(name, others) for name in names) or not all(words[end] for end in ends):
        return False
    # A name may come again in any column of names. A column of a few kinds, such as `drug`, speaks only for itself.
    linked = [
        n
        for n, own in words.items()
        if n in ends or len(own) == len(below) or any(own & words[other] for other in words if other != n)
    ]
    if any(first[n] in table.without_rows(header.preamble).texts(n) for n in words if n not in linked):
        return False
    for counts in rows.count_mentions([*(first[n] for n in linked), *others], linked, header):
        if any(counts[first[n]] for n in linked):
            return False
    forms, own = set(map(find_form, others)), set(map(find_form, names))
    if len(forms) == 1 and len(others) > 1 and (not own & forms or len(below) < TELLING_ROWS):  # codes such as JFK
        return own != forms
    edges = list(filter(any, zip(*map(below.texts, ends), strict=True)))
    lone_count = sum(all(counts.get(name, 1) == 1 for name in edge) for edge in edges)
    is_alike = own == forms or all(name.isupper() for name in [*names, *others])
    if lone_count <= LONE_SHARE * len(edges) and not is_alike:
        return True
    cause = f"{' and '.join(names)} occur in no other row, so they may be the columns' names or an edge"
    raise table.ask(cause, *EITHER, row=0)


def _looks_like_id(name: str, ids: Collection[str]) -> bool:
    """Whether it has several digits, differs from an id only in its digits, or is one letter as some id is."""
    stem = re.sub(r"\d+", "0", name)
    is_numbered = stem != name and any(re.sub(r"\d+", "0", id_) == stem for id_ in ids)
    return len(re.findall(r"\d", name)) > 2 or is_numbered or (len(name) == 1 and 1 in map(len, ids))


def find_form(name: str) -> tuple[int, bool, bool, bool]:
    """What codes of one kind have in common, such as JFK and LAX."""
    return len(name), name.isupper(), name.islower(), name.isalpha()


def _check_column_numbers(table: Table) -> None:
    """pandas calls unnamed columns 0 and 1. Many edge lists start with a real edge from 0 to 1, and go on in order."""
    edges = list(zip(table.texts(0), table.texts(1), strict=True))[1:]
    degree = Counter(node for edge in edges for node in edge)
    if len(edges) < TELLING_ROWS:
        is_strange = bool(edges) and not degree.keys() & {"0", "1", "2"}
    elif degree["0"]:
        is_listed_twice = ("0", "1") in edges and len(set(edges)) == len(edges)
        is_strange = is_listed_twice or not any(re.fullmatch(r"1?\d", node or "") for node in edges[0])
    else:
        are_leaves_rare = 10 * list(degree.values()).count(1) < len(degree) < len(edges) / 1.5
        is_strange = (
            are_leaves_rare or not degree["1"] or not all(re.fullmatch(r"1?\d", node or "") for node in edges[0])
        )
    if is_strange:
        cause = f"{table.separator.join(table.row(0)[:4])!r} may be the column numbers that pandas writes, or an edge"
        raise table.ask(cause, *EITHER, row=0)


def _read_counts(rows: Rows, is_wanted: bool | None) -> Opening | None:
    """A first line or two that count the nodes and edges below, such as `4 4 3`. `is_wanted` is --header."""
    top = rows.top.without_marked()
    first = [top.row(number) for number in range(min(len(top), 3))]
    preamble = first[: 2 if len(first) == 3 and len(first[0]) == len(first[1]) == 1 else 1]
    cells = [*chain(*preamble)]
    if (
        len(first) < 2
        or len(cells) > 3
        or not all(cell.isascii() and cell.isdecimal() and len(cell) < 19 for cell in cells)
    ):
        return None
    counts, header, below = list(map(int, cells)), Header((), preamble), top.below(len(preamble))
    if is_wanted is None and len(counts) > 1 and counts[0] == len(below) != counts[-1] and len(first[0]) < below.width:
        cause = f"this line seems to count {counts[0]:,} groups of {counts[1]:,} nodes, as in a hypergraph"
        raise top.error(f"{cause}, which lspool does not read; if it is an edge, add --no-header", 0)
    if marked_direction(top.comments) is not None or (
        len(counts) > 1 and not 0.5 < (counts[-1] + 3) / rows.estimate < 4
    ):
        return None
    edges, low, high = 0, 1, 0
    for piece in rows.under(header).read():
        ids = pl.concat([piece.column(end).cast(pl.Int64, strict=False) for end in (0, 1)])
        if ids.has_nulls():
            return None
        edges = edges + len(piece)
        low = int(ids.to_numpy().min(initial=low))
        high = int(ids.to_numpy().max(initial=high))
    least = high + 1 - low
    nodes = least if counts == [edges] else max(counts[:2] if len(counts) == 3 else counts[:1])
    if low < 0 or nodes < least or (counts[-1] != edges if len(counts) > 1 else nodes != least):
        return None
    if not is_wanted and len(first[0]) == len(first[len(preamble)]):
        if edges < 3 or top.texts(0)[1:] == top.texts(1)[:-1]:  # it matches by chance, or starts a path
            return None
        if counts[1] <= nodes and (len(counts) == 2 or counts[0] != counts[1]):
            cause = f"this line may be a header that counts {nodes:,} nodes and {edges:,} edges, or an edge itself"
            raise top.ask(cause, *EITHER, row=0)
    limits.check_declared(nodes, "nodes", top.name, int(top.lines[0]))
    return Opening(header, "the first line counts the nodes and edges", range(low, low + nodes))


def check_parts(rows: Rows, header: Header) -> None:
    """A later part may repeat the header or have none, but may not have another."""
    for opening in rows.openings[1:]:
        bare = opening.without_marked()
        names = list(bare.names) or (bare.row(0) if len(bare) else [])
        is_header = (
            bare.is_typed or len(set(names) & set(header.names)) > 1 or any(p.is_certain for p in pairs_in(names))
        )
        if is_header and names != list(header.names) and names not in header.preamble:
            found, wanted = ", ".join(names[:8]), ", ".join(header.names[:8]) or "without names"
            raise opening.error(f"its columns ({found}) are not those of {rows.openings[0].name} ({wanted})")
    if len(kinds := {opening.separator: opening for opening in rows.openings if opening.separator}) > 1:
        first, other, *_ = kinds.values()  # such parts may well differ in their decimal marks too
        raise other.error(f"it is {other.kind}, and {first.name} is {first.kind}; save all the parts alike")
