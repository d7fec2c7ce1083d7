"""Read a formulation's declaration in rational numbers. Part of the checker.

A declaration with one margin for each row is this problem, with an offset c for each group::

    minimise   ½‖w‖² + Σ total[g]·c[g] + Σ price·loss(shortfall)
    shortfall = target − sign·(w·φ(x[row]) + c[group])

The loss is max(·, 0) or its square, or else (``"hard"``) no shortfall may be positive. Under a
budget the last sum leaves the objective, and may not exceed the budget.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from svmqp.analysis.proof.algebra import CONSTANT, Key, Polynomial, added, scaled, worked_out
from svmqp.analysis.proof.numbers import ProofError, Rational, Rationals
from svmqp.core.arrays import equal
from svmqp.program.syntax import Node

ZERO, ONE = fmpq(0), fmpq(1)


class Constraint(NamedTuple):
    row: int
    sign: int
    target: Rational
    #: 0 for a row without weight, which then constrains nothing.
    price: Rational
    group: int


@dataclass(frozen=True)
class Statement:
    """The problem above. There is one constraint per row, and in regression a second after them."""

    constraints: list[Constraint]
    loss: str
    #: One per offset. With none, c = 0.
    totals: list[Rational]
    budget: Rational | None
    #: The constant feature that stands for a penalised intercept, or 0.
    bias: Rational

    def cap(self, constraint: Constraint) -> Rational | None:
        """The most that a constraint's multiplier may be, or None for no limit."""
        capped = self.loss == "plain" and self.budget is None
        return constraint.price if capped or not constraint.price else None


def restate(problem: Any) -> Statement:
    """The statement of a formulation. Raises if any term of its declaration has no place there."""
    program = problem.program()
    form, written = program.form, program.written
    signed = {name: bool(form.nonneg[block.start]) for name, block in form.variables.items()}
    scalars = [name for name, block in form.variables.items() if not block.shape]
    part, *_ = form.parts  # another function would be left over
    objective, w = worked_out(written.objective), part.name
    _expect(equal(part.X, problem.X))
    _expect(objective.pop((w, 2)) == fmpq(1, 2))
    rooms = [_room(*sides) for sides in written.constraints.values()]
    margins = [room for room in rooms if (w, 1) in room]

    signs = np.concatenate([room.pop((w, 1)) for room in margins])
    _expect(set(signs) <= {1, -1})
    n = len(signs) // len(margins)
    targets, *columns = (
        np.concatenate([room.pop(key, ZERO) + np.full(n, ZERO) for room in margins])
        for key in (CONSTANT, *((name, 1) for name in scalars))
    )
    totals, bias = _offsets(dict(zip(scalars, columns, strict=True)), signed, signs, objective)
    loss, prices, budget = _losses(margins, rooms[len(margins) :], signed, objective, n)
    _expect(not objective and not any(rooms) and (loss == "plain" or not any(totals)))
    constraints = [
        Constraint(k % n, int(sign), -target, price, int(len(totals) == 2 and sign < 0))
        for k, (sign, target, price) in enumerate(zip(signs, targets, prices, strict=True))
    ]
    return Statement(constraints, loss, totals, budget, bias)


def _expect(conditions: Any) -> None:
    if not np.all(conditions):
        raise ProofError("This declaration is no problem of margins. Prove problem.program().")


def _number(terms: Polynomial, key: Key) -> Rational:
    """Take out a scalar's coefficient."""
    return terms.pop(key).item() if key in terms else ZERO


def _one_sign(column: Rationals) -> int:
    _expect(set(column) in ({1}, {-1}))
    return int(column.max())


def _room(left: Node, relation: str, right: Node) -> Polynomial:
    _expect(relation != "=")
    difference = added(worked_out(left), scaled(worked_out(right), -1))
    return scaled(difference, 1 if relation == "≥" else -1)


def _offsets(
    columns: dict[str, Rationals], signed: dict[str, bool], signs: Rationals, objective: Polynomial
) -> tuple[list[Rational], Rational]:
    """The offsets' prices, and the bias. The first scalar is ±b, and a second is ρ or ε."""
    if not columns:
        return [], ZERO
    (b, column), *others = columns.items()
    factor = _one_sign(column * signs)
    _expect([not signed[b], len(others) < 2])
    if (b, 2) in objective:
        bias_squared = 1 / (2 * objective.pop((b, 2)).item())
        bias = fmpq(bias_squared.p.isqrt(), bias_squared.q.isqrt())
        _expect(not others and bias**2 == bias_squared)
        return [], bias
    total = _number(objective, (b, 1)) * factor
    if not others:
        return [total], ZERO
    # The two offsets are b ∓ ρ, or b ± ε. The constraints ρ ≥ 0 and ε ≥ 0 can be left out:
    # ρ < 0 is worse than w = 0 with ρ = 0, and raising a negative ε to 0 costs nothing.
    ((level, column),) = others
    half = _number(objective, (level, 1)) * _one_sign(column) / 2
    _expect(half > 0 and not total)
    return [half, -half], ZERO


def _losses(
    margins: list[Polynomial],
    limits: list[Polynomial],
    signed: dict[str, bool],
    objective: Polynomial,
    n: int,
) -> tuple[str, Rationals, Rational | None]:
    """The loss, each constraint's price, and the budget. Only its slack is left of a margin."""
    kinds, prices, budget = set(), [], None
    for room in margins:
        if not room:
            kinds.add("hard")
            prices.append(np.full(n, ONE))
            continue
        (name, _), coef = room.popitem()
        _expect([signed.get(name), set(coef) <= {0, 1}])
        key: Key = (name, 2) if (name, 2) in objective else (f"Σ{name}", 1)
        if key in objective:
            _expect(coef)
            kinds.add("squared" if key[1] == 2 else "plain")
            prices.append(objective.pop(key))
        elif limits:
            limit, *_ = limits
            _expect(all(coef) and set(limit.pop((f"Σ{name}", 1), [])) == {-1})
            budget = _number(limit, CONSTANT) or None
            kinds.add("plain" if budget else "hard")
            prices.append(coef)
        else:  # slack that costs nothing switches its row off
            kinds.add("hard")
            prices.append(1 - coef)
    loss = kinds.pop()
    _expect(not kinds)
    return loss, np.concatenate(prices), budget
