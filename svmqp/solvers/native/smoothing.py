"""Newton's method on a smoothed loss, in d + 1 unknowns, with the smoothing narrowed in stages.

Across a band of width δ around the margin, each multiplier ramps from one bound to the other.
Only rows in the band have curvature. While it is wide, a sample of the rows does as well as all;
once it is narrow, the rows far from it sit out.
"""

from dataclasses import dataclass, replace

import numpy as np

from svmqp.core.arrays import Bools, Floats, Ints, Matrix, largest, norm, take_rows
from svmqp.core.canonical import Box
from svmqp.core.jit import jit
from svmqp.core.monitor import checkpoint
from svmqp.solvers.normal_equations import NormalEquations

NARROWING = 5.0
#: Narrowing stops at this share of the decision values' spread, where rounding has no say yet.
FINEST = 1e-4
#: It also stops when the band holds this many rows, and two a feature.
FEW = 150
MAX_STAGES = 30
MAX_STEPS = 12
#: A stage ends when a step moves the band's rows by less than this share of its width.
SETTLED = 0.1
#: Rows farther from the margin than this many old widths sit a stage out.
REACH = 1.0
#: Rows in the band that estimate w or the curvature well enough: so many, and so many a feature.
SAMPLE, SAMPLE_PER_FEATURE = 600, 12
#: A sample pays if it leaves out all but one row in this many.
LEAST_STRIDE = 3


@dataclass(frozen=True, eq=False)
class Smoothed:
    """The optimum of the narrowest stage."""

    v: Floats
    w: Floats
    #: t − f, per variable.
    r: Floats
    width: float
    steps: int


