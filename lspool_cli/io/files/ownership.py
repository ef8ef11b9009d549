"""The ownership record: a hidden file in an output folder that shows which files lspool wrote, and from what.

Each line is a JSON object from a file's name to the versions of it that lspool may have left there, and a later line
overrules an earlier one. A version is the checksum of the file's bytes, followed by `:` and its origin if the file is
an output of its own. The files of an output that is a folder have no origin; the folder has it, under the name `.`.

A run adds a line that lists both the old and the new version before it replaces a file, and holds a lock from the check
to the rename. So the record is true wherever a run is killed, and whoever else writes in the folder.
Only the files that the record vouches for are replaced or removed.
"""

import hashlib
import json
import os
import shutil
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO

from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names

RECORD = ".lspool-files"
SPARE_LINES = 100  # a record is rewritten once it has this many lines more than two for each file
STAMP_BYTES = 32  # the random start of a record, which tells a reader whether it has been rewritten

Versions = dict[str, list[str]]

WHOLE = "."  # the record's name for the folder itself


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


def is_folder_made_from(folder: Path, origin: str) -> bool:
    """Whether lspool finished writing this folder from this origin, and its files are all as they were then."""
    with open_record(folder) as record:
        members = {name: _checksum(folder / name) for name in _list_files(folder) if _is_member(record, name)}
        return _describe(members, origin) in record.versions.get(WHOLE, ())


def check_folder(part: Path, folder: Path, caches: Collection[str] | None) -> None:
    """Refuses to replace anyone else's file. With `caches`, the folder may hold no other file but those."""
    if folder.is_file():
        raise LspoolError("this is a file, and the output is a folder; choose another name")
    with open_record(folder) as record:
        _check_files(record, part, folder, caches)


def publish_folder(part: Path, folder: Path, caches: Collection[str] | None, origin: str | None) -> None:
    """Moves the files in, and removes those of an earlier run that are unchanged and have no successor."""
    new = {name: _checksum(part / name) for name in _list_files(part)}
    finished = {name: [checksum] for name, checksum in new.items()} | {WHOLE: [_describe(new, origin)]}
    Record(part).add(finished)
    try:
        part.rename(folder)
        return
    except OSError:
        if not folder.is_dir():
            raise
    with open_record(folder, to_write=True) as record:
        _check_files(record, part, folder, caches)
        retired = {name for name in record.versions if name not in new and _is_member(record, name)}
        record.add({name: [*record.versions.get(name, ()), checksum] for name, checksum in new.items()} | {WHOLE: []})
        for name in _list_files(folder):
            if name in (caches or ()) or (name in retired and record.find(name, _checksum(folder / name))):
                (folder / name).unlink(missing_ok=True)
        for name in new:
            (folder / name).parent.mkdir(exist_ok=True)
            (part / name).replace(folder / name)
        record.add({name: [] for name in retired} | finished)


def _check_files(record: Record, part: Path, folder: Path, caches: Collection[str] | None) -> None:
    def is_in_the_way(name: str) -> bool:
        if (part / name).exists():
            checksum = _checksum(folder / name)
            return not record.find(name, checksum) and checksum != _checksum(part / name)
        if caches is None or (record.versions and name in caches):
            return False
        return not (_is_member(record, name) and record.find(name, _checksum(folder / name)))

    if others := list(filter(is_in_the_way, _list_files(folder))):
        raise LspoolError(
            f"holds other files, which lspool cannot show that it wrote ({list_names(others, 3)}); "
            "move them, or choose another output folder"
        )


def _is_member(record: Record, name: str) -> bool:
    """Whether a file was written as part of the folder, and not as a batch's output that happens to lie in it."""
    return any(":" not in version for version in record.versions.get(name, [])[-1:])


def _describe(members: dict[str, str], origin: str | None) -> str:
    return f"{checksum_text(json.dumps(members))}:{origin or ''}"


def _list_files(folder: Path) -> list[str]:
    """Hidden files, such as a file manager's, are never written and never in the way."""
    found = (Path(place, name) for place, _, names in os.walk(folder) for name in names if not name.startswith("."))
    return sorted(path.relative_to(folder).as_posix() for path in found)


def _checksum(path: Path) -> str:
    return "a link" if path.is_symlink() else checksum_file(path)


def replace_file(part: Path, final: Path) -> None:
    if final.is_file():
        shutil.copymode(final, part)
    part.replace(final)


def check_file(part: Path, final: Path) -> None:
    if final.exists():
        with open_record(final.parent) as record:
            _find_own_versions(record, part, final)


def replace_own_file(part: Path, final: Path, origin: str) -> None:
    new = f"{checksum_file(part)}:{origin}"
    with open_record(final.parent, to_write=True) as record:
        old = _find_own_versions(record, part, final) if final.exists() else []
        record.add({final.name: list(dict.fromkeys([*old[-1:], new]))})
        replace_file(part, final)


def _find_own_versions(record: Record, part: Path, final: Path) -> list[str]:
    """Refuses a file that lspool did not write, unless it has the very bytes that would replace it."""
    checksum = checksum_file(final)
    if not (versions := record.find(final.name, checksum)) and checksum != checksum_file(part):
        raise LspoolError("lspool cannot show that it wrote this file, so it stays; move it, or write elsewhere")
    return versions
