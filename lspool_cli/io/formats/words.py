"""Text as rows of words, for formats whose rows have any length. NumPy finds where the words are."""

import html
import re
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index, ranges
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import spread_values
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats import spans
from lspool_cli.io.numbering import node_numbers

QUOTE = ord('"')
QUOTED_WORD = rb'"(?<![^\s,;|]")[^"\n]*"?'  # a quote opens only at the start of a word, and closes on its line


@dataclass(frozen=True)
class Words:
    """Words are numbered through the file. A row is a line that is no comment, and may be empty."""

    name: str
    data: bytes
    starts: Index  # of each word
    stops: Index
    firsts: Index  # each row's first word
    counts: Index  # and how many it has

    @classmethod
    def of(
        cls, source: Source, comment: str = "", between: bytes = b" \t", quotes: bytes = b"", alone: bytes = b""
    ) -> "Words":
        """Each character of `comment` starts a comment line, and each byte of `alone` is a word of its own.

        `quotes` is a pattern for text in quotes, which stays in one word. Whatever else it matches is a comment.
        """
        data = source.lines()
        if (end := max((data.rfind(mark.encode()) for mark in comment), default=-1)) >= 0:
            end = data.index(b"\n", end)
            data = re.sub(rf"(?m)^[ \t]*[{comment}].*".encode(), comment[0].encode(), data[:end]) + data[end:]
        text = np.frombuffer(data, np.uint8)
        is_break = text == 10
        is_word, is_alone = ~(is_break | _among(text, between)), _among(text, alone)
        if quotes:
            matches = chain.from_iterable(map(re.Match.span, re.finditer(quotes, data)))
            opens, closes = np.fromiter(matches, np.int64).reshape(-1, 2).T
            is_quote = text[opens] == QUOTE
            for place in opens[is_quote & ((text[closes - 1] != QUOTE) | (closes == opens + 1))][:1]:
                raise source.error("a quote is not closed", data.count(b"\n", 0, place) + 1)
            inside = ranges(opens, closes - opens)
            is_word[inside], is_alone[inside], is_break[inside] = np.repeat(is_quote, closes - opens), False, False
        is_joined = is_word & ~is_alone if alone else is_word
        is_joined = is_joined[1:] & is_joined[:-1]
        starts = np.flatnonzero(is_word & np.append(True, ~is_joined))
        stops = np.flatnonzero(is_word[:-1] & ~is_joined) + 1
        ends = np.searchsorted(starts, np.flatnonzero(is_break))
        counts = np.diff(ends, prepend=0)
        words = cls(source.name, data, starts, stops, ends - counts, counts)
        return words.rows(words.initials() != ord(comment[0])) if comment else words

    def __len__(self) -> int:
        return len(self.firsts)

    def rows(self, which: Any) -> "Words":
        return replace(self, firsts=self.firsts[which], counts=self.counts[which])

    def filled(self) -> "Words":
        return self.rows(self.counts > 0)

    def initials(self) -> Index:
        """Each row's first byte, or 0."""
        initials = np.zeros(len(self), np.uint8)
        initials[self.counts > 0] = np.frombuffer(self.data, np.uint8)[self.starts[self.firsts[self.counts > 0]]]
        return initials

    def texts(self, words: Index) -> pl.Series:
        return spans.texts(self.data, self.starts[words], self.stops[words])

    def row(self, number: int) -> list[str]:
        return self.texts(self.firsts[number] + np.arange(self.counts[number])).to_list()

    def column(self, number: int) -> pl.Series:
        """Each row's word at this place, or null."""
        is_there = self.counts > number
        texts = self.texts(self.firsts[is_there] + number)
        return texts if is_there.all() else spread_values(texts, np.flatnonzero(is_there), len(self))

    def after(self, skipped: int | Index) -> tuple[Index, Index]:
        """The words that follow each row's first few, and the row of each."""
        counts = np.maximum(self.counts - skipped, 0)
        return ranges(self.firsts + skipped, counts), np.repeat(np.arange(len(self), dtype=np.int32), counts)

    def nodes(self, words: Index, count: int) -> Index:
        """Words that number `count` nodes from 1, as positions."""
        return node_numbers(self.texts(words), count, lambda cause, place: self.error(cause, words[place]))

    def numbers(self, words: Index) -> pl.Series:
        """Integers if all are, and otherwise floats."""
        texts = self.texts(words)
        if (numbers := texts.cast(pl.Int64, strict=False)).has_nulls():
            numbers = texts.cast(pl.Float64, strict=False)
        if (place := numbers.index_of(None)) is not None:
            raise self.error(f"expected a number, and found {texts[place][:40]!r}", words[place])
        return numbers

    def require(self, least: int, wanted: str) -> None:
        """Refuses a row of fewer words."""
        for word in self.firsts[self.counts < least][:1]:
            raise self.error(f"expected {wanted}", word)

    def forbid_more(self, most: int) -> None:
        """Refuses a row of more words."""
        for word in self.firsts[self.counts > most][:1] + most:
            raise self.error(f"expected the line to end, and found {self.texts(np.array([word]))[0][:40]!r}", word)

    def error(self, cause: str, word: Any) -> LspoolError:
        place = self.starts[word] if word < len(self.starts) else len(self.data) - 1
        return LspoolError(cause, self.name, self.data.count(b"\n", 0, place) + 1)


def strip_quotes(texts: pl.Series) -> pl.Series:
    is_quoted = texts.str.starts_with('"') & texts.str.ends_with('"')
    return texts.str.slice(1).str.strip_suffix('"').zip_with(is_quoted, texts) if is_quoted.any() else texts


def decode_entities(texts: pl.Series) -> pl.Series:
    """Turns such as `&#34;` and `&amp;` into their characters."""
    entities = texts.str.extract_all(r"&#?\w+;").explode().drop_nulls().unique()
    return texts.str.replace_many({entity: _decode_entity(entity) for entity in entities}) if len(entities) else texts


def _decode_entity(entity: str) -> str:
    """HTML would take the numbers of control characters as Windows letters."""
    if re.fullmatch(r"&#[0-9]{1,3};", entity):
        return chr(int(entity[2:-1]))
    return html.unescape(entity) if len(entity) < 40 else entity


def is_count(word: str) -> bool:
    return word.isascii() and word.isdecimal() and len(word) < 19


def _among(text: Index, values: bytes) -> Any:
    found = np.zeros(len(text), bool)
    for value in values:
        found |= text == value
    return found
