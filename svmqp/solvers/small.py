"""A small problem in one go: SMO, and then one linear solve on the face that it shows.

Most small problems have a plain optimum, with no tie and no dependent rows. For those, the
bookkeeping of the engine and of the finish would take several times as long as the arithmetic.
"""

import time

import numpy as np
from scipy.linalg import lapack

from svmqp.core.arrays import EPS, Floats, Ints, largest
from svmqp.core.canonical import Box, Canonical, Optimum, Proposal
from svmqp.core.monitor import checkpoint
from svmqp.kernels.features import Features
from svmqp.solvers.finish.face import GRAM_ROUNDING, NOISE
from svmqp.solvers.native.decomposition import ONE_BLOCK
from svmqp.solvers.native.smo import smo
from svmqp.solvers.spaces.gram import StoredGram, stored

#: The most variables of a linear problem. Its low rank makes SMO miss the face of a larger one.
MAX_LINEAR = 300
#: SMO's tolerance, as a share of the unit, and the steps that it gets for each variable.
TIGHT, STEPS = 1e-5, 5
#: With a larger violation left, it has not found the face.
ROUGH = 1e-2
#: A row or a multiplier within this share of its unit from changing its role is a tie.
CLEAR = 1e-8


def is_small(problem: Canonical) -> bool:
    return len(problem.box) <= (MAX_LINEAR if isinstance(problem.space, Features) else ONE_BLOCK)


def solve_small(problem: Canonical, start: Floats | None) -> Optimum | None:
    """The optimum if it is plain. If not, SMO's point is no good start: ties leave it adrift."""
    box, space, began = problem.box, problem.space, time.perf_counter()
    gram = stored(space.restrict(problem.rows))
    v = box.rebalance(np.zeros(len(box)) if start is None else start)
    values, before = gram.dot(v), v.copy()
    with np.errstate(all="ignore"):  # the answer is checked, however SMO overflows
        r, unit = box.t - values - box.D * v, problem.unit(values)
        left = smo(gram.K, box, v, r, TIGHT * unit, 100 + STEPS * len(box))
        checkpoint("SMO")
        values = np.zeros(space.n)
        values[problem.rows] = box.t - r - box.D * v
        rounds = largest(v - before) > CLEAR * largest(v)  # an optimal start needs none
        proposal = Proposal(v, values, int(rounds), time.perf_counter() - began)
        return _finished(problem, gram, proposal) if left <= ROUGH * unit else None


def _finished(problem: Canonical, gram: StoredGram, proposal: Proposal) -> Optimum | None:
    space, free = problem.space, problem.box.is_free(proposal.v).nonzero()[0]
    if not free.size or (v := _on_face(gram, problem.box, proposal.v, free)) is None:
        return None
    u = problem.coef(v)
    w = space.combine(u)
    values = space.values(u, w)
    unit, terms = problem.unit(values), largest(space.terms(u, None))
    # Where f is flat, w may be all rounding, which only the finish can tell.
    if EPS * terms > GRAM_ROUNDING * unit or largest(values) <= CLEAR * unit:
        return None
    b = _intercepts(problem, v, values, free, NOISE * (terms + unit), CLEAR * unit)
    return None if b is None else Optimum(v, w, values, b.repeat(2).reshape(-1, 2), proposal)


def _on_face(gram: StoredGram, box: Box, v: Floats, free: Ints) -> Floats | None:
    """The point that puts the free variables on the margin, if it is clearly inside the box."""
    H, forces = gram.block(free, free), (box.t - gram.dot(v) - box.D * v)[free]
    sums = (box.group[free] == np.arange(len(box.totals))[:, None]).astype(np.float64)
    # A constant within each sum changes only its multiplier, and makes a regular face definite.
    H += largest(H[0]) * (sums.T @ sums if len(sums) > 1 else len(sums))
    H.flat[:: len(H) + 1] += box.D[free]
    _, steps, failed = lapack.dposv(
        H.T, np.concatenate([forces[None], sums]).T, lower=1, overwrite_a=1
    )
    step, pushes = steps[:, 0], steps[:, 1:]
    if len(sums) and not failed:
        *_, b, failed = lapack.dgesv(sums @ pushes, box.totals - box.sums(v) - sums @ step)
        step = step + pushes @ b
    solved = v.copy()
    solved[free] += step
    clear = box.room(solved)[free] > CLEAR * np.minimum(box.cap[free], largest(v))
    # Beside a wild target, the step and its correction cancel, and the sums lose their digits.
    balanced = np.abs(box.sums(solved) - box.totals) <= NOISE * box.sums(np.abs(solved))
    wrong = np.count_nonzero(~clear) + np.count_nonzero(~balanced)
    return None if failed or wrong else solved


def _intercepts(
    problem: Canonical, v: Floats, values: Floats, free: Ints, noise: float, clearance: float
) -> Floats | None:
    """Those that put the free variables on the margin, if all others are then clearly off it."""
    box, r = problem.box, problem.residual(v, values)
    b = np.zeros(len(box.totals))
    if len(b):  # the shortest free row has the least rounding in its f, and is written last
        order = free[np.argsort(-problem.space.reach[problem.rows[free]])]
        b[box.group[order]] = r[order]
    r -= box.spread(b)
    off = np.where(v == box.lo, -r, r) > clearance
    off[free] = np.abs(r[free]) <= noise
    return b if np.count_nonzero(off) == len(off) else None
