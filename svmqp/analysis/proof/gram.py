"""The kernel matrix in integers over one denominator, with a bound on its error.

Part of the checker. The error is 0 but for the Gaussian and sigmoid kernels, whose values are
enclosed in ball arithmetic and then rounded to a multiple of 2^−bits.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse as sp
from flint import arb, fmpq, fmpz

from svmqp.analysis.proof.definite import is_semidefinite
from svmqp.analysis.proof.numbers import ProofError, Rational, rational, require
from svmqp.analysis.proof.statement import Statement
from svmqp.core.arrays import freeze
from svmqp.core.duplicates import duplicate_groups
from svmqp.core.extended import flint_precision
from svmqp.kernels.functions import (
    RBF,
    Linear,
    Polynomial,
    Precomputed,
    Sigmoid,
    is_built_in,
    is_positive_by_construction,
)

#: Balls are computed to this many more bits than are kept, so that each is narrower than a unit.
GUARD_BITS = 64
#: The finest precision that a proof may ask the checker for.
MAX_BITS = 4096
#: Constants to add to a conditionally positive K, as multiples of its largest entry, in search of
#: one that makes it positive. A smaller one gives tighter bounds on b.
LIFTS = (0, 2**8, 2**32)


def is_rational(kernel: Any) -> bool:
    """Whether a kernel's values at floats are rational. Raises if they cannot be known."""
    if not is_built_in(kernel):
        raise ProofError(
            f"The exact values of the kernel {kernel!r} are unknown, so nothing can be proven "
            "about it. To prove the optimum for its rounded values, pass them with Precomputed()."
        )
    return type(kernel) not in (RBF, Sigmoid)


