"""How a linear model holds w. Many classes on wide rows must not keep a dense one per problem."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Ints, Matrix, is_sparse
from svmqp.kernels.decision import DecisionFunction
from svmqp.kernels.features import LinearExpansion

#: All of w, its non-zeros, or nothing but the support vectors that add up to it.
type Storage = Literal["dense", "sparse", "implied"]

#: Entries of all the problems' w that are kept densely, however small X is: 32 MB.
DENSE_ENTRIES = 2**22


def dense_w_too_large(X: Matrix, count: int) -> bool:
    """Whether a dense w for each of ``count`` problems would be large, and larger than X."""
    return count > 1 and count * X.shape[1] > max(DENSE_ENTRIES, X.size)


@dataclass(frozen=True, eq=False)
class Combination:
    """w as a sum over some rows of a matrix, which a model's problems share."""

    vectors: Matrix
    rows: Ints
    coef: Floats

    @staticmethod
    def of(w: Matrix) -> Combination:
        """The non-zeros of w, or of a matrix with a w in each row."""
        W = sp.csr_array(w.reshape(-1, w.shape[-1]))
        return Combination(W, np.arange(W.shape[0]), np.eye(W.shape[0]))

    def row(self) -> Matrix:
        """A matrix with a row for each w, which is sparse if the vectors are."""
        coef = np.atleast_2d(self.coef)
        return (sp.csr_array(coef) if is_sparse(self.vectors) else coef) @ self.vectors[self.rows]


def narrowed(function: DecisionFunction) -> DecisionFunction:
    """A linear function that holds only the columns which it uses."""
    whole = function.expansion
    assert isinstance(whole, LinearExpansion)
    used = whole.w.nonzero()[0]
    narrow = LinearExpansion(whole.w[used], whole.shift[used], whole.constant, used)
    return replace(function, expansion=narrow)
