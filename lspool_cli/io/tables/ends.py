"""Decides which two columns of a table are the ends of its edges, by the first of a few rules that applies."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from lspool_cli.graph.columns import match_column
from lspool_cli.io.tables.pairs import KEY_NAMES, NUMBERINGS, TWO_KINDS, Ends, pairs_in, prefer_ordered
from lspool_cli.io.tables.parts import Rows
from lspool_cli.io.tables.table import SAMPLE_ROWS, Answer, Header, Question, Table, is_number
from lspool_cli.io.values import MARKERS
from lspool_cli.options.reading import ReadOptions

WEIGHT_NAMES = re.compile(r"(?i)weights?|value|count|score|cost|length|distance")
MEASURE = re.compile(  # fractions, dates, times, truth values and shapes
    r"[-+]?\d*[.,]\d*[1-9]\d*(?:[eE][-+]?\d+)?$|\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4}|\d\d?:\d\d|(?i:true|false)$|.{200}"
)
LIST_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,\[\]](?:[^,\[\]]*[^\s,\[\]])?"""
NO_NAMES = {None, *MARKERS}
COMPARED_COLUMNS = 24  # the first so many are compared with one another
CHANCE_ROWS = 10  # with fewer, numbers coincide by chance
# Two columns of nodes share about half of their names, and far more than an index or a time does with either.
LITTLE, MUCH = 0.15, 0.3
MANY_NAMES = 300  # columns of more texts need share no more of them: the top of a large table has few of its nodes
ADJACENCY_LIST: Answer = {"format": "adjlist"}


@dataclass(frozen=True, eq=False)
class Column:
    """What the first rows show of a column."""

    place: int
    cells: list[str | None]

    @cached_property
    def holds_lists(self) -> bool:
        """Such as [2, 3]."""
        cells = [cell for cell in self.cells[:SAMPLE_ROWS] if cell and cell not in NO_NAMES]
        return bool(cells) and all(cell[0] + cell[-1] == "[]" for cell in cells)

    @cached_property
    def names(self) -> set[str]:
        return set(self._list_names(set(self.cells)))

    @cached_property
    def sample(self) -> list[str]:
        return self._list_names(self.cells[:SAMPLE_ROWS]) or sorted(self.names)[:SAMPLE_ROWS]

    def _list_names(self, cells: Iterable[str | None]) -> list[str]:
        names = [cell.removesuffix(".0") for cell in cells if cell and cell not in NO_NAMES]
        return (
            [item.strip("'\"") for cell in names for item in re.findall(LIST_ITEM, cell)] if self.holds_lists else names
        )

    @cached_property
    def is_text(self) -> bool:
        return 2 * sum(map(is_number, self.sample)) < len(self.sample)

    @property
    def holds_measures(self) -> bool:
        return 2 * sum(bool(MEASURE.match(cell)) for cell in self.sample) > len(self.sample)

    @cached_property
    def is_unique(self) -> bool:
        return len(set(self.cells)) >= 0.95 * len(self.cells)

    @property
    def is_sorted(self) -> bool:
        numbers = [int(cell) for cell in self.cells if cell and cell.isdecimal()]
        return len(numbers) == len(self.cells) and numbers == sorted(numbers)


