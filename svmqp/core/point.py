"""A candidate answer to a problem of margins, without the slack that follows from it."""

from dataclasses import dataclass

from svmqp.core.arrays import Floats, Frozen


@dataclass(frozen=True, eq=False)
class Point(Frozen):
    """Primal and dual values for a formulation, in the coordinates of one space.

    f = evaluator(u, w).values + b + problem.offset, where u = Σ sides · alpha.
    """

    #: Shape (sides, n): α, and under it α* for regression.
    alpha: Floats
    w: Floats | None
    b: float
    #: The formulation's extra scalar: ρ or ε in the ν forms, C in the budget form.
    level: float = 0.0
