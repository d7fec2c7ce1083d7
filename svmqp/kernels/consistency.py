"""Check that a user's kernel is a symmetric function of two rows, and of nothing else."""

from collections.abc import Iterator

import numpy as np

from svmqp.core.arrays import Floats, Ints, Matrix
from svmqp.core.errors import InputError
from svmqp.core.monitor import checkpoint
from svmqp.core.threads import chunks
from svmqp.kernels.functions import Kernel
from svmqp.kernels.tiling import checked_block

#: The relative error allowed in a user's kernel values. It admits float32 and six digits of text.
USER_ROUNDING = 1e-6
#: The same for a matrix that was computed in float32, where ‖a‖² + ‖b‖² − 2a·b cancels.
CANCELLED_ROUNDING = 1e-3
#: The bits in the mean of two such values. Values with fewer are taken to be exact.
SINGLE_BITS = (20, 26)
#: The relative error between two calls, which may sum a long float32 product in different orders.
BATCH_ROUNDING = 2e-5
#: The same between equal rows, where a distance is the root of a rounding error.
ROOT_ROUNDING = 5e-4
#: Rows of a Gram matrix from which the size of its entries and their decimals are read.
SAMPLE = 64
#: Rows whose kernel values are computed again, in batches of another size.
RECOMPUTED = 8
#: Values with fewer decimals are taken to be exact, such as counts and halves.
DECIMALS = range(3, 13)
#: Entries of a matrix that are worked on at a time.
PAGE = 2**21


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


def cancelled_rounding(K: Floats) -> float:
    """CANCELLED_ROUNDING if K was computed in float32, and otherwise 0."""
    fractions = np.frexp(K[:: len(K) // SAMPLE + 1])[0]
    short, single = (not (np.ldexp(fractions, bits) % 1).any() for bits in SINGLE_BITS)
    return CANCELLED_ROUNDING if single and not short else 0.0


def symmetrised(K: Floats, argument: str, rows: Ints | None = None) -> Floats:
    """(K + Kᵀ)/2, if K is symmetric up to rounding. ``rows`` are the caller's numbers for K's."""
    if all(np.array_equal(K[page, page.start :], K[page.start :, page].T) for page in pages(K)):
        return K
    scale, step, single = np.sqrt(row_sizes(K)), decimal_step(K), cancelled_rounding(K)
    mean = np.empty(K.shape)
    for page in pages(K):
        own, mirrored = K[page], np.ascontiguousarray(K[:, page].T)
        gaps = np.abs(own - mirrored)
        gaps -= _allowance(own, scale[page, None] * scale, USER_ROUNDING + single, step)
        if gaps.max() > 0:
            i, j = divmod(int(np.argmax(gaps)), len(K))
            raise _asymmetry(K, page.start + i, j, argument, rows, bool(single))
        mean[page] = (own + mirrored) / 2
    return mean


def pages(K: Floats) -> Iterator[slice]:
    """A few of a matrix's rows at a time, with a checkpoint before each."""
    for page in chunks(len(K), PAGE // max(len(K), 1) + 1):
        checkpoint()
        yield page


def _asymmetry(
    K: Floats, i: int, j: int, argument: str, rows: Ints | None, single: bool
) -> InputError:
    row, column = (int(k if rows is None else rows[k]) for k in (i, j))
    message = (
        f"The Gram matrix is not symmetric: K[{row}, {column}] is {K[i, j]:.9g} but "
        f"K[{column}, {row}] is {K[j, i]:.9g}."
    )
    if single:
        message += " Its values are float32. If rounding is the cause, compute it in float64."
    return InputError(message, argument=argument, row=row, column=column, value=float(K[i, j]))


def require_pointwise(kernel: Kernel, X: Matrix, K: Floats, rows: Ints) -> None:
    """Raise unless other batches give the values that K, the block of ``rows``, has.

    A few rows are tried in tiny batches, and then against every row, in other company.
    """
    n, scale, step = len(rows), np.sqrt(row_sizes(K)), decimal_step(K)
    single = cancelled_rounding(K)
    sample = np.unique(np.linspace(0, n - 1, RECOMPUTED).astype(np.intp))
    tiny = [(sample[[i]], sample[(i + np.arange(3)) % len(sample)]) for i in range(len(sample))]
    thirds = [(sample, np.arange(first, n, 3)) for first in range(min(n, 3))]
    for down, across in tiny + thirds:
        before, sizes = K[np.ix_(down, across)], scale[down, None] * scale[across]
        now = checked_block(kernel, X[rows[down]], X[rows[across]])
        rounding = np.where(before >= (1 - ROOT_ROUNDING) * sizes, ROOT_ROUNDING, BATCH_ROUNDING)
        excess = np.abs(now - before) - _allowance(before, sizes, rounding + single, step)
        if excess.max() > 0:
            i, j = np.unravel_index(np.argmax(excess), excess.shape)
            row, column = int(rows[down[i]]), int(rows[across[j]])
            raise InputError(
                f"The kernel gave rows {row} and {column} the value {before[i, j]:.9g} in one call "
                f"and {now[i, j]:.9g} in another. It must depend on the two rows alone, not on the "
                "rest of the batch or on chance: fix any width, scaling or random features "
                "beforehand.",
                argument="kernel",
                row=row,
                column=column,
                value=float(now[i, j]),
            )


def _allowance(K: Floats, sizes: Floats, rounding: Floats | float, step: float) -> Floats:
    """For each entry, the most by which two computations of it may differ."""
    allowed = np.maximum(sizes, np.abs(K))
    allowed *= rounding
    allowed += 1.5 * step
    return np.asarray(allowed)
