"""Start the path from a certified optimum, trace it, check it and record it."""

import math
from dataclasses import replace

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import EPS, Floats, largest
from svmqp.core.canonical import Canonical
from svmqp.core.errors import InputError, NotCertifiedError, TooLargeError
from svmqp.core.monitor import watching
from svmqp.core.threads import serial_blas
from svmqp.formulations.base import Problem
from svmqp.formulations.epsilon_svr import EpsilonSVR
from svmqp.formulations.kernel_dual import KernelDual
from svmqp.formulations.maximal_margin import MaximalMargin
from svmqp.formulations.penalized_primal import PenalizedPrimal
from svmqp.formulations.slack_budget import SlackBudget
from svmqp.solvers.normal_equations import Stalled
from svmqp.study.path import checking
from svmqp.study.path.record import Family, Path
from svmqp.study.path.roles import SHORTEST, events
from svmqp.study.path.tracing import Leg, trace

#: The path holds a few numbers per row and breakpoint, and has a few breakpoints per row.
MAX_ROWS = 4000
#: Targets closer than this share of their spread are equal but for rounding.
SAME_TARGET = 1e-9


def solution_path(
    problem: Problem,
    *,
    C_min: float = 1e-3,
    C_max: float = 1e3,
    time_limit: float | None = None,
    progress: bool = False,
) -> Path:
    """The optimum for every C in a range, which is piecewise linear in C.

    Parameters
    ----------
    problem : PenalizedPrimal, KernelDual, EpsilonSVR, SlackBudget or MaximalMargin
        It gives the data, the kernel, the weights and the intercept; its own C or budget is
        not used. The loss must be plain, and there may be up to 4,000 rows.
    C_min, C_max : float
        The range. ``C_min`` may be 0 and ``C_max`` may be ``inf``.
    time_limit, progress
        As for ``solve``.

    Raises
    ------
    NotCertifiedError
        If C grows so large that rounding hides the path. The message says where.

    Examples
    --------
    >>> path = svmqp.solution_path(svmqp.KernelDual([[-2], [-1], [1], [2]], [0, 0, 1, 1]))
    >>> (1 / path.breakpoints).round(9)
    array([12.,  4.,  2.])
    >>> round(path.at(budget=1).margin, 9)
    2.0
    """
    family = _family(problem)
    C_min = checks.number(C_min, "C_min", at_least=0)
    C_max = checks.number(C_max, "C_max", above=C_min, infinite=True)
    time_limit = checks.time_limit(time_limit)
    if family.n > MAX_ROWS:
        route = "Solve at each C that you need, with solve(start=previous)"
        message = f"The path is limited to {MAX_ROWS:,} rows, and X has {family.n:,}. {route}."
        raise TooLargeError(message, needed=8 * 10 * family.n**2, route=route)
    unit = family.reduction.canonical(family.space())
    C = C_min or min(_first_leg(unit), C_max / 2)
    start = replace(family, C=C).solve(time_limit=time_limit)
    with watching(time_limit, progress), serial_blas():
        v = family.reduction.to_variables(start.point.alpha)
        try:
            walk = trace(
                unit, C, v, start.assessment.f - (start.point.b if unit.box.spans else 0.0), C_max
            )
            return _record(family, unit, list(walk), C_min, C_max)
        except Stalled as stop:
            remedy = "Lower C_max, or scale the features"
            raise NotCertifiedError.because(str(stop), remedy) from None


def _family(problem: Problem) -> Family:
    """The problem at C = 1."""
    if isinstance(problem, SlackBudget | MaximalMargin):
        return KernelDual(problem.X, problem.y, kernel=problem.kernel)
    if not isinstance(problem, PenalizedPrimal | KernelDual | EpsilonSVR):
        raise InputError(
            "A path in C needs PenalizedPrimal, KernelDual, EpsilonSVR, SlackBudget or "
            f"MaximalMargin, not {type(problem).__name__}.",
            argument="problem",
        )
    if problem.loss != "plain":
        raise InputError(
            "With the squared loss the optimum is not piecewise linear in C, so there is no exact "
            "path. Solve at each C that you need, with solve(start=previous).",
            argument="loss",
            value=problem.loss,
        )
    return replace(problem, C=1.0)


def _first_leg(problem: Canonical) -> float:
    """A C below every breakpoint: f is then too flat to span the gap between two targets."""
    box, reach = problem.box, problem.space.reach[problem.rows]
    gaps = np.diff(np.unique(box.t if box.spans else np.append(box.t, 0.0)))
    gap = gaps[gaps > SAME_TARGET * problem.unit()].min(initial=problem.unit())
    return float(gap / (8 * reach.max() * (reach @ box.cap) or 1.0))


def _record(family: Family, unit: Canonical, legs: list[Leg], C_min: float, C_max: float) -> Path:
    last, box = legs[-1], unit.box
    # An event that rounding put just inside the range, at its very end, starts no leg.
    if len(legs) > 1 and last.start >= C_max * (1 - SHORTEST):
        legs, last = legs[:-1], legs[-2]
    complete = last.end == math.inf
    if complete:
        try:
            checking.require_still(unit, last.dv, last.start)
        except Stalled:
            if C_max == math.inf or _noise(last, C_max) > checking.PATH_TOL * unit.unit():
                raise
            complete = False
    # A leg that is known to go on for ever needs no far end, where rounding would swamp f.
    end = min(2 * last.start, C_max) if complete else C_max
    C = np.array([*(leg.start for leg in legs), end])
    V = np.array([*(leg.v for leg in legs), last.v + (end - last.start) * last.dv])
    U = np.array([unit.coef(v) for v in V])
    values = checking.products(family.space(), U)  # a new space, which the tracer never saw
    checking.require_optimal(unit, C, V, values)

    # The slack and ‖w‖² come from the traced residuals, which stay put exactly where f does.
    residuals = [*(leg.r for leg in legs), last.r + (end - last.start) * last.dr]
    checking.require_traced(unit, C, residuals, values)
    budget = np.array([np.maximum(box.lo * r, box.hi * r).sum() for r in residuals])
    norms = np.einsum("ij,ij->i", U, values).clip(0)
    if _is_flat(unit, V[0], values[0]):
        norms[0] = 0.0
    for k, leg in enumerate(legs):
        if not leg.dr.any():
            budget[k + 1], norms[k + 1] = budget[k], norms[k]
    if not C_min:
        # On the first leg v is proportional to C, and the slack falls at the rate ‖w‖²/C².
        first = budget[0] + norms[0] / C[0]
        C, U = np.append(0.0, C), np.vstack([np.zeros(family.n), U])
        budget, norms = np.append(first, budget), np.append(0.0, norms)
    budget = np.minimum.accumulate(budget)
    return Path(
        family, C_min, C_max, events(unit, legs), complete, C, U, budget, norms, solution_path
    )


def _noise(leg: Leg, C: float) -> float:
    return 16 * EPS * C * largest(leg.terms)


def _is_flat(problem: Canonical, v: Floats, values: Floats) -> bool:
    """Whether w is 0 but for rounding."""
    return bool((np.abs(values) <= 64 * EPS * problem.space.terms(problem.coef(v), None)).all())
