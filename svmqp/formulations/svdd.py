"""Support vector data description: the smallest ball that holds most rows."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import checks
from svmqp.core.arrays import (
    EPS,
    Floats,
    typical,
)
from svmqp.core.duplicates import duplicate_groups
from svmqp.core.errors import NotCertifiedError
from svmqp.declared import Program, minimize
from svmqp.formulations.ball import Ball, squared_lengths
from svmqp.formulations.general import GeneralProblem
from svmqp.formulations.options import count, total
from svmqp.kernels.functions import Kernel, Linear, Precomputed
from svmqp.kernels.tiling import Tiling
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function, Variable


@dataclass(frozen=True, eq=False, repr=False)
class SVDD(GeneralProblem):
    r"""The smallest ball in feature space, with a price on the rows outside it.

    .. math:: \min R^2 + \frac{1}{\nu n} \sum \xi_i \quad\text{s.t.}\quad
              \|\phi(x_i) - w\|^2 \le R^2 + \xi_i,\quad \xi_i \ge 0

    It is declared in ``theta`` = R² − ‖w‖², which makes the constraints linear. The multipliers add
    up to 1. With a Gaussian kernel the outliers are those of :class:`OneClass`.

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    nu : float
        In (0, 1]. At most this share of rows are outside, and at least this share are support
        vectors. From 1/n down, the ball holds every row.
    kernel : kernel or callable
        Such as :class:`svmqp.RBF`, or a function from two sets of rows to their Gram block.
    sample_weight : array-like, shape (n,), optional
        A weight of 2 equals the row twice.

    Examples
    --------
    >>> import svmqp
    >>> ball = svmqp.SVDD([[0, 0], [6, 8], [3, 3]], nu=0.1).solve()
    >>> ball.centre.round(9), round(ball.radius, 9)
    (array([3., 4.]), 5.0)
    """

    X: Any
    _: KW_ONLY
    nu: float = 0.5
    kernel: Kernel = Linear()
    sample_weight: Any = None

    intercept = "none"
    solution_type = Ball
    target_kind = "none"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(nu=checks.number(self.nu, "nu", above=0, at_most=1))

    @property
    def movable(self) -> bool:
        return True

    def program(self) -> Program:
        kappa = Constant("kappa", squared_lengths(self.kernel, self.moved.X))
        nu, n = Constant("nu", self.nu), count(self.n, self.sample_weight)
        w, theta = Function("w", self.kernel), Variable("theta")
        xi = Variable("xi", self.n, nonneg=True)
        return minimize(
            sum_squares(w) + theta + total(xi, self.sample_weight) / (nu * n),
            alpha=kappa - 2 * w(self.moved) <= theta + xi,
        )

    def label(self, f: Floats) -> NDArray[Any]:
        return np.where(f < 0, -1, 1)

    def answer_shapes(self) -> dict[str, tuple[int, ...]]:
        return super().answer_shapes() | {"alpha": (self.n,), "radius": ()}

    def by_name(self, answer: Mapping[str, Any]) -> dict[str, Any]:
        named = super().by_name(answer)
        if "w" in named and type(self.kernel) is Linear:
            named["w"] = named["w"] - self.origin
        if "radius" in named and named.keys() & {"w", "alpha"}:
            radius, w = named.pop("radius"), named.get("w")
            square = self.centre_squared(named["alpha"]) if w is None else w @ w
            named["theta"] = radius * abs(radius) - square
        return named

    def multipliers(self, dual_coef: Floats) -> Floats:
        return dual_coef

    def centre_squared(self, alpha: Floats) -> float:
        """αᵀKα."""
        support = np.flatnonzero(alpha)
        X, alpha = self.moved.X[support], alpha[support]
        if type(self.kernel) is Precomputed:
            return float(alpha @ X[:, support] @ alpha)
        return float(alpha @ Tiling(self.kernel).apply(X, alpha, X))

    def require_resolved(self, objective: float, tol: float) -> None:
        """Squared distances are differences of k(x, x), which is all that the certificate sees."""
        rounding = EPS * typical(self.declared.form.t[self.weights > 0])
        if rounding <= tol * objective:
            return
        used = self.X[self.weights > 0]
        if used.ndim == 1 or duplicate_groups(used).any():  # equal rows do have a radius of 0
            cause = (
                f"rounding errors of {rounding:.0e} in k(x, x) blur a ball of R² ≈ {objective:.0e}"
            )
            raise NotCertifiedError.because(
                cause, "Centre the rows, or choose a larger gamma or tol"
            )
