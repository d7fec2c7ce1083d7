"""What ``svmqp solve`` prints, as text and as JSON."""

import textwrap
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from svmqp.formulations.ball import Ball
from svmqp.formulations.classifier import TwoClasses
from svmqp.formulations.general import GeneralSolution
from svmqp.formulations.joint import Joint
from svmqp.formulations.one_class import OneClass
from svmqp.formulations.rank_svm import RankSVM
from svmqp.formulations.regressor import Regressor
from svmqp.formulations.svdd import SVDD
from svmqp.io.files import listed, quoted
from svmqp.io.reading import Dataset
from svmqp.io.settings import settings_of
from svmqp.kernels.repair import RepairedKernel
from svmqp.solution import Solution

#: The attributes that ``--json`` prints, where the solution has them.
ATTRIBUTES = (
    *("objective", "w", "b", "b_interval", "alpha", "alpha_star", "dual_coef", "support"),
    *("violating", "on_margin", "satisfied", "margin", "beta", "beta0", "slack", "budget"),
    *("C_interval", "rho", "epsilon", "radius", "route"),
)
SHOWN_WEIGHTS = 6
WIDTH = 96


def as_dict(
    solution: Solution | GeneralSolution, rows: Dataset, test: Dataset | None
) -> dict[str, Any]:
    """The solution under its attributes' names. What came from the file is under ``problem``."""
    values = {name: getattr(solution, name, None) for name in ATTRIBUTES}
    if isinstance(solution, Solution):
        keys = ("solver", "status", "iterations", "time")
        values["raw"] = {key: getattr(solution.raw, key) for key in keys}
    return {
        **{name: value for name, value in values.items() if value is not None},
        "certificate": {**asdict(solution.certificate), "kkt": solution.certificate.kkt},
        "problem": {
            **_settings(solution.problem),
            "classes": getattr(solution.problem, "classes", None),
            "features": rows.features,
            "lines": rows.lines,
            "scaling": rows.scaling and dict(zip(("centre", "scale"), rows.scaling, strict=True)),
            "notes": rows.notes,
        },
        **({} if test is None else {"test": {**scores(solution, test), "notes": test.notes}}),
    }


def _settings(problem: Any) -> dict[str, Any]:
    if type(kernel := getattr(problem, "kernel", None)) is not RepairedKernel:
        return settings_of(problem)
    return settings_of(replace(problem, kernel=kernel.kernel)) | {"repair": kernel.method}


def cautions(solution: Solution | GeneralSolution) -> list[str]:
    caution = isinstance(solution, Solution) and solution.problem.caution(solution)
    return [caution] if caution else []


def scores(solution: Solution | GeneralSolution, rows: Dataset) -> dict[str, Any]:
    predicted = solution.predict(rows.X)
    found: dict[str, Any] = {"rows": len(predicted), "predictions": predicted}
    if isinstance(solution.problem, OneClass | SVDD):
        return found | {"outliers": int((predicted < 0).sum())}
    if rows.y is None or getattr(solution.problem, "groups", None) is not None:
        return found
    if isinstance(solution.problem, RankSVM):
        from scipy.stats import kendalltau

        return found | {"kendall_tau": float(kendalltau(rows.y, predicted).statistic)}
    if isinstance(solution.problem, Regressor):
        errors = np.abs(predicted - rows.y)
        return found | {"rmse": float(np.sqrt(np.mean(errors**2))), "mae": float(errors.mean())}
    correct = int((predicted == rows.y).sum())
    return found | {"correct": correct, "accuracy": correct / len(predicted)}


def as_text(solution: Solution | GeneralSolution, rows: Dataset, test: Dataset | None) -> str:
    facts = _facts(solution, rows) | {"training": _score_text(scores(solution, rows))}
    notes = list(rows.notes)
    if test is not None:
        facts["test"] = _score_text(scores(solution, test))
        notes += [f"Test file: {note}" for note in test.notes if note not in rows.notes]
    lines = [f"OPTIMAL  {solution.problem!r}", ""]
    lines += [_wrapped(text, f"  {name:<13}") for name, text in facts.items()]
    return "\n".join(lines + [""] * bool(notes) + [_wrapped(note, "  ") for note in notes])


def _facts(solution: Solution | GeneralSolution, rows: Dataset) -> dict[str, str]:
    problem, certificate, facts = solution.problem, solution.certificate, {}
    if isinstance(problem, TwoClasses):
        facts["classes"] = "{} is −1, and {} is +1".format(*map(quoted, problem.classes))
    elif isinstance(problem, Joint):
        facts["classes"] = listed(map(quoted, problem.classes.tolist()))
    facts["objective"] = f"{solution.objective:.12g}"
    facts["certificate"] = f"gap {certificate.gap:.1e}, KKT residual {certificate.kkt:.1e}"
    facts["support"] = f"{len(solution.support)} of {len(problem.weights)} rows"
    if isinstance(solution, Solution):
        facts |= _margin_facts(solution)
    elif isinstance(solution, Ball):
        facts["radius"] = f"{solution.radius:.8g}"
    elif solution.problem.intercept != "none":
        facts["b"] = _weights(np.atleast_1d(solution.b), None)
    if hasattr(solution, "w") and solution.w.ndim == 1:
        facts["w"] = _weights(solution.w, rows.features)
    return facts


def _margin_facts(solution: Solution) -> dict[str, str]:
    problem, facts = solution.problem, {}
    regression = isinstance(problem, Regressor)
    edge, beyond = ("tube's edge", "outside it") if regression else ("margin", "inside or past it")
    facts["rows"] = f"{len(solution.on_margin)} on the {edge}, {len(solution.violating)} {beyond}"
    if hasattr(solution, "epsilon"):
        facts["epsilon"] = f"{solution.epsilon:.8g}"
    elif not regression:
        facts["margin"] = f"{solution.margin:.8g}"
    facts["total slack"] = f"{solution.budget:.8g}"
    if hasattr(solution, "C_interval"):
        facts["same as C"] = _span(*solution.C_interval)
    low, high = solution.b_interval
    facts["b"] = f"{solution.b:.8g}" + f"; any b {_span(low, high)} is optimal" * (low != high)
    return facts


def _weights(w: Any, names: tuple[str, ...] | None) -> str:
    if names is None:
        return ", ".join(f"{x:.6g}" for x in w[:SHOWN_WEIGHTS]) + ", …" * (len(w) > SHOWN_WEIGHTS)
    return listed(
        (f"{quoted(name)} {x:.6g}" for name, x in zip(names, w, strict=True)), SHOWN_WEIGHTS
    )


def _span(low: float, high: float) -> str:
    return f"{low:.8g}" if low == high else f"from {low:.8g} to {high:.8g}"


def _score_text(found: dict[str, Any]) -> str:
    if "rmse" in found:
        return "RMSE {rmse:.6g}, mean absolute error {mae:.6g}, on {rows} rows".format(**found)
    if "kendall_tau" in found:
        return "Kendall's τ {kendall_tau:.4g}, on {rows} rows".format(**found)
    if "outliers" in found:
        return "{outliers} of {rows} rows are outliers".format(**found)
    if "correct" not in found:
        return "{rows} rows predicted; --json lists the predictions".format(**found)
    return "{correct} of {rows} right ({accuracy:.2%})".format(**found)


def _wrapped(text: str, start: str) -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=start,
        subsequent_indent=" " * len(start),
        break_on_hyphens=False,
        break_long_words=False,
    )
