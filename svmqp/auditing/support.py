"""Coefficients that are given for the support alone: by row number, or with copies of the rows."""

from typing import Any

import numpy as np

from svmqp.auditing.evidence import Cause, Fault
from svmqp.auditing.units import HEIGHTS, local_units, target_spread
from svmqp.core import checks
from svmqp.core.arrays import Bools, Floats, Ints, Matrix, dense, extent, is_sparse, largest
from svmqp.core.duplicates import duplicate_groups
from svmqp.core.errors import InputError
from svmqp.formulations.base import Problem
from svmqp.formulations.classifier import Classifier
from svmqp.formulations.regressor import Regressor
from svmqp.io.libsvm_data import widened
from svmqp.io.settings import file_targets
from svmqp.io.support_vectors import match_vectors, placed
from svmqp.kernels.functions import Precomputed
from svmqp.kernels.tiling import Tiling

ROUNDED = Cause(
    "rounded_vectors",
    "The model keeps too few digits of its support vectors for these features. Centre and scale "
    "them.",
)


def row_numbers(support: Floats, n: int) -> Ints:
    """The numbers as indices, once they are known to be those of rows."""
    if (strays := support[~np.isin(support, np.arange(n))]).size:
        hint = " If they count from 1, as in R or MATLAB, subtract 1." if strays[0] == n else ""
        message = f"support must hold row numbers from 0 to {n - 1}, but it has {strays[0]:g}."
        raise InputError(message + hint, argument="support", value=strays[0])
    return support.astype(np.intp)


def checked_vectors(problem: Problem, vectors: Any) -> Matrix:
    if type(problem.kernel) is Precomputed or problem.X.ndim != 2 or problem.X.dtype != float:
        message = "support_vectors needs rows of features. Give their row numbers as support."
        raise InputError(message, argument="support_vectors")
    d = problem.X.shape[1]
    if not is_sparse(vectors) and hasattr(vectors, "__len__") and not len(vectors):
        return np.zeros((0, d))
    return checks.matrix(vectors, "support_vectors", columns=d)


def by_vectors(problem: Problem, vectors: Matrix, coef: Floats) -> Floats:
    """u, with a coefficient for each row.

    A vector does not say which of several equal rows it is. A solver may also merge those rows, or
    list one twice. So rows with the same features and target share their sum, by weight.
    """
    of_rows, of_vectors = match_vectors(problem.X, vectors)
    # Opposite signs are merged only if they have to be.
    of_vectors, coef = _merged_surplus(of_rows, of_vectors, coef, key=coef > 0)
    of_vectors, coef = _merged_surplus(of_rows, of_vectors, coef, key=0)
    u = placed(problem, coef, of_rows, of_vectors, "support_vectors")
    equal = duplicate_groups(np.column_stack([of_rows, file_targets(problem)]).astype(float))
    weight = np.bincount(equal, problem.weights)[equal]
    shares = problem.weights / np.where(weight, weight, 1.0)
    return np.where(weight, np.bincount(equal, u)[equal] * shares, u)


def _merged_surplus(
    of_rows: Ints, of_vectors: Ints, coef: Floats, key: Bools | int
) -> tuple[Ints, Floats]:
    """In each group that has more vectors than rows, add up the vectors with the same key."""
    vectors = np.bincount(of_vectors)
    is_surplus = vectors[of_vectors] > np.bincount(of_rows, minlength=len(vectors))[of_vectors]
    kept_apart = np.arange(len(coef))
    keys = np.column_stack([of_vectors, np.where(is_surplus, key, kept_apart)])
    _, first, copies = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return of_vectors[first], np.asarray(np.bincount(copies, coef), float)


def rounding_faults(
    problem: Problem, u: Floats, b: float, vectors: Matrix, coef: Floats, tol: float
) -> list[Fault]:
    """A model predicts with its own rounded copies of the support vectors, and not the rows."""
    if not 0 < largest(u) <= checks.MAX_MAGNITUDE:
        return []
    X, support, tiling = problem.X, np.flatnonzero(u), Tiling(problem.kernel)
    vectors = widened(vectors, X.shape[1])[:, : X.shape[1]]
    f = tiling.apply(X[support], u[support], X)
    error = np.abs(tiling.apply(vectors if is_sparse(X) else dense(vectors), coef, X) - f)
    targets, height = np.zeros(problem.n), 1.0 if isinstance(problem, Classifier) else abs(b) or 1.0
    if isinstance(problem, Regressor):
        targets, height = problem.y, target_spread(problem.y) or 1.0
    # Rounding moves even a constant f, which has no range.
    spread = max(extent(f), np.ptp(file_targets(problem)) or abs(b))
    unit = local_units(f, np.abs(f + b - targets), HEIGHTS * height, problem.weights > 0)
    if not (error > tol * np.minimum(unit, spread))[problem.weights > 0].any():
        return []
    finding = f"The model's own predictions are up to {error.max():.2g} from its multipliers'."
    return [Fault(finding, ROUNDED)]
