"""The decision boundary, with its margins, support vectors and slack."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import Floats, Ints
from svmqp.core.errors import InputError
from svmqp.study.plots import canvas
from svmqp.study.plots.curves import BOUNDARY, GRID, MARGIN, frame, level_curve, nearest
from svmqp.study.plots.estimator import of_estimator
from svmqp.study.plots.scene import Scene, of_solution
from svmqp.study.plots.slicing import Slice, slice_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: More segments than this hide the rows.
MAX_SLACK_LINES = 40


def plot_boundary(
    solution: Any,
    ax: "Axes | None" = None,
    *,
    X: Any = None,
    y: Any = None,
    features: Sequence[Hashable] | None = None,
    at: Mapping[Hashable, float] | None = None,
    rings: str | None = "support",
    slack: bool | None = None,
) -> "Axes":
    """Draw a classifier or a one-class machine, with any kernel.

    With one feature, the vertical axis is f. More than two classes are drawn as regions.

    Parameters
    ----------
    solution : Solution or fitted estimator
        An estimator may be svmqp's or scikit-learn's, also at the end of a pipeline or a search.
        One that is no SVM gets its boundary, without margins or slack.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    X : array-like or sparse, shape (n, d)
        For an estimator, the rows to show. Its ``support_`` is ringed if it was fitted on them.
    y : array-like, shape (n,)
        For an estimator of classes, the rows' labels.
    features : sequence of names or positions, optional
        The one or two columns to draw. The curves are then a slice, and the rows are projected on
        it, so a row may appear on another side than its own.
    at : dict, optional
        Where the slice cuts the other columns, by name or position. By default, at their means.
    rings : {"support", "margin", None}
        Ring the rows with α > 0, or the book's support vectors: all on or inside the margin.
    slack : bool, optional
        Whether a segment joins each violating row to the nearest point of its own margin. By
        default, it does for up to 40 rows. A slice has none.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from svmqp.study import plot_boundary
    >>> solution = svmqp.MaximalMargin([[0, 0], [0, 1], [2, 0]], ["a", "a", "b"]).solve()
    >>> print(plot_boundary(solution, Figure().subplots()).get_title())
    MaximalMargin(3 rows)
    margin 1, 2 support vectors
    """
    if ax is not None and not hasattr(ax, "figure"):
        message = "The second argument is the axes. Pass an estimator's rows as X=X, y=y."
        raise InputError(message, argument="ax")
    is_estimator = hasattr(solution, "fit")
    if not is_estimator and (X is not None or y is not None):
        raise InputError("A solution has its own rows. X and y are for an estimator.", argument="X")
    scene = of_estimator(solution, X, y) if is_estimator else of_solution(solution)
    cut = slice_of(scene, features, at)
    ringed, label, count = _ringed(scene, rings)
    if slack and not cut.whole:
        message = "Slack cannot be drawn on a slice: the rows do not lie in it."
        raise InputError(message, argument="slack")
    if slack is None:
        slack = cut.whole and len(scene.violating) <= MAX_SLACK_LINES
    joined = scene.violating if slack else scene.violating[:0]

    ax, points = canvas.axes(ax), cut.points
    if len(cut.columns) == 1:  # each row is at the height that f ought to reach there
        points = np.column_stack([points, scene.goals])
    canvas.draw_groups(ax, scene.groups, scene.used, *points.T)
    canvas.ring(ax, ringed, points[:, 0], points[:, 1], label)
    draw = _line if len(cut.columns) == 1 else _regions if len(scene.groups) > 2 else _plane
    summary = f"margin {scene.margin:.4g}, {count}" if scene.margin else count
    note = draw(ax, scene, cut, joined) or summary
    labels = [*canvas.axis_names(scene.names, scene.X.shape[1], cut.columns), "f(x)"][:2]
    return canvas.finish(ax, scene.title, f"{cut.note}\n{note}", *labels)


def _ringed(scene: Scene, rings: str | None) -> tuple[Ints, str, str]:
    """The rows to ring, their name in the legend, and their count in words."""
    if rings is not None and checks.choice(rings, "rings", ("support", "margin")) == "margin":
        if scene.touching is None:
            message = "Several classes, or a model that is no SVM, have no one margin to ring."
            raise InputError(message, argument="rings", value=rings)
        name = "on or inside the margin" if scene.height else "on or outside the boundary"
        return scene.touching, name, f"{len(scene.touching)} {name}"
    none = np.zeros(0, dtype=np.intp)
    if scene.support is None:
        return none, "", ""
    return scene.support if rings else none, "support vector", canvas.support_note(scene.support)


def _caveat(scene: Scene, cut: Slice, on_grid: Floats) -> str:
    """Why the grid shows no boundary, if f is constant or the grid is too coarse for it."""
    f = np.append(on_grid, cut.values(cut.points))
    if np.ptp(f) <= scene.noise:
        constant = round(float(f.mean()), 9) + 0.0
        if cut.whole:
            return f"w = 0: f is {constant:.4g} everywhere, so there is no boundary"
        return f"f is {constant:.4g} all over this slice"
    crosses = min(-f.min(), f.max()) > scene.noise
    if crosses and not on_grid.min() < 0 < on_grid.max():
        return "the boundary lies too close around the rows to be drawn"
    return ""


def _line(ax: "Axes", scene: Scene, cut: Slice, joined: Ints) -> str:
    x, height = cut.points[:, 0], scene.height
    grid = np.union1d(np.linspace(*canvas.padded(x), 2 * GRID), x)  # f may peak at a row
    f = cut.values(grid[:, None])
    ax.plot(grid, f, label="f", **BOUNDARY)
    ax.axhline(0.0, color=canvas.GREY, linewidth=0.6)
    if height:
        ax.axhline(height, label="margin", **MARGIN)
        ax.axhline(-height, **MARGIN)
        ax.set_ylim(*canvas.padded(np.append(f.clip(-3 * height, 3 * height), scene.goals)))
    if joined.size:
        ends = np.column_stack([x[joined], cut.values(cut.points[joined])])
        canvas.draw_slack(ax, np.column_stack([x, scene.goals])[joined], ends)
    return _caveat(scene, cut, f)


def _plane(ax: "Axes", scene: Scene, cut: Slice, joined: Ints) -> str:
    starts, goals, height = cut.points[joined], scene.goals[joined], scene.height
    feet = np.zeros((0, 2))
    if scene.w is not None and joined.size:
        w = scene.w[cut.columns]
        feet = starts + np.outer(goals - cut.values(starts), w) / (w @ w)
    # The frame takes in the margins too, unless they are so far off that the rows would shrink.
    near = feet.clip(*np.transpose([canvas.padded(column, 0.4) for column in cut.points.T]))
    xs, ys, f = _sampled(ax, cut, np.vstack([cut.points, near]))
    if caveat := _caveat(scene, cut, f):
        return caveat

    top = 2 * np.abs(f).max()
    tints = canvas.COLOURS[:2] if len(scene.groups) == 2 else ["white", canvas.BLUE]
    ax.contourf(xs, ys, f, levels=[-top, 0, top], colors=tints, alpha=0.1, zorder=0)
    curves = {0.0: level_curve(ax, xs, ys, f, 0.0, "boundary", BOUNDARY)}
    if height:
        curves[height] = level_curve(ax, xs, ys, f, height, "margin", MARGIN)
        label = None if len(curves[height]) else "margin"
        curves[-height] = level_curve(ax, xs, ys, f, -height, label, MARGIN)
    if scene.w is None:
        feet = nearest(ax, starts, goals, curves)
    drawn = np.isfinite(feet[:, 0])
    canvas.draw_slack(ax, starts[drawn], feet[drawn])
    return ""


def _regions(ax: "Axes", scene: Scene, cut: Slice, joined: Ints) -> str:
    xs, ys, predicted = _sampled(ax, cut, cut.points)
    for code, group in enumerate(scene.groups):
        inside = (predicted == code).astype(float)
        ax.contourf(xs, ys, inside, levels=[0.5, 2], colors=[group.colour], alpha=0.15, zorder=0)
    return ""


def _sampled(ax: "Axes", cut: Slice, points: Floats) -> tuple[Floats, Floats, Floats]:
    xs, ys = frame(ax, points)
    grid = np.stack(np.meshgrid(xs, ys), axis=-1)
    return xs, ys, cut.values(grid.reshape(-1, 2)).reshape(GRID, GRID)
