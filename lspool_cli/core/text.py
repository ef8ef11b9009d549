"""Text for messages: counts, lists of names, and users' text made safe to show."""

import re
from collections.abc import Iterable

CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def printable(text: object) -> str:
    """One line, with no character that could steer the terminal."""
    return CONTROLS.sub(lambda match: repr(match[0])[1:-1], str(text))


def count_of(count: int, noun: str) -> str:
    """Such as `1 row` and `2,000 rows`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def list_names(names: Iterable[object], most: int = 8) -> str:
    """Names for a message."""
    items = [str(name) for name in names]
    return (", ".join(items[:most]) or "none") + (f" and {len(items) - most:,} more" if len(items) > most else "")
