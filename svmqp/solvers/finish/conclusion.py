"""Turn the optimal face's solution into an optimum with exact zeros and its range of intercepts."""

import numpy as np

from svmqp.core.arrays import EPS, Floats, largest
from svmqp.core.canonical import Canonical, Optimum
from svmqp.kernels.features import Features
from svmqp.solvers.finish.face import GRAM_ROUNDING, Face
from svmqp.solvers.finish.pivoting import nearest_bound


def conclude(
    problem: Canonical, v: Floats, w: Floats | None, values: Floats, face: Face
) -> Optimum:
    """Clear what is only rounding out of v and w, and find the optimal intercepts."""
    box, space = problem.box, problem.space
    free = box.is_free(v)
    for span in box.spans:
        # A lone free variable holds just the rounding of its sum, such as 0.1 + 0.2 − 0.3.
        if np.count_nonzero(free[span]) == 1:
            tied = box.room(v)[span] <= 2 * EPS * np.abs(v[span]).sum()
            v[span] = np.where(tied, nearest_bound(box, v)[span], v[span])
    if isinstance(space, Features) and w is not None and _is_rounding(problem, v, w, values, face):
        w, values = np.zeros_like(w), np.zeros_like(values)

    r = problem.residual(v, values)
    intervals, free = box.intervals(v, r), box.is_free(v)
    for ends, span in zip(intervals, box.spans, strict=True):
        if free[span].any():
            # The shortest free row has the least rounding in its f.
            ends[:] = r[span][
                np.argmin(np.where(free[span], space.reach[problem.rows[span]], np.inf))
            ]
        elif np.isfinite(ends).all() and ends[1] - ends[0] <= 64 * EPS * largest(
            [*ends, face.block.unit]
        ):
            ends[:] = ends.mean()
    return Optimum(v, w, values, intervals)


def _is_rounding(problem: Canonical, v: Floats, w: Floats, values: Floats, face: Face) -> bool:
    """Whether w is 0 but for rounding: its sum cancels, and f is flat to the face's accuracy."""
    assert isinstance(problem.space, Features)
    flat = 16 * GRAM_ROUNDING if face.w is None else 16 * EPS
    if problem.box.t.any() and largest(values[problem.rows]) > flat * problem.unit():
        return False
    terms = problem.space.column_terms(problem.coef(v))
    return bool(np.all(np.abs(w) <= 1024 * EPS * np.maximum(terms, EPS * largest(terms))))
