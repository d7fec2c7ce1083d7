"""Read a program's structure, and hand its dual to the native method that suits it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import EPS, Floats, Ints, Matrix
from svmqp.core.canonical import Box, Canonical, middle
from svmqp.core.space import Space
from svmqp.program.form import Answer, Form
from svmqp.program.matrices import Dual
from svmqp.solvers import working_set
from svmqp.solvers.exact import exact_optimum
from svmqp.solvers.general.boxed import Bounds, Boxed

#: The most general rows, and wide rows of S, that the native methods take.
FEW = 64
#: A multiplier this near a bound, relative to the bound, is on it.
ON_BOUND = 1e-12


@dataclass(frozen=True, eq=False)
class Lowered:
    """The dual's constraints, sorted into bounds and general rows."""

    form: Form

    @cached_property
    def dual(self) -> Dual:
        return Dual(self.form)

    @cached_property
    def slacks(self) -> Ints:
        """The entries of z that give an inequality."""
        return np.flatnonzero(~self.dual.curved & self.form.nonneg)

    @cached_property
    def columns(self) -> Matrix:
        """Eᵀ."""
        return sp.csr_array(self.form.E.T)

    @cached_property
    def bounds(self) -> Bounds:
        return Bounds.of(self.columns[self.slacks], self.form.c[self.slacks])

    @cached_property
    def lo(self) -> Floats:
        return np.maximum(self.bounds.lo, np.where(self.form.equal, -np.inf, 0.0))

    @cached_property
    def general(self) -> Ints:
        """The entries of z that give an equality, or an inequality that is no bound."""
        rest = ~self.dual.curved & (np.diff(self.columns.indptr) > 0)
        rest[self.slacks[self.bounds.entry != 0]] = False
        return np.flatnonzero(rest)

    @cached_property
    def F(self) -> Matrix:
        """The variables with curvature add FFᵀ to the dual's matrix."""
        curved = self.dual.curved
        return sp.csr_array(self.form.E[:, curved] / np.sqrt(self.form.R.diagonal()[curved]))

    def linear_term(self, spaces: Sequence[Space]) -> Floats:
        """q of the dual, as a minimisation."""
        form, curved = self.form, self.dual.curved
        q = -form.t - form.E[:, curved] @ (form.c[curved] / form.R.diagonal()[curved])
        for part, space in zip(form.parts, spaces, strict=True):
            if part.g.any():
                q -= part.S @ part.values(space, part.g) / part.r
        return np.asarray(q)

    def snapped(self, alpha: Floats) -> Floats:
        for bound in (self.lo, self.bounds.hi):
            near = np.isfinite(bound) & (np.abs(alpha - bound) <= ON_BOUND * np.abs(bound))
            alpha = np.where(near, bound, alpha)
        return alpha

    def on_bounds(self, z: Floats, alpha: Floats) -> Floats:
        """A row with one variable and no function is a bound, which a dual meets only nearly."""
        form = self.form
        lone = np.diff(form.E.indptr) == 1
        for part in form.parts:
            lone &= np.diff(part.S.indptr) == 0
        rows = np.flatnonzero(lone)
        if not rows.size:
            return z
        E, tight = form.E[rows], (form.equal | (alpha != 0))[rows]
        bounds = Bounds.of(-E, -form.t[rows])
        z = z.clip(bounds.lo, bounds.hi)
        z[E.indices[tight]] = (form.t[rows] / E.data)[tight] + 0.0
        return z

    def answer(
        self, alpha: Floats, y: Floats, values: Floats, w: tuple[Floats | None, ...]
    ) -> Answer:
        """z from α, the general rows' multipliers y and S w(X). Slack takes up what rows lack."""
        form, z = self.form, np.zeros(len(self.form.c))
        z[self.dual.curved], z[self.general] = self.dual.curved_values(alpha), y
        z = self.on_bounds(z, alpha)
        room = values + form.E @ z - form.t
        room[np.abs(room) <= 16 * EPS * (np.abs(values) + abs(form.E) @ np.abs(z))] = 0.0
        z[self.slacks] += self.bounds.multipliers(alpha, room)
        return Answer(z, alpha, w)


