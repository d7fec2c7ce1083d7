"""The one problem that every formulation reduces to."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.core.arrays import (
    BULK,
    EPS,
    Bools,
    Floats,
    Ints,
    bulk_extent,
    extent,
    largest,
    median,
    typical,
)
from svmqp.core.space import Space


@dataclass(frozen=True, eq=False)
class Box:
    """The variables of the canonical problem: their bounds, their linear terms and their sums.

    One of ``lo`` and ``hi`` is 0 for each variable. Variables are sorted by ``group``, and those
    of group k sum to ``totals[k]``. There are up to two. With none, all variables are in group 0.
    """

    t: Floats
    D: Floats
    lo: Floats
    hi: Floats
    group: Ints
    totals: Floats

    def __len__(self) -> int:
        return len(self.t)

    @cached_property
    def spans(self) -> list[slice]:
        """The variables of each equality."""
        split = int(self.group.searchsorted(1))
        return [slice(0, split), slice(split, len(self))][: len(self.totals)]

    @cached_property
    def cap(self) -> Floats:
        """The largest size of each variable."""
        return self.hi - self.lo

    def sums(self, v: Floats) -> Floats:
        return np.array([np.add.reduce(v[span]) for span in self.spans])

    def spread(self, b: Floats) -> Floats | float:
        """Each variable's value of a quantity given per equality."""
        return b[self.group] if len(b) > 1 else float(b[0]) if len(b) else 0.0

    def restrict(self, chosen: Ints, v: Floats) -> Box:
        """The chosen variables, in increasing order, with the others held at v."""
        if len(chosen) == len(self):
            return self
        held = v.copy()
        held[chosen] = 0.0
        t, D, lo, hi = self.t[chosen], self.D[chosen], self.lo[chosen], self.hi[chosen]
        return Box(t, D, lo, hi, self.group[chosen], self.totals - self.sums(held))

    def clip(self, v: Floats) -> Floats:
        return np.minimum(np.maximum(v, self.lo), self.hi)

    def is_free(self, v: Floats) -> Bools:
        return (v > self.lo) & (v < self.hi)

    def room(self, v: Floats) -> Floats:
        """The distance to the nearer bound."""
        return np.minimum(v - self.lo, self.hi - v)

    def violation(self, v: Floats, r: Floats) -> Floats:
        """By how much a residual r = t − f − Dv breaks the KKT conditions; negative if it holds.

        A variable that can rise needs r ≤ 0, and one that can fall needs r ≥ 0.
        """
        return np.maximum(np.where(v < self.hi, r, -np.inf), np.where(v > self.lo, -r, -np.inf))

    def intervals(self, v: Floats, r: Floats) -> Floats:
        """Per equality, the (lowest, highest) intercept that r = t − Kv − Dv allows.

        The ends are in the wrong order until v is optimal.
        """
        rising, falling = np.where(v < self.hi, r, -np.inf), np.where(v > self.lo, r, np.inf)
        ends = [
            (rising[span].max(initial=-np.inf), falling[span].min(initial=np.inf))
            for span in self.spans
        ]
        return np.array(ends).reshape(-1, 2)

    def intercepts(self, v: Floats, r: Floats) -> Floats:
        """An estimate of each intercept: the free variables' median, or else the midpoint."""
        free, estimates = self.is_free(v), []
        for k, span in enumerate(self.spans):
            values = np.sort(r[span][free[span]])
            estimates.append(
                values[len(values) // 2] if values.size else middle(*self.intervals(v, r)[k])
            )
        return np.array(estimates)

    def settle(self, v: Floats, r: Floats, scale: float, unit: float) -> Floats:
        """Put each variable of an interior point on a bound that it is nearer than r is to 0."""
        size = np.minimum(self.cap, scale)
        pushed = v + r * (size / unit)
        return np.where(pushed <= self.lo, self.lo, np.where(pushed >= self.hi, self.hi, v))

    def rebalance(self, v: Floats) -> Floats:
        """A feasible point near v. Free variables move first, in proportion to their room."""
        v = self.clip(v)
        for span, total in zip(self.spans, self.totals, strict=True):
            part, lo, hi = v[span], self.lo[span], self.hi[span]
            missing = total - np.add.reduce(part)
            if not missing or abs(missing) <= 4 * EPS * np.abs(part).sum():
                continue
            room = np.minimum(hi - part if missing > 0 else part - lo, abs(missing) + abs(part))
            gentle = np.minimum(part - lo, hi - part)
            if gentle.sum() > abs(missing):
                part += gentle * (missing / gentle.sum())
            else:
                # Fill few variables rather than free them all; shrink α before growing it.
                order = np.argsort(np.sign(missing) * part, kind="stable")
                before = np.cumsum(room[order]) - room[order]
                part[order] += np.sign(missing) * np.clip(abs(missing) - before, 0, room[order])
        return self.clip(v)


def middle(low: float, high: float) -> float:
    """The midpoint of an interval, or its finite end."""
    ends = [float(end) for end in (low, high) if math.isfinite(end)]
    return sum(ends) / max(len(ends), 1)


@dataclass(frozen=True, eq=False)
class Canonical:
    """minimise ½ uᵀKu + ½ vᵀDv − tᵀv over v in the box, where u sums v over each data row.

    A variable v is a multiplier with its sign: y·α for classes, and α or −α* for regression,
    which has two variables per row. The decision function is f = Ku + b, with b the multiplier
    of the equality.
    """

    space: Space
    box: Box
    #: The data row of each variable.
    rows: Ints

    @cached_property
    def direct(self) -> bool:
        """Whether the variables are the rows, in order."""
        return len(self.rows) == self.space.n and not np.count_nonzero(
            self.rows[1:] <= self.rows[:-1]
        )

    def coef(self, v: Floats) -> Floats:
        """u, one entry per data row."""
        if self.direct:
            return v.copy()
        return np.bincount(self.rows, v, self.space.n).astype(np.float64, copy=False)

    def netted(self, v: Floats) -> Floats:
        """v with at most one of each row's α and α* non-zero, unless each has its own sum."""
        if len(self.box.totals) == 2 or self.direct:
            return v
        return self.box.clip(self.coef(v)[self.rows])

    def residual(self, v: Floats, values: Floats) -> Floats:
        """t − Ku − Dv: the residual before the intercept is taken off."""
        return self.box.t - (values if self.direct else values[self.rows]) - self.box.D * v

    def violation(self, v: Floats, values: Floats) -> Floats:
        """:meth:`Box.violation` at the estimated intercepts."""
        r = self.residual(v, values)
        return self.box.violation(v, r - self.box.spread(self.box.intercepts(v, r)))

    def natural_size(self) -> float:
        """The multiplier that moves a typical row's f by one unit."""
        sizes = self.space.reach[self.rows] ** 2
        usual = min(float(sizes.mean()), BULK * median(sizes[:: len(sizes) // 256 + 1]) or np.inf)
        return self.unit() / (usual or 1.0)

    @cached_property
    def _size_of_targets(self) -> float:
        t = self.box.t
        if len(self.box.totals) and extent(t):
            return bulk_extent(t) / 2
        return min(largest(t), BULK * typical(t))

    def unit(self, values: Floats | None = None) -> float:
        """The size of the decision values that matter: the spread of t, or of Ku if t has none."""
        return self._size_of_targets or (0.0 if values is None else bulk_extent(values)) or 1.0

    def resolution(self, values: Floats) -> float:
        """What a rough method measures its residuals against. With a tiny C, Ku is all detail."""
        unit = self.unit(values)
        return min(unit, extent(values) or unit)


@dataclass(frozen=True, eq=False)
class Proposal:
    """A solver's approximate answer to the canonical problem."""

    v: Floats
    #: The solver's own estimate of Ku on every data row, which may be better than v implies,
    #: or out of date on rows far from the margin.
    values: Floats
    iterations: int = 0
    seconds: float = 0.0


@dataclass(frozen=True, eq=False)
class Optimum:
    """The canonical problem's solution, with every variable exactly at a bound or free."""

    v: Floats
    #: w in the space's own coordinates, or None.
    w: Floats | None
    #: Ku on every data row.
    values: Floats
    #: Per equality, the lowest and highest optimal multiplier.
    intervals: Floats
    #: What it was finished from.
    proposal: Proposal | None = None
