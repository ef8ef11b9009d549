"""Column names that pair up as the two ends of an edge: source and target, from_x and to_x, ID 1 and ID 2."""

import re
from collections.abc import Sequence
from typing import NamedTuple

# What tells the two names apart. Each group is weaker evidence than the one before.
SOURCES = [
    *(("source", other) for other in ("target", "destination", "dest", "sink")),
    *(("src", other) for other in ("dst", "dest", "trg", "tgt")),
]
DIRECTIONS = [
    ("from", "to"),
    *(("origin", other) for other in ("destination", "dest")),
    *(("sender", other) for other in ("receiver", "recipient")),
]
ROLES = [
    *(("u", "v"), ("i", "j"), ("start", "end"), ("head", "tail"), ("parent", "child"), ("subject", "object")),
    *(("ego", "alter"), ("citing", "cited"), ("follower", "followee"), ("winner", "loser"), ("home", "away")),
]
NUMBERINGS = [("0", "1"), ("1", "2"), ("a", "b")]
NOUNS = re.compile(
    "(?:node|id|no|num|number|index|name|label|key|code|vertex|protein|gene|symbol|user|character|interactor|person"
    "|author|actor|item|word|entity|country|station|team|address|account|var|col|column|v|x)*"
)
AFFIXES = re.compile(r"^(?:node|id)(?=\D{2})|(?<=..)(?:node)?(?:id|name)?$")
MOST_NAMES = 200


class Pair(NamedTuple):
    ends: tuple[int, int]
    marks: tuple[str, str]
    stem: str  # what the two names share

    @property
    def is_certain(self) -> bool:
        """Whether these words are a header wherever they stand. Others could also be the names of nodes."""
        return not self.stem and self.marks in SOURCES + DIRECTIONS

    @property
    def names_nodes(self) -> bool:
        """Unlike score1 and score2, or from_year and to_year."""
        return NOUNS.fullmatch(self.stem) is not None and (self.stem != "x" or self.marks in NUMBERINGS)


def pairs_in(names: Sequence[str]) -> list[Pair]:
    """The likeliest first."""
    words = [re.sub(r"^:(\w+)\(.*\)$|[\W_]", r"\1", name.lower()).replace("_", "") for name in names[:MOST_NAMES]]
    found: dict[tuple[int, int], Pair] = {}
    for spelt in (words, [AFFIXES.sub("", word) for word in words]):
        for first, second in SOURCES + DIRECTIONS + ROLES + NUMBERINGS:
            for place, word in enumerate(spelt):
                for match in re.finditer(rf"(?<!\d){first}(?!\d)", word) if first in word else ():
                    before, after = word[: match.start()], word[match.end() :]
                    if (partner := before + second + after) in spelt:
                        pair = Pair((place, spelt.index(partner)), (first, second), before + after)
                        if pair.ends not in found or pair.is_certain:
                            found[pair.ends] = pair
    return sorted(found.values(), key=_rank)


def _rank(pair: Pair) -> tuple[bool, bool, int]:
    return not (pair.is_certain and pair.marks in SOURCES), not pair.names_nodes, min(pair.ends)
