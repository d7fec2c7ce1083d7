"""A quick active-set method, for a stored block whose free variables are nearly known.

SMO finds most of them in a few sweeps, and then crawls if K is ill-conditioned. From there one
factorisation and a few updates reach the block's optimum. A slight pull towards the start keeps
every system regular, and a stiff penalty stands for each equality, so the answer is approximate.
"""

import numpy as np
from scipy.linalg import blas

from svmqp.core.arrays import Bools, Floats, Ints, largest, median
from svmqp.core.canonical import Box
from svmqp.core.monitor import checkpoint
from svmqp.solvers.normal_equations import Stalled, cholesky
from svmqp.solvers.spaces.gram import StoredGram
from svmqp.solvers.updating import vacate

#: The pull and the penalty, as multiples of a typical kernel value.
PULL, STIFFNESS = 1e-10, 1e3
#: Variables that are freed at a time, if they have this share of the worst violation.
BATCH, COMPARABLE = 16, 0.25
#: Variables that can be freed before the factor is made anew.
SPARE = 96
MAX_FACTORISATIONS = 12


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

    v = v.copy()
    for _ in range(MAX_FACTORISATIONS):
        free = np.flatnonzero(box.is_free(v))
        slots, top = np.append(free, np.zeros(SPARE + 1, dtype=np.intp)), len(free)
        H = hessian(slots, slots)
        H[top:], H[:, top:] = 0.0, 0.0
        H.flat[:: len(H) + 1] += np.append(ridge[free], np.ones(SPARE + 1))
        if (L := cholesky(H)) is None:
            raise Stalled("a block is not convex")
        used = np.arange(len(L)) < top
        L[-1, :-1] = blas.dtrsv(L, residual(v)[slots] * used, lower=1)[:-1]
        while True:
            _descend(L, box, v, slots, used)
            now = residual(v)
            violation = box.violation(v, now)
            violation[slots[used]] = 0.0
            worst = np.argsort(-violation)[:BATCH]
            checkpoint("active set", violation[worst[0]])
            if not violation[worst[0]] > tol:
                return box.rebalance(v)
            if top + BATCH >= len(L):
                break
            for j in worst[violation[worst] > max(tol, COMPARABLE * violation[worst[0]])]:
                slots[top] = j
                column = hessian(slots[top : top + 1], slots)[0]
                own, column = column[top] + ridge[j], column * used
                column[-1] = now[j]
                row = blas.dtrsv(L, column, lower=1)
                pivot = np.sqrt(max(own - row[:top] @ row[:top], ridge[j]))
                L[top, :top], L[top, top], L[-1, top] = row[:top], pivot, row[-1] / pivot
                used[top], top = True, top + 1
    return box.rebalance(v)


def _descend(L: Floats, box: Box, v: Floats, slots: Ints, used: Bools) -> None:
    """Take Newton's step in the ``used`` slots, and vacate each one that reaches a bound.

    L's last row holds z = L⁻¹r, which every update of L then carries along. Solving Lᵀx = −e for
    the last unit vector e gives the step L⁻ᵀz.
    """
    x, lo, hi = v[slots], box.lo[slots], box.hi[slots]
    minus_e = np.append(np.zeros(len(L) - 1), -1.0)
    while True:
        step = blas.dtrsv(L, minus_e, lower=1, trans=1) * used
        ends = np.where(step > 0, hi, lo)
        lengths = np.where(step != 0, (ends - x) / step, 1.0)
        blocker = int(lengths.argmin())
        if np.isnan(lengths[blocker]):
            raise Stalled("a step overflows")
        length = min(max(lengths[blocker], 0.0), 1.0)
        x += length * step
        L[-1, :-1] *= 1 - length
        if length == 1:
            v[slots[used]] = x[used]
            return
        v[slots[blocker]], used[blocker] = ends[blocker], False
        vacate(L, blocker)
        L[-1, -1] = 1.0
