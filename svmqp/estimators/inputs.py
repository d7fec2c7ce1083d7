"""Read X, y and the weights by scikit-learn's conventions.

Its own checks take longer than a small solve, so plain arrays that need none of them skip them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data

from svmqp.core import checks
from svmqp.core.arrays import Floats, Ints, Matrix
from svmqp.core.errors import InputError
from svmqp.core.ownership import detached, seal
from svmqp.kernels.functions import is_built_in
from svmqp.kernels.tables import rows_for, rows_like


def training_rows(estimator: Any, X: Any) -> Matrix:
    """A checked, read-only X. The estimator learns its width and its column names."""
    for name in ("n_features_in_", "feature_names_in_"):
        vars(estimator).pop(name, None)
    kernel = getattr(estimator, "kernel", None)
    if callable(kernel) and not is_built_in(kernel) and (rows := rows_for(kernel, X)).ndim == 1:
        return seal(detached(rows))
    if _is_plain(X):
        estimator.n_features_in_ = X.shape[1]
    else:
        X = validate_data(estimator, X, accept_sparse="csr", ensure_all_finite=False)
    return seal(checks.matrix(X))


def new_rows(estimator: Any, X: Any) -> Matrix:
    """A checked X with the columns that the estimator was fitted on."""
    known = vars(estimator)
    if "n_features_in_" not in known:
        return rows_like(known.get("support_vectors_"), X)
    if "feature_names_in_" in known or not _is_plain(X) or X.shape[1] != known["n_features_in_"]:
        X = validate_data(estimator, X, accept_sparse="csr", ensure_all_finite=False, reset=False)
    return checks.matrix(X)


def sparse_output(values: Matrix) -> Any:
    """CSR, in the type that scikit-learn is set to return."""
    arrays = get_config()["sparse_interface"] == "sparray"
    return sp.csr_array(values) if arrays else sp.csr_matrix(values)


def _is_plain(X: Any) -> bool:
    return isinstance(X, np.ndarray) and X.ndim == 2 and X.size > 0 and X.dtype.kind in "biuf"


def target(y: Any, n: int) -> NDArray[Any]:
    """y as a vector of n values."""
    if y is None:
        message = "This estimator requires y to be passed, but the target y is None."
        raise InputError(message, argument="y")
    plain = type(y) is np.ndarray and y.ndim == 1
    vector: NDArray[Any] = y if plain else column_or_1d(y, warn=True)
    if len(vector) != n:
        message = f"y needs one value for each of X's {n} rows, but it has {len(vector)}."
        raise InputError(message, argument="y", value=len(vector))
    if vector.dtype.kind == "O" or not plain:
        _require_present(y, vector)
    return vector


def _require_present(y: Any, vector: NDArray[Any]) -> None:
    """Conversion drops a mask, and turns a NaN among strings into the label "nan"."""
    missing = np.ma.getmask(y)
    if vector.dtype.kind in "OUS":
        from pandas import isna

        missing = missing | isna(np.asarray(y, dtype=object))
    if missing.any():
        row = int(missing.argmax())
        raise InputError(f"y has a missing value at row {row}.", argument="y", row=row)


def switch(value: Any, name: str) -> bool:
    """True or False. Text such as "False" would otherwise count as true."""
    if value not in (True, False):
        message = f"{name} must be True or False, not {value!r}."
        raise InputError(message, argument=name, value=value)
    return bool(value)


def row_weights(sample_weight: Any, n: int) -> Floats | None:
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n, sample_weight)
    return checks.weights(sample_weight, n)


@dataclass(frozen=True, eq=False)
class Labels:
    """The classes that have weight. One with none is treated as if its rows were not there."""

    classes: NDArray[Any]
    #: Each row's place in ``classes``, or −1.
    codes: Ints
    class_weight: Floats


def class_labels(y: NDArray[Any], weights: Floats | None, class_weight: Any) -> Labels:
    if y.dtype.kind == "f":
        checks.vector(y, "y", len(y))
    if y.dtype.kind not in "biuU" and not (y.dtype.kind == "f" and (y == np.rint(y)).all()):
        check_classification_targets(y)
    classes = np.unique(y)
    codes = classes.searchsorted(y)
    totals = np.bincount(codes, weights)
    factors = _class_weights(class_weight, classes.tolist(), totals)
    present = totals * factors > 0
    if (count := np.count_nonzero(present)) < 2:
        found = f"one class, {classes[present].tolist()[0]!r}" if count else "none"
        message = f"y must have at least two classes with weight, but it has {found}."
        raise InputError(message, argument="y")
    if count < len(classes):
        codes = np.where(present, present.cumsum() - 1, -1)[codes]
    return Labels(classes[present], codes, factors[present])


def _class_weights(class_weight: Any, classes: list[Any], totals: NDArray[Any]) -> Floats:
    if class_weight is None:
        return np.ones(len(classes))
    if not isinstance(class_weight, Mapping):
        if not (isinstance(class_weight, str) and class_weight == "balanced"):
            message = f"class_weight must be a dict, 'balanced' or None, not {class_weight!r}."
            raise InputError(message, argument="class_weight", value=class_weight)
        share = totals.sum() / np.count_nonzero(totals)
        return np.asarray(share / np.where(totals > 0, totals, np.inf))
    # A fold may lack a class. A stray key is a slip only if some class then goes without.
    strays = class_weight.keys() - set(classes)
    if strays and set(classes) - class_weight.keys():
        message = f"class_weight names {sorted(strays, key=str)}, but the classes are {classes}."
        raise InputError(message, argument="class_weight", value=class_weight)
    return np.array(
        [checks.number(class_weight.get(c, 1), f"class_weight[{c!r}]", at_least=0) for c in classes]
    )
