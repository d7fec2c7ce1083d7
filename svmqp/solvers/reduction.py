"""A program's margins as the canonical problem, and the canonical optimum as a point."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.core.arrays import Bools, Floats, Ints
from svmqp.core.canonical import Box, Canonical, Optimum, middle
from svmqp.core.extended import exact_parts
from svmqp.core.point import Point
from svmqp.core.space import Space
from svmqp.program.margins import Margins
from svmqp.solvers.exact import Step
from svmqp.solvers.spaces.build import build_space

#: A multiplier this near a bound, relative to the bound, is on it.
ON_BOUND = 1e-12
#: Multipliers that lack less than this share of their sum lack only rounding.
SHORT = 1e-9


@dataclass(frozen=True, eq=False)
class Outcome:
    """An optimum before it is certified, in the coordinates of one space."""

    point: Point
    b_interval: tuple[float, float]
    #: The last canonical problem's, from which it was read.
    optimum: Optimum
    C_interval: tuple[float, float] | None = None


class Reduction:
    """Each constraint gives a variable v = slope·α / r. An equality gives one of each sign.

    With a level, the variables of each sign have their own sum. The level's own sign is left out.
    """

    def __init__(self, margins: Margins) -> None:
        self.margins, self.scale = margins, margins.slope.ravel() / margins.part.r
        self.ends = low, high = self._range(1.0)
        rising, falling = high > 0, low < 0
        if margins.level or np.count_nonzero(rising & falling):
            self.source: Ints = np.concatenate([rising.nonzero()[0], falling.nonzero()[0]])
            self.positive: Bools = np.arange(len(self.source)) < np.count_nonzero(rising)
        else:
            self.source = (rising | falling).nonzero()[0]
            self.positive = rising[self.source]
        #: The row of the data for each variable.
        self.rows = margins.rows[self.source]

    def _range(self, level: float) -> tuple[Floats, Floats]:
        """The least and the greatest v of each constraint."""
        lo, hi = (ends.ravel() * self.scale for ends in self.margins.bounds(level))
        return np.minimum(lo, hi), np.maximum(lo, hi)

    def is_possible(self) -> bool:
        """Whether the engine takes it: one kind of loss, and no two like variables on a row."""
        (lo, hi), soft = self.margins.bounds(1.0), self.margins.softness.ravel()[self.source] > 0
        low, high = (ends[self.source] for ends in self.ends)
        capped = np.isfinite(np.where(self.positive, high, low))
        if not self.source.size or (lo > 0).any() or (hi < 0).any() or self.margins.budget:
            return False
        if soft.any() and (capped.any() or not soft.all()):
            return False
        if self.margins.bias and self.margins.part.g.any():  # g would act on b's feature too
            return False
        if self.margins.level and (self.positive.all() or not self.positive.any()):
            return False
        return bool(np.bincount(2 * self.rows + self.positive).max() == 1)

    def space(self, *, definite: bool = False) -> Space:
        """The rows in feature space. Raises if the kernel makes the problem non-convex.

        With ``definite``, it must be positive semidefinite on all rows, and not only as needed.
        """
        margins, part = self.margins, self.margins.part
        used = (np.bincount(self.rows, minlength=len(part.g)) + definite).nonzero()[0]
        affine = margins.affine and not definite
        return build_space(
            part.X, part.kernel, used, affine=affine, movable=margins.movable, bias=margins.bias
        )

    def canonical(self, space: Space, level: float = 0.0) -> Canonical:
        """``level`` is the multiplier of a budget."""
        margins, part, source = self.margins, self.margins.part, self.source
        t, D = (margins.t / margins.slope).ravel()[source], margins.softness.ravel()[source]
        if np.count_nonzero(part.g):
            t += space.dot(part.g)[self.rows] / part.r
        if np.count_nonzero(D):
            D /= part.r * self.scale[source] ** 2
        low, high = (ends[source] for ends in (self._range(level) if margins.budget else self.ends))
        lo, hi = np.where(self.positive, 0.0, low), np.where(self.positive, high, 0.0)
        group = (~self.positive & bool(margins.level)).astype(np.intp)
        return Canonical(space, Box(t, D, lo, hi, group, np.array(self._sums)), self.rows)

    @cached_property
    def _sums(self) -> list[float]:
        """The equality that a free b gives; or with a level, the sum of each sign."""
        margins, level = self.margins, self.margins.level
        if level is None:
            return [margins.total] if margins.affine else []
        size = float(margins.form.c[level.column]) / level.factor / margins.part.r
        low, high = self.ends
        # At the end of its range, ν may ask for a rounding error more than a class can give.
        size = min(
            size, 2 * float(high.sum()) - margins.total, margins.total - 2 * float(low.sum())
        )
        return [(margins.total + size) / 2, (margins.total - size) / 2]

    @property
    def _is_tube(self) -> bool:
        """Whether each row has two constraints, of which only one can be broken."""
        slope, t, rows = self.margins.slope, self.margins.t, self.margins.rows.reshape(2, -1)
        return bool(((slope[0] == -slope[1]) & (t[0] + t[1] <= 0) & (rows[0] == rows[1])).all())

    def to_variables(self, alpha: Floats) -> Floats:
        """The canonical v for multipliers in the margins' shape."""
        if self.margins.level and len(alpha) == 2 and self._is_tube:
            alpha = self._filled(alpha)
        v = (self.scale * alpha.ravel())[self.source]
        if np.count_nonzero(self.margins.form.equal):
            return np.where(self.positive == (v > 0), v, 0.0)
        return v

    def _filled(self, alpha: Floats) -> Floats:
        """Where ε = 0 the multipliers may add up to less. Raising α and α* alike changes no f."""
        size, sizes = self._sums[0] - self._sums[1], np.abs(self.scale).reshape(alpha.shape)
        short = size - (sizes * alpha).sum()
        headroom = np.maximum(self.margins.bounds()[1] - alpha, 0.0).min(axis=0)
        if short > SHORT * size and 0 < (available := (sizes * headroom).sum()) < np.inf:
            return np.asarray(alpha + headroom * min(short / available, 1.0))
        return alpha

    def to_alpha(self, v: Floats) -> Floats:
        """The multipliers for a canonical v. Of α and α*, at most one is left positive."""
        shape = self.margins.slope.shape
        alpha = (np.bincount(self.source, v, len(self.scale)) / self.scale).reshape(shape) + 0.0
        if len(alpha) == 2 and np.count_nonzero(both := np.minimum(*alpha)) and self._is_tube:
            alpha -= both
        return alpha

    def search(self, space: Space, step: Step, start: Floats | None, level: float) -> Outcome:
        """The optimum by one exact solve."""
        return self.outcome(space, step(self.canonical(space), start))

    def outcome(self, space: Space, optimum: Optimum, level: float = 0.0) -> Outcome:
        """With two sums, b is the mean of their multipliers, and the level is half their gap."""
        margins, part = self.margins, self.margins.part
        alpha, w, ends = self.to_alpha(optimum.v), optimum.w, optimum.intervals
        if np.count_nonzero(np.abs(self.scale) != 1):
            alpha = snapped(alpha, *margins.bounds(level))
        if w is not None and np.count_nonzero(part.g):
            w = w - space.combine(part.g / part.r)  # type: ignore[operator]
        offsets = [middle(*pair) for pair in ends.tolist()] or [0.0]
        b = sum(offsets) / len(offsets)
        if margins.level and len(offsets) == 2:
            level = (offsets[0] - offsets[1]) / (2 * margins.level.factor)
            level = max(level, 0.0) if margins.form.nonneg[margins.level.column] else level
        if (bias := margins.bias) and w is not None:
            w, b = w[:-1], bias * float(w[-1])
        elif bias:
            b = bias**2 * math.fsum(exact_parts(part.coef(alpha.ravel()).ravel()))
        low, high = (ends.sum(axis=0) / len(ends)).tolist() if len(ends) else (b, b)
        return Outcome(Point(alpha, w, b, level), (low, high), optimum)


def snapped(alpha: Floats, lo: Floats, hi: Floats) -> Floats:
    """With each multiplier that only rounding keeps from a bound put on it."""
    for bound in (lo, hi):
        near = np.isfinite(bound) & (np.abs(alpha - bound) <= ON_BOUND * np.abs(bound))
        alpha = np.where(near, bound, alpha)
    return alpha + 0.0
