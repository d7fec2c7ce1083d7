"""Tiles of inner products, for dense or sparse rows."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import (
    Columns,
    Floats,
    Ints,
    Matrix,
    Sparse,
    aligned,
    csr_parts,
    is_sparse,
    without_empty_columns,
)
from svmqp.core.jit import jit
from svmqp.core.threads import PARALLEL_WORK, chunks, for_each
from svmqp.kernels.sweeps import Strip, Tiles

#: Terms up to which their order cannot matter to the rounding of a sum.
SHORT_SUM = 256
#: Columns up to which a strip of sparse rows is made dense. Wider rows go through an index.
DENSE_COLUMNS = 1500
#: What one stored entry of a sparse row costs, in columns of a dense one.
SPARSE_COST = 2.5
#: An index gains from wide strips, as each word of a row is looked up once per strip.
INDEX_BREADTH = 6
#: Columns from which BLAS is fastest on large tiles.
DEEP = 100
#: Reading a stored entry takes as long as this many operations of a matrix product.
READ_COST = 12.0


def product_cost(X: Matrix) -> float:
    """The operations in one inner product with a row of X."""
    return float(2 * (SPARSE_COST * X.nnz / max(X.shape[0], 1) if is_sparse(X) else X.shape[1]))


def inner_products(A: Matrix, B: Matrix) -> Tiles:
    """ABᵀ."""
    shape, d = (A.shape[0], B.shape[0]), A.shape[1]
    if is_sparse(A) and is_sparse(B) and d > DENSE_COLUMNS:
        return _indexed_products(A, B)
    data, indices, starts = csr_parts(A) if is_sparse(A) else (A, A, A)
    columns = _columns_of(B)

    def strip(cols: slice) -> Strip:
        if not is_sparse(A):
            right = columns(cols) if is_sparse(B) else B[cols].T
            return lambda rows, out: np.matmul(A[rows], right, out=out)
        right = columns(cols)
        return lambda rows, out: combine_rows(out, data, indices, starts[rows.start :], right)

    return Tiles(shape, strip, product_cost(A), 1 if is_sparse(A) or d < DEEP else 2)


def _columns_of(B: Matrix) -> Callable[[slice], Floats]:
    """A function that gives some rows of B, dense and transposed."""
    owners = np.repeat(np.arange(B.shape[0]), np.diff(B.indptr) if is_sparse(B) else 0)

    def columns(cols: slice) -> Floats:
        right = aligned(B.shape[1] * (cols.stop - cols.start)).reshape(B.shape[1], -1)
        if is_sparse(B):
            part = slice(B.indptr[cols.start], B.indptr[cols.stop])
            right[:] = 0.0
            right[B.indices[part], owners[part] - cols.start] = B.data[part]
        else:
            right[:] = B[cols].T
        return right

    return columns


def _indexed_products(A: Sparse, B: Sparse) -> Tiles:
    """For each column, list the rows of B that use it, so that only shared columns cost."""
    if A.shape[1] > A.nnz + B.nnz:  # width alone must cost nothing
        both = without_empty_columns(sp.vstack([A, B], format="csr"))[0]
        A, B = both[: A.shape[0]], both[A.shape[0] :]
    data, indices, starts = csr_parts(A)

    def strip(cols: slice) -> Strip:
        index = csr_parts(B[cols].T.tocsr())
        return lambda rows, out: _look_up(out, data, indices, starts[rows.start :], *index)

    return Tiles((A.shape[0], B.shape[0]), strip, product_cost(A), INDEX_BREADTH)


def sum_of_rows(M: Floats, rows: Ints, weights: Floats) -> Floats:
    """weights @ M[rows], without a copy of those rows."""
    work = READ_COST * len(rows) * M.shape[1]
    # A fixed split, summed in order, gives the same bits on any number of cores.
    parts = chunks(len(rows), len(rows) // (1 if work < PARALLEL_WORK else 4) + 1)
    sums, columns = np.empty((len(parts), 1, M.shape[1])), rows.astype(np.uint32)

    def add(k: int) -> None:
        combine_rows(sums[k], weights, columns, np.array([parts[k].start, parts[k].stop]), M)

    for_each(add, range(len(parts)), work)
    return np.asarray(sums.sum(axis=(0, 1)))


@jit("Mout V J I M", "contract")
def combine_rows(out: Floats, data: Floats, indices: Columns, starts: Ints, R: Floats) -> Floats:
    """out = A @ R for CSR A, four entries at a time to spare the stores."""
    for i in range(out.shape[0]):
        row, k, end = out[i], starts[i], starts[i + 1]
        for j in range(len(row)):
            row[j] = 0.0
        while k + 4 <= end:
            a, b, c, d = data[k], data[k + 1], data[k + 2], data[k + 3]
            p, q, r, s = R[indices[k]], R[indices[k + 1]], R[indices[k + 2]], R[indices[k + 3]]
            for j in range(len(row)):
                row[j] += (a * p[j] + b * q[j]) + (c * r[j] + d * s[j])
            k += 4
        for rest in range(k, end):
            a, p = data[rest], R[indices[rest]]
            for j in range(len(row)):
                row[j] += a * p[j]
    return out


@jit("Mout V J I V J I", "contract")
def _look_up(
    out: Floats,
    data: Floats,
    indices: Columns,
    starts: Ints,
    values: Floats,
    users: Columns,
    ends: Ints,
) -> Floats:
    """out = A @ R for CSR A and R."""
    for i in range(out.shape[0]):
        row = out[i]
        for j in range(len(row)):
            row[j] = 0.0
        for k in range(starts[i], starts[i + 1]):
            a, column = data[k], indices[k]
            for p in range(np.uint64(ends[column]), np.uint64(ends[column + 1])):
                row[users[p]] += a * values[p]
    return out


def mixed(indices: Ints) -> Ints:
    """Shuffle a long sum. With rows sorted by class, its partial sums would dwarf the result."""
    return np.random.default_rng(0).permutation(indices) if len(indices) > SHORT_SUM else indices
