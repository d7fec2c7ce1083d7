"""Choose and build the space for a kernel and its rows, and the evaluator that will judge it."""

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import (
    Floats,
    Ints,
    Matrix,
    exact_shift,
    freeze,
    is_sparse,
    median,
    shifted,
    squared_norms,
)
from svmqp.core.errors import InputError
from svmqp.core.space import Space
from svmqp.kernels import convexity
from svmqp.kernels.consistency import pages, require_pointwise, row_sizes, symmetrised
from svmqp.kernels.evaluators import FormulaEvaluator, GramEvaluator, LinearEvaluator
from svmqp.kernels.features import LinearFeatures
from svmqp.kernels.functions import (
    RBF,
    Kernel,
    Linear,
    Precomputed,
    is_built_in,
    is_positive_by_construction,
)
from svmqp.kernels.tiling import Tiling
from svmqp.solvers.spaces.gram import StoredGram
from svmqp.solvers.spaces.on_demand import OnDemandGram

#: Rows up to which the whole kernel matrix is computed at once.
SMALL_ROWS = 1200
#: Rows up to which a kernel that may be indefinite is stored and tested whole.
TESTED_ROWS = 4000
#: Curvature below minus this share of the diagonal comes from values coarser than float64.
COARSE = 1e-10
#: Within this many of a Gaussian kernel's widths, the rounding of x − centre does not show.
NEAR = 16.0


def build_space(
    X: Matrix, kernel: Kernel, used: Ints, *, affine: bool, movable: bool, bias: float
) -> Space:
    """The space of the rows X, once the kernel is known to be convex on the rows ``used``.

    Parameters
    ----------
    affine
        Σu is fixed, so convexity is needed only along Σu = 0.
    movable
        Σu = 0, so the origin of feature space may move.
    bias
        The value of one more, constant feature; 0 for none.
    """
    space: Space
    if type(kernel) is Linear:
        space = LinearFeatures(X, movable=movable, bias=bias)
        space.evaluator = LinearEvaluator(X, movable)
        return space
    tiling = Tiling(kernel, bias**2)
    if type(kernel) is Precomputed:
        space, negative = _tested(X, tiling, used, affine)
        space.evaluator = GramEvaluator(X, tiling, X, negative)
        return space
    if is_positive_by_construction(kernel):
        return _formula(X, tiling, affine, movable)
    if X.shape[0] <= TESTED_ROWS:
        return _stored(X, tiling, used, affine)
    return _sampled(X, tiling, used, affine)


def _formula(X: Matrix, tiling: Tiling, affine: bool, movable: bool) -> OnDemandGram:
    """A Gaussian or polynomial kernel."""
    kernel, rows, shift = tiling.kernel, X, np.zeros(0)
    if type(kernel) is RBF:
        shift = exact_shift(X) if is_sparse(X) else _coarse_centre(X, kernel.gamma)
        rows = shifted(X, shift)
        norms = kernel.gamma * squared_norms(rows)
        # With a small γ most values are nearly 1, and K − 1 keeps the digits that matter.
        if movable and min(norms.mean(), 4 * median(norms)) < 0.25:
            tiling = Tiling(kernel, -1.0)
        reach, diagonal = tiling.reach(rows), np.full(len(norms), 1 + tiling.constant)
    else:
        reach = tiling.reach(X)
        _require_in_range(diagonal := reach * reach)
    space = OnDemandGram(tiling, rows, diagonal, reach, affine)
    space.evaluator = FormulaEvaluator(X, Tiling(kernel, min(tiling.constant, 0.0)), shift)
    if space.n <= SMALL_ROWS:
        space.stored = StoredGram(tiling.square(rows), reach)
    return space


