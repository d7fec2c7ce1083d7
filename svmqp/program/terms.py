"""The part of an affine expression that is linear in one unknown."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Ints, Sparse, freeze
from svmqp.core.errors import TooLargeError

#: The most coefficients that one term may have: 2 GiB with their indices.
MAX_ENTRIES = 2**27
_ONE = freeze(np.ones(1))


class Aligned(NamedTuple):
    """The usual term, as in ξ, y·b or Σξ: row k takes entry k, where a single one serves for all.

    It needs no indices. SciPy's overhead per call would be most of a small program's time.
    """

    unknown: Hashable
    #: One for each row or entry, or one for all.
    coef: Floats
    height: int
    width: int

    def times(self, factors: Floats) -> Aligned:
        return Aligned(self.unknown, self.coef * factors, self.height, self.width)

    def repeated(self, height: int) -> Term:
        """Its only row, so many times."""
        if self.width == 1 and height:
            return Aligned(self.unknown, self.coef, height, 1)
        return self.indexed().repeated(height)

    def total(self) -> Term:
        """The sum of its rows."""
        if self.width >= self.height:
            return Aligned(self.unknown, self.coef, 1, self.width)
        return self.indexed().total()

    def indexed(self) -> Indexed:
        size = max(self.height, self.width)
        index, coef = np.arange(size) % self.width, np.broadcast_to(self.coef, size)
        return Indexed(
            self.unknown, index, coef, np.array([0, size]) if self.height < size else None
        )


@dataclass(frozen=True, eq=False)
class Indexed:
    """Any term, stored by rows as in CSR. With one entry in each row, it has no ``starts``."""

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

    def indexed(self) -> Indexed:
        return self

    def times(self, factors: Floats) -> Indexed:
        """Each row times its factor, or all times one."""
        spread = factors if self.starts is None or factors.size == 1 else factors[self.rows]
        return Indexed(self.unknown, self.index, self.coef * spread, self.starts)

    def repeated(self, height: int) -> Indexed:
        return self.take(np.zeros(height, dtype=np.intp))

    def total(self) -> Indexed:
        return self.summed(1)

    def take(self, rows: Ints) -> Indexed:
        if self.starts is None:
            return Indexed(self.unknown, self.index[rows], self.coef[rows])
        counts = np.diff(self.starts)[rows]
        starts = np.append(0, np.cumsum(counts))
        _require_small(int(starts[-1]))
        entries = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], counts)
        return Indexed(self.unknown, self.index[entries], self.coef[entries], starts)

    def summed(self, groups: int) -> Indexed:
        """The sums of so many equally long runs of rows."""
        starts = np.arange(len(self.index) + 1) if self.starts is None else self.starts
        ends = np.arange(groups + 1) * ((len(starts) - 1) // max(groups, 1))
        return Indexed(self.unknown, self.index, self.coef, starts[ends])

    def mapped(self, M: Sparse) -> Indexed:
        """M @ this, for sparse M."""
        starts = np.arange(len(self.index) + 1) if self.starts is None else self.starts
        shape = len(starts) - 1, int(self.index.max(initial=0)) + 1
        _require_small(min(int(np.diff(starts)[M.indices].sum()), M.shape[0] * shape[1]))
        product = M @ sp.csr_array((self.coef, self.index, starts), shape)
        index, starts = (part.astype(np.intp) for part in (product.indices, product.indptr))
        return Indexed(self.unknown, index, product.data, starts)


#: A matrix from the unknown's entries to the expression's, both flattened.
type Term = Aligned | Indexed


def whole(unknown: Hashable, size: int) -> Term:
    """The unknown itself."""
    return Aligned(unknown, _ONE, size, size) if size else Indexed(unknown, np.arange(0), _ONE[:0])


def _require_small(entries: int) -> None:
    if entries > MAX_ENTRIES:
        route = "Give a sum that many rows use a Variable of its own, tied to it by one equality"
        raise TooLargeError(
            f"This expression has {entries:,} coefficients; the limit is {MAX_ENTRIES:,}. {route}.",
            needed=16 * entries,
            route=route,
        )
