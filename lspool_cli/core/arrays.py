"""Array types, and small operations on groups of array entries."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lspool_cli.core.errors import LspoolError

Index: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Mask: TypeAlias = NDArray[np.bool_]


def check_positions(positions: Index, count: int, what: str) -> None:
    """Kernels check no bounds, so whatever holds positions among `count` things checks them once, as it is made."""
    if len(positions) and int(positions.view(f"u{positions.itemsize}").max()) >= count:  # a negative one is huge
        raise LspoolError(
            f"{what} must be from 0 to {count - 1:,}, and are from {positions.min():,} to {positions.max():,}"
        )


def offsets_of(counts: Any, dtype: type = np.int64) -> Index:
    """Where each group starts when groups of these sizes lie end to end, then the total."""
    offsets: Index = np.zeros(len(counts) + 1, dtype)
    np.cumsum(counts, out=offsets[1:], dtype=dtype)
    return offsets


def owners_of(offsets: Index) -> Index:
    """The group of each entry."""
    if len(offsets) == 2:  # zeros take no memory until they are written
        return np.zeros(offsets[1] - offsets[0], np.int32)
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), offsets[1:] - offsets[:-1])


def find_owners(part: Index, whole: Index) -> Index:
    """From each entry's part and whole, the whole that each part lies in."""
    owner = np.zeros(part.max(initial=-1) + 1, np.int32)
    owner[part] = whole
    return owner


def ranges(starts: Index, counts: Index) -> Index:
    """The runs start, start + 1, … of each count, end to end."""
    offsets = offsets_of(counts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts)


def run_starts(values: NDArray[Any]) -> Mask:
    """Marks each entry that differs from the one before it."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def stable_order(keys: Index) -> Index:
    """Stable argsort of non-negative integers. Sorting key and position as one word is much the faster."""
    bits = len(keys).bit_length()
    if len(keys) < 1000 or int(keys.max()).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    packed = keys.astype(np.int64)
    packed <<= bits
    packed |= np.arange(len(keys), dtype=np.uint32)
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def rank_highest_first(values: NDArray[Any]) -> Index:
    """The entries in the order of their values, from the highest down. Ties go to the earlier entry."""
    return np.argsort(0.0 - values, kind="stable")


def pair_keys(source: Index, target: Index, count: int, directed: Mask | bool) -> Index:
    """One number for each edge, equal for parallel edges: source · count + target, low end first if undirected."""
    if directed is False:
        source, target = np.minimum(source, target), np.maximum(source, target)
    elif directed is not True:
        turned = (source > target) & ~np.asarray(directed)
        source, target = np.where(turned, target, source), np.where(turned, source, target)
    keys = source.astype(np.int64)
    keys *= count
    keys += target
    return keys


def inverse_of(order: Index) -> Index:
    """The permutation that undoes `order`."""
    inverse = np.empty(len(order), np.int32)
    inverse[order] = np.arange(len(order), dtype=np.int32)
    return inverse


def place_in_group(group: Index) -> Index:
    """How many earlier entries belong to the same group."""
    if not len(group) or group.min() == group.max():
        return np.arange(len(group))
    return inverse_of(stable_order(group)) - offsets_of(np.bincount(group))[group]


def running_totals(group: Index, values: NDArray[Any]) -> Floats:
    """Each value plus the earlier ones of its group. It adds whole numbers, so that groups share no rounding."""
    order, unit = stable_order(group), 2.0**-30
    counts = np.ceil(values[order].astype(np.float64) / unit).astype(np.int64)
    totals, starts = np.cumsum(counts), run_starts(group[order])
    result = np.empty(len(order))
    result[order] = (totals - np.maximum.accumulate((totals - counts) * starts)) * unit
    return result


def best_in_groups(group: Index, values: NDArray[Any]) -> Index:
    """The entry of greatest value in each group, the first on a tie, and −1 for an empty group."""
    greatest = np.full(group.max(initial=-1) + 1, -np.inf)
    np.maximum.at(greatest, group, values.astype(np.float64, copy=False))
    winners, best = np.flatnonzero(values == greatest.take(group))[::-1], np.full(len(greatest), -1, np.int32)
    best[group.take(winners)] = winners
    return best


def reduce_runs(operation: np.ufunc, values: NDArray[Any], offsets: Index) -> NDArray[Any]:
    """Reduces each run of `values` along the first axis; an empty run gives 0."""
    filled = offsets[1:] > offsets[:-1]
    if len(values) and filled.all():
        return operation.reduceat(values, offsets[:-1])
    result = np.zeros((len(filled), *values.shape[1:]), values.dtype)
    if len(values):
        result[filled] = operation.reduceat(values, offsets[:-1][filled])
    return result


def sum_by(group: Index, values: NDArray[Any] | None, count: int) -> Floats:
    """The total of each group's values, or its size where there are none."""
    if len(group) > 10_000 and not group.any():  # as in the one piece of a connected graph
        return np.append([len(group) if values is None else values.sum(dtype=np.float64)], np.zeros(max(count - 1, 0)))
    totals = np.zeros(max(count, int(group.max(initial=-1)) + 1))
    np.add.at(totals, group, 1.0 if values is None else values.astype(np.float64, copy=False))  # bincount copies both
    return totals


def count_by(group: Index, count: int = 0) -> Index:
    """The size of each group."""
    return sum_by(group, None, count).astype(np.int64)


def divide(top: Any, bottom: Any, otherwise: float = 0.0) -> Floats:
    """top / bottom, and `otherwise` where bottom is 0."""
    result = np.full(np.broadcast(top, bottom).shape, otherwise, np.result_type(top, bottom, np.float32))
    return np.divide(top, bottom, out=result, where=bottom != 0)


Progress: TypeAlias = Callable[[float], None]


def no_progress(*_: object) -> None:
    """A progress callback that shows nothing."""