class _Stage:
    """Some variables, their rows of X, and ``held``, the part of w from all the others."""

    def __init__(self, X: Matrix, rows: Ints | None, box: Box, held: Floats, size: float) -> None:
        self.X, self.XT, self.rows, self.box, self.held = X, X.T, rows, box, held
        #: The multiplier that stands in for the infinite cap of a squared loss.
        self.size = size
        self.enough = SAMPLE + SAMPLE_PER_FEATURE * X.shape[1]

    def smooth(self, width: float) -> None:
        """Set the ramp v = clip(centre + θ·r)."""
        box = self.box
        if box.D[0]:
            self.theta, self.centre = 1 / np.maximum(box.D, width / self.size), np.zeros(len(box))
        else:
            self.theta, self.centre = box.cap * (1 / width), (box.lo + box.hi) / 2

    def ramp(self, r: Floats) -> Floats:
        return self.centre + self.theta * r

    def times(self, w: Floats, b: Floats) -> Floats:
        f = self.X @ w
        return np.asarray((f if self.rows is None else f[self.rows]) + self.box.spread(b))

    def combine(self, v: Floats) -> Floats:
        u = v if self.rows is None else np.bincount(self.rows, v, self.X.shape[0])
        return np.asarray(self.held + self.XT @ u)

    def features(self, chosen: Ints) -> Matrix:
        return take_rows(self.X, chosen if self.rows is None else self.rows[chosen])

    def curvature(self, band: Ints) -> NormalEquations:
        # A squared loss has no interior point to follow, so Newton's method must converge fully.
        stride = 1 if self.box.D[0] else max(1, len(band) // (2 * self.enough))
        band, slack, spans = band[::stride], float(self.theta[0]), self.box.spans
        if self.rows is None:
            theta = np.zeros(len(self.box))
            theta[band] = stride * self.theta[band]
            return NormalEquations(self.X, theta, spans, slack)
        spans = [slice(*band.searchsorted((span.start, span.stop))) for span in spans]
        return NormalEquations(self.features(band), stride * self.theta[band], spans, slack)

    def near(self, chosen: Ints, v: Floats) -> _Stage:
        """The chosen variables, with the others held at v."""
        others = v.copy()
        others[chosen] = 0.0
        return _Stage(
            self.features(chosen),
            None,
            self.box.restrict(chosen, v),
            self.combine(others),
            self.size,
        )

    def sample(self, stride: int) -> _Stage:
        """One variable in ``stride``, weighted to stand for those left out."""
        box, count = self.box, len(self.box) // stride
        chosen = np.arange(count) * stride + np.random.default_rng(0).integers(stride, size=count)
        part = box.restrict(chosen, np.zeros(len(box)))
        lo, hi, totals = part.lo * stride, part.hi * stride, box.totals
        if totals.any():  # keep them within reach
            totals = totals * stride * part.sums(part.cap) / box.sums(box.cap)
        part = replace(part, D=part.D / stride, lo=lo, hi=hi, totals=totals)
        return _Stage(self.features(chosen), None, part, self.held, self.size * stride)


def smoothed_newton(
    X: Matrix,
    rows: Ints | None,
    box: Box,
    width: float,
    size: float,
    start: tuple[Floats, Floats] | None,
) -> Smoothed:
    """Narrow the band from ``width`` until it is fine or holds few rows.

    ``size`` is that of a large multiplier, and ``start`` is w and b.
    """
    whole, steps = _Stage(X, rows, box, np.zeros(X.shape[1]), size), 0
    if start is None:
        w, b, width, steps = _on_samples(whole, width)
    else:
        w, b = start
    stage, r, band = whole, box.t - whole.times(w, b), None
    finest = FINEST * float(np.std(box.t - r))
    for _ in range(MAX_STAGES):
        stage.smooth(width)
        before = r
        w, b, r, taken = _minimise(stage, w, b, r, band, width)
        steps += taken
        moved = largest(r - before)
        if stage is not whole and moved > NARROWING * width / 2:
            # Rows that sat out may have reached the band.
            stage, r = whole, box.t - whole.times(w, b)
            stage.smooth(width)
        v = stage.box.clip(stage.ramp(r))
        band = stage.box.is_free(v)
        finest = finest or FINEST * float(np.std(stage.box.t - r))
        if box.D[0]:  # once a squared loss is its own smoothing, a stage only asks for accuracy
            done = moved <= finest and width <= size * float(box.D.min())
        else:
            done = taken == MAX_STEPS or width <= finest or int(band.sum()) <= FEW + 2 * len(w)
        if done:
            break
        close = np.flatnonzero(band | (np.abs(r) <= REACH * width))
        if 0 < 2 * len(close) < len(r) and all(band[span].any() for span in stage.box.spans):
            stage, r, band = stage.near(close, v), r[close], band[close]
        width /= NARROWING
    if stage is not whole:
        r = box.t - whole.times(w, b)
    whole.smooth(width)
    return Smoothed(box.clip(whole.ramp(r)), w, r, width, steps)


def _on_samples(whole: _Stage, width: float) -> tuple[Floats, Floats, float, int]:
    """The stages whose band is so crowded that a sample will do: w, b, the next width, steps."""
    box, crowd, steps = whole.box, len(whole.box), 0
    w, b = np.zeros(len(whole.held)), np.array([box.t[span].mean() for span in box.spans])
    while (stride := crowd // whole.enough) >= LEAST_STRIDE and steps < MAX_STAGES:
        stage = whole.sample(stride)
        stage.smooth(width)
        w, b, r, taken = _minimise(stage, w, b, stage.box.t - stage.times(w, b), None, width)
        steps, inside = steps + taken, int(np.count_nonzero(stage.box.is_free(stage.ramp(r))))
        if box.D[0] or inside < whole.enough / 4 or width <= FINEST * np.std(stage.box.t - r):
            break
        width, crowd = width / NARROWING, int(inside * stride / NARROWING)
    return w, b, width, steps


def _minimise(
    stage: _Stage, w: Floats, b: Floats, r: Floats, wider: Bools | None, width: float
) -> tuple[Floats, Floats, Floats, int]:
    """Newton steps with an exact line search. Returns w, b, r and their number.

    The first step keeps the wider stage's band, and so follows the optimum as the band narrows.
    """
    box = stage.box
    for step in range(1, MAX_STEPS + 1):  # noqa: B007
        ramp = stage.ramp(r)
        v = box.clip(ramp)
        inside = (v == ramp if wider is None else wider).nonzero()[0]
        v[inside], wider = ramp[inside], None
        dw, db = stage.curvature(inside).step(stage.combine(v) - w, box.totals - box.sums(v))
        df = stage.times(dw, db)
        slope = float((w - stage.held) @ dw + box.totals @ db)
        length = _line_search(ramp, stage.theta, box.lo, box.hi, df, slope, float(dw @ dw))
        w, b, r = w + length * dw, b + length * db, r - length * df
        checkpoint("smoothed Newton", width)
        # After a short step the band was wrong, unless the whole step was mere rounding.
        allowed = (SETTLED if length > 0.5 else FINEST) * width
        if norm(df[inside]) < allowed * len(inside) ** 0.5:
            break
    return w, b, r, step


@jit("V V V V V f f", "reassoc", "contract", "nsz")
def _line_search(
    ramp: Floats, theta: Floats, lo: Floats, hi: Floats, df: Floats, slope: float, curvature: float
) -> float:
    """The root of the objective's derivative, which is piecewise linear in the step length."""
    length, low, high = 1.0, 0.0, np.inf
    for _ in range(40):
        first, second = slope + length * curvature, curvature
        for i in range(len(df)):
            rate = theta[i] * df[i]
            x = ramp[i] - length * rate
            v = x if x > lo[i] else lo[i]
            v = v if v < hi[i] else hi[i]
            first -= v * df[i]
            second += rate * df[i] if v == x else 0.0
        if first < 0.0:
            low = length
        else:
            high = length
        guess = length - first / second
        if abs(guess - length) <= 0.01 * length:
            return guess
        if not low < guess < high:
            guess = 4.0 * length if high == np.inf else low + (high - low) / 3.0
        length = guess
    return low
