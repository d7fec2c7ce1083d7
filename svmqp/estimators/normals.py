"""How a model holds w and f. Many classes on wide rows must not keep a dense w per problem."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import EPS, Floats, Ints, Matrix, is_sparse, largest, squared_norms
from svmqp.formulations.base import Problem
from svmqp.kernels.decision import DecisionFunction
from svmqp.kernels.features import LinearExpansion
from svmqp.kernels.functions import RBF, Linear, Polynomial
from svmqp.solution import Solution

#: All of w, its non-zeros, or nothing but the support vectors that add up to it.
type Storage = Literal["dense", "sparse", "implied"]

#: Entries of all the problems' w that are kept densely, however small X is: 32 MB.
DENSE_ENTRIES = 2**22
#: The share of f's unit that rounding may take when f is summed plainly from the coefficients.
#: It is a hundredth of what is promised for decision values.
PLAIN_ROUNDING = 1e-10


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


def stored(
    solution: Solution, problem: Problem, storage: Storage
) -> tuple[Floats | Combination | None, DecisionFunction | None]:
    """What is kept of w, and the solution's own f if the plain sum would lose digits."""
    w = solution.w if type(problem.kernel) is Linear else None
    summands = _summands(problem, solution.dual_coef, None if storage == "implied" else w)
    delicate = EPS * summands > PLAIN_ROUNDING * solution.assessment.unit
    if w is None or storage == "dense":
        return w, solution.function if delicate else None
    if delicate:
        return Combination.of(w), _narrowed(solution.function)
    return None if storage == "implied" else Combination.of(w), None


def _summands(problem: Problem, u: Floats, w: Floats | None) -> float:
    """The size of the terms of f. Other kernels have only the plain sum in any case."""
    kernel: Any = problem.kernel
    if w is not None:
        return float(max(problem.X.max(), -problem.X.min()) * np.abs(w).sum())
    if type(kernel) is Linear:
        return float(np.sqrt(u @ u) * largest(squared_norms(problem.X)))
    if type(kernel) is Polynomial:
        reach = kernel.gamma * largest(squared_norms(problem.X)) + abs(kernel.coef0)
        return float(np.sqrt(u @ u) * reach**kernel.degree)
    return float(np.sqrt(u @ u)) if type(kernel) is RBF else 0.0


def _narrowed(function: DecisionFunction) -> DecisionFunction:
    """A linear function that holds only the columns which it uses."""
    whole = function.expansion
    assert isinstance(whole, LinearExpansion)
    used = whole.w.nonzero()[0]
    narrow = LinearExpansion(whole.w[used], whole.shift[used], whole.constant, used)
    return replace(function, expansion=narrow)
