"""``svmqp prove`` and ``svmqp check-proof``: a proof as a file."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from svmqp.cli import inputs, outputs
from svmqp.cli.errors import exit_with
from svmqp.cli.options import DataOptions, ProblemOptions, option
from svmqp.core.errors import NotSeparableError
from svmqp.io.files import read_text


def prove(
    data: Annotated[
        Path,
        typer.Argument(metavar="DATA", help="CSV, TSV, LIBSVM's format, or a JSON problem file."),
    ],
    stated: ProblemOptions,
    how: DataOptions,
    save: Annotated[
        Path | None, option("Output", "FILE", "Write the proof as JSON, for svmqp check-proof.")
    ] = None,
) -> None:
    """Prove the optimum in exact arithmetic, or that no hard margin exists.

    The exit code is 0 for a proof, 2 for bad input and 3 if no proof was found.

    Example: svmqp prove train.csv --kernel rbf -C 10 --save proof.json
    """
    from svmqp.analysis.proof import ProofError, prove_not_separable

    outputs.check_paths([save], [data])
    text, notes = read_text(data), list[str]()
    if inputs.is_json(text):
        problem = inputs.problem_file(text, data, stated, how)
    else:
        rows, settings = inputs.training(text, data, stated, how)
        problem, notes = inputs.problem_of(rows, data, settings), list(rows.notes)
    proof: Any
    try:
        try:
            proof = problem.solve(progress=sys.stderr.isatty()).prove()
        except NotSeparableError:
            proof = prove_not_separable(problem)
        statement = proof.statement()
    except ProofError as error:
        typer.echo(f"Error: {error}", err=True)
        exit_with("undecided")
    if save is not None:
        proof.save(save)
        notes.append(f"Wrote {save}.")
    typer.echo("\n".join([repr(problem), statement, *notes]))


def check_proof(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From svmqp prove or proof.save.")],
) -> None:
    """Check a saved proof, and say what it proves.

    The exit code is 0 if it holds, and 1 if it does not or cannot be read.
    """
    from svmqp.analysis.proof.checker import verdict

    holds, text = verdict(file)
    typer.echo(text)
    exit_with("pass" if holds else "fail")
