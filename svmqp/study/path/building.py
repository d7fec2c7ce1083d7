"""Start the path from a certified optimum, trace it, check it and record it."""

from dataclasses import replace

import numpy as np

from svmqp.core import checks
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
from svmqp.study.path.knots import knots
from svmqp.study.path.ledger import checked, collect
from svmqp.study.path.record import Family, Path
from svmqp.study.path.roles import SHORTEST
from svmqp.study.path.tracing import trace

#: The path holds a number per row and breakpoint, and has a few breakpoints per row.
MAX_ROWS = 4000
#: Where the path ends by default, unless rounding ends it sooner.
USUAL_END = 1e3
#: Targets closer than this share of their spread are equal but for rounding.
SAME_TARGET = 1e-9


def solution_path(
    problem: Problem,
    *,
    C_min: float = 1e-3,
    C_max: float | None = None,
    time_limit: float | None = None,
    progress: bool = False,
) -> Path:
    """The optimum for every C in a range, which is piecewise linear in C.

    Parameters
    ----------
    problem : PenalizedPrimal, KernelDual, EpsilonSVR, SlackBudget or MaximalMargin
        It gives the data, the kernel, the weights and the intercept; its own C or budget is
        not used. The loss must be plain, and there may be up to 4,000 rows.
    C_min : float
        Where the path starts. It may be 0.
    C_max : float, optional
        Where it ends, which may be ``inf``. By default it goes to 1,000, or as far as it passes
        its checks, and its own ``C_max`` says where it ends.
    time_limit : float, optional
        Seconds for the whole path.
    progress : bool
        Draw a progress bar on standard error.

    Raises
    ------
    NotCertifiedError
        If rounding hides the path below the ``C_max`` that was given, or from its start. The
        message says where.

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
    end = checks.number(USUAL_END if C_max is None else C_max, "C_max", above=C_min, infinite=True)
    time_limit = checks.time_limit(time_limit)
    if family.n > MAX_ROWS:
        route = "Solve at each C that you need, with solve(start=previous)"
        message = f"The path is limited to {MAX_ROWS:,} rows, and X has {family.n:,}. {route}."
        raise TooLargeError(message, needed=8 * 6 * family.n**2, route=route)
    with watching(time_limit, progress):
        unit = family.reduction.canonical(family.space())
        C = C_min or min(_first_leg(unit), end / 2)
        start = replace(family, C=C).solve()
        v = family.reduction.to_variables(start.point.alpha)
        values = start.assessment.f - (start.point.b if unit.box.spans else 0.0)
        with serial_blas():
            traced = knots(unit, trace(unit, C, v, values, end), end)
            ledger = collect(unit, checked(unit, family.space(), traced), from_zero=not C_min)
    if ledger.failure is not None:
        end = float(ledger.C.max(initial=C))
        if end <= C * (1 + SHORTEST):
            raise NotCertifiedError.because(ledger.failure, "Scale the features")
        if C_max is not None:
            remedy = "Lower C_max or leave it out, or scale the features"
            raise NotCertifiedError.because(ledger.failure, remedy)
    kept = ledger.C, ledger.u, ledger.budget, ledger.norm_squared
    return Path(family, C_min, end, ledger.events, ledger.complete, *kept, solution_path)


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