@dataclass(frozen=True)
class Candidate:
    """Two columns that may be the ends."""

    first: Column
    second: Column

    @property
    def ends(self) -> Ends:
        return self.first.place, self.second.place

    @property
    def is_text(self) -> bool:
        return self.first.is_text or self.second.is_text

    @cached_property
    def common(self) -> int:
        """How many names both columns have."""
        return len(self.first.names & self.second.names)

    @property
    def node_count(self) -> int:
        return len(self.first.names) + len(self.second.names) - self.common

    @property
    def rank(self) -> tuple[bool, int]:
        """The pair that tells more nodes apart is the better. A list, such as a street's points, comes last."""
        return not (self.first.holds_lists or self.second.holds_lists), self.node_count

    @property
    def likeness(self) -> float:
        """The share of their names that both columns have. Numbers coincide easily, so they count for less."""
        if not (self.first.is_text and self.second.is_text):
            return self.common / max(self.node_count, 1)
        return self.common / min(len(self.first.names), len(self.second.names), MANY_NAMES)

    @cached_property
    def loop_share(self) -> float:
        return sum(a == b for a, b in zip(self.first.cells, self.second.cells, strict=True) if a) / len(
            self.first.cells
        )

    @property
    def shares_nodes(self) -> bool:
        """Unlike two columns that repeat each other."""
        return self.likeness >= LITTLE and self.loop_share <= 0.5

    @property
    def avoids_loops(self) -> bool:
        """Two ends are equal in far fewer rows than two unrelated columns of the same numbers would be."""
        return 4 * self.loop_share * len(self.first.names) <= 1

    @property
    def repeats(self) -> bool:
        """Whether both columns name some nodes again, and neither nearly follows from the other, as a genus does."""
        most = max(len(set(self.first.cells)), len(set(self.second.cells)))
        is_unique = self.first.is_unique or self.second.is_unique
        return not is_unique and len(set(zip(self.first.cells, self.second.cells, strict=True))) > 1.1 * most

    def refines(self, other: "Candidate") -> bool:
        """Whether each of its nodes always goes with the same node of the other pair, as an id does with a name."""
        mine, theirs = self.first.cells + self.second.cells, other.first.cells + other.second.cells
        ids = set(mine)
        return ids.isdisjoint(NO_NAMES) and len(set(zip(mine, theirs, strict=True))) == len(ids)

    def answer(self, table: Table) -> Answer:
        titles = [table.title(end) for end in self.ends]
        is_plain = all(re.fullmatch(r"[^\W\d]\w*", title) and table.names.count(title) == 1 for title in titles)
        columns = {"columns": tuple(titles if is_plain else (str(end + 1) for end in self.ends))}
        return columns | {"bipartite": True} if self.is_text and not self.likeness else columns


def find_ends(rows: Rows, options: ReadOptions) -> Ends:
    """`rows` are under their header."""
    top = rows.top
    if options.columns:
        return _find_asked(top, options.columns)
    if not (top.has_header or options.weight_column):
        _refuse_neighbour_lists(top)
    is_named = any(pair.could_head and set(pair.ends) == {0, 1} for pair in pairs_in(top.names))
    if top.width < 2 or not len(top) or (top.width == 2 and is_named):
        return pairs_in(top.names)[0].ends if is_named else (0, 1)
    columns = [Column(place, top.texts(place)) for place in range(min(top.width, COMPARED_COLUMNS))]
    columns = [column for column in columns if _may_hold_nodes(top, column)]
    pairs = [Candidate(*two) for two in combinations(columns, 2)]
    if named := _find_by_names(top, pairs):
        return _prefer_finer(top, named, pairs).ends
    if not pairs:
        first = Candidate(*(Column(place, top.texts(place)) for place in (0, 1)))
        if top.has_header or (len(top) >= CHANCE_ROWS and not first.shares_nodes):
            raise _ask(top, "no two columns seem to hold nodes", *[first] * (top.width == 2 and first.shares_nodes))
        return first.ends
    found = _find_by_shared_nodes(rows, pairs) or _find_by_elimination(top, columns, pairs)
    _refuse_stars(rows, found)
    return _prefer_finer(top, found, pairs).ends


def _find_asked(table: Table, asked: tuple[str, ...]) -> Ends:
    def place(name: str) -> int:
        if name.isdecimal() and 0 < int(name[:9]) <= table.width and not all(map(table.names.__contains__, asked)):
            return int(name) - 1
        if (found := match_column(table.names, name)) not in table.names:
            raise table.error(f"--columns {name} is not one of the columns, which are {table.list_columns()}")
        return table.names.index(found)

    source, target = map(place, asked)
    if source == target:
        raise table.error(f"--columns names the column {table.title(source)} twice")
    return source, target


def _may_hold_nodes(table: Table, column: Column) -> bool:
    is_filled = bool(column.names) and (column.place < 2 or 2 * column.cells.count(None) <= len(table))
    is_ruled_out = is_row_index(table, column.place) or WEIGHT_NAMES.fullmatch(table.title(column.place))
    return is_filled and not is_ruled_out and not column.holds_measures


def is_row_index(table: Table, place: int) -> bool:
    """Whether this is the column that R and pandas put first, under no name or a made-up one."""
    is_unnamed = (
        not place and table.width > 2 and table.has_header and table.names[0].lower() in ("", "unnamed: 0", "...1")
    )
    return is_unnamed and (table.holds_numbers(0) or table.column(0).is_unique().all())


