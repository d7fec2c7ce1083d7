"""The method of multipliers, with semismooth Newton steps (Li, Sun and Toh, 2018).

The slack variables are gone: they only confine α to a set, or soften a row. For multipliers α₀
and a penalty σ, the augmented Lagrangian is then a piecewise quadratic in the other unknowns x,
with the gradient::

    Px + c − Aᵀα,    where α is the projection of α₀ − σ(Ax − t) on that set.

Its minimum gives the next α₀. Only the rows whose α is free have curvature, so steps get cheaper as
σ grows. On the optimal face the method converges to rounding level, and the projection makes the
zeros and the bounds exact.
"""

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Ints, dense, largest, typical
from svmqp.core.monitor import checkpoint
from svmqp.solvers.normal_equations import Stalled
from svmqp.solvers.tall.multipliers import Jacobian, Multipliers, Projected
from svmqp.solvers.tall.problem import Tall
from svmqp.solvers.tall.steps import Hessian, newton_step

#: The most unknowns for which a Hessian is factorised. With signs, one step may factorise often.
FACTORISED, FACTORISED_WITH_SIGNS = 5000, 1200
MAX_ROUNDS, MAX_STEPS = 60, 200
#: With a larger σ at first, Newton's method would find the rows of a hard margin one by one.
NATURAL_SIZES = 10.0
#: σ grows by the first factor after a round that cut the residual by less than the second.
GROWTH, ENOUGH = 4.0, 30.0
#: A round ends once Newton's decrement is this share of the multipliers' squared change, unless
#: this share of it is due to damping.
INEXACT = 0.05
#: Shares of the unit: the residual to reach, and one at which rounding may be what stops it.
CONVERGED, ROUNDING = 1e-13, 1e-10
#: A multiplier within this share of a typical one is 0.
TIE = 1e-12
#: The range of the proximal term's curvature, as a share of one row's.
LEAST_DAMPING, MOST_DAMPING = 1e-10, 1.0
#: The share of its residual that an iterative solve leaves, and once the face has stopped changing.
ROUGH, FINE = 0.05, 1e-6
#: A full step is taken if the slope at its end is below this share of that at its start.
FLAT = 0.01
#: Unknowns that may leave 0 in one step, if fewer are positive.
ENTERING = 20


def solve(problem: Tall) -> tuple[Floats, Projected]:
    """The optimal x and α, as far as this method can tell."""
    unit = problem.unit
    sigma = first = _first_sigma(problem, unit)
    x, alpha = np.zeros(len(problem.c)), np.zeros(len(problem.t))
    damping, last = MOST_DAMPING, np.inf
    for _ in range(MAX_ROUNDS):
        x, at, damping = _minimum(problem, x, alpha, sigma, damping)
        residual = largest((at.alpha - alpha) / _penalty(problem, sigma)) / unit
        checkpoint("Newton's method", residual)
        if residual <= CONVERGED or last / 2 < residual <= ROUNDING:
            # α carries rounding errors in proportion to σ, and the optimum is that of any σ.
            x, at, _ = _minimum(problem, x, at.alpha, np.sqrt(first * sigma), damping)
            return _cleared(problem, x, at, unit)
        if ENOUGH * residual > last:
            sigma *= GROWTH
        alpha, last = at.alpha, residual
    raise Stalled("the method of multipliers did not converge")


def _cleared(problem: Tall, x: Floats, at: Projected, unit: float) -> tuple[Floats, Projected]:
    """Rounding errors that stand for 0: in α at a tie, and in unknowns. Those of w follow α."""
    A, allowed, start = problem.A, problem.allowed, sum(problem.A.widths)
    idle = (np.abs(at.alpha) <= TIE * typical(at.alpha)) & (problem.softness == 0)
    alpha = np.where(idle, 0.0, at.alpha).clip(allowed.lo, allowed.hi)
    implied = (A.tdot(alpha) - problem.c)[:start] / problem.P[:start]
    reach = [np.repeat(dense(abs(X).max(axis=0)), outputs) for _, X, outputs in A.functions]
    effects = np.maximum(np.abs(x[:start]), np.abs(implied)) * np.concatenate([[], *reach])
    x[:start] = np.where(effects <= ROUNDING * unit, implied, x[:start])
    x[(problem.P == 0) & (np.abs(x) * np.sqrt(problem.mean_squares) <= CONVERGED * unit)] = 0.0
    return x, at._replace(alpha=alpha)


def _first_sigma(problem: Tall, unit: float) -> float:
    """It lets a row that is one unit short reach its cap, if the optimal α may be that large."""
    A, allowed, soft = problem.A, problem.allowed, problem.softness
    caps = np.concatenate([allowed.hi - allowed.lo, allowed.caps, unit / soft[soft > 0]])
    if A.functions:  # the multiplier that moves a typical row by one unit
        natural = unit / problem.compliance
    else:  # or that pays for a typical variable
        natural = typical(problem.c / np.sqrt(problem.mean_squares)) or 1.0
    return min(typical(caps[np.isfinite(caps)]) or np.inf, NATURAL_SIZES * natural) / unit


