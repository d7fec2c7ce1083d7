"""``svmqp check`` and ``svmqp corpus``: the conformance kit without Python."""

import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from svmqp.cli.errors import exit_with
from svmqp.core.errors import InputError
from svmqp.io.exchange import to_json


def _limit(flag: str, words: str) -> Any:
    return typer.Option(flag, help=words, rich_help_panel="Which cases", show_default=False)


Words = list[str] | None
Formulations = Annotated[Words, _limit("--formulation", "Such as KernelDual or EpsilonSVR.")]
Kernels = Annotated[Words, _limit("--kernel", "linear, polynomial, rbf or precomputed.")]
Losses = Annotated[Words, _limit("--loss", "plain or squared.")]
Intercepts = Annotated[Words, _limit("--intercept", "free, none or penalised.")]
Weighted = Annotated[bool | None, _limit("--weighted/--no-weighted", "Allow sample weights.")]
Sparse = Annotated[bool | None, _limit("--sparse/--no-sparse", "Allow a sparse X.")]
Large = Annotated[bool | None, _limit("--large/--no-large", "Allow thousands of rows.")]
Difficulty = Annotated[str | None, _limit("--difficulty", "The hardest: easy, medium or hard.")]
Tags = Annotated[Words, _limit("--tag", "Only cases with this tag, such as b-interval.")]


def check(
    command: Annotated[list[str], typer.Argument(help="The program and its arguments, after --.")],
    protocol: Annotated[
        str | None,
        typer.Option(help="json, libsvm or liblinear. svm-train and liblinear-train need none."),
    ] = None,
    time_limit: Annotated[
        float | None, typer.Option(help="Seconds per case; 10 if unset, and 120 for a large one.")
    ] = None,
    tol: Annotated[float | None, typer.Option(help="The audit's tolerance.")] = None,
    expect_failure: Annotated[
        Words, typer.Option(metavar="NAME=REASON", help="A case or tag that may fail, and why.")
    ] = None,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="OLD.json", help="An earlier --json. Fail only on what got worse."),
    ] = None,
    shrink: Annotated[bool, typer.Option(help="Make the printed failure small.")] = True,
    jobs: Annotated[int, typer.Option("--jobs", "-j", help="Cases at once; -1 for all cores.")] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    case: Annotated[Words, _limit("--case", "Only this case, whatever it needs.")] = None,
    formulation: Formulations = None,
    kernel: Kernels = None,
    loss: Losses = None,
    intercept: Intercepts = None,
    weighted: Weighted = None,
    sparse: Sparse = None,
    large: Large = None,
    difficulty: Difficulty = None,
    tag: Tags = None,
) -> None:
    """Run a solver program over the corpus, and print its scorecard.

    The program is run as COMMAND... PROBLEM.json ANSWER.json, or with svm-train's arguments.
    An option that takes names may be repeated, or given names with commas between them.
    Exit codes: 0 pass, 1 fail, 2 bad input, 3 undecided.
    """
    from svmqp.testing import Command, score
    from svmqp.testing.conformance import select
    from svmqp.testing.reproduction import reproduction

    fit = Command(command, protocol=protocol, time_limit=time_limit)
    limits = _limits(
        formulations=formulation,
        kernels=kernel,
        losses=loss,
        intercepts=intercept,
        weighted=weighted,
        sparse=sparse,
        large=large,
        difficulty=difficulty,
        tags=tag,
    )
    cases = select(fit, _named(case) if case else None, limits)
    expected = dict(map(_expectation, expect_failure or ()))
    # The program runs in its own process group, so it is ended only if this process unwinds.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        card = score(
            fit,
            cases,
            tol=tol,
            expected_failures=expected,
            baseline=baseline,
            n_jobs=jobs,
            progress=sys.stderr.isatty(),
        )
        typer.echo(to_json(card.to_dict()) if as_json else card)
        if card.failures and not as_json:
            typer.echo(f"\n{reproduction(fit, card, tol=tol, shrink=shrink)}")
    finally:
        signal.signal(signal.SIGTERM, before)
    exit_with(card.verdict)


def corpus(
    folder: Annotated[
        Path | None, typer.Argument(help="A new or empty folder to write the cases into.")
    ] = None,
    formulation: Formulations = None,
    kernel: Kernels = None,
    loss: Losses = None,
    intercept: Intercepts = None,
    weighted: Weighted = None,
    sparse: Sparse = None,
    large: Large = None,
    difficulty: Difficulty = None,
    tag: Tags = None,
) -> None:
    """List the conformance kit's cases, or write them and their answers as files."""
    from svmqp import testing
    from svmqp.testing.running import as_cases

    limits = _limits(
        formulations=formulation,
        kernels=kernel,
        losses=loss,
        intercepts=intercept,
        weighted=weighted,
        sparse=sparse,
        large=large,
        difficulty=difficulty,
        tags=tag,
    )
    cases = as_cases(testing.corpus(**limits))
    if folder is not None:
        testing.export_corpus(folder, cases)
        typer.echo(f"Wrote {len(cases)} cases to {folder}. index.json lists them.")
        return
    width = max(len(case.name) for case in cases)
    for case in cases:
        cells = [case.name.ljust(width), case.difficulty.ljust(6), repr(case.problem)]
        typer.echo("  ".join([*cells, " ".join(case.tags)]).rstrip())


def _limits(**options: Any) -> dict[str, Any]:
    """The options that were given, as the keywords of ``corpus``."""
    return {
        name: _split(value) if isinstance(value, list) else value
        for name, value in options.items()
        if value is not None
    }


def _split(words: list[str]) -> list[str]:
    return [name.strip() for word in words for name in word.split(",")]


def _named(words: list[str]) -> dict[str, Any]:
    from svmqp import testing

    known = testing.corpus()
    for name in _split(words):
        if name not in known:
            message = f"There is no case {name!r}. `svmqp corpus` lists them."
            raise InputError(message, argument="case", value=name)
    return {name: known[name] for name in _split(words)}


def _expectation(text: str) -> tuple[str, str]:
    name, _, reason = text.partition("=")
    if not reason.strip():
        message = f"--expect-failure takes NAME=REASON, not {text!r}."
        raise InputError(message, argument="expect_failure", value=text)
    return name.strip(), reason.strip()
