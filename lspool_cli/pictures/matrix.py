"""A level as a matrix of who links to whom, in an order that shows its blocks."""

from typing import NamedTuple

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from lspool_cli.coarsen.distinctive import describe_clusters
from lspool_cli.coarsen.tables import list_top_members
from lspool_cli.core.arrays import Floats, Index, divide
from lspool_cli.graph.assignment import largest_in_rows
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.sums import weight_held
from lspool_cli.pictures.names import cut_names
from lspool_cli.pictures.scene import Panel, Scene
from lspool_cli.pictures.shapes import find_typing
from lspool_cli.pictures.subject import Grouping

MOST_LINES = 150  # rows, and columns; more leave no room for their names
NAME_LETTERS, NAMED_MEMBERS = 44, 3
SKEW, MOST_SKEW = 300, 100_000  # a logarithmic scale spans at least and at most these factors
# From the lightest weight to the heaviest. A negative weight is red.
BLUES = ("#eef4fb", "#c4daee", "#86b6dc", "#4a90c6", "#2065a9", "#0b3470")
REDS = ("#fdf0ec", "#facbbb", "#f3967c", "#e0594a", "#b7252b", "#6e0a14")


class Axis(NamedTuple):
    title: str
    nodes: Index
    names: list[str]
    traits: list[str]  # what sets each line apart, if anything does


class LinkMatrix(NamedTuple):
    rows: Axis
    columns: Axis
    weights: Floats
    shades: Floats  # from 0 to 1, by the size of the weight
    span: tuple[float, float]  # the sizes at the two ends of the shades
    is_logarithmic: bool


def fits_matrix(graph: Graph, grouping: Grouping) -> bool:
    if not 0 < grouping.coarse.node_count <= 2 * MOST_LINES:
        return False
    shapes = find_typing(graph).of_clusters(grouping.shares)
    sides = _find_sides(_sum_weights(grouping.coarse), shapes, grouping.coarse.directed[0])
    return max(map(len, sides)) <= MOST_LINES


def make_matrix(scene: Scene, panel: Panel) -> LinkMatrix:
    weights, is_directed = _sum_weights(panel.grouping.coarse), panel.grouping.coarse.directed[0]
    rows, columns = _find_sides(weights, panel.shapes, is_directed)
    if len(rows) == len(weights):
        rows = columns = _order_square(np.abs(weights), panel.shapes)
        titles = scene.graph.terms[:2] if is_directed else ("", "")
    else:
        block = np.abs(weights[np.ix_(rows, columns)])
        down = _order_alike(_describe_rows(block))
        rows, columns = rows[down], columns[_order_under(block[down])]
        legend = dict(scene.typing.list_legend(panel.shapes))
        titles = legend[panel.shapes[rows[0]]], legend[panel.shapes[columns[0]]]
    names, weights = _name_lines(scene, panel), weights[np.ix_(rows, columns)]
    traits = _list_traits(scene, panel)
    axes = [
        Axis(title, nodes, [names[n] for n in nodes], [traits[n] for n in nodes])
        for title, nodes in zip(titles, (rows, columns), strict=True)
    ]
    return LinkMatrix(axes[0], axes[1], weights, *_shade_weights(np.abs(weights)))


def _sum_weights(graph: Graph) -> Floats:
    """Sources × targets, with the weight inside each node on the diagonal."""
    weights = np.zeros((graph.node_count,) * 2)
    np.add.at(weights, (graph.source, graph.target), graph.weights)
    if not graph.directed[0]:
        weights += weights.T - np.diag(weights.diagonal())
    return weights + np.diag(weight_held(graph))


def _find_sides(weights: Floats, shapes: Index, is_directed: bool) -> tuple[Index, Index]:
    """The nodes of the rows and of the columns. These are the two sides, if every edge runs from one to the other."""
    if len(kinds := np.unique(shapes)) == 2:
        for kind in kinds:
            is_row = shapes == kind
            is_shown = np.outer(is_row, ~is_row)
            if not weights[~(is_shown if is_directed else is_shown | is_shown.T)].any():
                return np.flatnonzero(is_row), np.flatnonzero(~is_row)
    return np.arange(len(weights)), np.arange(len(weights))


def _describe_rows(weights: Floats) -> Floats:
    """The root of each row's shares, so that the distance between two rows is Hellinger's."""
    return np.sqrt(divide(weights, weights.sum(axis=1, keepdims=True)))


def _order_alike(profiles: Floats) -> Index:
    """An order in which like rows are neighbours: the best order of the leaves of their tree."""
    if len(profiles) < 3:
        return np.arange(len(profiles))
    return hierarchy.leaves_list(hierarchy.linkage(pdist(profiles), "average", optimal_ordering=True))


def _order_square(weights: Floats, shapes: Index) -> Index:
    """One order for the rows and columns. Each type stays together, and most links lie above the diagonal."""
    order = _order_alike(np.hstack([_describe_rows(weights), _describe_rows(weights.T)]))
    shares = _describe_rows(weights)

    def sum_below(order: Index) -> float:
        return float(np.tril(shares[np.ix_(order, order)], -1).sum())

    order = min(order, order[::-1], key=sum_below)
    rolled = min((np.roll(way, step) for way in (order, order[::-1]) for step in range(len(order))), key=sum_below)
    order = rolled if sum_below(rolled) < sum_below(order) / 2 else order  # a clear chain is worth cutting a block
    return order[np.argsort(shapes[order], kind="stable")]


def _order_under(weights: Floats) -> Index:
    """An order of the columns in which each stands near the rows that favour it, so the blocks form a staircase."""
    expected = np.outer(weights.sum(axis=1), divide(weights.sum(axis=0), weights.sum()))
    excess = divide((weights - expected).clip(0) ** 2, expected)
    return np.argsort(divide(np.arange(len(weights)) @ excess, excess.sum(axis=0), len(weights)), kind="stable")


def _name_lines(scene: Scene, panel: Panel) -> list[str]:
    """A cluster that goes by one member's name is followed by its other top members, as far as there is room."""
    labels = panel.labels.to_list()
    if not panel.level:
        return labels
    members = list_top_members(scene.graph, largest_in_rows(panel.grouping.shares), len(labels), NAMED_MEMBERS)
    for node, (name, top) in enumerate(zip(panel.names, members.to_list(), strict=True)):
        for member in top if top and name in top and not name.isdigit() else ():
            if member != name and len(labels[node]) + len(member) + 2 <= NAME_LETTERS:
                labels[node] += f"; {member}"
    return labels


def _list_traits(scene: Scene, panel: Panel) -> list[str]:
    """The most telling value of each cluster, such as `genre=horror 80%`."""
    if not panel.level:
        return [""] * len(panel.names)
    found = describe_clusters(scene.graph, largest_in_rows(panel.grouping.shares), panel.grouping.coarse.node_graph)
    return cut_names(found.list.first().str.replace(r" \(all [^(]*\)$", "").fill_null("")).to_list()


def _shade_weights(sizes: Floats) -> tuple[Floats, tuple[float, float], bool]:
    """By their logarithm where they differ greatly. That scale reaches down past the median weight."""
    high, linked = float(sizes.max()), sizes[sizes > 0]
    if not (linked < high / SKEW).any():
        return divide(sizes, high), (0, high), False
    low = float(f"{np.clip(np.median(linked) / 3, high / MOST_SKEW, high / SKEW):.1g}")
    return np.log(sizes.clip(low) / low) / np.log(high / low), (low, high), True
