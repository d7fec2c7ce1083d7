"""Blocks of a kernel matrix, and products with it, in cache-sized tiles on all cores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svmqp.core.arrays import Floats, aligned
from svmqp.core.jit import jit
from svmqp.core.threads import chunks, for_each

#: A tile of this many values stays in cache, yet outweighs the interpreter's work on it.
TILE_AREA = 640 * 160
#: Widths are multiples of this, to fill vector registers. At a power of two, the rows of a tile
#: would all fall in the same few cache sets.
TILE_WIDTH = 160

#: (rows, scratch) ↦ the tile of those rows, which may be ``scratch`` itself.
type Strip = Callable[[slice, Floats], Floats]


@dataclass(frozen=True, eq=False)
class Tiles:
    """A matrix that is computed piece by piece. Each strip of columns is prepared once."""

    shape: tuple[int, int]
    strip: Callable[[slice], Strip]
    #: Operations per entry, or 0 to keep to one thread.
    cost: float
    #: In units of ``TILE_WIDTH``, for strips that are dear to prepare or to start on.
    breadth: int = 1

    def then(self, function: Callable[[Floats], Floats], cost: float) -> Tiles:
        """The function of each entry."""

        def strip(cols: slice) -> Strip:
            inner = self.strip(cols)
            return lambda rows, scratch: function(inner(rows, scratch))

        return Tiles(self.shape, strip, self.cost + cost, self.breadth)

    def block(self, symmetric: bool = False, out: Floats | None = None) -> Floats:
        """The whole matrix. Of a symmetric one, half is computed and the rest mirrored."""
        matrix = np.empty(self.shape) if out is None else out
        if 0 < matrix.size <= TILE_AREA:
            matrix[:] = self.strip(slice(0, self.shape[1]))(slice(0, self.shape[0]), matrix)
            return matrix

        def store(rows: slice, cols: slice, tile: Floats) -> None:
            _store(matrix, np.ascontiguousarray(tile), rows.start, cols.start, symmetric)

        self._sweep(store, symmetric)
        return matrix

    def apply(self, u: Floats) -> Floats:
        """The transpose times u, which may have several columns."""
        out = np.zeros((self.shape[1], *u.shape[1:]))

        def add(rows: slice, cols: slice, tile: Floats) -> None:
            out[cols] += tile.T @ u[rows]

        self._sweep(add, False)
        return out

    def _sweep(self, use: Callable[[slice, slice, Floats], None], lower: bool) -> None:
        m, n = self.shape
        width = TILE_WIDTH * max(self.breadth, TILE_AREA // TILE_WIDTH // max(m, 16))
        height = max(TILE_AREA // width, TILE_WIDTH // 2)
        spare: list[Floats] = []

        def sweep_strip(cols: slice) -> None:
            strip, across = self.strip(cols), cols.stop - cols.start
            try:
                scratch = spare.pop()
            except IndexError:
                scratch = aligned(min(height, m) * min(width, n))
            for top in range(cols.start * lower, m, height):
                rows = slice(top, min(top + height, m))
                use(
                    rows,
                    cols,
                    strip(rows, scratch[: (rows.stop - top) * across].reshape(-1, across)),
                )
            spare.append(scratch)

        for_each(sweep_strip, chunks(n, width), self.cost * m * n / (1 + lower))


@jit("Mout M i i i")
def _store(matrix: Floats, tile: Floats, top: int, left: int, mirrored: int) -> None:
    """Copy a tile into place. Its mirror image goes four rows at a time, to spare the cache."""
    height, width = tile.shape
    for i in range(height):
        source, target = tile[i], matrix[top + i, left:]
        for j in range(width):
            target[j] = source[j]
    if mirrored:
        for j in range(0, width - 3, 4):
            a, b = matrix[left + j, top:], matrix[left + j + 1, top:]
            c, d = matrix[left + j + 2, top:], matrix[left + j + 3, top:]
            for i in range(height):
                four = tile[i, j:]
                a[i], b[i], c[i], d[i] = four[0], four[1], four[2], four[3]
        for j in range(width - width % 4, width):
            for i in range(height):
                matrix[left + j, top + i] = tile[i, j]
