"""Sweeps of Louvain moves: over a small level as a whole, and over a large one in turns, in memory or on disk.

A large level's nodes are cut into blocks. The tasks of a turn each move one block, and see the clusters as they were
when the turn began. The blocks never depend on the cores, so the result does not either.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from lspool_cli.cluster.adjacency import Adjacency
from lspool_cli.core.arrays import Floats, Index, sum_by
from lspool_cli.core.threads import BLOCK_ENTRIES, in_parallel, row_blocks
from lspool_cli.kernels import moves
from lspool_cli.kernels.moves import Movers, MoveRules, MoveState

Item = TypeVar("Item")

NOISE = 10_007  # random numbers that a sweep uses over and over
TURNS = 8  # in a pass over the blocks: more give better moves, and fewer keep more cores busy
ARCS_FOR_TWO_CORES = 1_600_000  # a smaller level is swept whole; each such amount gives a turn two more blocks
MOST_BLOCKS_IN_TURN = 16
BLOCK_SWEEPS = 3  # that a task makes of its block
SETTLED = 0.02  # of the nodes: the passes end when fewer have moved beside another block


class Sweeps(NamedTuple):
    temperatures: Sequence[float]  # of the first sweeps, whose moves may lose a little
    plain: int  # the most sweeps after those, or passes over the blocks
    seed: int | None  # shuffles the order of the moves; None takes the nodes as they are, which suits the cache


class Block(NamedTuple):
    """A run of a level's nodes."""

    first: int
    arcs: Adjacency  # its rows are numbered from 0, and its neighbours as in the whole level
    nodes: Movers  # of its own nodes, but `group` has the whole level's, because a move looks at its neighbour's


class Moves(NamedTuple):
    nodes: Index
    targets: Index
    outward: float  # the share of the block's arcs that leave it


# A pass is lazy: it starts a turn only when the last turn's moves have been accepted, so that its tasks see them.
MovePass: TypeAlias = Callable[[Sweeps], Iterable[Moves]]


def start_moves(cluster: Index, nodes: Movers, surplus: Index) -> MoveState:
    count = int(cluster.max()) + 1
    values = nodes.volume, nodes.mass, None
    volume, mass, size = in_parallel(lambda each: sum_by(cluster, each, count), values, len(cluster) > BLOCK_ENTRIES)
    return MoveState(cluster.copy(), volume, mass, size.astype(np.int32), surplus.astype(np.int32))


