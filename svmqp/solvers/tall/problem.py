"""A linear program without its slack variables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.core.arrays import Bools, Floats, squared_norms, typical
from svmqp.solvers.tall.design import Design
from svmqp.solvers.tall.multipliers import Multipliers


@dataclass(frozen=True, eq=False)
class Tall:
    """minimise ½xᵀPx + cᵀx, plus the price of the slack that Ax ≥ t needs. P is diagonal."""

    A: Design
    P: Floats
    c: Floats
    t: Floats
    #: The unknowns that are at least 0.
    nonneg: Bools
    allowed: Multipliers
    #: The slack that a multiplier of 1 pays for, where its square is priced.
    softness: Floats

    @property
    def unit(self) -> float:
        """The size of a row's value."""
        return typical(self.t) or 1.0

    @property
    def compliance(self) -> float:
        """How far a multiplier of 1 moves a typical row through the first w."""
        return typical(squared_norms(self.A.functions[0].X)) / float(self.P[0]) or 1.0

    @cached_property
    def mean_squares(self) -> Floats:
        """The design's, after a 1 for each entry of w."""
        return np.append(np.ones(sum(self.A.widths)), self.A.mean_squares)

    def room(self, x: Floats, alpha: Floats) -> Floats:
        """With the squared slack that α pays for, and no other."""
        return self.A.dot(x) + self.softness * alpha - self.t
