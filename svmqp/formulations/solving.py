"""What ``solve()`` does: reduce, propose, finish, certify; and in higher precision if need be."""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.certificate import certify
from svmqp.core import checks
from svmqp.core.arrays import EPS, Floats
from svmqp.core.canonical import Optimum
from svmqp.core.errors import InputError, NotCertifiedError, NotSeparableError
from svmqp.core.monitor import checkpoint, watching
from svmqp.core.point import Point
from svmqp.core.qp import QPSolver
from svmqp.core.space import Space
from svmqp.core.threads import serial_blas
from svmqp.formulations import blocks
from svmqp.formulations.sharing import space_of
from svmqp.formulations.warm import starting_point
from svmqp.kernels import precise
from svmqp.kernels.decision import DecisionFunction
from svmqp.kernels.features import LinearFeatures
from svmqp.kernels.functions import RBF
from svmqp.solution import Raw, Solution
from svmqp.solvers import backends
from svmqp.solvers.exact import Step, exact_optimum, finished
from svmqp.solvers.finish import Unbounded
from svmqp.solvers.normal_equations import Stalled

if TYPE_CHECKING:
    from svmqp.formulations.base import Problem

#: With more rounding than this, a certified answer is still redone in high precision if cheap.
COMFORTABLE_ROUNDING = 1e-11
CHEAP = 0.1
REMEDY = "Scale the features and the targets, or choose a smaller C or a larger gamma"


@dataclass(frozen=True, eq=False)
class Outcome:
    """A formulation's optimum before it is certified, in the coordinates of one space."""

    point: Point
    b_interval: tuple[float, float]
    #: The last canonical problem's, from which it was read.
    optimum: Optimum
    C_interval: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class _Start:
    """Canonical variables at the formulation's ``level``, and the general solver that gave them."""

    v: Floats | None = None
    level: float = 0.0
    raw: Raw | None = None
    #: That solver's own Ku, which may be better than v implies.
    values: Floats | None = None


def solve(
    problem: "Problem",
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
                return _certified(problem, space, _Start(*starting_point(problem, start)), tol)
        try:
            answer = _ask(problem, space, general, name, form)
        except NotCertifiedError:
            # If there is no optimum to find, that is the real cause, and it has its own error.
            if problem.may_have_no_optimum:
                with serial_blas():
                    _certified(problem, space, _Start(), tol)
            raise
        with serial_blas():
            return _certified(problem, space, answer, tol)


def _ask(problem: "Problem", space: Space, solver: QPSolver, name: str, form: str | None) -> _Start:
    """Give a general solver the textbook QP, and admit its answer if it is near the optimum."""
    qp = problem.qp(form)
    checkpoint(f"waiting for {name}")
    began = time.perf_counter()
    answer = solver(qp)
    seconds = time.perf_counter() - began
    checkpoint()
    result = backends.usable(qp, answer, name)
    raw = Raw(**vars(result), solver=name, form=qp.form, time=seconds)
    alpha, w, b, level = blocks.read_point(qp, result)
    if w is not None:
        assert isinstance(space, LinearFeatures)
        w = space.enter(w, b)[0]
    if not (problem.cost(level) > 0).any():
        raise backends.refusal(name, f"gave the budget a multiplier of {level:.2g}")
    with np.errstate(all="ignore"):  # a wild answer is refused, however it overflows
        canonical = problem.canonical(space, level)
        proposal = backends.admit(canonical, problem.to_variables(alpha), w, name)
        backends.require_small(problem.extra_residuals(proposal.values), name)
    return _Start(proposal.v, level, raw, proposal.values)


def _certified(problem: "Problem", space: Space, start: _Start, tol: float) -> Solution:
    """An attempt in float64, and another in high precision if that fails or is uncomfortable."""
    first = last = _attempt(problem, space, start)
    passed = isinstance(first, Solution) and not first.certificate.failures(tol)
    if isinstance(first, Solution):
        if passed and first.certificate.rounding <= COMFORTABLE_ROUNDING:
            return first
        start = replace(start, v=problem.to_variables(first.point.alpha), level=first.point.level)
    if finer := _finer_space(problem, first, precise.WORK * (CHEAP if passed else 1.0)):
        space, last = finer, _attempt(problem, finer, replace(start, values=None))
    for result in (last, first):
        if isinstance(result, Solution) and not result.certificate.failures(tol):
            return result
    if isinstance(last, Unbounded) and type(problem.kernel) is not RBF:
        raise not_separable(problem, space, problem.to_alpha(last.direction)[0])
    if not isinstance(last, Solution):
        raise NotCertifiedError.because(str(last), REMEDY)
    certificate = last.certificate
    bounds = certificate.dual, certificate.primal
    raise NotCertifiedError.because(certificate.shortcoming(tol), REMEDY, bounds=bounds)


def _attempt(problem: "Problem", space: Space, start: _Start) -> Solution | Stalled | Unbounded:
    """The finished answer with its certificate, passed or not; or what stopped the finish."""
    # The native engine never runs beside a general solver.
    step: Step = exact_optimum if start.raw is None else partial(finished, values=start.values)
    try:
        outcome = problem.optimise(space, step, start.v, start.level)
    except (Stalled, Unbounded) as stop:
        return stop
    return assemble_solution(problem, space, outcome, start.raw or _raw(problem, outcome.optimum))


def _finer_space(
    problem: "Problem", result: Solution | Stalled | Unbounded, work: float
) -> Space | None:
    if isinstance(result, Solution):
        alpha = result.point.alpha
    elif isinstance(result, Unbounded):
        if result.exact:
            return None
        alpha = problem.to_alpha(result.direction)
    else:
        alpha = (
            np.ones(problem.sides.shape) if result.near is None else problem.to_alpha(result.near)
        )
    return precise.precise_features(
        problem.X,
        problem.kernel,
        alpha.sum(axis=0),
        movable=problem.movable,
        bias=problem.bias,
        work=work,
    )


def _raw(problem: "Problem", optimum: Optimum) -> Raw:
    """What the native engine proposed."""
    proposal, none = optimum.proposal, np.zeros(0)
    assert proposal is not None
    x, iterations = problem.to_alpha(proposal.v).ravel(), proposal.iterations
    return Raw(
        x, none, none, "approximate", iterations, solver="native", form=None, time=proposal.seconds
    )


def assemble_solution(problem: "Problem", space: Space, outcome: Outcome, raw: Raw) -> Solution:
    """Attach a certificate to an outcome. The caller must check that it has no failures."""
    point = outcome.point
    u = (problem.sides * point.alpha).sum(axis=0)
    assessment, found = certify(problem, space.evaluator, point)
    space.evaluator.require_convex(u, assessment.unit)
    ends = (*outcome.b_interval, point.b)
    low, high, b = ((x + found.intercept) + problem.offset for x in ends)
    columns = problem.X.shape[1] if problem.X.ndim == 2 else None
    function = DecisionFunction(
        found.function, point.b, problem.offset, columns, problem.feature_names
    )
    return Solution(
        problem, b, (low, high), function, raw, point, assessment, found.w, outcome.C_interval
    )


def not_separable(problem: "Problem", space: Space, alpha: Floats) -> NotSeparableError:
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
