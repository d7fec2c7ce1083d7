"""A frame in the plane, and the level curves of f within it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.core.arrays import Floats
from svmqp.study.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Samples of f along each axis.
GRID = 241
#: Up to this ratio of width to height both axes get one scale, so that right angles look right.
MAX_ASPECT = 4.0
BOUNDARY: dict[str, Any] = {"color": canvas.INK, "linewidth": 1.6, "linestyle": "-"}
MARGIN: dict[str, Any] = {"color": canvas.INK, "linewidth": 0.9, "linestyle": "--"}


def frame(ax: "Axes", points: Floats) -> tuple[Floats, Floats]:
    """Fix the view around these points, and return a grid along each of its sides."""
    (left, right), (bottom, top) = (canvas.padded(column) for column in points.T)
    ax.set(xlim=(left, right), ylim=(bottom, top))
    if 1 / MAX_ASPECT <= (right - left) / (top - bottom) <= MAX_ASPECT:
        ax.set_aspect("equal")
    return np.linspace(left, right, GRID), np.linspace(bottom, top, GRID)


def level_curve(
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


def nearest(ax: "Axes", points: Floats, levels: Floats, curves: dict[float, Floats]) -> Floats:
    """For each point, the one that looks nearest on the curve of its level; NaN if none is seen."""
    from scipy.spatial import KDTree

    unit = 1.0 if ax.get_aspect() == 1 else np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
    feet = np.full(points.shape, np.nan)
    for level, curve in curves.items():
        if len(curve):
            _, closest = KDTree(curve / unit).query(points[levels == level] / unit)
            feet[levels == level] = curve[closest]
    return feet
