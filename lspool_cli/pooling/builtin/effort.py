"""How much work the built-in scorer spends on a graph: the larger the graph, the less per edge."""

from dataclasses import dataclass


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


# The largest size, in nodes plus edges, that gets each effort.
# The tiers keep a run near a second up to 250,000, and as fast as a plain matching beyond.
SMALL = 3_000
TIERS = {
    SMALL: Effort(
        signals=32,
        dense_nodes=400,
        sweeps=2,
        steps=12,
        pace=0.15,
        relax=2,
        fits=1,
        hops=2,
        allowance=60,
        trees=48,
        rotates=True,
    ),
    100_000: Effort(
        signals=48,
        dense_nodes=400,
        sweeps=7,
        steps=16,
        pace=0.08,
        relax=4,
        fits=3,
        hops=2,
        allowance=60,
        trees=48,
        rotates=True,
    ),
    250_000: Effort(
        signals=24, dense_nodes=200, sweeps=2, steps=10, pace=0.15, relax=2, fits=1, trees=16, rotates=True
    ),
    2**62: Effort(signals=8, dense_nodes=64, sweeps=1, steps=7, pace=0.25, relax=1, fits=0),
}


def effort_for(size: int) -> Effort:
    return next(effort for largest, effort in TIERS.items() if size <= largest)
