"""Look for small data on which a hand-written formulation has the wrong optimum."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.auditing import Report
from svmqp.auditing.shrinking import shrink
from svmqp.auditing.snippet import to_code
from svmqp.core import checks
from svmqp.core.errors import BudgetError, InputError, NotCertifiedError, NotSeparableError
from svmqp.formulations.base import Problem
from svmqp.formulations.classifier import TwoClasses
from svmqp.formulations.general import GeneralProblem
from svmqp.formulations.joint import Joint
from svmqp.formulations.rank_svm import RankSVM
from svmqp.kernels.functions import Precomputed
from svmqp.study.verification.program import PLACES, read_program
from svmqp.study.verification.verifier import DEFAULT_TOL, judge, names_in

type Formulation = Problem | GeneralProblem

#: Settings are drawn from these. None is 1, which would hide a factor that was left out.
SETTINGS = {
    "C": (2.0, 0.1, 0.5, 20.0),
    "epsilon": (0.5, 0.2, 2.0),
    "nu": (0.6, 0.3, 0.8),
    "budget": (1.5, 0.5, 3.5),
    "quantile": (0.75, 0.3, 0.9),
}
#: Draws per trial. A hard margin, a budget or a ν often has no optimum, and that is no trial.
DRAWS = 20
#: Solves spent on making a counterexample smaller.
SHRINKING_TRIALS = 80


@dataclass(frozen=True, eq=False)
class Counterexample:
    """A small ``problem`` on which the program is wrong, and the ``report`` that shows it."""

    problem: Formulation
    report: Report

    @property
    def code(self) -> str:
        """Python that builds the problem."""
        return to_code(self.problem)

    def __repr__(self) -> str:
        return f"{self.code}\n\n{self.report}"


def find_counterexample(
    build: Callable[[Any], Any],
    formulation: type[Formulation] | Iterable[Any],
    *,
    trials: int = 40,
    seed: int = 0,
    weighted: bool = False,
    tol: float = DEFAULT_TOL,
    **settings: Any,
) -> Counterexample | None:
    """Try a hand-written formulation on many small problems, and shrink the first that it fails.

    Parameters
    ----------
    build : callable
        From one of our problems to the user's program for it. It reads the data from
        ``problem.X``, ``problem.y`` (−1 and +1 for classes), ``problem.C`` and so on. It returns
        :func:`verify`'s keywords as a dict, or the program alone if its variables have our names.
    formulation : class, or iterable of problems
        A class such as ``svmqp.KernelDual``, whose problems are then drawn at random; or the
        problems to try, such as ``svmqp.testing.corpus(...).values()``.
    trials : int
        How many problems with an optimum are drawn.
    seed : int
        The seed from which they are drawn.
    weighted : bool
        Whether they have sample weights.
    **settings
        The formulation's keywords that are to stay fixed, such as ``kernel`` or ``C``.

    Returns
    -------
    Counterexample or None
        None if no problem failed, which is evidence and not proof.

    Raises
    ------
    NotCertifiedError
        If none failed, but fewer than half of those with an optimum could be decided.

    Examples
    --------
    >>> import svmqp
    >>> def no_equality(problem):
    ...     qp = problem.qp()
    ...     return {"program": (qp.P, qp.q, qp.G, qp.h), "alpha": slice(None)}
    >>> svmqp.find_counterexample(no_equality, svmqp.KernelDual).problem.n
    2
    """
    tol = checks.number(tol, "tol", above=0)
    if not callable(build):
        raise InputError("build must be a function from a problem to a program.", argument="build")
    trials, verdicts = int(checks.number(trials, "trials", at_least=1)), []
    for problem in _candidates(formulation, DRAWS * trials, seed, weighted, settings):
        try:
            report = _report(build, problem, tol)
        except Exception as error:
            error.add_note(f"While trying:\n{to_code(problem)}")
            raise
        if report is None:
            continue
        if report.verdict == "fail":
            return _smallest(build, problem, tol, settings)
        verdicts.append(report.ok)
        if isinstance(formulation, type) and len(verdicts) == trials:
            break
    if 2 * sum(verdicts) < max(len(verdicts), 1):
        cause = f"{len(verdicts)} problems had an optimum, and {sum(verdicts)} could be decided"
        raise NotCertifiedError.because(cause, "Try other settings, or more trials")
    return None


def _report(build: Any, problem: Formulation, tol: float, diagnose: bool = False) -> Report | None:
    try:
        optimum = problem.solve()
    except BudgetError, NotSeparableError, InputError:  # the last is a ν out of range
        return None
    built = build(problem)
    places = (
        dict(built) if isinstance(built, Mapping) and "program" in built else {"program": built}
    )
    program = places.pop("program")
    names = names_in(problem, optimum)
    for name in places:
        checks.choice(name, "Each key beside 'program'", [*dict.fromkeys([*PLACES, *names])])
    places = {name: place for name, place in places.items() if place is not None}
    return judge(problem, optimum, read_program(program, places, names), tol, diagnose)


def _smallest(
    build: Any, problem: Formulation, tol: float, fixed: Mapping[str, Any]
) -> Counterexample:
    def still_fails(smaller: Formulation) -> bool:
        # build may have a fixed setting written into it, and would be wrong for any other.
        if any(getattr(smaller, name) != getattr(problem, name) for name in fixed):
            return False
        try:
            report = _report(build, smaller, tol)
        except Exception:  # a crash is another fault than the one that was found
            return False
        return report is not None and report.verdict == "fail"

    smallest = shrink(problem, still_fails, max_trials=SHRINKING_TRIALS)
    report = _report(build, smallest, tol, diagnose=True)
    assert report is not None
    return Counterexample(smallest, report)


def _candidates(
    formulation: Any, count: int, seed: int, weighted: bool, settings: dict[str, Any]
) -> Iterator[Formulation]:
    if not isinstance(formulation, type):
        items = formulation.values() if isinstance(formulation, Mapping) else formulation
        items = items if isinstance(items, Iterable) else []
        problems: list[Any] = [getattr(item, "problem", item) for item in items]
        if problems and all(isinstance(problem, Problem | GeneralProblem) for problem in problems):
            if settings or weighted:
                message = "Settings apply only to a class. These problems have their own."
                raise InputError(message, argument="formulation")
            return iter(problems)
    elif issubclass(formulation, Problem | GeneralProblem) and dataclasses.is_dataclass(
        formulation
    ):
        names = [field.name for field in dataclasses.fields(formulation) if field.kw_only]
        if weighted and "sample_weight" not in names:
            raise InputError(f"{formulation.__name__} takes no weights.", argument="weighted")
        for name in settings:
            checks.choice(name, "Each setting", [x for x in names if x != "sample_weight"])
        random = np.random.default_rng(seed)
        drawn = [name for name in SETTINGS if name in names]
        return (_draw(formulation, random, drawn, weighted, settings) for _ in range(count))
    message = "formulation must be a class such as svmqp.KernelDual, or a list of problems."
    raise InputError(message, argument="formulation")


def _draw(
    formulation: Any,
    random: np.random.Generator,
    drawn: list[str],
    weighted: bool,
    fixed: dict[str, Any],
) -> Formulation:
    """Rows on a lattice, for ties and repeats, and off the origin, so that b matters."""
    n, d = random.integers(4, 11), random.integers(1, 4)
    X = random.integers(-2, 3, (n, d)) + random.integers(-2, 3, d)
    score = X @ random.normal(size=d) + random.choice([0, 1, 3]) * random.normal(size=n)
    parameters = [field.name for field in dataclasses.fields(formulation)]
    ranks = score.argsort().argsort()
    if issubclass(formulation, TwoClasses):
        targets = [np.where(ranks < random.integers(1, n), -1.0, 1.0)]
    elif issubclass(formulation, Joint):
        targets = [3 * ranks // n]
    elif formulation is RankSVM:
        targets = [ranks // 2]
    else:
        targets = [score.round()] if "y" in parameters else []
    settings = {name: random.choice(SETTINGS[name]) for name in drawn} | fixed
    if weighted:
        settings["sample_weight"] = random.choice([0.5, 1.0, 2.0, 3.0], n)
    rows = X @ X.T if type(fixed.get("kernel")) is Precomputed else X
    problem: Formulation = formulation(rows, *targets, **settings)
    return problem
