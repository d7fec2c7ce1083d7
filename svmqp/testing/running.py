"""Run a solver on cases, and sort what happens into outcomes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from joblib import Parallel, delayed
from tqdm import tqdm

import svmqp
from svmqp.auditing.shrinking import shrink
from svmqp.core import checks
from svmqp.core.errors import InputError, SVMQPError
from svmqp.io.exchange import VECTORS, answer_of
from svmqp.testing.cases import Case, corpus
from svmqp.testing.scorecard import Result, Scorecard
from svmqp.testing.tags import TAGS

#: From a problem to the keywords of :func:`svmqp.audit`, and perhaps a ``"warning"``.
Fit: TypeAlias = Callable[[Any], Any]
#: One case, several, or a dict of them such as :func:`corpus` returns. A bare problem is a case.
Cases: TypeAlias = Case | svmqp.Problem | Iterable[Case | svmqp.Problem] | Mapping[str, Any]


class UnreadableAnswer(SVMQPError):
    """The solver ended without an error, but left no usable answer."""


def score(
    fit: Fit,
    cases: Cases,
    *,
    tol: float | None = None,
    expected_failures: Mapping[str, str] | None = None,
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
    # A problem without a certified optimum raises here, before the solver can run for ever on it.
    jobs = [delayed(judge)(fit, case.solution, tol) for case in chosen]
    verdicts = Parallel(n_jobs=n_jobs, return_as="generator")(jobs)
    bar = tqdm(verdicts, total=len(chosen), disable=not progress, leave=False, unit="case")
    return Scorecard(
        tuple(
            Result(case, outcome, detail, reason)
            for (outcome, detail), case, reason in zip(bar, chosen, reasons, strict=True)
        )
    )


def judge(
    fit: Fit, optimum: svmqp.Solution, tol: float | None, *, diagnose: bool = True
) -> tuple[str, str]:
    """The outcome of fitting the problem that has this optimum, and its detail."""
    problem: Any = optimum.problem
    try:
        answer = fit(problem)
    except NotImplementedError as error:
        return "unsupported", str(error)
    except TimeoutError as error:
        return "timed out", str(error)
    except UnreadableAnswer as error:
        return "unreadable", str(error)
    except (Exception, SystemExit) as error:
        return "crashed", f"{type(error).__name__}: {error}"
    try:
        keywords = _keywords(answer)
        options = {} if tol is None else {"tol": tol}
        report = svmqp.audit(problem, **keywords, **options, optimum=optimum, diagnose=diagnose)
    except (InputError, UnreadableAnswer) as error:
        return "unreadable", str(error)
    detail = "" if report.ok else " ".join([*report.findings[:1], report.diagnosis]).strip()
    if report.verdict != "fail":
        return report.verdict, detail
    if isinstance(answer, Mapping) and answer.get("warning"):
        return "warned", f"{detail} The solver said: {answer['warning']}"
    return "wrong", detail


def _keywords(answer: Any) -> dict[str, Any]:
    if isinstance(answer, svmqp.Solution):
        return answer_of(answer)
    known = (*VECTORS, "b", "warning")
    if isinstance(answer, Mapping) and all(key in known for key in answer):
        return {key: value for key, value in answer.items() if key != "warning"}
    got = f"the keys {list(answer)}" if isinstance(answer, Mapping) else type(answer).__name__
    raise UnreadableAnswer(f"fit must return a dict with some of the keys {known}, not {got}.")


def smallest(fit: Fit, result: Result, tol: float | None) -> Result:
    """The same outcome on the smallest problem that shows it."""
    if result.outcome == "timed out":  # every trial could take the whole time limit
        return result

    def still_fails(problem: svmqp.Problem) -> bool:
        outcome, detail = judge(fit, problem.solve(), tol, diagnose=False)
        same_error = outcome != "crashed" or detail.split(":")[0] == result.detail.split(":")[0]
        return outcome == result.outcome and same_error

    case = replace(result.case, problem=shrink(result.case.problem, still_fails))
    outcome, detail = judge(fit, case.solution, tol)
    if outcome != result.outcome:  # the solver is random, and the failure did not come back
        return result
    return Result(case, outcome, detail)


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
        if not isinstance(item, Case | svmqp.Problem):
            message = f"cases must hold cases or problems, not {item!r}."
            raise InputError(message, argument="cases", value=item)
        label = name if isinstance(name, str) else f"problem-{name}"
        chosen.append(item if isinstance(item, Case) else Case(label, item))
    if not chosen:
        raise InputError("No case is within these limits, so nothing would be tested.")
    return chosen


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
