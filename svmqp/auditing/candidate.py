"""An answer as its solver gave it, and the function that it describes."""

from dataclasses import dataclass, replace

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import Floats
from svmqp.formulations.base import Problem


@dataclass(frozen=True, eq=False)
class Candidate:
    """Multipliers, a normal vector or both, or else decision values; and perhaps an intercept."""

    #: Shape (sides, n): α, and under it α* for regression.
    alpha: Floats | None
    w: Floats | None
    b: float | None
    #: f − b on the training rows. A model that only predicts has its whole f here, and b = 0.
    values: Floats | None = None
    #: Whether w and b give only a hyperplane, so that any positive multiple is the same answer.
    any_scale: bool = False

    def coef(self, problem: Problem) -> Floats:
        """u, with f = Ku + b."""
        assert self.alpha is not None
        return np.asarray((problem.sides * self.alpha).sum(axis=0))

    def times(self, factor: float) -> Candidate:
        """The candidate whose f is ``factor`` times this one's."""
        parts = {name: getattr(self, name) for name in ("alpha", "w", "b", "values")}
        return replace(self, **{name: factor * x for name, x in parts.items() if x is not None})

    def with_b(self, b: float | None) -> Candidate:
        return replace(self, b=b)

    def unusable(self) -> str | None:
        """Where the first NaN, infinity or absurdly large number is."""
        parts = {"a multiplier": self.alpha, "w": self.w, "b": self.b, "f": self.values}
        for name, part in parts.items():
            if part is not None and (bad := ~(np.abs(part) <= checks.MAX_MAGNITUDE)).any():
                first = np.unravel_index(np.argmax(bad), np.shape(part))
                place = f" at index {first[-1]}" if first else ""
                return f"{name} is {np.asarray(part)[first]:g}{place}".replace("nan", "NaN")
        return None
