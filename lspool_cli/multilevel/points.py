"""Points: a row of numbers for each node, by which a purpose tells how alike two nodes are."""

import numpy as np

from lspool_cli.core.arrays import Floats, Index
from lspool_cli.core.threads import in_parallel, row_runs
from lspool_cli.kernels import signals as kernels
from lspool_cli.local_sets.cover import Partition
from lspool_cli.multilevel.adjacency import Adjacency


def as_points(matrix: Floats) -> Floats:
    """The matrix as the kernels need it: in single precision, and widened with zeros to a multiple of eight."""
    points = np.zeros((len(matrix), -(-matrix.shape[1] // 8) * 8), np.float32)
    points[:, : matrix.shape[1]] = matrix
    return points


def measure_arcs(adjacency: Adjacency, points: Floats, rows: slice) -> Floats:
    """The squared distance between the ends of each arc of these rows."""
    span = adjacency.span(rows)
    gaps = np.empty(span.stop - span.start, np.float32)
    kernels.measure_arcs(adjacency.indptr, adjacency.indices, points, rows.start, rows.stop, gaps)
    return gaps


def measure_pairs(source: Index, target: Index, points: Floats) -> Floats:
    """The squared distance between the ends of each pair."""
    gaps = np.empty(len(source), np.float32)
    in_parallel(lambda run: kernels.measure_pairs(source[run], target[run], points, gaps[run]), row_runs(len(gaps)))
    return gaps


def average_points(points: Floats, step: Partition, share: Floats) -> Floats:
    """The mean point of each cluster, in which each member counts by its share."""
    means = np.zeros((len(step.centres), points.shape[1]), np.float32)
    totals = np.zeros(len(means), np.float32)
    kernels.average_points(points, step.cluster, share.astype(np.float32, copy=False), totals, means)
    return means
