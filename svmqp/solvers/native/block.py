"""Optimise one stored block: by SMO, and where that crawls, by a method of second order."""

import numpy as np

from svmqp.core.arrays import Floats, Ints
from svmqp.core.canonical import Canonical
from svmqp.core.monitor import checkpoint
from svmqp.kernels.features import Features
from svmqp.solvers.native.active_set import active_set
from svmqp.solvers.native.interior import interior_point
from svmqp.solvers.native.smo import smo
from svmqp.solvers.spaces.gram import stored

#: SMO's tolerance, as a share of the decision values' spread, at which few rows are misplaced.
TIGHT = 1e-5
#: The same, at which the finish is cheaper than an interior-point solve.
LOOSE = 2e-3
#: Factorising k free variables, with the updates that follow, takes as long as SMO takes to
#: visit k³ divided by this many.
FACTORING = 200
#: With this many more free variables than features, an interior point beats dropping each one.
SURPLUS = 30


def solve_block(
    problem: Canonical, chosen: Ints, v: Floats, values: Floats, unit: float, enough: float
) -> tuple[Floats, Floats]:
    """The chosen variables' new values and Ku on their rows, from those before.

    The other variables are held. A violation of ``enough`` may be left.
    """
    box, rows, start = problem.box.restrict(chosen, v), problem.rows[chosen], v[chosen]
    part, m = problem.space.restrict(rows), len(chosen)
    gram = stored(part)

    new, r, steps = start.copy(), box.t - values - box.D * start, 0
    run = 100 + m + m * m // 1000  # about as dear as the least that a factorisation costs
    while steps <= run + np.count_nonzero(box.is_free(new)) ** 3 / (FACTORING * m):
        left = smo(gram.K, box, new, r, max(TIGHT * unit, enough), run)
        checkpoint("SMO", left / unit)
        reached, steps = box.t - r - box.D * new, steps + run
        if m == len(v):  # only now is the size of f known
            unit = problem.resolution(reached)
        if left <= max(TIGHT * unit, enough):
            return new, reached

    if not (isinstance(part, Features) and np.count_nonzero(box.is_free(new)) > part.d + SURPLUS):
        new = active_set(gram, box, new, r, max(TIGHT * unit / 100, enough))
        return new, values + gram.dot(new - start)
    if left <= LOOSE * unit:
        return new, reached
    assert isinstance(problem.space, Features)
    held = problem.coef(v) @ problem.space.X - start @ part.X
    guess = new, held + new @ part.X
    new, w, *_ = interior_point(box, part.X, held, guess, problem.natural_size(), unit)
    return box.rebalance(new), part.X @ w
