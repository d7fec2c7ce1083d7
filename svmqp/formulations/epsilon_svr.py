"""Support vector regression with a tube of given width."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from svmqp.core import checks
from svmqp.core.arrays import Floats
from svmqp.core.point import Claim, Point
from svmqp.core.qp import QuadraticProgram, assemble, diagonal
from svmqp.declared import Program, minimize
from svmqp.formulations.blocks import intercept_size, nonnegative, regulariser
from svmqp.formulations.options import intercept_term, slack_term
from svmqp.formulations.regressor import Regressor
from svmqp.kernels.functions import Kernel, Linear
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function
from svmqp.solution import Solution


@dataclass(frozen=True, eq=False, repr=False)
class EpsilonSVR(Regressor):
    r"""The flattest function that keeps the targets within ε, with a price on the rest.

    .. math:: \min \tfrac12\|w\|^2 + C \sum (\xi_i + \xi_i^*) \quad\text{s.t.}\quad
              -\varepsilon - \xi_i^* \le y_i - f(x_i) \le \varepsilon + \xi_i,\quad
              \xi_i, \xi_i^* \ge 0

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    y : array-like, shape (n,)
    C : float
        The price of slack.
    epsilon : float
        The tube's half-width, in the units of y.
    kernel : kernel or callable
    sample_weight : array-like, shape (n,), optional
        A weight of 2 equals the row twice. A weight of 0 leaves it in place with α = 0.
    loss : {"plain", "squared"}
        Whether slack costs C·ξ or C·ξ².
    intercept : {"free", "none", "penalised"}
        A penalised b adds ½(b / intercept_scaling)² to the objective, as in LIBLINEAR.
    intercept_scaling : float

    Examples
    --------
    >>> solution = EpsilonSVR([[0], [1], [2]], [0, 1, 2], C=10, epsilon=0.5).solve()
    >>> solution.w, solution.support
    (array([0.5]), array([0, 2]))
    """

    X: Any
    y: Any
    _: KW_ONLY
    C: float = 1.0
    epsilon: float = 0.1
    kernel: Kernel = Linear()
    sample_weight: Any = None
    loss: str = "plain"
    intercept: str = "free"
    intercept_scaling: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(epsilon=checks.number(self.epsilon, "epsilon", at_least=0))

    def program(self) -> Program:
        y, C = Constant("y", self.y), Constant("C", self.C)
        epsilon = Constant("epsilon", self.epsilon)
        w = Function("w", self.kernel)
        b, penalty = intercept_term(self.intercept, self.intercept_scaling)
        xi, above = slack_term("xi", self.n, self.sample_weight, self.loss)
        xi_star, below = slack_term("xi_star", self.n, self.sample_weight, self.loss)
        f = w(self.X) + b
        return minimize(
            sum_squares(w) / 2 + penalty + C * (above + below),
            alpha=y - f <= epsilon + xi,
            alpha_star=f - y <= epsilon + xi_star,
        )

    def primal_qp(self) -> QuadraticProgram:
        (n, d), price, squared = self.X.shape, self.cost(), self.loss == "squared"
        squares = diagonal(2 * price * squared)
        signs = {} if squared else {**nonnegative("xi", n), **nonnegative("xi_star", n)}
        return assemble(
            "primal",
            variables={"w": d, "b": intercept_size(self), "xi": n, "xi_star": n},
            quadratic={**regulariser(self), ("xi", "xi"): squares, ("xi_star", "xi_star"): squares},
            linear={} if squared else {"xi": price, "xi_star": price},
            inequalities={**self.tube(self.epsilon), **signs},
        )

    def dual_qp(self) -> QuadraticProgram:
        return assemble(
            "dual",
            variables={"alpha": self.n, "alpha_star": self.n},
            quadratic=self.paired_gram(),
            linear={"alpha": self.epsilon - self.y, "alpha_star": self.epsilon + self.y},
            inequalities=self.dual_bounds(),
            equalities=self.dual_balance(),
        )

    def targets(self) -> Floats:
        targets: Floats = (self.y - self.offset) - self.epsilon * self.sides
        return targets

    def claim(self, point: Point, f: Floats, terms: float) -> Claim:
        claim = self.tube_claim(point, f, self.epsilon, max(self.epsilon, terms))
        return replace(claim, dual_terms=claim.dual_terms - self.epsilon * point.alpha.sum())

    def scalars(self, solution: Solution) -> Mapping[str, float]:
        return {"epsilon": self.epsilon}
