"""The structure that most formulations share, read from a form: one margin for each row.

Such a program has one function, and each of its constraints reads::

    slope·(w(x) + b) + level·(±1) + its own slacks ≥ t

b may be missing or have a square in the objective. The *level* is a second scalar, the ρ or ε of
the ν forms. Or else one more constraint is a budget for the slack, and its multiplier is the level.
The dual then has bounds and at most two sums, which is the native engine's problem.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from svmqp.core.arrays import EPS, Bools, Floats, Frozen, Ints, freeze
from svmqp.core.point import Point
from svmqp.program.blocks import Patch, Run
from svmqp.program.form import Answer, Form, Part

#: A shortfall within this share of its target is 0.
TIED = 8 * EPS


class Slack(NamedTuple):
    """A variable with an entry for each row of one constraint. It has a price or a square."""

    rows: slice
    columns: slice
    coef: Floats
    #: The curvature of each entry, if any has one. The others are at least 0.
    R: Floats | None


class Scalar(NamedTuple):
    """A variable in every row, with the coefficient factor·slope (b) or factor·abs(slope)."""

    column: int
    factor: float
    R: float


@dataclass(frozen=True, eq=False)
class Margins(Frozen):
    """Arrays over the constraints have a row for each one that was declared, if all are as long."""

    form: Form
    #: The row of the data in each constraint, flattened.
    rows: Ints
    slope: Floats
    slacks: tuple[Slack, ...]
    intercept: Scalar | None
    level: Scalar | None
    budget: Run | None

    @property
    def part(self) -> Part:
        return self.form.parts[0]

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def t(self) -> Floats:
        return self.form.t[: self.size].reshape(self.slope.shape)

    @property
    def affine(self) -> bool:
        """Whether b is free. That fixes Σu, so K need be convex only along Σu = 0."""
        return self.intercept is not None and not self.intercept.R

    @cached_property
    def total(self) -> float:
        """Σ slope·α / r, where b is free."""
        b = self.intercept
        return 0.0 if b is None else float(self.form.c[b.column]) / b.factor / self.part.r

    @cached_property
    def movable(self) -> bool:
        """Whether Σu = 0, so that the origin of feature space may move."""
        return self.affine and not self.total and not np.count_nonzero(self.part.g)

    @property
    def bias(self) -> float:
        """The constant feature that stands for a penalised b, or 0."""
        b = self.intercept
        return abs(b.factor) * math.sqrt(self.part.r / b.R) if b and b.R else 0.0

    def bounds(self, level: float = 0.0) -> tuple[Floats, Floats]:
        """The least and the greatest α of each constraint."""
        return self._bounds if self.budget is None else self._bounds_at(level)

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        return self._bounds_at(1.0)

    def _bounds_at(self, level: float) -> tuple[Floats, Floats]:
        lo, hi = np.where(self.form.equal[: self.size], -np.inf, 0.0), np.full(self.size, np.inf)
        for slack in self.slacks:
            limit, priced = self._limit(slack, level), _priced(slack)
            np.minimum(hi[slack.rows], limit, out=hi[slack.rows], where=priced & (slack.coef > 0))
            if np.count_nonzero(falling := priced & (slack.coef < 0)):
                np.maximum(lo[slack.rows], limit, out=lo[slack.rows], where=falling)
        return lo.reshape(self.slope.shape), hi.reshape(self.slope.shape)

    def _limit(self, slack: Slack, level: float) -> Floats:
        """The α that pays for a slack in full."""
        price = self.form.c[slack.columns]
        if self.budget is not None:
            price = price - level * self.budget.coef
        return price / np.where(slack.coef, slack.coef, 1.0)

    @property
    def idle(self) -> Bools:
        """The constraints whose slack is free of charge, as on a row without weight."""
        lo, hi = self._bounds
        return np.asarray(lo == hi)

    @cached_property
    def softness(self) -> Floats:
        """The slack that a multiplier of 1 pays for: 1/2C under the squared loss, or else 0."""
        total = np.zeros(self.size)
        for slack in self.slacks:
            if slack.R is not None:
                total[slack.rows] += slack.coef**2 / np.where(slack.R, slack.R, np.inf)
        return freeze(total.reshape(self.slope.shape))  # type: ignore[no-any-return]

    def prices(self, level: float = 0.0) -> Floats:
        """The price of each constraint's slack or of its square."""
        soft, cap = self.softness, self.bounds(level)[1]
        return np.divide(0.5, soft, out=cap.copy(), where=soft > 0)

    def shortfall(self, f: Floats, level: float) -> Floats:
        """How far each constraint is from holding without slack, given f = w(x) + b."""
        lacking = self.t - self.slope * f[self.rows].reshape(self.slope.shape)
        return lacking - self.level.factor * level * np.abs(self.slope) if self.level else lacking

    def multipliers(self, point: Point) -> Floats:
        return point.alpha.ravel() if self.budget is None else np.append(point.alpha, point.level)

    def answer(self, point: Point, f: Floats) -> Answer:
        """The point with the slack that its multipliers pay for, so that none is left unpaid."""
        alpha, shortfall = point.alpha.ravel(), self.shortfall(f, point.level).ravel()
        shortfall[np.abs(shortfall) <= TIED * np.abs(self.form.t[: self.size])] = 0.0
        z = self._variables(point, shortfall)
        for slack in self.slacks:
            own, pull = z[slack.columns], alpha[slack.rows]
            own[pull != self._limit(slack, point.level)] = 0.0
            if slack.R is not None:
                np.divide(slack.coef * pull, slack.R, out=own, where=slack.R > 0)
        return self._answer(point, z)

    def with_slack(self, point: Point, shortfall: Floats) -> Answer:
        """The point with the least slack that covers these shortfalls, where there is any."""
        return self._answer(point, self._variables(point, shortfall.ravel()))

    def _answer(self, point: Point, z: Floats) -> Answer:
        return Answer(z, self.multipliers(point), (None if point.w is None else point.w[:, None],))

    def _variables(self, point: Point, shortfall: Floats) -> Floats:
        z = np.zeros(len(self.form.c))
        for rows, columns, coef, _ in self.slacks:
            z[columns] = np.maximum(shortfall[rows] / np.where(coef, coef, np.inf), 0.0)
        if self.intercept:
            z[self.intercept.column] = point.b / self.intercept.factor
        if self.level:
            z[self.level.column] = point.level
        return z

    def point(self, answer: Answer) -> Point:
        """The way back from an answer."""
        b, (w,) = self.intercept, answer.w
        level = answer.z[self.level.column] if self.level else answer.alpha[self.size :].sum()
        return Point(
            answer.alpha[: self.size].reshape(self.slope.shape),
            None if w is None else w[:, 0],
            float(b.factor * answer.z[b.column]) if b else 0.0,
            float(level),
        )

    def on_rows(self, z: Floats) -> Floats:
        """A value per constraint from one per variable: that of its slack, or 0."""
        values = np.zeros(self.size)
        for slack in self.slacks:
            values[slack.rows] += z[slack.columns]
        return values.reshape(self.slope.shape)


