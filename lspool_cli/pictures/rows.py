"""Boxes in rows with edges that pass between them, after Sugiyama, Tagawa and Toda (1981). Start at `arrange_rows`.

An edge has a *bend* in each row that it passes. Boxes and bends are the *items* of the rows.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lspool_cli.core.arrays import Floats, Index, Mask, divide, sum_by
from lspool_cli.pictures.plane import keep_apart
from lspool_cli.pictures.scene import Links

HEAVY_EDGES = 1.5  # for each box, so many of the heaviest edges are drawn even if others imply them
BOX_GAP, BEND_WIDTH = 22, 11  # in points
STARTS, ORDERING_SWEEPS, PLACING_SWEEPS = 8, 6, 60
STRAIGHTNESS = 4  # how much more an edge pulls between two bends than at a box


class Rows(NamedTuple):
    across: Floats  # the middle of each item, with the boxes first
    layer: Index  # of each item
    routes: list[list[int]]  # each edge's items, from its source to its target


def mark_telling_links(links: Links, layers: Index) -> Mask:
    """The links that are heavy, that run backward, or that no chain of other links implies."""
    (source, target), count = links.ends.T, len(layers)
    is_forward = layers[source] > layers[target]
    reaches, implied = np.zeros((2, count, count), bool)
    for node in np.argsort(layers):
        needs = target[is_forward & (source == node)]
        implied[node] = reaches[needs].any(axis=0)
        reaches[node], reaches[node, needs] = implied[node], True
    weights = np.abs(links.weights)
    is_heavy = weights > np.append([-1], weights)[-min(int(HEAVY_EDGES * count), len(weights)) - 1]
    return is_heavy | ~is_forward | ~implied[source, target]


def arrange_rows(layers: Index, widths: Floats, ends: Index, pulls: Floats) -> Rows:
    """For boxes of these widths. Edges with the greater `pulls` are the straighter, and cross the less."""
    layer, routes = layers.tolist(), []
    for source, target in ends.tolist():
        way = 1 if layer[target] > layer[source] else -1
        passed = range(layer[source] + way, layer[target], way)
        routes.append([source, *range(len(layer), len(layer) + len(passed)), target])
        layer += passed
    steps = np.array([step for route in routes for step in pairwise(route)], np.int64).reshape(-1, 2)
    pull = np.repeat(pulls, [len(route) - 1 for route in routes])
    near, far = np.vstack([steps, steps[:, ::-1]]).T
    problem = Steps(np.array(layer, np.int64), near, far, np.tile(pull, 2))
    random = np.random.default_rng(0)
    rank = min((problem.order_items(random.random(len(layer))) for _ in range(STARTS)), key=problem.weigh_crossings)
    room = np.append(widths + BOX_GAP, np.full(len(layer) - len(widths), BEND_WIDTH))
    is_between_bends = np.minimum(problem.near, problem.far) >= len(widths)
    across = problem._replace(pull=problem.pull * np.where(is_between_bends, STRAIGHTNESS, 1)).place_items(rank, room)
    return Rows(across - (across - room / 2).min(), problem.layer, routes)


class Steps(NamedTuple):
    """Each step of an edge from one row to the next, once from either end."""

    layer: Index  # of each item
    near: Index
    far: Index
    pull: Floats

    def list_rows(self, rank: Floats) -> list[Index]:
        order = np.lexsort((rank, self.layer))
        return np.split(order, np.flatnonzero(np.diff(self.layer[order])) + 1)

    def average(self, values: Floats, steps: Mask) -> tuple[Floats, Floats]:
        """For each item, the mean value at the far ends of these steps, or its own; and their total pull."""
        total = sum_by(self.near, self.pull * steps, len(values))
        mean = divide(sum_by(self.near, self.pull * steps * values[self.far], len(values)), total)
        return np.where(total > 0, mean, values), total

    def order_items(self, rank: Floats) -> Floats:
        """Sweeps up and down, and sorts each row by where its items' neighbours stand in the row before."""
        for way in [1, -1] * (ORDERING_SWEEPS // 2):
            steps = self.layer[self.far] == self.layer[self.near] - way
            for row in self.list_rows(rank)[::way]:
                rank[row[np.argsort(self.average(rank, steps)[0][row], kind="stable")]] = (
                    np.arange(len(row)) + 0.5
                ) / len(row)
        return rank

    def weigh_crossings(self, rank: Floats) -> float:
        total, is_upward = 0.0, self.layer[self.far] > self.layer[self.near]
        for layer in range(self.layer.max()):
            steps = is_upward & (self.layer[self.near] == layer)
            near, far, pull = rank[self.near[steps]], rank[self.far[steps]], self.pull[steps]
            total += pull @ ((near[:, None] < near) & (far[:, None] > far)) @ pull
        return total

    def place_items(self, rank: Floats, room: Floats) -> Floats:
        """Moves each row's items towards their neighbours, for as long as they keep their order."""
        across, rows, every = np.zeros(len(rank)), self.list_rows(rank), np.ones(len(self.pull), bool)
        for sweep in range(2 * PLACING_SWEEPS):
            wanted, total = self.average(across, every)
            for row in rows[sweep % 2 :: 2]:
                across[row] = keep_apart(wanted[row], room[row], total[row] + 1e-3)
        return across
