"""The audit of one answer to one problem: check the arguments, judge, and diagnose."""

import time
from typing import Any

from svmqp.auditing.answers import read_answer, read_general
from svmqp.auditing.diagnosis import diagnosed
from svmqp.auditing.general import audit_general
from svmqp.auditing.programs import audit_program
from svmqp.auditing.report import Report
from svmqp.auditing.verdict import judge
from svmqp.core import checks
from svmqp.core.errors import InputError
from svmqp.declared import Program, ProgramSolution
from svmqp.formulations.base import Problem
from svmqp.formulations.general import GeneralProblem, GeneralSolution
from svmqp.solution import Solution

#: At most 2.4% of the margin's height on a row near the margin. Nearly all of scikit-learn's
#: default fits are within that: see benchmarks/audit_calibration.py.
DEFAULT_TOL = 3e-3
#: A neighbouring problem can be far harder than the one asked. Unless there is a time limit, the
#: diagnosis gets this many seconds, or this many times what the verdict took if that is more.
DIAGNOSIS_SECONDS, DIAGNOSIS_FACTOR = 30.0, 20.0


def audit(
    problem: Problem | GeneralProblem | Program,
    *,
    alpha: Any = None,
    alpha_star: Any = None,
    dual_coef: Any = None,
    w: Any = None,
    b: Any = None,
    support: Any = None,
    support_vectors: Any = None,
    f: Any = None,
    beta: Any = None,
    beta0: Any = None,
    margin: Any = None,
    tol: float = DEFAULT_TOL,
    optimum: Solution | ProgramSolution | None = None,
    diagnose: bool = True,
    time_limit: float | None = None,
    **values: Any,
) -> Report:
    """Say whether an answer is the problem's optimum, how far off it is, and why.

    Every optimal α and every optimal b passes. A candidate with NaN fails, and does not raise.

    Parameters
    ----------
    problem : Problem or Program
        The problem that the answer claims to solve.
    alpha : array-like, shape (n,), optional
        The multipliers, one per row. In regression, those of the tube's upper edge, which are
        positive where y − f ≥ ε. For ``NuClassification`` and ``OneClass``, LIBSVM's scale and
        the textbook's are recognised too.
    alpha_star : array-like, shape (n,), optional
        In regression, the multipliers of the tube's lower edge, which are positive where
        f − y ≥ ε. A regression's ``alpha`` needs them.
    dual_coef : array-like, shape (n,), optional
        In place of ``alpha``: y·α for classes, and α − α* in regression.
    w : array-like, shape (d,), optional
        The normal vector, for the linear kernel; alone or beside multipliers.
    b : float, optional
        The intercept of f = w·φ(x) + b. If it is left out, the best one is assumed.
    support : array-like of int or bool, optional
        Row numbers from 0, or a mask. The multipliers are then given for those rows alone.
    support_vectors : array-like or sparse, shape (k, d), optional
        In place of ``support``: copies of the rows, with one ``dual_coef`` each. They may be
        rounded to float32, or to 8 digits or more.
    f : array-like, shape (n,), optional
        In place of all these: the decision values on the training rows, with the intercept.
    beta, beta0, margin : optional
        In place of ``w`` and ``b``: the book's β of length 1, β₀ and M. Without ``margin``, only
        the hyperplane is judged.
    tol : float
        The error allowed in f on each training row, as a share of that row's unit. Near the
        margin the unit is at most eight times the margin's height, or in regression the targets'
        median deviation, so the default allows 2.4% of that. It grows on far rows, and never
        exceeds the range of the optimal f. Multipliers must also be feasible and meet the KKT
        conditions to this share.
    optimum : Solution, optional
        ``problem.solve()``, if it is at hand. Otherwise the audit solves, from the candidate.
    diagnose : bool
        On failure, look for a neighbouring problem that the candidate does solve.
    time_limit : float, optional
        Seconds for finding the optimum, and as many again for the diagnosis.
    **values
        For a declared program, any of its variables by name, with all of its multipliers or the w
        of each linear function. There is no diagnosis. A :class:`GeneralProblem` is audited so
        too, and also takes its solution's ``w``, ``b``, ``dual_coef`` and ``radius``.

    Returns
    -------
    Report

    Raises
    ------
    InputError
        If the candidate has the wrong shape, or the keywords do not go together.

    Examples
    --------
    >>> import svmqp
    >>> problem = svmqp.KernelDual([[0], [1], [3], [4]], [-1, -1, 1, 1], C=10)
    >>> svmqp.audit(problem, alpha=[0, 0.5, 0.5, 0], b=-2).verdict
    'pass'
    >>> svmqp.audit(problem, w=[1], b=2).causes
    ('b_sign',)
    >>> svmqp.audit(problem, support=[2, 1], dual_coef=[0.5, -0.5], b=-2).verdict
    'pass'
    """
    if not isinstance(problem, Problem | GeneralProblem | Program):
        message = (
            f"problem must be a formulation such as svmqp.KernelDual, not {type(problem).__name__}."
            " For a fitted model, use svmqp.audit_estimator."
        )
        raise InputError(message, argument="problem")
    tol = checks.number(tol, "tol", above=0)
    time_limit = checks.time_limit(time_limit)
    usual = {"alpha": alpha, "alpha_star": alpha_star, "dual_coef": dual_coef, "w": w, "b": b}
    usual |= {"support": support, "support_vectors": support_vectors, "f": f}
    usual |= {"beta": beta, "beta0": beta0, "margin": margin}
    given = {name: value for name, value in (usual | values).items() if value is not None}
    best: Any = optimum
    if isinstance(problem, Program):
        if not (
            optimum is None or (isinstance(optimum, ProgramSolution) and optimum.program is problem)
        ):
            raise InputError("optimum must come from this program's solve().", argument="optimum")
        return audit_program(
            problem, given, tol, lambda: best or problem.solve(time_limit=time_limit)
        )
    if isinstance(problem, GeneralProblem):
        best = None if optimum is None else _of_this_problem(problem, optimum)
        return audit_general(problem, read_general(problem, given), tol, best, time_limit)
    if values:
        name = next(iter(values))
        raise InputError(f"An answer has {', '.join(usual)}, and no {name}.", argument=name)
    optimum = None if optimum is None else _of_this_problem(problem, optimum)
    candidate, faults = read_answer(problem, given, tol)
    began = time.perf_counter()
    report, measured = judge(problem, candidate, tol, optimum, time_limit)
    if not diagnose or report.verdict != "fail" or measured is None:
        return report.with_faults(faults)
    if time_limit is None:
        time_limit = max(DIAGNOSIS_SECONDS, DIAGNOSIS_FACTOR * (time.perf_counter() - began))
    return diagnosed(report, candidate, *measured, time_limit).with_faults(faults)


def _of_this_problem(problem: Problem | GeneralProblem, optimum: Any) -> Any:
    from joblib import hash as digest

    if not isinstance(optimum, Solution | GeneralSolution):
        raise InputError("optimum must be a Solution from problem.solve().", argument="optimum")
    other = optimum.problem
    if other is not problem and (
        other.describe() != problem.describe()
        or any(
            digest(getattr(other, name, None)) != digest(getattr(problem, name, None))
            for name in ("X", "y", "weights", "groups")
        )
    ):
        message = f"optimum solves another problem, {other.describe()}, or one with other data."
        raise InputError(message, argument="optimum")
    return optimum
