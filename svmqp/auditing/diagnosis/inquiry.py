"""Try each kind of mistake, and fall back on what can be said of the answer alone."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmqp.auditing.candidate import Candidate
from svmqp.auditing.diagnosis import intercepts, neighbours, precision, signs
from svmqp.auditing.diagnosis.case import Case, Lead, OutOfTime
from svmqp.auditing.evidence import OR_ELSE, Cause
from svmqp.auditing.figures import own_measures
from svmqp.auditing.measuring import KKT, Measurement
from svmqp.auditing.reference import Reference
from svmqp.auditing.report import Report
from svmqp.core.threads import serial_blas
from svmqp.formulations.regressor import Regressor

#: A second cause is told if it leaves at most this many times the first one's residual, or if
#: it leaves no more than rounding.
RIVAL, EXACT = 3.0, 1e-7
#: Each stage's searches, and the most that a named cause may leave for the inquiry to end there.
#: The cheap and exact tests come first, and each later stage is likelier to fit by chance.
STAGES = (
    ((signs.leads, intercepts.leads), EXACT),
    ((neighbours.conventions, precision.rounded_kernel, precision.cut_multipliers), np.inf),
    ((neighbours.pairs,), np.inf),
    ((neighbours.fitted, signs.scaled), np.inf),
)
#: The absolute KKT violation at which LIBSVM, and most solvers after it, stop by default.
USUAL_STOP = 1e-3
FITTED = "That number was fitted to the answer, so it may be a coincidence."
WRONG_B = Cause("wrong_b", "Only b is off: with an optimal b, the answer passes.")


def diagnosed(
    report: Report, candidate: Candidate, reference: Reference, found: Measurement, seconds: float
) -> Report:
    """The report of a failure, with its explanations."""
    case = Case(reference, candidate, found, report.tol, time.monotonic() + seconds)
    leads: list[Lead] = []
    only_b = False
    with serial_blas(), np.errstate(all="ignore"):
        try:
            only_b = case.only_b_is_off
            # α = 0 is the optimum of many problems, and is no evidence if the solver never moved.
            unmoved = candidate.alpha is not None and not candidate.alpha.any() and not only_b
            if not (unmoved and _violation(case) <= USUAL_STOP):
                leads.extend(_leads(case))  # keeps what was found if the time runs out
        except OutOfTime:
            if not leads and not only_b:
                words = f"The diagnosis was cut short after {seconds:.3g} s: raise time_limit."
                return replace(report, explanations=(Cause("unknown", words),))
        causes = _likeliest(leads) or ((WRONG_B,) if only_b else _unexplained(case))
    return replace(report, explanations=causes)


def _leads(case: Case) -> Iterator[Lead]:
    named = []
    for searches, enough in STAGES:
        for search in searches:
            for lead in search(case):
                yield lead
                if not (lead.fitted or lead.partial):
                    named.append(lead.residual)
        if named and min(named) <= enough:
            return


def _likeliest(leads: list[Lead]) -> tuple[Cause, ...]:
    """Whole explanations before partial ones, named before fitted, and then the closest fit."""

    def kind(lead: Lead) -> tuple[bool, bool, int]:
        return lead.partial, lead.fitted, len(lead.causes)

    best = [lead for lead in leads if kind(lead) == min(map(kind, leads))]
    ranked = sorted(best, key=lambda lead: max(lead.residual, EXACT))
    causes: dict[tuple[str, ...], list[Cause]] = {}
    for lead in ranked:
        if lead.residual <= max(RIVAL * ranked[0].residual, EXACT):
            names = tuple(cause.name for cause in lead.causes)
            causes.setdefault(names, _worded(lead, is_rival=bool(causes)))
    return tuple(cause for group in causes.values() for cause in group)


def _worded(lead: Lead, is_rival: bool) -> list[Cause]:
    """Its causes, in words that say how sure they are."""
    words = [cause.words for cause in lead.causes]
    if lead.fitted:
        words[0] = f"Possibly {words[0][0].lower()}{words[0][1:]}"
        words[-1] += f" {FITTED}"
    if is_rival:
        words[0] = OR_ELSE + words[0]
    return [replace(cause, words=text) for cause, text in zip(lead.causes, words, strict=True)]


def _unexplained(case: Case) -> tuple[Cause, ...]:
    """An early stop cannot be proven. It is named where the answer is what one would leave."""
    found, alpha = case.found, case.found.candidate.alpha
    measures, none = own_measures(case.problem, found), "No usual mistake explains it"
    if (values := case.candidate.values) is not None:
        labels = not isinstance(case.problem, Regressor) and np.isin(values, (-1, 0, 1)).all()
        hint = " f looks like predicted labels: give the decision values."
        hint = hint if labels and values.any() else ""
        return (Cause("unknown", f"{none}, so the cause is unknown.{hint}"),)
    if alpha is None:
        assert measures.objective is not None
        if measures.feasibility or measures.objective >= _trivial_objective(case):
            return (Cause("unknown", f"{none}, so the cause is unknown."),)
        words = f"{none}. It does better than w = 0, so the solver probably stopped early."
        return (Cause("stopped_early", words),)

    broken = [
        name
        for name, share in measures.feasibility.items()
        if name in found.tests and share > case.tol
    ]
    if broken:
        words = f"{none}, so the cause is unknown. Look at how the solver keeps {broken[0]}."
        return (Cause("unknown", words),)
    assert measures.dual_objective is not None
    if alpha.any() and measures.dual_objective < 0 and not hasattr(case.problem, "nu"):
        words = f"{none}, and α = 0 would have a better dual objective, so the cause is unknown."
        return (Cause("unknown", words),)

    words = f"{none}. The multipliers are feasible, so the solver probably stopped early."
    if not alpha.any():
        words = "Every multiplier is 0, where solvers start, so this one probably stopped early."
    if (violation := _violation(case)) <= USUAL_STOP:
        remedy = (
            "Scale the targets, or tighten" if isinstance(case.problem, Regressor) else "Tighten"
        )
        words += (
            f" Its KKT violation of {violation:.1e} meets an absolute stopping rule such as "
            f"LIBSVM's {USUAL_STOP:g}, which is too loose here: the unit of f is "
            f"{found.units.of_b:.2g}. {remedy} the solver's tolerance."
        )
    return (Cause("stopped_early", words), *precision.all_cut(case))


def _violation(case: Case) -> float:
    """The worst breach of the KKT conditions, in the units of f."""
    return float(np.max(case.found.tests[KKT].share * case.found.units.f))


def _trivial_objective(case: Case) -> float:
    trivial = case.measure(Candidate(None, np.zeros(case.problem.X.shape[1]), None))
    objective = own_measures(case.problem, trivial).objective
    assert objective is not None
    return objective
