"""What a solver did on one case."""

import re
from dataclasses import dataclass
from typing import Any

from svmqp.auditing.report import Report
from svmqp.core.printing import printable
from svmqp.testing.cases import Case

#: Every outcome, with its meaning.
OUTCOMES = {
    "pass": "the answer is optimal, to the tolerance",
    "wrong": "the solver reported success, and the answer is not optimal",
    "warned": "the answer is not optimal, and the solver warned",
    "timed out": "the solver gave no answer within its limit",
    "crashed": "the solver raised an exception, or exited with an error",
    "unreadable": "the answer is missing or malformed",
    "undecided": "the audit could not judge the answer",
    "unsupported": "the solver declined the problem",
}


@dataclass(frozen=True)
class Result:
    """What a solver did on one case.

    Attributes
    ----------
    case : Case
    outcome : str
        A key of :data:`OUTCOMES`.
    detail : str
        All of the audit's findings and its diagnosis, or the error.
    expected : str or None
        The author's reason, if the case is listed as an expected failure.
    report : Report or None
        The audit, if there was an answer to judge.
    seconds : float
        The wall time of ``fit``. For a program, that includes writing and reading its files.
    output : str
        After a crash, the first and last lines of the program's output, or of the traceback.
    """

    case: Case
    outcome: str
    detail: str = ""
    expected: str | None = None
    report: Report | None = None
    seconds: float = 0.0
    output: str = ""

    @property
    def failed(self) -> bool:
        """Whether the solver took the case and did not pass it, expectedly or not."""
        return self.outcome not in ("pass", "unsupported")

    @property
    def error(self) -> float | None:
        """The largest error in f as a share of its row's unit, if the audit measured it."""
        return None if self.report is None else self.report.measures.decision_error

    @property
    def causes(self) -> tuple[str, ...]:
        """What failures can have in common: the diagnosis's names, or an error less its numbers."""
        if self.report is not None:
            return tuple(name for name in self.report.causes if name != "unknown")
        return (re.sub(r"\d+", "#", self.detail),) if self.detail else ()

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain values for JSON."""
        return {
            "name": self.case.name,
            "difficulty": self.case.difficulty,
            "tags": list(self.case.tags),
            "outcome": self.outcome,
            "detail": self.detail,
            "expected_failure": self.expected,
            "seconds": self.seconds,
            "output": self.output,
            "report": None if self.report is None else self.report.to_dict(),
        }

    @printable
    def __str__(self) -> str:
        return f"{self.case.name}: {self.outcome}. {self.detail}".rstrip()

    def __repr__(self) -> str:
        return f"<Result {self.case.name}: {self.outcome}>"
