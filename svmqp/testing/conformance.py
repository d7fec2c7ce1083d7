"""A whole test suite for a solver, as one call or as pytest parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import svmqp
from svmqp.auditing.answers import BOOK
from svmqp.core.errors import InputError
from svmqp.core.files import FilePath
from svmqp.testing.cases import Case, corpus
from svmqp.testing.commands import Command
from svmqp.testing.reproduction import kernel_hint, reproduction
from svmqp.testing.running import (
    Cases,
    Fit,
    as_cases,
    excuses,
    require_solver,
    score,
)
from svmqp.testing.scorecard import Scorecard

#: What a solver is taken to support unless its author says otherwise: the textbook C-SVC.
ASSUMED: dict[str, Any] = {
    "formulations": ("KernelDual",),
    "kernels": ("Linear", "Polynomial", "RBF"),
    "losses": ("plain",),
    "intercepts": ("free",),
    "weighted": False,
    "sparse": False,
    "large": True,
    "difficulty": "medium",
    "tags": (),
}


def check_solver(
    fit: Fit,
    *,
    cases: Cases | None = None,
    expected_failures: Mapping[str, str] | None = None,
    tol: float | None = None,
    baseline: FilePath | None = None,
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
        ``TimeoutError`` to give up on one. Two classes always come to it as −1 and +1.
    cases : cases or problems, optional
        Used in place of the corpus. One with no optimum raises the error of its ``solve()``.
    expected_failures : dict, optional
        From a case's name, or a tag, to the reason why it may fail.
    tol : float, optional
        The audit's tolerance, if not its default.
    baseline : path, optional
        A file from :meth:`Scorecard.save`. Only a case that got worse since then is a failure.
    shrink : bool
        Whether the failure that is printed is first made as small as possible.
    n_jobs : int, optional
        As in joblib.
    **supports
        The limits of :func:`corpus`. By default the solver gets ``KernelDual`` with the linear,
        polynomial and RBF kernels, the plain loss, a free intercept, no weights and a dense X, up
        to medium difficulty, large cases included. A solver that answers with ``w`` alone gets the
        linear kernel only.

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
    card = score(
        fit, chosen, tol=tol, expected_failures=expected_failures, baseline=baseline, n_jobs=n_jobs
    )
    if card.verdict == "pass":
        return card
    parts = [card.summary(), str(card).removesuffix(card.summary()).rstrip()]
    if card.failures:
        parts += [kernel_hint(card), reproduction(fit, card, tol=tol, shrink=shrink)]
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

    def w_alone(case: Case) -> bool:
        try:
            given = {key for key, value in fit(case.problem).items() if value is not None}
        except Exception, SystemExit:  # the run itself reports this
            return False
        return given <= {"w", "b", *BOOK, "warning"}

    other = next((case for case in cases if case.problem.kernel != svmqp.Linear()), None)
    return other is not None and w_alone(linear) and w_alone(other)
