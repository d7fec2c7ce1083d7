"""The ends of the legs, between which everything is linear. A leg is let go once it is read."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from svmqp.core.arrays import EPS, Floats, largest
from svmqp.core.canonical import Canonical
from svmqp.solvers.normal_equations import Stalled
from svmqp.study.path import checking
from svmqp.study.path.roles import SHORTEST, Roles, roles_on
from svmqp.study.path.tracing import Leg


@dataclass(frozen=True, eq=False)
class Knot:
    """The variables and their residuals at one C, and what held on the leg that ends there."""

    C: float
    v: Floats
    r: Floats
    #: None for the first knot, and after a leg that only rounding made.
    roles: Roles | None = None
    #: Whether f stayed the same along the leg, and whether it does so for ever.
    still: bool = False
    endless: bool = False


def knots(problem: Canonical, legs: Iterator[Leg], C_max: float) -> Iterator[Knot]:
    last = next(legs)
    yield Knot(last.start, last.v, last.r)
    for leg in legs:
        # An event that rounding put just inside the range, at its very end, starts no leg.
        if leg.start >= C_max * (1 - SHORTEST):
            break
        yield Knot(leg.start, leg.v, leg.r, roles_on(problem, last), not last.dr.any())
        last = leg
    endless = _is_endless(problem, last, C_max)
    # A leg that is known to go on for ever needs no far end, where rounding would swamp f.
    end = min(2 * last.start, C_max) if endless else C_max
    v, r = last.v + (end - last.start) * last.dv, last.r + (end - last.start) * last.dr
    yield Knot(end, v, r, roles_on(problem, last), not last.dr.any(), endless)


def _is_endless(problem: Canonical, leg: Leg, C_max: float) -> bool:
    if leg.end < math.inf:
        return False
    try:
        checking.require_still(problem, leg.dv, leg.start)
    except Stalled:
        noise = 16 * EPS * C_max * largest(leg.terms)
        if C_max == math.inf or noise > checking.PATH_TOL * problem.unit():
            raise
        return False
    return True
