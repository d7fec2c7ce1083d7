"""Feasibility and complementary slackness of multipliers that need not be exact.

Another solver's α is seldom exactly 0 or exactly C, and no threshold can say which it meant. So
a row is off by the smaller of two distances: its multiplier from the value that its position
calls for, and its position from the margin. Each is a share of its own unit.
"""

import numpy as np

from svmqp.auditing.units import Residual, Units
from svmqp.core.arrays import Floats, largest, typical
from svmqp.core.point import Claim, Point
from svmqp.core.space import Space
from svmqp.formulations.base import Problem
from svmqp.formulations.nu_classification import NuClassification
from svmqp.formulations.nu_regression import NuRegression
from svmqp.formulations.one_class import OneClass

BOUNDS, TUBE = "bounds on α", "ε = 0 or Σ(α + α*) = Cνn"


def claim_of(
    problem: Problem, space: Space, alpha: Floats | None, f: Floats, b: float, level: float
) -> Claim:
    """What the problem requires of an answer, given f − offset and its ρ, ε or C."""
    alpha = np.zeros(problem.sides.shape) if alpha is None else alpha
    terms = space.terms((problem.sides * alpha).sum(axis=0), None)[problem.weights > 0]
    return problem.claim(Point(alpha, None, b, level), f, typical(terms))


def loss(claim: Claim, price: Floats) -> float:
    """The primal objective, less its norm."""
    slack = claim.shortfall.clip(0)
    return float((price * (slack**2 if claim.squared else slack)).sum()) + claim.primal_terms


def caps(problem: Problem, level: float) -> Floats:
    """The upper bound on each row's multipliers."""
    cost = problem.cost(level)
    return np.where(cost > 0, np.inf, 0.0) if problem.loss == "squared" else cost


def out_of_bounds(problem: Problem, alpha: Floats, level: float) -> Floats:
    """How far each multiplier is outside its box."""
    return np.asarray(np.abs(alpha - alpha.clip(0.0, caps(problem, level))))


def own_units(problem: Problem, alpha: Floats | None, level: float) -> Floats:
    """Without an optimum: the row's bound or the median one, but no more than the largest α.

    The candidate's median α will not do, since a solver may leave 1e-9 where it means 0.
    """
    bounds, most = caps(problem, level), (0.0 if alpha is None else largest(alpha)) or 1.0
    return np.minimum(np.maximum(bounds, typical(bounds) or most), most)


def feasibility(
    problem: Problem, alpha: Floats, level: float, unit: Floats, rounding: float
) -> dict[str, Residual]:
    """Each constraint of the dual. ``rounding`` is that of a sum of all the multipliers."""
    sums: dict[str, float] = {}
    if problem.movable:
        name = "Σ(α − α*) = 0" if len(alpha) == 2 else "Σyα = 0"
        sums[name] = abs(float((problem.sides * alpha).sum()))
    if isinstance(problem, NuClassification | OneClass):
        sums["Σα = νn"] = abs(float(alpha.sum()) - problem.total)
    if isinstance(problem, NuRegression):
        sums["Σ(α + α*) ≤ Cνn"] = max(float(alpha.sum()) - problem.total, 0.0)
    least = float(unit.min())
    return {
        BOUNDS: Residual(out_of_bounds(problem, alpha, level).max(axis=0) / unit, 0.0),
        **{name: Residual(miss / least, rounding / least) for name, miss in sums.items()},
    }


def slackness(claim: Claim, alpha: Floats, units: Units) -> Floats:
    """Per constraint, by what share complementary slackness is broken."""
    shortfall, cost = claim.shortfall, claim.cost
    if claim.squared:
        price = np.where(np.isfinite(cost), cost, 0.0)
        paid = np.divide(alpha, 2 * price, out=np.zeros_like(alpha), where=price > 0)
        wanted = np.where(np.isinf(cost) & (shortfall > 0), np.inf, 2 * price * shortfall.clip(0))
        shortfall = shortfall - paid
    else:
        wanted = np.where(shortfall > 0, cost, 0.0)
    return np.minimum(np.abs(alpha - wanted) / units.alpha, np.abs(shortfall) / units.f)
