"""Means with 95% confidence intervals."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

_RESAMPLES = 2_000
_Z = 1.96


class Estimate(BaseModel):
    mean: float
    low: float | None
    high: float | None
    """Both are None for a single value, which has no spread to go by."""
    n: int


def bootstrap(groups: Sequence[Sequence[float]]) -> Estimate:
    """The mean of the groups' means, resampling within each group with a fixed seed.

    A group of one has no spread of its own, so it is given that of all the values.
    """
    random, n = np.random.default_rng(0), sum(map(len, groups))
    mean = float(np.mean([np.mean(group) for group in groups]))
    if n < 2:
        return Estimate(mean=mean, low=None, high=None, n=n)
    pooled = np.concatenate(groups)
    spread = pooled - pooled.mean()
    means = [
        random.choice(each if len(each) > 1 else each[0] + spread, (_RESAMPLES, len(each))).mean(1)
        for each in groups
    ]
    low, high = np.percentile(np.mean(means, axis=0), [2.5, 97.5])
    return Estimate(mean=mean, low=float(low), high=float(high), n=n)


def wilson(outcomes: Sequence[float]) -> Estimate:
    """For a share. Unlike resampling, it does not claim certainty when all outcomes agree."""
    n, share = len(outcomes), sum(outcomes) / len(outcomes)
    centre = (share + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    reach = _Z * math.sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    return Estimate(mean=share, low=max(0, centre - reach), high=min(1, centre + reach), n=n)
