"""Pieces of a file as a column, with no Python object for each."""

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index

FEW = 1000  # below this, Python's slices beat the fixed cost of a Polars call
CHUNK = 100_000
NARROW = 48  # pieces up to this long, such as any number, are first packed side by side
MOST_WORDS = 50  # a pass over all the pieces costs about a fiftieth of looking each one up
MASKS = np.array([256 ** min(length, 8) - 1 for length in range(17)], np.uint64)


def texts(data: bytes, starts: Index, stops: Index) -> pl.Series:
    """The UTF-8 between each start and its stop. It holds no NUL."""
    if len(starts) < FEW:
        pieces = b"\0".join(map(data.__getitem__, map(slice, starts.tolist(), stops.tolist())))
        return pl.Series(pieces.decode().split("\0")[: len(starts)], dtype=pl.String)
    chunks = [slice(first, first + CHUNK) for first in range(0, len(starts), CHUNK)]
    return pl.concat([_sliced(data, starts[chunk], stops[chunk] - starts[chunk]) for chunk in chunks], rechunk=True)


def _sliced(data: bytes, starts: Index, lengths: Index) -> pl.Series:
    """Polars copies the bytes that it slices and keeps them, so it is given no more than it needs."""
    width, first, last = int(lengths.max()) or 1, int(starts.min()), int(starts.max())
    if width <= NARROW and width * len(starts) < last - first and last + width <= len(data):
        windows = np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
        data, starts = windows[starts].tobytes(), np.arange(0, width * len(starts), width)
    else:
        data, starts = data[first : last + width], starts - first
    pieces = pl.lit(data).bin.slice(pl.col("start"), pl.col("length")).cast(pl.String)
    return pl.DataFrame({"start": starts, "length": lengths}).select(pieces).to_series()


def distinct(data: bytes, starts: Index, stops: Index) -> tuple[list[str], Index]:
    """For pieces that are a few words over and over: those words, and which one each piece is.

    Short pieces are told apart by their length and their first and last eight bytes, a word at a time.
    """
    numbers = np.full(len(starts), -1, np.int32)
    words: dict[bytes, int] = {}
    lengths = stops - starts
    waiting = np.flatnonzero((lengths <= 16) & (starts <= len(data) - 8))
    if len(waiting):
        eights = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
        length, start = lengths[waiting], starts[waiting]
        mask = MASKS[length]
        first, last = eights[start] & mask, eights[start + np.maximum(length - 8, 0)] & mask
        is_left = np.ones(len(waiting), bool)
        while len(words) < MOST_WORDS and is_left[one := is_left.argmax()]:
            same = (first == first[one]) & (last == last[one]) & (length == length[one])
            numbers[waiting[same]] = words[data[start[one] : start[one] + length[one]]] = len(words)
            is_left ^= same
    rest = np.flatnonzero(numbers < 0)
    spans = zip(starts[rest].tolist(), stops[rest].tolist(), strict=True)
    numbers[rest] = [words.setdefault(data[start:stop], len(words)) for start, stop in spans]
    return [word.decode() for word in words], numbers
