"""Explicit features for a kernel, computed in high precision.

In float64, Ku loses a digit for each factor of ten in C·K. Cholesky's factor of K, found with
hundreds of bits and only then rounded, gives the same problem explicit features, and with them
w is an unknown of its own and nothing cancels.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core.arrays import Floats, Frozen, Matrix, dense, largest, squared_norms
from svmqp.core.evaluation import Evaluation, Evaluator, Normals
from svmqp.core.extended import flint_precision
from svmqp.core.monitor import checkpoint
from svmqp.core.threads import chunks
from svmqp.kernels.features import Features
from svmqp.kernels.functions import RBF, Kernel, Linear, is_positive_by_construction
from svmqp.kernels.precise_factor import BITS, PreciseFactor, PreciseRows, exact, precise_factor
from svmqp.kernels.rank import has_rank_above

#: High-precision operations allowed, at about 40 nanoseconds each.
WORK = 4.5e7
#: In those operations: the interpreter's work on an entry of the factor, a column's share in a
#: kernel value, and the conversion of an entry of X.
ENTRY_WORK, COLUMN_WORK, READ_WORK = 80, 0.5, 10
#: Entries of new rows that are held in high precision at a time.
PAGE = 2**17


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

        f = np.empty(X.shape[0])
        with flint_precision(BITS):
            coefs = [arb(coef) for coef in self.coef]
            constant = arb(self.constant) + arb(self.bias) ** 2 * sum(coefs)
            for page in chunks(len(f), PAGE // X.shape[1] + 1):
                rows, total = PreciseRows(self.kernel, X[page]), constant
                for vector, coef in zip(self.vectors, coefs, strict=True):
                    checkpoint()
                    total = rows.against(vector) * coef + total
                f[page] = total
        return f


@dataclass(frozen=True, eq=False)
class PreciseEvaluator(Evaluator):
    """f from w on the features, which are found anew in the same order of pivots."""

    X: Matrix
    kernel: Kernel
    movable: bool
    priority: Floats

    def factor(self, max_rank: float = math.inf) -> PreciseFactor | None:
        weight = np.abs(self.priority) / (largest(self.priority) or 1.0) + 1e-8
        origin = int(np.argmax(weight)) if self.movable else None
        with flint_precision(BITS):
            return precise_factor(PreciseRows(self.kernel, self.X), weight, origin, max_rank)

    def __call__(self, u: Floats, w: Floats | None) -> Evaluation:
        factor = self.factor()
        assert factor is not None
        assert w is not None
        with flint_precision(BITS):
            rows, normal = Features(factor.high, factor.low), None
            vectors, coef, constant = self._representer(factor, w)
            *parts, last = (
                (int(m), int(e)) for m, e in (c.mid().man_exp() for c in [*coef, constant])
            )
            intercept = float(constant)
            if type(self.kernel) is Linear:
                normal = np.asarray((exact(vectors) * coef[:, None]).sum(axis=0), np.float64)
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

    def _representer(self, factor: PreciseFactor, w: Floats) -> tuple[Floats, Any, Any]:
        """Rows, their coefficients and a constant that give the same function as w."""
        L, coef = factor.triangle, exact(w)
        for k in reversed(range(len(w))):
            coef[k] = ((coef[k] - (L[k + 1 :, k] * coef[k + 1 :]).sum()) / L[k, k]).mid()
        if factor.origin is None:
            return dense(self.X[factor.pivots]), coef, exact(0.0)
        vectors = dense(self.X[[*factor.pivots, factor.origin]])
        coef = np.append(coef, exact(0.0) - coef.sum())
        return vectors, coef, -(PreciseRows(self.kernel, vectors).against(vectors[-1]) * coef).sum()


def precise_features(
    X: Matrix, kernel: Kernel, priority: Floats, *, movable: bool, bias: float, work: float
) -> Features | None:
    """The precise space, or None for a user's kernel or a problem that takes more ``work``.

    Rows of high ``priority`` become pivots first. Their coordinates are then few and small,
    which keeps the terms of f small where the multipliers are large.
    """
    if not is_positive_by_construction(kernel):
        return None
    rank = _affordable_rank(X.shape[0], X.shape[1], work)
    dimensions = rank + 1 if movable else rank  # a free origin takes one
    if rank < 1 or has_rank_above(X, kernel, dimensions):
        return None
    evaluator = PreciseEvaluator(X, kernel, movable, priority)
    if (factor := evaluator.factor(rank)) is None:
        return None
    high, low = factor.high, factor.low
    if bias:  # one more, constant feature
        high, low = (np.column_stack([A, np.full(len(A), x)]) for A, x in ((high, bias), (low, 0)))
    space = Features(high, low)
    space.evaluator = evaluator
    return space


def _affordable_rank(n: int, d: int, work: float) -> int:
    """The r at which the work for each row, r(r + entry) + reading it, uses up all there is."""
    entry, left = ENTRY_WORK + COLUMN_WORK * d, max(work / n - READ_WORK * d, 0.0)
    return int((math.sqrt(entry**2 + 4 * left) - entry) / 2)
