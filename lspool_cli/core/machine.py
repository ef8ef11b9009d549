"""The limits that Linux's control groups set for this process, as containers, systemd and Slurm use them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

GROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
MEMORY_FILES = {"memory.max": "anon", "memory.limit_in_bytes": "total_rss"}  # version 2 and 1, with the key of the use
UNLIMITED = (OSError, ValueError, KeyError)  # no such file, or the word max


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
