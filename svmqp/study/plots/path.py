"""The solution path against C."""

from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.core import checks
from svmqp.core.errors import InputError
from svmqp.formulations.regressor import Regressor
from svmqp.study.path import Path
from svmqp.study.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Samples beside the breakpoints. A straight leg is a curve on a logarithmic axis.
SAMPLES = 400
#: Where the range is open, the picture goes this factor beyond the outermost breakpoints.
BEYOND = 10.0


def plot_path(path: Path, ax: "Axes | None" = None, *, show: str = "alpha") -> "Axes":
    """Draw the path against C, with a tick at each breakpoint.

    Parameters
    ----------
    show : {"alpha", "budget", "margin"}
        Each row's multiplier as a share of its bound, the total slack, or 1/‖w‖.

    Examples
    --------
    >>> import svmqp
    >>> from matplotlib.figure import Figure
    >>> from svmqp.study import plot_path
    >>> path = svmqp.solution_path(svmqp.KernelDual([[-2], [-1], [1], [2]], [0, 0, 1, 1]))
    >>> plot_path(path, Figure().subplots(), show="budget").get_title().splitlines()[-1]
    '3 breakpoints'
    """
    if not isinstance(path, Path):
        message = f"plot_path needs the result of solution_path, not {type(path).__name__}."
        raise InputError(message, argument="path")
    checks.choice(show, "show", ("alpha", "budget", "margin"))
    ax, breaks, problem = canvas.axes(ax), path.breakpoints, path.problem
    low = path.C_min or float(breaks.min(initial=min(path.C_max, 1.0))) / BEYOND
    high = path.C_max if path.C_max < np.inf else float(breaks.max(initial=low * BEYOND)) * BEYOND
    C = np.union1d(np.geomspace(low, high, SAMPLES).clip(low, high), breaks)
    note = f"{len(breaks) or 'no'} breakpoint{'s' * (len(breaks) != 1)}"
    if show == "alpha":
        label = _multipliers(ax, path, C)
    elif show == "budget":
        label = "budget Σξ"
        ax.plot(C, path.budget(C), color=canvas.BLUE)
    else:
        label, margin = "margin 1/‖w‖", path.margin(C)
        if np.isfinite(margin).any():
            ax.semilogy(C, margin, color=canvas.BLUE)
        else:
            note += "; w = 0, so the margin is infinite"
            ax.set_yticks([])
    if len(breaks):
        rug: dict[str, Any] = {"color": canvas.INK, "markeredgewidth": 0.6, "label": "breakpoint"}
        ax.plot(breaks, np.full(len(breaks), 0.012), "|", transform=ax.get_xaxis_transform(), **rug)
    ax.set(xscale="log", xlim=(low, high))
    return canvas.finish(
        ax, f"The path of {problem.describe().replace(', C=1.0', '')}", note, "C", label
    )


def _multipliers(ax: "Axes", path: Path, C: Any) -> str:
    """Each class has its own half of the picture, so no colour is needed to tell them apart."""
    problem = path.problem
    share = path.dual_coef(C) / np.outer(C, np.where(problem.weights > 0, problem.weights, 1.0))
    opacity = float(np.clip(30 / problem.n, 0.3, 1.0))
    for name, rows, colour, _ in canvas.groups(problem):
        lines = ax.plot(C, share[:, rows], color=colour, linewidth=1.0, alpha=opacity)
        lines[0].set_label(name)
    ax.set_ylim(-1.12, 1.08)
    bound = "C" if problem.sample_weight is None else "(C · weight)"
    return f"{'(α − α*)' if isinstance(problem, Regressor) else 'y·α'} / {bound}"
