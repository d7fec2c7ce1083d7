"""The options that ``solve`` and ``audit`` share: the problem, and how to read the data."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Annotated, Any

import typer

from svmqp.core.errors import InputError
from svmqp.io.libsvm_options import SVM_TYPES
from svmqp.io.reading import Reading
from svmqp.io.settings import FORMULATIONS, KERNELS

#: What else a formulation or a kernel is commonly called.
ALIASES = {
    **SVM_TYPES,
    **{"svc": "KernelDual", "dual": "KernelDual", "primal": "PenalizedPrimal"},
    **{"svr": "EpsilonSVR", "budget": "SlackBudget", "hard-margin": "MaximalMargin"},
    **{"penalised-primal": "PenalizedPrimal", "poly": "polynomial", "gaussian": "rbf"},
}


def option(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
    )


def _hyphenated(name: str) -> str:
    return re.sub(r"(?<=[a-z1])(?=[A-Z])", "-", name).lower()


_problem, _data = functools.partial(option, "Problem"), functools.partial(option, "Data file")
_FORMULATIONS = ", ".join(map(_hyphenated, FORMULATIONS))

AsJson = Annotated[bool, option("Output", None, "Print one JSON object.", "--json")]
TimeLimit = Annotated[float | None, option("Solving", "SECONDS", "Give up after this long.")]


@dataclass(frozen=True)
class ProblemOptions:
    formulation: Annotated[
        str | None,
        _problem(
            "NAME", f"{_FORMULATIONS}. Default: kernel-dual, or weston-watkins for several classes."
        ),
    ] = None
    kernel: Annotated[str | None, _problem("NAME", f"{', '.join(KERNELS)}. Default: linear.")] = (
        None
    )
    C: Annotated[
        float | None, _problem("C", "The price of slack; 1 by default in solve.", "-C", "-c", "--C")
    ] = None
    budget: Annotated[float | None, _problem("B", "The total slack allowed. Default: 5.")] = None
    epsilon: Annotated[float | None, _problem("E", "The tube's half-width. Default: 0.1.")] = None
    nu: Annotated[float | None, _problem("V", "For the ν forms. Default: 0.5.")] = None
    quantile: Annotated[float | None, _problem("T", "For quantile-svr. Default: 0.5.")] = None
    gamma: Annotated[float | None, _problem("G", "The kernel's γ. Default: 1 / features.")] = None
    degree: Annotated[int | None, _problem("D", "The polynomial's degree. Default: 3.")] = None
    coef0: Annotated[
        float | None, _problem("R", "The kernel's constant. Default: 1, or 0 for sigmoid.")
    ] = None
    repair: Annotated[
        str | None, _problem("HOW", "clip or flip an indefinite kernel's negative eigenvalues.")
    ] = None
    loss: Annotated[str | None, _problem("NAME", "plain (the default) or squared.")] = None
    intercept: Annotated[str | None, _problem("NAME", "free (the default), none or penalised.")] = (
        None
    )
    intercept_scaling: Annotated[
        float | None, _problem("S", "The constant feature of a penalised intercept. Default: 1.")
    ] = None
    options: Annotated[
        str | None,
        _problem(
            "TEXT",
            "svm-train's options, such as '-t 2 -c 10 -w1 3', with its defaults. "
            "For a LIBLINEAR model, liblinear-train's.",
        ),
    ] = None

    def settings(self) -> dict[str, Any]:
        """What was given, except for ``options``."""
        given = {key: value for key, value in asdict(self).items() if value is not None}
        given.pop("options", None)
        for key, known in (("formulation", FORMULATIONS), ("kernel", KERNELS)):
            if key in given:
                given[key] = _named(key, given[key], known)
        return given


def _named(key: str, word: str, known: Mapping[str, Any]) -> str:
    names = {alias: name for alias, name in ALIASES.items() if name in known}
    for alias, name in (names | {name: name for name in known}).items():
        if re.sub("[-_ ]", "", alias).lower() == re.sub("[-_ ]", "", word).lower():
            return name
    usable = ", ".join(map(_hyphenated, known))
    raise InputError(f"--{key} must be one of {usable}, not {word!r}.", argument=key, value=word)


@dataclass(frozen=True)
class DataOptions:
    target: Annotated[
        str | None, _data("COLUMN", "The column to predict, by name or number. Default: the last.")
    ] = None
    positive: Annotated[
        str | None, _data("LABEL", "Make this class +1, and all the others −1.")
    ] = None
    standardise: Annotated[
        bool, _data(None, "Scale features to mean 0, variance 1.", "--standardise", "--standardize")
    ] = False
    drop: Annotated[list[str] | None, _data("COLUMNS", "Leave these columns out.")] = None
    keep: Annotated[
        list[str] | None, _data("COLUMNS", "Use these, although they look like row names.")
    ] = None
    one_hot: Annotated[
        bool, _data(None, "Give each value in a text column a 0/1 feature.", "--one-hot")
    ] = False
    categorical: Annotated[
        list[str] | None, _data("COLUMNS", "One-hot encode these, even if they hold numbers.")
    ] = None
    missing: Annotated[
        str | None, _data("HOW", "drop to leave out incomplete rows, or mean to fill them in.")
    ] = None
    header: Annotated[int | None, _data("LINE", "The line with the column names; 0 for none.")] = (
        None
    )
    separator: Annotated[str | None, _data("CHAR", "What separates cells; 'tab' for a tab.")] = None
    decimal: Annotated[str | None, _data(".|,", "The decimal mark.")] = None
    format: Annotated[str | None, _data("NAME", "csv or libsvm, if the format is mistaken.")] = None
    index_base: Annotated[
        int, _data("1|0", "The first feature's index in LIBSVM's format. Default: 1.")
    ] = 1

    def reading(self, settings: Mapping[str, Any]) -> Reading:
        """How to read the data of a problem with these settings."""
        given = asdict(self)
        del given["positive"]
        given |= {key: tuple(given[key] or ()) for key in ("drop", "keep", "categorical")}
        if self.separator in ("tab", r"\t"):
            given["separator"] = "\t"
        y = FORMULATIONS[settings["formulation"]].target_kind
        return Reading(**given, y=y, precomputed=settings.get("kernel") == "precomputed")


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of the command's option groups as a parameter of its own."""
    groups, flat = {}, list[inspect.Parameter]()
    for name, parameter in inspect.signature(command).parameters.items():
        if parameter.annotation in (ProblemOptions, DataOptions):
            groups[name] = parameter.annotation
            flat += inspect.signature(parameter.annotation).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def gathered(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    gathered.__dict__["__signature__"] = inspect.Signature(flat)
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return gathered
