"""The ownership record: a hidden file in an output folder that shows which files lspool wrote, and from what.

Each line is a JSON object from a file's name to the versions of it that lspool may have left there, and a later line
overrules an earlier one. A version is the checksum of the file's bytes, followed by `:` and its origin if the file is
an output of its own. The files of an output that is a folder have no origin; the folder has it, under the name `.`.

A run adds a line that lists both the old and the new version before it replaces a file, and holds a lock from the check
to the rename. So the record is true wherever a run is killed, and whoever else writes in the folder.
"""

import hashlib
import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO

RECORD = ".lspool-files"
SPARE_LINES = 100  # a record is rewritten once it has this many lines more than two for each file
STAMP_BYTES = 32  # the random start of a record, which tells a reader whether it has been rewritten

Versions = dict[str, list[str]]


class Record:
    """What this process has read of one folder's record. It reads only new lines, so a batch takes linear time."""

    def __init__(self, folder: Path) -> None:
        self.path, self.turn = folder / RECORD, threading.Lock()
        self.versions: Versions = {}
        self.stamp, self.bytes_read, self.lines_read = b"", 0, 0

    def find(self, name: str, checksum: str) -> list[str]:
        """The recorded versions of a file that have this checksum. If there is none, the file is not lspool's."""
        return [version for version in self.versions.get(name, ()) if version.partition(":")[0] == checksum]

    def add(self, versions: Versions) -> None:
        with open(self.path, "ab") as file:  # the line feed comes first, in case a full disk cut the last line short
            file.write((b"" if file.tell() else _make_heading()) + b"\n" + json.dumps(versions).encode())
        self.versions |= versions

    def catch_up(self, file: IO[bytes] | None) -> None:
        stamp = file.read(STAMP_BYTES) if file else b""
        if stamp != self.stamp or not stamp:
            self.versions, self.stamp, self.bytes_read, self.lines_read = {}, stamp, 0, 0
        if file:
            file.seek(self.bytes_read)
            for line in filter(bytes.strip, file):
                self.lines_read += 1
                with suppress(ValueError, TypeError, AttributeError):  # the heading, or a damaged line
                    self.versions |= {name: list(map(str, listed)) for name, listed in json.loads(line).items()}
            self.bytes_read = file.tell()

    def shorten(self) -> None:
        """Leaves out overruled lines and files that are gone."""
        folder = self.path.parent
        kept = {name: listed for name, listed in self.versions.items() if listed and os.path.lexists(folder / name)}
        draft = folder / f"{RECORD}.new"
        draft.write_bytes(_make_heading() + b"\n" + json.dumps(kept).encode())
        try:
            draft.replace(self.path)
        except PermissionError:  # Windows replaces no file that is open, as this one is for its lock
            self.path.write_bytes(draft.read_bytes())
            draft.unlink()


@contextmanager
def open_record(folder: Path, to_write: bool = False) -> Iterator[Record]:
    """The folder's record as it stands. No other process or thread reads or changes it until the block ends."""
    record = _remember_record(folder)
    with record.turn, _lock(record.path, to_write) as file:
        record.catch_up(file)
        yield record
        if to_write and record.lines_read > 2 * len(record.versions) + SPARE_LINES:
            record.shorten()


_remember_record = lru_cache(maxsize=1024)(Record)


@contextmanager
def _lock(path: Path, to_write: bool) -> Iterator[IO[bytes] | None]:
    """Yields the file, or None if it is only to be read and there is none."""
    while to_write or path.exists():
        with open(path, "a+b" if to_write else "rb") as file:
            if sys.platform != "win32":
                import fcntl

                with suppress(OSError):  # some network file systems have no locks
                    fcntl.flock(file, fcntl.LOCK_EX if to_write else fcntl.LOCK_SH)
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):  # or else it was rewritten while we waited
                file.seek(0)
                yield file
                return
    yield None


def _make_heading() -> bytes:
    return f"# {os.urandom(15).hex()} lspool replaces only the files that match this record".encode()


def checksum_file(path: Path) -> str:
    if not path.is_file():
        return "not a file"
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def checksum_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
