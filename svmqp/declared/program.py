"""``minimize``, and the program that it gives."""

from dataclasses import dataclass
from typing import Any

from svmqp.certificate import DEFAULT_TOL
from svmqp.core import checks
from svmqp.core.errors import InputError
from svmqp.core.monitor import watching
from svmqp.core.printing import printable
from svmqp.declared import solving
from svmqp.declared.solution import ProgramSolution, fitted_functions
from svmqp.program.assembly import assemble
from svmqp.program.derivation import Derivation, derive, statement
from svmqp.program.expressions import Constraint
from svmqp.program.form import Form
from svmqp.program.objective import as_objective
from svmqp.program.syntax import Written
from svmqp.program.unknowns import checked_name
from svmqp.qp import QP
from svmqp.solvers import backends

FORMS = ("primal", "dual")


def minimize(objective: Any, /, *unnamed: Any, **constraints: Any) -> Program:
    """The program that minimises a convex quadratic under affine constraints.

    Parameters
    ----------
    objective
        A scalar expression, plus any :func:`sum_squares` with factors that are not negative.
    **constraints
        Comparisons of expressions. Each keyword names its constraint's multipliers.

    Examples
    --------
    >>> from svmqp import RBF, Function, Variable, minimize, sum_squares
    >>> X, y = [[0], [1], [2]], [-1, 1, -1]
    >>> w, b, xi = Function("w", RBF(1.0)), Variable("b"), Variable("xi", 3, nonneg=True)
    >>> program = minimize(sum_squares(w) / 2 + xi.sum(), alpha=y * (w(X) + b) >= 1 - xi)
    >>> program.solve()["alpha"].round(9)
    array([0.5, 1. , 0.5])
    """
    if unnamed:
        raise InputError(
            "Give each constraint as a keyword, which names its multipliers: alpha=..."
        )
    for name, constraint in constraints.items():
        if not isinstance(constraint, Constraint):
            raise InputError(
                f"{checked_name(name)} must compare expressions by <=, >= or ==, but it is of the "
                f"type {type(constraint).__name__}.",
                argument=name,
            )
        checked_name(name)
    goal = as_objective(objective)
    sides = {name: (c.left, c.relation, c.right) for name, c in constraints.items()}
    written = Written(goal.node, sides)
    return Program(assemble(goal, constraints, written.constants()), written)


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """A declared formulation, from :func:`minimize`. It prints as it was written."""

    form: Form
    written: Written

    def qp(self, form: str | None = None) -> QP:
        """The quadratic program, as ``"primal"`` or ``"dual"``.

        The primal needs linear kernels, and is the default where it exists. Its blocks have the
        program's names. Each constraint of the dual has the name of the variable that gives it,
        whose value is its multiplier.
        """
        return solving.stated(self.form, _checked(form))[1]

    def to_cvxpy(self, form: str | None = None) -> Any:
        """``qp(form)`` as a new ``cvxpy.Problem``, with arrays flattened row by row."""
        return self.qp(form).to_cvxpy()

    def derivation(self) -> Derivation:
        """The Lagrangian, what each unknown gives, the dual and the KKT conditions.

        Print it, or show it in a notebook.
        """
        return derive(self.form, self.written)

    def solve(
        self,
        solver: Any = "native",
        *,
        form: str | None = None,
        tol: float = DEFAULT_TOL,
        time_limit: float | None = None,
        progress: bool = False,
    ) -> ProgramSolution:
        """Return the certified optimum, or raise.

        The parameters are those of :meth:`svmqp.Problem.solve`. ``"native"`` takes the general
        route where the program's structure suits no native method.

        Raises
        ------
        InfeasibleError, UnboundedError
            If there is no optimum. Each carries its witness.
        IndefiniteKernelError, TooLargeError, NotCertifiedError
        """
        name, general = backends.find_solver(solver)
        tol = checks.number(tol, "tol", above=0)
        with watching(checks.time_limit(time_limit), progress):
            route, judged = solving.solve(self.form, general, name, _checked(form), tol)
        functions = fitted_functions(self.form, judged.answer, judged.found)
        return ProgramSolution(self, judged.certificate, route, judged.answer, functions)

    def describe(self) -> str:
        """The program in one line."""
        form = self.form
        unknowns = ", ".join([*(part.name for part in form.parts), *form.variables])
        return f"Program({unknowns}; {len(form.t)} constraints)"

    __repr__ = describe

    @printable
    def __str__(self) -> str:
        return str(statement(self.form, self.written))

    def _repr_latex_(self) -> str:
        return statement(self.form, self.written)._repr_latex_()


def _checked(form: str | None) -> str | None:
    return None if form is None else checks.choice(form, "form", FORMS)
