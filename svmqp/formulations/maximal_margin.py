"""The maximal margin classifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from svmqp.core.arrays import Floats
from svmqp.core.qp import QuadraticProgram, assemble, identity
from svmqp.core.space import Space
from svmqp.declared import Program, minimize
from svmqp.formulations.blocks import balance, nonnegative
from svmqp.formulations.classifier import Classifier
from svmqp.formulations.statement import book_score, maximise
from svmqp.kernels.functions import Kernel, Linear
from svmqp.program.derivation import Derivation
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function, Variable


@dataclass(frozen=True, eq=False, repr=False)
class MaximalMargin(Classifier):
    r"""The separating hyperplane that is farthest from the nearest row.

    .. math:: \max M \quad\text{s.t.}\quad \|\beta\| = 1,\quad y_i(\beta \cdot x_i + \beta_0) \ge M

    The constraint ‖β‖ = 1 is not convex, but with w = β/M and b = β₀/M the problem is

    .. math:: \min \tfrac12\|w\|^2 \quad\text{s.t.}\quad y_i(w \cdot x_i + b) \ge 1

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    y : array-like, shape (n,)
        Any two labels. The one that sorts last is +1.
    kernel : kernel or callable

    Examples
    --------
    >>> solution = MaximalMargin([[0.0], [1.0], [5.0]], ["no", "no", "yes"]).solve()
    >>> solution.margin, solution.beta, solution.beta0, solution.support
    (2.0, array([1.]), -3.0, array([1, 2]))
    """

    X: Any
    y: Any
    _: KW_ONLY
    kernel: Kernel = Linear()

    def program(self) -> Program:
        w, b, y = Function("w", self.kernel), Variable("b"), Constant("y", self.signs)
        return minimize(sum_squares(w) / 2, alpha=y * (w(self.X) + b) >= 1)

    def statement(self) -> Derivation:
        margin = f"yᵢ({book_score(self)}) ≥ M"
        return maximise(self, "M", "‖β‖ = 1", margin)

    def primal_qp(self) -> QuadraticProgram:
        d = self.X.shape[1]
        return assemble(
            "primal",
            variables={"w": d, "b": 1},
            quadratic={("w", "w"): identity(d)},
            linear={},
            inequalities={"margin": (self.scores(), -1.0)},  # −y(w·x + b) ≤ −1
        )

    def dual_qp(self) -> QuadraticProgram:
        return assemble(
            "dual",
            variables={"alpha": self.n},
            quadratic={("alpha", "alpha"): self.signed_gram()},
            linear={"alpha": -1.0},
            inequalities=nonnegative("alpha", self.n),
            equalities=balance(self, {"alpha": self.signs}),  # Σ yα = 0
        )

    def cost(self, level: float = 0.0) -> Floats:
        return np.full(self.n, np.inf)

    def precheck(self, space: Space) -> None:
        self.require_distinct_classes(space)

    @property
    def may_have_no_optimum(self) -> bool:
        return True
