"""What every adapter shares: a model as a list of subproblems, audited into one report."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from svmqp.auditing.auditor import DEFAULT_TOL, audit
from svmqp.auditing.evidence import Cause, Fault, Measures
from svmqp.auditing.report import Report
from svmqp.auditing.units import worst_of
from svmqp.core.arrays import Ints
from svmqp.formulations.base import Problem
from svmqp.formulations.general import GeneralProblem


@dataclass(frozen=True, eq=False)
class Subproblem:
    """One problem that a model claims to have solved, with its answer."""

    problem: Problem | GeneralProblem
    #: The keywords of :func:`svmqp.audit`, such as ``{"dual_coef": u, "b": b}``.
    answer: Mapping[str, Any]
    #: Such as "1 vs 2". Needed only where a model has several.
    name: str = ""
    #: The caller's row number for each row of the problem, if it has only some of them.
    rows: Ints | None = None
    #: Why the solver stopped short, if the model says that it did.
    stopped: str = ""


def audit_subproblems(
    model: str,
    subproblems: Iterable[Subproblem],
    *,
    tol: float = DEFAULT_TOL,
    diagnose: bool = True,
    time_limit: float | None = None,
    faults: Sequence[Fault] = (),
    notes: Sequence[str] = (),
) -> Report:
    """Audit each subproblem. One gives its own report, and several give a report with ``parts``.

    Parameters
    ----------
    model
        What the model is called in the title, such as "SVC" or a file's name.
    time_limit
        Seconds for each subproblem.
    faults, notes
        What the adapter itself found wrong, and what it assumed.
    """
    names, parts = [], []
    for subproblem in subproblems:
        part = audit(
            subproblem.problem,
            **subproblem.answer,
            tol=tol,
            diagnose=diagnose,
            time_limit=time_limit,
        )
        if (rows := subproblem.rows) is not None:
            renumbered = tuple(replace(row, row=int(rows[row.row])) for row in part.offenders)
            part = replace(part, offenders=renumbered)
        unexplained = {"unknown", "stopped_early"} & {*part.causes} or not (part.ok or part.causes)
        if subproblem.stopped and unexplained:
            part = replace(part, explanations=(Cause("stopped_early", subproblem.stopped),))
        names.append(subproblem.name)
        parts.append(part)
    if len(parts) == 1:
        report = replace(parts[0], title=f"{model} as {parts[0].title}")
    else:
        report = _combined(model, names, parts)
    return replace(report, notes=(*notes, *report.notes)).with_faults(faults)


def _combined(model: str, names: list[str], parts: list[Report]) -> Report:
    verdicts = [part.verdict for part in parts]
    findings = tuple(
        f"{verdicts.count(verdict)} of {len(parts)} subproblems {words}."
        for verdict, words in (("fail", "failed"), ("undecided", "could not be decided"))
        if verdict in verdicts
    )
    # Each cause is told once, in the words of the first subproblem that has it.
    causes: dict[str, Cause] = {}
    for name, part in zip(names, parts, strict=True):
        for cause in part.explanations:
            others = sum(cause.name in other.causes for other in parts) - 1
            where = f"{name} and {others} more" if others else name
            causes.setdefault(cause.name, Cause(cause.name, f"[{where}] {cause.words}"))
    return Report(
        worst_of(verdicts),
        f"{model}, in {len(parts)} subproblems",
        parts[0].tol,
        findings,
        tuple(causes.values()),
        measures=_worst(parts),
        parts=tuple(
            replace(part, title=f"{name}: {part.title}")
            for name, part in zip(names, parts, strict=True)
        ),
    )


def _worst(parts: list[Report]) -> Measures:
    """The measures of the subproblem whose f is farthest off."""
    worst = max(parts, key=lambda part: part.measures.decision_error or 0.0).measures
    return Measures(decision_error=worst.decision_error, unit=worst.unit, spread=worst.spread)
