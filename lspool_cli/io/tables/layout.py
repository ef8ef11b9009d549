"""Settles, once for a whole table, what its rows and columns mean. `edges.take_edges` then reads any piece by that."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import Columns, find
from lspool_cli.graph.graph import Terms
from lspool_cli.graph.roles import LIKE_COST
from lspool_cli.io.direction import Direction, marked_direction
from lspool_cli.io.tables.delimited import parse_dicts
from lspool_cli.io.tables.ends import Column, find_ends, is_row_index
from lspool_cli.io.tables.header import Opening, check_parts, find_form, find_opening
from lspool_cli.io.tables.pairs import TWO_KINDS, Ends, are_made_up, pairs_in
from lspool_cli.io.tables.parts import Rows
from lspool_cli.io.tables.table import SAMPLE_ROWS, Table, is_number
from lspool_cli.io.values import AMBIGUOUS, MARKERS, MISSING, Notation, find_notation, floats
from lspool_cli.io.ways import Ways, find_ways
from lspool_cli.io.weights import find_weight
from lspool_cli.options.reading import KEEP_WORDS, ReadOptions

TIMESTAMP_RANGES = [(3e8 * unit, 4.2e9 * unit) for unit in (1, 1e3, 1e6, 1e9)]  # 1979 to 2103, from s to ns
# Among these, STRING's combined_score, and Neo4j's weight with its type.
OTHER_WEIGHTS = re.compile(r"(?i)(?:edge[ _.]?)?weights?(?::\w+| ?[(\[].*)?|wt?|combined_score")
EDGE_NAME = r"^.+ \(([^()]+)\) .+$"  # Cytoscape's A (pp) B
UNIT = re.compile(r"[(\[].*[)\]]|-+")
DIRECTED_BANNER = re.compile(r"(?i)[#%]\s*(?:directed\b|asym\b|kind: directed)")
UNDIRECTED_BANNER = re.compile(r"(?i)[#%]\s*(?:undirected\b|sym\b|kind: undirected)")
MUTUAL_RELATIONS = {"-", "--", "<->", "pp"}  # the last is Cytoscape's for two proteins
REPEAT_SHARE = 0.05  # of the rows, that may be repeats in a table that lists every edge both ways


class Ids(NamedTuple):
    """How the ends spell their nodes."""

    missing: Sequence[str] = ()  # words that stand for no node
    doubtful: Sequence[str] = ()  # words that may stand for none, and are asked about
    are_numbers: bool = False  # so that 2.0 is 2
    listed: int | None = None  # the end that holds a list of nodes
    most_words: int | None = None  # in a name; a longer phrase on a row of its own is a note
    prefixes: tuple[str, str] = ("", "")  # that keep apart two sides that are numbered alike


@dataclass(frozen=True)
class Layout:
    opening: Opening
    width: int
    ends: Ends  # the same column twice if it holds Cytoscape's names of the edges
    ids: Ids
    places: dict[str, int]  # of the other columns, by their names
    names: tuple[str, ...]  # of those columns, and of the entries of any dictionaries
    weight: str | None
    notation: Notation  # of the weight
    decimal: str  # the mark that the table's numbers show, if they agree on one
    ways: Ways | None
    owner: str | None  # the column that names each row's graph, in a dataset
    sides: tuple[str, str] | None  # what a two-mode table calls its two kinds of node
    node_names: tuple[str, str] | None  # two columns that name the ends, beside their ids
    direction: Direction
    terms: Terms
    is_own: bool  # whether lspool wrote the table, so that nothing about it is guessed
    notes: tuple[str, ...]
    options: ReadOptions

    @property
    def cost(self) -> str | None:
        """The weight, if it is named like a cost of travel."""
        return self.weight if self.weight and LIKE_COST.fullmatch(self.weight) else None

    @property
    def attributes(self) -> list[str]:
        """The columns that describe the edges."""
        ways = self.ways.column if self.ways and not self.ways.flag.is_kept else None
        return [name for name in self.names if name not in (self.owner, ways, None if self.cost else self.weight)]


def find_layout(whole: Rows, options: ReadOptions) -> Layout:
    opening = find_opening(whole, options)
    check_parts(whole, opening.header)
    rows = whole.under(opening.header)
    top, is_own = rows.top, options.header is None and _is_own(rows.top)
    if is_own or top.has_dicts:
        ends = find_ends(
            rows, replace(options, columns=options.columns or (("source", "target") if is_own else ("1", "2")))
        )
    else:
        ends = (not options.columns and _find_edge_names(top)) or find_ends(rows, options)
    if top.has_header and not top.is_typed and not is_own:
        _refuse_units(top, ends)

    width = len(top.names) if opening.header.preamble and top.has_header and top.separator else max(top.width, 2)
    places = {name: n for name, n in top.keys().items() if n < width and (n not in ends or ends[0] == ends[1])}
    places = {name: n for name, n in places.items() if not is_row_index(top, n) and not (top.has_dicts and n == 2)}
    columns = list_cells(top, places)
    ways = find_ways(columns) if options.directed is None or is_own else None
    weight = _find_weight(top, ends, columns, options, is_own)
    decimal = "" if is_own or top.is_typed else top.find_decimal_mark(ends)
    sides = _find_sides(top, ends, options, is_own)
    node_names = None if is_own else _find_node_names(top, ends)
    notes = [f"{top.kind} edge list", opening.note]
    notes += [f"nodes from columns {' and '.join(dict.fromkeys(map(top.title, ends)))}"] * (
        top.has_header or ends != (0, 1)
    )
    ids = Ids(_list_missing(options)) if is_own else _find_ids(top, ends, options)
    notes += [f"an edge for each item of the lists in {top.title(ends[ids.listed])}"] if ids.listed is not None else []
    notes += [f"{len(whole.openings):,} parts as one table"] * (len(whole.openings) > 1)
    return Layout(
        opening=opening,
        width=width,
        ends=ends,
        ids=ids,
        places=places,
        names=tuple(columns),
        weight=weight,
        notation=_find_notation(rows, places[weight], decimal) if weight in places else Notation(),
        decimal=decimal,
        ways=ways,
        owner="graph" if is_own and places.get("graph") == 0 else None,
        sides=sides,
        node_names=node_names,
        direction=_find_direction(top, ends, [*(node_names or ()), *_list_row_columns(top, ends, places)]),
        terms=Terms(top.title(ends[0]), top.title(ends[1])) if top.has_header and ends[0] != ends[1] else Terms(),
        is_own=is_own,
        notes=tuple(filter(None, notes)),
        options=options,
    )


def list_cells(table: Table, places: dict[str, int]) -> Columns:
    """The columns beside the ends, with the entries of any dictionaries."""
    columns = {name: table.column(place) for name, place in places.items()}
    return columns | parse_dicts(table) if table.has_dicts else columns


def _is_own(table: Table) -> bool:
    """Whether it has the comments of an edge list that lspool wrote, or the columns of such a table."""
    names = list(table.names)
    if names[-1:] != ["directed"] or ["source", "target"] not in (names[:2], names[1:3] * (names[0] == "graph")):
        return marked_direction(table.comments) is not None and names == ["source", "target", "weight"]
    flags = {str(cell).lower() for cell in set(table.texts(len(names) - 1))}
    return table.separator in ("", ",", "\t") and flags <= {"true", "false"}


def _find_edge_names(table: Table) -> Ends | None:
    """Cytoscape's edge table holds the ends only inside each edge's name."""
    if not any(pair.is_certain for pair in pairs_in(table.names)):
        for place in (
            table.names.index(name) for wanted in ("shared name", "name") if (name := find(table.names, wanted))
        ):
            if 2 * table.column(place).cast(pl.String).str.contains(EDGE_NAME).sum() > len(table):
                return place, place
    return None


def _refuse_units(table: Table, ends: Ends) -> None:
    """Refuses a first row that has words wherever the other rows have numbers, and whose ends occur nowhere else."""
    row, below = (table.row(0) + [""] * table.width if len(table) > 1 else []), table.below(1)
    words = [
        cell
        for n, cell in enumerate(row[: min(table.width, 50)])
        if cell and not is_number(cell) and below.holds_numbers(n)
    ]
    is_wordy = not any(re.match(r"\W*\d", word) for word in words) and any(
        word.lower() not in MISSING for word in words
    )
    is_wordy = is_wordy and not any(is_number(cell) for cell in row)
    is_odd = row and (is_wordy or all(UNIT.fullmatch(row[end]) for end in ends))
    if is_odd and {row[end] for end in ends}.isdisjoint(cell for end in ends for cell in below.texts(end)):
        cause = f"this row ({', '.join(filter(None, row))[:40]}) looks like units or a second header, not like an edge"
        raise table.error(f"{cause}; remove it, or put numbers where the other rows have them", 0)


def _list_missing(options: ReadOptions) -> list[str]:
    return [word for word in options.missing or () if word != KEEP_WORDS]


def _find_ids(table: Table, ends: Ends, options: ReadOptions) -> Ids:
    """A usual marker such as NA is missing among numbers, and is an id among codes that look like it."""
    columns = [Column(end, table.texts(end, SAMPLE_ROWS)) for end in ends]
    lists = [side for side, column in enumerate(columns) if column.holds_lists]
    names, missing = (columns[0].names | columns[1].names).difference(options.missing or ()), _list_missing(options)
    has_points = any(all(re.fullmatch(r"-?\d+\.0", cell) for cell in table.sample(end) or [""]) for end in ends)
    are_numbers, doubtful, spaces = bool(names) and all(name.lstrip("+-").isdecimal() for name in names), [], 0
    markers = [] if KEEP_WORDS in (options.missing or ()) else MARKERS
    if are_numbers:
        missing += markers
    else:
        forms = Counter(map(find_form, names))
        doubtful = [word for word in markers if 2 * forms[find_form(word)] <= len(names) and word not in missing]
        edges = (edge for edge in zip(*map(table.texts, ends), strict=True) if None not in edge)
        spaces = max((name.count(" ") for edge in edges for name in edge), default=0)
    is_konect_bipartite = any(re.match(r"%\s*bip\b", comment) for comment in table.comments[:1])
    prefixes = ("a", "b") if is_konect_bipartite else ("", "")
    listed = lists[0] if len(lists) == 1 else None
    return Ids(missing, doubtful, are_numbers or has_points, listed, 2 * spaces + 1, prefixes)


def _find_weight(table: Table, ends: Ends, columns: Columns, options: ReadOptions, is_own: bool) -> str | None:
    asked, places = options.weight_column, table.keys()
    if asked and asked.isdecimal() and asked not in columns:
        numbers = {str(place + 1): name for name, place in places.items() if name in columns}
        if asked not in numbers:
            raise table.error(
                f"--weight-column {asked} is not a column of edge values; choose from {list_names(numbers)}"
            )
        return numbers[asked]
    if table.has_dicts and not asked:
        return find(columns, "weight") or "weight"
    third = next((name for name, place in places.items() if place == 2 and name in columns), "")
    if asked or not (ends == (0, 1) and third and (not table.has_header or are_made_up(table.names))):
        others = [] if is_own else [name.lower() for name in columns if OTHER_WEIGHTS.fullmatch(name)]
        others += ["value", "freq"] * ([*map(table.title, ends)] == ["Var1", "Var2"])  # a matrix that R has melted
        return find_weight(columns, asked, table.name, others)
    values = floats(columns[third]).drop_nans().drop_nulls().to_numpy()
    if len(values) and any(start <= values.min() <= values.max() <= stop for start, stop in TIMESTAMP_RANGES):
        cause = "column 3 looks like timestamps, which --weight-column none keeps as an attribute"
        raise table.ask(cause, {"weight_column": "none"}, {"weight_column": "3"}, row=0)
    return third if len(values) or any(map(is_number, table.sample(2))) else None


def _find_notation(rows: Rows, place: int, decimal: str) -> Notation:
    """A spreadsheet that writes semicolons or tabs may write decimal commas, so the first fraction counts, wherever."""
    cells, may_have_commas = rows.top.column(place), rows.top.separator in (";", "\t") and not decimal
    for piece in rows.read() if may_have_commas and not len(_list_telling(cells)) else ():
        if len(telling := _list_telling(piece.column(place))):
            return find_notation(pl.concat([cells.cast(pl.String), telling.head(1)]))
    return find_notation(cells, decimal)


def _list_telling(cells: pl.Series) -> pl.Series:
    """The cells that show which mark is the decimal one."""
    texts = (cells.clear() if cells.dtype.is_integer() else cells).cast(pl.String)
    return texts.filter(texts.str.contains(r"\d[.,]\d") & ~texts.str.contains(AMBIGUOUS))


def _find_sides(table: Table, ends: Ends, options: ReadOptions, is_own: bool) -> tuple[str, str] | None:
    first, second = map(table.title, ends)
    if not (
        not is_own and TWO_KINDS.fullmatch(f"{first},{second}") if options.bipartite is None else options.bipartite
    ):
        return None
    return (first, second) if table.has_header and first != second else ("source", "target")


def _find_node_names(table: Table, ends: Ends) -> tuple[str, str] | None:
    """Such as Symbol 1 and Symbol 2, beside the ends ID 1 and ID 2."""
    pairs = pairs_in(table.names)
    marks = [pair.marks for pair in pairs if pair.ends == ends]
    found = next((pair.ends for pair in pairs if pair.marks in marks and pair.holds_names and pair.ends != ends), None)
    return found and (table.title(found[0]), table.title(found[1]))


def _list_row_columns(table: Table, ends: Ends, places: dict[str, int]) -> list[str]:
    """Columns that identify a row or describe one of its ends, such as STRING's node1_string_id."""
    prefixes = tuple(f"{table.title(end).lower()}_" for end in ends)
    return [name for name in places if name.lower() == "id" or name.lower().startswith(prefixes)]


