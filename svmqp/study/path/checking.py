"""Check a traced path against the KKT conditions, from the kernel and the multipliers alone."""

import numpy as np

from svmqp.core.arrays import TINY, Floats, largest, median, typical
from svmqp.core.canonical import Canonical
from svmqp.core.space import Space
from svmqp.core.threads import chunks
from svmqp.core.units import TERM_SHARE
from svmqp.kernels.features import Features
from svmqp.solvers.normal_equations import Stalled
from svmqp.study.path.tracing import STILL

#: The KKT violation that a path may have anywhere, in units of the margin or of the targets.
PATH_TOL = 1e-7
#: Knots whose decision values are computed in one product.
BATCH = 256


def products(space: Space, U: Floats) -> Floats:
    """Ku for each row u of U."""
    if isinstance(space, Features):
        parts = [(U[rows] @ space.X) @ space.X.T for rows in chunks(len(U), BATCH)]
        return np.vstack(parts)
    everyone = np.arange(space.n)
    return U @ space.block(everyone, everyone)


def require_optimal(problem: Canonical, C: Floats, V: Floats, values: Floats) -> None:
    """Raise unless the conditions hold at each knot and halfway to the next.

    Halfway, every variable that is ever free on the leg is free. The residuals are linear along
    it, so the conditions then hold on the whole leg.
    """
    for span in chunks(len(C), BATCH):
        knots = [part[span.start : span.stop + 1] for part in (C, V, values)]
        for at, v, f in (knots, [(part[1:] + part[:-1]) / 2 for part in knots]):
            _require_small(_errors(problem, at, v, f), at)


def require_traced(problem: Canonical, C: Floats, residuals: list[Floats], values: Floats) -> None:
    """Raise unless the residuals that the tracer carried along are t − f, for some one b."""
    errors = np.empty(len(C))
    for k, (traced, f) in enumerate(zip(residuals, values, strict=True)):
        b = problem.box.t - f[problem.rows] - traced
        drift = b - (median(b) if problem.box.spans else 0.0)
        errors[k] = largest(drift / (problem.unit() + np.abs(traced)))
    _require_small(errors, C)


def _require_small(errors: Floats, C: Floats) -> None:
    if (failed := np.flatnonzero(~(errors <= PATH_TOL))).size:
        error, where = errors[failed[0]], C[failed[0]]
        raise Stalled(f"at C = {where:.6g} the path misses the conditions by {error:.1e}")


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
