"""The scene of a fitted estimator, which may be anybody's, on the rows that the caller gives."""

from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import Floats, Ints, dense, is_sparse, take_rows
from svmqp.core.columns import names_of
from svmqp.core.errors import InputError
from svmqp.study.plots import canvas
from svmqp.study.plots.scene import EXACT_TIE, NO_COORDINATES, Scene, labelled, with_roles

#: How near the margin a row counts as on it, at LIBSVM's default tolerance.
LOOSE_TIE = 1e-3


def of_estimator(model: Any, given: Any, y: Any) -> Scene:
    import pandas as pd
    from sklearn.utils import get_tags
    from sklearn.utils.validation import check_is_fitted

    if not hasattr(model, "decision_function"):
        message = f"{type(model).__name__} has no decision function, and so no boundary."
        raise InputError(message, argument="solution")
    check_is_fitted(model)
    if get_tags(model).input_tags.pairwise:
        raise InputError(NO_COORDINATES, argument="X")
    classes = getattr(model, "classes_", None)
    if given is None or (y is None and classes is not None):
        message = "An estimator does not keep its rows. Pass them as X=X, y=y."
        raise InputError(message, argument="X" if given is None else "y")
    X, names = checks.matrix(given), getattr(model, "feature_names_in_", None)
    n, (machine, seen) = X.shape[0], _machine(model, given)

    def framed(rows: Floats) -> Any:
        return rows if names is None else pd.DataFrame(rows, columns=names)

    scene = Scene(
        " ".join(repr(machine).split()),
        X,
        names_of(given) if names is None else tuple(names),
        canvas.unlabelled(n) if classes is None else labelled(classes, y, n),
        np.ones(n, dtype=bool),
        lambda rows: np.asarray(model.decision_function(framed(rows))),
        _support(machine, seen),
        goals=np.zeros(n),
    )
    f = model.decision_function(given)  # which also checks the columns
    if len(scene.groups) > 2:
        places = pd.Index(classes).get_indexer
        return replace(scene, function=lambda rows: places(model.predict(framed(rows))))
    if not _has_margin(machine):
        return scene
    return with_roles(scene, f, EXACT_TIE if hasattr(machine, "solutions_") else LOOSE_TIE)


def _has_margin(machine: Any) -> bool:
    """Whether it is an SVM. In logistic regression, say, the curves f = ±1 mean nothing."""
    if hasattr(machine, "multilabel_"):  # one against the rest
        return _has_margin(machine.estimators_[0])
    is_hinge = getattr(machine, "loss", None) in ("hinge", "squared_hinge")
    return is_hinge or hasattr(machine, "support_vectors_") or hasattr(machine, "nu")


def _machine(model: Any, X: Any) -> tuple[Any, Any]:
    """The estimator inside any pipelines and searches, and X as it reaches it."""
    if hasattr(model, "best_estimator_"):
        return _machine(model.best_estimator_, X)
    if hasattr(model, "steps"):
        return _machine(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    return model, X


def _support(machine: Any, seen: Any) -> Ints | None:
    """The estimator's ``support_``, if it counts these very rows."""
    X = checks.matrix(seen)
    if getattr(machine, "shape_fit_", None) != X.shape:
        return None
    rows, vectors = np.sort(machine.support_), machine.support_vectors_
    if not vectors.shape[0]:
        return None
    kept = vectors.toarray() if is_sparse(vectors) else vectors
    return rows if np.allclose(dense(take_rows(X, machine.support_)), kept, atol=0) else None
