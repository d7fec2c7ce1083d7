"""Cholesky's factorisation, in steps short enough for a time limit and Ctrl-C to act."""

from scipy.linalg import blas, lapack

from svmqp.core.arrays import Floats
from svmqp.core.monitor import checkpoint
from svmqp.core.threads import chunks, threaded_blas

#: Rows from which it gets threads. They wait for each other by spinning, which on a busy machine
#: makes a smaller factorisation many times slower.
THREADED_ROWS = 1400
#: The rows of one call to LAPACK, and of a tile of a larger matrix. On one core, either takes
#: about half a second.
WHOLE_ROWS, TILE_ROWS = 4000, 2000


def cholesky(H: Floats) -> Floats | None:
    """The factor of symmetric H, or None. It overwrites the lower triangle, in Fortran order."""
    if len(H) < THREADED_ROWS:
        return _whole(H.T)
    with threaded_blas():
        return _whole(H.T) if len(H) <= WHOLE_ROWS else _by_tiles(H.T)


def _whole(A: Floats) -> Floats | None:
    L, failed = lapack.dpotrf(A, lower=1, overwrite_a=1, clean=0)
    return None if failed else L


def _by_tiles(A: Floats) -> Floats | None:
    """The left-looking method."""
    tiles = chunks(len(A), TILE_ROWS)
    for column, j in enumerate(tiles):
        corner = A[j, j]
        for k in tiles[:column]:
            checkpoint()
            corner = blas.dsyrk(-1.0, A[j, k], 1.0, corner, lower=1, overwrite_c=1)
        if (L := _whole(corner)) is None:
            return None
        A[j, j] = L
        for i in tiles[column + 1 :]:
            tile = A[i, j]
            for k in tiles[:column]:
                checkpoint()
                tile = blas.dgemm(-1.0, A[i, k], A[j, k], 1.0, tile, trans_b=1, overwrite_c=1)
            checkpoint("factorising")
            A[i, j] = blas.dtrsm(1.0, L, tile, side=1, lower=1, trans_a=1, overwrite_b=1)
    return A
