"""Sum a kernel over support vectors, for several sets of coefficients at once."""

from bisect import bisect_right
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Matrix, Sparse, dense, is_sparse, without_empty_columns
from svmqp.core.threads import chunks
from svmqp.kernels.functions import RBF, FeatureKernel, Kernel, Linear, is_built_in
from svmqp.kernels.sweeps import TILE_AREA
from svmqp.kernels.tiling import Tiling

#: New rows whose features under a repaired kernel are held at a time.
FEATURE_ROWS = 512


def kernel_sums(
    kernel: Kernel, X: Matrix, vectors: Matrix, coef: Floats, ends: list[int]
) -> Floats:
    """k(X, vectors) @ coef, summed apart for each run of vectors between two ``ends``.

    Each kernel value is computed once, and no more than a tile of them is stored.
    """
    out = np.zeros((len(ends) - 1, X.shape[0], coef.shape[1]))
    if not (len(coef) and X.shape[0]):
        return out
    if not is_built_in(kernel) and is_sparse(X) != is_sparse(vectors):
        X = dense(X) if is_sparse(X) else sp.csr_array(X)  # a user's kernel gets what it knows
    if type(kernel) is RBF and not (is_sparse(X) or is_sparse(vectors)):
        X, vectors = X - vectors[0], vectors - vectors[0]  # distances cancel less near the origin
    if isinstance(kernel, FeatureKernel):  # in tiles, each run would make the features anew
        features = kernel.features(vectors)
        normals = np.array([features[a:b].T @ coef[a:b] for a, b in pairwise(ends)])
        for rows in chunks(X.shape[0], FEATURE_ROWS):
            out[:, rows] = kernel.features(X[rows]) @ normals
    elif type(kernel) is Linear and is_sparse(vectors) and X.shape[0] > coef.shape[1]:
        _through_normals(out, sp.csc_array(X), vectors, coef, ends)
    else:
        _through_tiles(out, Tiling(kernel), X, vectors, coef, ends)
    return out


def _through_normals(
    out: Floats, X: Sparse, vectors: Sparse, coef: Floats, ends: list[int]
) -> None:
    """X(Vᵀ coef), on the columns that each run uses. It is the cheaper order for many rows."""
    for run, (a, b) in enumerate(pairwise(ends)):
        narrow, columns = without_empty_columns(vectors[a:b])
        out[run] = X[:, columns] @ (narrow.T @ coef[a:b])


def _through_tiles(
    out: Floats, tiling: Tiling, X: Matrix, vectors: Matrix, coef: Floats, ends: list[int]
) -> None:
    """Runs that fit in one tile share it, as a sweep costs more to set up than a few rows take."""
    first = 0
    while first < len(out):
        top = ends[first]
        last = bisect_right(ends, top + TILE_AREA // X.shape[0]) - 1
        if last == first:
            run = slice(top, ends[first + 1])
            out[first] = tiling.apply(vectors[run], coef[run], X)
        elif top < ends[last]:
            K = tiling.block(vectors[top : ends[last]] if top or last < len(out) else vectors, X)
            for k in range(first, last):
                out[k] = K[ends[k] - top : ends[k + 1] - top].T @ coef[ends[k] : ends[k + 1]]
        first = max(last, first + 1)
