"""What an audit found."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from svmqp.auditing import rendering
from svmqp.auditing.evidence import Cause, Fault, Measures, Offender, Rows
from svmqp.auditing.uniqueness import alpha_is_unique
from svmqp.auditing.units import Verdict, worst_of
from svmqp.core.printing import printable
from svmqp.formulations.base import Problem
from svmqp.solution import Solution

#: The version of :meth:`Report.to_dict`'s layout.
FORMAT_VERSION = 1
OF_COEFFICIENTS = "The figures above are those of the model's coefficients."


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The verdict on an answer, with its evidence. Print it, or show it in a notebook.

    Attributes
    ----------
    verdict : {"pass", "fail", "undecided"}
    title : str
        What was audited, in words.
    tol : float
    findings : tuple of str
        Each test that was failed.
    notes : tuple of str
        What was assumed in reading the answer.
    measures : Measures
        The errors in f and w, feasibility, the KKT residual, the objectives and the gap.
    offenders : tuple of Offender
        The worst rows, each with the condition that it breaks.
    rows : Rows or None
        The candidate's α, f and y·f, and its errors, on every row of ``problem``.
    problem : Problem or None
        None for a model with several subproblems.
    optimum : Solution or None
    parts : tuple of Report
        For a multiclass model, one report per subproblem. The verdict is their worst.
    """

    verdict: Verdict
    title: str
    tol: float
    findings: tuple[str, ...] = ()
    explanations: tuple[Cause, ...] = ()
    notes: tuple[str, ...] = ()
    measures: Measures = field(default_factory=Measures)
    offenders: tuple[Offender, ...] = ()
    rows: Rows | None = None
    problem: Problem | None = None
    optimum: Solution | None = None
    parts: tuple[Report, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether the verdict is "pass"."""
        return self.verdict == "pass"

    @property
    def diagnosis(self) -> str:
        """Why the answer is off, in words. Empty if it passed."""
        return " ".join(cause.words for cause in self.explanations)

    @property
    def causes(self) -> tuple[str, ...]:
        """The diagnosis as stable names, such as ``"b_sign"``, the likeliest first."""
        return tuple(dict.fromkeys(cause.name for cause in self.explanations))

    @property
    def b_unique(self) -> bool | None:
        """Whether only one b is optimal. None without an optimum."""
        if self.optimum is None:
            return None
        return bool(self.optimum.b_interval[0] == self.optimum.b_interval[1])

    @cached_property
    def alpha_unique(self) -> bool | None:
        """Whether only one α is optimal. None where it takes ``optimum.alpha_bounds()`` to tell."""
        if self.optimum is None or self.problem is None:
            return None
        return alpha_is_unique(self.problem, self.optimum)

    def with_faults(self, faults: Sequence[Fault]) -> Report:
        """This report on a model's coefficients, with what else is wrong with the model."""
        if not faults:
            return self
        return replace(
            self,
            verdict=worst_of([self.verdict, *(fault.verdict for fault in faults)]),
            findings=(*(fault.finding for fault in faults), *self.findings),
            explanations=(*(fault.cause for fault in faults), *self.explanations),
            notes=(*self.notes, OF_COEFFICIENTS),
        )

    def assert_ok(self) -> None:
        """Raise an AssertionError that holds the whole report, unless the verdict is "pass"."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(str(self))

    def to_dict(self) -> dict[str, Any]:
        """The report as strict JSON: a number that is not finite becomes None."""
        content = {
            "version": FORMAT_VERSION,
            "verdict": self.verdict,
            "ok": self.ok,
            "problem": self.title,
            "tol": self.tol,
            "findings": self.findings,
            "diagnosis": self.diagnosis,
            "causes": self.causes,
            "notes": self.notes,
            **asdict(self.measures),
            "alpha_unique": self.alpha_unique,
            "b_unique": self.b_unique,
            "worst_rows": [asdict(offender) for offender in self.offenders],
            "parts": [part.to_dict() for part in self.parts],
        }
        return {key: _plain(value) for key, value in content.items()}

    def __bool__(self) -> bool:
        """``assert report`` must not pass a failure."""
        return self.ok

    @printable
    def __str__(self) -> str:
        return rendering.as_text(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return rendering.as_html(self)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value
