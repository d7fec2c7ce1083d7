"""What ``svmqp solve`` prints, as text and as JSON."""

import textwrap
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from svmqp.formulations.ball import Ball
from svmqp.formulations.classifier import TwoClasses
from svmqp.formulations.general import GeneralSolution
from svmqp.formulations.joint import Joint
from svmqp.formulations.rank_svm import RankSVM
from svmqp.formulations.regressor import Regressor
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
    found = {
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
    }
    if test is not None:
        found["test"] = {**score(solution, test).figures, "notes": test.notes}
    return found


def _settings(problem: Any) -> dict[str, Any]:
    if type(kernel := getattr(problem, "kernel", None)) is not RepairedKernel:
        return settings_of(problem)
    return settings_of(replace(problem, kernel=kernel.kernel)) | {"repair": kernel.method}


def cautions(solution: Solution | GeneralSolution) -> list[str]:
    caution = isinstance(solution, Solution) and solution.problem.caution(solution)
    return [caution] if caution else []


class Score(NamedTuple):
    """How well a file's rows are predicted: for ``--json``, and as a sentence."""

    figures: dict[str, Any]
    words: str


def score(solution: Solution | GeneralSolution, rows: Dataset) -> Score:
    problem, predicted = solution.problem, solution.predict(rows.X)
    n = len(predicted)

    def scored(words: str, **figures: float) -> Score:
        return Score({"rows": n, "predictions": predicted, **figures}, words)

    if problem.target_kind == "none":
        outliers = int((predicted < 0).sum())
        return scored(f"{outliers} of {n} rows are outliers", outliers=outliers)
    if rows.y is None or getattr(problem, "groups", None) is not None:
        return scored(f"{n} rows predicted; --json lists the predictions")
    if isinstance(problem, RankSVM):
        from scipy.stats import kendalltau

        tau = float(kendalltau(rows.y, predicted).statistic)
        return scored(f"Kendall's τ {tau:.4g}, on {n} rows", kendall_tau=tau)
    if isinstance(problem, Regressor):
        errors = np.abs(predicted - rows.y)
        rmse, mae = float(np.sqrt(np.mean(errors**2))), float(errors.mean())
        words = f"RMSE {rmse:.6g}, mean absolute error {mae:.6g}, on {n} rows"
        return scored(words, rmse=rmse, mae=mae)
    correct = int((predicted == rows.y).sum())
    words = f"{correct} of {n} right ({correct / n:.2%})"
    return scored(words, correct=correct, accuracy=correct / n)


def as_text(solution: Solution | GeneralSolution, rows: Dataset, test: Dataset | None) -> str:
    facts = _facts(solution, rows) | {"training": score(solution, rows).words}
    notes = list(rows.notes)
    if test is not None:
        facts["test"] = score(solution, test).words
        notes += [f"Test file: {note}" for note in test.notes if note not in rows.notes]
    lines = [f"OPTIMAL  {solution.problem!r}", ""]
    lines += [_wrapped(text, f"  {name:<13}") for name, text in facts.items()]
    if notes:
        lines += ["", *(_wrapped(note, "  ") for note in notes)]
    return "\n".join(lines)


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
    facts["b"] = f"{solution.b:.8g}"
    if low != high:
        facts["b"] += f"; any b {_span(low, high)} is optimal"
    return facts


def _weights(w: Any, names: tuple[str, ...] | None) -> str:
    if names is None:
        shown = ", ".join(f"{x:.6g}" for x in w[:SHOWN_WEIGHTS])
        return f"{shown}, …" if len(w) > SHOWN_WEIGHTS else shown
    return listed(
        (f"{quoted(name)} {x:.6g}" for name, x in zip(names, w, strict=True)), SHOWN_WEIGHTS
    )


def _span(low: float, high: float) -> str:
    return f"{low:.8g}" if low == high else f"from {low:.8g} to {high:.8g}"


def _wrapped(text: str, start: str) -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=start,
        subsequent_indent=" " * len(start),
        break_on_hyphens=False,
        break_long_words=False,
    )
