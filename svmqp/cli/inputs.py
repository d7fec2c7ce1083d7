"""From the shared options and a file to settings, data and a problem."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from svmqp.cli.labels import against_the_rest, has_several_classes, require_class, shown
from svmqp.cli.options import DataOptions, ProblemOptions
from svmqp.core.errors import InputError
from svmqp.core.files import fault
from svmqp.formulations.base import Problem
from svmqp.formulations.general import GeneralProblem
from svmqp.io.data import parse_data
from svmqp.io.exchange import parse_problem
from svmqp.io.files import quoted
from svmqp.io.libsvm_options import LIBSVM_DEFAULTS, effective, parse_libsvm_options
from svmqp.io.reading import Dataset
from svmqp.io.settings import build_problem, merged
from svmqp.kernels.repair import repaired

SOURCES = "--options and the other options"


def is_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def stated_settings(stated: ProblemOptions) -> dict[str, Any]:
    """The problem that the flags and ``svm-train``'s option string state between them."""
    flags = stated.settings()
    if stated.options is None:
        return {"formulation": "KernelDual", **flags}
    options = LIBSVM_DEFAULTS | merged(parse_libsvm_options(stated.options), flags, SOURCES)
    return effective(options, options) | flags


def problem_file(
    text: str, path: Path, stated: ProblemOptions, how: DataOptions
) -> Problem | GeneralProblem:
    if stated != ProblemOptions() or how != DataOptions():
        raise fault(path, "is JSON. A problem file states everything, so it takes no such options.")
    return parse_problem(text, path)


def load(
    text: str,
    path: Path,
    settings: Mapping[str, Any],
    how: DataOptions,
    like: Dataset | None = None,
) -> Dataset:
    """A data file's contents, with ``--positive`` applied."""
    reading = how.reading(settings)
    data = parse_data(text, path, reading, like)
    if how.positive is None or (like is not None and data.y is None):
        return data
    if data.y is None or reading.y == "numbers":
        raise InputError("--positive needs a target that holds classes.", argument="positive")
    if like is None:
        require_class(data, path, how.positive, how)
    return against_the_rest(data, how.positive)


def training(
    text: str, path: Path, stated: ProblemOptions, how: DataOptions
) -> tuple[Dataset, dict[str, Any]]:
    """A training file's rows, and the settings, in which the default formulation suits them."""
    settings = stated_settings(stated)
    rows = load(text, path, settings, how)
    if stated.formulation is None and stated.options is None and has_several_classes(rows, how):
        note = (
            "The classes are solved jointly. See also --formulation crammer-singer, and --positive."
        )
        return replace(rows, notes=(*rows.notes, note)), settings | {"formulation": "WestonWatkins"}
    return rows, settings


def _svm_train_gamma(data: Dataset, path: Path) -> float:
    largest_index: int = data.X.shape[1] - 1 + data.index_base
    if not largest_index:
        complaint = "has only the index 0, and svm-train's γ is 1 / the largest. Pass --gamma."
        raise fault(path, complaint)
    return 1 / largest_index


def problem_of(data: Dataset, path: Path, settings: Mapping[str, Any]) -> Problem | GeneralProblem:
    others = {key: value for key, value in settings.items() if key != "repair"}
    plain = _unrepaired(data, path, others)
    kernel = repaired(plain.kernel, plain.X, settings.get("repair"))
    return plain if kernel is plain.kernel else replace(plain, kernel=kernel)  # type: ignore[type-var]


def _unrepaired(data: Dataset, path: Path, settings: Mapping[str, Any]) -> Problem | GeneralProblem:
    if "gamma" in settings and settings["gamma"] is None:
        settings = {**settings, "gamma": _svm_train_gamma(data, path)}
    try:
        return build_problem(data.X, data.y, settings)
    except InputError as error:
        if error.argument != "y" or not isinstance(error.value, np.ndarray):
            raise
        classes = error.value
    target = data.schema and data.schema.target
    where = f" in {quoted(target.name)}" if target and target.name else ""
    fixes = ["--target to predict another column"] if target else []
    if len(classes) > 2:
        fixes += ["--formulation weston-watkins for all the classes"]
        fixes += ["--positive LABEL for one class against the rest"]
        if classes.dtype.kind != "O":
            fixes += ["--formulation svr for regression"]
    complaint = f"has {len(classes)} class(es){where}, and needs two: {shown(classes)}."
    raise fault(path, f"{complaint} Pass {', or '.join(fixes)}." if fixes else complaint)
