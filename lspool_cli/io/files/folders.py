"""Outputs that are folders. Only the files that the folder's ownership record vouches for are replaced or removed."""

import json
import os
from collections.abc import Collection
from pathlib import Path

from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.io.files.ownership import Record, checksum_file, checksum_text, open_record

WHOLE = "."  # the record's name for the folder itself


def is_made_from(folder: Path, origin: str) -> bool:
    """Whether lspool finished writing this folder from this origin, and its files are all as they were then."""
    with open_record(folder) as record:
        members = {name: _checksum(folder / name) for name in _list_files(folder) if _is_member(record, name)}
        return _describe(members, origin) in record.versions.get(WHOLE, ())


def check(part: Path, folder: Path, caches: Collection[str] | None) -> None:
    """Refuses to replace anyone else's file. With `caches`, the folder may hold no other file but those."""
    if folder.is_file():
        raise LspoolError("this is a file, and the output is a folder; choose another name")
    with open_record(folder) as record:
        _check_files(record, part, folder, caches)


def publish(part: Path, folder: Path, caches: Collection[str] | None, origin: str | None) -> None:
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
