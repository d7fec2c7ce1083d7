"""A quick active-set method, for a stored block whose free variables are nearly known.

SMO finds most of them in a few sweeps, and then crawls if K is ill-conditioned. From there one
factorisation and a few updates reach the block's optimum. A slight pull towards the start keeps
every system regular, and a stiff penalty stands for each equality, so the answer is approximate.
"""

import numpy as np

from svmqp.core.arrays import Floats, Ints, largest, median
from svmqp.core.canonical import Box
from svmqp.core.cholesky import cholesky
from svmqp.core.monitor import checkpoint
from svmqp.solvers.normal_equations import Stalled
from svmqp.solvers.spaces.gram import StoredGram
from svmqp.solvers.updating import Factor

#: The pull and the penalty, as multiples of a typical kernel value.
PULL, STIFFNESS = 1e-10, 1e3
#: Variables that are freed at a time, if they have this share of the worst violation.
BATCH, COMPARABLE = 16, 0.25
MAX_BATCHES = 72


def active_set(space: StoredGram, box: Box, v: Floats, r: Floats, tol: float) -> Floats:
    """Improve on the v whose residual is r = t − Kv − Dv, until no violation exceeds ``tol``."""
    sizes = space.reach**2
    scale = median(sizes) or largest(sizes)
    ridge, penalty = box.D + PULL * np.maximum(sizes, scale), STIFFNESS * scale * bool(box.spans)
    start, r = v, r - box.spread(box.intercepts(v, r))

    def hessian(rows: Ints, cols: Ints) -> Floats:
        """Without the ridge."""
        H = space.block(rows, cols)
        H += penalty * (len(box.totals) < 2 or box.group[rows, None] == box.group[cols])
        return H

    def residual(v: Floats) -> Floats:
        moved = v - start
        return r - space.dot(moved) - ridge * moved - penalty * box.spread(box.sums(moved))

    v, free = v.copy(), np.flatnonzero(box.is_free(v))
    H = hessian(free, free)
    H.flat[:: len(H) + 1] += ridge[free]
    if (L := cholesky(H) if free.size else H) is None:
        raise Stalled("a block is not convex")
    factor, now = Factor(L), residual(v)
    for _ in range(MAX_BATCHES):
        free = _descend(factor, box, v, free, now[free])
        now = residual(v)
        violation = box.violation(v, now)
        violation[free] = 0.0
        worst = np.argsort(-violation)[:BATCH]
        checkpoint("active set", violation[worst[0]])
        if not violation[worst[0]] > tol:
            break
        for j in worst[violation[worst] > max(tol, COMPARABLE * violation[worst[0]])]:
            free = np.append(free, j)
            column = hessian(free[-1:], free)[0]
            row = factor.forward(column[:-1])
            factor.append(row, max(column[-1] + ridge[j] - row @ row, ridge[j]))
    return box.rebalance(v)


def _descend(factor: Factor, box: Box, v: Floats, free: Ints, r: Floats) -> Ints:
    """Take Newton's step in v, dropping each variable that reaches a bound. Returns the others."""
    while free.size:
        step = factor.solve(r)
        ends = np.where(step > 0, box.hi[free], box.lo[free])
        lengths = np.where(step != 0, (ends - v[free]) / step, 1.0)
        blocker = int(lengths.argmin())
        if np.isnan(lengths[blocker]):
            raise Stalled("a step overflows")
        length = min(max(lengths[blocker], 0.0), 1.0)
        v[free] += length * step
        if length == 1:
            break
        v[free[blocker]], kept = ends[blocker], free != free[blocker]
        factor.drop(blocker)
        free, r = free[kept], (1 - length) * r[kept]
    return free
