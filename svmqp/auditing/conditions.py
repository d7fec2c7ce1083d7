"""Where a candidate stands in its problem, by the certificate's own rooms and reduced costs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmqp.auditing.slackness import Shares, slackness
from svmqp.auditing.units import Residual, Units
from svmqp.certificate import dual_objective, primal_objective, reduced_costs, rooms
from svmqp.core.arrays import Floats, largest, typical
from svmqp.core.point import Point
from svmqp.core.space import Space
from svmqp.formulations.base import Problem
from svmqp.formulations.nu_regression import NuRegression
from svmqp.program.form import Answer

BOUNDS, TUBE = "bounds on α", "ε = 0 or Σ(α + α*) = Cνn"


@dataclass(frozen=True, eq=False)
class Standing:
    """A candidate with the least slack that it needs."""

    problem: Problem
    point: Point
    #: f − offset on the training rows.
    f: Floats

    @staticmethod
    def of(problem: Problem, alpha: Floats | None, f: Floats, b: float, level: float) -> Standing:
        alpha = np.zeros(problem.sides.shape) if alpha is None else alpha
        return Standing(problem, Point(alpha, None, b, level), f)

    @cached_property
    def shortfall(self) -> Floats:
        return self.problem.margins.shortfall(self.f, self.point.level)

    @cached_property
    def prices(self) -> Floats:
        return self.problem.margins.prices(self.point.level)

    @cached_property
    def answer(self) -> Answer:
        return self.problem.margins.with_slack(self.point, self.shortfall)

    @property
    def room(self) -> Floats:
        """It is negative only on a hard margin, or in a budget's row."""
        # f has b in it already, and taking that out again would lose digits.
        margins = self.problem.margins
        z = margins.with_slack(replace(self.point, b=0.0), self.shortfall).z
        room = rooms(margins.form, [self.f], z)
        room[: margins.size][margins.on_rows(z).ravel() > 0] = 0.0  # but for the slack's rounding
        return room

    def height(self, space: Space) -> float:
        """The problem's own unit."""
        u, used = (self.problem.sides * self.point.alpha).sum(axis=0), self.problem.weights > 0
        return self.problem.unit(self.point, lambda: typical(space.terms(u, None)[used]))

    def primal(self, norm_squared: float) -> float:
        return primal_objective(self.problem.margins.form, self.answer.z, [self.f], [norm_squared])

    def dual(self, norm_squared: float) -> float:
        margins, total = self.problem.margins, float((self.problem.sides * self.point.alpha).sum())
        stationary = margins.answer(replace(self.point, b=margins.bias**2 * total), self.f)
        return dual_objective(margins.form, stationary, [norm_squared])

    def slackness(self, units: Units) -> Floats:
        """Per constraint, by what share it or its slack breaks the KKT conditions."""
        margins, answer = self.problem.margins, self.answer
        form, size = margins.form, margins.size
        of_alpha, of_room = np.ones((2, len(form.t)))
        of_alpha[:size], of_room[:size] = units.alpha[margins.rows], units.f[margins.rows]
        of_z, of_cost = np.ones((2, len(form.c)))
        for rows, columns, *_ in margins.slacks:
            of_z[columns], of_cost[columns] = of_room[rows], of_alpha[rows]
        cost = reduced_costs(form, answer) / np.maximum(of_cost, form.curvature * of_z)
        shares = Shares(answer.alpha / of_alpha, self.room / of_room, answer.z / of_z, cost)
        of_rows, of_slack = slackness(form, shares)
        broken = np.maximum(of_rows, -shares.room)[:size].reshape(margins.slope.shape)
        return np.maximum(broken, margins.on_rows(of_slack))


def caps(problem: Problem, level: float) -> Floats:
    """The upper bound on each multiplier."""
    return problem.margins.bounds(level)[1]


def out_of_bounds(problem: Problem, alpha: Floats, level: float) -> Floats:
    """How far each multiplier is outside its box."""
    return np.asarray(np.abs(alpha - alpha.clip(0.0, caps(problem, level))))


def own_units(problem: Problem, alpha: Floats | None, level: float) -> Floats:
    """Without an optimum: the row's bound or the median one, but no more than the largest α.

    The candidate's median α will not do, since a solver may leave 1e-9 where it means 0.
    """
    bounds = caps(problem, level).min(axis=0)
    most = (0.0 if alpha is None else largest(alpha)) or 1.0
    return np.asarray(np.minimum(np.maximum(bounds, typical(bounds) or most), most))


def feasibility(
    problem: Problem, alpha: Floats, level: float, unit: Floats, rounding: float
) -> dict[str, Residual]:
    """Each constraint of the dual. ``rounding`` is that of a sum of all the multipliers."""
    margins, sums = problem.margins, dict[str, float]()
    standing = Standing.of(problem, alpha, np.zeros(problem.n), 0.0, level)
    cost = reduced_costs(margins.form, standing.answer)
    if margins.intercept and margins.affine:
        balance = "Σ(α − α*) = 0" if len(alpha) == 2 else "Σyα = 0"
        sums[balance if margins.movable else "Σα = νn"] = abs(cost[margins.intercept.column])
    if margins.level and isinstance(problem, NuRegression):
        sums["Σ(α + α*) ≤ Cνn"] = max(-cost[margins.level.column], 0.0)
    elif margins.level:  # ρ > 0 at any optimum that is of use
        sums["Σα = νn"] = abs(cost[margins.level.column])
    least = float(unit.min())
    return {
        BOUNDS: Residual(out_of_bounds(problem, alpha, level).max(axis=0) / unit, 0.0),
        **{name: Residual(float(miss) / least, rounding / least) for name, miss in sums.items()},
    }
