"""--preserve structure: the spectrum while clusters are tiny, and communities of comparable size when they are few.

The constants were chosen on social, citation, biological and road networks of 500 to 8,000 nodes.
"""

import math
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from lspool_cli.core.arrays import (
    Floats,
    Index,
    Mask,
    Progress,
    best_in_groups,
    divide,
    no_progress,
    owners_of,
    sum_by,
    taken,
)
from lspool_cli.core.threads import by_rows
from lspool_cli.graph.adjacency import contract
from lspool_cli.graph.csr import Csr, with_values
from lspool_cli.local_sets.builtin.energy import Energy, energies
from lspool_cli.local_sets.cover import Partition
from lspool_cli.local_sets.preserve.cheapest import Cheapest, affinities
from lspool_cli.local_sets.preserve.communities import communities, gathered, ties_of
from lspool_cli.local_sets.preserve.moves import Ties, refined
from lspool_cli.local_sets.preserve.problem import Arcs, Problem

FEW = 2000  # clusters in a piece; nobody looks at more, so they follow no communities
SMALL_MEAN, LARGE_MEAN = 2.5, 12  # nodes to a cluster, from which communities guide the merges, and then rule them
BALANCE, LARGE_BALANCE = 1e3, 1e7  # the first only stops a blob; beside the second, the spectrum just breaks ties
GENTLE = 2  # for each cluster, among tiny ones: in a graph of a few dozen nodes, two nodes are no blob
CROSSING = 10  # how much more a merge costs between communities
CROSSING_TIE = 0.3  # and what such an edge counts for when nodes move
NODE_SHARE = 0.35  # a cluster's size is this much its share of the nodes, and the rest its share of the degrees
RESOLUTION = 0.6  # times √clusters
CALM = 0.15  # among small clusters, a node moves only if its share of the signals' energy is this far below its size
SWEEPS, HURRIED_SWEEPS = 12, 4
HURRIED_ARCS, HURRIED_MEAN = 400_000, 32  # on more arcs and with larger clusters, nodes first gather by modularity
HURRIED_RUNGS = 2  # of those levels, only the finest repay the moves on the way back
PARTED_NODES = 100_000  # more than in any dataset of small graphs that are pooled together


class Rung(NamedTuple):
    """One level of the hierarchy, and the step up from it."""

    problem: Problem
    ties: Ties
    tension: Floats  # each node's share of the signals' energy, where that must be kept
    step: Partition


class Balanced:
    """The energy plus balance · (vᵢvⱼ)² / wᵢⱼ, with v and w as shares of their piece."""

    def __init__(
        self,
        problem: Problem,
        energy: Energy,
        balance: Floats,
        size: Floats,
        community: Index | None,
        liked: Csr | None,
    ) -> None:
        """`liked` has the problem's pattern, and holds the positive part of signed weights."""
        self.energy, self.width, self.balance = energy, energy.width, balance.astype(np.float32)
        self.size, self.community, self.liked = size.astype(np.float32), community, liked
        self.steps: list[Partition] = []
        self._face(problem)

    def _face(self, problem: Problem) -> None:
        self.piece = problem.piece
        if self.liked is not None:  # while a piece has a positive edge to merge along, its negative ones are barred
            net, arcs = 2 * self.liked.data - problem.adjacency.data, Arcs.of(problem.adjacency, slice(0, problem.size))
            allowed, piece = problem.allowed(arcs), arcs.spread(problem.piece)
            has_positive = sum_by(piece, (net > 0) & (True if allowed is None else allowed), len(problem.quota)) > 0
            self.goodwill = np.where(has_positive[piece], np.maximum(net, 0) / arcs.weight, 1)

    def of(self, arcs: Arcs) -> Floats:
        cost = np.multiply(*arcs.ends(self.size))
        cost *= cost
        cost *= arcs.spread(self.balance.take(self.piece[arcs.rows])) / arcs.weight
        cost += self.energy.of(arcs)
        if self.community is not None:
            cost[np.not_equal(*arcs.ends(self.community))] *= CROSSING
        return cost if self.liked is None else divide(cost, self.goodwill[arcs.span], np.inf)

    def merge(self, step: Partition, after: Problem) -> None:
        self.energy.merge(step, after)
        if self.community is not None:
            self.steps.append(step)
            self.community = self.community[best_in_groups(step.cluster, self.size)]
        if self.liked is not None:
            self.liked = contract(self.liked, step.cluster, after.size)
        self.size = sum_by(step.cluster, self.size, after.size).astype(np.float32)
        self._face(after)


def structure_cover(
    problem: Problem, energy: Energy, degree: Floats, liked: Csr | None, seed: int, progress: Progress
) -> tuple[Index, Floats]:
    """Each node's cluster, and its mean affinity. `degree` counts the weight inside nodes too."""
    guided = _is_guided(problem)
    lead = int(guided.argmax()) if guided.any() else len(guided)
    may_part = liked is None and not problem.fenced and problem.piece_sizes[:lead].sum() > PARTED_NODES
    if guided.any() and not may_part:
        return _guided_cover(problem, energy, degree, liked, seed, progress)
    crumbs = None
    if guided.any():  # small components need not take a giant one through the search for communities
        rest, nodes = problem.part(slice(lead, len(guided)))
        crumbs = _guided_cover(rest, energy.part(nodes), degree[nodes], None, seed, no_progress)
        problem, nodes = problem.part(slice(0, lead))
        energy, degree = energy.part(nodes), degree[nodes]
        del rest
    total = sum_by(problem.piece, degree, len(problem.quota))
    degree = degree / taken(total, problem.piece)
    guide = Cheapest(
        problem, Balanced(problem, energy, total * _balance(problem), _sizes(problem, degree), None, liked)
    )
    del problem, degree
    found, means = guide.rounds(energy.effort.pace, progress)
    if crumbs is None:
        return found.cluster, means
    return np.append(found.cluster, crumbs[0] + len(found.centres)), np.append(means, crumbs[1])


