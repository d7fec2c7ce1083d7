"""Pictures of problems and solutions. They need Matplotlib, which is the extra ``plot``.

Each function draws on ``ax``, or on a new figure, and returns the axes.
"""

from typing import TYPE_CHECKING

from svmqp.formulations.general import GeneralSolution
from svmqp.formulations.regressor import Regressor
from svmqp.solution import Solution
from svmqp.study.plots.boundary import plot_boundary
from svmqp.study.plots.canvas import dimension, solved_problem
from svmqp.study.plots.hulls import plot_hulls
from svmqp.study.plots.kkt import plot_kkt
from svmqp.study.plots.path import plot_path
from svmqp.study.plots.tube import plot_tube

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["plot_boundary", "plot_hulls", "plot_kkt", "plot_path", "plot_solution", "plot_tube"]


def plot_solution(solution: Solution | GeneralSolution, ax: "Axes | None" = None) -> "Axes":
    """Draw the picture that fits a solution.

    That is the tube for regression on one feature, the boundary for classes in one or two
    features, and otherwise the KKT conditions, which can be drawn in any dimension.

    Examples
    --------
    >>> import svmqp
    >>> from matplotlib.figure import Figure
    >>> from svmqp.study import plot_solution
    >>> solution = svmqp.EpsilonSVR([[0], [1], [2]], [0, 1, 2]).solve()
    >>> plot_solution(solution, Figure().subplots()).get_ylabel()
    'y'
    """
    if isinstance(solution, GeneralSolution):
        return plot_boundary(solution, ax)
    problem = solved_problem(solution)
    if isinstance(problem, Regressor):
        return (plot_tube if dimension(problem) == 1 else plot_kkt)(solution, ax)
    return (plot_boundary if dimension(problem) in (1, 2) else plot_kkt)(solution, ax)
