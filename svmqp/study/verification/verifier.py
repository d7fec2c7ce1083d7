"""Solve a hand-written program to a certified optimum, and audit that."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from svmqp.auditing import Report, audit
from svmqp.auditing.evidence import Cause
from svmqp.core import checks
from svmqp.core.errors import InfeasibleError, InputError, NotCertifiedError, UnboundedError
from svmqp.declared import Program, ProgramSolution
from svmqp.formulations.base import Problem
from svmqp.formulations.general import GeneralProblem
from svmqp.solution import Solution
from svmqp.study.verification.matrices import differences
from svmqp.study.verification.program import PARTS, Solved, UserProgram, read_program

DEFAULT_TOL = 1e-4
#: An answer without a certificate is blamed on the program only if it misses by this share too.
GROSS = 0.01
#: Causes that lie with a solver, and so with no program that was solved here.
OF_SOLVERS = ("stopped_early", "alpha_cut", "unknown")
UNKNOWN = Cause("unknown", "No usual mistake was found in the program, or in how it is read.")
MISREAD = Cause(
    "misread",
    "The program's optimal value is ours, so possibly it is right and is misread. Check where w, b "
    "or α is taken from it.",
)
#: Two certified values of one optimum agree to this share.
SAME_VALUE = 1e-7

type Meant = Problem | GeneralProblem | Program


def verify(
    problem: Meant,
    program: Any,
    *,
    tol: float = DEFAULT_TOL,
    **places: Any,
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
        Where the program keeps ``w``, ``b``, ``alpha``, ``alpha_star`` or ``dual_coef``; or
        ``f``; or the book's ``beta``, ``beta0`` and ``margin``; or what a declared program names.
        For matrices: an index, a slice, or a function of x. For
        CVXPY: a variable, its name, an expression, or a constraint, which stands for its
        multipliers. If none is given, variables with the first five names are used.
    tol : float
        As for :func:`svmqp.audit`.

    Returns
    -------
    Report
        Its verdict is "undecided" if the program cannot be solved well enough. The diagnosis
        of a failure says how the matrices differ from ours, where their layout is recognised.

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
    if not isinstance(problem, Problem | GeneralProblem | Program):
        message = f"problem must be a formulation such as KernelDual, not {type(problem).__name__}."
        raise InputError(message, argument="problem")
    tol, optimum = checks.number(tol, "tol", above=0), problem.solve()
    places = {name: place for name, place in places.items() if place is not None}
    return judge(problem, optimum, read_program(program, places, names_in(problem, optimum)), tol)


def names_in(problem: Meant, optimum: Solution | ProgramSolution) -> Sequence[str]:
    """The variables that are found by their names."""
    if not isinstance(optimum, ProgramSolution):
        return PARTS
    terms = problem.answer_shapes() if isinstance(problem, GeneralProblem) else ()
    return [*optimum.keys(), *terms]


def judge(
    problem: Meant,
    optimum: Solution | ProgramSolution,
    program: UserProgram,
    tol: float,
    diagnose: bool = True,
) -> Report:
    """The verdict rests on the program's optimum. Its matrices only explain a failure."""
    report, solved = _verdict(problem, optimum, program, tol)
    if not diagnose or report.verdict != "fail" or not isinstance(problem, Problem):
        return report
    causes = () if program.qp is None else differences(problem, program.qp, program.readers)
    if not causes and solved is not None:
        guesses = audit(problem, **solved.values, tol=tol, optimum=optimum).explanations
        causes = tuple(cause for cause in guesses if cause.name not in OF_SOLVERS)
        # A dual that is stated as a minimisation has the other sign.
        alike = math.isclose(abs(solved.objective), abs(optimum.objective), rel_tol=SAME_VALUE)
        causes = causes or (MISREAD if alike and optimum.objective else UNKNOWN,)
    return replace(report, explanations=causes)


def _verdict(
    problem: Meant, optimum: Solution | ProgramSolution, program: UserProgram, tol: float
) -> tuple[Report, Solved | None]:
    """The report without a diagnosis, and the program's answer if it has one."""
    blank = Report("fail", problem.describe(), tol)
    if isinstance(problem, Problem) and isinstance(optimum, Solution):
        blank = replace(blank, problem=problem, optimum=optimum)
    try:
        solved = program.solve()
    except (InfeasibleError, UnboundedError) as error:
        fault = "infeasible" if isinstance(error, InfeasibleError) else "unbounded"
        finding = f"The program is {fault}, but the problem has an optimum."
        return replace(blank, findings=(finding,), notes=(str(error),)), None
    except NotCertifiedError as error:
        return replace(blank, verdict="undecided", findings=(str(error),)), None
    given = solved.values.keys()
    if isinstance(problem, GeneralProblem) and problem.declared.form.variables.keys() <= given:
        problem = problem.declared  # whose w need not be the solution's, as in a shifted SVDD
    report = audit(problem, **solved.values, tol=tol, optimum=optimum, diagnose=False)
    how = "to a certified optimum" if solved.certified else "by Clarabel, without a certificate"
    note = f"The program was solved {how}, with the value {solved.objective:.8g}."
    compared = f"What was compared: {', '.join(given)}."
    report = replace(report, title=blank.title, notes=(*report.notes, note, compared))
    if solved.certified or report.verdict != "fail":
        return report, solved
    loose = audit(problem, **solved.values, tol=max(tol, GROSS), optimum=optimum, diagnose=False)
    return replace(report, verdict="fail" if loose.verdict == "fail" else "undecided"), solved
