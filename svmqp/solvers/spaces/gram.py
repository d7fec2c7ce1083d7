"""The space of a kernel matrix that is held in memory."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from svmqp.core.arrays import EPS, Floats, Ints, Matrix, largest
from svmqp.core.cholesky import pivoted_cholesky
from svmqp.core.space import Space
from svmqp.kernels.products import SHORT_SUM, mixed, sum_of_rows
from svmqp.solvers.spaces.gathering import gather

#: Rows up to which a block of the kernel matrix is stored: 490 MiB.
STORED_ROWS = 8000


def _factor_rows(K: Floats) -> Floats:
    """Coordinates from inner products, up to a move of the origin to the first row."""
    moved = K - K[0] - K[:, :1] + K[0, 0]
    L, order = pivoted_cholesky(moved, 64 * EPS * len(K) * largest(K))
    return L[np.argsort(order)]


@dataclass(eq=False)
class StoredGram(Space):
    """A kernel matrix in memory."""

    K: Floats
    reach: Floats
    #: Whether the problem has an equality, under which only affine dependence counts.
    affine: bool = True

    def __post_init__(self) -> None:
        self.diagonal = self.K.diagonal().copy()

    def block(self, rows: Ints, cols: Ints) -> Floats:
        return gather(self.K, rows, cols)

    def dot(self, u: Floats, rows: Ints | None = None) -> Floats:
        used = u.nonzero()[0]
        if self.n > SHORT_SUM and 2 * len(used) < self.n:
            product = sum_of_rows(self.K, used, u[used])
        else:
            product = blas.dsymv(1.0, self.K.T, u, lower=1)
        return product if rows is None else product[rows]

    def values(self, u: Floats, w: Floats | None) -> Floats:
        if self.n <= SHORT_SUM:
            return self.K @ u
        used = mixed(u.nonzero()[0])
        return sum_of_rows(self.K, used, u[used])

    def restrict(self, rows: Ints) -> Space:
        if len(rows) == self.n and not np.count_nonzero(rows - np.arange(self.n)):
            return self
        return StoredGram(self.block(rows, rows), self.reach[rows])

    def coordinates(self, rows: Ints) -> Matrix:
        return gram_coordinates(self.block(rows, rows), self.affine)


def stored(space: Space) -> StoredGram:
    """The same space, with its whole matrix in memory."""
    if isinstance(space, StoredGram):
        return space
    everyone = np.arange(space.n)
    return StoredGram(space.block(everyone, everyone), space.reach)


def gram_coordinates(K: Floats, affine: bool) -> Floats:
    return _factor_rows(K) if affine else _factor_rows(np.pad(K, (1, 0)))[1:]