def _find_by_names(table: Table, pairs: list[Candidate]) -> Candidate | None:
    """Two columns whose names pair up, unless the rows speak for another pair."""
    named, places = pairs_in(table.names), {place for pair in pairs for place in pair.ends}
    if {"x", "y"} <= {pair.stem for pair in named} and named[0].stem == "x":
        raise _ask(table, "the rows hold coordinates, and do not name their nodes")
    for pair in (prefer_ordered(pair, table.names, table.texts) for pair in named):
        found = Candidate(*(Column(end, table.texts(end)) for end in pair.ends))
        is_leading = set(pair.ends) == set(pairs[0].ends if pairs else (0, 1))
        is_unseen = max(pair.ends) >= COMPARED_COLUMNS and pair.names_nodes and not found.first.holds_measures
        if not (places >= set(pair.ends) or is_unseen or (pair.is_certain and (is_leading or pair.is_source))):
            continue
        rivals = [
            other for other in pairs if other.is_text and other.shares_nodes and other.node_count > found.node_count
        ]
        if rivals and not found.likeness and len(table) >= CHANCE_ROWS and not found.refines(rivals[0]):
            raise _ask(table, "the columns of nodes are unclear", found, rivals[0])
        if is_leading or not pairs or (pair.names_nodes and pair.marks != ("start", "end")):
            return found
        if not pairs[0].shares_nodes or (
            pairs[0].first.is_unique and pair.names_nodes and pairs[0].second.place in pair.ends
        ):
            if found.is_text or pair.marks not in NUMBERINGS or pair.names_nodes:
                return found
        elif pair.names_nodes:
            raise _ask(table, "the columns of nodes are unclear", pairs[0], found)
    return next((pair for pair in pairs if TWO_KINDS.fullmatch(",".join(map(table.title, pair.ends)))), None)


def _find_by_shared_nodes(rows: Rows, pairs: list[Candidate]) -> Candidate | None:
    """Two columns with values in common. The first two come first, and then text, since numbers coincide easily."""
    top, leading = rows.top, pairs[0]
    texts = [pair for pair in pairs if pair.is_text and pair.shares_nodes]
    if leading in texts:
        return leading
    if best := max(texts, key=lambda pair: pair.rank, default=None):
        for other in (pair for pair in pairs if not set(pair.ends) & set(best.ends) and not pair.refines(best)):
            is_varied = min(len(other.first.names), len(other.second.names)) > best.node_count
            if (other is leading and other.shares_nodes) or (
                is_varied and other.repeats and best.loop_share > LITTLE / 3
            ):
                raise _ask(top, "the columns of nodes are unclear", other, best)
        return best

    rivals = [pair for pair in pairs[1:] if _may_rival(top, pair, leading)]
    usual = leading.likeness * leading.shares_nodes
    if not (rival := max(rivals, key=lambda pair: (pair.rank[0], pair.likeness), default=None)):
        return leading if leading.shares_nodes else None
    usual = usual if leading.is_text else max(usual, _measure_reach(rows, leading))
    first = leading.first
    is_numbered = first.is_sorted and first.is_unique and rival.first is leading.second and len(top) >= CHANCE_ROWS
    if rival.likeness < usual + LITTLE and not is_numbered:
        return leading
    is_explained = (
        leading.is_text
        or leading.loop_share > 0.5
        or (first is not rival.first and (first.is_sorted or (first.is_unique and top.has_header)))
    )
    if usual < LITTLE and is_explained and rival.avoids_loops and len(top) >= CHANCE_ROWS:
        return rival
    raise _ask(top, "the columns of nodes are unclear", leading, rival)


def _may_rival(table: Table, pair: Candidate, leading: Candidate) -> bool:
    """Whether two columns of numbers share more than counts or ratings would by chance."""
    if (
        pair.likeness < MUCH
        or not pair.shares_nodes
        or (pair.ends[1] > 3 and not (table.has_header or leading.is_text))
    ):
        return False
    if len(table) < CHANCE_ROWS:
        return not (pair.loop_share or leading.likeness or (leading.first.is_text and leading.second.is_text))
    follows_order = leading.first.is_sorted and pair.first is leading.second
    return pair.node_count > CHANCE_ROWS and (pair.avoids_loops or follows_order)


def _measure_reach(rows: Rows, pair: Candidate) -> float:
    """The share of the second column's nodes that the first has in the whole table. The top of a sorted one has few."""
    if len(rows.top) >= rows.estimate or pair.first.is_unique:
        return 0
    *_, counts = rows.count_mentions(pair.second.sample, [pair.first.place], Header(rows.top.names))
    return sum(map(bool, counts.values())) / len(counts)


