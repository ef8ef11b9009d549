"""How many clusters each graph keeps, and how a graph's pieces share them."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from lspool_cli.core.arrays import Index, place_in_group, sum_by


@dataclass(frozen=True)
class Keep:
    """How many nodes of each graph a level keeps: a ratio, or a count that the last of `levels` reaches."""

    ratio: Fraction | None = None
    nodes: int | None = None
    levels: int = 1

    def counts(self, sizes: Index) -> Index:
        if self.ratio is not None:
            return (-(-sizes.astype(object) * self.ratio.numerator // self.ratio.denominator)).astype(np.int64)
        last = np.minimum(sizes, min(self.nodes or 1, 2**31)).astype(np.int64)
        return np.rint(last ** (1 / self.levels) * sizes ** (1 - 1 / self.levels)).astype(np.int64)


def share_quotas(size: Index, owner: Index, kept: Index, ratio: Fraction | None = None) -> Index:
    """How many clusters each piece keeps, given its `size` and the graph that is its `owner`.

    A piece keeps at least max(1, ⌊ratio · size⌋), and each graph keeps its count in `kept` if that is possible.
    Without a ratio, a graph's ratio is its kept nodes over its nodes.
    """
    if ratio is None:
        top, bottom = kept[owner] * size, sum_by(owner, size, len(kept)).astype(np.int64)[owner]
    else:
        top, bottom = size.astype(object) * ratio.numerator, np.array(ratio.denominator, object)
    quota = np.maximum((top // bottom).astype(np.int64), 1)
    spare = kept - sum_by(owner, quota, len(kept))
    shortfall = (top / bottom).astype(np.float64) - quota
    order = np.lexsort((-size, -shortfall))
    quota[order] += place_in_group(owner[order]) < spare[owner[order]]
    return quota
