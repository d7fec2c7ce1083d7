"""What ``solve()`` does: reduce, propose, finish, certify; and in higher precision if need be."""

import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.certificate import certify
from svmqp.core import checks
from svmqp.core.arrays import EPS, Floats
from svmqp.core.canonical import Canonical, Optimum, Proposal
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
from svmqp.solvers.finish import Unbounded, finish
from svmqp.solvers.native import propose
from svmqp.solvers.normal_equations import Stalled
from svmqp.solvers.twins import merge_twins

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
    C_interval: tuple[float, float] | None = None


@dataclass(eq=False)
class _Driver:
    """Solves canonical problems: by the native engine and the finish, or by the finish alone."""

    #: A general solver's answer. The native engine never runs beside one.
    raw: Raw | None = None
    #: The best guess so far, at the formulation's ``level``.
    v: Floats | None = None
    level: float = 0.0
    admitted: Proposal | None = None
    #: The last proposal, and the last point of any kind.
    proposed: Floats | None = None
    latest: Floats | None = None
    seconds: float = 0.0
    iterations: int = 0

    def __call__(self, problem: Canonical, start: Floats | None) -> Optimum:
        merger = merge_twins(problem)
        merged, start = merger.merged, None if start is None else merger.merge(start)
        if self.raw is None:
            began = time.perf_counter()
            proposal = propose(merged, start)
            self.seconds += time.perf_counter() - began
            self.iterations += proposal.iterations
        elif self.admitted is not None:
            proposal, self.admitted = replace(self.admitted, v=merger.merge(self.admitted.v)), None
        else:
            assert start is not None
            proposal = Proposal(start, problem.space.dot(merged.coef(start)))
        self.proposed = self.latest = merger.split(proposal.v)
        try:
            optimum = finish(merged, proposal)
        except Unbounded as ray:
            ray.direction = merger.split(ray.direction)
            raise
        self.latest = merger.split(optimum.v)
        return replace(optimum, v=self.latest)

    def report(self, problem: "Problem") -> Raw:
        if self.raw is not None:
            return self.raw
        assert self.proposed is not None
        x, none = problem.to_alpha(self.proposed).ravel(), np.zeros(0)
        return Raw(
            x,
            none,
            none,
            "approximate",
            self.iterations,
            solver="native",
            form=None,
            time=self.seconds,
        )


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
    tol = checks.number(tol, "tol", above=0)
    time_limit = checks.time_limit(time_limit)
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
                return _certified(
                    problem, space, _Driver(None, *starting_point(problem, start)), tol
                )
        try:
            driver = _ask(problem, space, general, name, form)
        except NotCertifiedError:
            # If there is no optimum to find, that is the real cause, and it has its own error.
            if problem.may_have_no_optimum:
                with serial_blas():
                    _certified(problem, space, _Driver(), tol)
            raise
        with serial_blas():
            return _certified(problem, space, driver, tol)


def _ask(
    problem: "Problem", space: Space, solver: QPSolver, name: str, form: str | None
) -> _Driver:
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
    return _Driver(raw, proposal.v, level, proposal)


def _certified(problem: "Problem", space: Space, driver: _Driver, tol: float) -> Solution:
    first = _attempt(problem, space, driver)
    passed = isinstance(first, Solution) and not first.certificate.failures(tol)
    if (
        isinstance(first, Solution)
        and passed
        and first.certificate.rounding <= COMFORTABLE_ROUNDING
    ):
        return first
    last = first
    if not (isinstance(first, Unbounded) and first.exact):
        guess = first.direction if isinstance(first, Unbounded) else driver.latest
        priority = np.ones(problem.n) if guess is None else problem.to_alpha(guess).sum(axis=0)
        finer = precise.precise_features(
            problem.X,
            problem.kernel,
            priority,
            movable=problem.movable,
            bias=problem.bias,
            work=precise.WORK * (CHEAP if passed else 1.0),
        )
        if finer is not None:
            if isinstance(first, Solution):
                driver.v, driver.level = driver.latest, first.point.level
            space, last = finer, _attempt(problem, finer, driver)
    for result in (last, first):
        if isinstance(result, Solution) and not result.certificate.failures(tol):
            return result
    if isinstance(last, Unbounded) and type(problem.kernel) is not RBF:
        raise not_separable(problem, space, problem.to_alpha(last.direction)[0])
    if not isinstance(last, Solution):
        raise NotCertifiedError.because(str(last), REMEDY)
    certificate = last.certificate
    missed = ", ".join(f"{name} {value:.1e}" for name, value in certificate.failures(tol).items())
    cause = f"at this precision the answer misses tol = {tol:g} ({missed})"
    raise NotCertifiedError.because(cause, REMEDY, bounds=(certificate.dual, certificate.primal))


def _attempt(problem: "Problem", space: Space, driver: _Driver) -> Solution | Stalled | Unbounded:
    """The finished answer with its certificate, passed or not; or what stopped the finish."""
    try:
        outcome = problem.optimise(space, driver, driver.v, driver.level)
    except (Stalled, Unbounded) as stop:
        return stop
    return assemble_solution(problem, space, outcome, driver.report(problem))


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
