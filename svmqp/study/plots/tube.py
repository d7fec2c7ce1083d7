"""The regression function inside its tube."""

from typing import TYPE_CHECKING

import numpy as np

from svmqp.core.errors import InputError
from svmqp.formulations.regressor import Regressor
from svmqp.solution import Solution
from svmqp.study.plots import canvas
from svmqp.study.plots.curves import BOUNDARY, GRID, MARGIN

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_tube(solution: Solution, ax: "Axes | None" = None) -> "Axes":
    """Draw a regression with its tube, ringed support vectors and slack.

    With one feature, the horizontal axis is that feature. Otherwise it is f, along which the
    tube is straight.

    Examples
    --------
    >>> import svmqp
    >>> from matplotlib.figure import Figure
    >>> from svmqp.study import plot_tube
    >>> solution = svmqp.EpsilonSVR([[0], [1], [2]], [0, 1, 2], epsilon=2).solve()
    >>> plot_tube(solution, Figure().subplots()).get_title().splitlines()[-1]
    'ε = 2, no support vectors'
    """
    problem = canvas.solved_problem(solution)
    if not isinstance(problem, Regressor):
        message = f"{type(problem).__name__} has no tube. Use plot_boundary."
        raise InputError(message, argument="solution")
    ax = canvas.axes(ax)
    fitted, epsilon = solution.fitted, problem.tube(solution)
    single = canvas.dimension(problem) == 1
    x = canvas.coordinates(problem, "A tube", 1)[:, 0] if single else fitted
    grid = np.union1d(np.linspace(*canvas.padded(x, 0.04), 2 * GRID), x)  # f may peak at a row
    f = solution.decision_function(grid[:, None]) if single else grid

    canvas.draw_rows(ax, problem, x, problem.y)
    canvas.ring(ax, solution.support, x, problem.y)
    ax.plot(grid, f, label="f", **BOUNDARY)
    if epsilon:
        ax.fill_between(grid, f - epsilon, f + epsilon, color=canvas.ORANGE, alpha=0.2, linewidth=0)
        ax.plot(grid, f + epsilon, label="f ± ε", **MARGIN)
        ax.plot(grid, f - epsilon, **MARGIN)
    rows, edge = solution.violating, fitted + epsilon * np.sign(problem.y - fitted)
    canvas.draw_slack(ax, np.column_stack([x, problem.y])[rows], np.column_stack([x, edge])[rows])
    ax.set_xlim(grid[0], grid[-1])
    note = canvas.support_note(solution.support)
    if "epsilon" in problem.scalars(solution):
        note = f"ε = {epsilon:.4g}, {note}"
    across = canvas.axis_names(problem.feature_names, 1, [0])[0] if single else "f(x)"
    return canvas.finish(ax, problem.describe(), note, across, "y")
