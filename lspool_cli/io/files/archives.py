"""Zip and tar files, as folders in memory. Nothing is unpacked to disk."""

import errno
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from lspool_cli.core import limits
from lspool_cli.core.errors import LspoolError

ZIP, TAR = rb"PK\x03\x04", rb"(?s).{257}ustar(?:\0|  \0)"
TARS = (".tar", ".tgz")
FAULTS = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Member:
    """A file or folder in an archive, with as much of `Path` as reading needs."""

    archive: str
    path: PurePosixPath
    files: dict[PurePosixPath, bytes] = field(repr=False, compare=False)
    folders: dict[PurePosixPath, set[str]] = field(repr=False, compare=False)

    def __str__(self) -> str:
        return f"{self.archive}:{self.path}" if self.name else self.archive

    def __truediv__(self, name: str) -> "Member":
        return replace(self, path=self.path / name)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def parent(self) -> "Member":
        return replace(self, path=self.path.parent)

    def is_file(self) -> bool:
        return self.path in self.files

    def is_dir(self) -> bool:
        return self.path in self.folders

    def is_symlink(self) -> bool:
        return False

    def iterdir(self) -> Iterator["Member"]:
        return (self / name for name in self.folders[self.path])

    def read_bytes(self) -> bytes:
        if not self.is_file():
            raise OSError(errno.EISDIR, "not a file")
        return self.files[self.path]


Place: TypeAlias = Path | Member


def is_archive(data: bytes) -> bool:
    return bool(re.match(ZIP, data) or re.match(TAR, data))


@contextmanager
def open_zip(data: bytes, name: str) -> Iterator[zipfile.ZipFile]:
    """Opens an archive, or a format that is a zip inside. No member is unpacked past its stated size."""
    with _explain_faults(name), zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_inflation(sum(member.file_size for member in archive.infolist()), len(data), name)
        yield archive


def unpack_archive(data: bytes, name: str) -> Member:
    """The archive's top folder."""
    if re.match(ZIP, data):
        with open_zip(data, name) as zipped:
            contents = {member.filename: zipped.read(member) for member in zipped.infolist() if not member.is_dir()}
    else:
        with _explain_faults(name), tarfile.open(fileobj=io.BytesIO(data), mode="r:") as tar:
            members = [member for member in tar if member.isfile()]
            limits.check_inflation(sum(member.size for member in members), len(data), name)
            contents = {member.name: file.read() for member in members if (file := tar.extractfile(member))}
    top = Member(name, PurePosixPath(), {}, {PurePosixPath(): set()})
    for member_name, content in contents.items():
        path = PurePosixPath(member_name.replace("\\", "/").lstrip("/"))
        if len(path.parts) > limits.NESTING:
            raise LspoolError(f"its folders' nesting is past the limit of {limits.NESTING} levels", name)
        top.files[path] = content
        for folder, entry in zip(path.parents, reversed(path.parts), strict=True):
            top.folders.setdefault(folder, set()).add(entry)
    return top


@contextmanager
def _explain_faults(name: str) -> Iterator[None]:
    try:
        yield
    except FAULTS:
        raise LspoolError("the archive is truncated, corrupt or encrypted; fetch it again", name) from None