def over_one_denominator(values: Iterable[Rational]) -> tuple[Any, Any]:
    """An array of integers, and the denominator that they share."""
    values = list(values)
    denominator = reduce(fmpz.lcm, {x.q for x in values}, fmpz(1))
    return np.array([x.p * (denominator // x.q) for x in values], dtype=object), denominator


class Gram:
    """K for a problem's rows, once it is known to make the problem convex.

    Attributes
    ----------
    error
        No entry is further than this from the true one.
    reach_squared
        A bound on ‖φ(x)‖² over the rows. Where the offsets fix Σu, K may be only conditionally
        positive, and this bounds ‖φ(x) − φ(x′)‖² instead.
    first : list of int
        For each row, the first row that equals it.
    covered : set of int
        The rows on which w determines f: all, unless K is indefinite on rows without weight.
    """

    def __init__(self, X: Any, kernel: Any, statement: Statement, bits: int) -> None:
        usable = bits == 0 if is_rational(kernel) else 0 < bits <= MAX_BITS
        require(usable, "its precision is not the kernel's")
        self.kernel, self.bits, self.constant = kernel, bits, statement.bias**2
        self.error = fmpq(2, 2**bits) if bits else fmpq(0)
        self.n, self.d = X.shape
        groups = duplicate_groups(X)
        self.first: list[int] = np.unique(groups, return_index=True)[1][groups].tolist()
        self._read(sp.csr_array(X))
        self._columns: dict[int, Any] = {}
        self.covered = set(range(self.n))
        if is_positive_by_construction(kernel):
            diagonal, self.denominator = self._of_products(self._norms, self._norms)
            self.reach_squared = fmpq(diagonal.max(), self.denominator) + self.error + self.constant
        else:
            self.denominator = self._of_products(self._norms[:0], 0)[1]
            self._require_convex(statement)

    def _read(self, X: Any) -> None:
        """Keep X's non-zeros, times ``scale``, by row and by feature."""
        data, self.scale = over_one_denominator(map(rational, X.data.tolist()))
        spans = list(zip(X.indptr[:-1], X.indptr[1:], strict=True))
        self._rows = [dict(zip(X.indices[a:b].tolist(), data[a:b], strict=True)) for a, b in spans]
        self._norms = np.array([fmpz(0) + data[a:b] @ data[a:b] for a, b in spans], dtype=object)
        order = np.argsort(X.indices, kind="stable")
        features, starts = np.unique(X.indices[order], return_index=True)
        owners = np.repeat(np.arange(self.n), np.diff(X.indptr))
        parts = zip(features.tolist(), np.split(order, starts)[1:], strict=True)
        self._features = {j: (owners[part], data[part]) for j, part in parts}

    def _products(self, vector: dict[int, Any]) -> Any:
        """Each row's inner product with a sparse vector."""
        products = np.full(self.n, fmpz(0), dtype=object)
        for j, x in vector.items():
            rows, values = self._features[j]
            products[rows] += values * x
        return products

    def _of_products(self, products: Any, norm: Any) -> tuple[Any, Any]:
        """Kernel values, and their denominator, from inner products with a row of that norm²."""
        kernel, unit = self.kernel, self.scale**2
        if type(kernel) in (Linear, Precomputed):
            return products, unit if type(kernel) is Linear else self.scale
        gamma = rational(kernel.gamma) / unit
        if type(kernel) is RBF:
            return self._rounded(arb.exp, (2 * products - self._norms - norm) * gamma.p, gamma.q)
        (slope, constant), below = over_one_denominator([gamma, rational(kernel.coef0)])
        if type(kernel) is Polynomial:
            return (products * slope + constant) ** kernel.degree, below**kernel.degree
        return self._rounded(arb.tanh, products * slope + constant, below)

    def _rounded(self, function: Any, arguments: Any, below: Any) -> tuple[Any, Any]:
        """``function(arguments / below)`` in units of 2^−bits, each wrong by less than two."""
        unit, values = fmpz(2) ** self.bits, []
        with flint_precision(self.bits + GUARD_BITS):
            for argument in arguments:
                ball = function(arb(argument) / below) * unit
                values.append(ball.mid().floor().unique_fmpz())
                require(abs(ball - values[-1]) < 2, "a kernel value is not accurate enough")
        return np.array(values, dtype=object), unit

    def column(self, row: int) -> Any:
        """The numerators of a column of K, without the constant of a penalised intercept."""
        row = self.first[row]
        if row not in self._columns:
            vector = {row: 1} if type(self.kernel) is Precomputed else self._rows[row]
            products = self._products({j: x for j, x in vector.items() if j in self._features})
            self._columns[row] = freeze(self._of_products(products, self._norms[row])[0])
        return self._columns[row]

    def block(self, rows: Sequence[int]) -> Any:
        """The same for a square block."""
        return np.array([self.column(row)[list(rows)] for row in rows], dtype=object)

    def _combine(self, numerators: Any) -> dict[int, Any]:
        return {j: values @ numerators[rows] for j, (rows, values) in self._features.items()}

    def normal(self, u: Sequence[Rational]) -> list[Rational]:
        """Xᵀu, which is w for the linear kernel."""
        numerators, below = over_one_denominator(u)
        w = self._combine(numerators)
        return [fmpq(w.get(j, 0), below * self.scale) for j in range(self.d)]

    def times(self, u: Sequence[Rational]) -> list[Rational]:
        """Ku, each entry to within ``error``·Σ|u|."""
        numerators, below = over_one_denominator(u)
        if type(self.kernel) is Linear:
            values = self._products(self._combine(numerators))
        else:
            terms = (self.column(row) * x for row, x in enumerate(numerators) if x)
            values = sum(terms, np.zeros(self.n, dtype=object))
        constant = self.constant * fmpq(numerators.sum(), below)
        return [fmpq(value, below * self.denominator) + constant for value in values]

    def exceeds(
        self, rows: Iterable[int], least: int = 0, *, affine: bool = False, lift: int = 0
    ) -> bool:
        """Whether the true uᵀKu ≥ uᵀu·least/denominator on the distinct rows among these.

        With ``affine``, only for Σu = 0. ``lift``/denominator is first added to every entry.
        """
        K = self.block(sorted({self.first[row] for row in rows})) + lift
        require((K == K.T).all(), "the kernel matrix is not symmetric")
        # The error, as a matrix, has a norm of at most its order times its largest entry.
        K[np.diag_indices(len(K))] -= least + len(K) * (self.error * self.denominator).p
        return is_semidefinite(K[1:, 1:] - K[1:, :1] - K[:1, 1:] + K[0, 0] if affine else K)

    def radius_squared(self) -> Rational | None:
        """A bound on ‖φ(x)‖² where Σu is fixed, or None if no such φ is found.

        A constant added to K then changes no difference of two w's, so any that makes K positive
        supplies φ. There may be none: −‖x − x′‖² lets b change while w stays the same.
        """
        if is_positive_by_construction(self.kernel):
            return self.reach_squared
        for lift in (factor * self._largest() for factor in LIFTS):
            if self.exceeds(self.covered, lift=lift):
                return fmpq(self._largest() + lift, self.denominator) + self.error
        return None

    def _largest(self) -> Any:
        """The largest numerator in K, in magnitude."""
        return max(np.abs(self.column(row)).max() for row in range(self.n))

    def _require_convex(self, statement: Statement) -> None:
        affine = bool(statement.totals)
        if not self.exceeds(self.covered, affine=affine):
            self.covered = {c.row for c in statement.constraints if c.price}
            if len(self.covered) == self.n or not self.exceeds(self.covered, affine=affine):
                raise ProofError(
                    "The kernel matrix, taken exactly, could not be shown to be positive "
                    "semidefinite. Rounding usually makes a singular one indefinite. Name the "
                    "kernel instead of precomputing it, or add a little to the diagonal."
                )
        # Four times, because only differences φ(x) − φ(x′) need exist where Σu is fixed.
        largest = fmpq(self._largest(), self.denominator) + self.error
        self.reach_squared = 4 * largest + self.constant
