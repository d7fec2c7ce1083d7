"""A formulation's ``solve()``: its start or its general solver, its own errors, its solution."""

import math
import time
from functools import partial
from typing import Any

import numpy as np

from svmqp import scales
from svmqp.certificate import (
    DEFAULT_TOL,
    Assessment,
    Certificate,
    Measured,
    Scales,
    Summed,
    primal_objective,
)
from svmqp.core import checks
from svmqp.core.arrays import EPS, Floats, norm, typical
from svmqp.core.errors import InputError, NotCertifiedError, NotSeparableError
from svmqp.core.monitor import checkpoint, watching
from svmqp.core.qp import QPSolver
from svmqp.core.space import Space
from svmqp.core.threads import serial_blas
from svmqp.declared.native import Reached, Route, Start, Stopped, least_tol
from svmqp.formulations import advice
from svmqp.formulations.sharing import space_of
from svmqp.formulations.warm import starting_point
from svmqp.kernels.decision import DecisionFunction
from svmqp.kernels.features import LinearFeatures
from svmqp.kernels.functions import RBF
from svmqp.program.form import Answer
from svmqp.protocols import Formulation
from svmqp.solution import Raw, Solution
from svmqp.solvers import backends
from svmqp.solvers.finish import Unbounded

#: The loosest tolerance that is worth suggesting.
LOOSEST = 0.1


def solve(
    problem: Formulation,
    solver: Any,
    form: str | None,
    start: Any,
    tol: float,
    time_limit: float | None,
    progress: bool,
) -> Solution:
    name, general = backends.find_solver(solver)
    tol, time_limit = checks.number(tol, "tol", above=0), checks.time_limit(time_limit)
    if form is not None:
        checks.choice(form, "form", ("primal", "dual"))
    if general is not None and start is not None:
        message = f"start is for the native engine; the solver {name} cannot use it."
        raise InputError(message, argument="start")
    with watching(time_limit, progress):
        with serial_blas():
            space = space_of(problem)
            problem.precheck(space)
            if general is None:
                return _certified(problem, space, Start(*starting_point(problem, start)), tol)
        try:
            answer, raw = _ask(problem, space, general, name, form)
        except NotCertifiedError:
            # If there is no optimum to find, that is the real cause, and it has its own error.
            if problem.may_have_no_optimum:
                with serial_blas():
                    _certified(problem, space, Start(), tol)
            raise
        with serial_blas():
            return _certified(problem, space, answer, tol, raw)


def _ask(
    problem: Formulation, space: Space, solver: QPSolver, name: str, form: str | None
) -> tuple[Start, Raw]:
    """Give a general solver the textbook QP, and admit its answer if it is near the optimum."""
    book, reduction = problem.textbook(form), problem.reduction
    checkpoint(f"waiting for {name}")
    began = time.perf_counter()
    answer = solver(book.qp)
    seconds = time.perf_counter() - began
    checkpoint()
    result = backends.usable(book.qp, answer, name)
    with np.errstate(all="ignore"):  # a wild answer is refused, however it overflows
        point, w = book.point(result), None
        if point.w is not None:
            assert isinstance(space, LinearFeatures)
            w = space.enter(point.w, point.b)
        # A budget's multiplier. With no slack, any C above the largest α would do.
        level = min(point.level, point.alpha.max()) if problem.margins.budget else 0.0
        if problem.margins.budget and not level > 0:
            raise backends.refusal(name, f"gave the budget a multiplier of {level:.2g}")
        canonical = reduction.canonical(space, level)
        proposal = backends.admit(canonical, reduction.to_variables(point.alpha), w, name)
        backends.require_small(problem.extra_residuals(proposal.values), name)
    raw = Raw(**vars(result), solver=name, form=book.qp.form, time=seconds)
    return Start(proposal.v, level, True, proposal.values), raw


def _certified(
    problem: Formulation, space: Space, start: Start, tol: float, raw: Raw | None = None
) -> Solution:
    route = Route(problem.reduction, problem.search, partial(scales_of, problem))
    result = route.best(space, start, tol)
    if isinstance(result, Reached) and not result.judged.certificate.failures(tol):
        return _solution(problem, result, raw or _proposed(problem, result))
    if (
        isinstance(result, Stopped)
        and isinstance(result.reason, Unbounded)
        and type(problem.kernel) is not RBF
    ):
        alpha = problem.reduction.to_alpha(result.reason.direction)[0]
        raise not_separable(problem, result.space, alpha)
    working = next((other for other in problem.easier() if _certifies(other, space, tol)), None)
    raise _refusal(problem, result, tol, advice.remedy(problem, working))


