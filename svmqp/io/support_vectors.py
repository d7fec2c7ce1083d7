"""Find the training rows that a model's stored support vectors are copies of."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Ints, Matrix, Sparse
from svmqp.core.duplicates import duplicate_groups
from svmqp.core.errors import InputError
from svmqp.formulations.base import Problem
from svmqp.formulations.regressor import Regressor
from svmqp.io.libsvm_data import widened
from svmqp.io.settings import file_targets

#: LIBSVM keeps this many digits of a support vector's features. 17 keep all of a float.
STORED_DIGITS, ALL_DIGITS = 8, 17


def match_vectors(rows: Matrix, vectors: Matrix) -> tuple[Ints, Ints]:
    """Numbers for the rows and for the vectors, shared where they agree as far as is stored."""
    n, width = rows.shape[0], max(rows.shape[1], vectors.shape[1])
    both = sp.vstack([widened(rows, width), widened(vectors, width)], "csr").sorted_indices()
    attempts = []
    for data in _roundings(both, n):
        rounded = sp.csr_array((data, both.indices, both.indptr), both.shape, copy=True)
        rounded.eliminate_zeros()
        attempts.append(groups := duplicate_groups(rounded))
        if np.isin(groups[n:], groups[:n]).all():
            break
    groups = max(attempts, key=lambda groups: np.isin(groups[n:], groups[:n]).sum())
    return groups[:n], groups[n:]


def _roundings(both: Sparse, n: int) -> Iterator[Floats]:
    """The entries in as many decimals as those after row n have, and then in float32."""
    stored, digits = np.unique(both.data[both.indptr[n] :]), STORED_DIGITS
    while digits < ALL_DIGITS and not all(float(f"{x:.{digits}g}") == x for x in stored):
        digits += 1
    if digits == ALL_DIGITS:
        yield both.data
    else:
        values, places = np.unique(both.data, return_inverse=True)
        yield np.array([float(f"{x:.{digits}g}") for x in values.tolist()])[places]
    with np.errstate(over="ignore"):
        single = both.data.astype(np.float32)
    yield np.where(np.isfinite(single), single, both.data)


def placed(problem: Problem, coef: Floats, of_rows: Ints, of_vectors: Ints, source: str) -> Floats:
    """Give each coefficient to a row with its vector's features. ``source`` names the argument.

    Among equal rows f is the same whichever gets which. The dual objective is highest, and the
    bounds are best kept, when larger coefficients go to larger targets; so that is assumed.
    """
    size = max(of_rows.max(), of_vectors.max(initial=0)) + 1
    spare = np.bincount(of_rows, minlength=size) - np.bincount(of_vectors, minlength=size)
    if (spare < 0).any():
        raise InputError(
            f"The training data lacks {-spare[spare < 0].sum()} of the model's {len(coef)} support "
            "vectors. Give the rows that it was trained on, scaled and indexed in the same way.",
            argument=source,
        )
    groups = np.concatenate([of_vectors, np.repeat(np.arange(size), spare)])
    padded = np.concatenate([coef, np.zeros(spare.sum())])
    rank = file_targets(problem) * (1.0 if isinstance(problem, Regressor) else problem.weights)
    u = np.empty(problem.n)
    u[np.lexsort((rank, of_rows))] = padded[np.lexsort((padded, groups))]
    return u
