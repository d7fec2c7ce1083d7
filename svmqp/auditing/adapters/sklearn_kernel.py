"""SVC, NuSVC, SVR, NuSVR and OneClassSVM, from scikit-learn or with the same attributes."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.auditing.adapters import predictions
from svmqp.auditing.adapters.fitted import (
    Reading,
    Training,
    class_indices,
    features,
    other_data,
    refusal,
    unless_uniform,
)
from svmqp.auditing.adapters.subproblems import Subproblem
from svmqp.auditing.evidence import Cause
from svmqp.auditing.units import low_quantile
from svmqp.core import checks
from svmqp.core.arrays import Floats, Ints, Matrix, dense, is_sparse, squared_norms
from svmqp.core.ownership import seal, sealed_names
from svmqp.formulations.epsilon_svr import EpsilonSVR
from svmqp.formulations.kernel_dual import KernelDual
from svmqp.formulations.nu_classification import NuClassification
from svmqp.formulations.nu_regression import NuRegression
from svmqp.formulations.one_class import OneClass
from svmqp.kernels.functions import (
    RBF,
    Kernel,
    Linear,
    Polynomial,
    Precomputed,
    Sigmoid,
    is_built_in,
)
from svmqp.kernels.tables import rows_for
from svmqp.kernels.tiling import Tiling

#: Each model's formulation, and the parameters that the two share.
FORMULATIONS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "SVC": (KernelDual, ("C",)),
    "NuSVC": (NuClassification, ("nu",)),
    "SVR": (EpsilonSVR, ("C", "epsilon")),
    "NuSVR": (NuRegression, ("C", "nu")),
    "OneClassSVM": (OneClass, ("nu",)),
}
#: A stored support vector is its row to this share of its length, or of the median one. That
#: allows for float32 and for a transformer whose fit_transform rounds otherwise.
SAME_ROW = 1e-6
RENUMBERED = Cause(
    "renumbered_support",
    "support_ counts rows after those with zero weight were removed, but the model uses it to pick "
    "columns of the full kernel matrix, and so predicts with the wrong ones. Leave those rows and "
    "columns out before fitting.",
)


def read(model: Any, kind: str, data: Training, tol: float) -> Reading:
    if getattr(model, "multi_class", "ovo") != "ovo" and len(model.classes_) > 2:
        raise refusal(model, "multi_class", "a kernel model is read one pair of classes at a time")
    if kind == "NuSVC" and hasattr(model, "kernel_") and (model.class_weight_ != 1).any():
        reason = "svmqp's NuSVC then solves a weighted KernelDual, with a C that it finds itself"
        raise refusal(model, "class_weight", reason)
    if hasattr(model, "kernel_") and not is_built_in(model.kernel_):
        given = rows_for(model.kernel_, data.X)
        X = Tiling(model.kernel_).block(given, given)
    elif callable(model.kernel) and type(model.kernel) is not Precomputed:
        X = checks.matrix(dense(model.kernel(data.X, data.X)), "kernel")
    else:
        X = features(model, data)
    if (fitted_rows := getattr(model, "shape_fit_", (data.n,))[0]) != data.n:
        raise other_data(f"X has {data.n} rows, and the model had {fitted_rows}")
    kernel = _kernel(model, X)
    classes = class_indices(model, data) if kind.endswith("SVC") else None
    support = _support(model, X, kernel, data, classes)
    coef = _coefficients(model, support, classes)
    b = np.ravel(model.intercept_).astype(np.float64)

    pairwise, gram = coef.shape[1] > 1, kernel == Precomputed()
    rows = predictions.sampled_rows(X, data, gram)
    K = X[np.ix_(rows, support)] if gram else Tiling(kernel).block(X[rows], X[support])
    terms = np.abs(K) @ np.abs(coef) + np.abs(b)
    fault = predictions.disagreement(model, data, rows, K @ coef + b, terms, tol, pairwise)
    if fault and gram and (support != model.support_).any():
        as_numbered = X[np.ix_(rows, model.support_)] @ coef + b
        if not predictions.disagreement(model, data, rows, as_numbered, terms, tol, pairwise):
            fault = replace(fault, cause=RENUMBERED)

    subproblems = _subproblems(model, kind, X, kernel, data, classes, support, coef, b)
    return Reading(subproblems, [fault] if fault else [])


def _subproblems(
    model: Any,
    kind: str,
    X: Matrix,
    kernel: Kernel,
    data: Training,
    classes: Ints | None,
    support: Ints,
    coef: Floats,
    b: Floats,
) -> Iterator[Subproblem]:
    formulation, shared = FORMULATIONS[kind]
    settings = {"kernel": kernel, **{name: getattr(model, name) for name in shared}}
    weights = data.weights if classes is None else data.weights * model.class_weight_[classes]
    pairs = list(itertools.combinations(range(len(getattr(model, "classes_", "+-"))), 2))
    limit = getattr(model, "max_iter", -1)
    iterations = np.resize(getattr(model, "n_iter_", 0), len(pairs))
    for k, pair in enumerate(pairs):
        u = np.zeros(data.n)
        u[support] = coef[:, k]
        stopped = f"It stopped early, at max_iter = {limit}." if 0 <= limit <= iterations[k] else ""
        if classes is None or len(pairs) == 1:
            target = () if kind == "OneClassSVM" else (data.y,)
            problem = formulation(X, *target, sample_weight=unless_uniform(weights), **settings)
            yield Subproblem(problem, {"dual_coef": u, "b": b[k]}, stopped=stopped)
            continue
        rows = np.flatnonzero(np.isin(classes, pair))
        problem = formulation(
            X[np.ix_(rows, rows)] if kernel == Precomputed() else seal(X[rows], sealed_names(X)),
            model.classes_[classes[rows]],
            sample_weight=unless_uniform(weights[rows]),
            **settings,
        )
        # With several classes the first of a pair is positive, and in svmqp the last is.
        name = " vs ".join(str(model.classes_[c]) for c in pair)
        yield Subproblem(problem, {"dual_coef": -u[rows], "b": -b[k]}, name, rows, stopped)


def _kernel(model: Any, X: Matrix) -> Kernel:
    if callable(model.kernel) or model.kernel == "precomputed":
        return Precomputed()
    if hasattr(model, "kernel_"):  # svmqp's own estimators, whose gamma="scale" counts weights
        stated: Kernel = model.kernel_
        return stated if is_built_in(stated) else Precomputed()
    if model.kernel == "linear":
        return Linear()
    gamma, d = model.gamma, X.shape[1]
    if gamma == "scale":
        variance = squared_norms(X).mean() / d - X.mean() ** 2 if is_sparse(X) else X.var()
        gamma = 1 / (d * variance) if variance else 1.0
    elif gamma == "auto":
        gamma = 1 / d
    if checks.choice(model.kernel, "kernel", ("rbf", "poly", "sigmoid")) == "poly":
        return Polynomial(model.degree, gamma, model.coef0)
    return RBF(gamma) if model.kernel == "rbf" else Sigmoid(gamma, model.coef0)


def _support(model: Any, X: Matrix, kernel: Kernel, data: Training, classes: Ints | None) -> Ints:
    """The caller's rows. scikit-learn numbers them after dropping those without weight."""
    numbers = np.asarray(model.support_, dtype=np.intp)
    if not numbers.size:
        return numbers
    for rows in (np.arange(data.n), np.flatnonzero(data.weights)):
        if numbers.max() >= len(rows) or not data.weights[support := rows[numbers]].all():
            continue
        if classes is not None and not _has_labels(model, classes[support]):
            continue
        if kernel == Precomputed():
            return support
        lengths = squared_norms(X[support])
        misses = squared_norms(checks.matrix(X[support] - model.support_vectors_))
        if (misses <= SAME_ROW**2 * np.maximum(lengths, low_quantile(lengths, 0.5))).all():
            return support
    raise other_data(
        "its support vectors are not the rows that support_ names, or have other labels. Pass X, "
        "y and sample_weight exactly as they were passed to fit"
    )


def _has_labels(model: Any, classes: Ints) -> bool:
    """Support vectors are stored class by class, or else each has its class's sign."""
    if (np.diff(classes) >= 0).all():
        return True
    signs = np.sign(dense(model.dual_coef_)).ravel()
    return len(model.classes_) == 2 and np.array_equal(signs, 2 * classes - 1)


def _coefficients(model: Any, support: Ints, classes: Ints | None) -> Floats:
    """One row for each support vector, and one column for each subproblem."""
    packed = dense(model.dual_coef_).astype(np.float64)
    if classes is None or len(model.classes_) == 2:
        return packed.reshape(len(support), 1)
    # A support vector has a coefficient against each other class, and its own is skipped.
    own, columns = classes[support], []
    for first, second in itertools.combinations(range(len(model.classes_)), 2):
        columns.append(packed[second - 1] * (own == first) + packed[first] * (own == second))
    return np.column_stack(columns)
