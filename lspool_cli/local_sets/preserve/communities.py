"""Communities of high modularity, by the Louvain method (Blondel et al., 2008) with connected communities."""

import numpy as np

from lspool_cli.core.arrays import Floats, Index, Mask, sum_by
from lspool_cli.graph.adjacency import within
from lspool_cli.graph.csr import Csr, with_values
from lspool_cli.local_sets.cover import Partition
from lspool_cli.local_sets.preserve.moves import Ties, connected_parts, moved
from lspool_cli.local_sets.preserve.problem import Problem

MOST_LEVELS = 12  # each level shrinks a graph severalfold, so this is only reached when little is left to gain


def ties_of(problem: Problem, links: Csr, degree: Floats) -> Ties:
    """`links` has the problem's pattern and units, and may be signed. `degree` is positive."""
    total = sum_by(problem.piece, degree, len(problem.quota))[problem.piece]
    links = with_values(links, links.data / np.repeat(total.astype(np.float32), np.diff(links.indptr)))
    return Ties(within(links, problem.piece) if problem.fenced else links, degree / total)


def gathered(problem: Problem, ties: Ties, wanted: Mask, sweeps: int, seed: int) -> Partition:
    """One level: the nodes of the wanted pieces start alone, and gather into connected groups."""
    free = wanted[problem.piece] if problem.pinned is None else wanted[problem.piece] & ~problem.pinned
    alone = np.arange(problem.size, dtype=np.int32)
    return connected_parts(problem, moved(problem, ties, alone, np.ones(len(wanted)), free, sweeps, seed), ties.volume)


def communities(problem: Problem, ties: Ties, wanted: Mask, sweeps: int, seed: int) -> Index:
    """Each node's community. On the way back down, the nodes of every level may move again."""
    levels: list[tuple[Problem, Ties, Partition]] = []
    growing = wanted
    while growing.any() and len(levels) < MOST_LEVELS:
        step = gathered(problem, ties, growing, sweeps, seed)
        levels.append((problem, ties, step))
        before, problem, ties = problem.piece_sizes, problem.after(step), ties.after(step)
        growing = growing & (problem.piece_sizes < before)
    community: Index = np.arange(problem.size, dtype=np.int32)
    for problem, ties, step in reversed(levels):
        community = moved(
            problem, ties, community[step.cluster], np.ones(len(wanted)), wanted[problem.piece], sweeps, seed
        )
    return community
