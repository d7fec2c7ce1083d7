"""The space of a kernel whose matrix is computed on demand."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Ints, Matrix
from svmqp.core.duplicates import duplicate_groups, first_equal_rows
from svmqp.core.space import Space
from svmqp.kernels.functions import RBF, Polynomial, is_built_in
from svmqp.kernels.products import mixed, product_cost, sum_of_rows
from svmqp.kernels.tiling import Tiling
from svmqp.solvers.spaces.gram import STORED_ROWS, StoredGram, gram_coordinates
from svmqp.solvers.spaces.row_cache import RowCache
from svmqp.solvers.spaces.running import RunningProduct
from svmqp.solvers.spaces.triangle import Triangle

#: Operations in an inner product from which a kernel value is cheaper to keep than to compute.
DEAR = 80
#: Rows up to which the cache holds enough of them to help.
CACHED_ROWS = 25_000


@dataclass(frozen=True, eq=False)
class _Kept:
    """The block of K on ``rows``, and each row's place in it or −1."""

    gram: StoredGram
    rows: Ints
    places: Ints

    def holds(self, rows: Ints) -> bool:
        return bool(self.places[rows].min(initial=0) >= 0)


@dataclass(eq=False)
class OnDemandGram(Space):
    """The kernel matrix of the rows X, which may be the caller's less a centre.

    It keeps the last block that it was restricted to, and each row's last product.
    """

    tiling: Tiling
    X: Matrix
    diagonal: Floats
    reach: Floats
    affine: bool = True
    #: The whole matrix, if it is small.
    stored: StoredGram | None = None
    _kept: _Kept | None = None

    @cached_property
    def duplicates(self) -> Ints | None:
        if self.stored is not None or not is_built_in(self.tiling.kernel):
            return None
        first = first_equal_rows(self.X)
        return first if (first != np.arange(self.n)).any() else None

    @property
    def rank(self) -> int:
        kernel = self.tiling.kernel
        if type(kernel) is not Polynomial or kernel.coef0 < 0:
            return self.n
        return min(math.comb(self.X.shape[1] + kernel.degree, kernel.degree), self.n)

    @cached_property
    def _leaders(self) -> Ints:
        return np.arange(self.n) if self.duplicates is None else self.duplicates

    @cached_property
    def _running(self) -> RunningProduct:
        return RunningProduct(self.n)

    @cached_property
    def _cache(self) -> RowCache | None:
        dear = not is_built_in(self.tiling.kernel) or product_cost(self.X) >= DEAR
        return RowCache(self.tiling, self.X) if dear and self.n <= CACHED_ROWS else None

    def block(self, rows: Ints, cols: Ints) -> Floats:
        if self.stored is not None:
            return self.stored.block(rows, cols)
        if (kept := self._kept) and kept.holds(rows) and kept.holds(cols):
            return kept.gram.block(kept.places[rows], kept.places[cols])
        if rows is not cols:
            return self.tiling.block(self.X[rows], self.X[cols])
        if self._cache is not None:
            return self._cache.square(self._leaders[rows])
        return self.tiling.square(self.X[rows])

    def dot(self, u: Floats, rows: Ints | None = None) -> Floats:
        """A nearby u costs only its changed entries."""
        if self.stored is not None:
            return self.stored.dot(u, rows)
        if rows is not None and self._cache is None:
            return self._running.at(self._merged(u), self._leaders[rows], self._product)
        values = self._running.at(self._merged(u), self._leaders, self._product)
        return values if rows is None else values[rows]

    def values(self, u: Floats, w: Floats | None) -> Floats:
        return self.dot(u) if self.stored is None else self.stored.values(u, w)

    def _merged(self, u: Floats) -> Floats:
        return (
            u
            if self.duplicates is None
            else np.bincount(self.duplicates, u, self.n).astype(np.float64)
        )

    def _product(self, u: Floats, rows: Ints) -> Floats:
        """K[rows] @ u, from the kept block where that serves."""
        used = mixed(np.flatnonzero(u))
        values, left = np.zeros(len(rows)), np.full(len(rows), bool(used.size))
        if (kept := self._kept) and kept.holds(used) and (not self._cache or kept.holds(rows)):
            places = kept.places[rows]
            if 4 * np.count_nonzero(places >= 0) > kept.gram.n:
                values = sum_of_rows(kept.gram.K, kept.places[used], u[used])[places]
                left = places < 0
        if left.any() and self._cache is not None:
            return self._cache.product(u, used)[rows]
        if left.any():
            values[left] = self.tiling.apply(self.X[used], u[used], self.X[rows[left]])
        return values

    def restrict(self, rows: Ints) -> Space:
        if self.stored is not None:
            return self.stored.restrict(rows)
        if (kept := self._kept) and kept.holds(rows):
            same = np.array_equal(rows, kept.rows)
            return kept.gram if same else kept.gram.restrict(kept.places[rows])
        self._kept = kept = None  # so that its memory can serve the next
        if len(rows) > STORED_ROWS:
            self._cache = None  # for good, as the triangle needs its memory
            parts = self.X[rows], self.diagonal[rows], self.reach[rows]
            return _LargeBlock(self.tiling, *parts)
        gram, places = StoredGram(self.block(rows, rows), self.reach[rows]), np.full(self.n, -1)
        places[self._leaders[rows]] = np.arange(len(rows))
        self._kept = _Kept(gram, rows, places[self._leaders])
        return gram

    def coordinates(self, rows: Ints) -> Matrix:
        if type(self.tiling.kernel) is RBF:  # distinct rows are independent, however close
            groups = duplicate_groups(self.X[rows])
            return sp.csr_array((np.ones(len(rows)), (np.arange(len(rows)), groups)))
        return gram_coordinates(self.block(rows, rows), self.affine)


class _LargeBlock(OnDemandGram):
    """A restriction with too many rows to store as a square."""

    @cached_property
    def _triangle(self) -> Triangle:
        return Triangle(self.tiling, self.X)

    def dot(self, u: Floats, rows: Ints | None = None) -> Floats:
        values = self._triangle.product(u) if u.any() else np.zeros(self.n)
        return values if rows is None else values[rows]
