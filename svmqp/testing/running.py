"""Run a solver on cases, and sort what happens into outcomes."""

import re
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

import svmqp
from svmqp.auditing.auditor import DEFAULT_TOL
from svmqp.auditing.shrinking import shrink
from svmqp.core import checks
from svmqp.core.errors import InputError, SVMQPError
from svmqp.core.files import FilePath
from svmqp.io.exchange import ANSWER_KEYS, answer_of
from svmqp.io.settings import file_targets
from svmqp.testing.baseline import read_baseline
from svmqp.testing.cases import Case, corpus
from svmqp.testing.processes import Ends, ProgramError
from svmqp.testing.results import Result
from svmqp.testing.scorecard import Scorecard
from svmqp.testing.tags import TAGS

#: From a problem to the keywords of :func:`svmqp.audit`, and perhaps a ``"warning"``.
type Fit = Callable[[Any], Any]
type AnyProblem = svmqp.Problem | svmqp.GeneralProblem
#: One case, several, or a dict of them such as :func:`corpus` returns. A bare problem is a case.
type Cases = Case | AnyProblem | Iterable[Case | AnyProblem] | Mapping[str, Any]


class UnreadableAnswer(SVMQPError):
    """The solver ended without an error, but left no usable answer."""


#: The exceptions by which a solver says something other than that it crashed.
SIGNALS = {
    NotImplementedError: "unsupported",
    TimeoutError: "timed out",
    UnreadableAnswer: "unreadable",
}


