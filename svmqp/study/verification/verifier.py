"""Solve a user's program with general solvers, and audit the answer."""

import warnings
from dataclasses import replace
from typing import Any

from svmqp.auditing import Report, audit
from svmqp.core import checks
from svmqp.core.arrays import largest
from svmqp.core.errors import InputError
from svmqp.formulations.base import Problem
from svmqp.solution import Solution
from svmqp.study.verification.program import Program, read_program

#: Where an optimum is degenerate, a general solver errs by the square root of its tolerance.
DEFAULT_TOL = 1e-4
#: An interior-point method, and two that work in other ways and so err in other ways.
SOLVERS: dict[str, dict[str, Any]] = {
    "CLARABEL": {"tol_gap_abs": 1e-13, "tol_gap_rel": 1e-13, "tol_feas": 1e-12},
    "SCS": {"eps_abs": 1e-11, "eps_rel": 1e-11, "eps_infeas": 1e-12, "max_iters": 20_000},
    "CVXOPT": {"abstol": 1e-10, "reltol": 1e-10, "feastol": 1e-9},
}
#: Two solvers confirm a failure if they differ by less than this share of it.
AGREEMENT = 0.01
#: A solver that claims success does not miss by this share. Its answer is then a second optimum
#: of the program, and another solver's finding ours does not clear it.
GROSS = 0.01
NO_OPTIMUM = ("infeasible", "unbounded")


def verify(
    problem: Problem,
    program: Any,
    *,
    w: Any = None,
    b: Any = None,
    alpha: Any = None,
    alpha_star: Any = None,
    dual_coef: Any = None,
    tol: float = DEFAULT_TOL,
) -> Report:
    """Say whether a hand-written program has the same optimum as one of our problems.

    The program is solved as it stands, and its answer is audited. It fails only if two solvers
    find the same wrong answer, so that the fault is the program's and not a solver's.

    Parameters
    ----------
    problem : Problem
        What the program is meant to state. If it has no optimum, its own error is raised.
    program : cvxpy.Problem, QP, tuple or dict
        Matrices mean: minimise ½xᵀPx + qᵀx with Gx ≤ h, Ax = b and lb ≤ x ≤ ub. Give them in a
        tuple, in the order P, q, G, h, A, b, lb, ub, or in a dict with those keys.
    w, b, alpha, alpha_star, dual_coef : optional
        Where the program keeps each. For matrices: an index, a slice, or a function of x. For
        CVXPY: a variable, its name, an expression, or a constraint, which stands for its
        multipliers. If none is given, variables with these names are used.
    tol : float
        As for :func:`svmqp.audit`.

    Returns
    -------
    Report
        Its verdict is "undecided" if the general solvers cannot solve the program well enough.

    Examples
    --------
    >>> import svmqp
    >>> problem = svmqp.MaximalMargin([[0], [2]], [-1, 1])
    >>> P, q, G, h = [[1, 0], [0, 0]], [0, 0], [[0, 1], [-2, -1]], [-1, -1]
    >>> verify(problem, (P, q, G, h), w=[0], b=1).verdict
    'pass'
    >>> verify(problem, (P, q, G, [-1, -2]), w=[0], b=1).verdict
    'fail'
    """
    if not isinstance(problem, Problem):
        message = f"problem must be a formulation such as KernelDual, not {type(problem).__name__}."
        raise InputError(message, argument="problem")
    places = {"w": w, "b": b, "alpha": alpha, "alpha_star": alpha_star, "dual_coef": dual_coef}
    stated = read_program(program, {name: at for name, at in places.items() if at is not None})
    return judge(problem, problem.solve(), stated, checks.number(tol, "tol", above=0))


def judge(
    problem: Problem, optimum: Solution, program: Program, tol: float, diagnose: bool = True
) -> Report:
    """Ask solvers in turn, until one passes or two agree on a failure."""
    blank = Report("fail", problem.describe(), tol, problem=problem, optimum=optimum)
    failures: list[Report] = []
    statuses: dict[str, str] = {}
    doubted = False
    for solver in SOLVERS:
        statuses[solver] = status = _solve(program.model, solver)
        if status in NO_OPTIMUM and list(statuses.values()).count(status) == 2:
            finding = f"The program is {status}, but the problem has an optimum."
            return replace(blank, findings=(finding,))
        if not status.startswith("optimal"):
            continue
        answer = program.answer()
        report = audit(problem, **answer, tol=tol, optimum=optimum, diagnose=False)
        note = f"The program was solved by {solver}, to the value {program.model.value:.8g}."
        if report.ok and not doubted:
            return replace(report, notes=(*report.notes, note))
        if report.verdict == "fail" and any(_agree(report, other) for other in failures):
            report = audit(problem, **answer, tol=tol, optimum=optimum) if diagnose else report
            return replace(report, notes=(*report.notes, note))
        if report.verdict == "fail":
            failures.append(report)
            doubted |= status == "optimal" and _miss(report) > GROSS
    outcomes = ", ".join(f"{solver}: {status}" for solver, status in statuses.items())
    finding = (
        f"No two solvers agree on the program's optimum ({outcomes}). It may have several, or be "
        "badly scaled: try fewer rows, features near 1 in size, or a C nearer 1."
    )
    return replace(failures[0] if failures else blank, verdict="undecided", findings=(finding,))


def _solve(model: Any, solver: str) -> str:
    import cvxpy as cp

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")  # the audit judges that
            model.solve(solver=solver, warm_start=False, **SOLVERS[solver])
    except (cp.SolverError, ArithmeticError):
        return "gave up"
    return str(model.status)


def _miss(report: Report) -> float:
    found = report.measures
    return max(found.decision_error or 0, found.kkt or 0, *found.feasibility.values(), report.tol)


def _agree(first: Report, second: Report) -> bool:
    """Whether two failing answers are much nearer to each other than to the optimum."""
    if first.rows is None or second.rows is None or first.problem is None:
        return False
    less, more = sorted(map(_miss, (first, second)))
    apart = largest(((first.rows.f - second.rows.f) / first.rows.unit)[first.problem.weights > 0])
    return max(apart, more - less) <= AGREEMENT * less
