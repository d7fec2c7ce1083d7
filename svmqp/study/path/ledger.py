"""Check the knots a batch at a time, and keep only u, Σξ and ‖w‖² of each."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from svmqp.core.arrays import EPS, Floats
from svmqp.core.canonical import Canonical
from svmqp.core.monitor import checkpoint
from svmqp.core.space import Space
from svmqp.solvers.normal_equations import Stalled
from svmqp.study.path import checking
from svmqp.study.path.knots import Knot
from svmqp.study.path.roles import Event, changes

#: Knots whose decision values are computed in one product.
BATCH = 128

#: A knot that has passed, with its u and its Ku.
type Checked = tuple[Knot, Floats, Floats]


@dataclass(frozen=True, eq=False)
class Ledger:
    """The path as far as it has passed its checks. The arrays have a row for each knot."""

    C: Floats
    u: Floats
    budget: Floats
    norm_squared: Floats
    events: tuple[Event, ...]
    complete: bool
    #: Why the path ends short of its range, or None.
    failure: str | None


def checked(problem: Canonical, space: Space, knots: Iterator[Knot]) -> Iterator[Checked]:
    """Every knot up to the first that fails, which raises ``Stalled``.

    ``space`` is one that the tracer never saw.
    """
    products = checking.products(space)
    last: list[Knot] = []
    for new in _batches(knots):
        checkpoint()
        batch = last + new  # with the leg from the batch before
        C = np.array([knot.C for knot in batch])
        V = np.array([knot.v for knot in batch])
        R = np.array([knot.r for knot in batch])
        U = np.array([problem.coef(v) for v in V])
        values = products(U)
        errors = checking.errors(problem, C, V, R, values)
        for k in range(len(last), len(batch)):
            checking.require_small(errors[k], C[k])
            yield batch[k], U[k], values[k]
        last = batch[-1:]


def _batches(knots: Iterator[Knot]) -> Iterator[list[Knot]]:
    """If the tracer stalls, the knots that it did reach come before its error."""
    batch: list[Knot] = []
    try:
        for knot in knots:
            if len(batch) == BATCH:
                yield batch
                batch = []
            batch.append(knot)
    except Stalled:
        if batch:
            yield batch
        raise
    yield batch


def collect(problem: Canonical, passed: Iterator[Checked], from_zero: bool) -> Ledger:
    """``from_zero`` adds the knot at C = 0, for a path that starts on its first leg."""
    box, n = problem.box, problem.space.n
    rows: list[tuple[float, float, float]] = []  # C, Σξ and ‖w‖²
    coef = array("d")  # it grows in place, where stacking rows would hold them twice
    events: list[Event] = []
    before, complete, failure = None, False, None
    try:
        for knot, u, values in passed:
            # The slack comes from the traced residuals, which stay put exactly where f does.
            budget = float(np.maximum(box.lo * knot.r, box.hi * knot.r).sum())
            norm = max(float(u @ values), 0.0)
            if knot.still:
                _, budget, norm = rows[-1]
            if not rows and (np.abs(values) <= 64 * EPS * problem.space.terms(u, None)).all():
                norm = 0.0  # w is 0 but for rounding
            if not rows and from_zero:
                # On the first leg v is proportional to C, and the slack falls at the rate ‖w‖²/C².
                rows.append((0.0, budget + norm / knot.C, 0.0))
                coef.frombytes(np.zeros(n).tobytes())
            rows.append((knot.C, budget, norm))
            coef.frombytes(u.tobytes())
            if knot.roles is not None:
                if before is not None:
                    events += changes(problem, *before, knot.roles)
                before = float(knot.C), knot.roles
            complete = knot.endless
    except Stalled as stop:
        failure = str(stop)
    C, budgets, norms = np.reshape(rows, (-1, 3)).T.copy()
    U = np.frombuffer(coef).reshape(-1, n)
    return Ledger(C, U, np.minimum.accumulate(budgets), norms, tuple(events), complete, failure)
