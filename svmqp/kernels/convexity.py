"""Test that a kernel matrix is positive semidefinite where the problem needs it to be.

A matrix that is so only to within its own rounding has many local optima, and which one a solver
finds depends on the order of the rows. It is given the least shift of its diagonal that makes it
convex.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, eigh, qr

from svmqp.core.arrays import Floats, Ints, Matrix, largest
from svmqp.core.checks import MAX_DENSE_BYTES
from svmqp.core.cholesky import cholesky
from svmqp.core.errors import IndefiniteKernelError
from svmqp.core.monitor import checkpoint
from svmqp.kernels.consistency import (
    USER_ROUNDING,
    cancelled_rounding,
    decimal_step,
    pages,
    row_sizes,
    symmetrised,
)
from svmqp.kernels.functions import is_built_in
from svmqp.kernels.tiling import Tiling

#: The relative error of values that are computed in float64.
OWN_ROUNDING = 1e-14
#: The share of the unit by which a shift of the diagonal may move f.
MAX_SHIFT = 0.01
#: Curvature that moves f by less than this share of the unit is below the certificate's notice.
NEGLIGIBLE = 1e-9
#: The most rows that are tested in one matrix.
WHOLE_ROWS = math.isqrt(MAX_DENSE_BYTES // 8)
#: Rows up to which an eigenvalue is found directly, and not by Lanczos's method.
DIRECT_ROWS = 100
#: Random directions with which a matrix too large to store is probed as a whole.
PROBES = 64


@dataclass(frozen=True, eq=False)
class NegativeCurvature:
    """A feasible unit vector u, with one entry per row of the problem, and uᵀKu < 0."""

    direction: Floats
    curvature: float

    @staticmethod
    def on_rows(vector: Floats, curvature: float, rows: Ints, n: int) -> NegativeCurvature:
        direction = np.zeros(n)
        direction[rows] = vector
        return NegativeCurvature(direction, float(curvature))

    def error(self, message: str) -> IndefiniteKernelError:
        return IndefiniteKernelError(message, direction=self.direction, curvature=self.curvature)

    def refusal(self) -> IndefiniteKernelError:
        return self.error(
            f"The kernel is indefinite on these rows: a feasible direction u has uᵀKu = "
            f"{self.curvature:.3g}, so the dual is not a convex QP. Use a positive semidefinite "
            'kernel, or repair this one: repair="clip" in an estimator, --repair clip on the '
            "command line, or else svmqp.repair_kernel."
        )


def is_convex(K: Floats, *, affine: bool) -> bool:
    """Whether uᵀKu ≥ 0 to float64's rounding, for every u or, if ``affine``, where Σu = 0."""
    return _Factor(K, OWN_ROUNDING * _error_scales(K), affine).exists


def check_block(
    K: Floats, rows: Ints, n: int, *, affine: bool, rounded: bool
) -> NegativeCurvature | None:
    """None if K, the block of ``rows``, is convex. Otherwise its least eigenvalue, or an error.

    Only a matrix that may have been ``rounded``, to float32 or to some decimals, may fall short.
    """
    scales = _error_scales(K)
    if _Factor(K, OWN_ROUNDING * scales, affine).exists:
        return None
    # Independent errors of half a step give a matrix whose norm is under √n steps.
    allowance = USER_ROUNDING * scales + 2 * np.sqrt(len(K)) * decimal_step(K)
    allowance += 2 * cancelled_rounding(K) * row_sizes(K)
    explained = rounded and _Factor(K, allowance, affine).exists
    floor = allowance if rounded and not explained else OWN_ROUNDING * scales
    negative = NegativeCurvature.on_rows(*_least_eigenpair(K, float(floor.min()), affine), rows, n)
    if not explained:
        raise negative.refusal()
    return negative


def check_rows(tiling: Tiling, X: Matrix, rows: Ints, affine: bool) -> NegativeCurvature | None:
    """:func:`check_block` on some rows of a kernel, in random blocks if they are too many."""
    negatives, rounded = [], not is_built_in(tiling.kernel)
    shuffled, blocks = np.random.default_rng(0).permutation(rows), math.ceil(len(rows) / WHOLE_ROWS)
    for first in range(blocks):
        part = shuffled[first::blocks]
        K = symmetrised(tiling.block(X[part], X[part]), "kernel", part)
        negatives.append(check_block(K, part, X.shape[0], affine=affine, rounded=rounded))
    return most_negative(negatives)


def most_negative(negatives: Iterable[NegativeCurvature | None]) -> NegativeCurvature | None:
    return min(filter(None, negatives), key=lambda negative: negative.curvature, default=None)


