"""The formulations with a margin for each row, which the native engine solves."""

import copy
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar

from numpy.typing import NDArray

from svmqp.certificate import DEFAULT_TOL
from svmqp.core import checks
from svmqp.core.arrays import Floats
from svmqp.core.errors import InputError
from svmqp.core.point import Point
from svmqp.core.qp import QPResult
from svmqp.core.space import Space
from svmqp.formulations import solving
from svmqp.formulations.stated import Stated
from svmqp.formulations.textbook import Textbook
from svmqp.kernels.functions import Linear
from svmqp.program.margins import Margins, read_margins
from svmqp.qp import QP
from svmqp.solution import Solution
from svmqp.solvers.exact import Step
from svmqp.solvers.reduction import Outcome, Reduction


class Problem(Stated):
    """Base of the formulations with a margin or a tube for each row, and f = w·φ(x) + b.

    Attributes
    ----------
    sides : ndarray of shape (1, n) or (2, n)
        Each constraint's sign: y for classes, and +1 above −1 for regression.
    offset : float
        A constant that is taken out of the targets and out of b while solving.
    """

    offset: float = 0.0

    #: The form of :meth:`qp` by default, if the kernel allows it.
    default_form: ClassVar[str] = "primal"

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in vars(self).items() if name not in ("margins", "reduction")}

    # What a formulation may change.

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

    def easier(self) -> Iterator[Problem]:
        """The problem with other values of ν, so that a refusal can name one that works."""
        return iter(())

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

    def caution(self, solution: Solution) -> str:
        """Why this optimum is of no use as a model, or nothing."""
        return ""

    def margin_height(self, solution: Solution) -> float:
        """|f| on the margin."""
        return 1.0

    # The interface.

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
            The certificate's tolerance. The solve goes on to rounding level wherever it can.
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

    # What follows from the declaration.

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
