"""A QP with its bounds apart from its other rows, so that they can be met exactly."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Bools, Floats, Ints, Sparse, is_sparse
from svmqp.core.qp import QPResult, QuadraticProgram
from svmqp.core.units import own_sizes, raised, units


@dataclass(frozen=True, eq=False)
class Boxed:
    """minimise ½xᵀPx + qᵀx with lo ≤ x ≤ hi and Mx ≤ right, or = where ``equal``.

    The rows' multipliers y add yᵀ(Mx − right) to the Lagrangian. The bounds take up the rest of
    its gradient.
    """

    #: A matrix, or for working sets an operator that gives its blocks.
    P: Any
    q: Floats
    M: Sparse
    right: Floats
    equal: Bools
    lo: Floats
    hi: Floats

    def gradient(self, x: Floats, y: Floats) -> Floats:
        return np.asarray(self.P @ x + self.q + self.M.T @ y)

    def scaled(self, near: tuple[Floats, Floats] | None = None) -> Scaled:
        """The same QP with every unit near 1, for points like ``near`` if one is known."""
        force, length, root = self._units if near is None else raised(*self._units, *near)
        energy, x_unit, length = (_power_of_two(x) for x in (root**2, root**2 / force, length))
        D = sp.diags_array(x_unit)
        P = D @ self.P @ D if is_sparse(self.P) else self.P * x_unit * x_unit[:, None]
        P /= energy
        M = sp.csr_array(sp.diags_array(1 / length) @ self.M @ D)
        q, bounds = self.q * x_unit / energy, (self.lo / x_unit, self.hi / x_unit)
        problem = Boxed(P, q, M, self.right / length, self.equal, *bounds)
        return Scaled(problem, x_unit, energy / length)

    @cached_property
    def _units(self) -> tuple[Floats, Floats, float]:
        return units(self.P.diagonal(), own_sizes(self.q), self.M.tocoo(), own_sizes(self.right))


@dataclass(frozen=True, eq=False)
class Scaled:
    """A QP in other units. They are powers of two, so nothing rounds on the way in or out."""

    problem: Boxed
    x_unit: Floats
    y_unit: Floats

    def enter(self, x: Floats, y: Floats) -> tuple[Boxed, Floats, Floats]:
        return self.problem, x / self.x_unit, y / self.y_unit

    def leave(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return x * self.x_unit, y * self.y_unit


def _power_of_two(x: Floats | float) -> Floats:
    return np.asarray(np.ldexp(1.0, np.frexp(x)[1] - 1))


@dataclass(frozen=True, eq=False)
class Bounds:
    """The rows of Gx ≤ h that have one entry, as the tightest bounds on each variable."""

    lo: Floats
    hi: Floats
    #: The row that gives each bound, or −1.
    lo_row: Ints
    hi_row: Ints
    #: Per row, its entry if it has just one, and otherwise 0.
    entry: Floats

    @staticmethod
    def of(G: Sparse, h: Floats) -> Bounds:
        """G is CSR, with no stored zeros."""
        rows, entry = np.flatnonzero(np.diff(G.indptr) == 1), np.zeros(len(h))
        entry[rows] = G.data[G.indptr[rows]]
        ends, owners = [], []
        for sign in (-1.0, 1.0):
            own = rows[sign * entry[rows] > 0]
            own = own[np.argsort(-sign * h[own] / entry[own], kind="stable")]  # the tightest last
            end, owner = np.full(G.shape[1], sign * np.inf), np.full(G.shape[1], -1)
            owner[G.indices[G.indptr[own]]] = own
            end[owner >= 0] = (h[owner[owner >= 0]] / entry[owner[owner >= 0]]) + 0.0
            ends.append(end)
            owners.append(owner)
        return Bounds(ends[0], ends[1], owners[0], owners[1], entry)

    def multipliers(self, x: Floats, gradient: Floats) -> Floats:
        """For each row of G, what it takes up of the gradient as a bound that x is on."""
        z = np.zeros(len(self.entry))
        for end, owner in ((self.lo, self.lo_row), (self.hi, self.hi_row)):
            on = (x == end) & (owner >= 0)
            z[owner[on]] = np.maximum(-gradient[on] / self.entry[owner[on]], 0.0)
        return z


class Split:
    """A QP as a boxed one, and the way back."""

    def __init__(self, qp: QuadraticProgram) -> None:
        G = sp.csr_array(qp.G, copy=True)
        G.eliminate_zeros()
        self.bounds = bounds = Bounds.of(G, qp.h)
        self.others = np.flatnonzero(bounds.entry == 0)
        M = sp.vstack([G[self.others], sp.csr_array(qp.A)], format="csr")
        equal = np.arange(M.shape[0]) >= len(self.others)
        right = np.append(qp.h[self.others], qp.b)
        self.boxed = Boxed(qp.P, qp.q, M, right, equal, bounds.lo, bounds.hi)

    def enter(self, result: QPResult) -> tuple[Floats, Floats]:
        return result.x, np.append(result.ineq_dual[self.others], result.eq_dual)

    def leave(self, x: Floats, y: Floats, gradient: Floats) -> QPResult:
        z = self.bounds.multipliers(x, gradient)
        z[self.others] = y[: len(self.others)]
        return QPResult(x, z, y[len(self.others) :])
