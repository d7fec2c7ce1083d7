"""Tiles of Gaussian kernel values that are accurate for any γ."""

import math

import numpy as np

from svmqp.core.arrays import Floats, Ints, Matrix, dense, is_sparse, squared_norms
from svmqp.core.jit import jit
from svmqp.core.threads import chunks
from svmqp.kernels.products import inner_products
from svmqp.kernels.sweeps import Strip, Tiles

#: ‖a‖² + ‖b‖² − 2a·b loses about log₂(γ‖x‖²) bits. Past this γ‖x‖², close pairs are subtracted.
CANCELLATION = 256.0
#: Operations up to which every distance is taken by subtraction.
DIRECT_WORK = 100_000
#: Differences of rows that are held at a time, in entries.
PIECE = 2**21
#: One exponential takes as long as this many operations of a matrix product.
EXP_COST = 35
#: Any lower power of 2 is far below the rounding of any sum, and subnormal numbers are slow.
LOWEST_EXPONENT = -300.0
#: Adding this rounds to a whole number, and leaves it in the low bits with float64's bias.
ROUNDER = 1.5 * 2.0**52 + 1023
#: Padé's approximant 2ʳ = p(r)/p(−r) of degree 6, which is exact to rounding for abs(r) ≤ ½.
PADE = tuple(math.comb(6, k) / math.perm(12, k) * math.log(2) ** k for k in range(7))


def gaussians(A: Matrix, B: Matrix, gamma: float, constant: float = 0.0) -> Tiles:
    """exp(−γ‖a − b‖²) + constant. A constant of −1 keeps the digits that a small γ would lose."""
    shape, rate = (A.shape[0], B.shape[0]), gamma / math.log(2)

    def of_distances(distances: Floats) -> Floats:
        zeros = np.zeros(max(distances.shape))
        return _exponentiate(distances, -rate, zeros, zeros, constant)

    if shape[0] * shape[1] * A.shape[1] <= DIRECT_WORK:
        whole = of_distances(_all_distances(np.ascontiguousarray(dense(A)), dense(B).T.copy()))
        return Tiles(shape, lambda cols: lambda rows, _: whole[rows, cols], 0.0)

    products, a_norms = inner_products(A, B), squared_norms(A)
    b_norms = a_norms if B is A else squared_norms(B)
    a_terms, b_terms = -rate * a_norms, -rate * b_norms
    a_far, b_far = gamma * a_norms > CANCELLATION, gamma * b_norms > CANCELLATION
    careful = a_far.any() and b_far.any()

    def strip(cols: slice) -> Strip:
        inner, terms = products.strip(cols), b_terms[cols]
        across = np.flatnonzero(b_far[cols]) if careful else ()

        def tile(rows: slice, scratch: Floats) -> Floats:
            out = inner(rows, scratch)
            if not len(across):
                return _exponentiate(out, 2 * rate, a_terms[rows], terms, constant)
            down = np.flatnonzero(a_far[rows])
            norms = a_norms[rows][down, None] + b_norms[cols][across]
            i, j = _close_pairs(out[down][:, across], norms, gamma)
            i, j = down[i], across[j]
            _exponentiate(out, 2 * rate, a_terms[rows], terms, constant)
            if len(i):
                out[i, j] = of_distances(_distances(A, B, rows.start + i, cols.start + j))[0]
            return out

        return tile

    return Tiles(shape, strip, products.cost + EXP_COST, products.breadth)


def _close_pairs(inner: Floats, norms: Floats, gamma: float) -> tuple[Ints, Ints]:
    """Elsewhere the distance is a fair share of the norms, or the kernel is 0 in any case."""
    distances = norms - 2 * inner
    i, j = np.divmod(np.flatnonzero(distances < norms / CANCELLATION), inner.shape[1])
    felt = distances[i, j] < 40 / gamma + 1e-12 * norms[i, j]
    return i[felt], j[felt]


def _distances(A: Matrix, B: Matrix, i: Ints, j: Ints) -> Floats:
    """‖Aᵢ − Bⱼ‖² for each pair, as one row."""
    width = A.nnz // A.shape[0] + 1 if is_sparse(A) and is_sparse(B) else A.shape[1]
    parts = chunks(len(i), PIECE // width + 1)
    return np.concatenate([squared_norms(A[i[part]] - B[j[part]]) for part in parts])[None]


@jit("M M", "contract")
def _all_distances(A: Floats, columns: Floats) -> Floats:
    """‖a − b‖² for each row a of A and each column b."""
    out = np.zeros((len(A), columns.shape[1]))
    for i in range(len(A)):
        row = out[i]
        for k in range(len(columns)):
            a, b = A[i, k], columns[k]
            for j in range(len(row)):
                row[j] += (a - b[j]) * (a - b[j])
    return out


@jit("Mout f V V f", "contract")
def _exponentiate(T: Floats, scale: float, a: Floats, b: Floats, constant: float) -> Floats:
    """Tᵢⱼ ← 2^(scale·Tᵢⱼ + aᵢ + bⱼ) + constant. NumPy's exp is scalar on most processors."""
    c = PADE
    for i in range(T.shape[0]):
        row, shift = T[i], a[i]
        for j in range(len(row)):
            x = scale * row[j] + (shift + b[j])
            x = x if x > LOWEST_EXPONENT else LOWEST_EXPONENT
            rounded = x + ROUNDER
            r = x - (rounded - ROUNDER)
            s = r * r
            odd = ((c[5] * s + c[3]) * s + c[1]) * r
            even = (c[6] * s + c[4]) * (s * s) + (c[2] * s + c[0])
            power = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
            row[j] = (power + power) * (odd / (even - odd)) + (power + constant)
    return T
