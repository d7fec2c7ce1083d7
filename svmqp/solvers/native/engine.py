"""Choose the method that suits the problem's shape."""

from dataclasses import replace

import numpy as np

from svmqp.core.arrays import Floats, is_sparse, largest
from svmqp.core.canonical import Canonical, Proposal
from svmqp.kernels.features import Features
from svmqp.solvers.native.coordinate import coordinate_descent
from svmqp.solvers.native.decomposition import TARGET, decompose
from svmqp.solvers.native.linear import solve_tall
from svmqp.solvers.native.stiff import is_stiff, solve_stiff
from svmqp.solvers.normal_equations import Stalled
from svmqp.solvers.spaces.low_rank import nystrom

#: Variables up to which even a linear problem is quickest through its Gram matrix.
SMALL = 700
#: Features up to which Newton's method in d + 1 unknowns pays.
NEWTON_FEATURES = 1500
#: A kernel of up to this rank is given features, if they miss no more than this share of it.
LOW_RANK, MISSED = 200, 1e-9
#: A start with no more misplaced variables than this goes straight to the finish.
NEARLY_OPTIMAL = 6
#: A hard margin whose multipliers are this many times their natural size is finished from zero.
RUNAWAY = 1e9


def propose(problem: Canonical, start: Floats | None = None) -> Proposal:
    """An approximate optimum, good enough that the finish has little to do."""
    box, space = problem.box, problem.space
    v = box.rebalance(np.zeros(len(box)) if start is None else start)
    if start is not None:
        values = space.dot(problem.coef(v))
        misplaced = problem.violation(v, values) > TARGET * problem.resolution(values)
        if np.count_nonzero(misplaced) <= NEARLY_OPTIMAL:
            return Proposal(v, values)
    try:
        # An approximate method may overflow on the way. Its answer is checked, never trusted.
        with np.errstate(all="ignore"):
            proposal = _run(problem, v, warm=start is not None)
        if np.isfinite(proposal.values).all() and _is_sane(problem, proposal.v):
            return proposal
    except Stalled:
        pass
    v = box.rebalance(np.zeros(len(box)))
    return Proposal(v, space.dot(problem.coef(v)))


def _is_sane(problem: Canonical, v: Floats) -> bool:
    """Where no hard margin exists, multipliers run off until rounding hides every violation."""
    box = problem.box
    bounded = np.isfinite(box.cap).all() or box.D.any()
    return bool(np.isfinite(v).all()) and bool(
        bounded or largest(v) < RUNAWAY * problem.natural_size()
    )


def _run(problem: Canonical, v: Floats, warm: bool) -> Proposal:
    space = problem.space
    if isinstance(space, Features) and len(v) > SMALL:
        if space.d <= min(space.n, NEWTON_FEATURES):
            return solve_tall(problem, v if warm else None)
        if is_sparse(space.X):
            return coordinate_descent(problem, v)
    elif len(v) > SMALL and space.rank <= min(LOW_RANK, space.n / 8):
        Z, missed = nystrom(space, 2 * space.rank, affine=False)
        if (missed <= MISSED * space.diagonal).all():
            return solve_tall(replace(problem, space=Features(Z)), v if warm else None)
    stiff = is_stiff(problem, v)
    if stiff and (proposal := solve_stiff(problem)):
        return proposal
    return decompose(problem, v, warm, may_factorise=not stiff)
