"""The corpus of named problems, and the choice of those that a solver supports."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import svmqp
from svmqp.core import checks
from svmqp.core.arrays import is_sparse
from svmqp.io import settings
from svmqp.testing.tags import OF_OPTIMUM, OF_PROBLEM, TAGS
from svmqp.testing.variations import INTERCEPTS, LOSSES, entries

if TYPE_CHECKING:
    from svmqp.analysis.proof import Proof

FORMULATIONS = tuple(settings.FORMULATIONS)
KERNELS = ("Linear", "Polynomial", "RBF", "Precomputed")
DIFFICULTIES = ("easy", "medium", "hard")

#: One name or several. A class, such as ``svmqp.RBF``, stands for its name.
Names = str | type | Iterable[str | type]


@dataclass(frozen=True, eq=False)
class Case:
    """A named problem.

    Attributes
    ----------
    name : str
    problem : Problem
        In the corpus, classes are −1 and +1, or 0, 1, 2, … in a joint problem. C is finite.
    difficulty : {"easy", "medium", "hard"}
        Easy cases are ordinary. Medium ones are degenerate or oddly scaled, which tests a solver's
        logic. Hard ones are ill-conditioned, which tests its arithmetic and its convergence.
    """

    name: str
    problem: svmqp.Problem | svmqp.GeneralProblem
    difficulty: str = "easy"

    @cached_property
    def solution(self) -> Any:
        """The certified optimum, against which answers are audited."""
        return self.problem.solve()

    @cached_property
    def proof(self) -> "Proof":
        """Rigorous bounds on that optimum. Every case of the corpus but the large has them."""
        proof: Proof = self.solution.prove()
        return proof

    @cached_property
    def tags(self) -> tuple[str, ...]:
        """What the case provokes, out of :data:`TAGS`."""
        return tuple(tag for tag in TAGS if self.has(tag))

    def has(self, tag: str) -> bool:
        """Whether the case has this tag."""
        if checks.choice(tag, "tag", TAGS) in OF_PROBLEM:
            return bool(OF_PROBLEM[tag](self.problem))
        return isinstance(self.problem, svmqp.Problem) and bool(OF_OPTIMUM[tag](self.solution))


@cache
def _everything() -> tuple[Case, ...]:
    return tuple(Case(name, problem, difficulty) for name, difficulty, problem in entries())


def corpus(
    *,
    formulations: Names = FORMULATIONS,
    kernels: Names = KERNELS,
    losses: Names = LOSSES,
    intercepts: Names = INTERCEPTS,
    weighted: bool = True,
    sparse: bool = True,
    large: bool = True,
    difficulty: str = "hard",
    tags: Names = (),
) -> dict[str, Case]:
    """The cases by name: all of them, or those within the given limits.

    ``PenalizedPrimal`` and a linear ``KernelDual`` are one problem. If only one of the two is
    asked for, the other's cases are restated in it.

    Parameters
    ----------
    formulations : str or sequence of str
        The formulations allowed, such as ``"KernelDual"``.
    kernels : str or sequence of str
        The kernels allowed, such as ``"RBF"``.
    losses : str or sequence of str
        The losses allowed, of ``"plain"`` and ``"squared"``.
    intercepts : str or sequence of str
        The intercepts allowed, of ``"free"``, ``"none"`` and ``"penalised"``. ``SVDD`` and
        ``RankSVM`` have no b to speak of, and come with any.
    weighted : bool
        Whether sample weights are allowed.
    sparse : bool
        Whether a sparse X is allowed.
    large : bool
        Whether thousands of rows are allowed.
    difficulty : {"easy", "medium", "hard"}
        The hardest allowed.
    tags : str or sequence of str
        If any are given, only cases with at least one of them.

    Examples
    --------
    >>> from svmqp.testing import corpus
    >>> case = corpus()["b-interval-line"]
    >>> case.problem, case.tags
    (KernelDual(4 rows, C=0.01), ('b-interval',))
    >>> list(corpus(kernels="RBF", losses="plain", intercepts="free", tags="empty-support"))
    ['svr-all-inside-tube-rbf']
    """
    forms = as_names(formulations, "formulations", FORMULATIONS)
    kinds, wanted = as_names(kernels, "kernels", KERNELS), as_names(tags, "tags", TAGS)
    losses = as_names(losses, "losses", LOSSES)
    intercepts = as_names(intercepts, "intercepts", INTERCEPTS)
    hardest = DIFFICULTIES.index(checks.choice(difficulty, "difficulty", DIFFICULTIES))
    return {
        case.name: case
        for case in (_restated(case, forms) for case in _everything())
        if type(case.problem).__name__ in forms
        and type(case.problem.kernel).__name__ in kinds
        and case.problem.loss in losses
        and (case.problem.intercept in intercepts or _has_no_b(case.problem))
        and (weighted or case.problem.sample_weight is None)
        and (sparse or not is_sparse(case.problem.X))
        and (large or not case.has("large"))
        and DIFFICULTIES.index(case.difficulty) <= hardest
        and (not wanted or any(map(case.has, wanted)))
    }


def _has_no_b(problem: Any) -> bool:
    return isinstance(problem, svmqp.SVDD | svmqp.RankSVM)


def as_names(given: Any, argument: str, options: Sequence[str]) -> list[str]:
    """One name or several, in any case of letters, as spelled among the options."""
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    names = [item.__name__ if isinstance(item, type) else item for item in items]
    spellings = {option.lower(): option for option in options}
    if "penalised" in options:
        spellings["penalized"] = "penalised"
    if "Polynomial" in options:
        spellings["poly"] = "Polynomial"
    return [checks.choice(spellings.get(str(n).lower(), n), argument, options) for n in names]


def _restated(case: Case, formulations: Sequence[str]) -> Case:
    problem, name = case.problem, type(case.problem).__name__
    other = {"KernelDual": "PenalizedPrimal", "PenalizedPrimal": "KernelDual"}.get(name)
    if name in formulations or other not in formulations or problem.kernel != svmqp.Linear():
        return case
    return _stated_as(case, str(other))


@cache
def _stated_as(case: Case, formulation: str) -> Case:
    names = (field.name for field in fields(svmqp.PenalizedPrimal))
    arguments = {name: getattr(case.problem, name) for name in names}
    return replace(case, problem=getattr(svmqp, formulation)(**arguments))