def _coarse_centre(X: Floats, gamma: float) -> Floats:
    """Each column's median to a quarter of its spread: so few bits seldom make x − centre round."""
    sample = np.sort(X[:: max(1, len(X) // 64)], axis=0)
    quarter = len(sample) // 4
    middle, spread = sample[len(sample) // 2], sample[-1 - quarter] - sample[quarter]
    step = np.ldexp(1.0, np.frexp(spread)[1] - 3)
    centre = np.where(spread > 0, np.round(middle / step) * step, middle)
    for j in (gamma * centre**2 > NEAR**2).nonzero()[0]:
        if ((X[:, j] - centre[j]) + centre[j] != X[:, j]).any():
            centre[j] = 0.0
    return np.asarray(centre)


def _require_in_range(diagonal: Floats) -> None:
    if not diagonal.max() <= checks.MAX_MAGNITUDE:
        row = int(np.argmax(diagonal))
        message = (
            f"The kernel's value at row {row} is {diagonal[row]:.3g}, beyond the limit of "
            f"{checks.MAX_MAGNITUDE:g}. Scale the features, or lower gamma or the degree."
        )
        raise InputError(message, argument="kernel", row=row, value=diagonal[row])


def _tested(
    K: Floats, tiling: Tiling, used: Ints, affine: bool
) -> tuple[StoredGram, convexity.NegativeCurvature | None]:
    """The space of a whole matrix, with the tiling's constant, shifted to be convex."""
    n, K = len(K), K + tiling.constant if tiling.constant else K
    rounded = type(tiling.kernel) is Precomputed or not is_built_in(tiling.kernel)
    block = K if len(used) == n else K[np.ix_(used, used)]
    negative = convexity.check_block(block, used, n, affine=affine, rounded=rounded)
    if negative is not None:
        K = K.copy()
        K.flat[:: n + 1] -= negative.curvature
    return StoredGram(K, _reach(K), affine), negative


def _reach(K: Floats) -> Floats:
    """r with abs(Kᵢⱼ) ≤ rᵢrⱼ. If K is positive semidefinite, no far row adds to another's r."""
    scale = np.sqrt(row_sizes(K))
    peaks = [(np.abs(K[rows]) / scale).max(axis=1) for rows in pages(K)]
    return np.asarray(np.sqrt(scale * np.concatenate(peaks)))


def _block(kernel: Kernel, X: Matrix, rows: Ints) -> Floats:
    """The Gram matrix of some rows, if the kernel is a symmetric function of two rows."""
    K = Tiling(kernel).block(X[rows], X[rows])
    if not is_built_in(kernel):
        require_pointwise(kernel, X, K, rows)
    return symmetrised(K, "kernel", rows)


def _stored(X: Matrix, tiling: Tiling, used: Ints, affine: bool) -> OnDemandGram:
    """A sigmoid or a user's kernel, tested whole."""
    K = freeze(_block(tiling.kernel, X, np.arange(X.shape[0])))
    stored, negative = _tested(K, tiling, used, affine)
    space = OnDemandGram(tiling, X, stored.diagonal, stored.reach, affine, stored)
    space.evaluator = GramEvaluator(X, tiling, None if is_built_in(tiling.kernel) else K, negative)
    return space


def _sampled(X: Matrix, tiling: Tiling, used: Ints, affine: bool) -> OnDemandGram:
    """The same on many rows: tested in random blocks, and then probed whole."""
    n, negatives = X.shape[0], []
    diagonal, reach = np.empty(n), np.empty(n)
    for rows in np.array_split(np.random.default_rng(0).permutation(n), 2 * n // TESTED_ROWS):
        K = _block(tiling.kernel, X, rows) + tiling.constant
        diagonal[rows], reach[rows] = K.diagonal(), _reach(K)
        if (kept := np.flatnonzero(np.isin(rows, used))).size:
            block, rounded = K[np.ix_(kept, kept)], not is_built_in(tiling.kernel)
            negatives.append(
                convexity.check_block(block, rows[kept], n, affine=affine, rounded=rounded)
            )
    sizes = np.where(reach > 0, reach**2, 1.0)
    negative = convexity.most_negative(
        [*negatives, convexity.probe(tiling, X, used, sizes, affine)]
    )
    if negative and -negative.curvature > COARSE * median(sizes) and n <= convexity.WHOLE_ROWS:
        return _stored(X, tiling, used, affine)  # only the whole matrix gives the least shift
    space = OnDemandGram(tiling, X, diagonal, reach, affine)
    space.evaluator = GramEvaluator(X, tiling, None, negative, "sampled", affine)
    return space
