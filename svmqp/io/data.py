"""Read a data file in any format, for training or for testing."""

import os
import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import checks
from svmqp.core.arrays import Floats, dense, is_sparse
from svmqp.core.errors import InputError, TooLargeError
from svmqp.core.files import FilePath, fault
from svmqp.io.arff import is_arff, parse_arff
from svmqp.io.files import read_text
from svmqp.io.gram import gram_data
from svmqp.io.libsvm_data import parse_libsvm_data, widened
from svmqp.io.reading import Dataset, Reading
from svmqp.io.table import parse_table
from svmqp.io.table_data import table_data

_has_pairs = re.compile(r"^[ \t]*+[^\s,;]++[ \t]++(qid|-?\d++):", re.MULTILINE).search
_is_csv = re.compile(r"\.[ct]sv(\.gz|\.bz2|\.xz|\.zst)?$", re.IGNORECASE).search
#: The format shows within this many characters.
HEAD = 2**16
#: Centring fills in sparse data. Past this many cells (128 MiB), one in DENSE_ENOUGH must be set.
SMALL_CELLS, DENSE_ENOUGH = 2**24, 8
LAYOUT_OPTIONS = ("header", "separator", "decimal")
TABLE_OPTIONS = ("target", "drop", "keep", "categorical", *LAYOUT_OPTIONS)


def read_data(path: FilePath, *, like: Dataset | None = None, **options: Any) -> Dataset:
    """Read a table (CSV, TSV, ARFF) or a file in LIBSVM's format, packed or not.

    Parameters
    ----------
    like : Dataset, optional
        For a test file, the training data, whose columns, categories and scaling it takes.
    **options
        The attributes of :class:`Reading`.

    Raises
    ------
    InputError
        Naming the line, the value and the option that handles it.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from pathlib import Path
    >>> from svmqp.io import read_data
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder) / "trees.csv"
    ...     _ = path.write_text("height;kind\\n1,5;Oak\\n2,25;oak\\n0,5;Elm\\n")
    ...     data = read_data(path)
    >>> data.X.ravel().tolist(), data.y.tolist()
    ([1.5, 2.25, 0.5], ['Oak', 'Oak', 'Elm'])
    """
    return parse_data(read_text(path), path, Reading(**options), like)


def parse_data(text: str, path: FilePath, reading: Reading, like: Dataset | None = None) -> Dataset:
    """As :func:`read_data`, from the file's text."""
    arff = reading.format is None and is_arff(text)
    tabular = _is_csv(os.fspath(path)) or arff or not _has_pairs(text[:HEAD])
    tabular = tabular if reading.format is None else reading.format == "csv"
    if like is not None and bool(tabular) != (like.schema is not None):
        raise fault(path, "is not in the format of the training file.")
    schema = like.schema if like else None
    if arff:
        _refuse(reading, LAYOUT_OPTIONS, path, "is ARFF, and --{} is for CSV.")
        data = table_data(parse_arff(text, path), reading, schema)
    elif tabular:
        table = parse_table(text, path, reading.separator, reading.header)
        data = table_data(table, reading, schema)
    else:
        _refuse(reading, TABLE_OPTIONS, path, "is in LIBSVM's format, and --{} is for tables.")
        data = _libsvm_data(text, path, reading, like)
    if reading.y != "numbers" and data.y is not None:
        data = _with_classes(data, data.y, like if reading.y == "labels" else None)
    if data.y is None and like is not None and like.y is not None:
        data = replace(data, notes=(*data.notes, "The labels are dummies, so nothing is scored."))
    return _standardised(data, reading, like) if reading.standardise else data


def _refuse(reading: Reading, options: tuple[str, ...], path: FilePath, complaint: str) -> None:
    for name in options:
        if getattr(reading, name) not in (None, ()):
            raise fault(path, complaint.format(name))


def _with_classes(data: Dataset, y: NDArray[Any], like: Dataset | None) -> Dataset:
    """Whole labels become integers. One number that training lacks is a stand-in for no labels."""
    if y.dtype.kind != "f":
        return replace(data, classes=np.array(sorted(set(y.tolist())), dtype=object))
    if (np.abs(y) < 2**53).all() and (y == y.round()).all():
        y = y.astype(np.int64)
    classes, known = np.unique(y), like.classes if like else None
    if len(classes) == 1 and known is not None and classes[0] not in known:
        return replace(data, y=None)
    return replace(data, y=y, classes=classes)


def _libsvm_data(text: str, path: FilePath, reading: Reading, like: Dataset | None) -> Dataset:
    X, y, lines = parse_libsvm_data(text, path, 0 if reading.precomputed else reading.index_base)
    if (huge := np.abs(X.data) > checks.MAX_MAGNITUDE).any():
        line = lines[np.searchsorted(X.indptr, huge.argmax(), side="right") - 1]
        raise fault(path, f"a value is beyond the limit of {checks.MAX_MAGNITUDE:g}.", line)
    if reading.precomputed:
        return gram_data(text, path, X, y, lines, like.gram if like else None)
    if like is not None:
        X = widened(X, like.X.shape[1])
    return Dataset(X, y, lines, index_base=reading.index_base)


def _standardised(data: Dataset, reading: Reading, like: Dataset | None) -> Dataset:
    if reading.precomputed:
        raise InputError("A Gram matrix cannot be standardised.", argument="standardise")
    if like is not None and like.scaling is not None:
        data = _without_new_features(data, like.X.shape[1])
    n, d = data.X.shape
    if is_sparse(data.X) and n * d > max(SMALL_CELLS, DENSE_ENOUGH * data.X.nnz):
        route = "Leave the data as it is, or scale it with svm-scale -l 0"
        message = f"Standardising would fill in a sparse {n:,} × {d:,} matrix. {route}."
        raise TooLargeError(message, needed=8 * n * d, route=route)
    X = dense(data.X)
    centre, scale = _moments(X) if like is None or like.scaling is None else like.scaling
    notes = (*data.notes, "Standardised the features; w and b refer to the standardised ones.")
    return replace(data, X=(X - centre) / scale, raw=data.X, scaling=(centre, scale), notes=notes)


def _without_new_features(data: Dataset, width: int) -> Dataset:
    """Features past the training file's last have no scale. ``svm-scale`` leaves them out too."""
    if data.X.shape[1] == width:
        return data
    note = f"Left out the features after index {width - 1 + data.index_base}, which training lacks."
    return replace(data, X=data.X[:, :width], notes=(*data.notes, note))


def _moments(X: Floats) -> tuple[Floats, Floats]:
    # The rounding error in a constant column's mean must not be scaled up into a feature.
    constant, scale = np.ptp(X, axis=0) == 0, X.std(axis=0)
    centre = np.where(constant, X[0], X.mean(axis=0))
    # svm-scale is given centre ± scale, and 1 is lost beside a constant above 2⁵³.
    unit = np.maximum(1.0, np.spacing(np.abs(centre)))
    return centre, np.where(constant | (scale == 0), unit, scale)
