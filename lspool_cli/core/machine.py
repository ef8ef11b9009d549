"""The machine: the cores and memory that this process may use, and settings for a process that is lspool's own.

Containers, systemd and Slurm set their limits through Linux's control groups. The Python API tunes nothing, because the
process is its caller's.
"""

import ctypes
import gc
import math
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

GROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
MEMORY_FILES = {"memory.max": "anon", "memory.limit_in_bytes": "total_rss"}  # version 2 and 1, with the key of the use
UNLIMITED = (OSError, ValueError, KeyError)  # no such file, or the word max
THREADS_VARIABLE = "LSPOOL_THREADS"


def list_groups(controller: str, root: Path, membership: Path) -> Iterator[Path]:
    """The folders of this process's group and of those above it. A limit in any of them applies."""
    with suppress(OSError):
        for _, controllers, path in (line.split(":", 2) for line in membership.read_text().splitlines()):
            if not controllers or controller in controllers.split(","):
                group = PurePosixPath(path.lstrip("/"))
                yield from (root / controllers / folder for folder in (group, *group.parents))


def find_memory_room(root: Path = GROUPS, membership: Path = MEMBERSHIP) -> float:
    """The bytes that the tightest group has left."""
    room = math.inf
    for folder in list_groups("memory", root, membership):
        for name, key in MEMORY_FILES.items():
            with suppress(*UNLIMITED):
                limit = int((folder / name).read_text())
                room = min(
                    room, limit - int(dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))[key])
                )
    return room


@cache
def find_cpu_quota(root: Path = GROUPS, membership: Path = MEMBERSHIP) -> float:
    """How many cores' time the tightest group allows."""
    cores = math.inf
    for folder in list_groups("cpu", root, membership):
        for names in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:
            with suppress(*UNLIMITED):
                quota, period = (int(word) for name in names for word in (folder / name).read_text().split())
                cores = min(cores, quota / period) if quota > 0 else cores
    return cores


def core_count() -> int:
    """The cores that this process may use."""
    if os.environ.get(THREADS_VARIABLE, "").isdecimal():
        return max(1, int(os.environ[THREADS_VARIABLE]))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, find_cpu_quota()))


def thread_limits(threads: int) -> dict[str, str]:
    """Returns the environment variables that hold a new process to this many threads."""
    return dict.fromkeys((THREADS_VARIABLE, "POLARS_MAX_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))


def find_free_memory() -> int:
    """What the machine has free, or this process's container or job if that has less."""
    import psutil

    free = int(min(psutil.virtual_memory().available, find_memory_room()))
    return free + psutil.Process().memory_info().rss // 2  # this process holds a part of a run's fixed memory already


def tune_process() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # lspool runs its own threads
    gc.set_threshold(200_000)  # the imports make many objects and little garbage
    warnings.formatwarning = lambda message, *_, **__: f"note: {message}\n"  # users need no file and line
    keep_freed_memory(1 << 30)
    if sys.platform == "linux":  # or Polars would keep what it has freed for as long as it is idle
        os.environ.setdefault("_RJEM_MALLOC_CONF", "background_thread:true")


def release_freed_memory() -> None:
    """Hands back what `tune_process` has made glibc keep, before Polars or large arrays need that room."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def keep_freed_memory(most_bytes: int) -> None:
    """glibc hands large arrays back to the system, and faulting their pages in again slows a big run."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        trim_threshold, mmap_threshold, most_arenas = -1, -3, -8
        libc.mallopt(most_arenas, 1)  # so that threads reuse what others have freed
        libc.mallopt(trim_threshold, most_bytes)
        libc.mallopt(mmap_threshold, 1 << 25)
