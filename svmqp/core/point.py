"""A candidate answer, and a formulation's own account of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from svmqp.core.arrays import Floats, Frozen


@dataclass(frozen=True, eq=False)
class Point(Frozen):
    """Primal and dual values for a formulation, in the coordinates of one space.

    f = space.values(u, w) + b + problem.offset, where u = Σ sides · alpha.
    """

    #: Shape (sides, n): α, and under it α* for regression.
    alpha: Floats
    w: Floats | None
    b: float
    #: The formulation's extra scalar: ρ or ε in the ν forms, C in the budget form.
    level: float = 0.0


@dataclass(frozen=True, eq=False)
class Claim:
    """What the problem, as stated, says about a point. The certificate judges this."""

    #: Shape (sides, n): how far each constraint is from holding without slack, such as 1 − y·f.
    shortfall: Floats
    #: The price of each row's slack, which also caps α under the plain loss.
    cost: Floats
    #: The size that a shortfall is measured against: 1 for a margin, the targets' for a tube.
    unit: float
    #: The dual objective, less its quadratic terms.
    dual_terms: float
    #: The primal objective, less ½‖w‖² and the price of slack.
    primal_terms: float = 0.0
    squared: bool = False
    #: If set, slack is free up to this total, and ``cost`` is that limit's multiplier.
    budget: float | None = None
    #: The dual's other constraints, by name, as residuals in units of α.
    balances: Mapping[str, float] = field(default_factory=dict)
