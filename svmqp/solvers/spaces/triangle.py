"""Repeated products with a kernel matrix that is too large to store as a square."""

import numpy as np

from svmqp.core.arrays import Floats, Matrix
from svmqp.core.jit import jit
from svmqp.core.threads import chunks, for_each
from svmqp.kernels.functions import is_built_in
from svmqp.kernels.tiling import Tiling

#: Kernel values that are kept: 1.25 GiB, which is the whole triangle of 18,000 rows.
CAPACITY = 5 * 2**25
#: Rows on each side of a square.
SIDE = 640
#: Sums that are kept apart, so that threads need no lock and the order of addition is fixed.
SHARES = 16


class Triangle:
    """The squares on and below the diagonal. Those that do not fit are computed each time."""

    def __init__(self, tiling: Tiling, X: Matrix) -> None:
        self.tiling, self.spans = tiling, chunks(X.shape[0], SIDE)
        self.parts = [X[span] for span in self.spans]
        self.pairs = [(i, j) for i in range(len(self.spans)) for j in range(i + 1)]
        self.kept = np.empty((min(len(self.pairs), CAPACITY // SIDE**2), SIDE**2))
        self.filled = False

    def product(self, u: Floats) -> Floats:
        """K @ u."""
        sums = np.zeros((SHARES, len(u)))

        def add(share: int) -> None:
            for k in range(share, len(self.pairs), SHARES):
                down, across = (self.spans[i] for i in self.pairs[k])
                left = u[down] * (down != across)  # a diagonal square counts once
                _both_ways(self._square(k), left, u[across], sums[share, down], sums[share, across])

        for_each(add, range(SHARES), np.inf if is_built_in(self.tiling.kernel) else 0.0)
        self.filled = True
        return np.asarray(sums.sum(axis=0))

    def _square(self, k: int) -> Floats:
        A, B = (self.parts[i] for i in self.pairs[k])
        if k >= len(self.kept):
            return self.tiling.block(A, B)
        square = self.kept[k, : A.shape[0] * B.shape[0]].reshape(A.shape[0], -1)
        return square if self.filled else self.tiling.tiles(A, B).block(out=square)


@jit("M V V Vout Vout", "reassoc", "contract")
def _both_ways(K: Floats, left: Floats, right: Floats, down: Floats, across: Floats) -> None:
    """down += K @ right and across += left @ K, reading K once."""
    for i in range(len(left)):
        row, weight, total = K[i], left[i], 0.0
        for j in range(len(right)):
            total += row[j] * right[j]
            across[j] += weight * row[j]
        down[i] += total
