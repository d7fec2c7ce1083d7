"""Audit a fitted scikit-learn model: find its last step, and the adapter that reads it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from svmqp.auditing.adapters import multiclass, sklearn_kernel, sklearn_linear, sklearn_sgd
from svmqp.auditing.adapters.fitted import (
    Reading,
    Training,
    naming_absent_attributes,
    require_outputs,
    without_absent_classes,
)
from svmqp.auditing.adapters.subproblems import Subproblem, audit_subproblems
from svmqp.auditing.auditor import DEFAULT_TOL
from svmqp.auditing.report import Report
from svmqp.core import checks
from svmqp.core.errors import InputError

#: By class name, so that subclasses and other packages' look-alikes are read too.
ADAPTERS: dict[str, Callable[[Any, str, Training, float], Reading]] = {
    **dict.fromkeys(sklearn_kernel.FORMULATIONS, sklearn_kernel.read),
    **dict.fromkeys(("LinearSVC", "LinearSVR"), sklearn_linear.read),
    **dict.fromkeys(("SGDClassifier", "SGDRegressor"), sklearn_sgd.read),
}


def audit_estimator(
    fitted: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    tol: float = DEFAULT_TOL,
    diagnose: bool = True,
    time_limit: float | None = None,
) -> Report:
    """Say whether a fitted model is the optimum of the problem that its parameters state.

    Parameters
    ----------
    fitted : estimator
        ``SVC``, ``NuSVC``, ``SVR``, ``NuSVR``, ``OneClassSVM``, ``LinearSVC``, ``LinearSVR``,
        ``SGDClassifier`` or ``SGDRegressor``, from scikit-learn or with the same attributes.
        It may be the last step of a ``Pipeline``, the best estimator of a search, or inside a
        ``OneVsRestClassifier`` or a ``OneVsOneClassifier``.
    X : array-like or sparse, shape (n, d)
        The rows that were passed to ``fit``, in the same order.
    y : array-like, shape (n,)
        Their labels or targets. ``OneClassSVM`` needs none.
    sample_weight : array-like, shape (n,), optional
        The weights that were passed to ``fit``.
    tol : float
        The error allowed in f, as in :func:`svmqp.audit`.
    diagnose : bool
        On failure, look for a neighbouring problem that the model does solve.
    time_limit : float, optional
        Seconds for each subproblem.

    Returns
    -------
    Report
        With several classes, its ``parts`` hold one report for each subproblem.

    Raises
    ------
    InputError
        If the model is not fitted, solves no SVM's problem, or was fitted on other data.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> X, y = load_iris(return_X_y=True)
    >>> report = svmqp.audit_estimator(SVC().fit(X, y), X, y)
    >>> report.verdict, len(report.parts)
    ('pass', 3)
    """
    tol = checks.number(tol, "tol", above=0)
    name, reading = _read(fitted, X, y, sample_weight, tol)
    return audit_subproblems(
        name,
        reading.subproblems,
        tol=tol,
        diagnose=diagnose,
        time_limit=time_limit,
        faults=reading.faults,
        notes=reading.notes,
    )


def _read(fitted: Any, X: Any, y: Any, sample_weight: Any, tol: float) -> tuple[str, Reading]:
    """The name of the model that holds the coefficients, and its reading."""
    model, X = _last_step(fitted, X)
    name, kind = type(model).__name__, _kind(model)
    is_wrapper = kind in multiclass.WRAPPERS
    result = "estimators_" if is_wrapper else "intercept_"
    if not hasattr(model, result):
        raise InputError(f"This {name} is not fitted: it has no {result}.", argument="fitted")
    if y is None and kind != "OneClassSVM":
        raise InputError(f"y is needed: pass the one that the {name} was fitted on.", argument="y")
    any_rows = is_wrapper or callable(getattr(model, "kernel", None))
    n = (checks.objects(X) if any_rows else checks.matrix(X)).shape[0]
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n, sample_weight)
    data = Training(X, y, checks.weights(sample_weight, n), n)

    def inner(estimator: Any, own: Training) -> Reading:
        return _read(estimator, own.X, own.y, own.sample_weight, tol)[1]

    with naming_absent_attributes(model):
        if is_wrapper:
            return name, multiclass.read(model, kind, data, inner)
        require_outputs(model, kind)
        reading = ADAPTERS[kind](model, kind, without_absent_classes(model, data), tol)
    return name, replace(reading, subproblems=_guarded(model, reading.subproblems))


def _kind(model: Any) -> str:
    """The name of its nearest class that can be read."""
    name, known = type(model).__name__, (*ADAPTERS, *multiclass.WRAPPERS)
    for base in type(model).__mro__:
        if base.__name__ in known:
            return base.__name__
    raise InputError(
        f"{name} cannot be audited. The models that can are {', '.join(known)}, alone or "
        "at the end of a Pipeline. For another solver's answer, use svmqp.audit.",
        argument="fitted",
        value=name,
    )


def _guarded(model: Any, subproblems: Iterable[Subproblem]) -> Iterator[Subproblem]:
    """Subproblems are made one at a time, and read the model as they are."""
    with naming_absent_attributes(model):
        yield from subproblems


def _last_step(model: Any, X: Any) -> tuple[Any, Any]:
    """The model that holds the coefficients, and the rows as it was given them."""
    if hasattr(model, "best_estimator_"):
        return _last_step(model.best_estimator_, X)
    if not hasattr(model, "steps"):
        return model, X
    from sklearn.exceptions import NotFittedError

    *steps, last = (step for _, step in model.steps)
    for step in steps:
        if step is not None and not isinstance(step, str):  # "passthrough"
            _require_repeatable(step)
            try:
                X = step.transform(X)
            except NotFittedError:
                raise InputError("This Pipeline is not fitted.", argument="fitted") from None
    return _last_step(last, X)


def _require_repeatable(step: Any) -> None:
    """Some steps hand on other rows while fitting than they do afterwards."""
    for part in (step, *getattr(step, "get_params", dict)().values()):
        if hasattr(part, "fit_resample") or type(part).__name__ == "TargetEncoder":
            raise InputError(
                f"A Pipeline with {type(part).__name__} cannot be audited: the rows that it made "
                "while fitting cannot be made again. Audit the last step on those rows.",
                argument="fitted",
            )
