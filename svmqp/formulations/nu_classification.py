"""The classifier whose parameter is a share of the rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from svmqp.analysis.budget import SlackCurve
from svmqp.core import checks
from svmqp.core.arrays import EPS, Floats, typical
from svmqp.core.canonical import Canonical
from svmqp.core.errors import InputError
from svmqp.core.point import Point
from svmqp.core.space import Space
from svmqp.declared import Program, minimize
from svmqp.formulations.classifier import Classifier
from svmqp.formulations.kernel_dual import KernelDual
from svmqp.formulations.options import count, total
from svmqp.kernels.functions import Kernel, Linear
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function, Variable
from svmqp.solution import Solution
from svmqp.solvers.exact import Step
from svmqp.solvers.normal_equations import Stalled
from svmqp.solvers.reduction import Outcome

#: A ρ below this share of the terms of f may be 0, and then ν is checked against its range.
VANISHING = 1e-11
#: How far from a ν that fails to the largest one, each value lies that is tried in its place.
STRIDES = (0.25, 0.6, 1.0)
#: On more rows the nearest is not tried. It is the slowest to solve, and would delay the refusal.
FEW_ROWS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class NuClassification(Classifier):
    r"""Classification in which the margin's height ρ is an unknown with a reward.

    .. math:: \min \tfrac12\|w\|^2 - \nu n \rho + \sum \xi_i \quad\text{s.t.}\quad
              y_i f(x_i) \ge \rho - \xi_i,\quad \xi_i, \rho \ge 0

    So 0 ≤ α ≤ 1 and Σα = νn; with weights, n is their sum. f/ρ is the optimum of ``KernelDual``
    with C = 1/ρ, and is what LIBSVM and scikit-learn report.

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    y : array-like, shape (n,)
        Any two labels. The one that sorts last is +1.
    nu : float
        At most this share of rows is inside the margin, and at least this share are support
        vectors. It must exceed the least mean hinge loss, and be at most twice the smaller
        class's share. Otherwise ``solve`` raises an :class:`InputError` whose ``usable``
        attribute is that range, or None if it is empty. Its lower end is NaN if rounding hides it.
    kernel : kernel or callable
        Such as :class:`svmqp.RBF`, or a function from two sets of rows to their Gram block.
    sample_weight : array-like, shape (n,), optional
        A weight of 2 equals the row twice.

    Examples
    --------
    >>> solution = svmqp.NuClassification([[-2], [-1], [1], [2]], [0, 0, 1, 1], nu=0.25).solve()
    >>> solution.alpha, solution.rho
    (array([0. , 0.5, 0.5, 0. ]), 1.0)
    """

    X: Any
    y: Any
    _: KW_ONLY
    nu: float = 0.5
    kernel: Kernel = Linear()
    sample_weight: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(nu=checks.number(self.nu, "nu", above=0, at_most=1))

    @property
    def total(self) -> float:
        """νn: the reward for ρ, and the sum of the multipliers."""
        return self.nu * float(self.weights.sum())

    def program(self) -> Program:
        y, nu, n = (
            Constant("y", self.signs),
            Constant("nu", self.nu),
            count(self.n, self.sample_weight),
        )
        w, b = Function("w", self.kernel), Variable("b")
        xi, rho = Variable("xi", self.n, nonneg=True), Variable("rho", nonneg=True)
        return minimize(
            sum_squares(w) / 2 - nu * n * rho + total(xi, self.sample_weight),
            alpha=y * (w(self.rows) + b) >= rho - xi,
        )

    def margin_height(self, solution: Solution) -> float:
        return solution.rho

    def unit(self, point: Point, terms: Callable[[], float]) -> float:
        return abs(point.level) or 1.0

    @property
    def may_have_no_optimum(self) -> bool:
        return True

    @property
    def _largest(self) -> float:
        """Twice the smaller class's share."""
        return float(2 * self.class_weights().min() / self.weights.sum())

    def easier(self) -> Iterator[NuClassification]:
        span = self._largest - self.nu
        if span > 0:
            decimals = 1 - math.floor(math.log10(span))  # two digits of the span
            for stride in STRIDES if self.n <= FEW_ROWS else STRIDES[1:]:
                nu = _round_down(self.nu + stride * span, decimals)
                if self.nu < nu <= self._largest:
                    yield replace(self, nu=nu)

    def search(self, space: Space, step: Step, start: Floats | None, level: float) -> Outcome:
        if self.nu > self._largest * (1 + 4 * EPS):
            raise self._unusable("is infeasible", self._least(space))
        try:
            outcome = super().search(space, step, start, level)
        except Stalled:
            self._require_margin(space)
            raise
        u = self.signs * outcome.point.alpha[0]
        if outcome.point.level <= VANISHING * typical(space.terms(u, None)):
            self._require_margin(space)
            if outcome.point.level <= 0:
                raise Stalled(f"nu = {self.nu:g} leaves a margin too thin to tell from rounding")
        return outcome

    def _require_margin(self, space: Space) -> None:
        if (least := self._least(space)) and self.nu <= least + 64 * EPS * self._largest:
            raise self._unusable("gives w = 0", least)

    def _least(self, space: Space) -> float | None:
        """The least mean hinge loss, which by LP duality is the largest ν that gives w = 0.

        None if rounding hides it.
        """

        def penalised(C: float) -> Canonical:
            problem = KernelDual(
                self.X, self.y, C=C, kernel=self.kernel, sample_weight=self.weights
            )
            return problem.reduction.canonical(space)

        try:
            return float(SlackCurve(penalised).least() / self.weights.sum())
        except Stalled:
            return None

    def _unusable(self, fault: str, least: float | None) -> InputError:
        most = self._largest
        if least is not None and least >= most * (1 - 64 * EPS):
            message = "No nu works on this data: every one gives w = 0. Try another kernel."
            return InputError(message, argument="nu", value=self.nu, usable=None)
        above = "" if least is None else f"above {least:.10g} (the least mean hinge loss) and "
        return InputError(
            f"nu = {self.nu:g} {fault}. It must be {above}at most {most:.10g} (twice the smaller "
            "class's share).",
            argument="nu",
            value=self.nu,
            usable=(math.nan if least is None else least, most),
        )


def _round_down(x: float, decimals: int) -> float:
    scale = 10.0**decimals
    rounded = math.floor(x * scale) / scale
    return float(f"{rounded:g}")  # the ν that is tried must be the one that a message prints