def _penalty(problem: Tall, sigma: float) -> Floats:
    """σ for each row. A soft row is smooth as it is, so its own penalty is the most it needs."""
    return np.asarray(1 / np.maximum(problem.softness, 1 / sigma))


def _minimum(
    problem: Tall, x: Floats, alpha: Floats, sigma: float, damping: float
) -> tuple[Floats, Projected, float]:
    """One round. The point is updated and not summed anew, or σ would magnify its rounding."""
    A, allowed, penalty = problem.A, problem.allowed, _penalty(problem, sigma)
    point = alpha - penalty * problem.room(x, alpha)
    at = allowed.project(point)
    face, settled = allowed.jacobian(at), np.zeros(0, dtype=np.intp)
    same = False
    for _ in range(MAX_STEPS):
        checkpoint()
        gradient = problem.P * x + problem.c - A.tdot(at.alpha)
        moving = _working_set(problem, x, gradient)
        if np.isin(moving, settled).all():
            return x, at, damping
        # An unknown without curvature of its own gets a proximal term.
        proximal = np.where(problem.P > 0, 0.0, damping * penalty.mean() * problem.mean_squares)
        H, step = _hessian(problem, problem.P + proximal, penalty, face, moving), np.zeros(len(x))
        least = np.where(problem.nonneg, -x, -np.inf)[moving]
        step[moving], whole = newton_step(H, gradient[moving], least, FINE if same else ROUGH)
        decrement, change = -float(gradient @ step), A.dot(step)
        if not np.isfinite(decrement):
            raise Stalled("a Newton step overflows")
        length = _line_search(problem, point, at, penalty, step, change, decrement)
        x, point = x + length * step, point - length * penalty * change
        at, before = allowed.project(point), face.free
        face = allowed.jacobian(at)
        exact = whole and damping == LEAST_DAMPING and (same or H.direct)
        if same := length == 1 and np.array_equal(face.free, before):
            if exact:  # a true Newton step, within one quadratic piece
                settled = np.union1d(settled, moving)
            damping = LEAST_DAMPING
        else:
            damping = _next_damping(damping, length)
            settled = settled[:0]
        moved = float(((at.alpha - alpha) ** 2 / penalty).sum())
        if proximal @ step**2 / INEXACT < decrement <= INEXACT * moved:
            return x, at, damping
    raise Stalled("Newton's method did not converge")


def _next_damping(damping: float, length: float) -> float:
    """Levenberg's rule: a tenth after a full step, and more after one cut below a third."""
    return min(max(damping / (10 * length**2 or 1.0), LEAST_DAMPING), MOST_DAMPING)


def _working_set(problem: Tall, x: Floats, gradient: Floats) -> Ints:
    """The unknowns that are not held at 0, and those that most want to leave it."""
    held = problem.nonneg & (x == 0)
    wanting = np.flatnonzero(held & (gradient < 0))
    score = gradient[wanting] / np.sqrt(problem.mean_squares[wanting])
    count = max(ENTERING, np.count_nonzero(problem.nonneg & ~held))
    held[wanting[np.argsort(score)[:count]]] = False
    return np.flatnonzero(~held)


def _hessian(
    problem: Tall, diagonal: Floats, penalty: Floats, face: Jacobian, moving: Ints
) -> Hessian:
    free, shape = face.free, (len(face.free), len(penalty))
    roots = sp.csr_array((np.sqrt(penalty[free]), free, np.arange(len(free) + 1)), shape)
    direct = len(moving) <= (FACTORISED_WITH_SIGNS if problem.nonneg.any() else FACTORISED)
    return Hessian(problem.A.narrowed(moving).combined(roots), face.tied, diagonal[moving], direct)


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
    from scipy.optimize import brentq

    curvature, shift = float(step @ (problem.P * step)), penalty * change

    end = problem.allowed.project(point - shift).alpha
    if decrement <= 0 or curvature - change @ (end - at.alpha) <= (1 + FLAT) * decrement:
        return 1.0
    # A projection that is the same at both ends is so all the way.
    rows, allowed = problem.allowed.around(end != at.alpha)
    # As arguments, since brentq keeps its function, and what that holds, until the next collection.
    line = (allowed, point[rows], shift[rows], change[rows], at.alpha[rows])

    def slope(length: float, allowed: Multipliers, *vectors: Floats) -> float:
        point, shift, change, start = vectors
        alpha = allowed.project(point - length * shift).alpha
        return length * curvature - float(change @ (alpha - start)) - decrement

    return float(brentq(slope, 0.0, 1.0, line, xtol=1e-300, rtol=0.05, disp=False))
