"""The margin variables that are solved for, and their factor, updated one variable at a time."""

import math

import numpy as np

from svmqp.core.arrays import EPS, Floats, Ints
from svmqp.core.canonical import Canonical
from svmqp.solvers.updating import Factor

#: A pivot below this share of its diagonal entry is rounding.
LEAST_PIVOT = 8 * EPS


class Basis:
    """Variables that are independent in feature space, with the factor of their block of K.

    Under Σv = 0 the kernel may be centred and raised by a constant without changing anything but
    b. That makes the block positive definite whenever its rows are affinely independent.
    """

    def __init__(self, problem: Canonical) -> None:
        used, self._rows = np.unique(problem.rows, return_inverse=True)
        self._K = K = problem.space.block(used, used)
        self.balanced = bool(problem.box.spans)
        if self.balanced:
            means = K.mean(axis=0)
            K -= means
            K -= (means - means.mean())[:, None]
            K += max(float(K.diagonal().mean()), 0.0) or 1.0
        #: Rounding in an entry of K is about EPS times the product of two of these.
        self.reach = np.maximum(problem.space.reach[used], np.sqrt(abs(K.diagonal())))[self._rows]
        self.members: Ints = np.zeros(0, dtype=np.intp)
        self._factor = Factor(np.eye(0))
        # The members' rows of K stay in the slots where they were put, so none is ever copied.
        self._store, self._slots = np.zeros((8, len(used))), self.members

    def __len__(self) -> int:
        return len(self.members)

    def column(self, j: int) -> Floats:
        """K's column for one variable."""
        return np.asarray(self._K[self._rows[j]][self._rows])

    def dot(self, v: Floats) -> Floats:
        """Kv, at a cost in proportion to v's non-zeros."""
        used = np.flatnonzero(v)
        return np.asarray((v[used] @ self._K[self._rows[used]])[self._rows])

    def terms(self, v: Floats) -> Floats:
        """The size of the terms summed in Kv."""
        sizes = self.reach * v
        return self.reach * math.sqrt(sizes @ sizes)

    def spread(self, values: Floats) -> Floats:
        """Kv for a v that has these values on the members, and is 0 elsewhere."""
        placed = np.empty(len(values))
        placed[self._slots] = values
        return np.asarray((placed @ self._store[: len(values)])[self._rows])

    def solve(self, force: Floats, total: float) -> tuple[Floats, float]:
        """v and b with Kv + b = force on the members and Σv = total; b = 0 without an equality."""
        if not len(self):
            return np.zeros(0), 0.0
        free, lift = self._factor.solve(force), self._factor.solve(np.ones(len(self)))
        b = float((free.sum() - total) / lift.sum()) if self.balanced else 0.0
        return free - b * lift, b

    def project(self, j: int) -> tuple[Floats, float]:
        """A new variable's row of the factor, and its squared distance from the members' span."""
        row = self._rows[j]
        above = self._factor.forward(self._K[row][self._rows[self.members]])
        return above, float(self._K[row, row] - above @ above)

    def leverage(self, above: Floats) -> float:
        """Σ|λ|, where λ combines the members into the projection that ``above`` describes."""
        return float(np.abs(self._factor.backward(above)).sum())

    def add(self, j: int, above: Floats, pivot: float) -> None:
        """Take in a variable. If it is all but dependent, the next step will drive another out."""
        m = len(self)
        self._factor.append(above, max(pivot, LEAST_PIVOT * self.reach[j] ** 2))
        if m == len(self._store):
            self._store = np.vstack([self._store, np.empty_like(self._store)])
        self._store[m] = self._K[self._rows[j]]
        self.members = np.concatenate([self.members, [j]])
        self._slots = np.concatenate([self._slots, [m]])

    def remove(self, j: int) -> None:
        kept, m = self.members != j, len(self) - 1
        k = int(kept.argmin())
        self._factor.drop(k)
        hole = self._slots[k]
        self._store[hole] = self._store[m]
        self._slots[self._slots == m] = hole
        self.members, self._slots = self.members[kept], self._slots[kept]
