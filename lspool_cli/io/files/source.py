"""An input's bytes, with the options that say how to read them."""

import bz2
import difflib
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import IO, Any

import numpy as np

from lspool_cli.core import limits
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.io.files.archives import Member, Place
from lspool_cli.options.reading import ReadOptions

STDIO = "-"
COMPRESSIONS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)": bz2.open,  # the level, then a block or the end
    rb"\xfd7zXZ\x00": lzma.open,
}
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz")
NEAR = 0.75  # difflib's likeness of two four-letter names with one slip


@dataclass(frozen=True)
class Source:
    name: str
    data: bytes = field(repr=False)
    options: ReadOptions = field(default_factory=ReadOptions)
    place: Place | None = None  # for a format that reads the files beside it

    @classmethod
    def load(cls, path: str | Place, options: ReadOptions | None = None) -> "Source":
        """Reads a file, or stdin for `-`, and undoes any compression."""
        place = None if str(path) == STDIO else path if isinstance(path, Member) else Path(path)
        name = "stdin" if place is None else str(path)
        try:
            data = sys.stdin.buffer.read() if place is None else place.read_bytes()
        except FileNotFoundError:
            raise no_such_file(name) from None
        except OSError as error:
            raise LspoolError(f"cannot be read: {error.strerror}; check the path", name) from None
        for magic, opener in COMPRESSIONS.items():
            if re.match(magic, data):
                data = _decompress(opener, io.BytesIO(data), name)
        return cls(name, data, options or ReadOptions(), place)

    def error(self, cause: str, line: int | None = None) -> LspoolError:
        return LspoolError(cause, self.name, line)

    def text(self) -> str:
        encoding = self.options.encoding or "utf-8"
        advice = "name its encoding with --encoding, such as cp1252 or utf-16"
        try:
            text = self.data.decode(encoding).removeprefix("\ufeff")
        except LookupError:
            raise UsageError(f"--encoding {encoding} is not a known text encoding") from None
        except UnicodeError as error:
            line = self.data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise self.error(f"the text is not {encoding}; {advice}", line) from None
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise self.error(f"found a NUL character; if the file is text that is not {encoding}, {advice}", line)
        return text

    def lines(self) -> bytes:
        """The text as UTF-8 whose every line ends in a line feed."""
        data = self.text().encode(errors="replace")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        return data if data.endswith(b"\n") else data + b"\n"


def count_lines(data: bytes, start: int = 0) -> int:
    """Counts the line feeds, several times as fast as `bytes.count`."""
    text = np.frombuffer(data, np.uint8)[start:]
    return sum(int(np.count_nonzero(text[place : place + (1 << 18)] == 10)) for place in range(0, len(text), 1 << 18))


def near_match(path: str | Path) -> Path | None:
    """An existing path that this one may be a slip for, in its last part or an earlier one."""
    path = Path(path)
    folder = path.parent if path == path.parent or os.path.isdir(path.parent) else near_match(path.parent)
    with suppress(OSError):
        entries = sorted(folder.iterdir()) if folder else []
        spellings = {bare_name(entry).stem.lower(): entry for entry in entries}
        spellings |= {entry.name.lower(): entry for entry in entries}
        for spelling in difflib.get_close_matches(path.name.lower(), spellings, 1, NEAR):
            return spellings[spelling] if spellings[spelling] != path else None
    return None


def no_such_file(path: str | Path, advice: str = "check the path") -> LspoolError:
    near = near_match(path)
    return LspoolError(f"No such file or folder; {f'did you mean {near}?' if near else advice}", path)


def _decompress(opener: Any, packed: IO[bytes], name: str) -> bytes:
    stream, buffer = opener(packed), io.BytesIO()
    try:
        while block := stream.read(1 << 22):
            limits.check_inflation(buffer.tell() + len(block), packed.tell(), name)
            buffer.write(block)
    except (EOFError, OSError, zlib.error, lzma.LZMAError):
        raise LspoolError("the compressed data is truncated or corrupt; fetch the file again", name) from None
    return buffer.getvalue()


def bare_name(path: str | PurePath) -> Path:
    """The file name without a compression suffix."""
    name = Path(Path(path).name)
    return Path(name.stem) if name.suffix.lower() in COMPRESSION_SUFFIXES else name


def suffix_of(path: str | PurePath) -> str:
    return bare_name(path).suffix.lower()


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lspool", name)
