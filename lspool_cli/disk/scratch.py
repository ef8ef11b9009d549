"""The scratch folder, and arrays that wait in it."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lspool_cli.core.errors import LspoolError
from lspool_cli.io.files.paths import part_for, remove, sweep
from lspool_cli.io.files.source import STDIO, suffix_of

UNSEEN = "the scratch files are not there; every worker must see the folder of --scratch at the same path"


@contextmanager
def open_scratch(place: str | None) -> Iterator[Path]:
    """A private folder that goes when the run ends. Those that killed runs have left in the same place go first."""
    name = Path(os.path.abspath(place or tempfile.gettempdir()), "scratch")
    folder = part_for(name)
    sweep([name])
    try:
        with explain_scratch_errors(folder / "first"):
            folder.mkdir(0o700, parents=True)
        yield folder
    finally:
        with suppress(OSError):  # under another name, a cluster's tasks that still run cannot add files to it
            folder = folder.rename(part_for(name))
        remove(folder)


@contextmanager
def spool_stream(stream: str, place: str | None) -> Iterator[str]:
    """Copies a pipe, which has no size and can be read only once, to a scratch file. Errors do not name that file."""
    with open_scratch(place) as folder:
        path = folder / f"stdin{suffix_of(stream)}"
        with (
            sys.stdin.buffer if stream == STDIO else open(stream, "rb") as pipe,
            explain_scratch_errors(path),
            open(path, "wb") as copy,
        ):
            shutil.copyfileobj(pipe, copy)
        try:
            yield str(path)
        except LspoolError as error:
            error.file = None if error.file == str(path) else error.file
            raise


@contextmanager
def explain_scratch_errors(file: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise LspoolError(UNSEEN, file.parents[1]) from None
    except OSError as error:
        cause = f"the scratch files cannot be kept here ({error.strerror}); make room, or name a folder with --scratch"
        raise LspoolError(cause, file.parents[1]) from None


class Stored(NamedTuple):
    """Arrays that lie end to end in one file, which never changes."""

    path: Path
    dtypes: tuple[np.dtype, ...]
    lengths: tuple[int, ...]

    @classmethod
    def save(cls, path: Path, arrays: Sequence[np.ndarray]) -> "Stored":
        """The file appears whole, so a task may run twice, as it does after its worker has died."""
        part = part_for(path)
        with explain_scratch_errors(path):
            with open(part, "wb") as file:
                file.writelines(np.ascontiguousarray(array).data for array in arrays)
            part.replace(path)
        return cls(path, tuple(array.dtype for array in arrays), tuple(map(len, arrays)))

    def load(self, rows: slice = slice(None)) -> list[np.ndarray]:
        """These rows of each array."""
        arrays, offset = [], 0
        with explain_scratch_errors(self.path), open(self.path, "rb") as file:
            for dtype, length in zip(self.dtypes, self.lengths, strict=True):
                start, stop, _ = rows.indices(length)
                arrays.append(array := np.empty(stop - start, dtype))
                file.seek(offset + start * dtype.itemsize)
                if file.readinto(array.data) < array.nbytes:
                    raise LspoolError("a scratch file has been cut short; run again", self.path)
                offset += length * dtype.itemsize
        return arrays

    def map(self) -> np.ndarray:
        """The first array without a copy, so that all the workers of a machine share its memory."""
        with explain_scratch_errors(self.path):
            return np.asarray(np.memmap(self.path, self.dtypes[0], "c")) if self.lengths[0] else self.load()[0]

    def delete(self) -> None:
        remove(self.path)
