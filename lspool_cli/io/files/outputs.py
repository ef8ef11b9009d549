"""Atomic outputs: everything is written under a hidden name, and renamed once all of it is complete."""

import bz2
import gzip
import lzma
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from lspool_cli.core.errors import LspoolError, UsageError, about
from lspool_cli.io.files.ownership import (
    check_file,
    check_folder,
    checksum_file,
    is_folder_made_from,
    open_record,
    publish_folder,
    replace_file,
    replace_own_file,
)
from lspool_cli.io.files.paths import STDOUT, descriptor_of, is_stream, part_for, remove
from lspool_cli.io.files.source import STDIO

COMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),  # unnamed and undated, for equal bytes
    ".bz2": lambda file: bz2.BZ2File(file, "wb"),
    ".xz": lambda file: lzma.LZMAFile(file, "wb", preset=2),  # noqa: SIM115  # the default preset is far slower
}

Replacement = Callable[[Path, Path], None]  # takes the part and the final path


class Staged(NamedTuple):
    name: str | Path  # as the user gave it
    part: Path
    final: Path
    check: Replacement  # raises an error if something is in the way
    publish: Replacement


class Outputs:
    """A group of outputs that appear together when the `with` block succeeds.

    Without an `origin`, a file replaces whatever has its name. With one, it replaces only what lspool wrote, and the
    ownership record notes that it was made from this origin. A folder's files are always treated in the second way.
    """

    def __init__(self, origin: str | None = None) -> None:
        self.origin = origin
        self.staged: list[Staged] = []

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        try:
            if kind is None:
                for staged in self.staged:
                    with about(staged.name), _explain_failure(staged.name):
                        staged.check(staged.part, staged.final)
                for staged in self.staged:
                    with about(staged.name), _explain_failure(staged.name):
                        staged.publish(staged.part, staged.final)
        finally:
            for staged in self.staged:
                remove(staged.part)

    @contextmanager
    def file(self, path: str | Path) -> Iterator[IO[bytes]]:
        """Opens an output: stdout for `-`, and compressed if its name ends in .gz, .bz2 or .xz.

        A pipe whose reader has gone ends this output alone, so that the others are still written.
        """
        with suppress(BrokenPipeError), _explain_failure(path), self._open(path) as file:
            with COMPRESSORS.get(Path(path).suffix.lower(), nullcontext)(file) as packed:
                yield packed
            file.flush()

    def _open(self, path: str | Path) -> Any:
        descriptor = descriptor_of(path)
        if descriptor == STDOUT:
            return nullcontext(sys.stdout.buffer)
        if descriptor is not None:  # opening its path again would empty a file that the caller is appending to
            return open(os.dup(descriptor), "wb")
        if os.path.isdir(path):
            raise LspoolError("this is a folder, and the output is a file; choose another name", path)
        if is_stream(path):
            return open(path, "wb")
        if self.origin is None:
            return open(self._stage(path, lambda *_: None, replace_file), "wb")
        return open(self._stage(path, check_file, partial(replace_own_file, origin=self.origin)), "wb")

    @contextmanager
    def folder(self, path: Path, caches: Collection[str] | None = None) -> Iterator[Path]:
        """Makes a folder, beside any files of the user's that it holds.

        A folder that another program reads as a whole must hold nothing else, apart from that program's `caches`,
        which are removed because they would hide the new files.
        """
        with _explain_failure(path):
            publish = partial(publish_folder, caches=caches, origin=self.origin)
            part = self._stage(path, partial(check_folder, caches=caches), publish)
            part.mkdir()
            yield part

    def _stage(self, path: str | Path, check: Replacement, publish: Replacement) -> Path:
        _identity(path)  # refuses a loop of links
        final = real_path(path)
        final.parent.mkdir(parents=True, exist_ok=True)
        self.staged.append(Staged(path, part_for(final), final, check, publish))
        return self.staged[-1].part


def write_bytes(path: str | Path, data: bytes) -> None:
    with Outputs() as outputs, outputs.file(path) as file:
        file.write(data)


def check_outputs(outputs: Iterable[Any], inputs: Iterable[Any]) -> None:
    """Refuses outputs that would replace an input, or one another. None is no file."""
    existing = [path for path in inputs if path and str(path) != STDIO and os.path.exists(path)]
    protected, holders, seen = set(map(_identity, existing)), folders_above(existing), set()
    for output in filter(None, outputs):
        descriptor = descriptor_of(output)
        if descriptor is None and is_stream(output):
            continue
        with _explain_failure(output):
            identity = _identity(output) if descriptor is None else descriptor
        if identity in protected or (os.path.isdir(output) and real_path(output) in holders):
            raise UsageError("the output would replace an input; choose another name", output)
        if identity in seen:
            raise UsageError("two outputs would go here; give each its own file", _display_name(output))
        seen.add(identity)


def is_made_from(path: str, origin: str) -> bool:
    """Whether this file or folder is still what lspool wrote from this origin."""
    final = real_path(path)
    if not final.is_file():
        return final.is_dir() and is_folder_made_from(final, origin)
    with open_record(final.parent) as record:
        return f"{checksum_file(final)}:{origin}" in record.versions.get(final.name, ())


def real_path(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def folders_above(paths: Iterable[Any]) -> set[Path]:
    parents = {os.path.dirname(path) for path in paths if path}
    return {folder for parent in parents for folder in real_path(Path(parent, "_")).parents}


def _identity(path: str | Path) -> object:
    """Returns a key that is equal for every name of one file, links included."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return real_path(path)
    return status.st_dev, status.st_ino


def _display_name(path: str | Path) -> str | Path:
    return "stdout" if str(path) == STDIO else path


@contextmanager
def _explain_failure(path: str | Path) -> Iterator[None]:
    """Names the output in the errors raised within."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise LspoolError(f"cannot be written: {error.strerror or error}", _display_name(path)) from None
