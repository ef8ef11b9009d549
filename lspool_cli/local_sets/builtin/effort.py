"""How much work the built-in scorer spends on a graph: the larger the graph, the less per edge."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lspool_cli.core.arrays import Floats


@dataclass(frozen=True)
class Effort:
    signals: int  # how many low eigenvectors are approximated
    dense_nodes: int  # components up to this size are solved exactly
    sweeps: int  # rounds of inverse iteration at each level of the hierarchy
    steps: int  # smoothing steps in each sweep
    pace: float  # the share of nodes that a round drops
    relax: int  # smoothing steps after a round
    fits: int  # rounds of fitting spectral_weight to the eigenvalues
    hops: int = 1  # how far a search for routes looks, in clusters
    allowance: int = 20  # and the most arcs that it may visit, as a multiple of its own cluster's
    trees: int = 8  # shortest-path trees each way that estimate the traffic
    rotates: bool = False  # whether the signals follow the eigenvectors of the contracted graph
    merging: bool = False  # whether they choose merges, where the many middle ones matter, or only score nodes

    def for_merging(self) -> "Effort":
        """A merge that costs nearly nothing is lost in the signals' error, so they get more sweeps.

        A small graph keeps too few nodes to hold the middle signals.
        """
        return replace(self, merging=self != TIERS[SMALL], sweeps=2 * self.sweeps - 1)

    @property
    def emphasis(self) -> Floats:
        """How much each signal counts. The lowest eigenvalues say the most about a graph, and count the most.

        The curves were fitted to the error in the lowest 10 and 40 eigenvalues of roads, meshes and social networks.
        """
        rank = np.arange(self.signals, dtype=np.float32)
        if self.merging:  # ten count fully, and thirty more a third as much
            return (0.35 + 0.65 / (1 + (rank / 9) ** 8)) / (1 + (rank / 42) ** 8)
        return (1 + rank / 8) ** np.float32(-0.85)


# The largest size, in nodes plus edges, that gets each effort.
# The tiers keep a run near a second up to 250,000, and as fast as a plain matching beyond.
SMALL = 3_000
THOROUGH = partial(Effort, dense_nodes=400, hops=2, allowance=60, trees=48, rotates=True)
TIERS = {
    SMALL: THOROUGH(signals=32, sweeps=2, steps=12, pace=0.15, relax=2, fits=1),
    100_000: THOROUGH(signals=48, sweeps=4, steps=16, pace=0.08, relax=4, fits=3),
    250_000: Effort(signals=24, dense_nodes=200, sweeps=2, steps=10, pace=0.15, relax=2, fits=1, rotates=True),
    2**62: Effort(signals=8, dense_nodes=64, sweeps=1, steps=7, pace=0.3, relax=1, fits=0),
}


def effort_for(size: int) -> Effort:
    return next(effort for largest, effort in TIERS.items() if size <= largest)
