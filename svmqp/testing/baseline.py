"""Compare a run with an earlier one, so that only new faults fail."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from svmqp.core.files import FilePath, fault
from svmqp.io.files import read_text
from svmqp.testing.cases import Case
from svmqp.testing.results import Result

FORMAT, VERSION = "svmqp-scorecard", 1
#: From best to worst. No answer is better than one that is silently wrong.
RANKS = {
    "pass": 0,
    "unsupported": 1,
    "undecided": 2,
    "warned": 3,
    "timed out": 4,
    "crashed": 4,
    "unreadable": 4,
    "wrong": 5,
}
#: A failing answer has changed if its error has by this factor. Less can be a solver's chance.
FACTOR = 10.0


@dataclass(frozen=True)
class Grade:
    """An outcome, with the error in f if it is a failure's and was measured."""

    outcome: str
    error: float | None = None

    @classmethod
    def of(cls, result: Result) -> Grade:
        if (report := result.report) is None:
            return cls(result.outcome)
        return cls.audited(result.outcome, result.error, report.causes, report.tol)

    @classmethod
    def audited(cls, outcome: str, error: Any, causes: Iterable[str], tol: float) -> Grade:
        """Errors within ``tol`` are all alike, and an answer with NaN is worse than any of them."""
        if outcome == "pass":
            return cls(outcome)
        if "not_finite" in causes:
            return cls(outcome, math.inf)
        return cls(outcome, None if error is None else max(float(error), tol))

    def beats(self, other: Grade) -> bool:
        if self.outcome == other.outcome and self.error and other.error:
            return FACTOR * self.error < other.error
        return RANKS[self.outcome] < RANKS[other.outcome]

    def __str__(self) -> str:
        return f"{self.outcome} (error {self.error:.2g})" if self.error else self.outcome


Baseline = Mapping[str, Grade]


def read_baseline(path: FilePath, cases: Iterable[Case], tol: float) -> Baseline:
    """Each case's grade in a scorecard's JSON, which must be comparable with this run."""
    text, grades, tolerances = read_text(path), {}, set()
    try:
        card = json.loads(text)
        if (card["format"], card["version"]) != (FORMAT, VERSION):
            raise ValueError
        for case in card["cases"]:
            outcome, grade = case["outcome"], Grade(case["outcome"])
            if outcome not in RANKS:
                raise ValueError
            if report := case.get("report"):
                own_tol = float(report["tol"])
                tolerances.add(own_tol)
                grade = Grade.audited(outcome, report["decision_error"], report["causes"], own_tol)
            grades[case["name"]] = grade
    except ValueError, KeyError, TypeError, RecursionError:
        complaint = f"is not a scorecard of version {VERSION}, as `svmqp check --json` prints."
        raise fault(path, complaint) from None
    if others := tolerances - {tol}:
        other = min(others)
        raise fault(path, f"was judged with a tolerance of {other:g}, and this run has {tol:g}.")
    if not any(case.name in grades for case in cases):
        raise fault(path, "has none of this run's cases, so nothing would be compared.")
    return grades


def change(result: Result, baseline: Baseline) -> str:
    """``"better"``, ``"worse"``, ``"same"``, or ``"new"`` if the baseline lacks the case."""
    before, now = baseline.get(result.case.name), Grade.of(result)
    if before is None:
        return "new"
    return "better" if now.beats(before) else "worse" if before.beats(now) else "same"


def comparison(results: Iterable[Result], baseline: Baseline) -> str:
    """What changed, a case a line, and then the counts."""
    groups: dict[str, list[Result]] = {"better": [], "worse": [], "same": [], "new": []}
    for result in results:
        groups[change(result, baseline)].append(result)
    lines = [
        f"{word}: {r.case.name}, from {baseline[r.case.name]} to {Grade.of(r)}"
        for word in ("better", "worse")
        for r in groups[word]
    ]
    lines += [f"new: {r.case.name}, {Grade.of(r)}" for r in groups["new"] if r.failed]
    counts = {word: len(members) for word, members in groups.items()}
    counts["not run"] = len(baseline) - (sum(counts.values()) - counts["new"])
    parts = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    return "\n".join([*lines, f"Against the baseline: {parts}."])
