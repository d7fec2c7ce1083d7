"""A sparse matrix as the blocks that it was written in: one for each constraint and unknown."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Matrix, Sparse


class Run(NamedTuple):
    """A diagonal, a column or a row, with an entry for each place or one for all."""

    rows: slice
    columns: slice
    coef: Floats
    #: Whether it is a row, or a column, of several entries.
    flat: bool
    tall: bool

    def dot(self, x: Floats) -> Floats:
        return np.add.reduce(self.coef * x) if self.flat else self.coef * x

    def tdot(self, y: Floats) -> Floats:
        return np.add.reduce(self.coef * y) if self.tall else self.coef * y

    def sizes(self) -> Run:
        return Run(self.rows, self.columns, np.abs(self.coef), self.flat, self.tall)

    def entries(self) -> Sequence[Floats]:
        places = (np.arange(span.start, span.stop) for span in (self.rows, self.columns))
        return np.broadcast_arrays(self.coef, *places)


class Patch(NamedTuple):
    """Any other block."""

    rows: slice
    columns: slice
    M: Sparse

    def dot(self, x: Floats) -> Floats:
        return np.asarray(self.M @ x)

    def tdot(self, y: Floats) -> Floats:
        """Summed pairwise. Down rows sorted by class, a running sum would lose its digits."""
        M = sp.csc_array(self.M)
        # reduceat needs an entry at every start, and gives an empty column that entry instead of 0.
        products = np.append(M.data * y[M.indices], 0.0)
        return np.where(np.diff(M.indptr), np.add.reduceat(products, M.indptr)[:-1], 0.0)

    def sizes(self) -> Patch:
        return Patch(self.rows, self.columns, abs(self.M))

    def entries(self) -> Sequence[Floats]:
        M = sp.coo_array(self.M)
        return M.data, self.rows.start + M.row, self.columns.start + M.col


@dataclass(frozen=True, eq=False)
class BlockMatrix:
    """No two of its blocks overlap."""

    shape: tuple[int, int]
    blocks: Sequence[Run | Patch]

    @staticmethod
    def of(M: Matrix) -> BlockMatrix:
        return BlockMatrix(M.shape, [Patch(slice(0, M.shape[0]), slice(0, M.shape[1]), M)])

    def dot(self, x: Floats) -> Floats:
        total = np.zeros(self.shape[0])
        for block in self.blocks:
            total[block.rows] += block.dot(x[block.columns])
        return total

    def tdot(self, y: Floats) -> Floats:
        total = np.zeros(self.shape[1])
        for block in self.blocks:
            total[block.columns] += block.tdot(y[block.rows])
        return total

    def sizes(self) -> BlockMatrix:
        """The absolute values."""
        return BlockMatrix(self.shape, [block.sizes() for block in self.blocks])

    @cached_property
    def sparse(self) -> Sparse:
        """As one SciPy array, with no stored zeros."""
        if not self.blocks:
            return sp.csr_array(self.shape)
        parts = zip(*(block.entries() for block in self.blocks), strict=True)
        coef, rows, columns = map(np.concatenate, parts)
        kept = coef != 0
        return sp.csr_array((coef[kept], (rows[kept], columns[kept])), self.shape)
