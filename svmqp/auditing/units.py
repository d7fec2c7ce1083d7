"""What errors are shares of. Each row has its own unit, which no other row can inflate.

A row's unit of f is eight times the margin's height. It is less where f varies by less than that,
and more on a row that is far both from the margin and from the other rows. It never exceeds the
range of f.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from svmqp.core.arrays import Bools, Floats, median, typical

Verdict = Literal["pass", "fail", "undecided"]

#: Margin heights in a unit. At the default tol, 5% of one then fails within two of the margin.
HEIGHTS = 8.0
#: The share of rows whose spread is measured. The rest, and always one, may be far.
BULK = 0.9
#: Where f barely varies, the unit is this many times the spread of the bulk: about its range.
SPREADS = 2.0
#: The most rounding, as a share of the unit, under which an answer may pass a smaller tolerance.
ROUNDING_LIMIT = 3e-3
#: Where rounding passes a whole unit, multipliers cannot give f, and two exact solves may differ
#: by this many times as much.
SWAMPED = 1000.0


@dataclass(frozen=True, eq=False)
class Units:
    """Per row, the unit of its decision value and that of its multiplier."""

    f: Floats
    alpha: Floats

    @property
    def of_b(self) -> float:
        """The unit of what moves f on every row."""
        return float(self.f.min())

    @property
    def of_sum(self) -> float:
        """The unit of a sum of multipliers."""
        return float(self.alpha.min())


@dataclass(frozen=True, eq=False)
class Residual:
    """The result of one test: errors as shares of their units, and how much may be rounding."""

    share: Floats | float
    noise: Floats | float

    @property
    def size(self) -> float:
        """The largest share. NaN counts as infinite."""
        return float(np.max(np.where(np.isnan(self.share), np.inf, self.share)))

    def verdict(self, tol: float) -> Verdict:
        """Rounding can excuse a failure, but never makes a pass of it."""
        allowed = np.where(self.noise > 1, SWAMPED, 1.0) * self.noise
        if not np.all(self.share <= tol + allowed):
            return "fail"
        if self.size <= tol and np.max(self.noise) <= max(tol, ROUNDING_LIMIT):
            return "pass"
        return "undecided"


def worst_of(verdicts: list[Verdict]) -> Verdict:
    return min(verdicts, key=("fail", "undecided", "pass").index, default="pass")


def local_units(f: Floats, distance: Floats, least: float, used: Bools) -> Floats:
    """``least``, or more for a row whose ``distance`` from the margin and f are both large."""
    far = np.minimum(distance, np.abs(f - median(f[used])))
    return np.asarray(np.maximum(least, HEIGHTS * far))


def bulk_spread(f: Floats, classes: Floats) -> float:
    """The width around the median that holds most rows, and half of even the smallest class."""
    gaps = np.abs(f - median(f))
    radii = [low_quantile(gaps[classes == label], 0.5) for label in np.unique(classes)]
    return 2 * max(low_quantile(gaps, BULK), *radii)


def multiplier_units(alpha: Floats, caps: Floats, on_margin: Bools) -> Floats:
    """The median optimal multiplier, or the row's own if that is more. All 0 with no support.

    Rows on the margin can often trade multipliers, so each of them counts with their mean.
    """
    sizes = alpha.copy()
    if on_margin.any():
        sizes[on_margin] = np.minimum(alpha[on_margin].mean(), caps[on_margin])
    return np.maximum(sizes, typical(sizes))


def target_spread(y: Floats) -> float:
    """The median distance from the median, among targets that differ from it, or else 0."""
    return typical(y - median(y))


def low_quantile(values: Floats, share: float) -> float:
    """Rounded down, so that the largest of two or more values has no say."""
    return float(np.sort(values)[int(share * (len(values) - 1))])
