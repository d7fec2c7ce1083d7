"""LinearSVC and LinearSVR, and what every linear model with ``coef_`` shares."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from svmqp.auditing.adapters import predictions
from svmqp.auditing.adapters.fitted import (
    Reading,
    Training,
    class_indices,
    features,
    refusal,
    unless_uniform,
)
from svmqp.auditing.adapters.subproblems import Subproblem
from svmqp.core.arrays import Floats, dense
from svmqp.formulations.epsilon_svr import EpsilonSVR
from svmqp.formulations.joint import CrammerSinger
from svmqp.formulations.l1_primal import L1Primal
from svmqp.formulations.penalized_primal import PenalizedPrimal

LOSSES = {
    "hinge": "plain",
    "squared_hinge": "squared",
    "epsilon_insensitive": "plain",
    "squared_epsilon_insensitive": "squared",
}
ONE_SIDED = "As in LIBLINEAR, a class's weight counts only where that class is the positive one."


def read(model: Any, kind: str, data: Training, tol: float) -> Reading:
    scheme = getattr(model, "multi_class", "ovr")
    if scheme == "ovo" and len(model.classes_) > 2:
        raise refusal(model, "multi_class", "a linear model is read as each class against the rest")
    settings = {"C": model.C, "intercept": "none"}
    if model.fit_intercept:
        settings |= {"intercept": "penalised", "intercept_scaling": model.intercept_scaling}
    stopped = ""
    if np.max(getattr(model, "n_iter_", 0)) >= model.max_iter > 0:
        stopped = f"It stopped early, at max_iter = {model.max_iter}."
    return read_linear(model, data, tol, settings, data.sample_weight, stopped)


def read_linear(
    model: Any,
    data: Training,
    tol: float,
    settings: Mapping[str, Any],
    balancing: Floats | None,
    stopped: str,
) -> Reading:
    """``balancing`` holds the sample weights, if ``class_weight="balanced"`` counts them."""
    joint = getattr(model, "multi_class", None) == "crammer_singer"
    if model.loss not in LOSSES or ("hinge" in model.loss) != hasattr(model, "classes_"):
        raise refusal(model, "loss", "it is not the loss of a support vector machine")
    X = features(model, data)
    W = dense(model.coef_).astype(np.float64).reshape(-1, X.shape[1])
    b = np.resize(model.intercept_, len(W)).astype(np.float64)
    rows = predictions.sampled_rows(X, data)
    terms = abs(X[rows]) @ np.abs(W.T) + np.abs(b)
    fault = predictions.disagreement(model, data, rows, X[rows] @ W.T + b, terms, tol)
    faults, settings = [fault] if fault else [], {**settings, "loss": LOSSES[model.loss]}

    if not hasattr(model, "classes_"):
        problem = EpsilonSVR(
            X, data.y, epsilon=model.epsilon, sample_weight=data.sample_weight, **settings
        )
        return Reading([Subproblem(problem, {"w": W[0], "b": b[0]}, stopped=stopped)], faults)

    classes = class_indices(model, data)
    labels = model.classes_[classes]
    if model.class_weight == "balanced":
        totals = np.bincount(classes, balancing)
        factors = totals.mean() / totals
    else:
        given = model.class_weight or {}
        factors = np.array([given.get(label, 1.0) for label in model.classes_.tolist()])

    if joint:
        if len(W) == 1:  # the difference of the two functions, which add up to 0
            W, b = np.array([-W[0], W[0]]) / 2, np.array([-b[0], b[0]]) / 2
        del settings["loss"]
        weights = unless_uniform(data.weights * factors[classes])
        whole = CrammerSinger(X, labels, sample_weight=weights, **settings)
        return Reading([Subproblem(whole, {"w": W.T, "b": b}, stopped=stopped)], faults)
    formulation = L1Primal if getattr(model, "penalty", "l2") == "l1" else PenalizedPrimal

    def subproblems() -> Iterator[Subproblem]:
        for k in range(len(W)):
            y = labels if len(W) == 1 else classes == k
            scale = factors[classes] if len(W) == 1 else np.where(y, factors[k], 1.0)
            weights = unless_uniform(data.weights * scale)
            problem = formulation(X, y, sample_weight=weights, **settings)
            name = f"{model.classes_[k]} vs rest"
            yield Subproblem(problem, {"w": W[k], "b": b[k]}, name, stopped=stopped)

    notes = [ONE_SIDED] if len(W) > 1 and (factors != 1).any() else []
    return Reading(subproblems(), faults, notes)
