"""The fresh pass over the rows that the certificate pays for, for each kind of kernel.

No value, sum or size here comes from a solver's space. The exception is the Gram matrix of a
user's kernel, which is computed once, checked and made read-only before any solver sees it.
"""

from dataclasses import dataclass

import numpy as np

from svmqp.core.arrays import Floats, Ints, Matrix, largest, norm, shifted, take_rows
from svmqp.core.duplicates import first_equal_rows
from svmqp.core.evaluation import Convexity, Evaluation, Evaluator, Normals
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
    """f from w, which has an entry for each column in use."""

    X: Matrix
    movable: bool

    def __call__(self, u: Floats, w: Floats | None) -> Evaluation:
        rows = self._rows()
        implied = rows.combine(u)
        w = implied if w is None else w
        normal = rows.widen(w)
        return Evaluation(
            LinearExpansion(normal, rows.widen(rows.shift), 0.0),
            *rows.values_and_terms(w),
            intercept=-float(w @ rows.shift),
            normals=Normals(w, implied, rows.column_terms(u)),
            w=normal,
        )

    def diagonal(self) -> Floats:
        return self._rows().diagonal

    def _rows(self) -> LinearFeatures:
        return LinearFeatures(self.X, movable=self.movable, bias=0.0)


@dataclass(frozen=True, eq=False)
class FormulaEvaluator(Evaluator):
    """f for a Gaussian or polynomial kernel, on the rows X less ``shift``."""

    X: Matrix
    #: Its constant is 0, or else −1 where Σu = 0, which changes no f.
    tiling: Tiling
    shift: Floats

    def __call__(self, u: Floats, w: Floats | None) -> Evaluation:
        X, support = shifted(self.X, self.shift), mixed(u.nonzero()[0])
        vectors, coef = take_rows(X, support), u[support]
        if len(support) > SHORT_SUM:  # copies of a row then cost one kernel value
            merged = np.bincount(first_equal_rows(vectors), coef).astype(np.float64)
            vectors, coef = take_rows(vectors, merged.nonzero()[0]), merged[merged != 0]
        reach = self.tiling.reach(X)
        return Evaluation(
            KernelExpansion(self.tiling, vectors, coef, self.shift),
            values=self.tiling.apply(vectors, coef, X),
            terms=reach * norm(reach * u),
        )

    def diagonal(self) -> Floats:
        return self.tiling.reach(shifted(self.X, self.shift)) ** 2


@dataclass(frozen=True, eq=False)
class GramEvaluator(Evaluator):
    """f for a kernel that is known only by its values."""

    X: Matrix
    #: The kernel whose convexity matters, which has a constant if b is penalised.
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
        function = (
            LinearExpansion(u, np.zeros(0), 0.0)
            if type(self._plain.kernel) is Precomputed
            else KernelExpansion(self._plain, self.X[support], u[support], np.zeros(0))
        )
        return Evaluation(function, values, np.sqrt(squares))

    @property
    def _plain(self) -> Tiling:
        return Tiling(self.tiling.kernel)

    def diagonal(self) -> Floats:
        if self.K is not None:
            return np.abs(self.K.diagonal())
        pages = (self.X[page] for page in chunks(self.X.shape[0], SHORT_SUM))
        return np.concatenate([np.abs(self._plain.block(A, A).diagonal()) for A in pages])

    def _rows(self, rows: Ints) -> Floats:
        return self._plain.block(self.X[rows], self.X) if self.K is None else self.K[rows]

    def require_convex(self, u: Floats, unit: float) -> None:
        if self.convexity == "tested":
            convexity.require_fine_enough(self.negative, largest(u), unit)
            return
        on_support = convexity.check_rows(self.tiling, self.X, u.nonzero()[0], self.affine)
        convexity.require_negligible(
            convexity.most_negative([self.negative, on_support]), largest(u), unit
        )
