"""Which rows are on the margin along each leg, and the breakpoints at which that changes.

The pivots depend on the order of the rows, and on which α the solver chose where there are many.
Roles do not, so breakpoints are read from them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from svmqp.certificate import DEFAULT_TOL
from svmqp.core.canonical import Canonical
from svmqp.solution import ROLES
from svmqp.study.path.tracing import NOISE, STILL, Leg

#: Each variable's index in ``ROLES``.
type Roles = NDArray[np.int8]

#: A leg shorter than this share of C lies between events that only rounding set apart.
SHORTEST = 1e-9
#: A tied residual whose slope is below this share of its terms stays tied.
LEVEL = 1e-11


@dataclass(frozen=True)
class Event:
    """At ``C``, a row's role changes among "violating", "on margin" and "satisfied"."""

    C: float
    row: int
    before: str
    after: str


def changes(problem: Canonical, C: float, last: Roles, now: Roles) -> list[Event]:
    """Every change of role from one leg to the next, in order of row."""
    found = []
    # In regression a row has two variables. At most one is not satisfied, unless ε = 0.
    for row in sorted(set(problem.rows[now != last].tolist())):
        own = problem.rows == row
        found.append(Event(C, row, ROLES[last[own].min()], ROLES[now[own].min()]))
    return found


def roles_on(problem: Canonical, leg: Leg) -> Roles | None:
    """The roles inside a leg, with b in the middle of its interval; None if it has no inside."""
    if leg.end - leg.start <= SHORTEST * leg.start:
        return None
    box, unit = problem.box, problem.unit()
    # With a tiny C, f is nearly flat, and a tie must be close on f's own scale.
    tie = DEFAULT_TOL * np.minimum(unit, leg.size) + 4 * NOISE * unit
    tied = (np.abs(leg.r) <= tie) & (np.abs(leg.dr) <= LEVEL * leg.terms)
    wall = leg.wall
    if len(box.totals):
        # If all the tied variables rest against the same side, b is free to move off them.
        near, shares = STILL * np.abs(leg.dv).max(), (leg.dv[tied], leg.v[tied] / leg.start)
        for side, bound in ((1.0, box.hi[tied]), (-1.0, box.lo[tied])):
            if all((np.abs(share - bound) <= near).all() for share in shares):
                wall, tied = np.where(tied, side, wall), np.zeros_like(tied)
                break
    violating = wall * (box.lo + box.hi) > 0
    return np.where(tied, 1, np.where(violating, 0, 2)).astype(np.int8)