def solve_natively(lowered: Lowered, spaces: Sequence[Space]) -> Answer | None:
    """The optimum, or None if no native method takes this structure."""
    form = lowered.form
    if not (form.parts and len(form.t)) or lowered.dual.with_mu.any():
        return None
    if (lowered.lo > lowered.bounds.hi).any():
        return None
    if _is_canonical(lowered):
        return _by_the_engine(lowered, spaces[0])
    if form.is_linear:
        return None  # the primal is sparse, and the general route is at home there
    M = lowered.columns[lowered.general]
    groups = np.diff(M.indptr) <= working_set.WIDE
    overlapping = np.bincount(M[groups].indices).max(initial=0) > 1
    wide = working_set.wide_rows(form.parts)
    if np.count_nonzero(~groups | overlapping) > FEW or np.count_nonzero(wide) > FEW:
        return None
    return _by_working_sets(lowered, spaces, M)


def _by_working_sets(lowered: Lowered, spaces: Sequence[Space], M: Matrix) -> Answer:
    form, general = lowered.form, lowered.general
    Q, q = working_set.Hessian(form.parts, spaces, lowered.F), lowered.linear_term(spaces)
    dual = Boxed(Q, q, M, form.c[general], ~form.nonneg[general], lowered.lo, lowered.bounds.hi)
    alpha, y = working_set.solve(dual)
    pairs = zip(form.parts, spaces, strict=True)
    values = sum(part.S @ part.values(space, part.coef(alpha)) for part, space in pairs)
    return lowered.answer(alpha, y, np.asarray(values), (None,) * len(spaces))


def _is_canonical(lowered: Lowered) -> bool:
    """One function, one of its values in each row, one intercept at most, and one kind of loss."""
    form, lo, hi = lowered.form, lowered.lo, lowered.bounds.hi
    part, general, F = form.parts[0], lowered.general, lowered.F
    if len(form.parts) > 1 or part.outputs > 1 or (np.diff(part.S.indptr) != 1).any():
        return False
    if len(general) > 1 or form.nonneg[general].any() or (lo > 0).any() or (hi < 0).any():
        return False
    if general.size and np.ptp(lowered.columns[general].toarray()[0] / part.S.data) != 0:
        return False
    squared = np.diff(F.indptr).all() and np.bincount(F.indices).max() == 1
    if F.nnz and not (squared and np.isinf(hi).all() and np.isinf(lo[lo != 0]).all()):
        return False
    plus, minus, _ = _signed_variables(lowered)
    return bool(plus.size + minus.size) and all(
        np.bincount(part.S.indices[rows]).max(initial=0) <= 1 for rows in (plus, minus)
    )


def _signed_variables(lowered: Lowered) -> tuple[Ints, Ints, Floats]:
    """The rows whose v = Sα/r can be positive, those where it can be negative, and v's range."""
    part = lowered.form.parts[0]
    ends = np.sort(np.array([lowered.lo, lowered.bounds.hi]) * (part.S.data / part.r), axis=0)
    return np.flatnonzero(ends[1] > 0), np.flatnonzero(ends[0] < 0), ends


def _by_the_engine(lowered: Lowered, space: Space) -> Answer:
    form, general = lowered.form, lowered.general
    part, (plus, minus, ends) = form.parts[0], _signed_variables(lowered)
    s, source = part.S.data, np.append(plus, minus)
    order = np.argsort(part.S.indices[source], kind="stable")
    source, positive = source[order], order < len(plus)
    t, D = -lowered.linear_term([space]) / s, lowered.F.power(2).sum(axis=1) * part.r / s**2
    slopes = lowered.columns[general].toarray()[:, 0] / s[0]  # of the intercept, if there is one
    lo, hi = np.where(positive, 0.0, ends[0, source]), np.where(positive, ends[1, source], 0.0)
    groups, totals = np.zeros(len(source), dtype=np.intp), form.c[general] / slopes / part.r
    box = Box(t[source], D[source], lo, hi, groups, totals)
    optimum = exact_optimum(Canonical(space, box, part.S.indices[source].astype(np.intp)))

    v = np.bincount(source, optimum.v, len(s))
    alpha = lowered.snapped(v * part.r / s) + 0.0
    b = np.array([middle(*interval) for interval in optimum.intervals])
    values, w = optimum.values, optimum.w
    if part.g.any():
        values = values - space.dot(part.g) / part.r
        w = None if w is None else w - space.combine(part.g / part.r)  # type: ignore[operator]
    return lowered.answer(alpha, b / slopes, part.S @ values, (None if w is None else w[:, None],))
