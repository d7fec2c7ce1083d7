"""The outcomes of a run over the corpus, as data and as text."""

import textwrap
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from svmqp.auditing.evidence import OR_ELSE
from svmqp.core.files import FilePath, write_atomically
from svmqp.core.printing import printable
from svmqp.io.exchange import to_json
from svmqp.testing.baseline import FORMAT, VERSION, Baseline, change, comparison
from svmqp.testing.cases import DIFFICULTIES
from svmqp.testing.results import OUTCOMES, Result
from svmqp.testing.tags import TAGS

#: Failures listed by name in the text. The JSON has them all.
LISTED = 20
#: Fewer failures than this share a cause by chance.
SEVERAL = 3


@dataclass(frozen=True, repr=False)
class Scorecard:
    """A solver's results, one per case. ``print`` it for a table."""

    results: tuple[Result, ...]
    baseline: Baseline | None = None

    @property
    def counts(self) -> dict[str, int]:
        """The number of cases with each outcome."""
        return _count(self.results)

    @property
    def failures(self) -> list[Result]:
        """The failures that were not expected. With a baseline, the results that got worse."""
        unexpected = [result for result in self.results if result.expected is None]
        if self.baseline is None:
            return [result for result in unexpected if result.failed]
        return [result for result in unexpected if change(result, self.baseline) == "worse"]

    @property
    def common_cause(self) -> str | None:
        """In words, the one cause of most of the failures, if there is one."""
        failures = self.failures
        for cause, count in Counter(c for r in failures for c in r.causes).most_common(1):
            if count >= SEVERAL and 2 * count > len(failures):
                example = next(result for result in failures if cause in result.causes)
                lead = f"{count} of the {len(failures)} failures"
                if example.report is None:
                    return f"{lead} end in the same way. {example}"
                words = next(c.words for c in example.report.explanations if c.name == cause)
                words = words.removeprefix(OR_ELSE)
                return f"{lead} have one diagnosis, {cause}. In {example.case.name}: {words}"
        return None

    @property
    def verdict(self) -> str:
        """``"pass"``, ``"fail"``, or ``"undecided"`` if an audit was or no case was taken."""
        if any(result.outcome != "undecided" for result in self.failures):
            return "fail"
        took_none = all(result.outcome == "unsupported" for result in self.results)
        return "undecided" if self.failures or took_none else "pass"

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain values for JSON."""
        cases = [result.to_dict() for result in self.results]
        if self.baseline is not None:
            for case, result in zip(cases, self.results, strict=True):
                case["change"] = change(result, self.baseline)
        head = {"format": FORMAT, "version": VERSION, "verdict": self.verdict}
        return {**head, "counts": self.counts, "common_cause": self.common_cause, "cases": cases}

    def save(self, path: FilePath) -> None:
        """Write :meth:`to_dict` as JSON, which a later run can take as its ``baseline``."""
        write_atomically(path, to_json(self.to_dict()) + "\n")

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
            if members:
                counts = _count(members)
                rows.append([name, str(len(members)), *(str(counts[o]) for o in shown)])
        width = max(map(len, groups))
        return "\n".join(
            "  ".join(
                [name.ljust(width), *map(str.rjust, cells, map(len, rows[0][1:]), strict=False)]
            )
            for name, *cells in rows
        )

    def summary(self) -> str:
        """The verdict and the counts, in one line."""
        parts = [f"{count} {outcome}" for outcome, count in self.counts.items() if count]
        expected = sum(result.failed and result.expected is not None for result in self.results)
        note = f" ({expected} of the failures expected)" if expected else ""
        if self.baseline is not None:
            note += f"; {len(self.failures) or 'none'} worse than the baseline"
        return f"{self.verdict.upper()}: of {len(self.results)} cases, {', '.join(parts)}{note}."

    @printable
    def __str__(self) -> str:
        listed = [textwrap.shorten(str(result), 160) for result in self.failures[:LISTED]]
        if len(self.failures) > LISTED:
            listed.append(f"... and {len(self.failures) - LISTED} more")
        stale = [
            r.case.name for r in self.results if r.outcome == "pass" and r.expected is not None
        ]
        if stale:
            listed.append(f"Expected to fail, but passed: {', '.join(stale)}")
        changes = None if self.baseline is None else comparison(self.results, self.baseline)
        parts = [self.table(), "\n".join(listed), self.common_cause, changes, self.summary()]
        return "\n\n".join(filter(None, parts))

    def __repr__(self) -> str:
        return f"<Scorecard {self.summary()}>"


def _count(results: Iterable[Result]) -> dict[str, int]:
    counts = Counter(result.outcome for result in results)
    return {outcome: counts[outcome] for outcome in OUTCOMES}
