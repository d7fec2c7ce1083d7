"""Whole rows of a kernel matrix, kept where they cost more to compute than to read."""

import numpy as np

from svmqp.core.arrays import Floats, Ints, Matrix
from svmqp.kernels.products import sum_of_rows
from svmqp.kernels.tiling import Tiling
from svmqp.solvers.spaces.gathering import gather, scatter

#: Kernel values that are kept: 1 GiB. Memory is claimed only as rows arrive.
CAPACITY = 2**27


class RowCache:
    """Rows stay once they are computed, until it is full."""

    def __init__(self, tiling: Tiling, X: Matrix) -> None:
        self.tiling, self.X, n = tiling, X, X.shape[0]
        self.rows = np.empty((min(n, CAPACITY // n), n))
        #: Each row's place in ``rows``, or −1.
        self.slots, self.count = np.full(n, -1), 0

    def product(self, u: Floats, used: Ints) -> Floats:
        """K[:, used] @ u[used]."""
        new = used[self.slots[used] < 0][: len(self.rows) - self.count]
        if new.size:
            first, self.count = self.count, self.count + len(new)
            self.tiling.tiles(self.X[new], self.X).block(out=self.rows[first : self.count])
            self.slots[new] = np.arange(first, self.count)
        kept, left = used[self.slots[used] >= 0], used[self.slots[used] < 0]
        total = sum_of_rows(self.rows, self.slots[kept], u[kept])
        return total + self.tiling.apply(self.X[left], u[left], self.X) if left.size else total

    def square(self, rows: Ints) -> Floats:
        """K[rows][:, rows]."""
        slots = self.slots[rows]
        known, others = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
        fresh = self.tiling.square(self.X[rows[others]])
        if not known.size:
            return fresh
        out = gather(self.rows, slots, rows)
        scatter(out, fresh, others, known)
        return out
