"""How much memory a run may hold, what it would need, and how the passes over the disk share it out."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lspool_cli.core import limits
from lspool_cli.core.machine import core_count, find_free_memory
from lspool_cli.core.threads import MOST_THREADS

FIXED_BYTES = 120_000_000  # the interpreter, the libraries and a picture
LEAST_WORKING_BYTES = 4_000_000  # beyond that
NODE_TABLE_FACTOR = 12  # the memory that a node table takes, over the size of its file

# A run in memory.
EDGE_BYTES, NODE_BYTES = 55, 130
TANGLED_EDGE_BYTES = 140  # if the graph has no communities, so that every level keeps most of its edges
KEPT_EDGE_BYTES = 98  # the least for each edge if the coarse graph is large too, as it is under --ratio
TEXT_EDGE_BYTES, COLUMN_BYTES = 110, 40  # more for each edge: if the ids are text, and for each further column
FILE_FACTOR = 3  # the least that any other format takes, over the size of its file

# A run on disk.
DISK_NODE_BYTES, PASS_NODE_BYTES = 100, 66  # for each node: in all, and during a pass, whose tasks get the rest
ATTRIBUTED_NODE_BYTES = 120  # more if the nodes have attributes, because the outputs then look at them all at once
TASK_BYTES = 250  # for each edge of a task, if no two of its neighbours are in one cluster yet
MOST_TASK_EDGES = 1 << 22  # larger tasks would leave cores idle
COARSE_EDGE_BYTES = 400  # for each edge of a graph that is gathered from the tasks while they run

SMALL_BYTES = 1 << 20  # an input of this size is not worth asking how much memory is free
TEXT_FACTOR, PACKED_FACTOR = 50, 1000  # the most memory that a run takes, over the size of its input
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".edges", ".graphml")


class Size(NamedTuple):
    edges: int
    nodes: int
    has_text_ids: bool
    name_bytes: float  # for each node, beyond what a short name takes


@dataclass(frozen=True)
class Budget:
    """The size of the tasks does not depend on the cores, so the result does not either."""

    memory: int
    nodes: int = 0  # an estimate, once there is one
    is_stated: bool = False  # whether it is --memory
    reserved: int = 0  # for what the reader of Parquet holds beside a task's rows

    @property
    def working(self) -> int:
        return max(self.memory - FIXED_BYTES - self.reserved, LEAST_WORKING_BYTES)

    @property
    def for_tasks(self) -> int:
        return self.working - PASS_NODE_BYTES * self.nodes

    @property
    def task_edges(self) -> int:
        """A power of two that leaves room for two tasks at a time."""
        return min(1 << (self.for_tasks // (2 * TASK_BYTES)).bit_length() - 1, MOST_TASK_EDGES)

    @property
    def threads(self) -> int:
        return min(self.for_tasks // (TASK_BYTES * self.task_edges), core_count(), MOST_THREADS)

    @property
    def most_nodes(self) -> int:
        """That a run in memory has room for, whatever their edges."""
        return self.working // NODE_BYTES

    @property
    def coarse_edges(self) -> int:
        """The most edges of a coarse graph that is held in memory."""
        return self.working // COARSE_EDGE_BYTES


@dataclass(frozen=True)
class Needs:
    """Estimates the memory that one job takes for a graph of any size. The constants are measured peaks."""

    further_columns: int  # of the edge table, beside its two ends
    keeps_many: bool  # whether the coarse graph is large too
    has_attributes: bool  # whether the nodes do
    node_table_bytes: int
    is_strict: bool  # whether the worst case counts, as it must for a limit that the user has set

    def in_memory(self, size: Size) -> int:
        edge_bytes = TANGLED_EDGE_BYTES if self.is_strict else EDGE_BYTES
        plain = max(size.edges * edge_bytes + size.nodes * NODE_BYTES, size.edges * KEPT_EDGE_BYTES * self.keeps_many)
        further = (TEXT_EDGE_BYTES + 3 * size.name_bytes) * size.has_text_ids + COLUMN_BYTES * self.further_columns
        return FIXED_BYTES + plain + int(size.edges * further) + NODE_TABLE_FACTOR * self.node_table_bytes

    def fit_in_memory(self, size: Size, budget: Budget) -> bool:
        return self.in_memory(size) <= budget.memory and size.edges <= limits.GRAPH_ITEMS

    def on_disk(self, size: Size) -> int:
        held = int(size.nodes * self._weigh_node(size)) + NODE_TABLE_FACTOR * self.node_table_bytes
        return FIXED_BYTES + max(held, LEAST_WORKING_BYTES)

    def count_most_nodes(self, size: Size, budget: Budget) -> float:
        """On disk, with ids like those of `size`."""
        return (budget.working - NODE_TABLE_FACTOR * self.node_table_bytes) / self._weigh_node(size)

    def _weigh_node(self, size: Size) -> float:
        return DISK_NODE_BYTES + size.name_bytes + ATTRIBUTED_NODE_BYTES * self.has_attributes


def spell_size(size: int) -> str:
    """Rounded up, and as --memory takes it."""
    return f"{-(-size // 10**6)}MB" if size < 10**9 else f"{-(-size // 10**8) / 10:g}GB"


def find_tight_budget(paths: Sequence[str], stated: int | None) -> Budget | None:
    """The budget, unless the input is so small that it surely fits. `stated` is --memory."""
    if not all(map(os.path.isfile, paths)):
        return None
    most = sum(
        os.path.getsize(path) * (TEXT_FACTOR if path.lower().endswith(TEXT_SUFFIXES) else PACKED_FACTOR)
        for path in paths
    )
    if not stated and most < TEXT_FACTOR * SMALL_BYTES:
        return None
    memory = stated or find_free_memory()
    return Budget(memory, is_stated=bool(stated)) if FIXED_BYTES + most > memory else None
