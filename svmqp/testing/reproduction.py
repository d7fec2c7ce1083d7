"""What a failed run tells the solver's author: code that repeats a failure, and a hint."""

from svmqp.auditing.snippet import to_code
from svmqp.testing.cases import Case, corpus
from svmqp.testing.commands import Command
from svmqp.testing.results import Result
from svmqp.testing.running import Fit, smallest
from svmqp.testing.scorecard import Scorecard


def reproduction(
    fit: Fit, card: Scorecard, *, tol: float | None = None, shrink: bool = True
) -> str:
    """One of the scorecard's failures, with code that repeats it. A wrong answer comes first."""
    result = min(card.failures, key=_priority)
    rows, by_name = result.case.problem.n, _by_name(result.case)
    result = smallest(fit, result, tol) if shrink and not by_name else result
    problem, name = result.case.problem, result.case.name
    shrunk = f", shrunk from {rows} rows to {problem.n}" if problem.n < rows else ""
    setup = [f"fit = svmqp.testing.{fit!r}"] if isinstance(fit, Command) else []
    option = "" if tol is None else f", tol={tol!r}"
    check = f"svmqp.testing.check_solver(fit, cases=problem{option}, shrink=False)"
    code = "\n".join([by_name or to_code(problem), *setup, check])
    parts = [f"{name}{shrunk}: {result.outcome}. {result.detail}", result.output]
    return "\n\n".join(filter(None, [*parts, "To repeat it:", code]))


def _priority(result: Result) -> tuple[bool, bool, int]:
    return result.outcome == "timed out", result.outcome != "wrong", result.case.problem.n


def _by_name(case: Case) -> str | None:
    """Code that fetches one of the corpus's large cases, whose size is its point."""
    kind = type(case.problem).__name__
    if not case.has("large") or corpus(formulations=kind).get(case.name) is not case:
        return None
    fetch = f"svmqp.testing.corpus(formulations={kind!r})[{case.name!r}]"
    return f"import svmqp\n\nproblem = {fetch}.problem"


def kernel_hint(card: Scorecard) -> str:
    """A solver that passes with some kernels and mostly fails with the rest may not have those."""
    failed: dict[str, list[bool]] = {}
    for result in card.results:
        failed.setdefault(type(result.case.problem.kernel).__name__, []).append(result.failed)
    good = [kernel for kernel, flags in failed.items() if not any(flags)]
    bad = [kernel for kernel, flags in failed.items() if 2 * sum(flags) > len(flags)]
    if not good or not bad:
        return ""
    return f"If the solver has no {' or '.join(bad)} kernel, pass kernels={good}."
