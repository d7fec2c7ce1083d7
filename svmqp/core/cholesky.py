"""Cholesky's factorisation, in steps short enough for a time limit and Ctrl-C to act."""

import numpy as np
from scipy.linalg import blas, lapack

from svmqp.core.arrays import Floats, Ints
from svmqp.core.monitor import checkpoint
from svmqp.core.threads import chunks, threaded_blas

#: Rows from which it gets threads. They wait for each other by spinning, which on a busy machine
#: makes a smaller factorisation many times slower.
THREADED_ROWS = 1400
#: The rows of one call to LAPACK, and of a tile of a larger matrix. On one core, either takes
#: about half a second.
LAPACK_ROWS, TILE_ROWS = 4000, 2000
#: Pivots are taken from one tile until they fall to this share of the largest outside it.
THRESHOLD = 0.01


def cholesky(H: Floats) -> Floats | None:
    """The factor of symmetric H, or None. It overwrites the lower triangle, in Fortran order."""
    if len(H) < THREADED_ROWS:
        return _whole(H.T)
    with threaded_blas():
        return _whole(H.T) if len(H) <= LAPACK_ROWS else _by_tiles(H.T)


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


def pivoted_cholesky(K: Floats, tolerance: float) -> tuple[Floats, Ints]:
    """L and an order with K[order][:, order] ≈ LLᵀ, stopping at pivots below the tolerance."""
    if not len(K) or K.diagonal().max() <= tolerance:
        return np.zeros((len(K), 0)), np.arange(len(K))
    if len(K) > LAPACK_ROWS:
        return _pivoted_by_tiles(K, tolerance)
    factor, order, rank, _ = lapack.dpstrf(K.T, tol=tolerance, lower=1)
    return np.tril(factor[:, :rank]), order.astype(np.intp) - 1


def _pivoted_by_tiles(K: Floats, tolerance: float) -> tuple[Floats, Ints]:
    """The left-looking method with threshold pivoting, among the rows that have most left."""
    L, left, pivots = np.zeros(K.shape), K.diagonal().copy(), list[int]()
    while left.max() > tolerance:
        checkpoint("factorising")
        order, rank = np.argsort(-left, kind="stable"), len(pivots)
        tile = order[: min(TILE_ROWS, np.count_nonzero(left > tolerance))]
        floor, known = max(tolerance, THRESHOLD * left[order[len(tile)]]), L[tile, :rank]
        corner, chosen = pivoted_cholesky(K[np.ix_(tile, tile)] - known @ known.T, floor)
        if not (count := corner.shape[1]):  # only rounding had put these rows above the floor
            left[tile] = 0.0
            continue
        new, known, corner = tile[chosen[:count]], known[chosen[:count]], corner[:count]
        others = np.setdiff1d(order, [*pivots, *new])
        for page in chunks(len(others), TILE_ROWS // 2):
            checkpoint()
            rows = others[page]
            block = K[np.ix_(rows, new)] - L[rows, :rank] @ known.T
            block = blas.dtrsm(1.0, corner, block, side=1, lower=1, trans_a=1)
            L[rows, rank : rank + count] = block
            left[rows] -= np.einsum("ij,ij->i", block, block)
        L[new, rank : rank + count], left[new] = corner, 0.0
        pivots += new.tolist()
    order = np.append(pivots, np.setdiff1d(np.arange(len(K)), pivots))
    return L[order, : len(pivots)], order
