"""What a picture of a boundary needs, read from a solution or from a fitted estimator."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import Bools, Floats, Ints, Matrix, dense, is_sparse, take_rows
from svmqp.core.columns import Names, names_of
from svmqp.core.errors import InputError
from svmqp.formulations.classifier import Classifier
from svmqp.formulations.regressor import Regressor
from svmqp.kernels.functions import Linear
from svmqp.solution import Solution
from svmqp.study.plots import canvas

#: An f that varies by less than this share of the margin's height is constant but for rounding.
FLAT = 1e-11
#: How near the margin a row counts as on it: for svmqp's estimators, and at LIBSVM's tolerance.
EXACT_TIE, LOOSE_TIE = 1e-9, 1e-3
NO_COORDINATES = "These rows have no coordinates to draw. plot_kkt works without them."


@dataclass(frozen=True, eq=False)
class Scene:
    title: str
    X: Matrix
    names: Names | None
    groups: list[canvas.Group]
    #: The rows that have weight.
    used: Bools
    #: f on dense rows; with more than two classes, the place of the predicted one in ``groups``.
    function: Callable[[Floats], Floats]
    #: The rows with α > 0, if they are known.
    support: Ints | None
    #: Each row's side times the margin's height. A one-class machine's margin is its boundary.
    goals: Floats
    #: The rows on or inside the margin, if there is one; and those strictly inside.
    touching: Ints | None = None
    violating: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    #: M, and a linear w that is not 0, where they are known.
    margin: float | None = None
    w: Floats | None = None
    #: The range of f that is only rounding.
    noise: float = FLAT

    @property
    def height(self) -> float:
        return abs(float(self.goals[0]))


def scene_of(subject: Any, X: Any, y: Any) -> Scene:
    if hasattr(subject, "fit"):
        return _of_estimator(subject, X, y)
    if X is not None or y is not None:
        raise InputError("A solution has its own rows. X and y are for an estimator.", argument="X")
    return _of_solution(subject)


def _of_solution(solution: Solution) -> Scene:
    problem = canvas.solved_problem(solution)
    if isinstance(problem, Regressor):
        raise InputError("A regression has no boundary. Use plot_tube.", argument="solution")
    if canvas.dimension(problem) is None:
        raise InputError(NO_COORDINATES, argument="X")
    height = problem.margin_height(solution) if isinstance(problem, Classifier) else 0.0
    return Scene(
        problem.describe(),
        problem.X,
        problem.feature_names,
        canvas.groups(problem),
        problem.weights > 0,
        solution.decision_function,
        solution.support,
        goals=height * problem.sides[0],
        touching=np.union1d(solution.on_margin, solution.violating),
        violating=solution.violating,
        margin=solution.margin if height else None,
        w=solution.w if type(problem.kernel) is Linear and solution.w_norm else None,
        noise=FLAT * solution.assessment.unit if solution.w_norm else np.inf,
    )


def _of_estimator(model: Any, given: Any, y: Any) -> Scene:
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
        canvas.unlabelled(n) if classes is None else _classes(classes, y, n),
        np.ones(n, dtype=bool),
        lambda rows: np.asarray(model.decision_function(framed(rows))),
        _support(machine, seen),
        goals=np.zeros(n),
    )
    f = model.decision_function(given)  # which also checks the columns
    if len(scene.groups) > 2:
        places = pd.Index(classes).get_indexer
        return replace(scene, function=lambda rows: places(model.predict(framed(rows))))
    sides = np.where(scene.groups[-1].rows, 1.0, -1.0)
    goals = scene.goals if classes is None else sides
    tie = EXACT_TIE if hasattr(machine, "solutions_") else LOOSE_TIE
    short = sides * (goals - f)
    touching, violating = np.flatnonzero(short >= -tie), np.flatnonzero(short > tie)
    return replace(scene, goals=goals, touching=touching, violating=violating)


def _machine(model: Any, X: Any) -> tuple[Any, Any]:
    """The estimator inside any pipelines and searches, and X as it reaches it."""
    if hasattr(model, "best_estimator_"):
        return _machine(model.best_estimator_, X)
    if hasattr(model, "steps"):
        return _machine(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    return model, X


def _classes(classes: Any, y: Any, n: int) -> list[canvas.Group]:
    labels = np.asarray(y).ravel()
    if len(labels) != n:
        raise InputError(f"y has {len(labels)} labels, and X has {n} rows.", argument="y")
    groups = canvas.by_class(classes, (labels == name for name in classes))
    if not (known := np.any([group.rows for group in groups], axis=0)).all():
        label = labels[~known].tolist()[0]
        raise InputError(f"y has the label {label!r}, which the model does not.", argument="y")
    return groups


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
