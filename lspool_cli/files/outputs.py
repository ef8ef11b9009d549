"""Atomic outputs: everything is written under a hidden name, and renamed once all of it is complete."""

import gzip
import os
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.files.source import STDIO

PARTIAL = ".lspool-part"


class Outputs:
    """A group of outputs that appear together when the `with` block succeeds."""

    def __init__(self) -> None:
        self.staged: list[tuple[Path, Path]] = []

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        try:
            for partial, final in self.staged if kind is None else ():
                with _explained(final):
                    _publish(partial, final)
        finally:
            for partial, _final in self.staged:
                _remove(partial)

    @contextmanager
    def file(self, path: str | Path) -> Iterator[IO[bytes]]:
        """Opens an output: stdout for `-`, and gzip for a name that ends in `.gz`."""
        with _explained(path):
            if str(path) == STDIO:
                yield sys.stdout.buffer
                sys.stdout.buffer.flush()
                return
            with open(path if _is_stream(Path(path)) else self._stage(Path(path)), "wb") as file:
                if Path(path).suffix.lower() != ".gz":
                    yield file
                    return
                with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                    yield cast(IO[bytes], packed)

    @contextmanager
    def folder(self, path: Path, is_ours: Callable[[Path], bool]) -> Iterator[Path]:
        """Makes a folder. It replaces an existing one only if every file there is of the kind that we write."""
        if path.is_file() or not all(is_ours(file.relative_to(path)) for file in path.rglob("*") if file.is_file()):
            raise LspoolError("exists and holds other files; choose another output folder", path)
        with _explained(path):
            partial = self._stage(path)
            partial.mkdir()
            yield partial

    def _stage(self, path: Path) -> Path:
        final = path.resolve()
        final.parent.mkdir(parents=True, exist_ok=True)
        partial = final.with_name(f"{_partial_stem(final)}.{os.urandom(4).hex()}{PARTIAL}")
        self.staged.append((partial, final))
        return partial


def write_bytes(path: str | Path, data: bytes) -> None:
    with Outputs() as outputs, outputs.file(path) as file:
        file.write(data)


def check_outputs(outputs: Iterable[Any], inputs: Iterable[Any]) -> None:
    """Refuses outputs that would replace an input, or one another. None is no file."""
    existing = [Path(path) for path in inputs if path and str(path) != STDIO and os.path.exists(path)]
    protected, holders, seen = set(map(_identity, existing)), folders_above(existing), set()
    for output in filter(None, outputs):
        path, piped = Path(output), str(output) == STDIO
        if not piped and _is_stream(path):
            continue
        identity = STDIO if piped else _identity(path)
        if identity in protected or (path.is_dir() and path.resolve() in holders):
            raise UsageError("the output would replace an input; choose another name", output)
        if identity in seen:
            raise UsageError("two outputs would go here; give each its own file", "stdout" if piped else output)
        seen.add(identity)


def folders_above(paths: Iterable[Any]) -> set[Path]:
    parents = {os.path.dirname(path) for path in paths if path}
    return {folder for parent in parents for folder in Path(parent, "_").resolve().parents}


def sweep(outputs: Iterable[Path]) -> None:
    """Removes what killed runs left of these outputs."""
    stems: dict[Path, set[str]] = {}
    for output in outputs:
        stems.setdefault(output.parent, set()).add(_partial_stem(output))
    for folder, names in stems.items():
        for leftover in folder.glob(f".*{PARTIAL}"):
            if leftover.name.rsplit(".", 2)[0] in names:
                _remove(leftover)


def _partial_stem(final: Path) -> str:
    return "." + (final.name if len(os.fsencode(final.name)) < 200 else f"{zlib.crc32(os.fsencode(final.name)):x}")


def _identity(path: Path) -> object:
    """The same for every name of one file, links included."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()


def _is_stream(path: Path) -> bool:
    return path.is_fifo() or path.is_char_device() or str(path).startswith(("/dev/stdout", "/dev/fd/"))


def _publish(partial: Path, final: Path) -> None:
    if partial.is_dir() and final.is_dir():
        replaced = partial.with_suffix(".old")
        final.rename(replaced)
        partial.rename(final)
        shutil.rmtree(replaced)
        return
    if final.is_file():
        shutil.copymode(final, partial)
    partial.replace(final)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    elif path.exists():
        path.unlink(missing_ok=True)


@contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise LspoolError(
            f"cannot be written: {error.strerror or error}", "stdout" if path == STDIO else path
        ) from None
