"""The form in which a user's kernel gets its rows.

That is a float matrix or an array of objects, if the kernel works on those. One that was written
for scikit-learn may need X's own type instead: a DataFrame with its names, types and index, an
array of integers, or a sparse matrix on which ``*`` is the matrix product.
"""

import contextlib
import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import Matrix, is_sparse
from svmqp.core.columns import matching, names_of
from svmqp.core.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class TableRow:
    """A row that stays in a private copy of the caller's table."""

    table: Any
    position: int


def rows_for(kernel: Any, X: Any) -> Matrix:
    """The checked rows of X, in a form on which a trial call of the kernel works."""
    rows = checks.objects(X)
    plain = isinstance(X, np.ndarray) and X.dtype in (np.float64, object)
    if plain or not hasattr(X, "shape"):
        return rows
    with contextlib.suppress(Exception):  # a fault of the kernel's own is raised again below
        if _gives_a_block(kernel, rows):
            return rows
    in_table = _in_table(X)
    return in_table if _gives_a_block(kernel, in_table) else rows


def rows_like(known: Any, X: Any) -> Matrix:
    """New rows, checked, for a kernel that has worked on the rows ``known``."""
    rows = checks.objects(X)
    if not are_in_table(known) or are_in_table(rows):
        return rows
    table = known[0].table
    if names_of(table) is not None and names_of(X) is None:
        message = "The kernel needs X as a table with named columns, like the one it was fitted on."
        raise InputError(message, argument="X")
    order = matching(names_of(X), names_of(table))
    return _in_table(X if order is None else _take(X, order, axis=1))


def handed_over(rows: Matrix) -> Any:
    """A copy for the kernel, as compiled code often asks for writable arrays."""
    if are_in_table(rows):
        return _take(rows[0].table, np.array([row.position for row in rows]))
    return rows.copy()


def _gives_a_block(kernel: Any, rows: Matrix) -> bool:
    """The sets differ in length, so that a result of the right shape is no accident."""
    A, B = (handed_over(rows[np.arange(size) % rows.shape[0]]) for size in (2, 3))
    return bool(np.shape(kernel(A, B)) == (2, 3))


def _in_table(X: Any) -> Matrix:
    table = X.tocsr(copy=True) if is_sparse(X) else copy.deepcopy(X)
    n = table.shape[0] if is_sparse(table) else len(table)
    return np.fromiter((TableRow(table, k) for k in range(n)), dtype=object, count=n)


def are_in_table(rows: Any) -> bool:
    return np.ndim(rows) == 1 and len(rows) > 0 and type(rows[0]) is TableRow


def _take(table: Any, positions: Any, axis: int = 0) -> Any:
    from sklearn.utils import _safe_indexing  # public, despite its name

    return _safe_indexing(table, positions, axis=axis)
