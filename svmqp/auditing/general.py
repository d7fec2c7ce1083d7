"""The audit of a formulation that is solved as a program: by its declaration's names."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.auditing.answers import flat_values
from svmqp.auditing.programs import audit_program
from svmqp.auditing.report import Report
from svmqp.core.arrays import largest, typical
from svmqp.formulations.general import GeneralProblem, GeneralSolution


def audit_general(
    problem: GeneralProblem,
    given: Mapping[str, Any],
    tol: float,
    optimum: GeneralSolution | None,
    time_limit: float | None,
) -> Report:
    """``given`` may use a solution's terms too. What they add to the declaration's is checked."""
    answer = dict(given)
    for name, shape in problem.answer_shapes().items():
        if name in answer:
            answer[name] = flat_values(answer[name], name, shape).reshape(shape)
    findings = []
    if "b" in answer and problem.intercept == "none" and np.any(answer.pop("b")):
        findings.append("b is not 0, but this problem has no intercept.")
    with np.errstate(all="ignore"):  # a wild answer fails, however it overflows
        named = problem.by_name(answer)
        if "dual_coef" in answer and (parts := problem.declared.form.parts):
            u = answer["dual_coef"].ravel()
            implied = parts[0].coef(np.ravel(named["alpha"])).ravel()
            if not largest((u - implied) / (np.abs(implied) + (typical(implied) or 1.0))) <= tol:
                findings.append("A row's dual_coef does not add up to 0 over the classes.")
    report = audit_program(
        problem.declared, named, tol, lambda: optimum or problem.solve(time_limit=time_limit)
    )
    return replace(
        report,
        title=problem.describe(),
        verdict="fail" if findings else report.verdict,
        findings=(*findings, *report.findings),
    )
