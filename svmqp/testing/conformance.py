"""A whole test suite for a solver, as one call or as pytest parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import svmqp
from svmqp.auditing.snippet import to_code
from svmqp.core.errors import InputError
from svmqp.testing.cases import Case, corpus
from svmqp.testing.commands import Command
from svmqp.testing.running import (
    Cases,
    Fit,
    as_cases,
    excuses,
    require_solver,
    score,
    smallest,
)
from svmqp.testing.scorecard import Result, Scorecard

#: What a solver is taken to support unless its author says otherwise: the textbook C-SVC.
ASSUMED: dict[str, Any] = {
    "formulations": ("KernelDual",),
    "kernels": ("Linear", "Polynomial", "RBF"),
    "losses": ("plain",),
    "intercepts": ("free",),
    "weighted": False,
    "sparse": False,
    "difficulty": "medium",
    "tags": (),
}


def check_solver(
    fit: Fit,
    *,
    cases: Cases | None = None,
    expected_failures: Mapping[str, str] | None = None,
    tol: float | None = None,
    shrink: bool = True,
    n_jobs: int | None = None,
    **supports: Any,
) -> Scorecard:
    """Audit a solver on every case of the corpus that it supports.

    Any optimal answer passes, also where α or b is not unique.

    Parameters
    ----------
    fit : callable
        From a problem to the keywords of :func:`svmqp.audit` as a dict: ``alpha`` (with
        ``alpha_star`` in regression), ``dual_coef`` or ``w``, and ``b``. It may add a
        ``"warning"``, raise ``NotImplementedError`` to decline a problem, or raise
        ``TimeoutError`` to give up on one.
    cases : cases or problems, optional
        Used in place of the corpus. One with no optimum raises the error of its ``solve()``.
    expected_failures : dict, optional
        From a case's name, or a tag, to the reason why it may fail.
    tol : float, optional
        The audit's tolerance, if not its default.
    shrink : bool
        Whether the failure that is printed is first made as small as possible.
    n_jobs : int, optional
        As in joblib.
    **supports
        The limits of :func:`corpus`. By default the solver gets ``KernelDual`` with the linear,
        polynomial and RBF kernels, the plain loss, a free intercept, no weights and a dense X, up
        to medium difficulty. A solver that answers with ``w`` alone gets the linear kernel only.

    Returns
    -------
    Scorecard

    Raises
    ------
    AssertionError
        If a case fails unexpectedly, or the solver declines them all. The message has the
        scorecard, which is also the attribute ``scorecard``, and code that repeats a failure.

    Examples
    --------
    >>> from svmqp.testing import check_solver
    >>> def fit(problem):
    ...     solution = problem.solve()
    ...     return {"alpha": solution.alpha, "b": solution.b_interval[0]}
    >>> check_solver(fit, tags="b-interval").verdict
    'pass'
    """
    __tracebackhide__ = True
    require_solver(fit, tol)
    chosen = select(fit, cases, supports)
    card = score(fit, chosen, tol=tol, expected_failures=expected_failures, n_jobs=n_jobs)
    if card.verdict == "pass":
        return card
    parts = [card.summary(), str(card).removesuffix(card.summary()).rstrip()]
    if card.failures:
        parts += [_hint(card), reproduction(fit, card, tol=tol, shrink=shrink)]
    error = AssertionError("\n\n".join(filter(None, parts)))
    error.scorecard = card  # type: ignore[attr-defined]
    raise error


@dataclass(frozen=True, repr=False)
class Check:
    """One case for one solver. Calling it raises ``AssertionError`` if the solver fails."""

    fit: Fit
    case: Case
    tol: float | None
    shrink: bool

    def __call__(self) -> None:
        __tracebackhide__ = True
        card = score(self.fit, self.case, tol=self.tol)
        if card.failures:
            raise AssertionError(reproduction(self.fit, card, tol=self.tol, shrink=self.shrink))
        if card.verdict != "pass":
            import pytest

            pytest.skip(f"The solver declined. {card.results[0].detail}")

    def __repr__(self) -> str:
        return f"<Check {self.case.name}>"


def parametrize_with_cases(
    fit: Fit,
    *,
    cases: Cases | None = None,
    expected_failures: Mapping[str, str] | None = None,
    tol: float | None = None,
    shrink: bool = True,
    **supports: Any,
) -> Callable[[Any], Any]:
    """A pytest decorator that makes one test of each case, with the argument ``check``.

    The arguments are those of :func:`check_solver`. Expected failures are marked ``xfail``, and
    cases that the solver declines are skipped.

    Examples
    --------
    >>> from svmqp.testing import parametrize_with_cases
    >>> @parametrize_with_cases(lambda problem: problem.solve(), kernels="RBF")
    ... def test_solver(check):
    ...     check()
    """
    import pytest

    require_solver(fit, tol)
    chosen = select(fit, cases, supports)
    parameters = [
        pytest.param(
            Check(fit, case, tol, shrink and reason is None),
            id=case.name,
            marks=[] if reason is None else [pytest.mark.xfail(reason=reason)],
        )
        for case, reason in zip(chosen, excuses(chosen, expected_failures), strict=True)
    ]
    return pytest.mark.parametrize("check", parameters)


def reproduction(
    fit: Fit, card: Scorecard, *, tol: float | None = None, shrink: bool = True
) -> str:
    """One of the scorecard's failures, with code that repeats it. A wrong answer comes first."""
    result = min(card.failures, key=_priority)
    rows = result.case.problem.n
    result = smallest(fit, result, tol) if shrink else result
    problem, name = result.case.problem, result.case.name
    shrunk = f", shrunk from {rows} rows to {problem.n}" * (problem.n < rows)
    setup = [f"fit = svmqp.testing.{fit!r}"] * isinstance(fit, Command)
    option = "" if tol is None else f", tol={tol!r}"
    check = f"svmqp.testing.check_solver(fit, cases=problem{option}, shrink=False)"
    code = "\n".join([to_code(problem), *setup, check])
    return f"{name}{shrunk}: {result.outcome}. {result.detail}\n\nTo repeat it:\n\n{code}"


