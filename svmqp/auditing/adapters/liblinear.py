"""Audit a model file of ``liblinear-train``. Each class is against the rest, but for ``-s 4``."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.auditing.adapters.model_files import model_classes, model_settings
from svmqp.auditing.adapters.subproblems import Subproblem, audit_subproblems
from svmqp.auditing.auditor import DEFAULT_TOL
from svmqp.auditing.report import Report
from svmqp.core import checks
from svmqp.core.arrays import Floats, Matrix
from svmqp.core.errors import InputError
from svmqp.io.liblinear_model import LiblinearModel
from svmqp.io.libsvm_answer import orientation
from svmqp.io.settings import build_problem, class_weights


def audit_liblinear_model(
    model: LiblinearModel,
    X: Any,
    y: Any = None,
    *,
    tol: float = DEFAULT_TOL,
    time_limit: float | None = None,
    **settings: Any,
) -> Report:
    """Audit a model from :func:`svmqp.io.read_liblinear_model` against its training data.

    Parameters
    ----------
    **settings
        What the file omits: ``C``, ``nu``, ``epsilon`` and ``class_weight``. Nor does it record
        ``-R``, which is ``intercept="free"``.

    Examples
    --------
    >>> from svmqp.io.liblinear_model import parse_liblinear_model
    >>> from svmqp.auditing.adapters.liblinear import audit_liblinear_model
    >>> lines = ["solver_type L2R_L1LOSS_SVC_DUAL", "nr_class 2", "label 1 -1", "nr_feature 1",
    ...          "bias -1", "w", "0.5"]
    >>> model = parse_liblinear_model("\\n".join(lines), "example")
    >>> audit_liblinear_model(model, [[-2], [2]], [-1, 1], C=10).verdict
    'pass'
    """
    settings, notes = model_settings(_stored(model, settings), settings)
    subproblems = _subproblems(model, checks.matrix(X), y, settings)
    return audit_subproblems(
        "LIBLINEAR model", subproblems, tol=tol, time_limit=time_limit, notes=notes
    )


def _stored(model: LiblinearModel, given: dict[str, Any]) -> dict[str, Any]:
    """A file that was trained with ``-R`` looks like one with a penalised intercept."""
    if given.get("intercept") == "free" and model.settings.get("intercept") == "penalised":
        return {k: v for k, v in model.settings.items() if not k.startswith("intercept")}
    return model.settings


def _subproblems(
    model: LiblinearModel, X: Matrix, y: Any, settings: dict[str, Any]
) -> Iterator[Subproblem]:
    model = replace(model, w=_matched_width(model.w, X))
    w, b = model.w, model.b
    if model.labels:
        y = model_classes(model.labels, y, X.shape[0])
    if settings["formulation"] == "CrammerSinger":
        yield Subproblem(build_problem(X, y, settings), model.joint_answer())
        return
    if len(w) == 1:
        problem = build_problem(X, y, settings)
        sign = orientation(problem, model.labels)
        yield Subproblem(problem, {"w": sign * w[0], "b": sign * b[0]})
        return
    weights = class_weights(y, settings.pop("class_weight", None) or {})
    for i in np.argsort(model.labels):
        positive = y == model.labels[i]
        own = np.where(positive, weights, 1.0)  # LIBLINEAR leaves "the rest" unweighted
        weighted = {"sample_weight": own} if (own != 1).any() else {}
        problem = build_problem(X, np.where(positive, 1, -1), settings | weighted)
        yield Subproblem(problem, {"w": w[i], "b": b[i]}, f"{model.labels[i]} vs the rest")


def _matched_width(w: Floats, X: Matrix) -> Floats:
    """LIBLINEAR never sees final columns of zeros, so only those may be missing on either side."""
    known, given = w.shape[1], X.shape[1]
    if w[:, given:].any() or abs(X[:, known:]).sum():
        message = f"The model has {known} features, but the data has {given}."
        raise InputError(f"{message} Give the rows that it was trained on.", argument="model")
    return np.pad(w[:, :given], ((0, 0), (0, max(given - known, 0))))
