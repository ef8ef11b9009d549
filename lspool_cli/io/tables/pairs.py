"""Column names that pair up as the two ends of an edge: source and target, from_x and to_x, ID 1 and ID 2."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

Ends = tuple[int, int]  # the places of two columns

# What tells the two names apart. Each group is weaker evidence than the one before.
SOURCES = [
    *(("source", other) for other in ("target", "destination", "dest", "sink")),
    *(("src", other) for other in ("dst", "dest", "trg", "tgt")),
]
FLOWS = [
    *((first, other) for first in ("origin", "orig") for other in ("destination", "dest")),
    *(("sender", other) for other in ("receiver", "recipient")),
]
DIRECTIONS = [("from", "to"), *FLOWS]
ACTIONS = [
    *(("head", "tail"), ("parent", "child"), ("subject", "object"), ("citing", "cited"), ("winner", "loser")),
    *(("follower", "followee"), ("follower", "followed"), ("caller", "callee"), ("exporter", "importer")),
    ("tail", "head"),  # of an arrow; a knowledge graph has the head first
    *(("predator", "prey"), ("regulator", "target"), ("tf", "target"), ("presynaptic", "postsynaptic")),
]
ROLES = [("u", "v"), ("i", "j"), ("start", "end"), ("ego", "alter"), ("home", "away"), *ACTIONS]
NUMBERINGS = [("0", "1"), ("1", "2"), ("a", "b")]
PREFIXES = [("o", "d"), ("f", "t"), ("init", "term"), ("pre", "post")]  # only before a noun, as in o_zone and fbus
IDS = "id|idx|no|num|number|index|key|code"
NAMES = "name|label|symbol"
NOUNS = re.compile(
    f"(?:[a-z]*interactor)?(?:{IDS}|{NAMES}|node|vertex|protein|gene|user|character|person|author|actor|item|word"
    "|entity|country|station|stop|bus|zone|junction|team|address|account|var|col|column|v|x)*"
)
TWO_KINDS = re.compile(  # matches the two names with a comma between
    r"(?i)(?:user|customer)[ _]?(?:id)?,(?:item|movie|film|product|book|song|track|artist|business)[ _]?(?:id)?"
    r"|:START_ID\((.+)\),:END_ID\((?!\1\)).+\)"  # Neo4j's two spaces of ids
)
AFFIXES = re.compile(r"^(?:node|id)(?=\D{2})|(?<=..)(?:node)?(?:id|name)?$")
MOST_NAMES = 200
KEY_NAMES = ("id", "node", "node_id", "nodeid", "node id", "vertex", "name")  # of a node table


class Pair(NamedTuple):
    ends: Ends
    marks: tuple[str, str]
    stem: str  # what the two names share
    is_neo4j: bool = False

    @property
    def is_certain(self) -> bool:
        """Whether these words are a header wherever they stand. Others could also be the names of nodes."""
        return not self.stem and self.marks in SOURCES + DIRECTIONS

    @property
    def is_source(self) -> bool:
        return not self.stem and self.marks in SOURCES

    @property
    def could_head(self) -> bool:
        """Not a bare 1 and 2, or a and b, which are the commonest names of nodes."""
        is_marked = bool(self.stem) or self.marks not in NUMBERINGS
        return self.marks in SOURCES + DIRECTIONS or (self.names_nodes and is_marked)

    def make_pattern(self, name: str) -> str:
        """What would go on from the pair's first name, as node3 does from node1, and itemC from itemA."""
        if len(self.marks[0]) == 1 and self.marks[0].isalpha():
            return re.escape(name[:-1]) + "[A-Za-z]" if self.stem else "(?!)"
        return re.sub(r"\d+", r"\\d+", re.escape(name))

    @property
    def names_nodes(self) -> bool:
        """Unlike score1 and score2, or from_year and to_year."""
        return NOUNS.fullmatch(self.stem) is not None and (self.stem != "x" or self.marks in NUMBERINGS)

    @property
    def holds_ids(self) -> bool:
        return re.search(f"(?:{IDS})(?:interactor)?$", self.stem) is not None

    @property
    def holds_names(self) -> bool:
        is_systematic = self.stem.startswith("systematic")  # BioGRID's, which most genes lack
        return self.names_nodes and not is_systematic and bool(re.search(f"(?:{NAMES})(?:interactor)?$", self.stem))

    @property
    def implies_direction(self) -> bool:
        """Undirected lists too are headed source and target, or from and to."""
        is_trip = self.marks == ("start", "end") and "station" in self.stem
        return (
            self.is_neo4j or is_trip or self.marks in [*FLOWS, *ACTIONS, ("o", "d"), ("init", "term"), ("pre", "post")]
        )


def pairs_in(names: Sequence[str]) -> list[Pair]:
    """The likeliest first."""
    return _find_pairs(tuple(names[:MOST_NAMES]))


@lru_cache(maxsize=64)
def _find_pairs(names: tuple[str, ...]) -> list[Pair]:
    words = [re.sub(r"^.*:(start|end)_(id)\b.*|[\W_]", r"\1\2", name.lower()) for name in names]
    found: dict[Ends, Pair] = {}
    for spelt in (words, [AFFIXES.sub("", word) for word in words]):
        for first, second in SOURCES + DIRECTIONS + ROLES + NUMBERINGS + PREFIXES:
            for place, word in enumerate(spelt):
                for match in re.finditer(rf"(?<!\d){first}(?!\d)", word) if first in word else ():
                    before, after = word[: match.start()], word[match.end() :]
                    if (partner := before + second + after) in spelt:
                        is_neo4j = ":START_ID" in names[place].upper() or names[place] == "_start"
                        pair = Pair((place, spelt.index(partner)), (first, second), before + after, is_neo4j)
                        if pair.marks in PREFIXES and (before or len(after) < 3 or not pair.names_nodes):
                            continue
                        if pair.ends not in found or pair.is_certain:
                            found[pair.ends] = pair
    return sorted(found.values(), key=_rank)


def _rank(pair: Pair) -> tuple[bool, bool, int, int]:
    return not pair.is_source, not pair.names_nodes, min(pair.ends), pair.ends[0]


def prefer_ordered(pair: Pair, names: Sequence[str], read_column: Callable[[int], list[Any]]) -> Pair:
    """OSMnx lists a street's ends as u and v in any order, and again as from and to in the order of travel."""

    def list_edges(ends: Ends) -> list[set[Any]]:
        return list(map(set, zip(*map(read_column, ends), strict=True)))

    others = (other for other in pairs_in(names) if other.is_certain and not pair.is_certain)
    return next((other for other in others if list_edges(other.ends) == list_edges(pair.ends)), pair)


def simplify_label(label: str) -> str:
    """R turns the label `1st place` into the column name `X1st.place`."""
    return re.sub(r"^x(?=\d)|[\W_]", "", label.lower()) or label


def are_made_up(names: Sequence[str] | None) -> bool:
    """Such as R's V1, V2, … and pandas' 0, 1, …."""
    numbers = [simplify_label(name).removeprefix("v") for name in names or ()]
    return bool(names) and numbers in ([str(n) for n in range(first, first + len(numbers))] for first in (0, 1))
