"""Whether two methods really differ on folds."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from lspool_cli.core.arrays import Floats


def paired_p_value(differences: Floats, test_share: float) -> float:
    """The corrected resampled t-test (Nadeau and Bengio, 2003), two-sided. `test_share` is test over training items.

    Folds share most of their training data, so the plain paired test finds differences that are not there. Here the
    variance of the mean difference is (1/n + test_share) · s², not s²/n.
    """
    error = np.sqrt((1 / len(differences) + test_share) * differences.var(ddof=1))
    if error == 0:
        return 0.0 if differences.any() else 1.0
    return float(2 * stats.t.sf(abs(differences.mean()) / error, len(differences) - 1))


def holm_adjusted(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment for making several tests at once."""
    order, adjusted = np.argsort(p_values, kind="stable"), np.zeros(len(p_values))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).tolist()