def _find_direction(table: Table, ends: Ends, unmirrored: list[str]) -> Direction:
    """What the comments and the columns' names say."""
    direction = Direction(marked_direction(table.comments), None, unmirrored, None, REPEAT_SHARE)
    for pattern, banner in ((DIRECTED_BANNER, True), (UNDIRECTED_BANNER, False)):
        if any(map(pattern.match, table.comments)):
            return replace(direction, banner=banner)
    if any(set(pair.ends) == set(ends) and pair.implies_direction for pair in pairs_in(table.names)):
        return replace(direction, banner=True, reason="the columns' names imply a direction")
    if ends[1] - ends[0] == 2 and _holds_relations(table, ends[0] + 1):
        return replace(direction, banner=True, reason="each row is a subject, a relation and an object")
    return direction


def _holds_relations(table: Table, place: int) -> bool:
    """Whether a column between the ends holds words of its own, unlike a date or the name that goes with an id."""
    words, title, start = set(table.sample(place)), table.title(place), table.title(place - 1)
    if table.has_header and (len(words) < 2 or title.startswith(start) or re.search(r"\d$", title)):
        return False  # it says the same of every row, or describes the first end, as source_type and name1 do
    beyond = [word for other in (place - 2, place + 2) if other >= 0 for word in table.sample(other)]
    is_paired = any(place in pair.ends for pair in pairs_in(table.names)) or not words.isdisjoint(beyond)
    are_values = all(re.match(r"[-+]?\d", word) or word in MARKERS for word in words)
    return not (are_values or is_paired or words & MUTUAL_RELATIONS)
