"""Tell quickly that a kernel matrix has a high rank, before time is spent on factorising it."""

import math
from typing import Any

import numpy as np

from svmqp.core.arrays import Floats, Ints, Matrix, dense, median, squared_norms
from svmqp.core.duplicates import first_equal_rows
from svmqp.kernels.functions import RBF, Kernel, Linear, Polynomial
from svmqp.kernels.precise_factor import DEPENDENT

#: Products of two residues, summed over millions of columns, stay within 64 bits.
PRIME = 1_048_573


def has_rank_above(X: Matrix, kernel: Kernel, rank: int) -> bool:
    """Whether the matrix of a linear, polynomial or Gaussian kernel has a higher rank.

    A float is a fraction, so a polynomial kernel has exact values modulo a prime. The rank of any
    block of those is at most the rank of the whole. A Gaussian kernel's rank is estimated.
    """
    if X.shape[0] <= rank or len(distinct := np.unique(first_equal_rows(X))) <= rank:
        return False
    sample = np.random.default_rng(0).permutation(distinct)[: rank + rank // 4 + 2]
    if type(kernel) is RBF:
        return _gaussian_rank(dense(X[sample]), kernel.gamma) > rank
    from flint import nmod_mat

    formula: Any = Polynomial(1, 1.0, 0.0) if type(kernel) is Linear else kernel
    A, (gamma, coef0) = _residues(dense(X[sample])), _residues([formula.gamma, formula.coef0])
    base = (A @ A.T % PRIME * gamma + coef0) % PRIME
    K = np.frompyfunc(pow, 3, 1)(base, formula.degree, PRIME)
    return bool(nmod_mat(K.tolist(), PRIME).rank() > rank)


def _gaussian_rank(X: Floats, gamma: float) -> int:
    """The monomials in the Taylor series of exp(2γ x·x′) that high precision can tell from 0."""
    centred = X - np.median(X, axis=0)
    # Interpolation gains a factor of four a degree on the series itself.
    ratio, term, degree = gamma * median(squared_norms(centred)) / 2, 1.0, 0
    while degree < len(X) and (term := term * ratio / (degree + 1)) > DEPENDENT:
        degree += 1
    return math.comb(degree + int(np.linalg.matrix_rank(centred)), degree)


def _residues(values: Any) -> Ints:
    fractions, exponents = np.frexp(values)
    distinct, places = np.unique(exponents, return_inverse=True)
    powers = np.array([pow(2, exponent - 53, PRIME) for exponent in distinct.tolist()], np.int64)
    mantissas = np.ldexp(fractions, 53).astype(np.int64)
    return np.asarray(mantissas % PRIME * powers[places] % PRIME)
