"""The two classes' convex hulls, whose nearest points give the maximal margin."""

from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.core.arrays import Floats
from svmqp.core.errors import InputError, NotSeparableError
from svmqp.formulations.base import Problem
from svmqp.formulations.classifier import Classifier
from svmqp.formulations.maximal_margin import MaximalMargin
from svmqp.kernels.functions import Linear
from svmqp.solution import Solution
from svmqp.study.plots import canvas
from svmqp.study.plots.curves import BOUNDARY, frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_hulls(problem: Problem | Solution, ax: "Axes | None" = None) -> "Axes":
    """Draw the convex hulls of a linear classifier's two classes, on two features.

    If they are apart, the picture has their nearest points and the maximal margin boundary, which
    bisects the segment between them. If not, it has their overlap and a point that lies in both.
    Only the rows and labels are used, so the problem need not have a solution.

    Examples
    --------
    >>> import svmqp
    >>> from matplotlib.figure import Figure
    >>> from svmqp.study import plot_hulls
    >>> xor = svmqp.MaximalMargin([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1])
    >>> plot_hulls(xor, Figure().subplots()).get_title().splitlines()[-1]
    'they meet, so no line separates the classes'
    """
    stated = problem.problem if isinstance(problem, Solution) else problem
    if not isinstance(stated, Classifier) or type(stated.kernel) is not Linear:
        message = (
            "The hulls need a two-class Problem with the linear kernel, such as MaximalMargin."
        )
        raise InputError(message, argument="problem")
    X, used = canvas.coordinates(stated, "The hulls", 2), stated.weights > 0
    ax = canvas.axes(ax)
    canvas.draw_rows(ax, stated, *X.T)
    frame(ax, X)
    outlines, patches = [], []
    for _, rows, colour, _ in canvas.groups(stated):
        outlines.append(_outline(X[rows & used]))
        patches += ax.fill(*outlines[-1].T, facecolor=(colour, 0.18), edgecolor=colour)

    X, signs = X[used], stated.signs[used]
    mark: dict[str, Any] = {"color": canvas.INK, "markerfacecolor": "white", "zorder": 5}
    try:
        solution = MaximalMargin(X, signs).solve()
    except NotSeparableError as error:
        (overlap,) = ax.fill(*outlines[0].T, fill=False, hatch="////", linewidth=0, label="overlap")
        overlap.set(edgecolor=canvas.GREY, clip_path=patches[1])
        ax.plot(*(error.weights @ X / 2), "X", markersize=10, label="in both hulls", **mark)
        note = "they meet, so no line separates the classes"
    else:
        weights = 2 * solution.alpha / solution.alpha.sum()
        nearest = np.array([(weights * (signs == sign)) @ X for sign in (-1, 1)])
        ax.plot(*nearest.T, "D:", markersize=6, label="nearest points", **mark)
        centre, along = (
            nearest.mean(axis=0),
            solution.beta[::-1] * [-1, 1] * np.ptp(X, axis=0).max(),
        )
        ax.axline(tuple(centre), tuple(centre + along), label="boundary", **BOUNDARY)
        note = f"they are {2 * solution.margin:.4g} apart, which is twice the maximal margin"
    labels = canvas.axis_names(stated.feature_names, 2, [0, 1])
    return canvas.finish(ax, "The convex hulls of the classes", note, *labels)


def _outline(points: Floats) -> Floats:
    """The hull's corners in order. Points on one line give its two ends."""
    from scipy.spatial import ConvexHull, QhullError

    try:
        scaled = (points - points[0]) / np.maximum(np.ptp(points, axis=0), np.finfo(float).tiny)
        return np.asarray(points[ConvexHull(scaled).vertices])
    except QhullError:
        along = points[:, np.argmax(np.ptp(points, axis=0))]
        return points[[np.argmin(along), np.argmax(along)]]
