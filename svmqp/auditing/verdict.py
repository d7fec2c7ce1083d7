"""Solve for the optimum, measure the candidate against it, and reach a verdict."""

from dataclasses import replace

import numpy as np

from svmqp.auditing import conditions, figures
from svmqp.auditing.candidate import Candidate
from svmqp.auditing.evidence import Cause, Measures
from svmqp.auditing.measuring import KKT, Measurement, measure, measure_alone
from svmqp.auditing.reference import ROUNDING, Reference, reference_of
from svmqp.auditing.report import Report
from svmqp.auditing.scales import in_own_scale, level_of
from svmqp.auditing.units import Residual
from svmqp.core.arrays import Floats
from svmqp.core.errors import (
    BudgetError,
    IndefiniteKernelError,
    InputError,
    NotCertifiedError,
    NotSeparableError,
    TooLargeError,
)
from svmqp.core.space import Space
from svmqp.core.threads import serial_blas
from svmqp.formulations.base import Problem
from svmqp.solution import Solution

#: Without the optimum's units, only a breach of this share of the candidate's own is plain.
PLAINLY_WRONG = 0.1


def judge(
    problem: Problem,
    candidate: Candidate,
    tol: float,
    optimum: Solution | None,
    time_limit: float | None,
) -> tuple[Report, tuple[Reference, Measurement] | None]:
    """The report without a diagnosis, and the measurement if there is an optimum to compare."""
    blank = Report("fail", problem.describe(), tol, problem=problem, optimum=optimum)
    if (fault := candidate.unusable()) is not None:
        cause = Cause("not_finite", f"The solver diverged or divided by zero: {fault}.")
        return replace(
            blank, findings=(f"It is not usable: {fault}.",), explanations=(cause,)
        ), None

    space = None
    try:
        space = problem.space()
        if optimum is None:
            first = in_own_scale(problem, candidate, None, tol).candidate
            optimum = problem.solve(start=starting_point(problem, first), time_limit=time_limit)
    except (NotSeparableError, BudgetError, InputError) as error:
        if isinstance(error, InputError) and not hasattr(error, "usable"):
            raise
        finding = "The problem has no optimum, so no answer is right."
        cause = Cause("no_optimum", str(error))
        return replace(blank, findings=(finding,), explanations=(cause,)), None
    except (IndefiniteKernelError, NotCertifiedError, TooLargeError) as error:
        return _without_optimum(blank, problem, space, candidate, str(error)), None

    reading = in_own_scale(problem, candidate, optimum, tol)
    with serial_blas(), np.errstate(all="ignore"):  # a wild answer fails, however it overflows
        reference = reference_of(problem, space, optimum)
        found = measure(reference, reading, tol)
        measures, rows = figures.all_measures(reference, found), figures.rows_of(problem, found)
        offenders = figures.offenders(problem, found, rows, tol)
    notes = [f"The candidate was read in {reading.scale}."] if reading.scale else []
    if reference.constant:
        notes.append(f"The optimal f is constant, so errors are shares of {reference.spread:.6g}.")
    if candidate.b is None and problem.intercept == "free":
        notes.append("No b was given, so the best one was assumed.")
    if candidate.any_scale:
        notes.append("No margin was given, so only the hyperplane was judged.")
    verdict = found.verdict(tol)
    report = replace(
        blank,
        verdict=verdict,
        findings=_findings({name: test for name, test in found.tests.items() if test.size > tol}),
        explanations=(_rounding(found, tol),) if verdict == "undecided" else (),
        notes=tuple(notes),
        measures=measures,
        offenders=offenders,
        rows=rows,
        optimum=optimum,
    )
    return report, (reference, found)


def _rounding(found: Measurement, tol: float) -> Cause:
    name, test = next(pair for pair in found.tests.items() if pair[1].verdict(tol) != "pass")
    words = (
        f"Rounding could move the test of {name} by {np.max(test.noise):.1e} of its unit, which "
        "hides whether the answer is right. Centre and scale the features, or raise tol."
    )
    return Cause("rounding", words)


def starting_point(problem: Problem, candidate: Candidate) -> Floats | None:
    """Multipliers to start from. Those that are far from feasible would only slow the solve."""
    if candidate.alpha is None or infeasible(problem, candidate, PLAINLY_WRONG):
        return None
    return candidate.coef(problem)


def infeasible(problem: Problem, candidate: Candidate, share: float) -> dict[str, Residual]:
    """The constraints that are broken by more than a share of the candidate's own units."""
    if (alpha := candidate.alpha) is None:
        return {}
    level = level_of(problem, alpha, np.zeros(problem.n))
    unit, rounding = conditions.own_units(problem, alpha, level), ROUNDING * np.abs(alpha).sum()
    tests = conditions.feasibility(problem, alpha, level, unit, float(rounding))
    return {name: test for name, test in tests.items() if test.verdict(share) == "fail"}


def _without_optimum(
    blank: Report, problem: Problem, space: Space | None, candidate: Candidate, reason: str
) -> Report:
    """Undecided, unless the candidate is plainly wrong."""
    reading = in_own_scale(problem, candidate, None, blank.tol)
    limit = max(blank.tol, PLAINLY_WRONG)
    failed = infeasible(problem, reading.candidate, limit)
    sizes = {name: test.size for name, test in failed.items()}
    report = replace(blank, measures=Measures(feasibility=sizes))
    if space is not None:
        with serial_blas(), np.errstate(all="ignore"):
            found = measure_alone(problem, space, reading)
            measures, rows = figures.own_measures(problem, found), figures.rows_of(problem, found)
            offenders = figures.offenders(problem, found, rows, blank.tol)
        for name in (KKT, conditions.TUBE):
            if name in found.tests and found.tests[name].verdict(limit) == "fail":
                failed[name] = found.tests[name]
        report = replace(blank, measures=measures, offenders=offenders, rows=rows)
    return replace(
        report,
        verdict="fail" if failed else "undecided",
        findings=_findings(failed),
        explanations=(Cause("unsolved", f"There is no optimum to compare with. {reason}"),),
    )


def _findings(tests: dict[str, Residual]) -> tuple[str, ...]:
    return tuple(figures.finding(name, test.size) for name, test in tests.items())
