"""A line or a plane through data of more columns, along which f can be drawn."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import Floats, dense
from svmqp.core.errors import InputError
from svmqp.study.plots import canvas
from svmqp.study.plots.scene import Scene

#: The most numbers in one batch of full rows, so that wide data needs no more memory.
BATCH = 2**22


@dataclass(frozen=True, eq=False)
class Slice:
    scene: Scene
    #: The one or two columns that vary, and a full row with the values of the others.
    columns: list[int]
    through: Floats
    note: str

    @property
    def whole(self) -> bool:
        """Whether no column is left out."""
        return len(self.columns) == len(self.through)

    @property
    def points(self) -> Floats:
        """The rows, projected."""
        return dense(self.scene.X[:, self.columns])

    def values(self, points: Floats) -> Floats:
        """The scene's function at these points of the slice."""
        size, parts = max(1, BATCH // len(self.through)), []
        for batch in np.split(points, range(size, len(points), size)):
            rows = np.tile(self.through, (len(batch), 1))
            rows[:, self.columns] = batch
            parts.append(self.scene.function(rows))
        return np.concatenate(parts)


def slice_of(
    scene: Scene, features: Sequence[Hashable] | None, at: Mapping[Hashable, float] | None
) -> Slice:
    d = scene.X.shape[1]
    if features is None and d > 2:
        message = f"There are {d} features. Choose two with plot_boundary's features=."
        raise InputError(f"{message} {canvas.KKT_INSTEAD}", argument="features")
    columns = [*range(d)]
    if features is not None:
        several = np.iterable(features) and not isinstance(features, str)
        columns = [_place(scene, x, "features") for x in (features if several else [features])]
    if len(columns) not in (1, 2) or len(set(columns)) < len(columns):
        message = f"features must name one column or two different ones, not {features!r}."
        raise InputError(message, argument="features", value=features)
    if len(columns) == 1 and len(scene.groups) > 2:
        raise InputError("More than two classes are drawn on two features.", argument="features")
    if at is not None and not hasattr(at, "items"):
        message = f"at must be a dict from columns to their values, not {type(at).__name__}."
        raise InputError(message, argument="at")

    through = np.asarray(scene.used @ scene.X / scene.used.sum(), dtype=np.float64)
    given = {} if at is None else {_place(scene, name, "at"): x for name, x in at.items()}
    fixed = [j for j in given if j not in columns]  # so that a whole row of a DataFrame will do
    through[fixed] = [checks.number(given[j], "at") for j in fixed]
    names = canvas.axis_names(scene.names, d, fixed)
    places = [f"{name} = {x:.4g}" for name, x in zip(names, through[fixed], strict=True)]
    if len(fixed) + len(columns) < d:
        places.append("other means" if fixed else "the other columns' means")
    return Slice(scene, columns, through, f"sliced at {', '.join(places)}" if places else "")


def _place(scene: Scene, column: Hashable, argument: str) -> int:
    """A column by its name or, failing that, by its position."""
    names, d = scene.names or (), scene.X.shape[1]
    if names.count(column) == 1:
        return names.index(column)
    if isinstance(column, Integral) and not isinstance(column, bool) and -d <= int(column) < d:
        return int(column) % d
    fault = "is the name of several columns" if column in names else "is not a column"
    message = f"{column!r} in {argument} {fault}. Give a name, or a position from 0 to {d - 1}."
    raise InputError(message, argument=argument, value=column)
