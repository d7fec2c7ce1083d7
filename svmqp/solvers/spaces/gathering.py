"""Copy parts of a stored matrix on all cores, several times faster than NumPy's indexing."""

import numpy as np

from svmqp.core.arrays import Floats, Ints
from svmqp.core.jit import jit
from svmqp.core.threads import chunks, for_each

#: Rows that one thread copies at a time.
ROWS = 128
#: Copying an entry takes as long as this many operations of a matrix product.
COPY_COST = 40.0
#: Rows that are transposed together, so that each cache line is read once.
TOGETHER = 8


def gather(K: Floats, rows: Ints, cols: Ints) -> Floats:
    """K[rows][:, cols]. A negative row is left empty."""
    out = np.empty((len(rows), len(cols)))
    parts = chunks(len(rows), ROWS)
    for_each(lambda part: _gather(out[part], K, rows[part], cols), parts, COPY_COST * out.size)
    return out


def scatter(K: Floats, block: Floats, empty: Ints, filled: Ints) -> None:
    """Complete the ``empty`` rows of symmetric K, from their own block and the other rows."""

    def complete(part: slice) -> None:
        _scatter(K, block[part], empty[part], empty, filled)

    for_each(complete, chunks(len(empty), ROWS), COPY_COST * len(empty) * len(K))


@jit("Mout M I I")
def _gather(out: Floats, K: Floats, rows: Ints, cols: Ints) -> None:
    for i in range(len(rows)):
        if rows[i] >= 0:
            source, target = K[rows[i]], out[i]
            for j in range(len(cols)):
                target[j] = source[np.uint64(cols[j])]


@jit("Mout M I I I")
def _scatter(K: Floats, block: Floats, rows: Ints, empty: Ints, filled: Ints) -> None:
    for top in range(0, len(rows), TOGETHER):
        some = rows[top : top + TOGETHER]
        for i in range(len(some)):
            source, target = block[top + i], K[some[i]]
            for j in range(len(empty)):
                target[np.uint64(empty[j])] = source[j]
        for j in filled:
            source = K[j]
            for i in some:
                K[np.uint64(i), np.uint64(j)] = source[np.uint64(i)]
