"""Cholesky's factor of a matrix whose rows come and go."""

import numpy as np
from scipy.linalg import blas

from svmqp.core.arrays import Floats, Ints
from svmqp.core.jit import jit

#: Room in a factor for this many more rows, or for this share more.
SPARE, SPARE_SHARE = 16, 1 / 16


class Factor:
    """The matrix's rows hold the ``slots`` of L, in order. L's other rows are the identity's, so
    that a row can come or go without a copy.
    """

    def __init__(self, L: Floats) -> None:
        """Only the lower triangle of L is read. It is taken over, if it is in Fortran order."""
        self.L: Floats = np.asfortranarray(L) if len(L) else np.eye(SPARE, order="F")
        self.slots: Ints = np.arange(len(L))

    def __len__(self) -> int:
        return len(self.slots)

    def forward(self, x: Floats) -> Floats:
        """L⁻¹x, in slots. For a new column of the matrix, it is the new row of L."""
        placed = np.zeros(len(self.L))
        placed[self.slots] = x
        return np.asarray(blas.dtrsv(self.L, placed, lower=1))

    def backward(self, y: Floats) -> Floats:
        """L⁻ᵀy, from slots."""
        return np.asarray(blas.dtrsv(self.L, y, lower=1, trans=1)[self.slots])

    def solve(self, x: Floats) -> Floats:
        return self.backward(self.forward(x))

    def append(self, row: Floats, pivot: float) -> None:
        """Add a last row, given :meth:`forward` of its column and the square of its pivot."""
        slot = int(self.slots[-1]) + 1 if len(self) else 0
        if slot == len(self.L):
            kept, slot = self.slots, len(self)
            L = np.eye(slot + max(SPARE, int(SPARE_SHARE * slot)), order="F")
            L[:slot, :slot] = self.L if slot == len(self.L) else self.L.T[kept][:, kept].T
            self.L, self.slots, row = L, np.arange(slot), row[kept]
        self.L[slot, :slot], self.L[slot, slot] = row[:slot], np.sqrt(pivot)
        self.slots = np.append(self.slots, slot)

    def drop(self, position: int) -> None:
        L, slot = self.L, self.slots[position]
        _absorb_row(L.T, slot)
        L[slot, :slot], L[slot:, slot], L[slot, slot] = 0.0, 0.0, 1.0
        self.slots = np.concatenate([self.slots[:position], self.slots[position + 1 :]])


@jit("Mout i", "contract")
def _absorb_row(R: Floats, leaving: int) -> None:
    """Givens rotations that fold one row of a triangular R into the rows below it."""
    for k in range(leaving + 1, len(R)):
        kept, gone = R[k, k:], R[leaving, k:]
        length = np.hypot(kept[0], gone[0])
        cosine, sine = kept[0] / length, gone[0] / length
        for j in range(len(kept)):
            a, b = kept[j], gone[j]
            kept[j], gone[j] = cosine * a + sine * b, cosine * b - sine * a
