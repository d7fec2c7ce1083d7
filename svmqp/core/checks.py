"""Turn what the caller passed into private float64 arrays, or say what is wrong with it."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from svmqp.core.arrays import Floats, Matrix, is_sparse, largest
from svmqp.core.errors import InputError, TooLargeError
from svmqp.core.ownership import is_sealed

#: Products of a few such values must not overflow float64.
MAX_MAGNITUDE = 1e100
#: The largest dense matrix that is ever formed from smaller input: 16,384 rows squared.
MAX_DENSE_BYTES = 2**31


def matrix(X: Any, name: str = "X", *, columns: int | None = None) -> Matrix:
    """A finite float64 copy of X, in C order or as CSR.

    With ``columns``, X holds new rows for a fitted function: it must have that width, and
    may be empty.
    """
    data = _numbers(X, name)
    if data.ndim != 2:
        hint = " For a single feature, use reshape(-1, 1)." if data.ndim == 1 else ""
        message = f"{name} must have two dimensions, rows by features; its shape is {data.shape}."
        raise InputError(message + hint, argument=name, value=data.shape)
    if columns is None and 0 in data.shape:
        raise InputError(f"{name} is empty: its shape is {data.shape}.", argument=name)
    if columns is not None and data.shape[1] != columns:
        message = f"{name} has {data.shape[1]} columns, but the problem has {columns}."
        raise InputError(message, argument=name, value=data.shape)
    _require_finite(data, name)
    return data


def objects(X: Any, name: str = "X") -> Matrix:
    """Rows for a callable kernel: a matrix if they form one, or else an array of objects."""
    if is_sparse(X):
        return matrix(X, name)
    if is_sealed(X):
        return X
    if isinstance(X, str | bytes) or not hasattr(X, "__len__"):
        raise InputError(f"{name} must be a sequence with one item per row.", argument=name)
    try:
        table = np.asarray(X)
    except ValueError:  # items of different lengths
        table = np.empty(0, dtype=object)
    if not len(X) or (table.ndim == 2 and table.dtype.kind in "biufc"):
        return matrix(X, name)
    return np.fromiter(table if table.ndim > 1 else X, dtype=object, count=len(X))


def array(values: Any, name: str) -> Floats:
    """A finite float64 copy, of any shape."""
    if isinstance(values, int | float) and abs(values) <= MAX_MAGNITUDE:
        return np.array(values, dtype=np.float64)
    data: Floats = _numbers(values, name)
    _require_finite(data, name)
    return data


def vector(values: Any, name: str, n: int) -> Floats:
    """A finite float64 copy of one value per row."""
    data: Floats = _one_per_row(_numbers(values, name), name, n)
    _require_finite(data, name)
    return data


def weights(sample_weight: Any, n: int) -> Floats | None:
    if sample_weight is None:
        return None
    name = "sample_weight"
    data = vector(sample_weight, name, n)
    if data.min() < 0:
        row = int(np.argmax(data < 0))
        message = f"{name} is negative at row {row}: {data[row]:g}."
        raise InputError(message, argument=name, row=row, value=data[row])
    if not data.any():
        raise InputError(f"{name} is zero for every row.", argument=name)
    return data


def categories(values: Any, name: str, n: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """A copy of one label per row, and the different labels in sorted order."""
    data = _one_per_row(_array(values, name).copy(), name, n)
    if data.dtype.kind in "US" and not isinstance(values, np.ndarray):
        _require_present(np.asarray(values, dtype=object).ravel(), name)  # NumPy makes NaN "nan"
    _require_present(data, name)
    try:
        return data, np.unique(data)
    except TypeError:
        kinds = sorted({type(label).__name__ for label in data})
        message = f"{name} mixes labels that cannot be sorted together: {', '.join(kinds)}."
        raise InputError(message, argument=name) from None


def labels(y: Any, n: int) -> tuple[NDArray[Any], NDArray[Any], Floats]:
    """A copy of y, its two classes in sorted order, and y as −1 and +1."""
    data, classes = categories(y, "y", n)
    if len(classes) != 2:
        shown = ", ".join(map(repr, classes[:5].tolist())) + ", ..." * (len(classes) > 5)
        message = f"y must have two classes, but it has one class: {shown}."
        if len(classes) > 2:
            message = (
                f"y must have two classes, but it has {len(classes)} classes: {shown}. Use "
                "CrammerSinger or svmqp.estimators.SVC for several classes, or EpsilonSVR for a "
                "numeric target."
            )
        raise InputError(message, argument="y", value=classes)
    return data, classes, np.where(data == classes[1], 1.0, -1.0)


def number(
    value: Any,
    name: str,
    *,
    above: float = -math.inf,
    at_least: float = -math.inf,
    at_most: float = math.inf,
    below: float | None = None,
    infinite: bool = False,
) -> float:
    """A real parameter within its range."""
    if isinstance(value, float | Real) and not isinstance(value, bool):
        x = float(value)
        if x > above and at_least <= x <= at_most and (below is None or x < below):
            if (
                x == 0
                or 1 / MAX_MAGNITUDE <= abs(x) <= MAX_MAGNITUDE
                or (infinite and x == math.inf)
            ):
                return x
            if math.isfinite(x):
                span = f"{1 / MAX_MAGNITUDE:g} and {MAX_MAGNITUDE:g}"
                message = f"{name} must lie between {span} in size, not {value!r}."
                raise InputError(message, argument=name, value=value)
    limits = {"above": above, "at least": at_least, "at most": at_most, "below": below or math.inf}
    span = " and".join(f" {word} {x:g}" for word, x in limits.items() if math.isfinite(x))
    message = f"{name} must be a {'' if infinite else 'finite '}number{span}, not {value!r}."
    raise InputError(message, argument=name, value=value)


def time_limit(seconds: Any) -> float | None:
    return None if seconds is None else number(seconds, "time_limit", above=0, infinite=True)


def choice(value: Any, name: str, options: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in options:
        message = f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}."
        raise InputError(message, argument=name, value=value)
    return value


def fits_in_memory(rows: int, columns: int, what: str, route: str) -> None:
    needed = 8 * rows * columns
    if needed > MAX_DENSE_BYTES:
        raise TooLargeError(
            f"{what} is {rows:,} × {columns:,} and needs {needed / 2**30:.1f} GiB; the limit is "
            f"{MAX_DENSE_BYTES / 2**30:g} GiB. {route}.",
            needed=needed,
            route=route,
        )


def _array(values: Any, name: str) -> NDArray[Any]:
    if type(values) is not np.ndarray and np.ma.is_masked(values):
        raise InputError(f"{name} has masked (missing) values.", argument=name)
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length.", argument=name) from None


def _numbers(values: Any, name: str) -> Matrix:
    data = values if is_sparse(values) else _array(values, name)
    if data.dtype.kind in "OUS":
        for place, item in np.ndenumerate(np.asarray(values, dtype=object)):
            if isinstance(item, str | bytes | complex) or not hasattr(item, "__float__"):
                raise _fault(name, place, item, "which is not a real number")
    elif data.dtype.kind not in "biuf":
        message = f"{name} must hold real numbers, not {data.dtype}."
        raise InputError(message, argument=name, value=data.dtype)
    if not is_sparse(data):
        shared = is_sealed(data) and data.dtype == np.float64
        return data if shared else np.array(data, dtype=np.float64, order="C")
    data = sp.csr_array(data.astype(np.float64))
    data.sum_duplicates()
    if not data.data.all():
        data.eliminate_zeros()
    return data


def _one_per_row(data: Any, name: str, n: int) -> Any:
    if is_sparse(data) or data.shape not in ((n,), (n, 1)):
        message = f"{name} needs one value for each of X's {n} rows, but its shape is {data.shape}."
        raise InputError(message, argument=name, value=data.shape)
    return data.ravel()


def _require_finite(data: Matrix, name: str) -> None:
    values = data.data if is_sparse(data) else data
    # The first test is the quicker for a few values, and the second makes no copy of many.
    if values.size < 2**12 and largest(values) <= MAX_MAGNITUDE:
        return
    if -MAX_MAGNITUDE <= values.min() and values.max() <= MAX_MAGNITUDE:
        return
    first = int(np.argmin(np.abs(values) <= MAX_MAGNITUDE))
    value = float(values.flat[first])
    if is_sparse(data):
        place = tuple(axis[first] for axis in data.tocoo().coords)
    else:
        place = np.unravel_index(first, values.shape)
    if math.isfinite(value):
        raise _fault(name, place, value, f"beyond the limit of {MAX_MAGNITUDE:g}")
    reason = "a missing value (NaN)" if math.isnan(value) else "an infinite value"
    raise _fault(name, place, value, reason)


def _require_present(y: NDArray[Any], name: str) -> None:
    if y.dtype.kind == "f":
        _require_finite(y.astype(np.float64, copy=False), name)
    elif y.dtype.kind == "O":
        for row, label in enumerate(y):
            # NaN differs from itself, and pandas' NA answers any comparison with NA.
            same = label == label
            if label is None or not isinstance(same, bool | np.bool_) or not same:
                raise _fault(name, (row,), label, "a missing label")


def _fault(name: str, place: Sequence[Any], value: Any, reason: str) -> InputError:
    where = dict(zip(("row", "column"), map(int, place), strict=False))
    at = " at " * bool(where) + ", ".join(f"{axis} {index}" for axis, index in where.items())
    return InputError(f"{name} has {value!r}{at}, {reason}.", argument=name, value=value, **where)
