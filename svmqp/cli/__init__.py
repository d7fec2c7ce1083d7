"""The ``svmqp`` command: argument handling and printing, nothing else."""

import io
import sys

import typer

from svmqp.cli.audit import audit
from svmqp.cli.check import check, corpus
from svmqp.cli.demo import demo
from svmqp.cli.errors import reporting_errors
from svmqp.cli.options import with_shared_options
from svmqp.cli.prove import check_proof, prove
from svmqp.cli.solve import solve
from svmqp.core.printing import SPELL_OUT

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    demo,
    with_shared_options(solve),
    with_shared_options(audit),
    with_shared_options(prove),
    check_proof,
    check,
    corpus,
):
    app.command()(reporting_errors()(command))


@app.callback()
def overview() -> None:
    """Support vector machines as explicit quadratic programs, solved to a certified optimum."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # not every console's encoding has an α
            stream.reconfigure(errors=SPELL_OUT)
    app(prog_name="svmqp")
