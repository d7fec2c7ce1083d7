"""LIBSVM's data format: a label, then ``index:value`` for each feature that is not zero."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.core import checks
from svmqp.core.arrays import Floats, Ints, Matrix, Sparse, dense
from svmqp.core.errors import InputError, TooLargeError
from svmqp.core.files import FilePath, fault, write_atomically
from svmqp.formulations.stated import Stated
from svmqp.io.files import quoted, read_text
from svmqp.io.settings import file_targets
from svmqp.kernels.functions import Precomputed

#: The most columns. w is dense, and printing this many of its values takes 500 MB.
MAX_COLUMNS = 2**22

NUMBER = r"[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+"
_PAIR = rf"\d++:{NUMBER}"
#: A diverged solver writes these for its coefficients, which is for an audit to judge.
_ANY_NUMBER = rf"(?:{NUMBER}|[-+]?(?i:nan|inf))"


def read_libsvm_data(path: FilePath, *, index_base: int = 1) -> tuple[Sparse, Floats]:
    """X as a sparse array, and y. ``index_base`` is the first column's index, 1 or 0."""
    X, labels, _ = parse_libsvm_data(read_text(path), path, index_base)
    return X, labels


def parse_libsvm_data(text: str, path: FilePath, index_base: int) -> tuple[Sparse, Floats, Ints]:
    """X, y and each row's line number."""
    X, leading, lines = parse_rows(text.split("\n"), 1, path, index_base, leading=1)
    if not len(lines):
        raise fault(path, "has no rows.")
    if not np.isfinite(leading).all():
        raise fault(path, "the label is missing or infinite.", lines[np.isfinite(leading).argmin()])
    return X, leading[:, 0], lines


def parse_rows(
    lines: list[str], first: int, path: FilePath, index_base: int, *, leading: int
) -> tuple[Sparse, Floats, Ints]:
    """The features, the ``leading`` numbers before them, and the line number of each row."""
    if index_base not in (0, 1):
        raise fault(path, f"cannot have the index base {index_base!r}: it must be 0 or 1.")
    pattern = rf"{_ANY_NUMBER}(?:\s++{_ANY_NUMBER}){{{leading - 1}}}(?:\s++{_PAIR})*+"
    well_formed = re.compile(pattern, re.ASCII).fullmatch
    rows, numbers = [], []
    for number, line in enumerate(lines, first):
        if row := line.partition("#")[0].strip():
            if not well_formed(row):
                raise fault(path, _malformed(row, leading), number)
            rows.append(row)
            numbers.append(number)
    counts = np.array([row.count(":") for row in rows], dtype=np.intp)
    indptr = np.concatenate([[0], np.cumsum(counts)])
    tokens = np.fromstring(" ".join(rows).replace(":", " "), sep=" ")
    heads = (2 * indptr[:-1] + leading * np.arange(len(rows)))[:, None] + np.arange(leading)
    indices, values = np.delete(tokens, heads.ravel()).reshape(-1, 2).T

    def refuse(faulty: Any, complaint: str) -> None:
        if faulty.any():
            row = np.searchsorted(indptr, faulty.argmax(), side="right") - 1
            raise fault(path, complaint, numbers[row])

    refuse(
        indices < index_base,
        "there is an index 0, but indices start at 1. If they start at 0 here, pass "
        "--index-base 0. If this is a Gram matrix, pass --kernel precomputed.",
    )
    refuse(np.isinf(values), "a value is too large for a float.")
    columns = int(min(indices.max(initial=index_base), 1e18)) + 1 - index_base
    require_width(columns, path)
    parts = (values.copy(), (indices - index_base).astype(np.int32), indptr.astype(np.int32))
    X = sp.csr_array(parts, shape=(len(rows), columns))
    if not X.has_canonical_format:
        X.sort_indices()
        places = np.repeat(np.arange(len(rows)), counts) * columns + X.indices
        refuse(np.diff(places) == 0, "an index is given twice.")
    X.eliminate_zeros()
    return X, tokens[heads], np.array(numbers, dtype=np.intp)


def _malformed(row: str, leading: int) -> str:
    words = row.split()
    for place, word in enumerate(words):
        if place < leading and not re.fullmatch(_ANY_NUMBER, word, re.ASCII):
            return f"the line starts with {quoted(word)}, where LIBSVM's format has a number."
        if place >= leading and not re.fullmatch(_PAIR, word, re.ASCII):
            return f"{quoted(word)} is not index:value, with a finite value such as 3:0.25."
    return f"expected {leading} number(s) and then index:value pairs, with plain spaces between."


def widened(X: Matrix, columns: int) -> Matrix:
    """X as a sparse array, with columns of zeros added if it has fewer than ``columns``."""
    X = sp.csr_array(X)
    return sp.csr_array((X.data, X.indices, X.indptr), (X.shape[0], max(columns, X.shape[1])))


def require_width(columns: int, path: FilePath) -> None:
    if columns > MAX_COLUMNS:
        route = "Number the features consecutively"
        message = f"{path} has {columns:,} columns; the limit is {MAX_COLUMNS:,}. {route}."
        raise TooLargeError(message, needed=8 * columns, route=route)


def write_libsvm_data(path: FilePath, X: Any, y: Any, *, precomputed: bool = False) -> None:
    """Write rows and numeric labels for ``svm-train``, with indices from 1 and exact numbers.

    With ``precomputed``, X is a Gram matrix, and each line starts with ``0:`` and its number.
    """
    X = checks.matrix(X)
    labels = map(number_text, checks.vector(y, "y", X.shape[0]).tolist())
    if precomputed:  # LIBSVM finds these values by position, so zeros are written too
        rows: Iterator[str] = (
            _pairs(range(len(row) + 1), [number, *row])
            for number, row in enumerate(dense(X).tolist(), 1)
        )
    else:
        rows = sparse_lines(X, keep_width=True)
    write_atomically(path, "".join(f"{y}{row}\n" for y, row in zip(labels, rows, strict=True)))


def write_libsvm_problem(path: FilePath, problem: Stated) -> None:
    """Write a problem's data for ``svm-train``, with two classes as −1 and +1."""
    if getattr(problem, "groups", None) is not None:
        raise InputError(
            "LIBSVM's format cannot hold groups. Use write_problem.", argument="problem"
        )
    precomputed = type(problem.kernel) is Precomputed
    write_libsvm_data(path, problem.X, file_targets(problem), precomputed=precomputed)


def sparse_lines(X: Matrix, *, index_base: int = 1, keep_width: bool = False) -> Iterator[str]:
    """Each row as `` 1:0.5 4:2``. ``keep_width`` spells out a last column of zeros, once."""
    X = sp.csr_array(X).sorted_indices()
    hidden = keep_width and X.indices.max(initial=-1) < X.shape[1] - 1
    for row, (a, b) in enumerate(zip(X.indptr[:-1], X.indptr[1:], strict=True)):
        line = _pairs((X.indices[a:b] + index_base).tolist(), X.data[a:b].tolist())
        yield f"{line} {X.shape[1] - 1 + index_base}:0" if hidden and row == 0 else line


def _pairs(indices: Any, values: list[float]) -> str:
    return "".join(f" {i}:{number_text(x)}" for i, x in zip(indices, values, strict=True))


def number_text(value: float) -> str:
    """The shortest text that reads back as this number, with no ``.0`` on a whole one."""
    return repr(float(value)).removesuffix(".0")
