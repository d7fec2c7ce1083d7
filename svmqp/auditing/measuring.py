"""Put a candidate to each test that the verdict rests on."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from svmqp.auditing import conditions, units
from svmqp.auditing.candidate import Candidate
from svmqp.auditing.comparison import Comparison, compare, implied_b, unseen_part
from svmqp.auditing.conditions import Standing
from svmqp.auditing.reference import ROUNDING, Reference
from svmqp.auditing.scales import Reading, level_of
from svmqp.auditing.sums import kernel_terms, kernel_values
from svmqp.auditing.units import Residual, Units, Verdict
from svmqp.core.arrays import Floats, extent
from svmqp.core.space import Space
from svmqp.formulations.base import Problem
from svmqp.formulations.nu_classification import NuClassification
from svmqp.formulations.nu_regression import NuRegression
from svmqp.formulations.slack_budget import SlackBudget

DECISION, KKT, SPAN = "decision values", "KKT conditions", "w in the span of the rows"
NORMAL, INTERCEPT = "w = Σ uᵢxᵢ", "b = intercept_scaling² Σu"


@dataclass(frozen=True, eq=False)
class Measurement:
    """A candidate, and how it did. The verdict rests on ``tests`` alone."""

    tests: dict[str, Residual]
    units: Units
    #: The candidate in the problem's scale, its f − offset, its b, ‖w‖², and its ρ, ε or C.
    candidate: Candidate
    f: Floats
    b: float
    norm_squared: float
    level: float
    standing: Standing
    #: None without an optimum.
    comparison: Comparison | None = None

    @property
    def worst(self) -> float:
        """The largest share in any test."""
        return max((test.size for test in self.tests.values()), default=0.0)

    def verdict(self, tol: float) -> Verdict:
        return units.worst_of([test.verdict(tol) for test in self.tests.values()])


def measure(reference: Reference, reading: Reading, tol: float) -> Measurement:
    """Every test, against the optimum."""
    problem, optimum, candidate = reference.problem, reference.optimum, reading.candidate
    seen, unit = compare(reference, candidate, tol), reference.units
    level = _level(problem, reading, seen.f)
    standing = Standing.of(problem, candidate.alpha, seen.f, seen.b, level)
    tests, size = {DECISION: seen.residual}, float(optimum.point.alpha.sum())
    if isinstance(problem, SlackBudget):  # every C in an interval is right, each with its own α
        price = min(level, optimum.C_interval[1])
        unit = replace(unit, alpha=np.maximum(unit.alpha, price))
    found = Measurement(
        tests, unit, candidate, seen.f, seen.b, seen.norm_squared, level, standing, seen
    )
    tests |= _multiplier_tests(problem, found, seen.residual.noise, size)
    if candidate.w is not None and candidate.alpha is not None:
        tests[NORMAL] = compare(reference, Candidate(candidate.alpha, None, None), tol).residual
    if candidate.w is not None and seen.residual.verdict(tol) != "fail":
        tests[SPAN] = unseen_part(reference, candidate.w, tol)
    return found


def measure_alone(
    problem: Problem,
    space: Space,
    reading: Reading,
    values: Floats | None = None,
    unit: Units | None = None,
) -> Measurement:
    """The tests that need no optimum. By default Ku is summed, and the units are its own."""
    candidate, alpha = reading.candidate, reading.candidate.alpha
    u = np.zeros(problem.n) if alpha is None else candidate.coef(problem)
    norm_squared: Floats | float
    if candidate.values is not None:
        values, norm_squared = candidate.values, np.nan
    elif candidate.w is not None:
        values, norm_squared = np.asarray(problem.X @ candidate.w), candidate.w @ candidate.w
    else:
        values = kernel_values(problem, space, u) if values is None else values
        norm_squared = u @ values
    b = candidate.b if candidate.b is not None else implied_b(problem, candidate)
    b = _best_b(problem, alpha, values) if b is None else b
    f = values + (b - problem.offset)
    level = _level(problem, reading, f)
    standing = Standing.of(problem, alpha, f, b, level)
    unit = unit or Units(
        _own_units(problem, space, standing), conditions.own_units(problem, alpha, level)
    )
    noise = ROUNDING * (abs(b) + kernel_terms(problem, space, u)) / unit.f
    found = Measurement({}, unit, candidate, f, b, float(norm_squared), level, standing)
    tests = _multiplier_tests(problem, found, noise * (problem.weights > 0), float(np.abs(u).sum()))
    return replace(found, tests=tests)


def _multiplier_tests(
    problem: Problem, found: Measurement, noise: Floats | float, size: float
) -> dict[str, Residual]:
    """Feasibility and the KKT conditions. ``noise`` is that of f, and ``size`` is Σα."""
    alpha, unit, rounding = found.candidate.alpha, found.units, ROUNDING * size
    if alpha is None:
        return {}
    tests = conditions.feasibility(problem, alpha, found.level, unit.alpha, rounding)
    broken = found.standing.slackness(unit).max(axis=0)
    tests[KKT] = Residual(np.where(problem.weights > 0, broken, 0.0), noise)
    if isinstance(problem, NuRegression):
        unspent = max(problem.total - float(alpha.sum()), 0.0) / unit.of_sum
        share = min(unspent, found.level / unit.of_b)
        tests[conditions.TUBE] = Residual(share, rounding / unit.of_sum)
    if problem.bias:
        miss = found.b - problem.bias**2 * float(found.candidate.coef(problem).sum())
        tests[INTERCEPT] = Residual(abs(miss) / unit.of_b, problem.bias**2 * rounding / unit.of_b)
    return tests


def _level(problem: Problem, reading: Reading, f: Floats) -> float:
    return level_of(problem, reading.candidate.alpha, f) if reading.rho is None else reading.rho


def _own_units(problem: Problem, space: Space, standing: Standing) -> Floats:
    """Units of f from the candidate's own. They are not lowered where it barely varies."""
    used, f = problem.weights > 0, standing.f
    height, spread = standing.height(space), extent(f[used])
    if isinstance(problem, NuClassification):  # a wrong candidate's ρ may be anything
        height = units.bulk_spread(f[used], problem.signs[used]) / 2 or spread or 1.0
    distance = np.abs(standing.shortfall.max(axis=0))
    local = units.local_units(f, distance, units.HEIGHTS * height, used)
    return np.minimum(local, max(spread, height))


def _best_b(problem: Problem, alpha: Floats | None, values: Floats) -> float:
    """The b with the least primal objective; under a hard margin, with the least shortfall."""
    ends = (problem.sides * problem.margins.t - values)[
        :, problem.weights > 0
    ]  # each puts a row on its margin

    def objective(b: float) -> float:
        f = values + (b - problem.offset)
        standing = Standing.of(problem, alpha, f, b, level_of(problem, alpha, f))
        if (hard := np.isinf(standing.prices)).any():
            return float(standing.shortfall[hard].max())
        if problem.margins.budget:  # its slack has no price in the objective
            return float(standing.shortfall.clip(0).sum())
        return standing.primal(0.0)

    # The search runs over the ends' ranks, so that a far row costs it no accuracy.
    ordered = np.unique(ends) + problem.offset

    def b_at(rank: float) -> float:
        return float(np.interp(rank, np.arange(len(ordered)), ordered))

    bounds = (0, len(ordered) - 1)
    return b_at(
        minimize_scalar(lambda r: objective(b_at(r)), bounds=bounds, options={"xatol": 1e-9}).x
    )
