"""The ways in which another program is given a problem and hands back its answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svmqp.core.errors import InputError
from svmqp.formulations.joint import Joint
from svmqp.formulations.stated import Stated
from svmqp.io import exchange
from svmqp.io.liblinear_model import read_liblinear_model
from svmqp.io.libsvm_answer import orientation, read_libsvm_answer
from svmqp.io.libsvm_data import number_text, write_libsvm_problem
from svmqp.io.libsvm_options import LIBLINEAR_SOLVERS, SVM_TYPES, libsvm_options
from svmqp.io.settings import settings_of
from svmqp.testing.cases import KERNELS
from svmqp.testing.variations import LOSSES


@dataclass(frozen=True)
class Protocol:
    """A program is run as ``COMMAND... OPTIONS... PROBLEM_FILE ANSWER_FILE``."""

    files: tuple[str, str]
    #: Raises ``InputError`` for a problem that the convention cannot state.
    options: Callable[[Any], list[str]]
    write: Callable[[Path, Any], None]
    read: Callable[[Any, Path], dict[str, Any]]
    #: The limits on the corpus that such a program is taken to support, beyond the usual ones.
    supports: Mapping[str, Any]


def _liblinear_options(problem: Stated) -> list[str]:
    settings = settings_of(problem)
    kind = (settings["formulation"].replace("KernelDual", "PenalizedPrimal"), settings.get("loss"))
    solvers = [number for number, entry in LIBLINEAR_SOLVERS.items() if entry[1:] == kind]
    statable = settings["kernel"] == "linear" and settings.get("intercept", "free") != "free"
    if not (solvers and statable and settings["C"] < float("inf")) or (problem.weights != 1).any():
        raise InputError(f"liblinear-train has no options for {problem!r}.", argument="problem")
    options = {"-s": solvers[0], "-c": settings["C"], "-B": problem.bias or -1}
    if "epsilon" in settings:
        options["-p"] = settings["epsilon"]
    return [word for flag, value in options.items() for word in (flag, number_text(value))]


def _read_liblinear(problem: Stated, path: Path) -> dict[str, Any]:
    model = read_liblinear_model(path)
    if isinstance(problem, Joint):
        return model.joint_answer()
    sign = orientation(problem, model.labels)
    return {"w": sign * model.w[0], "b": sign * model.b[0]}


PROTOCOLS = {
    "json": Protocol(
        ("problem.json", "answer.json"),
        lambda problem: [],
        exchange.write_problem,
        lambda problem, path: exchange.read_answer(path),
        {},
    ),
    "libsvm": Protocol(
        ("data.libsvm", "model"),
        libsvm_options,
        write_libsvm_problem,
        read_libsvm_answer,
        {"formulations": tuple(SVM_TYPES.values()), "kernels": KERNELS, "sparse": True},
    ),
    "liblinear": Protocol(
        ("data.libsvm", "model"),
        _liblinear_options,
        write_libsvm_problem,
        _read_liblinear,
        {
            "formulations": ("PenalizedPrimal", "EpsilonSVR"),
            "kernels": "Linear",
            "losses": LOSSES,
            "intercepts": ("none", "penalised"),
            "sparse": True,
        },
    ),
}
#: The programs whose protocol need not be named.
KNOWN_PROGRAMS = {"svm-train": "libsvm", "liblinear-train": "liblinear"}
