"""Check the knots a batch at a time, and keep only u, Σξ and ‖w‖² of each."""

from array import array
from collections.abc import Iterator

import numpy as np

from svmqp.core.arrays import EPS, Floats
from svmqp.core.canonical import Canonical
from svmqp.core.monitor import checkpoint
from svmqp.core.space import Space
from svmqp.solvers.normal_equations import Stalled
from svmqp.study.path import checking
from svmqp.study.path.knots import Knot
from svmqp.study.path.roles import Event, Roles, changes

#: Knots whose decision values are computed in one product.
BATCH = 128


class Ledger:
    """The path as far as it has passed its checks. ``space`` is one that the tracer never saw."""

    def __init__(self, problem: Canonical, space: Space, from_zero: bool) -> None:
        self._problem, self._products = problem, checking.products(space)
        self._from_zero = from_zero
        self.C: list[float] = []
        self.budget: list[float] = []
        self.norms: list[float] = []
        self.events: list[Event] = []
        self.complete = False
        self._u = array("d")  # it grows in place, where stacking rows would hold them twice
        self._last: list[Knot] = []
        self._roles: Roles | None = None
        self._roles_end = 0.0

    @property
    def u(self) -> Floats:
        return np.frombuffer(self._u).reshape(len(self.C), -1)

    def follow(self, knots: Iterator[Knot]) -> None:
        """Keep every knot up to the first that fails, which raises ``Stalled``."""
        batch: list[Knot] = []
        try:
            for knot in knots:
                batch.append(knot)
                if len(batch) == BATCH:
                    full, batch = batch, []
                    self._check(full)
        except Stalled:
            self._check(batch)
            raise
        self._check(batch)

    def _check(self, batch: list[Knot]) -> None:
        if not batch:
            return
        checkpoint()
        known, batch = len(self._last), self._last + batch  # with the leg from the batch before
        C, V, R = (np.array([getattr(knot, name) for knot in batch]) for name in ("C", "v", "r"))
        U = np.array([self._problem.coef(v) for v in V])
        values = self._products(U)
        errors = checking.errors(self._problem, C, V, R, values)
        for k in range(known, len(batch)):
            checking.require_small(errors[k], C[k])
            self._keep(batch[k], U[k], values[k])

    def _keep(self, knot: Knot, u: Floats, values: Floats) -> None:
        # The slack comes from the traced residuals, which stay put exactly where f does.
        box, space = self._problem.box, self._problem.space
        budget = float(np.maximum(box.lo * knot.r, box.hi * knot.r).sum())
        norm = max(float(u @ values), 0.0)
        if knot.still:
            budget, norm = self.budget[-1], self.norms[-1]
        if not self._last:
            if (np.abs(values) <= 64 * EPS * space.terms(u, None)).all():
                norm = 0.0  # w is 0 but for rounding
            if self._from_zero:
                # On the first leg v is proportional to C, and the slack falls at the rate ‖w‖²/C².
                self._append(0.0, np.zeros(len(u)), budget + norm / knot.C, 0.0)
        self._append(knot.C, u, budget, norm)
        if knot.roles is not None:
            if self._roles is not None:
                self.events += changes(self._problem, self._roles_end, self._roles, knot.roles)
            self._roles, self._roles_end = knot.roles, float(knot.C)
        self._last, self.complete = [knot], knot.endless

    def _append(self, C: float, u: Floats, budget: float, norm: float) -> None:
        self.C.append(float(C))
        self._u.frombytes(u.tobytes())
        self.budget.append(budget)
        self.norms.append(norm)
