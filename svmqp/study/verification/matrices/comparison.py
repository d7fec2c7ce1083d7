"""Tell whether a program is a primal or a dual, and compare it with ours."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from svmqp.auditing.evidence import Cause
from svmqp.core.arrays import Floats, dense
from svmqp.core.qp import QuadraticProgram
from svmqp.formulations.epsilon_svr import EpsilonSVR
from svmqp.formulations.maximal_margin import MaximalMargin
from svmqp.formulations.penalized_primal import SoftMargin
from svmqp.formulations.regressor import Regressor
from svmqp.study.verification.matrices import dual, primal
from svmqp.study.verification.matrices.layout import (
    Place,
    arranged,
    evaluated,
    place_of,
    probe,
    same,
)

#: The comparison is dense, so it is left out for a program with more variables or rows.
MOST_VARIABLES, MOST_ROWS = 2500, 10_000

SIGNED = Cause(
    "signed_alpha",
    "The matrices are right, but α and y·α are confused: alpha takes α ≥ 0, and dual_coef y·α.",
)

Readers = Mapping[str, Callable[[Floats], Any]]


def differences(problem: Any, qp: QuadraticProgram, readers: Readers) -> tuple[Cause, ...]:
    """Each way in which the matrices differ from ours. ``readers`` give w, α and so on from x.

    A multiple of the objective is no difference, nor is the order or the scale of the variables
    or the rows. Nothing is said of a program whose layout is not recognised.
    """
    if not isinstance(problem, SoftMargin | MaximalMargin | EpsilonSVR):
        return ()
    if len(qp.q) > MOST_VARIABLES or len(qp.h) + len(qp.b) > MOST_ROWS:
        return ()
    with np.errstate(all="ignore"):
        causes: dict[str, Cause] = {}
        for cause in _compared(problem, qp, readers):
            causes.setdefault(cause.name, cause)
    return tuple(causes.values())


def _compared(problem: Any, qp: QuadraticProgram, readers: Readers) -> Iterable[Cause]:
    places = {name: place_of(read, len(qp.q)) for name, read in readers.items()}
    if alpha := _multipliers(problem, places, readers, len(qp.q)):
        return _as_dual(problem, qp, alpha)
    if (w := places.get("w")) and len(w.columns) == problem.X.shape[1]:
        if "b" not in places:
            causes = _as_primal(problem, qp, w, _unnamed_b(problem, qp, w))
            return [cause for cause in causes if cause.name != "b_sign"]  # as b is not read
        if b := places["b"]:
            return _as_primal(problem, qp, w, b)
    return ()


def _as_dual(problem: Any, qp: QuadraticProgram, alpha: list[Place]) -> Iterable[Cause]:
    layout = arranged(qp, alpha)
    if not layout or len(layout.q) != problem.sides.size:
        return ()
    causes = list(dual.differences(problem, layout))
    if causes and not isinstance(problem, Regressor):
        signed = arranged(qp, [Place(alpha[0].columns, alpha[0].scale * problem.sides[0])])
        if signed and not list(dual.differences(problem, signed)):
            return [SIGNED]
    return causes


def _as_primal(problem: Any, qp: QuadraticProgram, w: Place, b: Place | None) -> Iterable[Cause]:
    layout = arranged(qp, [w, b] if b else [w])
    return primal.differences(problem, layout, has_b=b is not None) if layout else ()


def _unnamed_b(problem: Any, qp: QuadraticProgram, w: Place) -> Place | None:
    """The one other variable that has no price and is in more rows than a slack would be."""
    rows = np.count_nonzero(dense(qp.G), axis=0)
    found = np.setdiff1d(np.flatnonzero((rows > len(problem.sides) + 1) & (qp.q == 0)), w.columns)
    return Place(found, np.ones(1)) if len(found) == 1 else None


def _multipliers(
    problem: Any, places: Mapping[str, Place | None], readers: Readers, size: int
) -> list[Place]:
    """Where α is, and then α*. Empty if they are not among the variables."""
    names, signs = ("alpha", "alpha_star")[: len(problem.sides)], problem.sides[0]
    found = [place for name in names if (place := places.get(name))]
    if [len(place.columns) for place in found] == [problem.n] * len(names):
        return found
    if len(names) == 1 and (u := places.get("dual_coef")) and len(u.columns) == problem.n:
        return [Place(u.columns, u.scale * signs)]
    if "w" in readers and size == problem.sides.size:  # perhaps w is summed from x = α
        w, x = evaluated(readers["w"], probe(size)), probe(size).reshape(problem.sides.shape)
        if len(w) == problem.X.shape[1] and same(w, (problem.sides * x).sum(axis=0) @ problem.X):
            return [Place(np.arange(size), np.ones(size))]
    return []