def _certifies(problem: Formulation, space: Space, tol: float) -> bool:
    """Whether a ν form has a margin that float64 can certify."""
    route = Route(problem.reduction, problem.reduction.search, partial(scales_of, problem))
    result = route.attempt(space, Start())
    return (
        isinstance(result, Reached) and result.outcome.point.level > 0 and least_tol(result) <= tol
    )


def _refusal(
    problem: Formulation, result: Reached | Stopped, tol: float, remedy: str
) -> NotCertifiedError:
    if isinstance(result, Stopped):
        return NotCertifiedError.because(str(result.reason), remedy)
    certificate, reached = result.judged.certificate, least_tol(result)
    bounds = certificate.dual, _covered_objective(problem, result)
    enough = 10.0 ** math.ceil(math.log10(reached)) if reached <= LOOSEST else None
    return NotCertifiedError.because(certificate.shortcoming(tol), remedy, enough, bounds=bounds)


def _covered_objective(problem: Formulation, reached: Reached) -> float:
    """The primal objective once all slack is counted, whether or not α pays for it."""
    margins, point, (f,) = problem.margins, reached.outcome.point, reached.judged.found.functions
    z = margins.with_slack(point, margins.shortfall(f.values + point.b, point.level)).z
    return primal_objective(margins.form, z, [f.values], [f.square])


def scales_of(problem: Formulation, answer: Answer, found: Measured) -> Scales:
    """The certificate's scales, from the formulation's own unit."""
    margins, (summed,) = problem.margins, found.functions
    point = margins.point(answer)
    unit = problem.unit(point, partial(_kernel_terms, problem, summed, answer))
    return scales.of_margins(margins, answer, found, point.b, unit)


def _kernel_terms(problem: Formulation, summed: Summed, answer: Answer) -> float:
    terms = summed.terms
    if summed.outputs[0].normals:  # those are the terms of w·φ(x)
        reach = np.sqrt(summed.evaluator.diagonal())
        terms = reach * norm(reach * problem.margins.part.coef(answer.alpha).ravel())
    return typical(terms[problem.weights > 0])


def _proposed(problem: Formulation, reached: Reached) -> Raw:
    """What the native engine proposed."""
    proposal, none = reached.outcome.optimum.proposal, np.zeros(0)
    assert proposal is not None
    x, iterations = problem.reduction.to_alpha(proposal.v).ravel(), proposal.iterations
    return Raw(
        x, none, none, "approximate", iterations, solver="native", form=None, time=proposal.seconds
    )


def _solution(problem: Formulation, reached: Reached, raw: Raw) -> Solution:
    """All of it but the intervals is read from what the certificate saw."""
    margins, (outcome, (answer, found, sizes, certificate)) = problem.margins, reached
    point, (summed,) = margins.point(answer), found.functions
    f, (own,) = summed.values + point.b, summed.outputs
    assessment = Assessment(
        certificate,
        f,
        margins.shortfall(f, point.level),
        margins.on_rows(answer.z),
        _accuracy(certificate) * sizes.room[: len(f)],
        summed.square,
        sizes.unit,
    )
    low, high, b = ((x + own.intercept) + problem.offset for x in (*outcome.b_interval, point.b))
    columns = problem.X.shape[1] if problem.X.ndim == 2 else None
    function = DecisionFunction(
        own.function, point.b, problem.offset, columns, problem.feature_names
    )
    return Solution(
        problem, b, (low, high), function, raw, point, assessment, own.w, outcome.C_interval
    )


def _accuracy(certificate: Certificate) -> float:
    """The share of a row's scale within which it cannot be told from one on the margin."""
    if not certificate.failures():
        return DEFAULT_TOL
    return max(certificate.kkt + certificate.rounding, DEFAULT_TOL)


def not_separable(problem: Formulation, space: Space, alpha: Floats) -> NotSeparableError:
    """The error for multipliers along which the hard margin's dual is unbounded."""
    weights, signs = 2 * alpha / alpha.sum(), problem.sides[0]
    u = signs * weights
    if (w := space.combine(u)) is not None:
        distance = float(np.linalg.norm(w) + EPS * (weights @ space.reach))
    else:
        distance = float(np.sqrt(abs(u @ space.dot(u)) + EPS * (weights @ space.reach) ** 2))
    rows = np.flatnonzero(weights)
    shown = ", ".join(map(str, rows[:8])) + ", ..." * (len(rows) > 8)
    return NotSeparableError(
        f"The classes are not separable: their convex hulls meet, among rows {shown}, so no margin "
        f"is wider than {distance / 2:.1e}. Allow slack, with a finite C or a budget.",
        weights=weights,
        margin_bound=distance / 2,
    )