def _priority(result: Result) -> tuple[bool, bool, int]:
    return result.outcome == "timed out", result.outcome != "wrong", result.case.problem.n


def select(fit: Fit, cases: Cases | None, supports: Mapping[str, Any]) -> list[Case]:
    """The given cases, or else those of the corpus that the solver is said or taken to support."""
    for name in supports.keys() - ASSUMED.keys():
        message = f"There is no option {name!r}. A solver's limits are {', '.join(ASSUMED)}."
        raise InputError(message, argument=name)
    if cases is not None:
        if supports:
            message = f"Pass cases, or limits on the corpus ({', '.join(supports)}), but not both."
            raise InputError(message, argument="cases")
        return as_cases(cases)
    limits = {**ASSUMED, **(fit.supports if isinstance(fit, Command) else {}), **supports}
    chosen = as_cases(corpus(**limits))
    linear = [case for case in chosen if case.problem.kernel == svmqp.Linear()]
    guess = "kernels" not in supports and linear and not isinstance(fit, Command)
    return linear if guess and _answers_with_w_alone(fit, linear[0], chosen) else chosen


def _answers_with_w_alone(fit: Fit, linear: Case, cases: list[Case]) -> bool:
    """Whether the solver is a linear one: it gives no multipliers, even for another kernel."""

    def multipliers(case: Case) -> bool | None:
        try:
            answer = fit(case.problem)
            return any(answer.get(key) is not None for key in ("alpha", "dual_coef"))
        except (Exception, SystemExit):  # the run itself reports this
            return None

    other = next((case for case in cases if case.problem.kernel != svmqp.Linear()), None)
    return other is not None and multipliers(linear) is False and multipliers(other) is False


def _hint(card: Scorecard) -> str:
    """A solver that passes with some kernels and mostly fails with the rest may not have those."""
    failed: dict[str, list[bool]] = {}
    for result in card.results:
        failed.setdefault(type(result.case.problem.kernel).__name__, []).append(result.failed)
    good = [kernel for kernel, flags in failed.items() if not any(flags)]
    bad = [kernel for kernel, flags in failed.items() if 2 * sum(flags) > len(flags)]
    if not good or not bad:
        return ""
    return f"If the solver has no {' or '.join(bad)} kernel, pass kernels={good}."