def probe(
    tiling: Tiling, X: Matrix, rows: Ints, sizes: Floats, affine: bool
) -> NegativeCurvature | None:
    """Look for negative curvature across all the rows, in two sweeps that store no matrix."""
    part, scale = X[rows], 1 / np.sqrt(sizes[rows, None])
    normal = scale / np.linalg.norm(scale) if affine else np.zeros_like(scale)

    def feasible(V: Floats) -> Floats:
        return np.asarray(V - normal @ (normal.T @ V))

    def times(V: Floats) -> Floats:
        """With each row of K scaled to size 1, so that a far one hides nothing."""
        return feasible(scale * tiling.apply(part, scale * feasible(V), part))

    probes = np.random.default_rng(0).standard_normal((len(rows), PROBES))
    basis = qr(times(probes), mode="economic")[0]
    curvatures, vectors = eigh(basis.T @ times(basis))
    if curvatures[0] >= -OWN_ROUNDING * len(rows) * largest(curvatures):
        return None
    u = (scale * feasible(basis @ vectors[:, :1]))[:, 0]
    negative = NegativeCurvature.on_rows(
        u / np.linalg.norm(u), curvatures[0] / (u @ u), rows, X.shape[0]
    )
    if is_built_in(tiling.kernel) or curvatures[0] < -USER_ROUNDING * len(rows):
        raise negative.refusal()
    return negative


def require_fine_enough(negative: NegativeCurvature | None, alpha: float, unit: float) -> None:
    """Raise if the shift to convexity changes the answer, whose largest multiplier is α."""
    if negative is not None and -negative.curvature * alpha > MAX_SHIFT * unit:
        raise negative.error(
            "The Gram matrix is rounded too coarsely for these settings. It takes "
            f"{-negative.curvature:.3g} on its diagonal to make it convex, and with multipliers up "
            f"to {alpha:.3g} that moves f by more than {MAX_SHIFT:.0%} of its unit. Compute the "
            "matrix in float64 and keep all its digits, scale the features, or regularise more."
        )


def require_negligible(negative: NegativeCurvature | None, alpha: float, unit: float) -> None:
    """The same for a kernel that is not stored, and so cannot be shifted."""
    if negative is not None and -negative.curvature * alpha > NEGLIGIBLE * unit:
        raise negative.error(
            f"The kernel is convex only to within its rounding: a feasible direction u has uᵀKu = "
            f"{negative.curvature:.3g}, which matters with multipliers up to {alpha:.3g}. Compute "
            "the kernel in float64, or pass its Gram matrix with svmqp.Precomputed()."
        )


def _error_scales(K: Floats) -> Floats:
    """d such that errors of a relative size ρ in K lower uᵀKu by no more than ρ Σ dᵢuᵢ²."""
    sizes = row_sizes(K)
    squares = [np.einsum("ij,j,ij->i", K[page], 1 / sizes, K[page]) for page in pages(K)]
    frobenius = np.sqrt(np.concatenate(squares) @ (1 / sizes))
    return np.asarray(sizes * max(frobenius, 1.0))


class _Factor:
    """Cholesky's factor of K plus a diagonal, on the feasible directions.

    Where Σu = 0, one row's coefficient is minus the sum of the others. The shortest row takes
    that part: centring on the mean would spread a far row's rounding over all of K.
    """

    def __init__(self, K: Floats, diagonal: Floats, affine: bool) -> None:
        self.origin = o = int(np.abs(K.diagonal()).argmin()) if affine else None
        H = np.empty(K.shape)
        for page in pages(K):
            if o is None:
                H[page] = K[page]
            else:
                np.subtract(K[page], K[o], out=H[page])
                H[page] -= (K[o, page] - K[o, o] - diagonal[o])[:, None]
        if o is not None:
            H[o], H[:, o], H[o, o] = 0.0, 0.0, 1.0
        H.flat[:: len(H) + 1] += diagonal
        self.L = cholesky(H)
        self.exists = self.L is not None

    def solve(self, r: Floats) -> Floats:
        """The feasible u that minimises ½uᵀHu − rᵀu."""
        checkpoint()
        r = r if self.origin is None else r - r[self.origin]
        u: Floats = blas.dtrsv(self.L, blas.dtrsv(self.L, r, lower=1), lower=1, trans=1)
        if self.origin is not None:
            u[self.origin] = -u.sum()
        return u


def _least_eigenpair(K: Floats, shift: float, affine: bool) -> tuple[Floats, float]:
    """By shift and invert, from a ``shift`` that is known to be too small to make K convex."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    n = len(K)
    while not (factor := _Factor(K, np.full(n, shift := 8 * shift), affine)).exists:
        del factor  # so that its memory can serve the next
    if n <= DIRECT_ROWS:
        values, vectors = eigh([factor.solve(unit) for unit in np.eye(n)])
    else:
        start = np.random.default_rng(0).standard_normal(n)
        inverse = LinearOperator((n, n), factor.solve, dtype=np.float64)
        values, vectors = eigsh(inverse, 1, which="LA", v0=start, ncv=40, tol=1e-8)
    return vectors[:, -1], 1 / values[-1] - shift
