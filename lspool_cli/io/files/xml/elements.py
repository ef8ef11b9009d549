"""A document's elements, numbered in order. Each question is asked of an array of them."""

import re

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index, Mask
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import gather_or_null
from lspool_cli.io.files import spans
from lspool_cli.io.files.render import holds
from lspool_cli.io.files.source import Source
from lspool_cli.io.files.xml.checking import checked, rewritten
from lspool_cli.io.files.xml.tags import Tags, find_tags

ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
IN_VALUES, IN_TEXT = "[&\t\n\r]", "[&<\r]"  # what does not stand for itself


class Elements:
    def __init__(self, source: Source) -> None:
        self.name = source.name
        self.data, tags, leads = _plain(source)
        words = [lead.replace("=", " ").replace("/", " ").split() for lead in leads]
        if len(set(map(tuple, words))) > limits.XML_NAMES:
            raise source.error(f"its kinds of tag and attribute are past the limit of {limits.XML_NAMES:,}")
        self.tag_names, self.tags = [word[0] for word in words], tags.heads
        self.attribute_names, self.attributes = [word[-1] for word in words], tags.leads
        self.owners, self.value_spans = (
            np.arange(len(self), dtype=np.int32).repeat(tags.counts),
            (tags.starts, tags.stops),
        )

        self.levels = [np.flatnonzero(tags.depths == depth).astype(np.int32) for depth in range(tags.depths.max() + 1)]
        self.parents = np.zeros(len(self), np.int32)  # the root is its own
        self.text_spans = tags.insides, tags.insides.copy()
        for number, level in enumerate(self.levels):
            self.text_spans[1][level[tags.is_filled[level]]] = tags.ends[tags.end_depths == number]
            if number:
                above = self.levels[number - 1]
                self.parents[level] = above[np.searchsorted(above, level) - 1]

    def __len__(self) -> int:
        return len(self.tags)

    def error(self, cause: str, element: int | np.integer) -> LspoolError:
        return LspoolError(cause, self.name, self.data.count(b"\n", 0, self.text_spans[0][element]) + 1)

    def tag(self, element: int | np.integer) -> str:
        """Without its prefix."""
        return self.tag_names[self.tags[element]].rpartition(":")[2]

    def are(self, *tags: str) -> Mask:
        """Which elements have one of these tags, under any prefix."""
        return np.array([name.rpartition(":")[2] in tags for name in self.tag_names]).take(self.tags)

    def nearest(self, among: Mask) -> Index:
        """For each element, itself or its closest ancestor that is among these; or −1."""
        found = np.where(among, np.arange(len(self), dtype=np.int32), -1)
        for level in self.levels[1:]:
            lacking = level[~among[level]]
            found[lacking] = found[self.parents[lacking]]
        return found

    def namespaces(self) -> tuple[list[str], Index]:
        """The distinct ones, and each element's. A prefix that is never declared stands for itself."""
        names: dict[str, int] = {}
        numbers = np.zeros(len(self), np.int32)
        prefixes = [name.rpartition(":")[0] for name in self.tag_names]
        for prefix in dict.fromkeys(prefixes):
            owners, starts, stops = self.spans(f"xmlns:{prefix}" if prefix else "xmlns")
            uris = [*spans.texts(self.data, starts, stops).to_list(), prefix]
            choices = np.array([names.setdefault(uri, len(names)) for uri in uris])
            users = np.array([own == prefix for own in prefixes]).take(self.tags)
            if not owners.any():
                numbers[users] = choices[0]
                continue
            nearest = self.nearest(np.isin(np.arange(len(self)), owners))[users]
            numbers[users] = choices[np.where(nearest < 0, -1, np.searchsorted(owners, nearest))]
        return list(names), numbers

    def spans(self, name: str, elements: Index | None = None) -> tuple[Index, Index, Index]:
        """The elements that have an attribute, of all or of these, and where its values start and stop."""
        found = np.flatnonzero(np.array([own == name for own in self.attribute_names]).take(self.attributes))
        if elements is not None:
            is_wanted = np.zeros(len(self), bool)
            is_wanted[elements] = True
            found = found[is_wanted[self.owners[found]]]
        return self.owners[found], self.value_spans[0][found], self.value_spans[1][found]

    def values(self, name: str, elements: Index, required: bool = False) -> pl.Series:
        """An attribute of these elements, which are in order, with null where it is missing."""
        owners, starts, stops = self._required(name, elements) if required else self.spans(name, elements)
        values = _decoded(spans.texts(self.data, starts, stops), IN_VALUES)
        if len(owners) == len(elements):
            return values
        rows = np.full(len(elements), -1)
        rows[np.searchsorted(elements, owners)] = np.arange(len(owners))
        return gather_or_null(values, rows)

    def choices(self, name: str, elements: Index) -> tuple[list[str], Index]:
        """A required attribute that has few values: those, and which one each element has."""
        words, numbers = spans.distinct(self.data, *self._required(name, elements)[1:])
        return [_meaning(word, IN_VALUES) for word in words], numbers

    def records(self, elements: Index) -> list[dict[str, str]]:
        """All the attributes of a few elements."""
        bounds = np.searchsorted(self.owners, [elements, elements + 1]).T.tolist()
        starts, stops = self.value_spans
        return [
            {
                self.attribute_names[self.attributes[n]]: _meaning(self.data[starts[n] : stops[n]].decode(), IN_VALUES)
                for n in range(*bound)
            }
            for bound in bounds
        ]

    def texts(self, elements: Index) -> pl.Series:
        """The text in each of these elements and those within it."""
        return _decoded(spans.texts(self.data, *(side[elements] for side in self.text_spans)), IN_TEXT)

    def _required(self, name: str, elements: Index) -> tuple[Index, Index, Index]:
        found = self.spans(name, elements)
        if len(found[0]) < len(elements):
            raise self.error(f"this element lacks its {name} attribute", np.setdiff1d(elements, found[0])[0])
        return found


def _plain(source: Source) -> tuple[bytes, Tags, list[str]]:
    data = checked(source)
    found = data and find_tags(data)
    if not data or not found or found[0].depths.max() >= limits.NESTING:
        data = rewritten(source)
        found = find_tags(data)
    assert found
    return data, *found


def _decoded(raw: pl.Series, special: str) -> pl.Series:
    if not holds(raw, special):
        return raw
    rows = raw.str.contains(special).arg_true()
    return raw.scatter(rows, [_meaning(text, special) for text in raw.gather(rows).to_list()])


def _meaning(raw: str, special: str) -> str:
    """As the XML specification says: line ends and, in values, other blanks are made alike before entities expand."""
    if not re.search(special, raw):
        return raw
    text = re.sub(r"\r\n?", "\n", raw)
    text = re.sub(r"[\t\n]", " ", text) if special == IN_VALUES else re.sub(r"<[^>]*>", "", text)
    return re.sub(r"&(#?)(x?)(\w+);", lambda m: chr(int(m[3], 16 if m[2] else 10)) if m[1] else ENTITIES[m[3]], text)
