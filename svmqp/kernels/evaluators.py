"""The fresh pass over the rows that the certificate pays for, for each kind of kernel.

No value, sum or size here comes from a solver's space. The exception is the Gram matrix of a
user's kernel, which is computed once, checked and made read-only before any solver sees it.
"""

import math
from dataclasses import dataclass

import numpy as np

from svmqp.core.arrays import Floats, Ints, Matrix, largest, norm, shifted, squared_norms, take_rows
from svmqp.core.duplicates import first_equal_rows
from svmqp.core.evaluation import Convexity, Evaluation, Evaluator, Normals
from svmqp.core.extended import exact_parts
from svmqp.core.monitor import checkpoint
from svmqp.core.threads import chunks
from svmqp.kernels import convexity
from svmqp.kernels.features import LinearExpansion, LinearFeatures
from svmqp.kernels.functions import Precomputed
from svmqp.kernels.products import SHORT_SUM, mixed
from svmqp.kernels.tiling import KernelExpansion, Tiling

#: Kernel values that are held at a time.
PAGE = 2**21


@dataclass(frozen=True, eq=False)
class LinearEvaluator(Evaluator):
    """f from w, which has an entry for each column in use and then one for the constant."""

    X: Matrix
    movable: bool
    bias: float

    def __call__(self, u: Floats, w: Floats | None) -> Evaluation:
        rows = LinearFeatures(self.X, movable=self.movable, bias=0.0)
        implied, column_terms = rows.combine(u), rows.column_terms(u)
        if self.bias:
            implied = np.append(implied, self.bias * math.fsum(exact_parts(u)))
            column_terms = np.append(column_terms, self.bias * np.abs(u).sum())
        w = implied if w is None else w
        slopes, constant = w[: rows.d], self.bias * float(w[rows.d :].sum())
        normal = rows.widen(slopes)
        return Evaluation(
            LinearExpansion(normal, rows.widen(rows.shift), constant),
            values=rows.X @ slopes + constant,
            terms=rows.terms(u, slopes) + abs(constant),
            kernel_terms=rows.terms(u, None),
            intercept=constant - float(slopes @ rows.shift),
            normals=Normals(w, implied, column_terms),
            w=normal,
        )

    def diagonal(self) -> Floats:
        return squared_norms(self.X)


@dataclass(frozen=True, eq=False)
class FormulaEvaluator(Evaluator):
    """f for a Gaussian or polynomial kernel, on the rows X less ``shift``."""

    X: Matrix
    tiling: Tiling
    shift: Floats

    def __call__(self, u: Floats, w: Floats | None) -> Evaluation:
        X, support = shifted(self.X, self.shift), mixed(u.nonzero()[0])
        vectors, coef = take_rows(X, support), u[support]
        if len(support) > SHORT_SUM:  # copies of a row then cost one kernel value
            merged = np.bincount(first_equal_rows(vectors), coef).astype(np.float64)
            vectors, coef = take_rows(vectors, merged.nonzero()[0]), merged[merged != 0]
        reach = self.tiling.reach(X)
        terms = reach * norm(reach * u)
        return Evaluation(
            KernelExpansion(self.tiling, vectors, coef, self.shift),
            values=self.tiling.apply(vectors, coef, X),
            terms=terms,
            kernel_terms=terms,
            # A negative constant only moves the origin, where Σu = 0; a positive one is a feature.
            intercept=max(self.tiling.constant, 0.0) * float(u.sum()),
        )

    def diagonal(self) -> Floats:
        return self.tiling.reach(shifted(self.X, self.shift)) ** 2


@dataclass(frozen=True, eq=False)
class GramEvaluator(Evaluator):
    """f for a kernel that is known only by its values."""

    X: Matrix
    tiling: Tiling
    #: The precomputed matrix, or that of a user's kernel. Without one, values are computed anew.
    K: Floats | None
    #: The most negative curvature that was found, if it is beyond float64's rounding.
    negative: convexity.NegativeCurvature | None
    convexity: Convexity = "tested"
    affine: bool = True

    @property
    def kernel_shift(self) -> float:  # type: ignore[override]
        return -self.negative.curvature if self.negative and self.convexity == "tested" else 0.0

    def __call__(self, u: Floats, w: Floats | None) -> Evaluation:
        support, n = mixed(u.nonzero()[0]), len(u)
        values, squares = self.kernel_shift * u, np.zeros(n)
        for page in chunks(len(support), PAGE // n + 1):
            checkpoint()
            block, coef = self._rows(support[page]), u[support[page]]
            values += coef @ block
            squares += ((coef[:, None] * block) ** 2).sum(axis=0)
        intercept, terms = self.tiling.constant * float(u.sum()), np.sqrt(squares)
        function = (
            LinearExpansion(u, np.zeros(0), intercept)
            if type(self.tiling.kernel) is Precomputed
            else KernelExpansion(self.tiling, self.X[support], u[support], np.zeros(0))
        )
        return Evaluation(function, values, terms, terms, intercept)

    def diagonal(self) -> Floats:
        if self.K is not None:
            return np.abs(self.K.diagonal())
        pages = (self.X[page] for page in chunks(self.X.shape[0], SHORT_SUM))
        return np.concatenate([np.abs(self.tiling.block(A, A).diagonal()) for A in pages])

    def _rows(self, rows: Ints) -> Floats:
        if self.K is None:
            return self.tiling.block(self.X[rows], self.X)
        return self.K[rows] + self.tiling.constant

    def require_convex(self, u: Floats, unit: float) -> None:
        if self.convexity == "tested":
            convexity.require_fine_enough(self.negative, largest(u), unit)
            return
        on_support = convexity.check_rows(self.tiling, self.X, u.nonzero()[0], self.affine)
        convexity.require_negligible(
            convexity.most_negative([self.negative, on_support]), largest(u), unit
        )
