"""Dual coordinate descent, for sparse data that is both tall and wide, such as text.

It forms neither square matrix. Each equality is met by the method of multipliers: its penalty
acts as one more, constant feature, whose weight is moved into the intercept after each sweep.
"""

import numpy as np

from svmqp.core.arrays import Columns, Floats, Ints, csr_parts, largest
from svmqp.core.canonical import Canonical, Proposal
from svmqp.core.jit import jit
from svmqp.core.monitor import checkpoint
from svmqp.kernels.features import Features

#: The violation, as a share of the decision values' spread, at which the finish takes over.
TARGET = 1e-6
MAX_ROUNDS = 300
#: Sweeps over the variables that still move, between two checks of all.
SWEEPS = 40
#: All are checked sooner if the violation falls to this share.
RECHECK = 1e-3
#: The constant feature's square, as a share of a typical row's.
PENALTY = 0.02


def coordinate_descent(problem: Canonical, v: Floats) -> Proposal:
    box, space = problem.box, problem.space
    assert isinstance(space, Features)
    X, random = space.X, np.random.default_rng(0)
    parts = csr_parts(X)
    penalty = PENALTY * float(space.diagonal.mean()) * bool(box.spans)
    table = np.column_stack([box.t, box.D, box.lo, box.hi, space.diagonal[problem.rows], box.group])
    v, w = v.copy(), problem.coef(v) @ X
    values, sweeps = X @ w, 0
    b = np.zeros(max(len(box.totals), 1))
    b[: len(box.totals)] = box.intercepts(v, problem.residual(v, values))
    excess = np.zeros(len(b))
    for _ in range(MAX_ROUNDS):
        violation = box.violation(v, problem.residual(v, values) - box.spread(b))
        worst, unit = (
            max(violation.max(), penalty * np.abs(excess).max()),
            problem.resolution(values),
        )
        checkpoint("coordinate descent", worst / unit)
        if worst <= TARGET * unit:
            break
        active = np.flatnonzero(violation >= -worst)
        for _ in range(SWEEPS):
            checkpoint()
            order, sweeps = random.permutation(active), sweeps + 1
            _sweep(v, w, excess, b, penalty, order, problem.rows, table, *parts, violation)
            b += penalty * excess
            seen = violation[active]
            limit = max(seen.max(initial=0.0), penalty * largest(excess))
            active = active[seen >= -limit / 2]
            if limit <= max(TARGET * unit, RECHECK * worst):
                break
        values = X @ w
    return Proposal(v, values, sweeps)


@jit("Vout Vout Vout V f I I M V J I Vout", "contract", "reassoc")
def _sweep(
    v: Floats,
    w: Floats,
    excess: Floats,
    b: Floats,
    penalty: float,
    order: Ints,
    rows: Ints,
    table: Floats,
    data: Floats,
    indices: Columns,
    starts: Ints,
    violation: Floats,
) -> None:
    """Minimise over each variable in turn, keeping w = Xᵀv and each equality's excess."""
    for i in order:
        t, D, lo, hi, square = table[i, 0], table[i, 1], table[i, 2], table[i, 3], table[i, 4]
        group, first, last = (
            int(table[i, 5]),
            np.uint64(starts[rows[i]]),
            np.uint64(starts[rows[i] + 1]),
        )
        r = t - D * v[i] - b[group] - penalty * excess[group]
        for k in range(first, last):
            r -= data[k] * w[indices[k]]
        violation[i] = max(r if v[i] < hi else -np.inf, -r if v[i] > lo else -np.inf)
        new = min(max(v[i] + r / max(square + D + penalty, 1e-300), lo), hi)
        step, v[i] = new - v[i], new
        if step != 0.0:
            excess[group] += step
            for k in range(first, last):
                w[indices[k]] += step * data[k]
