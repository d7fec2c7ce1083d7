"""``svmqp solve``: from a data file to the certified optimum."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from svmqp.cli import inputs, outputs, summary
from svmqp.cli.options import AsJson, DataOptions, ProblemOptions, TimeLimit, option
from svmqp.core.errors import InputError
from svmqp.core.files import fault
from svmqp.io.exchange import to_json
from svmqp.io.files import quoted, read_text
from svmqp.io.libsvm_data import widened
from svmqp.io.reading import Dataset
from svmqp.kernels.functions import RBF


def solve(
    data: Annotated[
        Path,
        typer.Argument(metavar="DATA", help="CSV, TSV, ARFF, LIBSVM's format, or a JSON problem."),
    ],
    stated: ProblemOptions,
    how: DataOptions,
    solver: Annotated[
        str, option("Solving", "NAME", "native (the default), cvxopt, cvxpy or cvxpy:NAME.")
    ] = "native",
    time_limit: TimeLimit = None,
    as_json: AsJson = False,
    test: Annotated[
        Path | None, option("Output", "FILE", "Report the accuracy or error on this file too.")
    ] = None,
    save_answer: Annotated[
        Path | None, option("Output", "FILE", "Write the answer as JSON, for svmqp audit.")
    ] = None,
    save_model: Annotated[
        Path | None, option("Output", "FILE", "Write a LIBSVM model, for svm-predict.")
    ] = None,
    save_scaling: Annotated[
        Path | None, option("Output", "FILE", "Write the standardisation, for svm-scale -r.")
    ] = None,
    plot: Annotated[
        Path | None, option("Output", "FILE", "Draw the solution, as .png, .svg or .pdf.")
    ] = None,
) -> None:
    """Solve a support vector machine to a certified optimum.

    The exit code is 0 for an optimum, 2 for bad input and 3 if none could be certified.

    Example: svmqp solve train.csv --kernel rbf -C 10 --standardise --test test.csv
    """
    files = outputs.Outputs(save_answer, save_model, save_scaling, plot)
    files.check([data] if test is None else [data, test], how)
    if stated.repair and save_model:
        raise InputError("A LIBSVM model cannot hold a repaired kernel.", argument="save_model")
    text, held_out = read_text(data), None
    if inputs.is_json(text):
        if test is not None:
            raise fault(data, "is a problem file, and --test needs the training data as a file.")
        problem = inputs.problem_file(text, data, stated, how)
        rows = Dataset(problem.X, getattr(problem, "y", None), np.zeros(0, dtype=np.intp))
    else:
        rows, settings = inputs.training(text, data, stated, how)
        files.check_rows(rows, data)
        problem = inputs.problem_of(rows, data, settings)
        if test is not None:
            held_out = inputs.load(read_text(test), test, settings, how, rows)
            files.check_rows(held_out, test)
            _require_known_labels(held_out, test, getattr(problem, "classes", None))
            # A feature that was 0 throughout training counts in distances, and not in products.
            if type(problem.kernel) is not RBF:
                held_out = replace(held_out, X=held_out.X[:, : problem.X.shape[1]])
            elif (width := held_out.X.shape[1]) > problem.X.shape[1]:
                rows = replace(rows, X=widened(problem.X, width))
                problem = replace(problem, X=rows.X)  # type: ignore[type-var]

    files.check_problem(problem)
    solution = problem.solve(solver, time_limit=time_limit, progress=sys.stderr.isatty())
    notes = files.write(solution, rows, held_out, how.index_base)
    rows = replace(rows, notes=(*summary.cautions(solution), *rows.notes, *notes))
    if as_json:
        typer.echo(to_json(summary.as_dict(solution, rows, held_out)))
    else:
        typer.echo(summary.as_text(solution, rows, held_out))


def _require_known_labels(rows: Dataset, path: Path, classes: np.ndarray | None) -> None:
    if classes is not None and rows.y is not None and not (known := np.isin(rows.y, classes)).all():
        complaint = f"the training file has no label {quoted(rows.y[known.argmin()])}."
        raise fault(path, complaint, rows.lines[known.argmin()])
