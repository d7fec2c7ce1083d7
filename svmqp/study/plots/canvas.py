"""What the plots share: the axes, the palette, and the marks for rows."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import chain, cycle
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from svmqp.core.arrays import Bools, Floats, Ints, dense
from svmqp.core.columns import Names, meaningful
from svmqp.core.errors import InputError
from svmqp.declared import ProgramSolution
from svmqp.formulations.base import Problem
from svmqp.formulations.classifier import Classifier
from svmqp.kernels.functions import Precomputed
from svmqp.solution import Solution

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: From Okabe and Ito's palette for colour-blind readers. Shape or dash repeats each colour's news.
BLUE, ORANGE, VERMILION, GREY, INK = "#0072B2", "#E69F00", "#D55E00", "#777777", "#111111"
GREEN, PURPLE, SKY = "#009E73", "#CC79A7", "#56B4E9"
#: The classes' colours and markers, from −1 and +1 on. The two lengths give 42 different pairs.
COLOURS, MARKERS = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION), "o^sDvPX"
#: Characters in a line of a title, and in a class's name.
TITLE_WIDTH, NAME_WIDTH = 56, 24
KKT_INSTEAD = "plot_kkt draws a Solution, with its one margin for each row, in any dimension."


class Group(NamedTuple):
    """The rows of one class, and how they are marked."""

    name: str
    rows: Bools
    colour: str
    marker: str


def axes(ax: "Axes | None") -> "Axes":
    if hasattr(ax, "set_xlim"):
        return cast("Axes", ax)
    if ax is not None:
        raise InputError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}.", argument="ax")
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        message = "Plots need Matplotlib: pip install matplotlib"
        raise ModuleNotFoundError(message, name=error.name) from error
    return pyplot.subplots(figsize=(6.4, 5.6), layout="compressed")[1]


def solved_problem(solution: Solution) -> Problem:
    if not isinstance(solution, Solution) or not isinstance(solution.problem, Problem):
        message = f"This plot needs a Solution, not {type(solution).__name__}. Call solve() first."
        if isinstance(solution, ProgramSolution):
            message = "This plot needs a built-in formulation with one margin for each row."
        elif hasattr(solution, "fit"):
            message = "Only plot_boundary takes an estimator, with its rows as X=X, y=y."
        raise InputError(message, argument="solution")
    return solution.problem


def dimension(problem: Problem) -> int | None:
    """The number of features, or None where rows are objects or kernel values."""
    if problem.X.ndim != 2 or type(problem.kernel) is Precomputed:
        return None
    return int(problem.X.shape[1])


def coordinates(problem: Problem, picture: str, *allowed: int) -> Floats:
    """The rows as a dense array, if the picture can show that many features."""
    if (found := dimension(problem)) not in allowed:
        raise InputError(
            f"{picture} can be drawn for {' or '.join(map(str, allowed))} feature(s), and this "
            f"problem has {found or 'no coordinates'}. plot_kkt works in any dimension.",
            argument="X",
            value=problem.X.shape,
        )
    return dense(problem.X)


def padded(values: Floats, share: float = 0.12) -> tuple[float, float]:
    """A range with some room around the values, even if they are all the same."""
    low, high = float(values.min()), float(values.max())
    room = share * (high - low) or max(1.0, share * abs(low))
    return low - room, high + room


def axis_names(names: Names | None, d: int, columns: Iterable[int]) -> list[str]:
    """A DataFrame's own names for these columns, or else x₁, x₂ and so on."""
    if names := meaningful(names):
        return [str(names[j]) for j in columns]
    lowered = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
    return ["x" if d == 1 else f"x{j + 1}".translate(lowered) for j in columns]


def groups(problem: Problem) -> list[Group]:
    """Each class, or all rows if there are no classes."""
    if not isinstance(problem, Classifier):
        return unlabelled(problem.n)
    return by_class(problem.classes, [problem.signs < 0, problem.signs > 0])


def unlabelled(n: int) -> list[Group]:
    return [Group("rows", np.ones(n, dtype=bool), COLOURS[0], MARKERS[0])]


def by_class(classes: Iterable[Any], members: Iterable[Bools]) -> list[Group]:
    names = [str(x).removesuffix(".0") if isinstance(x, float) else str(x) for x in classes]
    names = [name if len(name) <= NAME_WIDTH else name[: NAME_WIDTH - 1] + "…" for name in names]
    styles = zip(names, members, cycle(COLOURS), cycle(MARKERS), strict=False)
    return [Group(f"class {name}", rows, colour, marker) for name, rows, colour, marker in styles]


def _marker_area(n: int) -> float:
    return float(np.clip(3000 / n, 6, 36))


def draw_rows(ax: "Axes", problem: Problem, x: Floats, y: Floats) -> None:
    draw_groups(ax, groups(problem), problem.weights > 0, x, y)


def draw_groups(ax: "Axes", classes: Sequence[Group], used: Bools, x: Floats, y: Floats) -> None:
    """Mark each row by its class. Rows that are not used are faint."""
    for name, rows, colour, marker in classes:
        style: dict[str, Any] = {"c": colour, "marker": marker, "s": _marker_area(len(x))}
        ax.scatter(x[rows & used], y[rows & used], label=name, linewidths=0, zorder=3, **style)
        if (unused := rows & ~used).any():
            ax.scatter(x[unused], y[unused], alpha=0.25, linewidths=0, zorder=3, **style)


def ring(ax: "Axes", rows: Ints, x: Floats, y: Floats, label: str = "support vector") -> None:
    if rows.size:
        ax.scatter(
            x[rows],
            y[rows],
            s=3.6 * _marker_area(len(x)),
            facecolors="none",
            edgecolors=INK,
            linewidths=0.8,
            zorder=4,
            label=label,
        )


def draw_slack(ax: "Axes", starts: Floats, ends: Floats) -> None:
    """Join each start to its end, as one broken line."""
    if len(starts):
        x, y = np.stack([starts, ends, np.full(starts.shape, np.nan)], axis=1).reshape(-1, 2).T
        ax.plot(x, y, color=GREY, linewidth=0.9, zorder=2, label="slack")


def finish(ax: "Axes", title: str, note: str, xlabel: str, ylabel: str) -> "Axes":
    """Add the words. Users' text is in them, so none is read as mathtext or TeX."""
    plain: dict[str, Any] = {"parse_math": False, "usetex": False}
    parts = (textwrap.wrap(part, TITLE_WIDTH, max_lines=2) for part in [title, *note.split("\n")])
    ax.set_title("\n".join(chain.from_iterable(parts)), fontsize="medium", **plain)
    ax.set_xlabel(xlabel, **plain)
    ax.set_ylabel(ylabel, **plain)
    # Below the axes the legend hides no row, but only a layout engine makes room for it there.
    place: dict[str, Any] = {"loc": "best", "framealpha": 0.6}
    if ax.figure.figure.get_layout_engine() is not None:
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 4.5}
        place |= {"ncols": 3, "frameon": False}
    if ax.get_legend_handles_labels()[0]:
        for text in ax.legend(fontsize="small", **place).get_texts():
            text.set(**plain)
    return ax


def support_note(support: Ints) -> str:
    count = len(support)
    return f"{count or 'no'} support vector{'s' * (count != 1)}"
