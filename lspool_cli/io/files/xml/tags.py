"""Finds the tags and attributes of plain, well-formed XML, by the places of its brackets and quotes."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lspool_cli.core.arrays import Index, Mask, offsets_of
from lspool_cli.core.threads import in_parallel
from lspool_cli.io.files.spans import distinct

BLOCK_BYTES = 1 << 21  # its masks stay in the cache
OPEN, CLOSE, QUOTE, APOSTROPHE, SLASH = b"<>\"'/"


class Tags(NamedTuple):
    """Places are offsets in the file. A lead is the text up to a quote or a `>`, such as `edge source=`."""

    heads: Index  # each element's first lead
    depths: Index
    insides: Index  # where its start tag ends
    is_filled: Mask  # whether it has an end tag
    counts: Index  # its number of attributes
    ends: Index  # where each end tag starts
    end_depths: Index
    leads: Index  # each attribute's lead
    starts: Index  # of each attribute's value
    stops: Index


def find_tags(data: bytes) -> tuple[Tags, list[str]] | None:
    """The tags, and the leads by number; or None if the document is not plain."""
    first = re.search(rb"<[^?]", data).start()  # type: ignore[union-attr]
    cuts = {data.find(b"<", place) for place in range(first, len(data), BLOCK_BYTES)} - {-1}
    blocks = in_parallel(lambda span: _in_block(data, *span), list(pairwise([*sorted(cuts), len(data)])))
    numbers: dict[str, int] = {}
    parts, depth = [], 0
    for block in blocks:
        if block is None:
            return None
        tags, leads = block
        number = np.array([numbers.setdefault(lead, len(numbers)) for lead in leads], np.int32)
        tags.heads[:], tags.leads[:] = number[tags.heads], number[tags.leads]
        tags.depths[:] += depth
        tags.end_depths[:] += depth
        depth += int(np.count_nonzero(tags.is_filled)) - len(tags.ends)
        parts.append(tags)
    return Tags(*map(np.concatenate, zip(*parts, strict=True))), list(numbers)


def _in_block(data: bytes, start: int, stop: int) -> tuple[Tags, list[str]] | None:
    text = np.frombuffer(data, np.uint8)[start:stop]
    marks = np.flatnonzero(((text | 2) == CLOSE) | (text == QUOTE))  # < and > differ in that one bit
    kinds = text[marks]
    opens, closes = np.flatnonzero(kinds == OPEN), np.flatnonzero(kinds == CLOSE)
    if len(opens) != len(closes):
        return None
    if data.find(b"'", start, stop) >= 0:
        before = np.searchsorted(marks, np.flatnonzero(text == APOSTROPHE)) - 1
        tag = np.searchsorted(opens, before, "right") - 1
        if ((before < closes[tag]) & ((before - opens[tag]) % 2 == 0)).any():  # it quotes a value
            return None
    is_end = text[marks[opens] + 1] == SLASH
    steps = 1 - 2 * is_end.astype(np.int8) - (text[marks[closes] - 1] == SLASH)
    depths = np.cumsum(steps, dtype=np.int32)  # within the block, and after each tag
    marks = (marks + start).astype(np.int32 if len(data) < 2**31 else np.int64)

    starts, ends = np.flatnonzero(~is_end), np.flatnonzero(is_end)
    elements = opens[starts]
    counts = (closes[starts] - elements) >> 1
    lead_counts = np.maximum(counts, 1)
    firsts = offsets_of(lead_counts)
    befores = np.repeat(elements - 2 * firsts[:-1], lead_counts) + np.arange(0, 2 * firsts[-1], 2)
    leads, numbers = distinct(data, marks[befores] + 1, marks[befores + 1])
    is_attribute = np.repeat(counts > 0, lead_counts)
    quotes = befores[is_attribute] + 1
    return Tags(
        heads=numbers[firsts[:-1]],
        depths=(depths - steps)[starts],
        insides=marks[closes[starts]] + 1,
        is_filled=steps[starts] > 0,
        counts=counts.astype(np.int32),
        ends=marks[opens[ends]],
        end_depths=depths[ends],
        leads=numbers[is_attribute],
        starts=marks[quotes] + 1,
        stops=marks[quotes + 1],
    ), leads