def _is_guided(problem: Problem) -> Mask:
    return (problem.piece_sizes / problem.quota >= SMALL_MEAN) & (problem.quota <= FEW)


def _is_ruled(problem: Problem) -> Mask:
    return _is_guided(problem) & (problem.piece_sizes / problem.quota >= LARGE_MEAN)


def _balance(problem: Problem) -> Floats:
    gentle = np.where(_is_guided(problem), BALANCE, np.minimum(BALANCE, GENTLE * problem.quota))
    return np.where(_is_ruled(problem), LARGE_BALANCE, gentle)


def _guided_cover(
    problem: Problem, energy: Energy, degree: Floats, liked: Csr | None, seed: int, progress: Progress
) -> tuple[Index, Floats]:
    mean, total = problem.piece_sizes / problem.quota, sum_by(problem.piece, degree, len(problem.quota))
    guided, ruled, balance, pace = (
        _is_guided(problem),
        _is_ruled(problem),
        total * _balance(problem),
        energy.effort.pace,
    )
    tension: Floats = np.zeros(problem.size)
    if (guided & ~ruled).any():
        held = energies(problem.adjacency, energy.signals)
        tension = divide(held, sum_by(problem.piece, held, len(total))[problem.piece]) * ~ruled[problem.piece]
    rungs: list[Rung] = []
    first_means = None
    ties = _ties(problem, liked, degree)
    while step := _head_start(problem, ties, guided & (mean >= HURRIED_MEAN), seed):
        first_means = affinities(problem, energy)[0] if first_means is None else first_means
        if len(rungs) < HURRIED_RUNGS:
            rungs.append(Rung(problem, replace(ties, volume=_sizes(problem, ties.volume)), tension, step))
        else:
            rungs[-1] = rungs[-1]._replace(step=rungs[-1].step.then(step))
        problem, (tension, degree) = problem.after(step), (sum_by(step.cluster, each, 0) for each in (tension, degree))
        liked = None if liked is None else contract(liked, step.cluster, problem.size)
        ties = _ties(problem, liked, degree)
        energy.merge(step, problem)

    community = np.where(guided[problem.piece], communities(problem, ties, guided, _sweeps(problem), seed), -1)
    inside = community[owners_of(ties.links.indptr)] == community[ties.links.indices]
    discounted = np.where(inside | (ties.links.data < 0), ties.links.data, CROSSING_TIE * ties.links.data)
    ties = Ties(with_values(ties.links, discounted), _sizes(problem, ties.volume))
    cost = Balanced(problem, energy, balance, ties.volume, community, liked)
    found, means = Cheapest(problem, cost).rounds(pace, progress)
    cluster = found.cluster

    for step in _halvings(cost.steps, pace):
        rungs.append(Rung(problem, ties, tension, step))
        problem, ties, tension = problem.after(step), ties.after(step), sum_by(step.cluster, tension, 0)
        cluster = cluster[step.centres]
    rungs.append(Rung(problem, ties, tension, Partition.of(np.arange(problem.size, dtype=np.int32))))
    resolution = RESOLUTION * np.sqrt(problem.quota)
    for problem, ties, tension, step in reversed(rungs):
        free = guided[problem.piece] & (tension < CALM * ties.volume)
        cluster = refined(problem, ties, cluster[step.cluster], resolution, free, _sweeps(problem), seed)
    return cluster, means if first_means is None else first_means


def _ties(problem: Problem, liked: Csr | None, degree: Floats) -> Ties:
    links = problem.adjacency if liked is None else with_values(liked, 2 * liked.data - problem.adjacency.data)
    return ties_of(problem, links, degree)


def _sizes(problem: Problem, volume: Floats) -> Floats:
    total = sum_by(problem.piece, problem.mass, len(problem.quota))

    def block(rows: slice) -> Floats:
        return (1 - NODE_SHARE) * volume[rows] + NODE_SHARE * (problem.mass[rows] / total.take(problem.piece[rows]))

    return by_rows(block, problem.size)


def _sweeps(problem: Problem) -> int:
    return HURRIED_SWEEPS if problem.adjacency.nnz > 2 * HURRIED_ARCS else SWEEPS


def _head_start(problem: Problem, ties: Ties, wanted: Mask, seed: int) -> Partition | None:
    """Gathers the nodes of a large graph into groups well below a cluster's size, if that shrinks it enough.

    Around hubs the rounds would go through nearly all the edges many times.
    """
    if problem.adjacency.nnz < HURRIED_ARCS or not wanted.any():
        return None
    room = sum_by(problem.piece, problem.mass, len(wanted)) / (8 * problem.quota)
    limited = replace(problem, cap=room if problem.cap is None else np.minimum(room, problem.cap / 4))
    step = gathered(limited, ties, wanted, HURRIED_SWEEPS, seed)
    left = np.bincount(problem.piece[step.centres], minlength=len(wanted))
    return step if left.sum() < 0.7 * problem.size and (left >= problem.quota).all() else None


def _halvings(steps: list[Partition], pace: float) -> list[Partition]:
    """The rounds in runs of one length, each of which about halves the graph."""
    run = round(math.log(0.5) / math.log(1 - pace))
    return [reduce(Partition.then, steps[stop - run : stop]) for stop in range(run, len(steps) + 1, run)]
