"""Kernel values and Cholesky's factor of their matrix, with hundreds of bits.

Vectors are NumPy arrays of python-flint's numbers. Sums of products go through its matrices,
which take a tenth of the time.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core.arrays import Floats, Matrix, dense
from svmqp.core.extended import flint_precision
from svmqp.core.monitor import checkpoint
from svmqp.kernels.functions import RBF

BITS = 512
#: With this many, no squared distance between allowed rows loses a bit that matters.
DISTANCE_BITS = 4 * BITS
#: A row this close to the span of the pivots, relative to its squared length, is in it. Its
#: reciprocal times the working precision is still smaller than itself.
DEPENDENT = 2.0**-240
#: Columns of the factor in one matrix, since python-flint's cannot grow.
PANEL = 32

type Precise = NDArray[Any]


def exact(values: Any) -> Any:
    from flint import arb

    return np.frompyfunc(arb, 1, 1)(values)


def _column(entries: list[Any]) -> Any:
    from flint import arb_mat

    return arb_mat(len(entries), 1, entries)


def _centres(column: Any) -> Precise:
    return np.fromiter(column.mid().entries(), object)


class PreciseRows:
    """A kernel on some rows. Use it inside ``flint_precision(BITS)``."""

    def __init__(self, kernel: Any, X: Matrix) -> None:
        from flint import arb_mat

        self.kernel, self.X = kernel, dense(X)
        self.matrix = arb_mat(*X.shape, self.X.ravel().tolist())
        with flint_precision(DISTANCE_BITS):
            self.squares = np.fromiter(map(self._square, self.X), object)

    @staticmethod
    def _square(row: Floats) -> Any:
        column = _column(row[row != 0].tolist())
        return (column.transpose() * column)[0, 0]

    def diagonal(self) -> Precise:
        if type(self.kernel) is RBF:
            return np.asarray(exact(np.ones(len(self.X))))
        return np.asarray(self.kernel.of_product(self.squares))

    def against(self, row: Floats) -> Precise:
        """k(x, row) for each of the rows x."""
        if type(self.kernel) is not RBF:
            return np.asarray(self.kernel.of_product(_centres(self.matrix * _column(row.tolist()))))
        with flint_precision(DISTANCE_BITS):
            twice = _centres(self.matrix * _column((2 * row).tolist()))
            distances = self.squares - twice + self._square(row)
        return np.asarray(np.exp(distances * exact(-self.kernel.gamma)))


class _Panels:
    """A matrix that grows by columns."""

    def __init__(self, height: int) -> None:
        self.height, self.width, self.panels = height, 0, list[Any]()

    def append(self, column: Precise) -> None:
        from flint import arb_mat

        if not (place := self.width % PANEL):
            self.panels.append(arb_mat(self.height, PANEL))
        for i, entry in enumerate(column):
            self.panels[-1][i, place] = entry
        self.width += 1

    def row(self, i: int) -> list[Any]:
        return [self.panels[k // PANEL][i, k % PANEL] for k in range(self.width)]

    def less_products(self, values: Precise, i: int) -> Precise:
        """The values, less each row's product with row i."""
        rest = _column(values.tolist())
        for panel in self.panels:
            rest -= panel * _column([panel[i, k] for k in range(PANEL)])
        return _centres(rest)


@dataclass(frozen=True, eq=False)
class PreciseFactor:
    """The rows as coordinates along the pivots, measured from row ``origin`` if there is one."""

    #: The coordinates in float64, and what that rounds off.
    high: Floats
    low: Floats
    pivots: list[int]
    origin: int | None
    #: The pivots' own coordinates in full, which make a lower triangle.
    triangle: Precise


def precise_factor(
    rows: PreciseRows, weight: Floats, origin: int | None, max_rank: float
) -> PreciseFactor | None:
    """Cholesky's factor, pivoting on ``weight`` times the diagonal; None past ``max_rank``."""
    n, diagonal = len(weight), rows.diagonal()
    base = exact(np.zeros(n)) if origin is None else rows.against(rows.X[origin])
    corner = 0 if origin is None else base[origin]
    negligible = DEPENDENT * (diagonal + corner).astype(np.float64)
    remaining = diagonal - 2 * base + corner
    L, pivots, high, low = _Panels(n), list[int](), list[Floats](), list[Floats]()
    while (open_rows := (left := remaining.astype(np.float64)) > negligible).any():
        checkpoint("raising the precision")
        if len(pivots) >= max_rank:
            return None
        p = int(np.argmax(np.where(open_rows, left * weight, -1.0)))
        column = L.less_products(rows.against(rows.X[p]) - base - (base[p] - corner), p)
        column = _centres(_column(column.tolist()) * remaining[p].mid().rsqrt())
        # Exact zeros keep rows that are dependent exactly so after rounding.
        column[~open_rows | (column.astype(np.float64) ** 2 <= DEPENDENT * negligible)] = exact(0)
        remaining = remaining - column * column
        L.append(column)
        pivots.append(p)
        high.append(column.astype(np.float64))
        low.append((column - high[-1]).astype(np.float64))
    triangle = np.array([L.row(p) for p in pivots], object).reshape(len(pivots), len(pivots))
    leading, trailing = (np.array(columns).reshape(-1, n).T.copy() for columns in (high, low))
    return PreciseFactor(leading, trailing, pivots, origin, triangle)