def _find_by_elimination(table: Table, columns: list[Column], pairs: list[Candidate]) -> Candidate:
    """Two kinds of node share no name. They are the first two columns if the others hold values, or the only text."""
    leading, texts = pairs[0], [column for column in columns if column.is_text]
    least = min(len(leading.first.names), len(leading.second.names))

    def holds_values(column: Column) -> bool:
        is_handful = least > CHANCE_ROWS and 3 * len(column.names) <= least and not leading.first.is_unique
        return is_handful or not (column.is_text or (table.has_header and len(texts) < 2))

    is_first = leading.ends == (0, 1) or leading.is_text or not table.has_header
    if (
        is_first
        and all(map(holds_values, columns[2:]))
        and (leading.ends == (0, 1) or texts[:2] == columns[:2] or not texts)
    ):
        return leading
    if len(texts) == 2 and (leading.first.is_unique or leading.first.is_sorted):
        return Candidate(*texts)
    repeated = [pair for pair in pairs if pair.repeats]
    best = max(
        repeated[::-1] or pairs[::-1], key=lambda pair: (pair.first.is_text + pair.second.is_text, pair.node_count)
    )
    raise _ask(table, "the columns of nodes are unclear", best)


def _prefer_finer(table: Table, found: Candidate, pairs: list[Candidate]) -> Candidate:
    """Two nodes may share a name, so another pair that tells more of them apart takes the place of the names."""
    named = {frozenset(pair.ends): pair for pair in pairs_in(table.names)}
    own = named.get(frozenset(found.ends))
    for other in pairs if not (own and own.holds_ids) else ():
        pair = named.get(frozenset(other.ends))
        other = Candidate(other.second, other.first) if pair and pair.ends != other.ends else other
        if set(other.ends) & set(found.ends) or (own and (not pair or pair.marks != own.marks)):
            continue
        are_nodes = (pair and pair.holds_ids) or (
            other.common >= max(found.common, 1) and len(table) > other.node_count / 1.5
        )
        if are_nodes and other.node_count > found.node_count and other.refines(found):
            return other
    return found


def _refuse_stars(rows: Rows, pair: Candidate) -> None:
    """Labels beside texts, or a node table, would be stars whose leaves occur once."""
    top = rows.top
    hubs, leaves = sorted((pair.second, pair.first), key=lambda column: (column.is_unique, len(column.names)))
    is_keyed = top.title(0).lower() in KEY_NAMES and pair.first.place == 0 and pair.first.is_unique and len(top) > 1
    if (
        not leaves.is_unique
        or leaves.holds_lists
        or (pair.shares_nodes and not (is_keyed and len(top) > 4 * len(hubs.names)))
    ):
        return
    is_long, has_stars = len(top) >= 2 * CHANCE_ROWS, len(hubs.names) > 1
    if top.has_header:
        is_doubtful = is_keyed or (has_stars and (is_long or hubs.is_text != leaves.is_text))
    else:
        is_doubtful = is_long and has_stars and not pair.likeness and 5 * len(hubs.names) <= len(top)
    if is_doubtful:
        *_, counts = rows.count_mentions(leaves.sample, pair.ends, Header(top.names))
        if is_keyed or Counter(counts.values())[1] >= 0.9 * len(counts):
            cause = (
                f"each row has its own {top.title(leaves.place)}, as in a list of labels or a table for --node-table"
            )
            raise _ask(top, f"{cause}, so the edges would only make stars", pair)


def _refuse_neighbour_lists(table: Table) -> None:
    """Rows of uneven length are more likely an adjacency list, or names with spaces, than optional attributes."""
    lengths = {cells.count() for cells in table.cells[1:]} - {0}
    if table.width < 3 + (len(lengths) < 2):
        return
    first, second, third, fourth = (Column(place, table.texts(place)) for place in range(4))
    if len(lengths) < 2:  # a list of each node's nearest neighbours has rows of one length
        is_listing = len(table) > CHANCE_ROWS and all(
            Candidate(first, c).likeness > MUCH for c in (second, third, fourth)
        )
        if is_listing and first.is_unique:
            raise table.ask("every column seems to name nodes", ADJACENCY_LIST, Candidate(first, second).answer(table))
        return
    is_listing = first.is_unique and 2 * len(third.names & (first.names | second.names)) > len(third.names)
    is_ragged = len(lengths) > 2 or (third.is_text and third.cells.count(None) > second.cells.count(None))
    if is_listing or (is_ragged and table.separator == " "):
        cause = "the rows are of uneven length" + ", and names that hold a space need quotes" * (not is_listing)
        raise table.ask(cause, ADJACENCY_LIST, {"columns": ("1", "2")}, row=table.column(2).is_not_null().arg_max())


def _ask(table: Table, cause: str, *guesses: Candidate) -> Question:
    cause = f"{cause}; the columns are {table.list_columns()}; name the two that hold nodes with --columns"
    return table.ask(cause, *(guess.answer(table) for guess in guesses))
