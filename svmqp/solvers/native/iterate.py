"""The state that block methods share: the variables, and f on the rows last looked at."""

from dataclasses import dataclass

from svmqp.core.arrays import Floats, Ints
from svmqp.core.canonical import Canonical, Proposal
from svmqp.solvers.native.block import solve_block

#: The most variables that are chosen for a block.
LARGEST_BLOCK = 5000
#: A block or a page may be this many times its size, if it then leaves nothing out.
LEEWAY = 1.2


@dataclass(eq=False)
class Iterate:
    """``values`` is Ku as it was when each row was last refreshed, or in a block."""

    problem: Canonical
    v: Floats
    values: Floats
    rounds: int = 0

    @property
    def unit(self) -> float:
        return self.problem.resolution(self.values)

    def refresh(self, chosen: Ints) -> None:
        problem, rows = self.problem, self.problem.rows[chosen]
        self.values[rows] = problem.space.dot(problem.coef(self.v), rows)

    def violations(self, chosen: Ints) -> Floats:
        """The chosen variables' KKT violations, at the intercepts that they suggest."""
        part, x = self.problem.box.restrict(chosen, self.v), self.v[chosen]
        r = part.t - self.values[self.problem.rows[chosen]] - part.D * x
        return part.violation(x, r - part.spread(part.intercepts(x, r)))

    def optimise(self, chosen: Ints, enough: float = 0.0) -> None:
        rows = self.problem.rows[chosen]
        self.v[chosen], self.values[rows] = solve_block(
            self.problem, chosen, self.v, self.values[rows], self.unit, enough
        )
        self.rounds += 1

    def proposal(self) -> Proposal:
        return Proposal(self.v, self.values, self.rounds)