def move_nodes(graph: Adjacency, nodes: Movers, rules: MoveRules, state: MoveState, sweeps: Sweeps) -> None:
    """Changes the `state` of a level that is in memory."""
    in_turn = min(2 * (graph.arc_count // ARCS_FOR_TWO_CORES), MOST_BLOCKS_IN_TURN)
    if not in_turn:
        _sweep_nodes(graph, nodes, rules, state, sweeps)
        return
    blocks = [
        Block(rows.start, graph.take_rows(rows), take_movers(nodes, rows))
        for rows in row_blocks(graph.indptr, -(-graph.arc_count // (TURNS * in_turn)))
    ]

    def move_pass(own: Sweeps) -> Iterable[Moves]:
        for turn in list_turns(blocks, TURNS):
            yield from in_parallel(partial(move_block, state.cluster, state.volume, rules, own), turn)

    move_in_turns(move_pass, nodes, rules, state, sweeps)


def _sweep_nodes(graph: Adjacency, nodes: Movers, rules: MoveRules, state: MoveState, sweeps: Sweeps) -> None:
    """Each move sees all the earlier ones."""
    order, count = np.arange(graph.size, dtype=np.int32), len(state.size)
    if sweeps.seed is not None:
        np.random.default_rng([sweeps.seed, graph.size]).shuffle(order)
    slots = np.full(count, -1, np.int32), np.empty(count + 1, np.int32), *np.empty((2, count + 1))
    scratch = moves.MoveScratch(order, np.ones(len(state.cluster), bool), *slots)
    for temperature in sweeps.temperatures:
        noise = np.random.default_rng([sweeps.seed or 0, int(temperature * 2**30)]).gumbel(
            0, temperature, min(NOISE, graph.arc_count)
        )
        moves.move_nodes(graph, nodes, rules, state, scratch, noise)
    for _ in range(sweeps.plain):
        if not moves.move_nodes(graph, nodes, rules, state, scratch, np.zeros(0)):
            break


def take_movers(nodes: Movers, rows: slice) -> Movers:
    """The `nodes` of a `Block`."""
    return Movers(*(values[rows] for values in nodes))._replace(group=nodes.group)


def list_turns(blocks: Sequence[Item], turns: int) -> list[Sequence[Item]]:
    """Neighbouring blocks are in different turns."""
    size = 2 * -(-len(blocks) // (2 * turns))  # an even number, so that two cores end together
    apart = [block for first in range(turns) for block in blocks[first::turns]]
    return [apart[start : start + size] for start in range(0, len(apart), size or 1)]


def move_in_turns(move_pass: MovePass, nodes: Movers, rules: MoveRules, state: MoveState, sweeps: Sweeps) -> None:
    """Changes the `state` by pass after pass over the blocks."""

    def make_pass(temperatures: Sequence[float], plain: int) -> float:
        found = move_pass(Sweeps(temperatures, plain, sweeps.seed))
        return sum(each.outward * moves.accept_moves(each.nodes, each.targets, nodes, rules, state) for each in found)

    for start in range(0, len(sweeps.temperatures), BLOCK_SWEEPS):
        make_pass(sweeps.temperatures[start : start + BLOCK_SWEEPS], 0)
    for _ in range(sweeps.plain):
        if make_pass((), BLOCK_SWEEPS) < SETTLED * len(state.cluster):
            break


def move_block(cluster: Index, volume: Floats, rules: MoveRules, sweeps: Sweeps, block: Block) -> Moves:
    """The moves of a block's nodes, from each node's `cluster` and each cluster's `volume`. Only volumes limit them.

    The block is swept as a graph of its own. Its outward arcs lead to one more node, which never moves, for each
    cluster that it touches. Those clusters are numbered anew, so that the task needs no array of the level's size.
    """
    (indptr, indices, weights), nodes, size = block.arcs, block.nodes, block.arcs.size
    ends = np.append(np.arange(block.first, block.first + size, dtype=np.int32), indices)
    slots = np.full(1 << (min(2 * len(ends), len(volume)) - 1).bit_length(), -1, np.int32)
    known, members = np.empty((2, len(ends) + 1), np.int32)
    count = moves.cut_loose(block.first, size, cluster, ends, slots, known, members)
    if len(group := nodes.group):
        nodes = nodes._replace(group=np.append(group[block.first : block.first + size], group.take(members[:count])))
    if len(nodes.previous):
        nodes = nodes._replace(previous=_find_places(nodes.previous, known[:count]))

    homes, graph, pieces = ends[:size], Adjacency(indptr, ends[size:], weights), len(rules.price)
    found = np.append(homes, np.arange(count, dtype=np.int32))
    plenty = np.full(count, size + 2, np.int32)  # so that no cluster is left with one node, which would have to stay
    state = MoveState(found, volume.take(known[:count]), np.zeros(count), plenty, np.zeros(pieces, np.int32))
    rules = rules._replace(least_mass=np.full(pieces, -np.inf), most_mass=np.inf)
    _sweep_nodes(graph, nodes, rules, state, sweeps)
    moved = np.flatnonzero(found[:size] != homes)
    outward = np.count_nonzero(graph.indices >= size) / max(len(indices), 1)
    return Moves((moved + block.first).astype(np.int32), known.take(found.take(moved)), float(outward))


def _find_places(clusters: Index, known: Index) -> Index:
    """The place of each cluster among the `known` ones, or −1."""
    order = np.argsort(known)
    places = order.take(np.searchsorted(known, clusters, sorter=order), mode="clip")
    return np.where(known.take(places) == clusters, places, -1).astype(np.int32)
