"""The candidate's decision values, found as a change from the optimum's.

Near the optimum, only the multipliers of a few rows differ, and a sum over just those has less
rounding than one over the whole support.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy.linalg
from scipy.sparse.linalg import LinearOperator, lsqr

from svmqp.auditing.candidate import Candidate
from svmqp.auditing.reference import Reference, row_length
from svmqp.auditing.sums import kernel_values, normal_of
from svmqp.auditing.units import Residual
from svmqp.core.arrays import EPS, Floats, dense, exact_shift, norm, shifted
from svmqp.formulations.base import Problem
from svmqp.kernels.functions import Linear

#: Entries of X up to which its row space is found by a direct method.
DIRECT_ENTRIES = 2**22
#: Beyond that LSQR gets this many iterations, and gives this code if they were too few.
ITERATIONS, NOT_CONVERGED = 2000, 7


@dataclass(frozen=True, eq=False)
class Comparison:
    """A candidate's function beside the optimal one."""

    #: The candidate's f − offset on the training rows.
    f: Floats
    #: Its b; if it gave none, the one that suits it best.
    b: float
    #: f less the nearest optimal function.
    error: Floats
    #: The size of that error as a share of each row's unit, and 0 on a row without weight.
    residual: Residual
    #: ‖w‖², and ‖w − w*‖. Decision values alone tell neither, and leave them NaN.
    norm_squared: float
    distance: float


def compare(reference: Reference, candidate: Candidate, tol: float) -> Comparison:
    """Compare its values or its w if the candidate has them, and otherwise its multipliers."""
    problem, optimum, unit = reference.problem, reference.optimum, reference.units.f
    used, best = problem.weights > 0, optimum.dual_coef
    linear = type(problem.kernel) is Linear
    values = reference.f - (optimum.b - problem.offset)
    if candidate.values is not None:
        change, distance, norm_squared = candidate.values - values, math.nan, math.nan
    elif linear:
        if candidate.w is not None:
            step = candidate.w - optimum.w
        else:
            step = normal_of(problem, candidate.coef(problem) - best, float(np.abs(best).sum()))
        change, distance = np.asarray(problem.X @ step), norm(step)
        norm_squared = float(np.sum((optimum.w + step) ** 2))
    else:
        step = candidate.coef(problem) - best
        change = kernel_values(problem, reference.space, step)
        distance = math.sqrt(max(float(step @ change), 0.0))
        norm_squared = optimum.w_norm**2 + float(step @ (2 * values + change))

    summed = candidate.w is None and (candidate.alpha is not None or not linear)
    noise = reference.alpha_noise if summed else reference.w_noise
    centre = centre_of(change[used], (unit + noise / tol)[used])
    b = candidate.b if candidate.b is not None else implied_b(problem, candidate)
    moved = -centre if b is None else b - optimum.b
    low, high = (end - optimum.b for end in optimum.b_interval)
    error = change + (moved - min(max(centre + moved, low), high))
    return Comparison(
        f=reference.f + (change + moved),
        b=optimum.b + moved if b is None else b,
        error=error,
        residual=Residual(*np.where(used, [np.abs(error) / unit, noise / unit], 0.0)),
        norm_squared=norm_squared,
        distance=distance,
    )


def centre_of(values: Floats, room: Floats) -> float:
    """The t with the least largest |valueᵢ − t| / roomᵢ, by Dinkelbach's iteration."""
    share = 0.0
    while True:
        top, bottom = np.argmax(values - share * room), np.argmin(values + share * room)
        needed = (values[top] - values[bottom]) / (room[top] + room[bottom])
        if not needed > share:
            break
        share = needed
    # Both rows give t, and the one with less room rounds less.
    if room[top] < room[bottom]:
        return float(values[top] - share * room[top])
    return float(values[bottom] + share * room[bottom])


def implied_b(problem: Problem, candidate: Candidate) -> float | None:
    """The intercept, where the problem or the multipliers leave no choice."""
    if problem.intercept == "none":
        return 0.0
    if problem.bias and candidate.alpha is not None:
        return problem.bias**2 * float(candidate.coef(problem).sum())
    return None


def unseen_part(reference: Reference, w: Floats, tol: float) -> Residual:
    """The part of w that no row near the margin can show, as a share of ‖w*‖.

    The optimal w has no such part, as it is a sum over the support.
    """
    problem, optimum = reference.problem, reference.optimum
    step, length = w - optimum.w, optimum.w_norm
    if reference.constant:  # w* may be 0, so a length is measured by what it does to f
        length = max(length, reference.spread / row_length(problem, reference.space))
    if norm(step) <= tol * length or not reference.near.any():
        return Residual(norm(step) / length, 0.0)
    X = problem.X[np.flatnonzero(reference.near)]
    if (
        problem.margins.movable
    ):  # or the rounding of a constant column's mean would pass for a direction
        X = shifted(X, exact_shift(X))
    mean = np.asarray(X.mean(axis=0)).ravel() * problem.margins.movable
    if X.shape[0] * X.shape[1] <= DIRECT_ENTRIES:
        rows = scipy.linalg.orth((dense(X) - mean).T, rcond=64 * EPS)
        return Residual(norm(step - rows @ (step @ rows)) / length, 0.0)
    centred = LinearOperator(
        X.shape, matvec=lambda v: X @ v - mean @ v, rmatvec=lambda u: u @ X - u.sum() * mean
    )
    limits = {"atol": 1e-14, "btol": 1e-14, "conlim": 0, "iter_lim": ITERATIONS}
    seen, stop = lsqr(centred, centred @ step, **limits)[:2]
    share = norm(step - seen) / length
    return Residual(share, share if stop == NOT_CONVERGED else 0.0)
