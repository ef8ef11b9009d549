"""Means and spreads that stay finite for any finite values."""

import math

import numpy as np

from lspool_cli.core.arrays import Floats


def magnitude(values: Floats) -> float:
    """Returns a power of two near the largest value. Dividing by it is exact, and leaves room for sums and squares."""
    return math.ldexp(0.5, math.frexp(float(np.abs(values).max(initial=0)))[1])


def moments(values: Floats) -> tuple[float, float]:
    """Returns the mean, and the standard deviation or 1 if the values hardly vary."""
    unit = magnitude(values)
    mean, spread = float((values / unit).mean()) * unit, float((values / unit).std()) * unit
    return mean, spread if spread > 1e-9 * abs(mean) else 1.0


def standardise(values: Floats, mean: float | Floats, scale: float | Floats) -> Floats:
    return (values / 2 - mean / 2) / scale * 2
