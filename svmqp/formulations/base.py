"""What every formulation shares: its data, and all that follows from its declaration."""

import copy
import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from svmqp.certificate import DEFAULT_TOL
from svmqp.core import checks
from svmqp.core.arrays import Floats, Frozen, Matrix
from svmqp.core.columns import Names
from svmqp.core.errors import InputError
from svmqp.core.ownership import seal, sealed_index
from svmqp.core.point import Point
from svmqp.core.printing import printable
from svmqp.core.qp import QPResult
from svmqp.core.space import Space
from svmqp.declared import Program
from svmqp.formulations import solving
from svmqp.formulations.statement import settings
from svmqp.formulations.textbook import Textbook
from svmqp.kernels.functions import Kernel, Linear
from svmqp.kernels.rows import OwnRows, checked_kernel, own_rows
from svmqp.program.derivation import Derivation, statement
from svmqp.program.margins import Margins, read_margins
from svmqp.qp import QP
from svmqp.solution import Solution
from svmqp.solvers.exact import Step
from svmqp.solvers.reduction import Outcome, Reduction

LOSSES = ("plain", "squared")
INTERCEPTS = ("free", "none", "penalised", "penalized")
#: Methods by which a subclass may try to state another problem. Most would never be called.
STATING = {"program", "margins", "reduction", "qp", "primal_qp", "dual_qp"}
STATING |= {"claim", "cost", "targets", "totals"}


class Problem(Frozen, ABC):
    """Base of the formulations, which are frozen dataclasses.

    Its QPs, its solve, its certificate and its proof all follow from :meth:`program`.
    Use :func:`dataclasses.replace` to get the same problem with other settings.

    Attributes
    ----------
    X : ndarray or sparse array
        A read-only float64 copy of the rows.
    feature_names : tuple or None
        The column names, if X was a DataFrame.
    row_index : pandas.Index or None
        The index, if X was a DataFrame.
    weights : ndarray
        ``sample_weight``, or ones.
    sides : ndarray of shape (1, n) or (2, n)
        Each constraint's sign: y for classes, and +1 above −1 for regression.
    offset : float
        A constant that is taken out of the targets and out of b while solving.
    """

    X: Matrix
    weights: Floats
    feature_names: Names | None = None
    row_index: Any = None
    # A formulation that does not offer one of these settings has it at this value.
    kernel: Kernel = Linear()
    sample_weight: Floats | None = None
    loss: str = "plain"
    intercept: str = "free"
    intercept_scaling: float = 1.0
    offset: float = 0.0

    #: The form of :meth:`qp` by default, if the kernel allows it.
    default_form: ClassVar[str] = "primal"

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
            row_index=sealed_index(X),
            sample_weight=sample_weight,
            weights=np.ones(n) if sample_weight is None else sample_weight,
            loss=checks.choice(self.loss, "loss", LOSSES),
            intercept=checks.choice(self.intercept, "intercept", INTERCEPTS).replace(
                "ized", "ised"
            ),
            intercept_scaling=checks.number(self.intercept_scaling, "intercept_scaling", above=0),
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in vars(self).items() if name not in ("margins", "reduction")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._set(X=seal(self.X, self.feature_names, self.row_index))

    # What a formulation must state.

    @abstractmethod
    def program(self) -> Program:
        """The problem as a declaration."""

    @abstractmethod
    def label(self, f: Floats) -> NDArray[Any]:
        """Predictions from decision values."""

    # What a formulation may change.

    def statement(self) -> Derivation:
        """The problem in the book's symbols."""
        program = self.program()
        return statement(program.form, program.written, settings(self))

    def unit(self, point: Point, terms: Callable[[], float]) -> float:
        """What a row's shortfall is measured against: by default, a margin of height 1.

        ``terms`` gives the typical size of the terms in Σⱼ uⱼ k(xⱼ, xᵢ), a unit of last resort.
        """
        return 1.0

    def precheck(self, space: Space) -> None:
        """Raise if the problem is known to have no optimum before any solver runs."""

    @property
    def may_have_no_optimum(self) -> bool:
        return False

    def extra_residuals(self, values: Floats) -> dict[str, float]:
        """How far a solver's f − b is from any constraint that the canonical problem leaves out."""
        return {}

    def search(self, space: Space, step: Step, start: Floats | None, level: float) -> Outcome:
        """Reach the optimum through one or more exact solves of canonical problems."""
        return self.reduction.search(space, step, start, level)

    def scalars(self, solution: Solution) -> Mapping[str, float]:
        """The optimal values of the scalars other than b, by their names."""
        margins = self.margins
        form, answer = margins.form, margins.with_slack(solution.point, solution.assessment.slack)
        scalars = [k for k, x in {**form.variables, **form.constraints}.items() if not x.shape]
        return {name: float(form.value(answer, name)) for name in scalars if name != "b"}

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
        return self.textbook(form).qp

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

    @printable
    def __str__(self) -> str:
        return f"{self.describe()}\n\n{self.statement()}"

    def _repr_latex_(self) -> str:
        return self.statement()._repr_latex_()

    def __repr__(self) -> str:
        return self.describe()

    # What follows from the declaration.

    @property
    def rows(self) -> OwnRows:
        """X, which a function need not check or copy again."""
        return OwnRows(self.X, self.feature_names)

    @cached_property
    def margins(self) -> Margins:
        """The declaration in matrices, with ``offset`` taken out of the targets."""
        centred: Any = self
        if self.offset:
            centred = copy.copy(self)
            centred._set(y=centred.y - self.offset)
        margins = read_margins(centred.program().form)
        assert margins is not None
        return margins

    @cached_property
    def reduction(self) -> Reduction:
        return Reduction(self.margins)

    @property
    def sides(self) -> Floats:
        return self.margins.slope

    @property
    def bias(self) -> float:
        """The constant feature that stands for a penalised intercept, or 0."""
        return self.intercept_scaling if self.intercept == "penalised" else 0.0

    def space(self) -> Space:
        """The rows in feature space. Raises if the kernel makes the problem non-convex."""
        return self.reduction.space()

    def textbook(self, form: str | None) -> Textbook:
        linear = type(self.kernel) is Linear
        form = (self.default_form if linear else "dual") if form is None else form
        if checks.choice(form, "form", ("primal", "dual")) == "primal" and not linear:
            message = f"The primal QP needs the linear kernel, not {self.kernel!r}. Use the dual."
            raise InputError(message, argument="form", value=form)
        return Textbook(
            self.program().form if self.offset else self.margins.form,
            self.reduction,
            form,
            self.loss,
        )

    def qp_point(self, solution: Solution, form: str | None) -> QPResult:
        found = solution.assessment
        return self.textbook(form).result(solution.answer, (found.slack - found.shortfall).ravel())
