"""The soft-margin problem, which ``PenalizedPrimal`` and ``KernelDual`` state from two sides."""

import math

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import Floats
from svmqp.core.qp import QuadraticProgram, assemble, diagonal
from svmqp.core.space import Space
from svmqp.declared import Program, minimize
from svmqp.formulations import blocks
from svmqp.formulations.classifier import Classifier
from svmqp.formulations.options import intercept_term, priced, slack_term
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function


class SoftMargin(Classifier):
    """Base of the two formulations in which slack has the price C."""

    C: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(C=checks.number(self.C, "C", above=0, infinite=True))

    def program(self) -> Program:
        w, y = Function("w", self.kernel), Constant("y", self.signs)
        b, penalty = intercept_term(self.intercept, self.intercept_scaling)
        xi, loss = priced(
            self.C, *slack_term("xi", self.n, self.sample_weight, self.loss), self.weights
        )
        return minimize(sum_squares(w) / 2 + penalty + loss, alpha=y * (w(self.X) + b) >= 1 - xi)

    def primal_qp(self) -> QuadraticProgram:
        cost, squared = self.cost(), self.loss == "squared"
        price = cost[np.isfinite(cost)]  # with C = ∞, rows have no slack
        return assemble(
            "primal",
            variables={"w": self.X.shape[1], "b": blocks.intercept_size(self), "xi": len(price)},
            quadratic={**blocks.regulariser(self), ("xi", "xi"): diagonal(2 * price * squared)},
            linear={} if squared else {"xi": price},
            inequalities={
                # −y(w·x + b) − ξ ≤ −1
                "margin": ({**self.scores(), "xi": -blocks.slack_columns(cost)}, -1.0),
                **({} if squared else blocks.nonnegative("xi", len(price))),
            },
        )

    def dual_qp(self) -> QuadraticProgram:
        return assemble(
            "dual",
            variables={"alpha": self.n},
            quadratic={("alpha", "alpha"): self.signed_gram() + blocks.softening(self)},
            linear={"alpha": -1.0},
            inequalities=blocks.bounded("alpha", blocks.caps(self)),  # 0 ≤ α ≤ C
            equalities=blocks.balance(self, {"alpha": self.signs}),  # Σ yα = 0
        )

    def cost(self, level: float = 0.0) -> Floats:
        return np.where(self.weights > 0, self.C, 0.0) * self.weights

    def precheck(self, space: Space) -> None:
        if self.C == math.inf:
            self.require_distinct_classes(space)

    @property
    def may_have_no_optimum(self) -> bool:
        return self.C == math.inf
