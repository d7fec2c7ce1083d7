"""Sort any program's dual into bounds and general rows, and solve it by working sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import EPS, Floats, Ints, Sparse
from svmqp.core.space import Space
from svmqp.program.form import Answer, Form
from svmqp.program.matrices import Dual
from svmqp.solvers import working_set
from svmqp.solvers.general.boxed import Bounds, Boxed

#: The most general rows, and wide rows of S, that the native methods take.
FEW = 64
#: The most multipliers in a group with a capped sum, such as a row's rival classes.
GROUP = 256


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
    def columns(self) -> Sparse:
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
    def F(self) -> Sparse:
        """The variables with curvature add FFᵀ to the dual's matrix."""
        curved = self.dual.curved
        return sp.csr_array(self.form.E[:, curved] / np.sqrt(self.form.curvature[curved]))

    def linear_term(self, spaces: Sequence[Space]) -> Floats:
        """q of the dual, as a minimisation."""
        form, curved = self.form, self.dual.curved
        q = -form.t - form.E[:, curved] @ (form.c[curved] / form.curvature[curved])
        for part, space in zip(form.parts, spaces, strict=True):
            if part.g.any():
                q -= part.S @ part.values(space, part.g) / part.r
        return np.asarray(q)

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

    def answer(self, alpha: Floats, y: Floats, values: Floats) -> Answer:
        """z from α, the general rows' multipliers y and S w(X). Slack takes up what rows lack."""
        form, z = self.form, np.zeros(len(self.form.c))
        z[self.dual.curved], z[self.general] = self.dual.curved_values(alpha), y
        z = self.on_bounds(z, alpha)
        room = values + form.E @ z - form.t
        room[np.abs(room) <= 16 * EPS * (np.abs(values) + abs(form.E) @ np.abs(z))] = 0.0
        z[self.slacks] += self.bounds.multipliers(alpha, room)
        return Answer(z, alpha, (None,) * len(form.parts))


def suits_working_sets(lowered: Lowered) -> bool:
    form = lowered.form
    if not (form.parts and len(form.t)) or lowered.dual.with_mu.any():
        return False
    M = lowered.columns[lowered.general]
    groups = np.diff(M.indptr) <= np.where(form.nonneg[lowered.general], GROUP, working_set.WIDE)
    overlapping = np.bincount(M[groups].indices).max(initial=0) > 1
    wide = working_set.wide_rows(form.parts)
    return bool(max(np.count_nonzero(~groups | overlapping), np.count_nonzero(wide)) <= FEW)


def by_working_sets(lowered: Lowered, spaces: Sequence[Space]) -> Answer:
    form, general = lowered.form, lowered.general
    M = lowered.columns[general]
    Q, q = working_set.Hessian(form.parts, spaces, lowered.F), lowered.linear_term(spaces)
    dual = Boxed(Q, q, M, form.c[general], ~form.nonneg[general], lowered.lo, lowered.bounds.hi)
    alpha, y = working_set.solve(dual)
    pairs = zip(form.parts, spaces, strict=True)
    values = sum(part.S @ part.values(space, part.coef(alpha)) for part, space in pairs)
    return lowered.answer(alpha, y, np.asarray(values))
