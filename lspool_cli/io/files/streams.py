"""Paths that are not files: stdin and stdout, pipes, devices, and descriptors that the caller opened."""

import os
import re
from pathlib import Path

STDOUT = 1
MOST_LINKS = 40  # Linux's own limit


def descriptor_of(output: str | Path) -> int | None:
    """The open descriptor that an output stands for: `-`, /dev/stdout, /dev/fd/3, or a link to one of them."""
    if str(output) == "-":
        return STDOUT
    path = os.path.abspath(output)
    for _ in range(MOST_LINKS):
        if match := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", path):
            return int(match[1])
        if not os.path.islink(path):
            break
        path = os.path.normpath(os.path.join(os.path.dirname(path), os.readlink(path)))
    return None


def is_stream(path: str | Path) -> bool:
    """Whether only this process can use the path, and only by reading or writing it in order."""
    return descriptor_of(path) is not None or Path(path).is_fifo() or Path(path).is_char_device()
