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
from svmqp.core.space import Space
from svmqp.core.threads import chunks
from svmqp.kernels.products import inner_products

#: Entries of X that are copied at a time.
PIECE = 2**15
#: Entries up to which a few sparse rows are made dense.
SMALL_BLOCK = 2**15
#: Equal rows are worth finding if more than this share of so many rows are repeats.
REPEATED, PROBE = 0.04, 500


@dataclass(frozen=True, eq=False)
class LinearExpansion(Frozen):
    """x ↦ w·(x − shift) + constant."""

    w: Floats
    shift: Floats
    constant: float

    def __call__(self, X: Matrix) -> Floats:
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
    def twins(self) -> Ints | None:
        if self.n < 4 * PROBE or self.low is not None:
            return None
        sample = first_equal_rows(take_rows(self.X, np.arange(PROBE) * (self.n // PROBE)))
        return first_equal_rows(self.X) if np.mean(sample != np.arange(PROBE)) > REPEATED else None

    @cached_property
    def _magnitudes(self) -> Matrix:
        """|X|, for sparse X."""
        return self.X if self.X.data.min(initial=0.0) >= 0 else abs(self.X)

    def block(self, rows: Ints, cols: Ints) -> Floats:
        A = take_rows(self.X, rows)
        if is_sparse(A):
            return inner_products(A, A if rows is cols else self.X[cols]).block(
                symmetric=rows is cols
            )
        return np.asarray(A @ (A if rows is cols else self.X[cols]).T)

    def dot(self, u: Floats, rows: Ints | None = None) -> Floats:
        return np.asarray((self.X if rows is None else take_rows(self.X, rows)) @ (u @ self.X))

    def restrict(self, rows: Ints) -> "Features":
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
        if is_sparse(self.X):
            return np.asarray(self._magnitudes @ abs(w))
        return np.concatenate([abs(self.X[rows]) @ abs(w) for rows in self._pieces()])

    def column_terms(self, u: Floats) -> Floats:
        """|X|ᵀ|u|, the size of the terms summed in :meth:`combine`."""
        if is_sparse(self.X):
            return np.asarray(abs(u) @ self._magnitudes)
        return np.asarray(sum(abs(u[rows]) @ abs(self.X[rows]) for rows in self._pieces()))

    def _pieces(self) -> list[slice]:
        return chunks(self.n, PIECE // max(self.d, 1) + 1)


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
        wide = np.zeros(self.width)
        wide[self.columns] = values[: len(self.shift)]
        return wide

    def enter(self, w: Floats, b: float) -> tuple[Floats, float]:
        """The caller's w and b in this space's coordinates."""
        inner = w[self.columns]
        if self.bias:
            return np.append(inner, b / self.bias), 0.0
        return inner, b + float(inner @ self.shift)


def _is_mostly_empty(X: Matrix) -> bool:
    """Whether, by its first entries, X may use less than an eighth of its columns."""
    first = np.sort(X.indices[: X.shape[1] // 2])
    return bool(8 * np.count_nonzero(np.diff(first)) < X.shape[1])
