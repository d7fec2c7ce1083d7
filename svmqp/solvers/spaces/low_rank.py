"""Approximate features for a kernel, by Nyström's method or a pivoted Cholesky factor."""

import numpy as np
from scipy.linalg import solve_triangular

from svmqp.core.arrays import EPS, TINY, Floats
from svmqp.core.cholesky import pivoted_cholesky
from svmqp.core.monitor import checkpoint
from svmqp.core.space import Space
from svmqp.core.threads import chunks, for_each

#: Landmarks are the most independent rows of a sample this many times their number.
OVERSAMPLING = 2
#: Pivots below this share of the largest would add rounding, not information.
SMALLEST_PIVOT = 1e-11
#: A pivot below this share of its own row's size is all rounding.
ROUNDED_PIVOT = 16 * EPS


def nystrom(space: Space, rank: int, *, affine: bool) -> tuple[Floats, Floats]:
    """Z and a diagonal with K ≈ ZZᵀ + diag.

    If ``affine``, features are measured from one row, which changes uᵀKu only by terms in Σu.
    """
    everyone = np.arange(space.n)
    sample = np.random.default_rng(0).permutation(space.n)[: OVERSAMPLING * rank]
    K = space.block(sample, sample)
    base, corner = np.zeros(space.n), 0.0
    if affine:
        origin = sample[[int(np.argmin(K.diagonal() - 2 * K.mean(axis=0)))]]
        base = space.block(origin, everyone)[0]
        corner = float(base[origin[0]])
        K += corner - base[sample] - base[sample, None]
    L, order = pivoted_cholesky(K, SMALLEST_PIVOT * float(K.diagonal().max()))
    rank = min(rank, L.shape[1])
    landmarks = sample[order[:rank]]
    whitening = solve_triangular(L[:rank, :rank], np.eye(rank), lower=True).T
    Z = space.block(everyone, landmarks)
    offsets = corner - base[landmarks]

    def whiten(rows: slice) -> None:
        Z[rows] = (Z[rows] + offsets - base[rows, None]) @ whitening

    for_each(whiten, chunks(space.n, 512), 2.0 * Z.size * rank)
    missed = space.diagonal - 2 * base + corner - np.einsum("ij,ij->i", Z, Z)
    return Z, np.maximum(missed, 0.0)


def cholesky_features(space: Space, max_rank: int) -> Floats | None:
    """Z with ZZᵀ = K to the rounding of each row's own values, or None past ``max_rank``."""
    everyone, left, sizes = np.arange(space.n), space.diagonal.copy(), space.reach**2 + TINY
    columns = np.empty((min(max_rank, space.n), space.n))
    for rank in range(len(columns) + 1):
        p = int(np.argmax(left / sizes))
        if left[p] <= ROUNDED_PIVOT * sizes[p]:
            return np.ascontiguousarray(columns[:rank].T)
        if rank < len(columns):
            checkpoint("factorising the kernel matrix")
            column = space.block(everyone[[p]], everyone)[0] - columns[:rank, p] @ columns[:rank]
            columns[rank] = column / np.sqrt(left[p])
            left -= columns[rank] ** 2
            left[p] = 0.0
    return None
