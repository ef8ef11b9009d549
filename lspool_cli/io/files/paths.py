"""Paths that are no ordinary files: streams, and the hidden part files under which outputs are written.

A stream is stdin or stdout, a pipe, a device, or a descriptor that the caller opened. A part file's name says which
process is writing it.
"""

import os
import re
import shutil
import socket
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

STDOUT = 1
MOST_LINKS = 40  # Linux's own limit

PART_NAME = re.compile(r"(\..*)\.([0-9a-f]{8})-(\d+)-[0-9a-f]{8}\.lspool-part", re.DOTALL)
ABANDONED_SECONDS = 24 * 3600  # another machine's processes cannot be asked whether they live


def descriptor_of(output: str | Path) -> int | None:
    """The open descriptor that an output stands for: `-`, /dev/stdout, /dev/fd/3, or a link to one of them."""
    if str(output) == "-":
        return STDOUT
    path = os.path.abspath(output)
    for _ in range(MOST_LINKS):
        if match := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", path):
            return int(match[1])
        if not os.path.islink(path):
            break
        path = os.path.normpath(os.path.join(os.path.dirname(path), os.readlink(path)))
    return None


def is_stream(path: str | Path) -> bool:
    """Whether only this process can use the path, and only by reading or writing it in order."""
    return descriptor_of(path) is not None or Path(path).is_fifo() or Path(path).is_char_device()


def part_for(output: Path) -> Path:
    return output.with_name(f"{_stem(output)}.{_machine()}-{os.getpid()}-{os.urandom(4).hex()}.lspool-part")


def remove(part: Path) -> None:
    if os.path.isdir(part):
        shutil.rmtree(part, ignore_errors=True)
    elif os.path.lexists(part):
        part.unlink(missing_ok=True)


def sweep(outputs: Iterable[Path]) -> None:
    """Removes what killed runs left of these outputs, and leaves the parts of runs that are still going."""
    stems: dict[Path, set[str]] = {}
    for output in outputs:
        stems.setdefault(output.parent, set()).add(_stem(output))
    for folder, wanted in stems.items():
        with suppress(OSError):
            for name in os.listdir(folder):
                match = PART_NAME.fullmatch(name)
                if match and match[1] in wanted and _is_abandoned(folder / name, match[2], int(match[3])):
                    remove(folder / name)


def _is_abandoned(part: Path, machine: str, process: int) -> bool:
    import psutil

    try:
        if machine != _machine():
            return time.time() - part.stat().st_mtime > ABANDONED_SECONDS
        return psutil.Process(process).status() == psutil.STATUS_ZOMBIE
    except (psutil.Error, OSError) as error:
        return isinstance(error, psutil.NoSuchProcess)


def _machine() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"


def _stem(output: Path) -> str:
    name = os.fsencode(output.name)
    return "." + (output.name if len(name) < 200 else f"{zlib.crc32(name):x}")  # a name holds 255 bytes
