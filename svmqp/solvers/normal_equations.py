"""The Newton system of a problem with explicit features, in d + 1 unknowns."""

from functools import cached_property

import numpy as np
from scipy.linalg import blas

from svmqp.core.arrays import EPS, TINY, Columns, Floats, Ints, Matrix, csr_parts, is_sparse
from svmqp.core.cholesky import cholesky
from svmqp.core.jit import jit
from svmqp.core.monitor import checkpoint
from svmqp.core.threads import PARALLEL_WORK, chunks, for_each

#: Entries per product, so that the weighted copy stays in cache.
CACHED = 2**16


class Stalled(Exception):
    """Rounding, or a step limit, stopped a method. Higher precision may help."""

    #: The variables from which the finish set out, if it was the finish.
    near: Floats | None = None


def cholesky_solve(L: Floats, rhs: Floats) -> Floats:
    if not len(L):
        return rhs
    # For one vector, LAPACK's routine spends most of its time repacking L.
    return np.asarray(blas.dtrsv(L, blas.dtrsv(L, rhs, lower=1), lower=1, trans=1))


def damped_cholesky(H: Floats) -> Floats:
    """The factor of H, with its diagonal raised by as small a share as rounding requires."""
    for damping in (4 * EPS, 1e-13, 1e-10, 1e-6, 1.0):
        damped = H.copy()
        damped.flat[:: len(H) + 1] += damping * np.abs(H.diagonal()) + TINY
        if (L := cholesky(damped)) is not None:
            return L
    raise Stalled("a Newton system is singular")


class NormalEquations:
    """Solve dv = θ(r − X dw − db), dw = e + Xᵀdv and Σdv = q, with one db and q per equality."""

    def __init__(self, X: Matrix, theta: Floats, spans: list[slice], slack: float = 0.0) -> None:
        """``slack`` keeps the system regular where an equality has no row here."""
        self.X, self.theta, self.spans = X, theta, spans
        d = X.shape[1]
        H = np.zeros((d + len(spans), d + len(spans)))
        for k, span in enumerate(spans or [slice(0, len(theta))], start=d):
            square, column = moments(X, theta, span)
            H[:d, :d] += square
            if spans:
                H[k, :d] = H[:d, k] = column
                H[k, k] = theta[span].sum() or slack
        H.flat[: d * len(H) : len(H) + 1] += 1.0
        self.L = damped_cholesky(H)

    @cached_property
    def _transposed(self) -> Matrix:
        return self.X.T

    def step(self, e: Floats, q: Floats) -> tuple[Floats, Floats]:
        """dw and db for r = 0."""
        solution = cholesky_solve(self.L, np.concatenate([e, -q]))
        return solution[: len(e)], solution[len(e) :]

    def solve(self, r: Floats, e: Floats, q: Floats) -> tuple[Floats, Floats, Floats]:
        """dv, dw and db."""
        pull = self.theta * r
        dw, db = self.step(
            e + self._transposed @ pull, q - [pull[span].sum() for span in self.spans]
        )
        rest = r - self.X @ dw
        for span, shift in zip(self.spans, db, strict=True):
            rest[span] -= shift
        return self.theta * rest, dw, db


def moments(X: Matrix, theta: Floats, span: slice) -> tuple[Floats, Floats]:
    """Σ θᵢ xᵢxᵢᵀ and Σ θᵢ xᵢ over the rows of a span that have θ > 0."""
    used, d = span.start + (theta[span] > 0).nonzero()[0], X.shape[1]
    if is_sparse(X):
        half, column = np.zeros((d, d)), np.zeros(d)
        _add_outer_products(half, column, *csr_parts(X), used, theta)
        return half + half.T, column

    def part(rows: Ints) -> tuple[Floats, Floats]:
        scaled, root = X.take(rows, axis=0), np.sqrt(theta[rows])
        scaled *= root[:, None]
        return scaled.T @ scaled, root @ scaled

    work = float(len(used) * d * d)
    if work < PARALLEL_WORK and len(used) * d <= CACHED:
        return part(used)
    # A fixed split, summed in order, gives the same bits on any number of cores.
    shares = np.array_split(used, 2 if work < 10 * PARALLEL_WORK else 4)
    squares, columns = np.zeros((len(shares), d, d)), np.zeros((len(shares), d))

    def add(k: int) -> None:
        for rows in chunks(len(shares[k]), max(CACHED // d, 2 * d)):
            checkpoint()
            square, column = part(shares[k][rows])
            squares[k] += square
            columns[k] += column

    for_each(add, range(len(shares)), work)
    return squares.sum(axis=0), columns.sum(axis=0)


@jit("Mout Vout V J I I V", "contract")
def _add_outer_products(
    H: Floats,
    column: Floats,
    data: Floats,
    indices: Columns,
    starts: Ints,
    rows: Ints,
    theta: Floats,
) -> None:
    """One triangle of Σ θᵢ xᵢxᵢᵀ for CSR rows, with half of its diagonal."""
    for i in rows:
        first = np.uint64(starts[i])
        for p in range(first, np.uint64(starts[i + 1])):
            row, scaled = H[indices[p]], theta[i] * data[p]
            column[indices[p]] += scaled
            row[indices[p]] += 0.5 * scaled * data[p]
            for k in range(first, np.uint64(p)):
                row[indices[k]] += scaled * data[k]
