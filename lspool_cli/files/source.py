"""An input's bytes, with the options that say how to read them."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from lspool_cli.core import limits
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.options.reading import ReadOptions

STDIO = "-"
COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ\x00": lzma.open}
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz")


@dataclass(frozen=True)
class Source:
    name: str
    data: bytes = field(repr=False)
    options: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def load(cls, path: str | Path, options: ReadOptions | None = None) -> "Source":
        """Reads a file, or stdin for `-`, and undoes any compression."""
        name = "stdin" if str(path) == STDIO else str(path)
        try:
            data = sys.stdin.buffer.read() if str(path) == STDIO else Path(path).read_bytes()
        except OSError as error:
            raise LspoolError(f"cannot be read: {error.strerror}; check the path", name) from None
        for magic, opener in COMPRESSIONS.items():
            if data.startswith(magic):
                data = _inflated(opener, io.BytesIO(data), name)
        return cls(name, data, options or ReadOptions())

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


def inflation_limit(packed_size: int) -> int:
    return min(limits.DECOMPRESSED_BYTES, max(limits.DECOMPRESSED_FREELY, limits.DECOMPRESSION_RATIO * packed_size))


def too_inflated(name: str, limit: int) -> LspoolError:
    return LspoolError(f"its decompressed size is past the limit of {limit >> 20:,} MiB; unpack it first", name)


def _inflated(opener: Any, packed: IO[bytes], name: str) -> bytes:
    stream, buffer = opener(packed), io.BytesIO()
    try:
        while block := stream.read(1 << 22):
            if buffer.tell() + len(block) > (limit := inflation_limit(packed.tell())):
                raise too_inflated(name, limit)
            buffer.write(block)
    except (EOFError, OSError, zlib.error, lzma.LZMAError):
        raise LspoolError("the compressed data is truncated or corrupt; fetch the file again", name) from None
    return buffer.getvalue()


def bare_name(path: str | Path) -> Path:
    """The file name without a compression suffix."""
    name = Path(Path(path).name)
    return Path(name.stem) if name.suffix.lower() in COMPRESSION_SUFFIXES else name


def suffix_of(path: str | Path) -> str:
    return bare_name(path).suffix.lower()


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lspool", name)
