"""Regroups rows that no task can hold at once: each task sorts its own into heaps, and each heap goes to one task."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from lspool_cli.core.arrays import Index
from lspool_cli.disk.passes import Passes
from lspool_cli.disk.scratch import Stored

Item = TypeVar("Item")
Dealt = tuple[list[np.ndarray], Index]  # columns in the order of the heaps; where each heap starts, and then the count


class Heap(NamedTuple):
    """A stretch of rows in each task's file."""

    runs: Sequence[Stored]
    firsts: Index
    lasts: Index

    @property
    def size(self) -> int:
        return int((self.lasts - self.firsts).sum())

    def load(self) -> Iterator[list[np.ndarray]]:
        """The columns of one stretch at a time."""
        for run, first, last in zip(self.runs, self.firsts.tolist(), self.lasts.tolist(), strict=True):
            yield run.load(slice(first, last))


@contextmanager
def deal_into_heaps(passes: Passes, deal: Callable[[Item], Dealt], items: Sequence[Item]) -> Iterator[list[Heap]]:
    """Runs `deal` on each item, and yields the heaps. Their files are deleted afterwards."""
    runs, starts = zip(*passes.map(partial(_save_dealt, deal), passes.name_files(items)), strict=True)
    yield [Heap(runs, firsts, lasts) for firsts, lasts in pairwise(np.array(starts).T)]
    for run in runs:
        run.delete()


def _save_dealt(deal: Callable[[Item], Dealt], task: tuple[Item, Path]) -> tuple[Stored, Index]:
    columns, starts = deal(task[0])
    return Stored.save(task[1], columns), starts
