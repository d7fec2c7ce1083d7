"""The set of all optimal multipliers, and of all C that give the same function.

f is unique. So only the variables of rows on the margin can move, and only along the linear
dependences of those rows. That set is a polytope, and its extent is found by linear programs.
"""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import qr, solve_triangular

from svmqp.core.arrays import Bools, Floats, Ints, Matrix, dense, largest, typical
from svmqp.core.canonical import Canonical
from svmqp.core.errors import NotCertifiedError
from svmqp.core.monitor import checkpoint

#: With each feature scaled to size 1, a row this near the span of others depends on them.
DEPENDENT = 1e-11
#: A range narrower than this share of the largest multiplier that can move is one point.
POINT = 1e-9


def coefficient_range(problem: Canonical, v: Floats, tied: Bools) -> tuple[Floats, Floats]:
    """Per data row, the least and the greatest u over all optima.

    ``tied`` marks the variables whose constraint holds with equality.
    """
    box, u = problem.box, problem.coef(v)
    low, high = u.copy(), u.copy()
    rows, equations, bounds, scale = _moves(problem, v, tied)
    for row in np.unique(rows):
        for sign, ends in ((1.0, low), (-1.0, high)):
            change = sign * _least(sign * (rows == row), equations, bounds)
            ends[row] += scale * change * (abs(change) > POINT)
    floor, ceiling = problem.coef(box.lo), problem.coef(box.hi)
    for ends in (low, high):
        for bound in (floor, ceiling, np.zeros(len(u))):
            hit = (ends != u) & (np.abs(ends - bound) <= POINT * scale)
            ends[hit] = bound[hit]
    return low, high


def is_unique(problem: Canonical, v: Floats, tied: Bools) -> bool:
    """Whether only one u is optimal. A set is a point if it has no width in a random direction."""
    rows, equations, bounds, _ = _moves(problem, v, tied)
    if not rows.size:
        return True
    direction = np.random.default_rng(0).normal(size=rows.max() + 1)[rows]
    return all(_least(sign * direction, equations, bounds) >= -POINT for sign in (1.0, -1.0))


def _moves(problem: Canonical, v: Floats, tied: Bools) -> tuple[Ints, Matrix, Floats, float]:
    """The rows of the variables that may move, the equations and bounds on a move, and its unit."""
    box = problem.box
    margin = np.flatnonzero(tied & (box.D == 0))
    movable, equations = _dependences(_equations(problem, margin))
    margin = margin[movable]
    scale = largest(v[margin]) or typical(v) or 1.0
    bounds = np.column_stack([box.lo - v, box.hi - v])[margin] / scale
    return problem.rows[margin], equations, bounds, scale


def penalty_range(problem: Canonical, v: Floats, tied: Bools) -> tuple[float, float]:
    """The least and the greatest factor on C under which the same function stays optimal."""
    box = problem.box
    margin, capped = np.flatnonzero(tied), np.flatnonzero(~tied & (v != 0))
    cap = box.cap
    C = cap.max()
    # The last unknown is the change in the factor, which carries the capped variables along.
    E = _equations(problem, np.concatenate([margin, capped]))
    carried = sp.csc_array((E[:, len(margin) :] @ (v[capped] / C))[:, None])
    movable, equations = _dependences(sp.hstack([E[:, : len(margin)], carried], format="csc"))
    if not movable[-1]:
        return 1.0, 1.0
    sign, share = np.sign(box.hi + box.lo)[margin], cap[margin] / C
    alpha, moving = np.abs(v[margin]) / C, movable[:-1]
    least = np.max((alpha / share)[~moving], initial=0.0)
    sign, share, alpha = sign[moving], share[moving], alpha[moving]
    bounds = np.column_stack(
        [np.where(sign > 0, -alpha, -np.inf), np.where(sign > 0, np.inf, alpha)]
    )
    bounds = np.vstack([bounds, [least - 1, np.inf]])
    limits = sp.hstack([sp.diags_array(sign), -share[:, None]]), share - alpha
    factor = np.append(np.zeros(len(sign)), 1.0)
    down, up = (s * _least(s * factor, equations, bounds, limits) for s in (1.0, -1.0))
    return 1 + down * (down < -POINT), 1 + up * (up > POINT)


def _equations(problem: Canonical, variables: Ints) -> Matrix:
    """E with Eδ = 0 exactly for the changes δ in these variables that keep w and the sums."""
    if not variables.size:
        return sp.csc_array((0, 0))
    features = sp.csr_array(problem.space.coordinates(problem.rows[variables]).T)
    sums = problem.box.group[variables] == np.arange(len(problem.box.totals))[:, None]
    E = sp.vstack([features, sp.csr_array(sums.astype(float))], format="csr")
    peaks = dense(abs(E).max(axis=1)).ravel()
    return sp.csc_array(sp.diags_array(1 / peaks[peaks > 0]) @ E[peaks > 0])


def _dependences(E: Matrix) -> tuple[Bools, Matrix]:
    """Which unknowns Eδ = 0 leaves free to move, and independent equations among just those."""
    movable = np.ones(E.shape[1], dtype=bool)
    pattern = sp.csr_array(abs(E) > DEPENDENT, dtype=float)
    # An equation with one unknown pins it. For a Gaussian kernel, that leaves only duplicates.
    while (pinned := movable & ((pattern @ movable == 1) @ pattern > 0)).any():
        movable &= ~pinned
    A = dense(sp.csr_array(E)[pattern @ movable > 0][:, movable])
    if not A.size:
        return movable, sp.csr_array((0, int(movable.sum())))
    R, order = qr(A, mode="r", pivoting=True)
    rank = int(np.sum(np.abs(R.diagonal()) > DEPENDENT * max(1.0, abs(R[0, 0]))))
    T = solve_triangular(R[:rank, :rank], R[:rank, rank:])
    T[np.abs(T) <= DEPENDENT] = 0.0
    equations = np.hstack([np.eye(rank), T])[:, np.argsort(order)]
    tied_in = T.any(axis=1)
    still = np.append(tied_in, np.ones(T.shape[1], dtype=bool))[np.argsort(order)]
    movable[movable] = still
    return movable, sp.csr_array(equations[tied_in][:, still])


def _least(
    objective: Floats,
    equations: Matrix,
    bounds: Floats,
    limits: tuple[Matrix, Floats] | None = None,
) -> float:
    """The least value of a linear function on a polyhedron that holds the origin."""
    from scipy.optimize import linprog

    checkpoint()
    options = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    result = linprog(
        objective,
        *(limits or (None, None)),
        equations,
        np.zeros(equations.shape[0]),
        bounds,
        options={**options, "presolve": False},
    )
    if result.status == 3:
        return -np.inf
    if result.status:
        cause = f"a linear program over the optimal multipliers failed ({result.message})"
        raise NotCertifiedError.because(cause, "Scale the features")
    return float(result.fun)
