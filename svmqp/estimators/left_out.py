"""Exact leave-one-out predictions, refitting only for the rows that the optimum rests on."""

import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier, is_regressor

from svmqp.core.arrays import Bools, Floats, Ints, Matrix
from svmqp.core.errors import InputError, SVMQPError
from svmqp.estimators import inputs
from svmqp.estimators.base import Machine
from svmqp.estimators.parallel import spread


@dataclass(frozen=True, eq=False)
class LeaveOneOut:
    """What :func:`leave_one_out` found.

    Attributes
    ----------
    error : float
        The weighted share of wrong classes, or the weighted mean squared error.
    predictions : ndarray
        For each row, the prediction of the model that was fitted without it.
    refitted : ndarray
        The rows that needed a solve of their own.
    """

    error: float
    predictions: NDArray[Any] = field(repr=False)
    refitted: Ints = field(repr=False)


def leave_one_out(
    estimator: Any, X: Any, y: Any, *, sample_weight: Any = None, n_jobs: int | None = None
) -> LeaveOneOut:
    """The result of ``cross_val_predict`` with ``LeaveOneOut``, from fewer and shorter solves.

    Leaving out a row with α = 0 changes no optimum, unless the row bounds ``b_interval``. The
    other rows are refitted, each starting from the optimum on all rows. With ν, ``repair``,
    ``gamma="scale"`` or ``class_weight="balanced"`` every row shapes the problem itself, and so
    every row is refitted. So it is for the L1 penalty and Crammer and Singer's joint problem.

    Parameters
    ----------
    estimator
        A classifier or regressor of this package. It is not changed.
    X : array-like or sparse, shape (n, d)
        The rows, as for ``fit``.
    y : array-like, shape (n,)
        Their labels or targets.
    sample_weight : array-like, shape (n,), optional
        A row is left out with all of its weight.
    n_jobs : int, optional

    Examples
    --------
    >>> from svmqp.estimators import SVC, leave_one_out
    >>> X, y = [[0], [1], [2], [4], [9], [10]], [0, 0, 0, 1, 1, 1]
    >>> result = leave_one_out(SVC(kernel="linear"), X, y)
    >>> result.predictions, result.refitted
    (array([0, 0, 0, 0, 1, 1]), array([2, 3]))
    """
    if not (
        isinstance(estimator, Machine) and (is_classifier(estimator) or is_regressor(estimator))
    ):
        message = f"estimator must be a classifier or regressor of svmqp, not {estimator!r}."
        raise InputError(message, argument="estimator")
    model = clone(estimator).set_params(warm_start=True)
    if hasattr(model, "probability"):
        model.probability = False
    data = model._read(X, y, sample_weight)
    X, y = data.X, inputs.target(y, data.X.shape[0])
    weights = np.ones(len(y)) if data.weights is None else data.weights
    predictions = model.fit(X, y, weights).predict(X)
    refitted = np.flatnonzero(_influential(model, len(y)) & (weights > 0))
    shares = np.array_split(refitted, effective_n_jobs(n_jobs))
    found = spread(_predict_left_out, ((model, X, y, weights, rows) for rows in shares), n_jobs)
    predictions[refitted] = [prediction for share in found for prediction in share]
    losses = predictions != y if is_classifier(model) else (predictions - y) ** 2
    return LeaveOneOut(float(np.average(losses, weights=weights)), predictions, refitted)


def _influential(model: Any, n: int) -> Bools:
    """The rows without which some f may differ."""
    scaled = hasattr(getattr(model, "kernel_", None), "gamma") and isinstance(model.kernel, str)
    everything = (
        hasattr(model, "nu")
        or (scaled and model.gamma == "scale")
        or getattr(model, "repair", None) is not None
        or getattr(model, "class_weight", None) == "balanced"
        or len(model._whole) < len(model.solutions_)  # no whole solution says which rows matter
    )
    influential = np.full(n, everything)
    for solution, rows in model._whole:
        # b is the interval's midpoint, so a row that is tight at either end may move it.
        low, high = solution.b_interval
        assessment = solution.assessment
        tight = assessment.shortfall.max(axis=0) + (high - low) / 2 >= -assessment.tie
        influential[rows] |= tight | (solution.dual_coef != 0)
    return influential


def _predict_left_out(model: Any, X: Matrix, y: Any, weights: Floats, rows: Ints) -> list[Any]:
    predictions = []
    for row in rows.tolist():
        others = np.where(np.arange(len(y)) == row, 0.0, weights)
        try:
            predictions.append(copy.copy(model).fit(X, y, others).predict(X[[row]])[0])
        except SVMQPError as error:
            error.add_note(f"This is with row {row} left out.")
            raise
    return predictions
