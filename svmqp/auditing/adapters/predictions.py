"""Check that a model predicts with the coefficients that it shows."""

import copy
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.auditing import units
from svmqp.auditing.adapters.fitted import Training
from svmqp.auditing.evidence import Cause, Fault
from svmqp.auditing.sums import spread_over
from svmqp.core.arrays import Floats, Ints, Matrix, extent, is_sparse, largest, squared_norms

#: The rows that are compared. A model can take longer to predict every row than it took to fit.
SAMPLE = 256
#: The rounding allowed in a model's own sums, in units of its precision and of the terms summed.
ROUNDING = 16
MISMATCH = Cause(
    "own_predictions",
    "The model does not predict with the coefficients that it shows, so they cannot vouch for it.",
)
BLURRED = Cause(
    "rounding",
    "The model's own sums round too coarsely to tell whether it predicts with its coefficients.",
)


def sampled_rows(X: Matrix, data: Training, gram: bool = False) -> Ints:
    """Rows evenly spaced along one direction, so that the order they come in has no say.

    A Gram matrix's columns move with its rows, so there the rows are ranked by length.
    """
    places = squared_norms(X) if gram else X @ np.random.default_rng(0).normal(size=X.shape[1])
    return spread_over(np.lexsort((data.weights, places)), SAMPLE)


def own_values(model: Any, data: Training, rows: Ints, pairwise: bool) -> Floats:
    """The model's f, a column for each subproblem."""
    if pairwise:
        model = copy.copy(model)
        model.decision_function_shape = "ovo"
    function = getattr(model, "decision_function", model.predict)
    return np.asarray(function(take(data.X, rows))).reshape(len(rows), -1)


def disagreement(
    model: Any,
    data: Training,
    rows: Ints,
    f: Floats,
    terms: Floats,
    tol: float,
    pairwise: bool = False,
) -> Fault | None:
    """Compare the model's output on the sampled rows with the f that its coefficients give.

    ``terms`` is the size of what was summed for each entry of f.
    """
    if not np.isfinite(f).all():
        return None  # the audit itself reports this
    own = own_values(model, data, rows, pairwise)
    if own.shape != f.shape:
        return Fault(
            "The model's decision values differ in shape from its coefficients'.", MISMATCH
        )
    allowed, limit = _allowances(model, data, rows, f, tol)
    noise = ROUNDING * np.finfo(own.dtype if own.dtype.kind == "f" else float).eps * terms
    miss = np.abs(own - f)
    finding = (
        f"The model's decision values differ by up to {largest(miss):.2g} from its coefficients'."
    )
    if not (miss <= allowed + noise).all():
        return Fault(finding, MISMATCH)
    if (miss > allowed + limit).any():
        return Fault(finding, BLURRED, "undecided")
    if not hasattr(model, "decision_function"):
        return None
    return contradiction(model, data, rows, f, allowed + noise, pairwise)


def contradiction(
    model: Any, data: Training, rows: Ints, f: Floats, blur: Floats, pairwise: bool
) -> Fault | None:
    """Compare the model's labels on the sampled rows with those of an f known to ``blur``."""
    labels, clear = _labels(model, f, blur, pairwise)
    if wrong := int(((model.predict(take(data.X, rows)) != labels) & clear).sum()):
        finding = f"predict contradicts the coefficients on {wrong} of {len(rows)} rows checked."
        return Fault(finding, MISMATCH)
    return None


def _allowances(
    model: Any, data: Training, rows: Ints, f: Floats, tol: float
) -> tuple[Floats, Floats]:
    """For each entry of f, the error that ``tol`` allows, and the most that rounding may add.

    The units are the audit's, but come from the model's own f.
    """
    if hasattr(model, "classes_"):
        targets, height = np.zeros(len(rows)), 1.0
    elif hasattr(model, "decision_function"):  # one class
        targets, height = np.zeros(len(rows)), largest(model.intercept_) or 1.0
    else:
        y = np.ravel(data.y).astype(np.float64)
        targets, height = y[rows], units.target_spread(y[data.weights > 0]) or 1.0
    used = data.weights[rows] > 0
    used |= not used.any()
    allowed, limit = np.empty_like(f), np.empty_like(f)
    for k, column in enumerate(f.T):
        distance, least = np.abs(column - targets), units.HEIGHTS * height
        limit[:, k] = units.ROUNDING_LIMIT * units.local_units(column, distance, least, used)
        bulk = units.bulk_spread(column[used], np.ones(used.sum()))
        unit = units.local_units(column, distance, min(least, units.SPREADS * bulk), used)
        allowed[:, k] = tol * np.minimum(unit, extent(column[used]))
    return allowed, limit


def _labels(model: Any, f: Floats, blur: Floats, pairwise: bool) -> tuple[NDArray[Any], Any]:
    """The labels that f implies, and the rows where neither rounding nor a tie could alter them."""
    classes = np.asarray(getattr(model, "classes_", [-1, 1]))
    signs_clear = (np.abs(f) > blur).all(axis=1)
    if f.shape[1] == 1:
        return classes[(f[:, 0] > 0).astype(np.intp)], signs_clear
    if not pairwise:
        return classes[f.argmax(axis=1)], _lead(f) > 2 * blur.max(axis=1)
    votes = np.zeros((len(f), len(classes)))
    for column, (first, second) in zip(
        f.T, itertools.combinations(range(len(classes)), 2), strict=True
    ):
        votes[:, first] += column > 0
        votes[:, second] += column <= 0
    return classes[votes.argmax(axis=1)], signs_clear & (_lead(votes) > 0)


def _lead(scores: Floats) -> Floats:
    return np.diff(np.sort(scores, axis=1)[:, -2:]).ravel()


def take(X: Any, rows: Ints) -> Any:
    from sklearn.utils import _safe_indexing  # documented, despite its name

    return _safe_indexing(X.tocsr() if is_sparse(X) else X, rows)
