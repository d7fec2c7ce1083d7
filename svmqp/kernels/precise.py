"""Explicit features for a kernel, computed in high precision.

In float64, Ku loses a digit for each factor of ten in C·K. Cholesky's factor of K, found with
hundreds of bits and only then rounded, gives the same problem explicit features, and with them
w is an unknown of its own and nothing cancels.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core.arrays import Floats, Frozen, Matrix, dense, largest, squared_norms
from svmqp.core.duplicates import duplicate_groups
from svmqp.core.evaluation import Evaluation, Evaluator, Normals
from svmqp.core.extended import flint_precision
from svmqp.core.monitor import checkpoint
from svmqp.kernels.features import Features
from svmqp.kernels.functions import RBF, Kernel, Linear, is_positive_by_construction

BITS = 512
#: A row this close to the span of the pivots, relative to its squared length, is in it. Its
#: reciprocal times the working precision is still smaller than itself.
DEPENDENT = 2.0**-240
#: High-precision operations allowed, at about a quarter of a microsecond each.
WORK = 4e7
#: Interpreter overhead per row and pivot, in those operations.
ROW_WORK = 30


def _exact(values: Any) -> Any:
    from flint import arb

    return np.frompyfunc(arb, 1, 1)(values)


def _centres(balls: Any) -> Any:
    return np.frompyfunc(lambda ball: ball.mid(), 1, 1)(balls)


def _kernel(kernel: Any, A: Any, B: Any) -> Any:
    """k(a, b) for rows of exact numbers, paired as NumPy broadcasts them."""
    if type(kernel) is RBF:
        return np.exp(((A - B) * (A - B)).sum(axis=-1) * -kernel.gamma)
    return kernel.of_product((A * B).sum(axis=-1))


@dataclass(frozen=True, eq=False)
class PreciseExpansion(Frozen):
    """x ↦ Σ coefᵢ k(vectorsᵢ, x) + constant, with coefficients as (mantissa, exponent)."""

    kernel: Kernel
    vectors: Floats
    coef: list[tuple[int, int]]
    constant: tuple[int, int]
    #: Its square is added to the kernel. Only a stored estimator may have one.
    bias: float = 0.0

    def __call__(self, X: Matrix) -> Floats:
        from flint import arb

        with flint_precision(BITS):
            rows = _exact(dense(X))
            total = np.full(len(rows), arb(self.constant), dtype=object)
            for vector, coef in zip(_exact(self.vectors), self.coef, strict=True):
                total += (_kernel(self.kernel, rows, vector) + arb(self.bias) ** 2) * arb(coef)
            return total.astype(np.float64)


@dataclass(frozen=True, eq=False)
class _Factor:
    """The rows as coordinates along the pivots, measured from row ``origin`` if there is one."""

    L: Any
    pivots: list[int]
    origin: int | None

    def features(self, bias: float = 0.0) -> Features:
        """With one more, constant feature if there is a ``bias``."""
        L = np.column_stack([self.L, _exact(np.full(len(self.L), bias))]) if bias else self.L
        high = np.ascontiguousarray(L, dtype=np.float64)
        return Features(high, (L - _exact(high)).astype(np.float64))


@dataclass(frozen=True, eq=False)
class PreciseEvaluator(Evaluator):
    """f from w on the features, which are found anew in the same order of pivots."""

    X: Matrix
    kernel: Kernel
    movable: bool
    priority: Floats

    def factor(self, work: float = np.inf) -> _Factor | None:
        """Cholesky's factor of K, or None if it takes more ``work``."""
        kernel, (n, d) = self.kernel, self.X.shape
        weight = np.abs(self.priority) / (largest(self.priority) or 1.0) + 1e-8
        origin = int(np.argmax(weight)) if self.movable else None
        with flint_precision(BITS):
            rows = _exact(dense(self.X))
            base = rows[:, 0] * 0 if origin is None else _kernel(kernel, rows, rows[origin])
            corner = 0 if origin is None else base[origin]
            diagonal = _kernel(kernel, rows, rows)
            negligible = DEPENDENT * (diagonal + corner).astype(np.float64)
            remaining = diagonal - 2 * base + corner
            L, pivots = np.empty((n, 0), dtype=object), list[int]()
            while (open_rows := (left := remaining.astype(np.float64)) > negligible).any():
                checkpoint("raising the precision")
                if _work(n, d, len(pivots)) > work:
                    return None
                p = int(np.argmax(np.where(open_rows, left * weight, -1.0)))
                column = _kernel(kernel, rows, rows[p]) - base - base[p] + corner - L @ L[p]
                column = _centres(column / remaining[p].mid().sqrt())
                # Exact zeros keep rows that are dependent exactly so after rounding.
                column[column.astype(np.float64) ** 2 <= DEPENDENT * negligible] *= 0
                column[~open_rows] *= 0
                L = np.column_stack([L, column])
                remaining = _centres(remaining - column * column)
                pivots.append(p)
        return _Factor(L, pivots, origin)

    def __call__(self, u: Floats, w: Floats | None) -> Evaluation:
        factor = self.factor()
        assert factor is not None
        assert w is not None
        with flint_precision(BITS):
            rows, normal = factor.features(), None
            vectors, coef, constant = self._representer(factor, w)
            *parts, last = (
                (int(m), int(e)) for m, e in (c.mid().man_exp() for c in [*coef, constant])
            )
            intercept = float(constant)
            if type(self.kernel) is Linear:
                normal = np.asarray((_exact(vectors) * coef[:, None]).sum(axis=0), np.float64)
        return Evaluation(
            PreciseExpansion(self.kernel, vectors, parts, last),
            *rows.values_and_terms(w),
            intercept=intercept,
            normals=Normals(w, rows.combine(u), rows.column_terms(u)),
            w=normal,
        )

    def diagonal(self) -> Floats:
        if type(self.kernel) is RBF:
            return np.ones(self.X.shape[0])
        return np.asarray(self.kernel.of_product(squared_norms(self.X)))  # type: ignore[attr-defined]

    def _representer(self, factor: _Factor, w: Floats) -> tuple[Floats, Any, Any]:
        """Rows, their coefficients and a constant that give the same function as w."""
        L, coef = factor.L[factor.pivots], _exact(w)
        for k in reversed(range(len(w))):
            coef[k] = ((coef[k] - (L[k + 1 :, k] * coef[k + 1 :]).sum()) / L[k, k]).mid()
        if factor.origin is None:
            return dense(self.X[factor.pivots]), coef, _exact(0.0)
        vectors = dense(self.X[[*factor.pivots, factor.origin]])
        coef = np.append(coef, _exact(0.0) - coef.sum())
        exact = _exact(vectors)
        return vectors, coef, -(_kernel(self.kernel, exact, exact[-1]) * coef).sum()


def precise_features(
    X: Matrix, kernel: Kernel, priority: Floats, *, movable: bool, bias: float, work: float
) -> Features | None:
    """The precise space, or None for a user's kernel or a problem that takes more ``work``.

    Rows of high ``priority`` become pivots first. Their coordinates are then few and small,
    which keeps the terms of f small where the multipliers are large.
    """
    if not is_positive_by_construction(kernel):
        return None
    n, d = X.shape
    least_rank = min(n, d) if type(kernel) is not RBF else min(n, 100 * d)
    if _work(n, d, 0) <= work < _work(n, d, least_rank):
        least_rank = min(least_rank, int(duplicate_groups(X).max()) + 1)
    if _work(n, d, least_rank) > work:
        return None
    evaluator = PreciseEvaluator(X, kernel, movable, priority)
    if (factor := evaluator.factor(work)) is None:
        return None
    with flint_precision(BITS):
        space = factor.features(bias)
    space.evaluator = evaluator
    return space


def _work(n: int, d: int, rank: int) -> float:
    return n * (rank + 2) * (rank + 3 * d + ROW_WORK)
