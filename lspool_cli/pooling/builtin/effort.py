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


# The largest size, in nodes plus edges, that gets each effort.
SMALL = 3_000
TIERS = {
    SMALL: Effort(signals=32, dense_nodes=400, sweeps=2, steps=12, pace=0.15, relax=2, fits=1),
    100_000: Effort(signals=48, dense_nodes=400, sweeps=4, steps=16, pace=0.08, relax=4, fits=3),
    250_000: Effort(signals=24, dense_nodes=200, sweeps=2, steps=10, pace=0.15, relax=2, fits=1),
    2**62: Effort(signals=8, dense_nodes=64, sweeps=1, steps=7, pace=0.25, relax=1, fits=0),
}


def effort_for(size: int) -> Effort:
    return next(effort for largest, effort in TIERS.items() if size <= largest)
