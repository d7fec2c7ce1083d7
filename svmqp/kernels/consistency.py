"""Check that a user's kernel is a symmetric function of two rows, and of nothing else."""

import numpy as np

from svmqp.core.arrays import Floats, Ints, Matrix
from svmqp.core.errors import InputError
from svmqp.kernels.functions import Kernel
from svmqp.kernels.tiling import checked_block

#: The relative error allowed in a user's kernel values. It admits float32 and six digits of text.
USER_ROUNDING = 1e-6
#: The same between two calls, which may sum a long float32 product in different orders.
BATCH_ROUNDING = 2e-5
#: Rows of a Gram matrix from which the size of its entries and their decimals are read.
SAMPLE = 64
#: Rows whose kernel values are computed again, in batches of another size.
RECOMPUTED = 8
#: Values with fewer decimals are taken to be exact, such as counts and halves.
DECIMALS = range(3, 13)


def row_sizes(K: Floats) -> Floats:
    """For each row, its diagonal entry or else a typical one. No other row can inflate that."""
    sample = np.sort(np.abs(K[:: len(K) // SAMPLE + 1]), axis=0)
    sizes = np.maximum(np.abs(K.diagonal()), sample[(len(sample) - 1) // 2])
    if not sizes.all():
        sizes[sizes == 0] = np.abs(K[sizes == 0]).max(axis=1)
        sizes[sizes == 0] = sizes.min(where=sizes > 0, initial=1.0)
    return np.asarray(sizes)


def decimal_step(K: Floats) -> float:
    """10⁻ᵏ if K has been rounded to k decimals, and otherwise 0."""
    sample = K[:: len(K) // SAMPLE + 1]
    for k in range(DECIMALS.start - 1, DECIMALS.stop):
        if np.array_equal(sample.round(k), sample):
            return 10.0**-k if k in DECIMALS else 0.0
    return 0.0


def symmetrised(K: Floats, argument: str, rows: Ints | None = None) -> Floats:
    """(K + Kᵀ)/2, if K is symmetric up to rounding. ``rows`` are the caller's numbers for K's."""
    gaps = np.abs(K - K.T)
    if not gaps.any():
        return K
    gaps -= _allowance(K, USER_ROUNDING)
    if gaps.max() > 0:
        i, j = np.unravel_index(np.argmax(gaps), K.shape)
        row, column = (int(k if rows is None else rows[k]) for k in (i, j))
        raise InputError(
            f"The Gram matrix is not symmetric: K[{row}, {column}] is {K[i, j]:.9g} but "
            f"K[{column}, {row}] is {K[j, i]:.9g}.",
            argument=argument,
            row=row,
            column=column,
            value=float(K[i, j]),
        )
    return (K + K.T) / 2


def require_pointwise(kernel: Kernel, X: Matrix, K: Floats, rows: Ints) -> None:
    """Raise unless small batches give the values that K, the block of ``rows``, has."""
    sample = np.unique(np.linspace(0, len(rows) - 1, RECOMPUTED).astype(np.intp))
    before, rows = K[np.ix_(sample, sample)], rows[sample]
    allowed = _allowance(before, BATCH_ROUNDING)
    for i, row in enumerate(rows.tolist()):
        others = (i + np.arange(3)) % len(rows)
        now = checked_block(kernel, X[[row]], X[rows[others]])[0]
        for j, value in zip(others, now.tolist(), strict=True):
            if abs(value - before[i, j]) > allowed[i, j]:
                raise InputError(
                    f"The kernel gave rows {row} and {rows[j]} the value {before[i, j]:.9g} in one "
                    f"call and {value:.9g} in another. It must depend on the two rows alone, not "
                    "on the rest of the batch or on chance: fix any width, scaling or random "
                    "features beforehand.",
                    argument="kernel",
                    row=row,
                    column=int(rows[j]),
                    value=value,
                )


def _allowance(K: Floats, rounding: float) -> Floats:
    """For each entry, the most by which two computations of it may differ."""
    scale = np.sqrt(row_sizes(K))
    allowed = np.maximum(scale[:, None] * scale, np.abs(K))
    allowed *= rounding
    allowed += 1.5 * decimal_step(K)
    return np.asarray(allowed)
