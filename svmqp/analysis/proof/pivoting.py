"""Move from nearly optimal multipliers to optimal ones, in rationals. Part of the finder.

This is an active-set method. The *basis* is a set of multipliers whose equations are nonsingular,
with at least one under each equality. The others stay where they are, at a bound or not, until
one of them is found to be worth moving.
"""

from dataclasses import dataclass, replace

from flint import fmpq

from svmqp.analysis.proof.checker import ZERO, Rational
from svmqp.analysis.proof.exact import ProofError
from svmqp.analysis.proof.face import Dual, Move
from svmqp.core.monitor import checkpoint

#: Pivots allowed per constraint. From a float solution, a few in all are usual.
PIVOTS_EACH = 20
#: Values of C that the search for a budget's multiplier may try.
BUDGET_TRIALS = 120
#: The first relative step in C where the slack does not respond to it: about a float's error.
FIRST_STEP = fmpq(1, 2**40)
#: Beyond this factor on the float solution's C, the budget is taken to be out of reach.
FARTHEST = 2**400


class Endless(Exception):
    """The dual rises without limit along ``direction``."""

    def __init__(self, direction: list[Rational]) -> None:
        self.direction = direction


@dataclass(eq=False)
class Vertex:
    """Feasible multipliers, and a basis."""

    alpha: list[Rational]
    basis: list[int]


def maximise(dual: Dual, at: Vertex) -> list[Rational]:
    """Move ``at`` to the optimum, and return each constraint's gain: its slack, if positive."""
    constraints, stalled = dual.margins.constraints, False
    for _ in range(PIVOTS_EACH * len(constraints)):
        checkpoint()
        move, offsets = dual.solve(at.basis, dual.gradient(at.alpha), {})
        if _advance(dual, at, move, fmpq(1))[1] is not None:
            continue
        gradient = dual.gradient(at.alpha)
        gains = [g - c.sign * offsets[c.group] for c, g in zip(constraints, gradient, strict=True)]
        floor = dual.negligible * max(map(abs, [*gradient, *(c.target for c in constraints)]))
        floor = max([floor, *(abs(gains[k]) * len(constraints) for k in at.basis)])
        worthy = [k for k, g in enumerate(gains) if abs(g) > floor and _room(dual, at, k, g) != 0]
        if not worthy:
            return gains
        # Taking the lowest index after a step of zero is Bland's rule against cycling.
        k = worthy[0] if stalled else max(worthy, key=lambda k: abs(gains[k]))
        move, curvature = dual.follow(at.basis, {k: fmpq(1 if gains[k] > 0 else -1)})
        at.basis.append(k)
        step, _ = _advance(dual, at, move, abs(gains[k]) / curvature if curvature > 0 else None)
        stalled = step == 0
    raise ProofError("No proof was found: the search for the active set did not end.")


def _room(dual: Dual, at: Vertex, k: int, change: Rational) -> Rational | None:
    """How far a multiplier can go in the direction of ``change``. None for no limit."""
    if change < 0:
        return at.alpha[k]
    cap = dual.cap(k)
    return None if cap is None else cap - at.alpha[k]


def _advance(
    dual: Dual, at: Vertex, move: Move, step: Rational | None
) -> tuple[Rational, int | None]:
    """Take the step, or stop at the first bound, whose multiplier then leaves the basis."""
    rooms = ((k, x, _room(dual, at, k, x)) for k, x in move.items() if x)
    limits = [(room / abs(x), k) for k, x, room in rooms if room is not None]
    blocker = None
    if limits and (step is None or min(limits)[0] < step):
        step, blocker = min(limits)
        at.basis.remove(blocker)
    if step is None:
        raise Endless(dual.spread(move))
    changes = {k: step * x for k, x in move.items()}
    if dual.bits:
        changes = _shortened(dual, at, changes, blocker)
    for k, x in changes.items():
        at.alpha[k] += x
    return step, blocker


def _shortened(dual: Dual, at: Vertex, changes: Move, blocker: int | None) -> Move:
    """The changes with fewer digits, if that can be done within the constraints."""
    constraints = dual.margins.constraints
    short = {k: x if k == blocker else dual.shorten(x) for k, x in changes.items()}
    for group, excess in enumerate(dual.balances(short)):
        members = (k for k in at.basis if constraints[k].group == group)
        k = max(members, key=lambda k: abs(changes[k]))
        short[k] -= constraints[k].sign * excess
        room = _room(dual, at, k, short[k])
        if room is not None and abs(short[k]) > room:
            return changes
    return short


def priced(dual: Dual, C: Rational) -> Dual:
    """The penalised problem that a budget's multiplier C stands for."""
    constraints = [c._replace(price=C * c.price) for c in dual.margins.constraints]
    return replace(dual, margins=dual.margins._replace(constraints=constraints, budget=None))


def spend(dual: Dual, at: Vertex, C: Rational, leeway: Rational) -> None:
    """Move ``at`` to the optimum for the C whose slack is the budget, or up to ``leeway`` less.

    The slack falls piecewise linearly in C, so Newton's method ends on reaching the right piece.
    """
    budget: Rational = dual.margins.budget
    counts = [c.price for c in dual.margins.constraints]  # of the equal rows that each stands for
    start, stride = C, FIRST_STEP
    low, high = ZERO, None
    for _ in range(BUDGET_TRIALS):
        penalised = priced(dual, C)
        gains = zip(maximise(penalised, at), counts, strict=True)
        excess = sum(max(gain, ZERO) * count for gain, count in gains) - budget + leeway / 2
        if abs(excess) <= leeway / 2:
            return
        low, high = (C, high) if excess > 0 else (low, C)
        capped = {k: n for k, n in enumerate(counts) if at.alpha[k] == C * n and k not in at.basis}
        slope = penalised.follow(at.basis, capped)[1] if capped else ZERO
        new = dual.shorten(C + excess / slope) if slope > 0 else C
        if new <= low or (high is not None and new >= high):
            new = C * (1 + stride) if excess > 0 else C / (1 + stride)
            stride *= 2**10 if stride < 1 else 2 * stride
            if high is not None and not low < new < high:
                new, stride = _between(low, high), fmpq(1)
        if new > start * FARTHEST or stride > FARTHEST:
            raise ProofError(
                "Taken exactly, the budget is just outside its usable range, so there is no "
                "optimum to prove. Move it a little further inside."
            )
        at.alpha, C = [a * new / C for a in at.alpha], new
    raise ProofError("No proof was found: the search for the budget's multiplier did not end.")


def _between(low: Rational, high: Rational) -> Rational:
    """A short fraction near the middle, on a logarithmic scale if the two are far apart."""
    ratio = (high / low).floor() if low else 0
    if ratio > 4:
        return low * 2 ** (ratio.bit_length() // 2)
    unit = fmpq(1, 2 ** (4 / (high - low)).ceil().bit_length())
    return ((low + high) / (2 * unit)).floor() * unit