def score(
    fit: Fit,
    cases: Cases,
    *,
    tol: float | None = None,
    expected_failures: Mapping[str, str] | None = None,
    baseline: FilePath | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Scorecard:
    """Run a solver on these cases and return its scorecard, whatever the outcomes.

    The arguments are those of :func:`check_solver`. ``progress`` draws a bar on standard error.

    Examples
    --------
    >>> from svmqp.testing import corpus, score
    >>> guess = lambda problem: {"w": [1.0], "b": -1.0}
    >>> score(guess, [corpus()["two-points"], corpus()["nine-points"]])
    <Scorecard FAIL: of 2 cases, 1 pass, 1 wrong.>
    """
    require_solver(fit, tol)
    if n_jobs is not None and (not isinstance(n_jobs, int) or n_jobs == 0):
        message = f"n_jobs must be a whole number other than 0, not {n_jobs!r}."
        raise InputError(message, argument="n_jobs", value=n_jobs)
    chosen = as_cases(cases)
    reasons = excuses(chosen, expected_failures)
    tol = DEFAULT_TOL if tol is None else tol
    before = None if baseline is None else read_baseline(baseline, chosen, tol)
    for case in chosen:
        case.solution  # noqa: B018 (raises for want of an optimum, before fit can run for ever)
    jobs = (delayed(judge)(fit, case, tol) for case in chosen)
    results = Parallel(n_jobs=n_jobs, return_as="generator")(jobs)
    bar = tqdm(results, total=len(chosen), disable=not progress, leave=False, unit="case")
    annotated = (
        replace(result, case=case, expected=reason)
        for result, case, reason in zip(bar, chosen, reasons, strict=True)
    )
    return Scorecard(tuple(annotated), before)


def judge(fit: Fit, case: Case, tol: float | None, *, diagnose: bool = True) -> Result:
    """Fit one case, and audit the answer."""
    optimum, began = case.solution, time.perf_counter()
    try:
        answer = fit(case.problem)
    except (Exception, SystemExit) as error:
        seconds = time.perf_counter() - began
        return replace(_without_answer(case, error), seconds=seconds)
    result = partial(Result, case, seconds=time.perf_counter() - began)
    try:
        options: dict[str, Any] = {
            "tol": tol or DEFAULT_TOL,
            "optimum": optimum,
            "diagnose": diagnose,
        }
        report = svmqp.audit(case.problem, **_keywords(answer), **options)
    except (InputError, UnreadableAnswer) as error:
        return result("unreadable", str(error))
    detail = "" if report.ok else " ".join([*report.findings, report.diagnosis]).strip()
    if report.verdict != "fail":
        return result(report.verdict, detail, report=report)
    if isinstance(answer, Mapping) and answer.get("warning"):
        return result("warned", f"{detail} The solver said: {answer['warning']}", report=report)
    return result("wrong", detail, report=report)


def _without_answer(case: Case, error: BaseException) -> Result:
    for kind, outcome in SIGNALS.items():
        if isinstance(error, kind):
            return Result(case, outcome, str(error))
    if isinstance(error, ProgramError):
        return Result(case, "crashed", str(error), output=str(error.finished.output))
    ends = Ends()
    for line in "".join(traceback.format_exception(error)).splitlines():
        ends.add(line)
    return Result(case, "crashed", f"{type(error).__name__}: {error}", output=str(ends))


def _keywords(answer: Any) -> dict[str, Any]:
    if isinstance(answer, svmqp.Solution | svmqp.GeneralSolution):
        return answer_of(answer)
    known = (*ANSWER_KEYS, "warning")
    if isinstance(answer, Mapping) and all(key in known for key in answer):
        return {key: value for key, value in answer.items() if key != "warning"}
    got = f"the keys {list(answer)}" if isinstance(answer, Mapping) else type(answer).__name__
    raise UnreadableAnswer(f"fit must return a dict with some of the keys {known}, not {got}.")


def smallest(fit: Fit, result: Result, tol: float | None) -> Result:
    """The same outcome on the smallest problem that shows it."""
    if result.outcome == "timed out":  # every trial could take the whole time limit
        return result

    def kind(result: Result) -> tuple[str, str]:
        """The outcome, and of a crash the exception's name or the exit code."""
        crashed = result.outcome == "crashed"
        return result.outcome, re.split("[:.]", result.detail)[0] if crashed else ""

    def still_fails(problem: Any) -> bool:
        trial = replace(result.case, problem=problem)
        return kind(judge(fit, trial, tol, diagnose=False)) == kind(result)

    case = replace(result.case, problem=shrink(result.case.problem, still_fails))
    small = judge(fit, case, tol)
    return (
        small if small.outcome == result.outcome else result
    )  # a random solver may not fail again


def require_solver(fit: Any, tol: Any) -> None:
    if not callable(fit):
        message = f"fit must be a function from a problem to its answer, not {fit!r}."
        raise InputError(message, argument="fit", value=fit)
    if tol is not None:
        checks.number(tol, "tol", above=0)


def as_cases(cases: Cases) -> list[Case]:
    items = cases if isinstance(cases, Iterable) and not isinstance(cases, str) else [cases]
    named = items.items() if isinstance(items, Mapping) else enumerate(items)
    chosen = []
    for name, item in named:
        if not isinstance(item, Case | svmqp.Problem | svmqp.GeneralProblem):
            message = f"cases must hold cases or problems, not {item!r}."
            raise InputError(message, argument="cases", value=item)
        label = name if isinstance(name, str) else f"problem-{name}"
        chosen.append(_with_signs(item if isinstance(item, Case) else Case(label, item)))
    if not chosen:
        raise InputError("No case is within these limits, so nothing would be tested.")
    return chosen


def _with_signs(case: Case) -> Case:
    """The case with its two classes as −1 and +1, or in a joint problem as 0, 1, 2, …"""
    problem: Any = case.problem
    if not hasattr(problem, "classes") or np.array_equal(problem.y, y := file_targets(problem)):
        return case
    return replace(case, problem=replace(problem, X=problem.rows, y=y.astype(float)))


def excuses(cases: list[Case], expected: Mapping[str, str] | None) -> list[str | None]:
    """For each case, the reason given for its name or for one of its tags."""
    argument, expected = "expected_failures", {} if expected is None else expected
    if not isinstance(expected, Mapping):
        message = f"{argument} must be a dict from a case's name or a tag to the reason."
        raise InputError(message, argument=argument, value=expected)
    known = {*TAGS, *(corpus() if expected else ()), *(case.name for case in cases)}
    for key in expected.keys() - known:
        message = f"The expected failure {key!r} is neither a case's name nor a tag."
        raise InputError(message, argument=argument, value=key)

    def reason(case: Case) -> str | None:
        keys = [case.name, *(tag for tag in TAGS if tag in expected and case.has(tag))]
        return next((str(expected[key]) for key in keys if key in expected), None)

    return [reason(case) for case in cases]
