"""The decision boundary, with its margins, support vectors and slack."""

from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.core.arrays import Floats
from svmqp.core.errors import InputError
from svmqp.formulations.base import Problem
from svmqp.formulations.classifier import Classifier
from svmqp.formulations.regressor import Regressor
from svmqp.kernels.functions import Linear
from svmqp.solution import Solution
from svmqp.study.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Samples of f along each axis.
GRID = 241
#: Up to this ratio of width to height both axes get one scale, so that right angles look right.
MAX_ASPECT = 4.0
#: An f that varies by less than this share of the margin's height is constant but for rounding.
FLAT = 1e-11
BOUNDARY: dict[str, Any] = {"color": canvas.INK, "linewidth": 1.6, "linestyle": "-"}
MARGIN: dict[str, Any] = {"color": canvas.INK, "linewidth": 0.9, "linestyle": "--"}


def plot_boundary(solution: Solution, ax: "Axes | None" = None) -> "Axes":
    """Draw a classifier or a one-class machine on one or two features, with any kernel.

    Support vectors are ringed, and a segment joins each violating row to the nearest point of
    its own margin. With one feature, the vertical axis is f.

    Examples
    --------
    >>> import svmqp
    >>> from matplotlib.figure import Figure
    >>> from svmqp.study import plot_boundary
    >>> solution = svmqp.MaximalMargin([[0, 0], [0, 1], [2, 0]], ["a", "a", "b"]).solve()
    >>> print(plot_boundary(solution, Figure().subplots()).get_title())
    MaximalMargin(3 rows)
    margin 1, 2 support vectors
    """
    problem = canvas.solved_problem(solution)
    if isinstance(problem, Regressor):
        raise InputError("A regression has no boundary. Use plot_tube.", argument="solution")
    X = canvas.coordinates(problem, "A boundary", 1, 2)
    ax = canvas.axes(ax)
    # A one-class machine's margin is its boundary.
    height = problem.margin_height(solution) if isinstance(problem, Classifier) else 0.0
    draw, labels = (_line, ("x", "f(x)")) if X.shape[1] == 1 else (_plane, ("x₁", "x₂"))
    if draw(ax, solution, problem, X, height):
        note = f"margin {solution.margin:.4g}, " * bool(height) + canvas.support_note(solution)
    else:
        note = f"w = 0: f is {round(solution.b, 9) + 0.0:.4g} everywhere, so there is no boundary"
    return canvas.finish(ax, problem.describe(), note, *labels)


def _varies(solution: Solution, f: Floats) -> bool:
    return bool(solution.w_norm and np.ptp(f) > FLAT * solution.assessment.unit)


def _line(ax: "Axes", solution: Solution, problem: Problem, X: Floats, height: float) -> bool:
    """f against the one feature, with each row at the height that f ought to reach there."""
    grid = np.linspace(*canvas.padded(X), 2 * GRID)
    f, goal = solution.decision_function(grid[:, None]), height * problem.sides[0]
    canvas.draw_rows(ax, problem, X[:, 0], goal)
    canvas.ring_support(ax, solution, X[:, 0], goal)
    ax.plot(grid, f, label="f", **BOUNDARY)
    ax.axhline(0.0, color=canvas.GREY, linewidth=0.6)
    if height:
        ax.axhline(height, label="margin", **MARGIN)
        ax.axhline(-height, **MARGIN)
        ax.set_ylim(*canvas.padded(np.append(f.clip(-3 * height, 3 * height), goal)))
    rows = solution.violating
    ends = np.column_stack([X, solution.decision_function(X)])
    canvas.draw_slack(ax, np.column_stack([X, goal])[rows], ends[rows])
    return _varies(solution, f)


def _plane(ax: "Axes", solution: Solution, problem: Problem, X: Floats, height: float) -> bool:
    rows = solution.violating
    feet = np.zeros((0, 2))
    if type(problem.kernel) is Linear and solution.w_norm:
        moves = (problem.sides[0] * solution.slack)[rows] / solution.w_norm
        feet = X[rows] + np.outer(moves, solution.beta)
    # The frame takes in the margins too, unless they are so far off that the rows would shrink.
    near = feet.clip(*np.transpose([canvas.padded(column, 0.4) for column in X.T]))
    xs, ys = frame(ax, np.vstack([X, near]))
    grid = np.stack(np.meshgrid(xs, ys), axis=-1)
    f = solution.decision_function(grid.reshape(-1, 2)).reshape(GRID, GRID)
    canvas.draw_rows(ax, problem, *X.T)
    canvas.ring_support(ax, solution, *X.T)
    if not _varies(solution, f):
        return False

    top = 2 * np.abs(f).max()
    tints = [colour for colour, _ in canvas.CLASS_STYLES] if height else ["white", canvas.BLUE]
    ax.contourf(xs, ys, f, levels=[-top, 0, top], colors=tints, alpha=0.1, zorder=0)
    curves = {0.0: _level(ax, xs, ys, f, 0.0, "boundary", BOUNDARY)}
    if height:
        curves[height] = _level(ax, xs, ys, f, height, "margin", MARGIN)
        label = None if len(curves[height]) else "margin"
        curves[-height] = _level(ax, xs, ys, f, -height, label, MARGIN)
    if type(problem.kernel) is not Linear:
        feet = _nearest(X[rows], height * problem.sides[0, rows], curves)
    drawn = np.isfinite(feet[:, 0])
    canvas.draw_slack(ax, X[rows][drawn], feet[drawn])
    return True


def frame(ax: "Axes", points: Floats) -> tuple[Floats, Floats]:
    """Fix the view around these points, and return a grid along each of its sides."""
    (left, right), (bottom, top) = (canvas.padded(column) for column in points.T)
    ax.set(xlim=(left, right), ylim=(bottom, top))
    if 1 / MAX_ASPECT <= (right - left) / (top - bottom) <= MAX_ASPECT:
        ax.set_aspect("equal")
    return np.linspace(left, right, GRID), np.linspace(bottom, top, GRID)


def _level(
    ax: "Axes",
    xs: Floats,
    ys: Floats,
    f: Floats,
    level: float,
    label: str | None,
    style: dict[str, Any],
) -> Floats:
    """Draw the curve f = level, and return points along it."""
    from contourpy import LineType, contour_generator  # Matplotlib's own contour engine

    lines: Any = contour_generator(xs, ys, f, line_type=LineType.ChunkCombinedNan).lines(level)
    points = lines[0][0]
    if points is None:
        return np.zeros((0, 2))
    ax.plot(*points.T, label=label, **style)
    return np.asarray(points[np.isfinite(points[:, 0])])


def _nearest(points: Floats, levels: Floats, curves: dict[float, Floats]) -> Floats:
    """For each point, the nearest one on the curve of its level; NaN if that is out of view."""
    from scipy.spatial import KDTree

    feet = np.full(points.shape, np.nan)
    for level, curve in curves.items():
        if len(curve):
            feet[levels == level] = curve[KDTree(curve).query(points[levels == level])[1]]
    return feet