def _priced(slack: Slack) -> Bools | bool:
    return True if slack.R is None else slack.R == 0


def read_margins(form: Form) -> Margins | None:
    """The form's margins, or None if it has another structure."""
    if len(form.parts) != 1 or form.flat or form.parts[0].outputs > 1:
        return None
    if (values := _one_value_each(form.parts[0])) is None:
        return None
    rows, slope = values
    uses: dict[int, list[Run]] = {block.start: [] for block in form.variables.values()}
    for block in form.E_blocks.blocks:
        if isinstance(block, Patch):
            return None
        uses[block.columns.start].append(block)
    budget = _budget(form, len(rows), uses)
    if len(form.t) != len(rows) + (budget is not None):
        return None

    R = form.curvature
    slacks, intercepts, levels = [], [], []
    for span, shape in form.variables.values():
        runs = [run for run in uses[span.start] if run is not budget]
        if shape and (slack := _slack(form, runs, R[span])):
            slacks.append(slack)
        elif not shape and (b := _scalar(runs, slope, span.start, R)) and _is_intercept(form, b):
            intercepts.append(b)
        elif not shape and (level := _scalar(runs, np.abs(slope), span.start, R)) and not level.R:
            levels.append(level)
        else:
            return None
    if len(intercepts) > 1 or len(levels) + (budget is not None) > 1:
        return None
    if levels and (not intercepts or intercepts[0].R or form.equal.any()):
        return None
    lengths = {
        block.span.stop - block.start
        for block in form.constraints.values()
        if block.start < len(rows)
    }
    slope = slope.reshape(-1, lengths.pop() if len(lengths) == 1 else len(rows))
    intercept, level = next(iter(intercepts), None), next(iter(levels), None)
    return Margins(form, rows, slope, tuple(slacks), intercept, level, budget)


def _one_value_each(part: Part) -> tuple[Ints, Floats] | None:
    """The row of the data and the coefficient in each of the first constraints."""
    rows, slopes, top = [], [], 0
    for block in part.S_blocks.blocks:
        if block.rows.start != top:
            return None
        top = block.rows.stop
        if isinstance(block, Run) and not (block.flat or block.tall):
            rows.append(np.arange(block.columns.start, block.columns.stop))
            slopes.append(block.coef + np.zeros(len(rows[-1])))
        elif isinstance(block, Patch) and (np.diff(block.M.indptr) == 1).all():
            rows.append(block.columns.start + block.M.indices.astype(np.intp))
            slopes.append(block.M.data)
        else:
            return None
    if not top or np.count_nonzero(slope := np.concatenate(slopes)) < top:
        return None
    return np.concatenate(rows), slope


def _budget(form: Form, size: int, uses: Mapping[int, list[Run]]) -> Run | None:
    """The last constraint, if it is a limit on the sum of the only slack."""
    last = [run for runs in uses.values() for run in runs if run.rows.start == size]
    vectors = sum(bool(block.shape) for block in form.variables.values())
    if len(last) != 1 or vectors != 1 or not last[0].flat or form.equal[size]:
        return None
    return last[0]


def _slack(form: Form, runs: list[Run], R: Floats) -> Slack | None:
    if len(runs) != 1 or runs[0].flat or runs[0].tall:
        return None
    rows, columns, coef, *_ = runs[0]
    signed = form.nonneg[columns.start]
    if not np.count_nonzero(R):
        return Slack(rows, columns, coef, None) if signed else None
    if form.c[columns].any():
        return None
    if signed:  # the sign of a square never binds, if no multiplier can pull it below 0
        return None if form.equal[rows.start] or coef.min() < 0 else Slack(rows, columns, coef, R)
    return Slack(rows, columns, coef, R) if R.all() else None


def _scalar(runs: list[Run], pattern: Floats, index: int, R: Floats) -> Scalar | None:
    """The variable, if its coefficients are one multiple of the pattern."""
    column = np.zeros(len(pattern))
    for run in runs:
        column[run.rows] = run.coef
    factor = float(column[0] / pattern[0])
    if not factor or np.count_nonzero(column - factor * pattern):
        return None
    return Scalar(index, factor, float(R[index]))


def _is_intercept(form: Form, b: Scalar) -> bool:
    return not form.nonneg[b.column] and not (b.R and form.c[b.column])
