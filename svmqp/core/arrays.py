"""Array types, and the few operations that must treat dense and sparse data alike."""

import math
from typing import Any, TypeGuard

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from svmqp.core.jit import jit

type Floats = NDArray[np.float64]
type Ints = NDArray[np.intp]
#: Unsigned, so that compiled loops need not test for negative indices.
type Columns = NDArray[np.uint32]
type Bools = NDArray[np.bool_]
#: A SciPy sparse array, in CSR unless it says otherwise. SciPy ships no types for it.
type Sparse = Any
#: Two dimensions, or for a user's kernel one dimension of objects.
type Matrix = NDArray[Any] | Sparse

EPS = float(np.finfo(np.float64).eps)
TINY = float(np.finfo(np.float64).tiny)
#: Values farther from the median than this many typical distances are outliers.
BULK = 32.0
#: A column whose middle half spreads over less than this share of its size has an offset.
OFFSET_SPREAD = 2.0**-10


def is_sparse(X: Matrix) -> TypeGuard[Sparse]:
    return not isinstance(X, np.ndarray) and bool(sp.issparse(X))


def dense(X: Matrix) -> Floats:
    return np.asarray(X.toarray() if is_sparse(X) else X)


def equal(A: Matrix, B: Matrix) -> bool:
    """Whether two matrices are stored alike and hold the same values."""
    alike = A.shape == B.shape and is_sparse(A) == is_sparse(B)
    return A is B or (alike and not (A != B).sum())


def largest(x: Any) -> float:
    """The largest magnitude in x, or 0 if x is empty."""
    sizes = np.abs(x)
    return float(sizes.item(sizes.argmax())) if sizes.size else 0.0  # quicker than max()


# NumPy's own versions of the next three have more overhead, which small solves feel.


def extent(x: Floats) -> float:
    return float(x.item(x.argmax()) - x.item(x.argmin()))


def median(x: Floats) -> float:
    ordered = np.sort(x)
    return float(ordered[len(x) // 2] + ordered[(len(x) - 1) // 2]) / 2


def norm(x: Floats) -> float:
    return math.sqrt(x @ x)


def typical(x: Floats) -> float:
    """The lower median of the sizes that are not 0, which no single entry can inflate; or 0."""
    sizes = np.abs(x[x != 0])
    sizes.sort()
    return float(sizes[(len(sizes) - 1) // 2]) if sizes.size else 0.0


def bulk_extent(x: Floats) -> float:
    """:func:`extent`, but no more than ``BULK`` typical distances from the median."""
    sample = x[:: len(x) // 256 + 1]
    return min(extent(x), BULK * typical(sample - median(sample)) or math.inf)


def squared_norms(X: Matrix) -> Floats:
    """‖xᵢ‖² for each row."""
    if not is_sparse(X):
        return np.asarray(np.vecdot(X, X) if X.shape[1] > 16 else np.einsum("ij,ij->i", X, X))
    return _squared_norms(X.data, X.indptr.astype(np.intp, copy=False))


@jit("V I", "reassoc", "contract")
def _squared_norms(data: Floats, starts: Ints) -> Floats:
    sums = np.empty(len(starts) - 1)
    for i in range(len(sums)):
        total = 0.0
        for k in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            total += data[k] * data[k]
        sums[i] = total
    return sums


def csr_parts(X: Sparse) -> tuple[Floats, Columns, Ints]:
    """The values, their columns and each row's start, in the types that compiled loops take."""
    columns = X.indices.astype(np.int32, copy=False).view(np.uint32)
    return X.data, columns, X.indptr.astype(np.intp, copy=False)


def take_rows(X: Matrix, rows: Ints) -> Matrix:
    """X[rows], by the quicker call."""
    return X[rows] if is_sparse(X) else X.take(rows, axis=0)


def without_empty_columns(X: Sparse) -> tuple[Sparse, Ints]:
    """Sparse X on the columns that it uses, and those columns."""
    if X.shape[1] > 4 * X.nnz:
        columns, indices = np.unique(X.indices, return_inverse=True)
    else:
        used = np.zeros(X.shape[1], dtype=bool)
        used[X.indices] = True
        columns, indices = (
            np.flatnonzero(used),
            (np.cumsum(used, dtype=X.indices.dtype) - 1)[X.indices],
        )
    return sp.csr_array((X.data, indices, X.indptr), (X.shape[0], len(columns))), columns


def aligned(size: int) -> Floats:
    """An empty vector that starts on a cache line, so that no vector load straddles two."""
    spare = np.empty(size + 8)
    start = -spare.__array_interface__["data"][0] % 64 // 8
    return spare[start : start + size]


def exact_shift(X: Matrix) -> Floats:
    """A centre for each column that can be subtracted without any rounding.

    Two floats within a factor of two subtract exactly (Sterbenz's lemma). A column that
    spans more than that has no offset worth removing, and its centre is 0.
    """
    shift = np.zeros(X.shape[1])
    sample = X[:: max(1, X.shape[0] // 32)]
    columns = np.flatnonzero(_is_narrow(sample))
    if columns.size:
        columns = columns[_is_narrow(X[:, columns])]
        shift[columns] = dense(X[:1, columns])[0]
    return shift


def column_offsets(X: Matrix) -> Floats:
    """:func:`exact_shift`, or the median of a column whose offset a few stray rows would hide.

    Only those rows round when it is subtracted, and only in their last digit.
    """
    if is_sparse(X):
        return exact_shift(X)
    sample = np.sort(X[:: max(1, len(X) // 32)], axis=0)
    middle, quarter = sample[len(sample) // 2], len(sample) // 4
    spread, size = sample[-1 - quarter] - sample[quarter], np.abs(middle)
    if not np.count_nonzero((spread <= size) & (size > 0)):
        return np.zeros(X.shape[1])
    shift = exact_shift(X)
    hidden = (shift == 0) & (spread > 0) & (spread < OFFSET_SPREAD * size)
    shift[hidden] = middle[hidden]
    return shift


def _is_narrow(X: Matrix) -> Bools:
    low, high = dense(X.min(axis=0)).ravel(), dense(X.max(axis=0)).ravel()
    return ((low > 0) & (high / 2 <= low)) | ((high < 0) & (low / 2 >= high))


def shifted(X: Matrix, shift: Floats) -> Matrix:
    """X − shift. Sparse data fills in only the columns that move."""
    if not np.count_nonzero(shift):
        return X
    if is_sparse(X):
        return X - sp.csr_array(np.ones((X.shape[0], 1))) @ sp.csr_array(shift[None])
    return X - shift


def freeze(value: Any) -> Any:
    """Make an array read-only, in place. Anything else passes through."""
    if isinstance(value, np.ndarray):
        value.setflags(write=False)
    elif hasattr(value, "indptr"):
        value.sum_duplicates()  # or SciPy would try to sort it in place later
        for part in (value.data, value.indices, value.indptr):
            part.flags.writeable = False
    return value


class Frozen:
    """Base of frozen dataclasses whose arrays are read-only too, also after pickling."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if type(value) is np.ndarray:
                value.setflags(write=False)
            elif hasattr(value, "indptr"):
                freeze(value)

    def _set(self, **values: Any) -> None:
        self.__dict__.update({name: freeze(value) for name, value in values.items()})

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(**state)
