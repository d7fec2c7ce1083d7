"""What a picture of a boundary needs, and how a solution gives it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from svmqp.core.arrays import Bools, Floats, Ints, Matrix, typical
from svmqp.core.columns import Names
from svmqp.core.errors import InputError
from svmqp.formulations.classifier import Classifier
from svmqp.formulations.general import GeneralSolution
from svmqp.formulations.rank_svm import RankSVM
from svmqp.formulations.regressor import Regressor
from svmqp.kernels.functions import Linear
from svmqp.solution import Solution
from svmqp.study.plots import canvas

#: An f that varies by less than this share of the margin's height is constant but for rounding.
FLAT = 1e-11
#: How near the margin a row of an optimum counts as on it.
EXACT_TIE = 1e-9
NO_COORDINATES = f"These rows have no coordinates to draw. {canvas.KKT_INSTEAD}"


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
    #: Each row's side times the margin's height, or 0 where there is no margin beside the boundary.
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


def of_solution(solution: Solution | GeneralSolution) -> Scene:
    return _of_general(solution) if isinstance(solution, GeneralSolution) else _of_margins(solution)


def _of_margins(solution: Solution) -> Scene:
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


def _of_general(solution: GeneralSolution) -> Scene:
    problem = solution.problem
    if isinstance(problem, RankSVM):
        raise InputError("A ranking has no boundary.", argument="solution")
    if canvas.dimension(problem) is None:
        raise InputError(NO_COORDINATES, argument="X")
    n, classes = problem.n, getattr(problem, "classes", None)

    def function(rows: Matrix) -> Floats:
        f = solution.decision_function(rows)
        if f.ndim == 1:
            return f
        return np.asarray(f[:, 1] - f[:, 0] if f.shape[1] == 2 else f.argmax(axis=1))

    scene = Scene(
        problem.describe(),
        problem.X,
        problem.feature_names,
        canvas.unlabelled(n) if classes is None else labelled(classes, problem.y, n),
        problem.weights > 0,
        function,
        solution.support,
        goals=np.zeros(n),
    )
    return scene if len(scene.groups) > 2 else with_roles(scene, function(problem.X), EXACT_TIE)


def with_roles(scene: Scene, f: Floats, tie: float) -> Scene:
    """With the margin at ±1, or at 0 for one class, and each row placed by its f."""
    sides = np.where(scene.groups[-1].rows, 1.0, -1.0)
    goals, unit = (sides, 1.0) if len(scene.groups) == 2 else (scene.goals, typical(f))
    short, tie = sides * (goals - f), tie * unit
    touching, violating = np.flatnonzero(short >= -tie), np.flatnonzero(short > tie)
    return replace(scene, goals=goals, touching=touching, violating=violating, noise=FLAT * unit)


def labelled(classes: Any, y: Any, n: int) -> list[canvas.Group]:
    labels = np.asarray(y).ravel()
    if len(labels) != n:
        raise InputError(f"y has {len(labels)} labels, and X has {n} rows.", argument="y")
    groups = canvas.by_class(classes, (labels == name for name in classes))
    if not (known := np.any([group.rows for group in groups], axis=0)).all():
        label = labels[~known].tolist()[0]
        raise InputError(f"y has the label {label!r}, which the model does not.", argument="y")
    return groups
