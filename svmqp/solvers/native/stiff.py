"""Problems in which C·K is so large that they are nearly linear programs.

Raw features under a polynomial kernel are the usual case. Multipliers must then grow by many
powers of ten along directions that barely change f, and methods that move a few at a time crawl.
An interior point on Cholesky's factor of K takes some twenty steps at any scale.
"""

import math

import numpy as np

from svmqp.core.arrays import Floats, median, norm
from svmqp.core.canonical import Canonical, Proposal
from svmqp.kernels.features import Features
from svmqp.solvers.native.interior import interior_point
from svmqp.solvers.spaces.low_rank import cholesky_features

#: A problem is stiff once the terms of a typical f are this many times f itself.
STIFF = 1e9
#: The same, if other methods have left a row a whole unit from its place.
STIFF_IF_STUCK = 1e6
#: Multiplications allowed for one step, which takes rows × rank².
WORK = 1e10


def is_stiff(problem: Canonical, v: Floats, *, stuck: bool = False) -> bool:
    """Whether the multipliers have grown that large, or have already called for high precision."""
    box, space = problem.box, problem.space
    # A hard margin's multipliers may have no end, and those of a ν classifier have a fixed sum.
    if not (box.t.any() and np.isfinite(box.cap).all()):
        return False
    if isinstance(space, Features) and space.low is not None:
        return True
    terms = median(space.reach[problem.rows]) * norm(space.reach * problem.coef(v))
    return terms > (STIFF_IF_STUCK if stuck else STIFF) * problem.unit()


def solve_stiff(problem: Canonical) -> Proposal | None:
    """None if the kernel matrix has too high a rank."""
    box, space, rank = problem.box, problem.space, math.isqrt(int(WORK / problem.space.n))
    Z = space.X if isinstance(space, Features) else cholesky_features(space, rank)
    if Z is None:
        return None
    none = np.zeros(Z.shape[1])
    centre = (box.lo + box.hi) / 2
    v, w, _, steps = interior_point(
        box, Z[problem.rows], none, (centre, none), problem.natural_size(), problem.unit()
    )
    return Proposal(v, Z @ w, steps)
