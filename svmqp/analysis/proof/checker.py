"""What follows from a problem and one multiplier per constraint. The heart of the checker.

Let u be the sum of sign·α on each row, and w = Σ uᵢφ(xᵢ).

1. If α is feasible, its dual objective is at most the optimum (weak duality).
2. w with any offsets, if feasible, has a primal objective that is at least the optimum.
3. The Lagrangian is ½‖· − w‖² plus the dual objective, so ½‖w* − w‖² is at most the gap.
4. Given w*, each offset minimises a convex function of one variable. The ends of its optimal
   interval move by no more than the values w·φ(x) do.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import inf
from typing import Any

from flint import fmpq, fmpz

from svmqp.analysis.proof.gram import Gram
from svmqp.analysis.proof.numbers import Rational, require
from svmqp.analysis.proof.statement import Statement
from svmqp.kernels.functions import RBF, Linear

ZERO = fmpq(0)
#: Square roots, and bounds that are not exact, are rounded outward in about this bit of the error.
SPARE_BITS = 16


def coefficients(statement: Statement, gram: Gram, alpha: Sequence[Rational]) -> list[Rational]:
    """u, with equal rows gathered on the first of them."""
    u = [ZERO] * gram.n
    for constraint, a in zip(statement.constraints, alpha, strict=True):
        u[gram.first[constraint.row]] += constraint.sign * a
    return u


def require_feasible(statement: Statement, alpha: Sequence[Rational]) -> None:
    require(len(alpha) == len(statement.constraints), "it needs one multiplier per constraint")
    pairs = list(zip(statement.constraints, alpha, strict=True))
    for constraint, a in pairs:
        cap = statement.cap(constraint)
        require(a >= 0 and (cap is None or a <= cap), f"α is out of bounds at row {constraint.row}")
    for group, total in enumerate(statement.totals):
        balance = sum(c.sign * a for c, a in pairs if c.group == group)
        require(balance == total, "the multipliers do not meet the dual's equality")


def require_inseparable(statement: Statement, gram: Gram, weights: Sequence[Rational]) -> None:
    """If Σ weight·y·φ(x) = 0, then Σ weight·y·f(x) = 0 for every f, and some y·f(x) ≤ 0."""
    require(statement.loss == "hard", "the problem allows slack")
    require_feasible(statement, weights)
    require(sum(weights) == 2, "the weights do not add up to 2")
    u = coefficients(statement, gram, weights)
    require(_evaluate(gram, u)[2] == 0, "the classes' weighted means differ")


def conclude(statement: Statement, gram: Gram, alpha: Sequence[Rational]) -> dict[str, Any]:
    """Every claim of a :class:`Proof`, by name. Raises if α proves nothing."""
    require_feasible(statement, alpha)
    constraints, u = statement.constraints, coefficients(statement, gram, alpha)
    values, noise, norm_squared = _evaluate(gram, u)
    intervals = [_optimal_offsets(statement, values, g) for g in range(len(statement.totals))]
    offsets = [_mean([end for end in ends if end is not None]) for ends in intervals] or [ZERO]
    shortfalls = [c.target - c.sign * (values[c.row] + offsets[c.group]) for c in constraints]

    # Step 1. Under a budget, the least C that α allows is the best.
    pairs = [(c, a) for c, a in zip(constraints, alpha, strict=True) if a]
    lower = sum(c.target * a for c, a in pairs) - norm_squared / 2
    if statement.loss == "squared":
        lower -= sum(a * a / (4 * c.price) for c, a in pairs)
    if statement.budget is not None:
        lower -= max(alpha) * statement.budget
        # Then w* ≠ 0, and no b leaves any budget unspent, or a shorter w would do.
        require(lower > 0, "the margin may be unbounded")

    # Step 2.
    if statement.budget is not None:
        upper = _within_budget(statement, gram, shortfalls, noise, norm_squared)
    else:
        power = 2 if statement.loss == "squared" else 1
        slacks = zip(constraints, (max(s + noise, ZERO) for s in shortfalls), strict=True)
        loss = sum(c.price * slack**power for c, slack in slacks)
        require(statement.loss != "hard" or loss == 0, "a row is inside the hard margin")
        upper = norm_squared / 2 + loss + sum(map(fmpq.__mul__, statement.totals, offsets))

    # Steps 3 and 4.
    w_error = root(2 * (upper - lower))
    drift = noise + w_error * root(gram.reach_squared)
    if intervals:
        b, b_error, f_error = _mean(offsets), _offset_error(gram, noise, w_error), 2 * drift
        ends = [None if None in side else _mean(side) for side in zip(*intervals, strict=True)]
    else:
        b, b_error, f_error = ZERO, statement.bias * w_error, drift
        ends = [statement.bias**2 * sum(u)] * 2
    worst = {row: max(shortfalls[row :: gram.n]) for row in sorted(gram.covered)}
    linear = type(gram.kernel) is Linear
    return {
        "objective": around((lower + upper) / 2, (upper - lower) / 2),
        "w": tuple(around(x, w_error) for x in gram.normal(u)) if linear else None,
        "w_error": fraction(w_error),
        "b_interval": (_end(ends[0], b_error, -inf), _end(ends[1], b_error, inf)),
        "decision": tuple(
            around(value + b, f_error) if row in worst else None for row, value in enumerate(values)
        ),
        "violating": tuple(row for row, s in worst.items() if s > f_error),
        "on_margin": tuple(row for row, s in worst.items() if s == 0 == f_error),
        "satisfied": tuple(row for row, s in worst.items() if s < -f_error),
    }


def _evaluate(gram: Gram, u: Sequence[Rational]) -> tuple[list[Rational], Rational, Rational]:
    """w·φ(x) on each row, a bound on the error in those values, and an upper bound on ‖w‖²."""
    values, size = gram.times(u), sum(map(abs, u))
    noise = gram.error * size
    return values, noise, sum(map(fmpq.__mul__, u, values)) + noise * size


def _optimal_offsets(statement: Statement, values: Sequence[Rational], group: int) -> list[Any]:
    """The lowest and the highest optimal offset, given w. None where there is no end."""
    members = [c for c in statement.constraints if c.price and c.group == group]
    kinks = [(c.sign * c.target - values[c.row], c.sign, c.price) for c in members]
    mirrored = [(-kink, -sign, price) for kink, sign, price in kinks]
    lowest = _lowest(statement.loss, statement.totals[group], kinks)
    highest = _lowest(statement.loss, -statement.totals[group], mirrored)
    return [lowest, None if highest is None else -highest]


def _lowest(loss: str, total: Rational, kinks: list[tuple[Rational, int, Rational]]) -> Any:
    """The least c that minimises total·c + Σ price·loss(sign·(kink − c))."""
    falling = [(kink, price) for kink, sign, price in kinks if sign > 0]
    if loss == "hard":
        return max(kink for kink, _ in falling)
    if loss == "plain":
        slope = total - sum(price for _, price in falling)
        if slope >= 0:
            return None
        for kink, _, price in sorted(kinks):
            slope += price
            if slope >= 0:
                return kink
    else:  # total is 0, and between two kinks half the slope is rate·c − pull
        rate, pull = sum(p for _, p in falling), sum(p * kink for kink, p in falling)
        for kink, sign, price in sorted(kinks):
            if rate * kink >= pull:
                return pull / rate
            rate, pull = rate - sign * price, pull - sign * price * kink
    raise AssertionError("feasible multipliers bound the objective below")


def _offset_error(gram: Gram, noise: Rational, w_error: Rational) -> Rational | None:
    """How far the values w·φ(x), and so the offsets, may be from the optimum's. None if unknown.

    Unlike f, they feel a shift that is common to all rows, which ``reach_squared`` may not bound.
    """
    radius_squared = gram.radius_squared() if w_error else ZERO
    return None if radius_squared is None else noise + w_error * root(radius_squared)


def _end(end: Rational | None, error: Rational | None, endless: float) -> tuple[Any, Any]:
    """Bounds on one end of b's interval."""
    if end is None:
        return endless, endless
    return (-inf, inf) if error is None else around(end, error)


