"""Two solutions side by side."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.core.arrays import Floats, largest
from svmqp.core.errors import InputError
from svmqp.declared import ProgramSolution
from svmqp.formulations.nu_classification import NuClassification
from svmqp.formulations.regressor import Regressor
from svmqp.solution import Solution

if TYPE_CHECKING:
    import pandas as pd


def compare(first: Solution, second: Solution) -> "pd.DataFrame":
    """A table of what two solutions have in common, and where they differ.

    Its columns are ``first``, ``second`` and ``difference``. For a vector, the difference is the
    largest over its entries; for a set of rows, it is the number in only one of the two. A
    solution of ``NuClassification`` is divided by ρ, which puts its margin at y·f = 1 like the
    others'. Quantities per row are listed if both problems have the same targets.

    Examples
    --------
    >>> import svmqp
    >>> X, y = [[-2], [-1], [1], [2]], [0, 0, 1, 1]
    >>> budget = svmqp.SlackBudget(X, y, budget=1).solve()
    >>> table = svmqp.compare(budget, svmqp.KernelDual(X, y, C=0.2).solve())
    >>> table.loc[["w", "budget", "dual_coef"], "difference"].round(6).tolist()
    [0.0, 0.0, 0.116667]
    """
    import pandas as pd

    for name, solution in (("first", first), ("second", second)):
        if isinstance(solution, ProgramSolution):
            message = f"{name} has no margins to compare. Use audit, with its values by name."
            raise InputError(message, argument=name)
        if not isinstance(solution, Solution):
            message = f"{name} must be a Solution, not {type(solution).__name__}. Call solve()."
            raise InputError(message, argument=name)
    alike = np.array_equal(_targets(first), _targets(second))
    ours, theirs = _quantities(first, alike), _quantities(second, alike)
    rows = {
        name: [*map(_shown, pair := (ours[name], theirs[name])), _difference(*pair)]
        for name in ours
        if ours[name] is not None or theirs[name] is not None
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["first", "second", "difference"])


def _targets(solution: Solution) -> Floats:
    problem: Any = solution.problem
    return np.asarray(problem.y if isinstance(problem, Regressor) else problem.sides)


def _quantities(solution: Solution, per_row: bool) -> dict[str, Any]:
    problem = solution.problem
    scale, C = 1.0, getattr(problem, "C", getattr(solution, "C_interval", (None,))[0])
    if isinstance(problem, NuClassification):
        scale = C = 1 / solution.rho
    found = {
        "problem": problem.describe(),
        "solver": solution.raw.solver,
        "objective": solution.objective,
        "C": C,
        "budget": scale * solution.budget,
        "margin": None if isinstance(problem, Regressor) else solution.margin,
        "epsilon": getattr(solution, "epsilon", None),
        "w": scale * solution.w if hasattr(solution, "w") else None,
        "b": scale * solution.b,
    }
    if per_row:
        found |= {"f": scale * solution.fitted, "dual_coef": scale * solution.dual_coef}
    for name in ("support", "violating", "on_margin"):
        rows = getattr(solution, name)
        found[name] = set(rows.tolist()) if per_row else len(rows)
    return found


def _shown(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return np.array2string(value + 0.0, precision=4, threshold=4, edgeitems=2)
    return len(value) if isinstance(value, set) else value


def _difference(a: Any, b: Any) -> float:
    if isinstance(a, set):
        return len(a ^ b)
    if a is None or b is None or isinstance(a, str) or np.shape(a) != np.shape(b):
        return math.nan
    return 0.0 if np.array_equal(a, b) else largest(a - b)  # two infinite margins are equal
