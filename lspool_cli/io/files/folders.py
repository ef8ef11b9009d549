"""Outputs that are folders. A manifest in each shows which of its files lspool wrote, and only those are replaced."""

import hashlib
import json
import os
from collections.abc import Collection
from pathlib import Path

from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import list_names

MANIFEST = ".lspool-files"


def is_complete(folder: str | Path) -> bool:
    """Whether lspool finished writing this folder, and all its files are still there."""
    listed = _listed(Path(folder))
    return bool(listed) and all(len(sums) == 1 and Path(folder, name).is_file() for name, sums in listed.items())


def seal(part: Path) -> None:
    """Records the files of a folder that has just been written."""
    (part / MANIFEST).write_text(json.dumps({name: [_checksum(part / name)] for name in _files(part)}))


def check(part: Path, folder: Path, caches: Collection[str] | None) -> None:
    """Refuses to replace anyone else's file. With `caches`, the folder may hold no other file but those."""
    if folder.is_file():
        raise LspoolError("this is a file, and the output is a folder; choose another name", folder)
    new, old = _listed(part), _listed(folder)
    at_risk = [name for name in _files(folder) if name in new or (caches is not None and not (old and name in caches))]
    if others := [name for name in at_risk if _checksum(folder / name) not in old.get(name, []) + new.get(name, [])]:
        raise LspoolError(
            f"holds other files, which lspool cannot show that it wrote ({list_names(others, 3)}); "
            "move them, or choose another output folder",
            folder,
        )


def publish(part: Path, folder: Path, caches: Collection[str] | None) -> None:
    """Moves the files in, and removes those of an earlier run that are unchanged and have no successor."""
    try:
        part.rename(folder)
        return
    except OSError:
        if not folder.is_dir():
            raise
    new, old = _listed(part), _listed(folder)
    both = {name: old.get(name, [""]) + new.get(name, [""]) for name in old | new}  # true at every step below
    (part / f"{MANIFEST}.both").write_text(json.dumps(both))
    (part / f"{MANIFEST}.both").replace(folder / MANIFEST)
    for name in _files(folder):
        if name in (caches or ()) or (name in old and name not in new and _checksum(folder / name) in old[name]):
            (folder / name).unlink(missing_ok=True)
    for name in [*new, MANIFEST]:
        (folder / name).parent.mkdir(exist_ok=True)
        (part / name).replace(folder / name)


def _files(folder: Path) -> list[str]:
    """Hidden files, such as a file manager's, are never written and never in the way."""
    found = (Path(place, name) for place, _, names in os.walk(folder) for name in names if not name.startswith("."))
    return sorted(path.relative_to(folder).as_posix() for path in found)


def _listed(folder: Path) -> dict[str, list[str]]:
    """The checksums that each file may have: one, or several while a run is replacing it."""
    try:
        return {name: [*sums] for name, sums in json.loads((folder / MANIFEST).read_text()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _checksum(path: Path) -> str:
    if path.is_symlink() or not path.is_file():
        return "not a file"
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
