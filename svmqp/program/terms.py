"""The part of an affine expression that is linear in one unknown."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Ints, Matrix
from svmqp.core.errors import TooLargeError

#: The most coefficients that one term may have: 2 GiB with their indices.
MAX_ENTRIES = 2**27


@dataclass(frozen=True, eq=False)
class Term:
    """A sparse matrix from the unknown's entries to the expression's, both flattened.

    It is stored by rows, as in CSR. Most terms have one entry in each row, and then no ``starts``:
    SciPy's overhead per call would be most of a small program's time.
    """

    unknown: Hashable
    index: Ints
    coef: Floats
    starts: Ints | None = None

    @property
    def rows(self) -> Ints:
        """The row of each entry."""
        if self.starts is None:
            return np.arange(len(self.index))
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def times(self, factors: Floats) -> "Term":
        """Each row times its factor."""
        spread = factors if self.starts is None else factors[self.rows]
        return Term(self.unknown, self.index, self.coef * spread, self.starts)

    def take(self, rows: Ints) -> "Term":
        if self.starts is None:
            return Term(self.unknown, self.index[rows], self.coef[rows])
        counts = np.diff(self.starts)[rows]
        starts = np.append(0, np.cumsum(counts))
        _require_small(int(starts[-1]))
        entries = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], counts)
        return Term(self.unknown, self.index[entries], self.coef[entries], starts)

    def summed(self, groups: int) -> "Term":
        """The sums of so many equally long runs of rows."""
        starts = np.arange(len(self.index) + 1) if self.starts is None else self.starts
        ends = np.arange(groups + 1) * ((len(starts) - 1) // max(groups, 1))
        return Term(self.unknown, self.index, self.coef, starts[ends])

    def mapped(self, M: Matrix) -> "Term":
        """M @ this, for sparse M."""
        starts = np.arange(len(self.index) + 1) if self.starts is None else self.starts
        shape = len(starts) - 1, int(self.index.max(initial=0)) + 1
        _require_small(min(int(np.diff(starts)[M.indices].sum()), M.shape[0] * shape[1]))
        product = M @ sp.csr_array((self.coef, self.index, starts), shape)
        index, starts = (part.astype(np.intp) for part in (product.indices, product.indptr))
        return Term(self.unknown, index, product.data, starts)


def _require_small(entries: int) -> None:
    if entries > MAX_ENTRIES:
        route = "Give a sum that many rows use a Variable of its own, tied to it by one equality"
        raise TooLargeError(
            f"This expression has {entries:,} coefficients; the limit is {MAX_ENTRIES:,}. {route}.",
            needed=16 * entries,
            route=route,
        )
