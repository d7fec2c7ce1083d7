"""Check a traced path against the KKT conditions, from the kernel and the multipliers alone."""

from collections.abc import Callable

import numpy as np

from svmqp.core.arrays import TINY, Floats, largest, typical
from svmqp.core.canonical import Canonical
from svmqp.core.space import Space
from svmqp.core.units import TERM_SHARE
from svmqp.kernels.features import Features
from svmqp.solvers.normal_equations import Stalled
from svmqp.study.path.tracing import STILL

#: The KKT violation that a path may have anywhere, in units of the margin or of the targets.
PATH_TOL = 1e-7


def products(space: Space) -> Callable[[Floats], Floats]:
    """The function that gives Ku for each row u of a matrix."""
    if isinstance(space, Features):
        return lambda U: np.asarray((U @ space.X) @ space.X.T)
    everyone = np.arange(space.n)
    K = space.block(everyone, everyone)
    return lambda U: U @ K


def errors(problem: Canonical, C: Floats, V: Floats, residuals: Floats, values: Floats) -> Floats:
    """For each knot, the worst violation there and halfway from the knot before.

    Halfway, every variable that is ever free on the leg is free. The residuals are linear along
    it, so the conditions then hold on the whole leg.
    """
    at_knots = np.maximum(_errors(problem, C, V, values), _drift(problem, residuals, values))
    halfway = _errors(problem, *((part[1:] + part[:-1]) / 2 for part in (C, V, values)))
    return np.asarray(np.maximum(at_knots, np.append(0.0, halfway)))


def require_small(error: float, C: float) -> None:
    if not error <= PATH_TOL:
        raise Stalled(f"at C = {C:.6g} the path misses the conditions by {error:.1e}")


def _drift(problem: Canonical, residuals: Floats, values: Floats) -> Floats:
    """How far the residuals that the tracer carried along are from t − f, for some one b."""
    b = problem.box.t - values[:, problem.rows] - residuals
    if problem.box.spans:
        b -= np.median(b, axis=1, keepdims=True)
    return np.asarray((np.abs(b) / (problem.unit() + np.abs(residuals))).max(axis=1))


def _errors(problem: Canonical, C: Floats, V: Floats, values: Floats) -> Floats:
    box, share = problem.box, V / C[:, None]
    # Each multiplier is measured against its own size, or else a typical one within its cap.
    usual = np.array([typical(row) for row in share])[:, None] + TINY
    sizes = np.maximum(np.abs(share), np.minimum(usual, box.cap))
    near = 16 * STILL * sizes
    r = box.t - values[:, problem.rows]
    low = np.where(share < box.hi - near, r, -np.inf).max(axis=1)
    high = np.where(share > box.lo + near, r, np.inf).min(axis=1)
    outside = (np.maximum(share - box.hi, box.lo - share) / sizes).max(axis=1)
    if box.spans:
        balance = np.abs(share.sum(axis=1)) / (usual[:, 0] + TERM_SHARE * sizes.sum(axis=1))
        violation, outside = (low - high) / 2, np.maximum(outside, balance)
    else:
        violation = np.maximum(low, -high)
    return np.asarray(np.maximum(violation / problem.unit(), outside))


def require_still(problem: Canonical, dv: Floats, C: float) -> None:
    """Raise unless moving along dv leaves w as it is, for ever.

    Inner products cannot show this: they lose a feature that is small beside the others. So each
    coordinate of Σ dv·φ(x) is judged on its own scale.
    """
    du = problem.coef(dv)
    rows = np.flatnonzero(np.abs(du) > STILL * largest(dv))
    if rows.size:
        coordinates = problem.space.coordinates(rows)
        scale = np.abs(du[rows]) @ abs(coordinates)
        if (np.abs(du[rows] @ coordinates) > 64 * STILL * scale).any():
            raise Stalled(f"beyond C = {C:.6g} rounding hides how the optimum moves")
