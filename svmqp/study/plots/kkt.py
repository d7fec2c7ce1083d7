"""Each row's multiplier against its margin: the KKT conditions, in any dimension."""

from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.auditing import Report
from svmqp.core.arrays import Floats
from svmqp.core.errors import InputError
from svmqp.formulations.base import Problem
from svmqp.formulations.classifier import Classifier
from svmqp.formulations.regressor import Regressor
from svmqp.solution import Solution
from svmqp.study.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The worst rows of an audit that have their numbers written beside them.
NAMED = 5


def plot_kkt(solution: Solution | Report, ax: "Axes | None" = None) -> "Axes":
    """Draw α against y·f, with the curve on which the KKT conditions put every row.

    In regression it is α − α* against y − f. Multipliers are divided by their rows' weights.
    Given an audit's report, it draws the audited answer, and marks the rows that break the
    conditions.

    Examples
    --------
    >>> import svmqp
    >>> from matplotlib.figure import Figure
    >>> from svmqp.study import plot_kkt
    >>> solution = svmqp.KernelDual([[0, 0, 1], [1, 2, 0], [3, 1, 1]], [0, 0, 1]).solve()
    >>> ax = plot_kkt(solution, Figure().subplots())
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('y·f(x)', 'α')
    """
    if isinstance(solution, Report):
        return _plot_report(solution, ax)
    problem = canvas.solved_problem(solution)
    ax = canvas.axes(ax)
    _draw(ax, problem, solution, solution.fitted, solution.dual_coef)
    note = canvas.support_note(solution.support)
    return canvas.finish(ax, problem.describe(), note, *_labels(problem))


def _plot_report(report: Report, ax: "Axes | None") -> "Axes":
    problem, rows, optimum = report.problem, report.rows, report.optimum
    if problem is None or optimum is None or rows is None or rows.alpha is None:
        message = (
            "The picture needs an audit of finite multipliers, for one problem with an optimum."
        )
        if report.parts:
            message += " Choose one of report.parts."
        raise InputError(message, argument="solution")
    ax = canvas.axes(ax)
    x, y = _draw(ax, problem, optimum, rows.f, rows.alpha * problem.sides[0])
    broken = np.flatnonzero(rows.violation > report.tol)
    if broken.size:
        style: dict[str, Any] = {"facecolors": "none", "edgecolors": canvas.INK, "zorder": 4}
        ax.scatter(x[broken], y[broken], s=90, marker="s", label="breaks them", **style)
    for row in broken[np.argsort(-rows.violation[broken])[:NAMED]]:
        ax.annotate(str(row), (x[row], y[row]), (6, 6), textcoords="offset points", size="small")
    note = f"{report.verdict}: the conditions are broken on {broken.size} of {problem.n} rows"
    return canvas.finish(ax, report.title, note, *_labels(problem))


def _labels(problem: Problem) -> tuple[str, str]:
    weighted = problem.sample_weight is not None
    if isinstance(problem, Regressor):
        return "y − f(x)", "(α − α*) / weight" if weighted else "α − α*"
    across = "y·f(x)" if isinstance(problem, Classifier) else "f(x)"
    return across, "α / weight" if weighted else "α"


def _draw(
    ax: "Axes", problem: Problem, optimum: Solution, f: Floats, u: Floats
) -> tuple[Floats, Floats]:
    """Draw the rows of the answer (f, u) over the curve, and return where they are."""
    y = u / np.where(problem.weights > 0, problem.weights, 1.0)
    if isinstance(problem, Regressor):
        x, edge = problem.y - f, problem.tube(optimum)
        reach = 1.1 * max(np.abs(x).max(), edge) or 1.0
        (xs, ys), (lower_xs, lower_ys) = (
            _branch(problem, optimum, reach - edge, np.abs(y).max(), side) for side in (0, 1)
        )
        curve = np.append(-(edge + lower_xs[::-1]), edge + xs), np.append(-lower_ys[::-1], ys)
    else:
        x, y = problem.sides[0] * f, problem.sides[0] * y
        edge = problem.margin_height(optimum) if isinstance(problem, Classifier) else 0.0
        low, high = canvas.padded(np.append(x, [0.0, edge]), 0.06)
        xs, ys = _branch(problem, optimum, edge - low, y.max())
        curve = np.append(high, edge - xs), np.append(0.0, ys)
    canvas.draw_rows(ax, problem, x, y)
    ax.plot(*curve, color=canvas.GREY, linewidth=1.0, zorder=1, label="KKT conditions")
    # A cap far above every multiplier would flatten them all onto the axis.
    if 0 < 4 * np.abs(y).max() < ys.max():
        ax.set_ylim(*canvas.padded(np.append(1.3 * y, 0.0), 0.06))
    return x, y


def _branch(
    problem: Problem, optimum: Solution, slack: float, highest: float, side: int = 0
) -> tuple[Floats, Floats]:
    """The corners of α as a function of the shortfall, from 0 up to ``slack``."""
    row = np.argmax(problem.weights)
    C = problem.margins.prices(optimum.point.level)[side, row] / problem.weights[row]
    if np.isinf(C):
        return np.zeros(2), np.array([0.0, 1.2 * highest])
    if problem.loss == "squared":
        return np.array([0.0, slack]), np.array([0.0, 2 * C * slack])
    return np.array([0.0, 0.0, slack]), np.array([0.0, C, C])
