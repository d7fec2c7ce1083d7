"""Tall linear problems: smoothing finds the rows near the margin, an interior point sorts them."""

from dataclasses import replace

import numpy as np

from svmqp.core.arrays import Floats
from svmqp.core.canonical import Box, Canonical, Proposal
from svmqp.kernels.features import Features
from svmqp.solvers.native.interior import interior_point
from svmqp.solvers.native.smoothing import Smoothed, smoothed_newton

#: A start is used if its worst violation is below this share of the widest band.
WARM = 0.1
#: Where multipliers have no cap, smoothing takes this many natural ones as their size.
SURROGATE_C = 100.0
MAX_ROUNDS = 12
#: Rows near the margin that are taken in for good measure.
NEIGHBOURS = 50
#: A held variable's violation, as a share of the decision values' spread, that is left over.
LEFT_OVER = 1e-6


def _bounded(box: Box, cap: float) -> Box:
    """The box with a hard margin's infinite bounds made finite, so that it has an optimum."""
    if np.isfinite(box.cap).all() or box.D.any():
        return box
    return replace(box, lo=np.maximum(box.lo, -cap), hi=np.minimum(box.hi, cap))


def _smooth(problem: Canonical, space: Features, start: Floats | None) -> Smoothed:
    """Smoothed Newton, from a band that holds every row, or every one that the start misplaces."""
    box, width, guess = problem.box, 4 * problem.unit(), None
    if not box.t.any():  # the ν forms set their own scale, through the multipliers' sum
        own = float(np.abs(box.totals).sum() * np.mean(space.diagonal)) / len(box) ** 0.5
        width = 4 * own or width  # there is no scale if all targets or all features are 0
    if start is not None:
        w = problem.coef(start) @ space.X
        r = problem.residual(start, space.X @ w)
        b = box.intercepts(start, r)
        r -= box.spread(b)
        error, count = float(box.violation(start, r).max()), min(2 * space.d, len(r) - 1)
        if error < WARM * width:
            width, guess = max(error, 4 * np.partition(np.abs(r), count)[count]), (w, b)
    size = SURROGATE_C * problem.natural_size()
    rows = None if problem.direct else problem.rows
    return smoothed_newton(space.X, rows, _bounded(box, size), width, size, guess)


def solve_tall(problem: Canonical, start: Floats | None) -> Proposal:
    box, space = problem.box, problem.space
    assert isinstance(space, Features)
    rough = _smooth(problem, space, start)
    v, w, r, steps = box.rebalance(rough.v), rough.w, rough.r, rough.steps
    values = space.X @ w
    if box.D.any():
        return Proposal(v, values, steps)
    # The band, and about as many rows again from just outside it.
    inside = box.is_free(v)
    count = min(2 * int(np.count_nonzero(inside)) + NEIGHBOURS, len(box) - 1)
    inside |= np.abs(r) <= min(rough.width, np.partition(np.abs(r), count)[count])
    for _ in range(MAX_ROUNDS):
        for span in box.spans or [slice(0, len(box))]:  # the band may hold no row
            inside[span.start + np.argmin(np.abs(r[span]))] = True
        chosen = np.flatnonzero(inside)
        unit = problem.resolution(values)
        held = problem.coef(np.where(inside, 0.0, v)) @ space.X
        part, X = box.restrict(chosen, v), space.restrict(problem.rows[chosen]).X
        v[chosen], w, b, taken = interior_point(
            part, X, held, (v[chosen], w), problem.natural_size(), unit
        )
        values, steps = space.X @ w, steps + taken
        r = problem.residual(v, values) - box.spread(b)
        violation = np.where(inside, -np.inf, box.violation(v, r))
        wrong = np.count_nonzero(violation > LEFT_OVER * unit)
        if not wrong:
            break
        # Take in the violators and as many of their neighbours, but no more than double.
        count = min(2 * int(wrong) + NEIGHBOURS, 2 * len(chosen), len(box) - 1)
        inside[np.argpartition(-violation, count)[:count]] = True
    return Proposal(v, values, steps)
