"""Support vector regression that finds its own tube."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import Floats
from svmqp.core.canonical import middle
from svmqp.core.point import Claim, Point
from svmqp.core.qp import QuadraticProgram, assemble, identity
from svmqp.core.space import Space
from svmqp.declared import Program, minimize
from svmqp.formulations.blocks import column, nonnegative, row
from svmqp.formulations.epsilon_svr import EpsilonSVR
from svmqp.formulations.options import slack_term
from svmqp.formulations.regressor import Regressor
from svmqp.formulations.solving import Outcome
from svmqp.kernels.functions import Kernel, Linear
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function, Variable
from svmqp.solution import Solution
from svmqp.solvers.exact import Step


@dataclass(frozen=True, eq=False, repr=False)
class NuRegression(Regressor):
    r"""Regression in which the tube's half-width ε is an unknown with a price.

    .. math:: \min \tfrac12\|w\|^2 + C\Big(\nu n \varepsilon + \sum (\xi_i + \xi_i^*)\Big)
              \quad\text{s.t.}\quad -\varepsilon - \xi_i^* \le y_i - f(x_i) \le \varepsilon + \xi_i,
              \quad \xi_i, \xi_i^*, \varepsilon \ge 0

    This is LIBSVM's scale. With weights, n is their sum.

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    y : array-like, shape (n,)
    C : float
    nu : float
        In (0, 1]. If ε > 0, at most this share of rows is outside the tube, and at least this
        share are support vectors.
    kernel : kernel or callable
    sample_weight : array-like, shape (n,), optional

    Examples
    --------
    >>> round(NuRegression([[0], [1], [2]], [0, 1, 0], C=10, nu=0.2).solve().epsilon, 9)
    0.5
    """

    X: Any
    y: Any
    _: KW_ONLY
    C: float = 1.0
    nu: float = 0.5
    kernel: Kernel = Linear()
    sample_weight: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(nu=checks.number(self.nu, "nu", above=0, at_most=1))

    @property
    def total(self) -> float:
        """Cνn: the price of ε, and the most that the multipliers add up to."""
        return self.C * self.nu * float(self.weights.sum())

    def program(self) -> Program:
        y, C = Constant("y", self.y), Constant("C", self.C)
        nu, n = Constant("nu", self.nu), Constant("n", self.weights.sum())
        w, b = Function("w", self.kernel), Variable("b")
        xi, above = slack_term("xi", self.n, self.sample_weight)
        xi_star, below = slack_term("xi_star", self.n, self.sample_weight)
        f, epsilon = w(self.X) + b, Variable("epsilon", nonneg=True)
        return minimize(
            sum_squares(w) / 2 + C * (nu * n * epsilon + above + below),
            alpha=y - f <= epsilon + xi,
            alpha_star=f - y <= epsilon + xi_star,
        )

    def primal_qp(self) -> QuadraticProgram:
        n, d = self.X.shape
        return assemble(
            "primal",
            variables={"w": d, "b": 1, "xi": n, "xi_star": n, "epsilon": 1},
            quadratic={("w", "w"): identity(d)},
            linear={"xi": self.cost(), "xi_star": self.cost(), "epsilon": self.total},
            inequalities={
                **self.tube(0.0, epsilon=column(-np.ones(n))),
                **nonnegative("xi", n),
                **nonnegative("xi_star", n),
                **nonnegative("epsilon", 1),
            },
        )

    def dual_qp(self) -> QuadraticProgram:
        ones = row(np.ones(self.n))
        return assemble(
            "dual",
            variables={"alpha": self.n, "alpha_star": self.n},
            quadratic=self.paired_gram(),
            linear={"alpha": -self.y, "alpha_star": self.y},
            inequalities={
                **self.dual_bounds(),
                "nu": ({"alpha": ones, "alpha_star": ones}, self.total),  # Σ(α + α*) ≤ Cνn
            },
            equalities=self.dual_balance(),
        )

    def targets(self) -> Floats:
        return np.broadcast_to(self.y - self.offset, self.sides.shape)

    def totals(self) -> list[float]:
        """Σα = Σα* = Cνn/2. Their multipliers are b + ε and b − ε."""
        return [self.total / 2, -self.total / 2]

    def to_variables(self, alpha: Floats) -> Floats:
        # Where ε = 0 the multipliers may add up to less. Raising α and α* together changes no f.
        short = self.total - alpha.sum()
        room = np.maximum(self.cost() - alpha.max(axis=0), 0.0)
        if short > 1e-9 * self.total and room.any():
            alpha = alpha + room * min(short / 2 / room.sum(), 1.0)
        return super().to_variables(alpha)

    def optimise(self, space: Space, step: Step, start: Floats | None, level: float) -> Outcome:
        optimum = step(self.canonical(space), start)
        above, below = optimum.v.reshape(2, -1)
        if not ((above > 0) & (below < 0)).any():
            upper, lower = (middle(*ends) for ends in optimum.intervals)
            return self.outcome(optimum, max((upper - lower) / 2, 0.0))
        # A row on both edges means ε = 0. Its α − α* cancels, so solve for that directly.
        problem = EpsilonSVR(
            self.X, self.y, C=self.C, epsilon=0, kernel=self.kernel, sample_weight=self.weights
        ).canonical(space)
        return self.outcome(step(problem, problem.netted(optimum.v)))

    def claim(self, point: Point, f: Floats, terms: float) -> Claim:
        claim = self.tube_claim(point, f, point.level, terms)
        excess = float(point.alpha.sum()) - self.total  # only at ε = 0 may they add up to less
        balances = {**claim.balances, "nu": excess if point.level else max(excess, 0.0)}
        return replace(claim, primal_terms=self.total * point.level, balances=balances)

    def scalars(self, solution: Solution) -> Mapping[str, float]:
        return {"epsilon": solution.point.level}
