"""The linear equations that hold the basic constraints on the margin. Part of the finder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from flint import arb_mat, fmpq, fmpq_mat, nmod_mat

from svmqp.analysis.proof.checker import GUARD_BITS, ZERO, Gram, Margins, Rational
from svmqp.analysis.proof.exact import ProofError
from svmqp.core.extended import flint_precision

#: Columns that are independent modulo a prime are independent.
PRIME = 2**61 - 1

#: A change in some of the multipliers, by their positions.
Move = dict[int, Rational]


def cap(margins: Margins, price: Rational) -> Rational | None:
    """The most that a multiplier may be, or None for no limit."""
    return price if (margins.loss == "plain" and margins.budget is None) or not price else None


@dataclass(frozen=True)
class Dual:
    """A dual problem, and the arithmetic in which to solve it."""

    #: Its rows are the distinct ones that ``gram`` has.
    margins: Margins
    gram: Gram
    #: The precision of linear solves, or 0 for exact ones.
    bits: int

    @property
    def negligible(self) -> Rational:
        """The relative size below which a computed number may be rounding."""
        return fmpq(1, 2 ** (3 * self.bits // 4)) if self.bits else ZERO

    def cap(self, k: int) -> Rational | None:
        return cap(self.margins, self.margins.constraints[k].price)

    def curvature(self, move: Sequence[Rational]) -> list[Rational]:
        """The Hessian of the negated dual, times a full vector."""
        pairs, u = list(zip(self.margins.constraints, move, strict=True)), [ZERO] * self.gram.n
        for c, x in pairs:
            u[c.row] += c.sign * x
        values = self.gram.times(u)
        if self.margins.bias_squared:
            b = self.margins.bias_squared * sum(u)
            values = [value + b for value in values]
        return [c.sign * values[c.row] + self._softening(c.price) * x for c, x in pairs]

    def gradient(self, alpha: Sequence[Rational]) -> list[Rational]:
        pairs = zip(self.margins.constraints, self.curvature(alpha), strict=True)
        return [c.target - x for c, x in pairs]

    def _softening(self, price: Rational) -> Rational:
        return 1 / (2 * price) if self.margins.loss == "squared" and price else ZERO

    def _matrix(self, basis: Sequence[int]) -> Any:
        """The Hessian on the basis, after one row and one column for each equality."""
        members = [self.margins.constraints[k] for k in basis]
        groups, gram = range(len(self.margins.totals)), self.gram
        border = [[c.sign * (c.group == g) for c in members] for g in groups]
        rows = [[0] * len(groups) + row for row in border]
        for i, (c, line) in enumerate(
            zip(members, gram.block([c.row for c in members]), strict=True)
        ):
            entries = [fmpq(x, gram.denominator) + self.margins.bias_squared for x in line]
            entries = [x if c.sign == d.sign else -x for x, d in zip(entries, members, strict=True)]
            entries[i] += self._softening(c.price)
            rows.append([row[i] for row in border] + entries)
        return fmpq_mat(rows)

    def independent(self, candidates: list[int]) -> list[int]:
        """As many of the candidates as leave the equations nonsingular, the first for choice."""
        if self.margins.loss == "squared" or not candidates:
            return candidates
        echelon, rank = nmod_mat(self._matrix(candidates).numer_denom()[0], PRIME).rref()
        pivots = [next(j for j, x in enumerate(row) if x) for row in echelon.tolist()[:rank]]
        groups = len(self.margins.totals)
        return [candidates[j - groups] for j in pivots[groups:]]

    def solve(self, basis: list[int], forces: Sequence[Rational], given: Move) -> tuple[Move, Any]:
        """Extend a move over the basis so that the equalities and the forces there balance.

        Returns the whole move, and the offsets.
        """
        groups = len(self.margins.totals)
        right = [-x for x in self.balances(given)] + [forces[k] for k in basis]
        if not right:
            return given, [ZERO]
        matrix, column = self._matrix(basis), fmpq_mat(len(right), 1, right)
        try:
            answer = self._nearly(matrix, column) if self.bits else matrix.solve(column).entries()
        except ZeroDivisionError:
            raise ProofError("No proof was found: the equations became singular.") from None
        move = dict(zip(basis, answer[groups:], strict=True))
        if self.bits:
            floor = self.negligible * max(map(abs, [*move.values(), *given.values()]))
            move = {k: x if abs(x) > floor else ZERO for k, x in move.items()}
            for group, excess in enumerate(self.balances(move | given)):
                members = (k for k in basis if self.margins.constraints[k].group == group)
                k = max(members, key=lambda k: abs(move[k]))
                move[k] -= self.margins.constraints[k].sign * excess
        return move | given, answer[:groups] or [ZERO]

    def follow(self, basis: list[int], given: Move) -> tuple[Move, Rational]:
        """Extend a move so that the basis stays on the margin. Also the curvature along it."""
        forces = [-x for x in self.curvature(self.spread(given))]
        move, _ = self.solve(basis, forces, given)
        bent = self.curvature(self.spread(move))
        return move, sum(x * bent[k] for k, x in move.items())

    def spread(self, move: Move) -> list[Rational]:
        return [move.get(k, ZERO) for k in range(len(self.margins.constraints))]

    def balances(self, move: Move) -> list[Rational]:
        """What a move adds to the left side of each equality."""
        pairs = [(self.margins.constraints[k], x) for k, x in move.items()]
        groups = range(len(self.margins.totals))
        return [sum((c.sign * x for c, x in pairs if c.group == g), ZERO) for g in groups]

    def _nearly(self, matrix: Any, column: Any) -> list[Rational]:
        with flint_precision(self.bits + GUARD_BITS):
            answer = arb_mat(matrix).solve(arb_mat(column), algorithm="approx")
            return [x.mid().fmpq() for x in answer.entries()]

    def shorten(self, x: Rational) -> Rational:
        """x rounded towards zero, if the arithmetic is not exact."""
        if not self.bits or not x:
            return x
        unit = fmpq(2) ** (x.p.bit_length() - x.q.bit_length() - self.bits)
        return (x / unit).trunc() * unit
