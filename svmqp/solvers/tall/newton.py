"""The method of multipliers, with semismooth Newton steps (Li, Sun and Toh, 2018).

The slack variables are gone: they only confine α to a set, or soften a row. For multipliers α₀
and a penalty σ, the augmented Lagrangian is then a piecewise quadratic in the other unknowns x,
with the gradient::

    Px + c − Aᵀα,    where α is the projection of α₀ − σ(Ax − t) on that set.

Its minimum gives the next α₀. Only the rows whose α is free have curvature, so steps get cheaper as
σ grows. On the optimal face the method converges to rounding level, and the projection makes the
zeros and the bounds exact.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.optimize import brentq

from svmqp.core.arrays import Bools, Floats, Ints, largest, typical
from svmqp.core.canonical import Box, Canonical
from svmqp.core.monitor import checkpoint
from svmqp.solvers.exact import exact_optimum
from svmqp.solvers.normal_equations import Stalled, cholesky_solve, damped_cholesky
from svmqp.solvers.spaces.gram import StoredGram
from svmqp.solvers.tall.design import Design
from svmqp.solvers.tall.multipliers import Multipliers, Projected

#: The most unknowns in one Newton system.
MAX_SYSTEM = 4000
MAX_ROUNDS, MAX_STEPS = 60, 200
#: σ grows by the first factor after a round that cut the residual by less than the second.
GROWTH, ENOUGH = 4.0, 30.0
#: A round ends once Newton's decrement is this share of the multipliers' change, both squared.
INEXACT = 0.05
#: Shares of the unit: the residual to reach, and one at which rounding may be what stops it.
CONVERGED, ROUNDING = 1e-14, 1e-10
#: The range of the curvature that is lent to an unknown without any, as a share of one row's.
LEAST_DAMPING, MOST_DAMPING = 1e-10, 1.0
#: Unknowns that may leave 0 in one step, if fewer are positive.
ENTERING = 20


@dataclass(frozen=True, eq=False)
class Tall:
    """minimise ½xᵀPx + cᵀx, plus the price of the slack that Ax ≥ t needs. P is diagonal."""

    A: Design
    P: Floats
    c: Floats
    t: Floats
    #: The entries of z that are at least 0.
    nonneg: Bools
    allowed: Multipliers
    #: The slack that a multiplier of 1 pays for, where its square is priced.
    softness: Floats


def solve(problem: Tall) -> tuple[Floats, Projected]:
    """The optimal x and α, as far as this method can tell."""
    allowed, soft = problem.allowed, problem.softness > 0
    unit = typical(problem.t) or 1.0
    caps = np.append(allowed.hi - allowed.lo, allowed.caps)
    sigma = typical(caps[np.isfinite(caps)]) / unit or 1.0
    x, alpha, last = np.zeros(len(problem.c)), np.zeros(len(problem.t)), np.inf
    damping = MOST_DAMPING
    for _ in range(MAX_ROUNDS):
        # A soft row is smooth as it is, and needs no α₀.
        penalty = np.divide(1.0, problem.softness, out=np.full(len(soft), sigma), where=soft)
        x, at, damping = _minimum(problem, x, alpha, penalty, damping)
        residual = largest((at.alpha - alpha) / penalty) / unit
        checkpoint("Newton's method", residual)
        if residual <= CONVERGED or last / 2 < residual <= ROUNDING:
            return x, at
        if ENOUGH * residual > last:
            sigma *= GROWTH
        alpha, last = at.alpha, residual
    raise Stalled("the method of multipliers did not converge")


def _minimum(
    problem: Tall, x: Floats, alpha: Floats, penalty: Floats, damping: float
) -> tuple[Floats, Projected, float]:
    """One round. The point is updated and not summed anew, or σ would magnify its rounding."""
    A, allowed = problem.A, problem.allowed
    point = np.where(problem.softness > 0, 0.0, alpha) - penalty * (A.dot(x) - problem.t)
    at = allowed.project(point)
    face = allowed.face(at)
    for _ in range(MAX_STEPS):
        checkpoint()
        gradient = problem.P * x + problem.c - A.tdot(at.alpha)
        step = _newton_step(problem, x, gradient, penalty, face, damping)
        decrement, change = -float(gradient @ step), A.dot(step)
        if not np.isfinite(decrement):
            raise Stalled("a Newton step overflows")
        length = _line_search(problem, point, at, penalty, step, change, decrement)
        x, point = x + length * step, point - length * penalty * change
        at, before = allowed.project(point), face[0]
        face = allowed.face(at)
        damping = min(max(damping / (10 * length**2 or 1.0), LEAST_DAMPING), MOST_DAMPING)
        settled = length > 0.99 and np.array_equal(face[0], before)
        if settled or decrement <= INEXACT * float(((at.alpha - alpha) ** 2 / penalty).sum()):
            return x, at, damping
    raise Stalled("Newton's method did not converge")


def _newton_step(
    problem: Tall,
    x: Floats,
    gradient: Floats,
    penalty: Floats,
    face: tuple[Ints, sp.csr_array],
    damping: float,
) -> Floats:
    A, (free, tied), start = problem.A, face, sum(problem.A.widths)
    chosen = _in_play(problem, x[start:], gradient[start:])
    moving = np.append(np.arange(start), start + chosen)
    if len(moving) > MAX_SYSTEM:
        raise Stalled(f"more than {MAX_SYSTEM:,} unknowns are not 0")
    rows = sp.diags_array(np.sqrt(penalty), format="csr")
    H = A.gram(rows[free], chosen)
    if tied.shape[0]:
        H -= A.gram(sp.diags_array(np.diff(tied.indptr) ** -0.5) @ tied @ rows, chosen)
    curvature = problem.P[moving]
    lent = damping * penalty.mean() * A.mean_squares[chosen]
    curvature[start:] = np.where(curvature[start:] > 0, curvature[start:], lent)
    H.flat[:: len(H) + 1] += curvature
    step, signed = np.zeros(len(x)), np.append(np.zeros(start, bool), problem.nonneg[chosen])
    step[moving] = _within_signs(H, gradient[moving], x[moving], signed)
    return step


def _in_play(problem: Tall, z: Floats, gradient: Floats) -> Ints:
    """The entries of z that are not held at 0, and those that most want to leave it."""
    held = problem.nonneg & (z == 0)
    wanting = np.flatnonzero(held & (gradient < 0))
    urge = gradient[wanting] / np.sqrt(problem.A.mean_squares[wanting])
    count = max(ENTERING, np.count_nonzero(problem.nonneg & ~held))
    held[wanting[np.argsort(urge)[:count]]] = False
    return np.flatnonzero(~held)


def _within_signs(H: Floats, gradient: Floats, x: Floats, signed: Bools) -> Floats:
    """The step d that minimises ½dᵀHd + gradient·d and keeps x + d ≥ 0 where it is signed."""
    step = cholesky_solve(damped_cholesky(H), -gradient) if len(x) else x
    if not ((x + step)[signed] < 0).any():
        return step
    # Without the other entries, this is the canonical problem with bounds alone.
    others, count = ~signed, np.count_nonzero(signed)
    coupling = H[np.ix_(others, signed)]
    solved = np.linalg.solve(H[np.ix_(others, others)], np.c_[coupling, gradient[others]])
    K = H[np.ix_(signed, signed)] - coupling.T @ solved[:, :-1]
    target = K @ x[signed] - gradient[signed] + coupling.T @ solved[:, -1]
    scale, zeros = np.sqrt(H.diagonal()[signed]), np.zeros(count)
    space = StoredGram(K / np.outer(scale, scale), np.ones(count), affine=False)
    box = Box(target / scale, zeros, zeros, zeros + np.inf, np.zeros(count, np.intp), zeros[:0])
    optimum = exact_optimum(Canonical(space, box, np.arange(count)), x[signed] * scale)
    step[signed] = optimum.v / scale - x[signed]
    step[others] = -solved @ np.append(step[signed], 1.0)
    return step


def _line_search(
    problem: Tall,
    point: Floats,
    at: Projected,
    penalty: Floats,
    step: Floats,
    change: Floats,
    decrement: float,
) -> float:
    """The length, up to 1, at which the function stops falling."""
    curvature, shift = float(step @ (problem.P * step)), penalty * change

    def slope(length: float) -> float:
        alpha = problem.allowed.project(point - length * shift).alpha
        return length * curvature - float(change @ (alpha - at.alpha)) - decrement

    if decrement <= 0 or slope(1.0) <= 0.01 * decrement:
        return 1.0
    return float(brentq(slope, 0.0, 1.0, xtol=1e-300, rtol=0.05, disp=False))
