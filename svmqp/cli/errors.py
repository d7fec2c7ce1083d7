"""Exit codes, and the one place where an exception becomes a message."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import typer

from svmqp.core.errors import NotCertifiedError, SVMQPError

#: The command line's words for those in a remedy.
FLAGS = {
    "C": "-C",
    "nu =": "--nu",
    "gamma": "--gamma",
    "degree": "--degree",
    "budget": "--budget",
    "time_limit": "--time-limit",
    "solver='native'": "--solver native",
    "scale the features": "scale the features with --standardise",
    "Scale the features": "Scale the features with --standardise",
}


class ExitCode(IntEnum):
    PASS = 0
    FAIL = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    #: A fault in svmqp itself, which a script must not take for a failed audit.
    INTERNAL = 70


def exit_with(verdict: str) -> None:
    """End the command with the code for "pass", "fail" or "undecided"."""
    raise typer.Exit(int(ExitCode[verdict.upper()]))


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Turn an exception into a line on standard error and an exit code.

    Every registered command runs inside this, so a command just raises ``InputError``.
    """
    try:
        yield
    except typer.Exit, typer.Abort, typer.BadParameter, BrokenPipeError:
        raise  # Typer has its own way with these
    except Exception as error:
        if os.environ.get("SVMQP_TRACEBACK"):
            raise
        code, message = _explain(error)
        typer.echo(f"Error: {message}", err=True)
        raise typer.Exit(int(code)) from None


def _explain(error: Exception) -> tuple[ExitCode, str]:
    if isinstance(error, NotCertifiedError):
        return ExitCode.UNDECIDED, _in_flags(error)
    if isinstance(error, SVMQPError | OSError):
        return ExitCode.BAD_INPUT, str(error)
    if isinstance(error, MemoryError):
        return ExitCode.UNDECIDED, "The machine ran out of memory."
    hint = "This is a fault in svmqp. Set SVMQP_TRACEBACK=1 to see where."
    return ExitCode.INTERNAL, f"{type(error).__name__}: {error}. {hint}"


def _in_flags(error: NotCertifiedError) -> str:
    whole_words = rf"(?<!\w)({'|'.join(map(re.escape, FLAGS))})(?!\w)"
    remedy = re.sub(whole_words, lambda found: FLAGS[found[0]], error.remedy)
    return str(NotCertifiedError.because(error.cause, remedy))
