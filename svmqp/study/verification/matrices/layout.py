"""A hand-written QP in our variables, so that its matrices can be set beside ours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from svmqp.auditing.diagnosis.settings import conventions_for_C
from svmqp.auditing.evidence import Cause
from svmqp.core.arrays import Floats, Ints, dense, largest
from svmqp.core.qp import QuadraticProgram
from svmqp.formulations.regressor import Regressor

#: Entries agree to this share of the largest. That allows for float32, or a ridge of 1e-8.
SAME = 1e-6
#: Factors that have a name.
FACTORS = {0.5: "half of", 2.0: "twice"}


class Place(NamedTuple):
    """One of our variables, which is ``scale * x[columns]``."""

    columns: Ints
    scale: Floats


@dataclass(frozen=True, eq=False)
class Layout:
    """Dense matrices, with our variables first and the program's others after them."""

    P: Floats
    q: Floats
    G: Floats
    h: Floats
    A: Floats
    b: Floats


def probe(n: int) -> Floats:
    """A point with no pattern, on which two different formulas are not likely to agree."""
    return np.random.default_rng(0).uniform(1, 2, n)


def evaluated(read: Callable[[Floats], Any], x: Floats) -> Floats:
    """The user's function, which may work only at the optimum. NaN if it does not work here."""
    try:
        return np.ravel(read(x)).astype(np.float64)
    except Exception:
        return np.full(1, np.nan)


def place_of(read: Callable[[Floats], Any], n: int) -> Place | None:
    """The place, if the function only picks entries of x and scales them."""
    x = probe(n)
    scale, numbers, values = (evaluated(read, v) for v in (np.ones(n), np.arange(1.0 * n), x))
    if not scale.shape == numbers.shape == values.shape or not scale.all():
        return None
    if not np.isin(columns := np.round(numbers / scale), np.arange(n)).all():
        return None
    place = Place(columns.astype(np.intp), scale)
    return place if same(values, scale * x[place.columns]) else None


def arranged(qp: QuadraticProgram, places: Sequence[Place]) -> Layout | None:
    """None if two places share a variable."""
    ours = np.concatenate([place.columns for place in places])
    if len(set(ours)) < len(ours):
        return None
    others = np.setdiff1d(np.arange(len(qp.q)), ours)
    order = np.append(ours, others)
    scale = np.concatenate([*(place.scale for place in places), np.ones(len(others))])
    G, A = (dense(M)[:, order] / scale for M in (qp.G, qp.A))
    P, telling = dense(qp.P)[np.ix_(order, order)], G.any(axis=1) | (qp.h < 0)
    written = Layout(
        P / np.outer(scale, scale), qp.q[order] / scale, G[telling], qp.h[telling], A, qp.b
    )
    return _substituted(written, len(ours))


def _substituted(qp: Layout, ours: int) -> Layout:
    """Without the variables that only stand for an expression, as CVXPY's do in a square."""
    defined = ~qp.G.any(axis=0) & (np.count_nonzero(qp.A, axis=0) == 1)
    defined[:ours] = False
    rows = qp.A[:, defined].any(axis=1)
    if not 0 < rows.sum() == defined.sum():
        return qp
    # x = Tz + origin, where z holds the variables that are kept.
    T, origin = np.eye(len(qp.q))[:, ~defined], np.zeros(len(qp.q))
    inverse = scipy.linalg.inv(qp.A[np.ix_(rows, defined)])
    T[defined], origin[defined] = -inverse @ qp.A[np.ix_(rows, ~defined)], inverse @ qp.b[rows]
    q, A = (qp.q + qp.P @ origin) @ T, qp.A[np.ix_(~rows, ~defined)]
    return Layout(T.T @ qp.P @ T, q, qp.G[:, ~defined], qp.h, A, qp.b[~rows])


def bounds(G: Floats, h: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest value of each variable, from rows with one entry each."""
    rows, columns = np.nonzero(G)
    entries, (low, high) = G[rows, columns], np.full((2, G.shape[1]), [[-np.inf], [np.inf]])
    np.maximum.at(low, columns[entries < 0], (h[rows] / entries)[entries < 0])
    np.minimum.at(high, columns[entries > 0], (h[rows] / entries)[entries > 0])
    return low, high


def same(theirs: Any, ours: Any) -> bool:
    sizes = np.abs(np.ravel(ours))
    return np.allclose(theirs, ours, rtol=0, atol=SAME * largest(sizes[np.isfinite(sizes)]))


def factor(theirs: Floats, ours: Floats) -> float | None:
    """The c other than 0 with theirs = c·ours, if there is one."""
    if not ours.any():
        return None if theirs.any() else 1.0
    c = float(np.vdot(theirs, ours) / np.vdot(ours, ours))
    return c if c and same(theirs, c * ours) else None


def times(c: float) -> str:
    """Completes "P is ... ours"."""
    return next((words for x, words in FACTORS.items() if same(c, x)), f"{c:.4g} times")


def other_C(problem: Any, c: float, what: str) -> Cause:
    """``what`` is c times the problem's C."""
    found = c * problem.C
    names = (f", which is {name}" for name, C, _ in conventions_for_C(problem) if same(found, C))
    return Cause("C_scale", f"{what} is {found:.6g}{next(names, '')}, where C is {problem.C:.6g}.")


def other_labels(problem: Any) -> dict[Cause, Floats]:
    """What is apt to stand where the signs belong, for each constraint."""
    signs = problem.sides.ravel()
    if isinstance(problem, Regressor):
        return {}
    found = {Cause("labels_0_1", "The labels are 0 and 1, and must be −1 and +1."): (signs + 1) / 2}
    if problem.y.dtype.kind in "iuf" and not same(np.abs(problem.y), 1.0):
        words = "The labels are left as {:g} and {:g}, and must be −1 and +1."
        found[Cause("labels_as_given", words.format(*problem.classes))] = problem.y * 1.0
    return found