def contested(statement: Statement, gram: Gram) -> set[int]:
    """Under the Gaussian kernel, the rows that appear with both labels."""
    rows = [{gram.first[c.row] for c in statement.constraints if c.sign == s} for s in (1, -1)]
    return rows[0] & rows[1] if type(gram.kernel) is RBF else set()


def _within_budget(
    statement: Statement, gram: Gram, shortfalls: list[Rational], noise: Rational, square: Rational
) -> Rational:
    """An upper bound on ½‖w′‖², for a w′ near w that keeps within the budget.

    A row with both labels may leave no room for error. But if K exceeds σI on m such rows, a
    change in w of length noise·√(m/σ) gives them exactly the values that were computed.
    """
    pinned, change = contested(statement, gram), ZERO
    if pinned:
        least = 2 ** (3 * gram.bits // 4)
        require(gram.exceeds(pinned, least), "rows with both labels are too close together")
        change = noise * root(len(pinned) * fmpq(gram.denominator, least))
    error = noise + change * root(gram.reach_squared)
    errors = (ZERO if gram.first[c.row] in pinned else error for c in statement.constraints)
    spent: Rational = sum(max(s + e, ZERO) for s, e in zip(shortfalls, errors, strict=True))
    require(spent <= statement.budget, "the slack exceeds the budget")
    return square / 2 + change * root(square) + change**2 / 2


def _mean(values: Sequence[Rational]) -> Rational:
    return sum(values) / len(values)


def _grid(x: Rational) -> Rational:
    """A power of two that is ``SPARE_BITS`` below x."""
    return fmpq(2) ** (x.p.bit_length() - x.q.bit_length() - SPARE_BITS)


def root(x: Rational) -> Rational:
    """A number that is at least √x, and is 0 if x is."""
    unit = fmpq(2) ** ((x.p.bit_length() - x.q.bit_length()) // 2 - SPARE_BITS)
    return (fmpz.isqrt((x / unit**2).ceil()) + 1) * unit if x else ZERO


def around(x: Rational, error: Rational) -> tuple[Fraction, Fraction]:
    """x ∓ error, rounded outward to keep the fractions short."""
    if not error:
        return (fraction(x),) * 2
    unit = _grid(error)
    low, high = ((x - error) / unit).floor(), ((x + error) / unit).ceil()
    return fraction(low * unit), fraction(high * unit)


def fraction(x: Rational) -> Fraction:
    return Fraction(int(x.p), int(x.q))
