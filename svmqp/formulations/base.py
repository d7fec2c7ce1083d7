"""What every formulation shares: its data, its space, and its reduction to the canonical form."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from svmqp.certificate import DEFAULT_TOL
from svmqp.core import checks
from svmqp.core.arrays import Floats, Frozen, Ints, Matrix
from svmqp.core.canonical import Box, Canonical, Optimum, middle
from svmqp.core.columns import Names
from svmqp.core.errors import InputError
from svmqp.core.ownership import seal
from svmqp.core.point import Claim, Point
from svmqp.core.qp import QPResult, QuadraticProgram
from svmqp.core.space import Space
from svmqp.declared import Program
from svmqp.formulations import blocks, solving
from svmqp.formulations.solving import Outcome
from svmqp.formulations.statement import settings
from svmqp.kernels.functions import Kernel, Linear
from svmqp.kernels.rows import checked_kernel, own_rows
from svmqp.program.derivation import Derivation, statement
from svmqp.qp import QP
from svmqp.solution import Solution
from svmqp.solvers.exact import Step
from svmqp.solvers.spaces.build import build_space

LOSSES = ("plain", "squared")
INTERCEPTS = ("free", "none", "penalised", "penalized")
#: The methods that say what a problem is.
STATING = {"program", "qp", "primal_qp", "dual_qp", "claim", "cost", "targets", "totals"}


class Problem(Frozen, ABC):
    """Base of the formulations, which are frozen dataclasses.

    Each row has one constraint per *side*: side·(f − target) ≥ −ξ, with a multiplier α ≥ 0.
    Use :func:`dataclasses.replace` to get the same problem with other settings.

    Attributes
    ----------
    X : ndarray or sparse array
        A read-only float64 copy of the rows.
    feature_names : tuple or None
        The column names, if X was a DataFrame.
    weights : ndarray
        ``sample_weight``, or ones.
    sides : ndarray of shape (1, n) or (2, n)
        Each constraint's sign: y for classes, and +1 above −1 for regression.
    offset : float
        A constant that is taken out of the targets and out of b while solving.
    """

    X: Matrix
    weights: Floats
    sides: Floats
    feature_names: Names | None = None
    # A formulation that does not offer one of these settings has it at this value.
    kernel: Kernel = Linear()
    sample_weight: Floats | None = None
    loss: str = "plain"
    intercept: str = "free"
    intercept_scaling: float = 1.0
    offset: float = 0.0

    #: The form of :meth:`qp` by default, if the kernel allows it.
    default_form: ClassVar[str] = "primal"
    #: Whether the dual's equality is Σu = 0, so that the origin of feature space may move.
    balanced: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        users = [c for c in cls.__mro__ if not c.__module__.startswith("svmqp.")]
        if changed := sorted(STATING & {name for c in users for name in vars(c)}):
            raise TypeError(
                f"{cls.__name__} overrides {', '.join(changed)}, but a formulation is not made by "
                "subclassing: the solver and the certificate would not see all of it. Declare it "
                "with svmqp.minimize."
            )

    def __post_init__(self) -> None:
        X, names = own_rows(self.X, checked_kernel(self.kernel))
        n = X.shape[0]
        sample_weight = checks.weights(self.sample_weight, n)
        self._set(
            X=X,
            feature_names=names,
            sample_weight=sample_weight,
            weights=np.ones(n) if sample_weight is None else sample_weight,
            loss=checks.choice(self.loss, "loss", LOSSES),
            intercept=checks.choice(self.intercept, "intercept", INTERCEPTS).replace(
                "ized", "ised"
            ),
            intercept_scaling=checks.number(self.intercept_scaling, "intercept_scaling", above=0),
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._set(X=seal(self.X, self.feature_names))

    # What a formulation must state.

    @abstractmethod
    def program(self) -> Program:
        """The problem as a declaration, from which its derivation and its printed form come."""

    @abstractmethod
    def cost(self, level: float = 0.0) -> Floats:
        """The price of each row's slack. ``level`` is as in :class:`svmqp.core.point.Point`."""

    @abstractmethod
    def primal_qp(self) -> QuadraticProgram: ...

    @abstractmethod
    def dual_qp(self) -> QuadraticProgram: ...

    @abstractmethod
    def claim(self, point: Point, f: Floats, terms: float) -> Claim:
        """What the problem requires of a point, given f − offset on its rows.

        ``terms`` is the typical size of the terms in Σⱼ uⱼ k(xⱼ, xᵢ): a unit of last resort.
        """

    @abstractmethod
    def targets(self) -> Floats:
        """The canonical problem's t, in the shape of ``sides``."""

    @abstractmethod
    def label(self, f: Floats) -> NDArray[Any]:
        """Predictions from decision values."""

    # What a formulation may change.

    def statement(self) -> Derivation:
        """The problem in the book's symbols."""
        program = self.program()
        return statement(program.form, program.written, settings(self))

    def totals(self) -> list[float]:
        """The canonical equalities: none, one over all variables, or one for each sign."""
        return [0.0] if self.intercept == "free" else []

    def precheck(self, space: Space) -> None:
        """Raise if the problem is known to have no optimum before any solver runs."""

    @property
    def may_have_no_optimum(self) -> bool:
        return False

    def extra_residuals(self, values: Floats) -> dict[str, float]:
        """How far a solver's f − b is from any constraint that the canonical problem leaves out."""
        return {}

    def optimise(self, space: Space, step: Step, start: Floats | None, level: float) -> Outcome:
        """Reach the optimum through one or more exact solves of canonical problems."""
        return self.outcome(step(self.canonical(space), start))

    def scalars(self, solution: Solution) -> Mapping[str, float]:
        """The optimal values of the formulation's scalar unknowns, by their names in the QP."""
        return {}

    def predictions(self, solution: Solution, f: Floats) -> NDArray[Any]:
        """:meth:`label`, where a solution's accuracy may matter."""
        return self.label(f)

    def margin_height(self, solution: Solution) -> float:
        """|f| on the margin."""
        return 1.0

    # The interface.

    @property
    def n(self) -> int:
        """The number of rows."""
        return int(self.X.shape[0])

    def qp(self, form: str | None = None) -> QP:
        """The textbook quadratic program, as ``"primal"`` or ``"dual"``.

        The primal has w among its variables, and so needs the linear kernel.
        """
        linear = type(self.kernel) is Linear
        form = (self.default_form if linear else "dual") if form is None else form
        if checks.choice(form, "form", ("primal", "dual")) == "dual":
            return QP.of(self.dual_qp())
        if not linear:
            message = f"The primal QP needs the linear kernel, not {self.kernel!r}. Use the dual."
            raise InputError(message, argument="form", value=form)
        return QP.of(self.primal_qp())

    def solve(
        self,
        solver: Any = "native",
        *,
        form: str | None = None,
        start: Any = None,
        tol: float = DEFAULT_TOL,
        time_limit: float | None = None,
        progress: bool = False,
    ) -> Solution:
        """Return the certified optimum, or raise.

        Parameters
        ----------
        solver : str or callable
            ``"native"``, ``"cvxopt"``, ``"cvxpy"``, ``"cvxpy:NAME"`` for any solver that CVXPY
            has installed, or a function from a :class:`QP` to a :class:`QPResult`.
        form : {"primal", "dual"}, optional
            The QP that a general solver is given. The native engine uses neither.
        start : Solution or array, optional
            For the native engine, the solution of a nearby problem (another C, kernel,
            weighting or set of rows), or a guess at ``dual_coef``. It changes only the time.
        tol : float
            The certificate's tolerance. The finish goes on to rounding level in any case.
        time_limit : float, optional
            Seconds. CVXOPT and a user's solver cannot be stopped, and are timed on return.
        progress : bool
            Draw a progress bar on standard error.

        Raises
        ------
        NotSeparableError, BudgetError, IndefiniteKernelError, InputError
            If the problem has no optimum, or is not convex.
        TooLargeError
            If a general solver would need too large a matrix.
        NotCertifiedError
            If no answer could be certified.
        """
        return solving.solve(self, solver, form, start, tol, time_limit, progress)

    def describe(self) -> str:
        """The problem in one line."""
        settings = [f"{self.n} rows"]
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            value = getattr(self, field.name)
            if field.name == "sample_weight":
                settings += ["weighted"] * (value is not None)
            elif field.kw_only and (field.name in ("C", "nu", "epsilon") or value != field.default):
                settings.append(f"{field.name}={value!r}")
        return f"{type(self).__name__}({', '.join(settings)})"

    def to_cvxpy(self, form: str | None = None) -> Any:
        """``qp(form)`` as a new ``cvxpy.Problem``, to read, solve or build on.

        Its variables are in ``var_dict`` under the names of the QP's blocks, and each constraint
        has its block's name as its ``label``. A dual is maximised, so the optimal value of either
        form is the solution's ``objective``.
        """
        return self.qp(form).to_cvxpy()

    def __str__(self) -> str:
        return f"{self.describe()}\n\n{self.statement()}"

    def _repr_latex_(self) -> str:
        return self.statement()._repr_latex_()

    def __repr__(self) -> str:
        return self.describe()

    # The reduction.

    @property
    def bias(self) -> float:
        """The constant feature that stands for a penalised intercept, or 0."""
        return self.intercept_scaling if self.intercept == "penalised" else 0.0

    @property
    def movable(self) -> bool:
        return self.balanced and self.intercept == "free"

    def intercept_penalty(self, b: float) -> float:
        """What a penalised b adds to ‖w‖²."""
        return (b / self.bias) ** 2 if self.bias else 0.0

    def space(self) -> Space:
        """The rows in feature space. Raises if the kernel makes the problem non-convex."""
        used, affine = (self.weights > 0).nonzero()[0], self.intercept == "free"
        return build_space(
            self.X, self.kernel, used, affine=affine, movable=self.movable, bias=self.bias
        )

    def variables(self) -> Ints:
        """The flat positions in ``sides`` that are variables: those of rows with weight."""
        used = (np.concatenate([self.weights] * len(self.sides)) > 0).nonzero()[0]
        if len(self.totals()) < 2:
            return used
        return used[np.argsort(-self.sides.ravel()[used], kind="stable")]

    def canonical(self, space: Space, level: float = 0.0) -> Canonical:
        index, totals = self.variables(), np.array(self.totals())
        rows, positive = index - self.n * (index >= self.n), self.sides.ravel()[index] > 0
        cap, D = self.cost(level)[rows], np.zeros(len(rows))
        if self.loss == "squared":
            cap, D = D + np.inf, 1 / (2 * cap)
        lo, hi = np.where(positive, 0.0, -cap), np.where(positive, cap, 0.0)
        group = (~positive & (len(totals) == 2)).astype(np.intp)
        return Canonical(space, Box(self.targets().ravel()[index], D, lo, hi, group, totals), rows)

    def to_variables(self, alpha: Floats) -> Floats:
        """The canonical v for multipliers in the shape of ``sides``."""
        return (self.sides * alpha).ravel()[self.variables()]

    def to_alpha(self, v: Floats) -> Floats:
        """The multipliers for a canonical v. Of α and α*, at most one is left positive."""
        alpha = np.zeros(self.sides.shape)
        alpha.ravel()[self.variables()] = np.abs(v)
        if len(alpha) == 2:
            alpha -= alpha.min(axis=0)
        return alpha

    def outcome(self, optimum: Optimum, level: float = 0.0) -> Outcome:
        """Read a canonical optimum back. With an equality per sign, b is their mean."""
        ends = optimum.intervals if len(optimum.intervals) else np.zeros((1, 2))
        b = sum(middle(*pair) for pair in ends) / len(ends)
        low, high = (ends.sum(axis=0) / len(ends)).tolist()
        return Outcome(Point(self.to_alpha(optimum.v), optimum.w, b, level), (low, high), optimum)

    def qp_point(self, solution: Solution, form: str | None) -> QPResult:
        return blocks.write_point(self, solution, self.qp(form))
