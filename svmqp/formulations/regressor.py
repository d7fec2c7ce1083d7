"""What the regression formulations share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import checks
from svmqp.core.arrays import Floats, column_offsets, median, typical
from svmqp.formulations.base import Problem
from svmqp.solution import Solution


class Regressor(Problem):
    """Base of the formulations with a numeric target."""

    y: Floats
    C: float

    target_kind = "numbers"

    def __post_init__(self) -> None:
        super().__post_init__()
        y = checks.vector(self.y, "y", self.n)
        self._set(
            y=y,
            C=checks.number(self.C, "C", above=0),
            offset=float(column_offsets(y[self.weights > 0, None])[0])
            if self.intercept == "free"
            else 0.0,
        )

    def label(self, f: Floats) -> NDArray[Any]:
        return f

    def tube(self, solution: Solution) -> float:
        """The tube's half-width ε, which is 0 for a quantile."""
        return self.scalars(solution).get("epsilon", 0.0)

    def spread(self, reach: Callable[[], float]) -> float:
        """The targets' median distance from their centre, which no outlier can stretch.

        Where most are equal, all the others may be wild. Their typical distance then counts only
        as far as the tube and the function ``reach``.
        """
        seen = self.y[self.weights > 0]
        centre = median(seen) if self.intercept == "free" else 0.0
        distances = np.abs(seen - centre)
        if 2 * np.count_nonzero(distances) > len(distances):
            return median(distances)
        return min(typical(distances) or abs(centre) or 1.0, reach() or np.inf)
