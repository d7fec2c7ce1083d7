"""The sizes that a proof refuses. Each keeps a proof to minutes and to about a gigabyte."""

from typing import Any

import numpy as np

from svmqp.analysis.proof.algebra import kernel_of
from svmqp.analysis.proof.checker import MAX_COLUMNS, MAX_DEGREE
from svmqp.core.arrays import Ints, Matrix, is_sparse
from svmqp.core.duplicates import duplicate_groups
from svmqp.core.errors import TooLargeError

#: These count a repeated row once.
MAX_ROWS, MAX_NONZEROS, MAX_FREE, MAX_EVALUATIONS = 50_000, 10**6, 1000, 4 * 10**6
#: A copy of a row costs no kernel value and no equation, but is still a constraint to check. With
#: their copies, the rows and their entries may be so many times their limits.
COPIES = 5


def admit_rows(X: Matrix, kernel: Any) -> Ints:
    """Which distinct row each row is. Raises if the kernel is a user's, or the rows too many."""
    limit(kernel_of(kernel).degree, MAX_DEGREE, "as its degree")
    limit(X.shape[1], MAX_COLUMNS, "columns")
    limit(X.shape[0], COPIES * MAX_ROWS, "rows, with their repeats")
    entries = np.diff(X.indptr) if is_sparse(X) else np.count_nonzero(X, axis=1)
    limit(entries.sum(), COPIES * MAX_NONZEROS, "non-zero entries in X, with its repeated rows")
    place = duplicate_groups(X)
    first = np.unique(place, return_index=True)[1]
    limit(len(first), MAX_ROWS, "distinct rows")
    limit(entries[first].sum(), MAX_NONZEROS, "non-zero entries in the distinct rows of X")
    return place


def admit_kernel_values(count: int) -> None:
    limit(count, MAX_EVALUATIONS, "kernel values to compute")


def limit(size: Any, most: int, name: str) -> None:
    if size > most:
        route = "solution.certificate, which is in floating point"
        message = f"Too large to prove: {size:,} {name}, and the limit is {most:,}."
        raise TooLargeError(f"{message} Use a smaller problem, or rely on {route}.", route=route)
