"""Atomic outputs: everything is written under a hidden name, and renamed once all of it is complete."""

import bz2
import gzip
import lzma
import os
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any

from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.io.files import folders
from lspool_cli.io.files.parts import part_for, remove
from lspool_cli.io.files.source import STDIO
from lspool_cli.io.files.streams import STDOUT, descriptor_of, is_stream

COMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),  # unnamed and undated, for equal bytes
    ".bz2": lambda file: bz2.BZ2File(file, "wb"),
    ".xz": lambda file: lzma.LZMAFile(file, "wb", preset=2),  # noqa: SIM115  # the default preset is far slower
}


class Outputs:
    """A group of outputs that appear together when the `with` block succeeds."""

    def __init__(self) -> None:
        self.staged: list[tuple[Path, Path, Callable[[Path, Path], None]]] = []

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        try:
            for part, final, publish in self.staged if kind is None else ():
                with _explained(final):
                    publish(part, final)
        finally:
            for part, _final, _publish in self.staged:
                remove(part)

    @contextmanager
    def file(self, path: str | Path) -> Iterator[IO[bytes]]:
        """Opens an output: stdout for `-`, and compressed if its name ends in .gz, .bz2 or .xz."""
        with _explained(path), self._opened(path) as file:
            with COMPRESSORS.get(Path(path).suffix.lower(), nullcontext)(file) as packed:
                yield packed
            file.flush()

    def _opened(self, path: str | Path) -> Any:
        descriptor = descriptor_of(path)
        if descriptor == STDOUT:
            return nullcontext(sys.stdout.buffer)
        if descriptor is not None:  # opening its path again would empty a file that the caller is appending to
            return open(os.dup(descriptor), "wb")
        if os.path.isdir(path):
            raise LspoolError("this is a folder, and the output is a file; choose another name", path)
        return open(path if is_stream(path) else self._stage(path, _replace_file), "wb")

    @contextmanager
    def folder(self, path: Path, caches: Collection[str] | None = None) -> Iterator[Path]:
        """Makes a folder, beside any files of the user's that it holds.

        A folder that another program reads as a whole must hold nothing else, apart from that program's `caches`,
        which are removed because they would hide the new files.
        """
        with _explained(path):
            part = self._stage(path, partial(folders.publish, caches=caches))
            part.mkdir()
            yield part
            folders.seal(part)
            folders.check(part, path, caches)

    def _stage(self, path: str | Path, publish: Callable[[Path, Path], None]) -> Path:
        _identity(path)  # refuses a loop of links
        final = real_path(path)
        final.parent.mkdir(parents=True, exist_ok=True)
        self.staged.append((part_for(final), final, publish))
        return self.staged[-1][0]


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
        with _explained(output):
            identity = _identity(output) if descriptor is None else descriptor
        if identity in protected or (os.path.isdir(output) and real_path(output) in holders):
            raise UsageError("the output would replace an input; choose another name", output)
        if identity in seen:
            raise UsageError("two outputs would go here; give each its own file", _shown(output))
        seen.add(identity)


def real_path(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def folders_above(paths: Iterable[Any]) -> set[Path]:
    parents = {os.path.dirname(path) for path in paths if path}
    return {folder for parent in parents for folder in real_path(Path(parent, "_")).parents}


def _identity(path: str | Path) -> object:
    """The same for every name of one file, links included."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return real_path(path)
    return status.st_dev, status.st_ino


def _replace_file(part: Path, final: Path) -> None:
    if final.is_file():
        shutil.copymode(final, part)
    part.replace(final)


def _shown(path: str | Path) -> str | Path:
    return "stdout" if str(path) == STDIO else path


@contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise LspoolError(f"cannot be written: {error.strerror or error}", _shown(path)) from None
