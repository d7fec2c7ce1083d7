"""Compare a run with an earlier one, so that only new faults fail."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from svmqp.io.files import FilePath, fault, read_text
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
class Standing:
    """An outcome, with the error in f if it is a failure's and was measured."""

    outcome: str
    error: float | None

    @classmethod
    def of(cls, result: Result) -> Standing:
        report = result.report
        if report is None or not result.failed:
            return cls(result.outcome, None)
        return cls(result.outcome, _error(result.error, report.causes, report.tol))

    def beats(self, other: Standing) -> bool:
        if self.outcome == other.outcome and self.error and other.error:
            return FACTOR * self.error < other.error
        return RANKS[self.outcome] < RANKS[other.outcome]

    def __str__(self) -> str:
        return f"{self.outcome} (error {self.error:.2g})" if self.error else self.outcome


Baseline = Mapping[str, Standing]


def _error(measured: Any, causes: Iterable[str], tol: float) -> float | None:
    """Errors within ``tol`` are all alike, and an answer with NaN is worse than any of them."""
    if "not_finite" in causes:
        return math.inf
    return None if measured is None else max(float(measured), tol)


def read_baseline(path: FilePath, cases: Iterable[Case], tol: float) -> Baseline:
    """Each case's standing in a scorecard's JSON, which must be comparable with this run."""
    text, standings, tolerances = read_text(path), {}, set()
    try:
        card = json.loads(text)
        if (card["format"], card["version"]) != (FORMAT, VERSION):
            raise ValueError
        for case in card["cases"]:
            outcome, report = case["outcome"], case.get("report")
            error = None
            if report and RANKS[outcome]:
                error = _error(report["decision_error"], report["causes"], float(report["tol"]))
            standings[case["name"]] = Standing(outcome, error)
            tolerances.update([float(report["tol"])] if report else [])
        if not {standing.outcome for standing in standings.values()} <= RANKS.keys():
            raise ValueError
    except ValueError, KeyError, TypeError, RecursionError:
        complaint = f"is not a scorecard of version {VERSION}, as `svmqp check --json` prints."
        raise fault(path, complaint) from None
    for other in tolerances - {tol}:
        raise fault(path, f"was judged with a tolerance of {other:g}, and this run has {tol:g}.")
    if not any(case.name in standings for case in cases):
        raise fault(path, "has none of this run's cases, so nothing would be compared.")
    return standings


def change(result: Result, baseline: Baseline) -> str:
    """``"better"``, ``"worse"``, ``"same"``, or ``"new"`` if the baseline lacks the case."""
    before, now = baseline.get(result.case.name), Standing.of(result)
    if before is None:
        return "new"
    return "better" if now.beats(before) else "worse" if before.beats(now) else "same"


def comparison(results: Iterable[Result], baseline: Baseline) -> str:
    """What changed, a case a line, and then the counts."""
    groups: dict[str, list[Result]] = {"better": [], "worse": [], "same": [], "new": []}
    for result in results:
        groups[change(result, baseline)].append(result)
    lines = [
        f"{word}: {r.case.name}, from {baseline[r.case.name]} to {Standing.of(r)}"
        for word in ("better", "worse")
        for r in groups[word]
    ]
    lines += [f"new: {r.case.name}, {Standing.of(r)}" for r in groups["new"] if r.failed]
    counts = {word: len(members) for word, members in groups.items()}
    counts["not run"] = len(baseline) - (sum(counts.values()) - counts["new"])
    parts = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    return "\n".join([*lines, f"Against the baseline: {parts}."])
