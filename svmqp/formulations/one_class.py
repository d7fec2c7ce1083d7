"""The one-class machine, for outlier detection."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import checks
from svmqp.core.arrays import Floats
from svmqp.core.point import Point
from svmqp.declared import Program, minimize
from svmqp.formulations.base import Problem
from svmqp.formulations.options import count, total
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
        Such as :class:`svmqp.RBF`, or a function from two sets of rows to their Gram block.
    sample_weight : array-like, shape (n,), optional
        A weight of 2 equals the row twice.

    Examples
    --------
    >>> solution = svmqp.OneClass([[0.0], [0.1], [0.2], [0.3]], kernel=svmqp.RBF(1.0)).solve()
    >>> solution.predict([[0.15], [3.0]])
    array([ 1, -1])
    """

    X: Any
    _: KW_ONLY
    nu: float = 0.5
    kernel: Kernel = Linear()
    sample_weight: Any = None

    target_kind = "none"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(nu=checks.number(self.nu, "nu", above=0, at_most=1))

    @property
    def total(self) -> float:
        """νn: the reward for ρ, and the sum of the multipliers."""
        return self.nu * float(self.weights.sum())

    def program(self) -> Program:
        nu, n = Constant("nu", self.nu), count(self.n, self.sample_weight)
        w, xi, rho = (
            Function("w", self.kernel),
            Variable("xi", self.n, nonneg=True),
            Variable("rho"),
        )
        return minimize(
            sum_squares(w) / 2 - nu * n * rho + total(xi, self.sample_weight),
            alpha=w(self.rows) >= rho - xi,
        )

    def margin_height(self, solution: Solution) -> float:
        return solution.rho

    def unit(self, point: Point, terms: Callable[[], float]) -> float:
        size = terms()
        return abs(point.b) if abs(point.b) > VANISHING * size else size or 1.0

    def caution(self, solution: Solution) -> str:
        if abs(solution.rho) > VANISHING * solution.assessment.unit:
            return ""
        return (
            "The optimum has w = 0, so no row is an outlier. The origin of feature space lies "
            "among the rows, as it does in centred data. Use the RBF kernel."
        )

    def label(self, f: Floats) -> NDArray[Any]:
        return np.where(f < 0, -1, 1)

    def predictions(self, solution: Solution, f: Floats) -> NDArray[Any]:
        """Free support vectors lie on the boundary, and rounding must not put them outside."""
        return self.label(f + solution.boundary_tolerance)
