"""The one-class machine, for outlier detection."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from svmqp.core import checks
from svmqp.core.arrays import Floats
from svmqp.core.point import Claim, Point
from svmqp.core.qp import QuadraticProgram, assemble, identity
from svmqp.declared import Program, minimize
from svmqp.formulations.base import Problem
from svmqp.formulations.blocks import bounded, column, gram, nonnegative, row
from svmqp.formulations.options import slack_term
from svmqp.kernels.functions import Kernel, Linear
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function, Variable
from svmqp.solution import Solution

#: Where the origin lies among the rows, w = 0. A ρ below this share of its terms is that 0, and
#: the terms' size then serves as the unit.
VANISHING = 1e-13


@dataclass(frozen=True, eq=False, repr=False)
class OneClass(Problem):
    r"""The hyperplane that cuts most rows off from the origin of feature space by the most.

    .. math:: \min \tfrac12\|w\|^2 - \nu n \rho + \sum \xi_i \quad\text{s.t.}\quad
              w \cdot \phi(x_i) \ge \rho - \xi_i,\quad \xi_i \ge 0

    f = w·φ(x) + b with b = −ρ, and outliers have f < 0. This is LIBSVM's scale, with 0 ≤ α ≤ 1
    and Σα = νn. With weights, n is their sum.

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    nu : float
        In (0, 1]. At most this share of rows are outliers, and at least this share are
        support vectors.
    kernel : kernel or callable
    sample_weight : array-like, shape (n,), optional

    Examples
    --------
    >>> from svmqp import RBF
    >>> solution = OneClass([[0.0], [0.1], [0.2], [0.3]], kernel=RBF(1.0)).solve()
    >>> solution.predict([[0.15], [3.0]])
    array([ 1, -1])
    """

    X: Any
    _: KW_ONLY
    nu: float = 0.5
    kernel: Kernel = Linear()
    sample_weight: Any = None

    balanced: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(nu=checks.number(self.nu, "nu", above=0, at_most=1), sides=np.ones((1, self.n)))

    @property
    def total(self) -> float:
        """νn: the reward for ρ, and the sum of the multipliers."""
        return self.nu * float(self.weights.sum())

    def program(self) -> Program:
        nu, n = Constant("nu", self.nu), Constant("n", self.weights.sum())
        w = Function("w", self.kernel)
        xi, loss = slack_term("xi", self.n, self.sample_weight)
        rho = Variable("rho")
        return minimize(sum_squares(w) / 2 - nu * n * rho + loss, alpha=w(self.X) >= rho - xi)

    def primal_qp(self) -> QuadraticProgram:
        n, d = self.X.shape
        margin = {"w": -self.X, "xi": -identity(n), "rho": column(np.ones(n))}
        return assemble(
            "primal",
            variables={"w": d, "xi": n, "rho": 1},
            quadratic={("w", "w"): identity(d)},
            linear={"xi": self.cost(), "rho": -self.total},
            inequalities={"margin": (margin, 0.0), **nonnegative("xi", n)},  # −w·x − ξ + ρ ≤ 0
        )

    def dual_qp(self) -> QuadraticProgram:
        K, means = gram(self)
        return assemble(
            "dual",
            variables={"alpha": self.n},
            quadratic={("alpha", "alpha"): K},
            # Zero, unless K had to be centred; this puts back what that took from the objective.
            linear={"alpha": self.total * (means - means[self.weights > 0].mean())},
            inequalities=bounded("alpha", self.cost()),
            equalities={"balance": ({"alpha": row(np.ones(self.n))}, self.total)},  # Σα = νn
        )

    def cost(self, level: float = 0.0) -> Floats:
        return self.weights

    def targets(self) -> Floats:
        return np.zeros(self.sides.shape)

    def totals(self) -> list[float]:
        return [self.total]

    def claim(self, point: Point, f: Floats, terms: float) -> Claim:
        alpha = point.alpha[0]
        return Claim(
            shortfall=-f[None],
            cost=self.cost(),
            unit=abs(point.b) if abs(point.b) > VANISHING * terms else terms or 1.0,
            dual_terms=0.0,
            primal_terms=self.total * point.b,
            balances={"balance": float(alpha.sum()) - self.total},
        )

    def label(self, f: Floats) -> NDArray[Any]:
        return np.where(f < 0, -1, 1)

    def predictions(self, solution: Solution, f: Floats) -> NDArray[Any]:
        """Free support vectors lie on the boundary, and rounding must not put them outside."""
        return self.label(f + solution.boundary_tolerance)

    def scalars(self, solution: Solution) -> Mapping[str, float]:
        return {"rho": -solution.b}

    def margin_height(self, solution: Solution) -> float:
        return -solution.b
