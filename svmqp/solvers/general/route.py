"""Solve a QP from nothing, or finish another solver's answer to it."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from svmqp.core.arrays import Floats
from svmqp.core.qp import QPResult, QuadraticProgram
from svmqp.solvers.general.boxed import Boxed, Split
from svmqp.solvers.general.finish import MAX_PIVOTS, exchange, pivot
from svmqp.solvers.general.interior import interior_point
from svmqp.solvers.normal_equations import Stalled

#: The interior point's tolerances, in turn. The first is usually enough to show the face. Where
#: it is out of reach the method may wander off, and the last stops it sooner.
TOLERANCES = (1e-9, 1e-12, 1e-6)


def optima(problem: Boxed) -> Iterator[tuple[Floats, Floats]]:
    """Finished points (x, y), each from another try. It is for the caller to judge them."""
    if (problem.lo > problem.hi).any():
        return
    scaled = problem.scaled()
    for tol in TOLERANCES:
        with suppress(Stalled):
            x, y = _finished(problem, *scaled.leave(*interior_point(scaled.problem, tol)))
            yield x, y
            # Where no point is strictly feasible, an interior point's multipliers run away.
            yield _finished(problem, x, 0 * y)
    # So may x, under many dependent equalities or along a direction that changes nothing, such as
    # a constant added to every intercept. The finish takes those from the origin.
    origin = np.zeros(len(problem.q)).clip(problem.lo, problem.hi), np.zeros(len(problem.right))
    with suppress(Stalled):
        with np.errstate(all="ignore"):
            found = exchange(*scaled.enter(*origin))
            if not found and sum(map(len, origin)) <= MAX_PIVOTS:  # near enough to walk
                found = pivot(*scaled.enter(*origin))
        if found:
            yield scaled.leave(*found)


def _finished(problem: Boxed, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    with np.errstate(all="ignore"):
        scaled = problem.scaled((x, y))
        start = scaled.enter(x, y)
        return scaled.leave(*(exchange(*start) or pivot(*start)))


def candidates(qp: QuadraticProgram) -> Iterator[QPResult]:
    split = Split(qp)
    return (split.leave(x, y, split.boxed.gradient(x, y)) for x, y in optima(split.boxed))


def finished(qp: QuadraticProgram, result: QPResult) -> QPResult:
    """Raises Stalled if the result is too rough."""
    split = Split(qp)
    x, y = _finished(split.boxed, *split.enter(result))
    return split.leave(x, y, split.boxed.gradient(x, y))
