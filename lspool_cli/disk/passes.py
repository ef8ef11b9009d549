"""Runs the tasks of each pass over the disk, on threads or on a Dask cluster, and tells how far the run is."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import TypeVar

import numpy as np

from lspool_cli.cluster.moving import list_turns
from lspool_cli.core.machine import keep_freed_memory, release_freed_memory
from lspool_cli.core.threads import Mapper
from lspool_cli.disk.budget import Budget
from lspool_cli.disk.scratch import Stored

Item = TypeVar("Item")
Value = TypeVar("Value")
Shared = Callable[[], np.ndarray]  # gives a task an array with a value for each node
Announce = Callable[[float, str], None]  # takes the share of the run that is done, and a description

TURNS = 16  # in a pass whose tasks build on each other: more give better moves, and fewer keep more workers busy
KEPT_BYTES = 1 << 28
USUAL_PASSES = 16  # of a whole run, counted as passes over all of the input's edges


class Passes:
    def __init__(self, budget: Budget, folder: Path, mapper: Mapper, is_remote: bool, report: Announce) -> None:
        self.budget, self.folder, self.mapper, self.is_remote, self.report = budget, folder, mapper, is_remote, report
        self.files, self.started = count(), time.monotonic()
        self.number, self.title = 0, ""
        self.whole = self.planned = self.done = 0.0  # in edges: the first pass, all passes so far, and what is done

    def name_file(self) -> Path:
        return self.folder / str(next(self.files))

    def name_files(self, items: Iterable[Item]) -> list[tuple[Item, Path]]:
        """Tasks that each write a file."""
        return [(item, self.name_file()) for item in items]

    def begin(self, title: str, edges: float) -> None:
        """Starts a pass over this many edges."""
        release_freed_memory()
        self.number, self.title, self.whole = self.number + 1, title, self.whole or edges
        self.done, self.planned = self.planned, self.planned + edges

    def map(self, work: Callable[[Item], Value], items: Sequence[Item], share: float = 1) -> Iterator[Value]:
        """The results in order. These tasks are this `share` of what is left of the pass."""
        step = share * (self.planned - self.done) / max(len(items), 1)
        for result in self.mapper(partial(_run_remotely, work) if self.is_remote else work, items):
            yield result
            self.done += step
            self._report_progress()

    def list_turns(self, items: Sequence[Item]) -> Iterator[tuple[Sequence[Item], float]]:
        """For tasks that build on each other: the items in turns, each with its share for `map`."""
        left = len(items)
        for turn in list_turns(items, TURNS):
            yield turn, len(turn) / left
            left -= len(turn)

    @contextmanager
    def share(self, array: np.ndarray) -> Iterator[Shared]:
        """Lets tasks read an array, which must not change meanwhile."""
        if not self.is_remote:
            yield lambda: array
            return
        stored = Stored.save(self.name_file(), [array])
        yield stored.map
        stored.delete()

    def _report_progress(self) -> None:
        total = max(USUAL_PASSES * self.whole, self.planned + self.whole, 1)
        seconds = (time.monotonic() - self.started) * (total - self.done) / max(self.done, 1)
        left = f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:,.0f} min"
        self.report(self.done / total, f"on disk, pass {self.number}: {self.title}; about {left} left")


def _run_remotely(work: Callable[[Item], Value], item: Item) -> Value:
    """Dask's workers hand back every freed array at once, and would spend half of a task on getting it again."""
    keep_freed_memory(KEPT_BYTES)
    return work(item)
