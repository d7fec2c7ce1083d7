"""The space of explicit features, where w is an unknown of its own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import (
    Floats,
    Frozen,
    Ints,
    Matrix,
    Sparse,
    column_offsets,
    dense,
    is_sparse,
    shifted,
    squared_norms,
    take_rows,
    without_empty_columns,
)
from svmqp.core.duplicates import first_equal_rows
from svmqp.core.extended import accumulate
from svmqp.core.jit import jit
from svmqp.core.space import Space
from svmqp.core.threads import chunks, for_each
from svmqp.kernels.products import inner_products

#: Entries of X that a thread reads at a time.
PIECE = 2**19
#: Reading an entry from memory takes as long as this many operations of a matrix product.
READ_COST = 20.0
#: Entries up to which a few sparse rows are made dense.
SMALL_BLOCK = 2**15
#: Multiplications beyond which a product goes in tiles, so that it can be interrupted.
LONG_PRODUCT = 2e10
#: Equal rows are worth finding if more than this share of so many rows are repeats.
REPEATED, PROBE = 0.04, 500


@dataclass(frozen=True, eq=False)
class LinearExpansion(Frozen):
    """x ↦ w·(x − shift) + constant."""

    w: Floats
    shift: Floats
    constant: float
    #: The columns that w is for, if not all.
    columns: Ints | None = None

    def __call__(self, X: Matrix) -> Floats:
        X = X if self.columns is None else X[:, self.columns]
        return np.asarray(shifted(X, self.shift) @ self.w + self.constant)


class Features(Space):
    """K = XXᵀ. If X is a rounding of the true features, ``low`` holds what was rounded off."""

    def __init__(self, X: Matrix, low: Floats | None = None) -> None:
        self.X, self.low = X, low
        self.d: int = X.shape[1]

    @property
    def n(self) -> int:
        return int(self.X.shape[0])

    @cached_property
    def diagonal(self) -> Floats:  # type: ignore[override]
        return squared_norms(self.X)

    @cached_property
    def reach(self) -> Floats:  # type: ignore[override]
        return np.sqrt(self.diagonal)

    @cached_property
    def duplicates(self) -> Ints | None:
        if self.n < 4 * PROBE or self.low is not None:
            return None
        sample = first_equal_rows(take_rows(self.X, np.arange(PROBE) * (self.n // PROBE)))
        return first_equal_rows(self.X) if np.mean(sample != np.arange(PROBE)) > REPEATED else None

    @cached_property
    def _magnitudes(self) -> Sparse:
        """|X|, for sparse X."""
        X: Sparse = self.X
        return X if X.data.min(initial=0.0) >= 0 else abs(X)

    def block(self, rows: Ints, cols: Ints) -> Floats:
        A = take_rows(self.X, rows)
        if is_sparse(A) or len(rows) * len(cols) * self.d > LONG_PRODUCT:
            return inner_products(A, A if rows is cols else self.X[cols]).block(
                symmetric=rows is cols
            )
        return np.asarray(A @ (A if rows is cols else self.X[cols]).T)

    def dot(self, u: Floats, rows: Ints | None = None) -> Floats:
        return np.asarray((self.X if rows is None else take_rows(self.X, rows)) @ (u @ self.X))

    def restrict(self, rows: Ints) -> Features:
        X = take_rows(self.X, rows)
        # SciPy's overhead per call outweighs the arithmetic on a small block.
        X = dense(X) if len(rows) * self.d <= SMALL_BLOCK else X
        return Features(X, None if self.low is None else self.low[rows])

    def coordinates(self, rows: Ints) -> Matrix:
        return self.X[rows]

    def add_rows(self, total: Floats, u: Floats) -> Floats:
        """Add Xᵀu to a double-double total."""
        if self.low is not None:
            total[1] += u @ self.low
        return accumulate(total, self.X, u)

    def combine(self, u: Floats) -> Floats:
        return np.asarray(self.add_rows(np.zeros((2, self.d)), u).sum(axis=0))

    def values(self, u: Floats, w: Floats | None) -> Floats:
        return np.asarray(self.X @ (self.combine(u) if w is None else w))

    def terms(self, u: Floats, w: Floats | None) -> Floats:
        if w is None:
            return super().terms(u, w)
        return self.values_and_terms(w)[1]

    def values_and_terms(self, w: Floats) -> tuple[Floats, Floats]:
        """Xw and |X||w|."""
        if is_sparse(self.X):
            return self.X @ w, self._magnitudes @ abs(w)
        values, terms = np.empty((2, self.n))

        def fill(rows: slice) -> None:
            _products(self.X[rows], w, values[rows], terms[rows])

        for_each(fill, chunks(self.n, PIECE // max(self.d, 1) + 1), READ_COST * self.X.size)
        return values, terms

    def column_terms(self, u: Floats) -> Floats:
        """|X|ᵀ|u|, the size of the terms summed in :meth:`combine`."""
        return np.asarray(abs(u) @ self._magnitudes) if is_sparse(self.X) else _sizes(self.X, u)


@jit("M V Vout Vout", "reassoc", "contract")
def _products(X: Floats, w: Floats, values: Floats, terms: Floats) -> None:
    for i in range(len(X)):
        value = size = 0.0
        for j in range(len(w)):
            value += X[i, j] * w[j]
            size += abs(X[i, j] * w[j])
        values[i], terms[i] = value, size


@jit("M V", "contract")
def _sizes(X: Floats, u: Floats) -> Floats:
    total = np.zeros(X.shape[1])
    for i in range(len(X)):
        if u[i] != 0.0:
            for j in range(len(total)):
                total[j] += abs(u[i] * X[i, j])
    return total


class LinearFeatures(Features):
    """The linear kernel's space: the caller's columns, centred, and a constant one if asked.

    If most sparse columns are all zero they are left out, so that width alone costs nothing.
    """

    def __init__(self, X: Matrix, *, movable: bool, bias: float) -> None:
        self.width, self.bias = X.shape[1], bias
        self.columns: Ints | slice = slice(None)
        if is_sparse(X) and X.shape[1] > X.shape[0] and _is_mostly_empty(X):
            X, self.columns = without_empty_columns(X)
        self.shift = column_offsets(X) if movable else np.zeros(X.shape[1])
        X = shifted(X, self.shift)
        if bias:
            constant = np.full((X.shape[0], 1), bias)
            X = sp.hstack([X, constant], format="csr") if is_sparse(X) else np.hstack([X, constant])
        super().__init__(sp.csr_array(X) if is_sparse(X) else X)

    def widen(self, values: Floats) -> Floats:
        """One value for each column in use, spread over the caller's columns."""
        if len(self.shift) == self.width:
            return values[: self.width]
        wide = np.zeros(self.width)
        wide[self.columns] = values[: len(self.shift)]
        return wide

    def enter(self, w: Floats, b: float) -> Floats:
        """The caller's w in this space's coordinates, where a penalised b is one more entry."""
        return np.append(w[self.columns], b / self.bias) if self.bias else w[self.columns]


def _is_mostly_empty(X: Sparse) -> bool:
    """Whether, by its first entries, X may use less than an eighth of its columns."""
    first = np.sort(X.indices[: X.shape[1] // 2])
    return bool(8 * np.count_nonzero(np.diff(first)) < X.shape[1])
