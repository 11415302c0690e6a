"""95% confidence intervals, and a paired test."""

import math
import statistics
from collections.abc import Collection, Sequence

from msgspec import Struct

Z = statistics.NormalDist().inv_cdf(0.975)


class Rate(Struct, frozen=True):
    count: int
    of: int
    rate: float | None = None
    low: float | None = None
    high: float | None = None


class Mean(Struct, frozen=True):
    mean: float
    low: float | None = None
    high: float | None = None


class Change(Struct, frozen=True):
    gained: int
    lost: int
    difference: float
    low: float
    high: float
    p: float


def rate(outcomes: Collection[bool]) -> Rate:
    """With Wilson's interval, which holds for few cases and near 0 or 1."""
    hits, n = sum(outcomes), len(outcomes)
    if not n:
        return Rate(0, 0)
    middle = (hits + Z**2 / 2) / (n + Z**2)
    half = Z * math.sqrt(hits * (n - hits) / n + Z**2 / 4) / (n + Z**2)
    return Rate(hits, n, hits / n, middle - half if hits else 0.0, middle + half if hits < n else 1.0)


def mean(costs: Sequence[float]) -> Mean:
    """With the normal interval, which is too narrow for a handful of cases."""
    middle = statistics.fmean(costs)
    if len(costs) < 2:
        return Mean(middle)
    half = Z * statistics.stdev(costs) / math.sqrt(len(costs))
    return Mean(middle, max(0.0, middle - half), middle + half)


def change(pairs: Sequence[tuple[bool, bool]]) -> Change:
    """From the first of each pair to the second: McNemar's exact test, with Agresti and Min's interval."""
    gained, lost, n = pairs.count((False, True)), pairs.count((True, False)), len(pairs)
    moved = gained + lost
    tail = sum(
        math.exp(math.lgamma(moved + 1) - math.lgamma(k + 1) - math.lgamma(moved - k + 1) - moved * math.log(2))
        for k in range(min(gained, lost) + 1)
    )
    middle = (gained - lost) / (n + 2)
    half = Z * math.sqrt(moved + 1 - (gained - lost) ** 2 / (n + 2)) / (n + 2)
    return Change(
        gained, lost, (gained - lost) / n, max(-1.0, middle - half), min(1.0, middle + half), min(1.0, 2 * tail)
    )
