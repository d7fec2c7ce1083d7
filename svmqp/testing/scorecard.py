"""The outcomes of a run over the corpus, as data and as text."""

import textwrap
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from svmqp.core.printing import printable
from svmqp.testing.cases import DIFFICULTIES, Case
from svmqp.testing.tags import TAGS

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
VERSION = 1
#: Failures listed by name in the text. The JSON has them all.
LISTED = 20


@dataclass(frozen=True)
class Result:
    """What a solver did on one case.

    Attributes
    ----------
    case : Case
    outcome : str
        A key of :data:`OUTCOMES`.
    detail : str
        The audit's diagnosis, or the error.
    expected : str or None
        The author's reason, if the case is listed as an expected failure.
    """

    case: Case
    outcome: str
    detail: str = ""
    expected: str | None = None

    @property
    def failed(self) -> bool:
        """Whether the solver took the case and did not pass it, expectedly or not."""
        return self.outcome not in ("pass", "unsupported")

    @printable
    def __str__(self) -> str:
        return f"{self.case.name}: {self.outcome}. {self.detail}".rstrip()


@dataclass(frozen=True, repr=False)
class Scorecard:
    """A solver's results, one per case. ``print`` it for a table."""

    results: tuple[Result, ...]

    @property
    def counts(self) -> dict[str, int]:
        """The number of cases with each outcome."""
        return _count(self.results)

    @property
    def failures(self) -> list[Result]:
        """The failures that were not expected."""
        return [r for r in self.results if r.failed and r.expected is None]

    @property
    def verdict(self) -> str:
        """``"pass"``, ``"fail"``, or ``"undecided"`` if an audit was or no case was taken."""
        if any(result.outcome != "undecided" for result in self.failures):
            return "fail"
        took_none = all(result.outcome == "unsupported" for result in self.results)
        return "undecided" if self.failures or took_none else "pass"

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain values for JSON."""
        cases = [
            {
                "name": result.case.name,
                "difficulty": result.case.difficulty,
                "tags": list(result.case.tags),
                "outcome": result.outcome,
                "detail": result.detail,
                "expected_failure": result.expected,
            }
            for result in self.results
        ]
        head = {"format": "svmqp-scorecard", "version": VERSION, "verdict": self.verdict}
        return {**head, "counts": self.counts, "cases": cases}

    def table(self) -> str:
        """The outcomes that occurred, counted by difficulty and by tag."""
        groups = {
            **{d: [r for r in self.results if r.case.difficulty == d] for d in DIFFICULTIES},
            **{tag: [r for r in self.results if tag in r.case.tags] for tag in TAGS},
            "all": list(self.results),
        }
        shown = [outcome for outcome, count in self.counts.items() if count or outcome == "pass"]
        rows = [["", "cases", *shown]]
        for name, members in groups.items():
            counts = _count(members)
            rows += [[name, str(len(members)), *(str(counts[o]) for o in shown)]] * bool(members)
        width = max(map(len, groups))
        return "\n".join(
            "  ".join([name.ljust(width), *map(str.rjust, cells, map(len, rows[0][1:]))])
            for name, *cells in rows
        )

    def summary(self) -> str:
        """The verdict and the counts, in one line."""
        parts = [f"{count} {outcome}" for outcome, count in self.counts.items() if count]
        expected = sum(result.failed for result in self.results) - len(self.failures)
        note = f" ({expected} of the failures expected)" * bool(expected)
        return f"{self.verdict.upper()}: of {len(self.results)} cases, {', '.join(parts)}{note}."

    @printable
    def __str__(self) -> str:
        listed = [textwrap.shorten(str(result), 160) for result in self.failures[:LISTED]]
        listed += [f"... and {len(self.failures) - LISTED} more"] * (len(self.failures) > LISTED)
        stale = [
            r.case.name for r in self.results if r.outcome == "pass" and r.expected is not None
        ]
        listed += [f"Expected to fail, but passed: {', '.join(stale)}"] * bool(stale)
        return "\n\n".join(filter(None, [self.table(), "\n".join(listed), self.summary()]))

    def __repr__(self) -> str:
        return f"<Scorecard {self.summary()}>"


def _count(results: Iterable[Result]) -> dict[str, int]:
    counts = Counter(result.outcome for result in results)
    return {outcome: counts[outcome] for outcome in OUTCOMES}
