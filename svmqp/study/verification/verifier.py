"""Solve a hand-written program to a certified optimum, and audit that."""

from dataclasses import replace
from typing import Any

from svmqp.auditing import Report, audit
from svmqp.core import checks
from svmqp.core.errors import InfeasibleError, InputError, NotCertifiedError, UnboundedError
from svmqp.declared import Program, ProgramSolution
from svmqp.formulations.base import Problem
from svmqp.solution import Solution
from svmqp.study.verification.program import PARTS, Solver, read_program

DEFAULT_TOL = 1e-4
#: An answer without a certificate is blamed on the program only if it misses by this share too.
GROSS = 0.01


def verify(
    problem: Problem | Program, program: Any, *, tol: float = DEFAULT_TOL, **places: Any
) -> Report:
    """Say whether a hand-written program has the same optimum as one of our problems.

    The program is solved as it stands, to a certified optimum, and that answer is audited.

    Parameters
    ----------
    problem : Problem or Program
        What the program is meant to state. If it has no optimum, its own error is raised.
    program : cvxpy.Problem, QP, tuple or dict
        Matrices mean: minimise ½xᵀPx + qᵀx with Gx ≤ h, Ax = b and lb ≤ x ≤ ub. Give them in a
        tuple, in the order P, q, G, h, A, b, lb, ub, or in a dict with those keys.
    **places
        Where the program keeps ``w``, ``b``, ``alpha``, ``alpha_star`` or ``dual_coef``, or what a
        declared program names. For matrices: an index, a slice, or a function of x. For
        CVXPY: a variable, its name, an expression, or a constraint, which stands for its
        multipliers. If none is given, variables with these names are used.
    tol : float
        As for :func:`svmqp.audit`.

    Returns
    -------
    Report
        Its verdict is "undecided" if the program cannot be solved well enough.

    Examples
    --------
    >>> import svmqp
    >>> problem = svmqp.MaximalMargin([[0], [2]], [-1, 1])
    >>> P, q, G, h = [[1, 0], [0, 0]], [0, 0], [[0, 1], [-2, -1]], [-1, -1]
    >>> svmqp.verify(problem, (P, q, G, h), w=[0], b=1).verdict
    'pass'
    >>> svmqp.verify(problem, (P, q, G, [-1, -2]), w=[0], b=1).verdict
    'fail'
    """
    if not isinstance(problem, Problem | Program):
        message = f"problem must be a formulation such as KernelDual, not {type(problem).__name__}."
        raise InputError(message, argument="problem")
    tol, optimum = checks.number(tol, "tol", above=0), problem.solve()
    places = {name: place for name, place in places.items() if place is not None}
    names = optimum.keys() if isinstance(optimum, ProgramSolution) else PARTS
    return judge(problem, optimum, read_program(program, places, names), tol)


def judge(
    problem: Problem | Program,
    optimum: Solution | ProgramSolution,
    solve: Solver,
    tol: float,
    diagnose: bool = True,
) -> Report:
    blank = Report("fail", problem.describe(), tol)
    if isinstance(problem, Problem) and isinstance(optimum, Solution):
        blank = replace(blank, problem=problem, optimum=optimum)
    try:
        solved = solve()
    except (InfeasibleError, UnboundedError) as error:
        fault = "infeasible" if isinstance(error, InfeasibleError) else "unbounded"
        finding = f"The program is {fault}, but the problem has an optimum."
        return replace(blank, findings=(finding,), notes=(str(error),))
    except NotCertifiedError as error:
        return replace(blank, verdict="undecided", findings=(str(error),))
    report = audit(problem, **solved.values, tol=tol, optimum=optimum, diagnose=diagnose)
    how = "to a certified optimum" if solved.certified else "by Clarabel, without a certificate"
    note = f"The program was solved {how}, with the value {solved.objective:.8g}."
    report = replace(report, notes=(*report.notes, note))
    if solved.certified or report.verdict != "fail":
        return report
    loose = audit(problem, **solved.values, tol=max(tol, GROSS), optimum=optimum, diagnose=False)
    return report if loose.verdict == "fail" else replace(report, verdict="undecided")
