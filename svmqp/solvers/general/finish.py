"""From a point near the optimum of a scaled QP to the optimum itself, with exact zeros and bounds.

Each bound and each row has a *room* and a multiplier. A face says which of the two is
0, and on it the KKT conditions are linear. They are solved with a slight pull towards the current
point, which iterative refinement takes out again: so a singular face gives the solution nearest
to that point. If the other of some pair comes out negative, the face was wrong there.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from svmqp.core import checks
from svmqp.core.arrays import EPS, Bools, Floats, Ints, is_sparse, largest
from svmqp.core.monitor import checkpoint
from svmqp.solvers.general.boxed import Boxed
from svmqp.solvers.normal_equations import Stalled
from svmqp.solvers.spaces.gathering import gather

#: The weight of the pull, against entries near 1.
PROXIMAL = 1e-11
REFINEMENTS = 20
#: A room or a multiplier within this share of its unit, plus the rounding of its terms, is 0.
NEGLIGIBLE = 1e-12
#: Single exchanges after which the start is taken to have been too rough.
MAX_PIVOTS = 300


def exchange(problem: Boxed, x: Floats, y: Floats) -> tuple[Floats, Floats] | None:
    """Change all the wrong pairs at once, for as long as they get fewer. None if they do not."""
    tight, fewest = _guess(problem, x, y), np.inf
    while True:
        x, y = _solve_face(problem, tight, x, y)
        slack, noise = _slacks(problem, tight, x, y)
        wrong = slack < -noise
        if not wrong.any():
            return _cleared(problem, tight, x, y, slack <= noise)
        if (count := float(wrong.sum())) >= fewest:
            return None
        tight, fewest, x = tight ^ wrong, count, x.clip(problem.lo, problem.hi)


def pivot(problem: Boxed, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Walk towards each face's solution until one pair changes sign, and exchange that one.

    This follows the optimum from a QP that the start solves exactly to the true one.
    """
    tight, random = _guess(problem, x, y), np.random.default_rng(0)
    # Distinct positive slacks keep two pairs from changing at the same step.
    now = np.maximum(_slacks(problem, tight, x, y)[0], NEGLIGIBLE * (1 + random.random(len(tight))))
    for _ in range(MAX_PIVOTS):
        x_goal, y_goal = _solve_face(problem, tight, x, y)
        goal, noise = _slacks(problem, tight, x_goal, y_goal)
        wrong = np.flatnonzero(goal < -noise)
        if not wrong.size:
            return _cleared(problem, tight, x_goal, y_goal, goal <= noise)
        steps = now[wrong] / (now[wrong] - goal[wrong])
        step, first = steps.min(), wrong[steps.argmin()]
        x, y, finite = x + step * (x_goal - x), y + step * (y_goal - y), np.isfinite(goal)
        now[finite] = np.maximum(now[finite] + step * (goal[finite] - now[finite]), 0.0)
        tight[first], now[first] = not tight[first], 0.0
    raise Stalled("the finish did not settle which constraints are tight")


def _pairs(problem: Boxed, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The rooms and the multipliers: of the lower bounds, the upper bounds and the rows."""
    gradient = problem.gradient(x, y)
    rooms = np.concatenate([x - problem.lo, problem.hi - x, problem.right - problem.M @ x])
    return rooms, np.concatenate([gradient, -gradient, y])


def _settled(problem: Boxed) -> Bools:
    """The pairs that have no choice: those of fixed variables, and equalities."""
    return np.concatenate([problem.lo == problem.hi] * 2 + [problem.equal])


def _guess(problem: Boxed, x: Floats, y: Floats) -> Bools:
    rooms, multipliers = _pairs(problem, x, y)
    return np.asarray((rooms <= np.maximum(multipliers, 0.0)) | _settled(problem))


def _slacks(problem: Boxed, tight: Bools, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The one of each pair that must not be negative, and the size below which it is 0."""
    rooms, multipliers = _pairs(problem, x, y)
    M, size = abs(problem.M), np.abs(x)
    gradient_terms = abs(problem.P) @ size + np.abs(problem.q) + M.T @ np.abs(y)
    terms = np.where(
        tight,
        np.concatenate([gradient_terms, gradient_terms, np.zeros(len(y))]),
        np.concatenate([size, size, M @ size]),
    )
    slacks = np.where(_settled(problem), np.inf, np.where(tight, multipliers, rooms))
    return slacks, NEGLIGIBLE + 4 * EPS * terms


def _cleared(
    problem: Boxed, tight: Bools, x: Floats, y: Floats, vanishing: Bools
) -> tuple[Floats, Floats]:
    """Where both of a pair are 0 but for rounding, make them so; and so a lone rounding error."""
    x = np.where(np.abs(x) <= NEGLIGIBLE, 0.0, x)
    for closed in (vanishing & ~tight, tight):  # of two bounds that nearly meet, the tight one wins
        low, high, _ = np.split(closed, [len(x), 2 * len(x)])
        x = np.where(low, problem.lo, np.where(high, problem.hi, x))
    return x, np.where(np.abs(y) > NEGLIGIBLE, y, 0.0)


def _solve_face(problem: Boxed, tight: Bools, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    checkpoint("finishing")
    low, high, active = np.split(tight, [len(x), 2 * len(x)])
    free, rows = np.flatnonzero(~low & ~high), np.flatnonzero(active)
    x, y = np.where(low, problem.lo, np.where(high, problem.hi, x)), np.where(active, y, 0.0)
    if not free.size + rows.size:
        return x, y
    solve, M, last = _factorised(problem, free, rows), problem.M[rows], np.inf
    for _ in range(REFINEMENTS):
        residual = np.append(problem.gradient(x, y)[free], M @ x - problem.right[rows])
        if not largest(residual) < 0.9 * last:
            break
        step, last = solve(-residual), largest(residual)
        x[free] += step[: len(free)]
        y[rows] += step[len(free) :]
    if not np.isfinite(residual).all():
        raise Stalled("a step of the finish overflows")
    return x, y


def _factorised(problem: Boxed, free: Ints, rows: Ints) -> Callable[[Floats], Floats]:
    from scipy.sparse.linalg import splu

    M, k = problem.M[rows][:, free], len(free)
    pulls = PROXIMAL * np.append(np.ones(k), -np.ones(len(rows)))
    if is_sparse(problem.P):
        system = sp.block_array([[problem.P[free][:, free], M.T], [M, None]])
        try:
            return splu(sp.csc_array(system + sp.diags_array(pulls))).solve  # type: ignore[no-any-return]
        except RuntimeError:
            raise Stalled("a face is singular") from None
    checks.fits_in_memory(len(pulls), len(pulls), "The system of a face", "Use fewer rows")
    system = np.zeros((len(pulls), len(pulls)))
    system[:k, :k], system[k:, :k] = gather(problem.P, free, free), M.toarray()
    system[:k, k:] = system[k:, :k].T
    system.flat[:: len(pulls) + 1] += pulls
    factor, order, _ = lapack.dgetrf(system.T, overwrite_a=1)
    return lambda residual: np.asarray(lapack.dgetrs(factor, order, residual)[0])
