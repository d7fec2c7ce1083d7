"""``svmqp audit``: judge a model file or an answer file against its training data."""

import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from svmqp.cli import inputs
from svmqp.cli.errors import exit_with
from svmqp.cli.options import AsJson, DataOptions, ProblemOptions, TimeLimit, option
from svmqp.core.errors import InputError
from svmqp.core.files import fault
from svmqp.formulations.general import GeneralProblem
from svmqp.io.exchange import parse_answer, to_json
from svmqp.io.files import read_text
from svmqp.io.liblinear_model import parse_liblinear_model
from svmqp.io.libsvm_answer import only_machine, stored_answer
from svmqp.io.libsvm_model import parse_libsvm_model, renumbered
from svmqp.io.libsvm_options import effective, parse_liblinear_options, parse_libsvm_options
from svmqp.io.reading import Dataset
from svmqp.io.settings import applicable, merged

if TYPE_CHECKING:
    from svmqp.auditing import Report


def audit(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="The training data, or a JSON problem file.")
    ],
    model: Annotated[
        Path,
        typer.Argument(metavar="MODEL", help="A LIBSVM or LIBLINEAR model, or a JSON answer."),
    ],
    stated: ProblemOptions,
    how: DataOptions,
    tol: Annotated[
        float | None,
        option("Solving", "T", "The error allowed in f, in each row's unit. Default: 0.003."),
    ] = None,
    time_limit: TimeLimit = None,
    as_json: AsJson = False,
) -> None:
    """Say whether another solver's answer is optimal, how far off it is, and why.

    No model file records C, so give -C, or the training command's --options.

    The exit code is 0 for a pass, 1 for a failure, 2 for bad input and 3 for undecided.

    Example: svmqp audit heart_scale heart_scale.model -C 1
    """
    limits = {"time_limit": time_limit} | ({} if tol is None else {"tol": tol})
    text = read_text(model)
    judge = _audit_answer if inputs.is_json(text) else _audit_model
    with _progress():
        report, rows = judge(text, model, data, stated, how, limits)
    if rows is not None:
        report = replace(report, notes=(*rows.notes, *report.notes, *_line_note(report, rows)))
    typer.echo(to_json(report.to_dict()) if as_json else str(report))
    exit_with(report.verdict)


def _progress() -> AbstractContextManager[Any]:
    """On a terminal, a spinner and the time so far. An audit is many solves of unknown length."""
    if not sys.stderr.isatty():
        return nullcontext()
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(), "auditing", TimeElapsedColumn()
    progress = Progress(*columns, console=Console(stderr=True), transient=True)
    progress.add_task("")
    return progress


def _audit_answer(
    text: str,
    path: Path,
    data: Path,
    stated: ProblemOptions,
    how: DataOptions,
    limits: Mapping[str, Any],
) -> tuple["Report", Dataset | None]:
    from svmqp.auditing import audit

    answer, contents = parse_answer(text, path), read_text(data)
    if inputs.is_json(contents):
        return audit(inputs.problem_file(contents, data, stated, how), **answer, **limits), None
    _require_C(inputs.stated_settings(stated), stated, path)
    rows, settings = inputs.training(contents, data, stated, how)
    return audit(inputs.problem_of(rows, data, settings), **answer, **limits), rows


def _audit_model(
    text: str,
    path: Path,
    data: Path,
    stated: ProblemOptions,
    how: DataOptions,
    limits: Mapping[str, Any],
) -> tuple["Report", Dataset | None]:
    from svmqp.auditing import audit
    from svmqp.auditing.adapters.liblinear import audit_liblinear_model
    from svmqp.auditing.adapters.libsvm import audit_libsvm_model

    model: Any
    judge: Callable[..., Report]
    kind, contents = text.split(maxsplit=1)[0], read_text(data)
    if kind == "svm_type":
        model, judge = parse_libsvm_model(text, path, how.index_base), audit_libsvm_model
        if inputs.is_json(contents):
            problem = inputs.problem_file(contents, data, stated, how)
            if isinstance(problem, GeneralProblem):
                raise fault(data, f"states {type(problem).__name__}, which LIBSVM does not solve.")
            answer = stored_answer(problem, only_machine(model, path))
            return audit(problem, **answer, **limits), None
        options = parse_libsvm_options(stated.options or "")
    elif kind == "solver_type":
        model, judge = parse_liblinear_model(text, path), audit_liblinear_model
        options = parse_liblinear_options(stated.options or "")
    else:
        kinds = "a LIBSVM model, a LIBLINEAR model or a JSON answer"
        raise fault(path, f"is not {kinds}. The data comes first, and then the model.")
    if inputs.is_json(contents):
        raise fault(data, "is JSON, and a LIBLINEAR model needs the data that it was trained on.")
    flags = stated.settings()
    given = merged(effective(options, model.settings), flags, inputs.SOURCES)
    _require_C(model.settings | given, stated, path)
    if "C" in applicable(model.settings):
        given.setdefault("C", 1.0)  # an option string without -c
    rows = inputs.load(contents, data, model.settings, how)
    if rows.gram is not None:
        model = renumbered(model, rows.gram.serials)
    return judge(model, rows.X, rows.y, **given, **limits), rows


def _require_C(settings: Mapping[str, Any], stated: ProblemOptions, path: Path) -> None:
    """A wrong guess at C would fail a right answer."""
    if "C" in applicable(settings) - set(settings) and stated.options is None:
        message = f"{path} does not say what C was. Pass -C, or the training command's --options."
        raise InputError(message, argument="C")


def _line_note(report: "Report", rows: Dataset) -> list[str]:
    worst = next((part for part in (report, *report.parts) if part.offenders), None)
    if report.ok or worst is None:
        return []
    row = worst.offenders[0].row
    return [f"Rows count from 0: row {row} is on line {rows.lines[row]} of the data file."]
