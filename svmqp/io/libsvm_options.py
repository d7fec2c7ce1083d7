"""The option strings of ``svm-train`` and ``liblinear-train``, to and from settings."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from svmqp.core.errors import InputError
from svmqp.formulations.stated import Stated
from svmqp.io.libsvm_data import number_text
from svmqp.io.settings import KERNELS, SOFT_MARGIN, applicable, file_targets, settings_of

#: In the order of ``-s``, by their names in a model file.
SVM_TYPES = {
    "c_svc": "KernelDual",
    "nu_svc": "NuClassification",
    "one_class": "OneClass",
    "epsilon_svr": "EpsilonSVR",
    "nu_svr": "NuRegression",
}
#: What svm-train assumes, where svmqp would assume something else. Its γ depends on the data.
LIBSVM_DEFAULTS = {"formulation": "KernelDual", "kernel": "rbf", "coef0": 0.0, "gamma": None}
#: LIBLINEAR's solvers of our problems, by ``-s``: the name in a model file, and the problem.
LIBLINEAR_SOLVERS = {
    1: ("L2R_L2LOSS_SVC_DUAL", "PenalizedPrimal", "squared"),
    2: ("L2R_L2LOSS_SVC", "PenalizedPrimal", "squared"),
    3: ("L2R_L1LOSS_SVC_DUAL", "PenalizedPrimal", "plain"),
    4: ("MCSVM_CS", "CrammerSinger", None),
    5: ("L1R_L2LOSS_SVC", "L1Primal", "squared"),
    11: ("L2R_L2LOSS_SVR", "EpsilonSVR", "squared"),
    12: ("L2R_L2LOSS_SVR_DUAL", "EpsilonSVR", "squared"),
    13: ("L2R_L1LOSS_SVR_DUAL", "EpsilonSVR", "plain"),
    21: ("ONECLASS_SVM", "OneClass", None),
}
_NUMBERS = {"-c": "C", "-n": "nu", "-p": "epsilon", "-d": "degree", "-g": "gamma", "-r": "coef0"}


def parse_libsvm_options(text: str) -> dict[str, Any]:
    """The settings that ``svm-train``'s options state. Its defaults are not filled in.

    Options that tune its solver (``-e``, ``-m``, ``-h``, ``-b``, ``-q``) change no problem, and
    are skipped. ``-wi`` gives ``class_weight``, a dict from label to weight.

    Examples
    --------
    >>> from svmqp.io import parse_libsvm_options
    >>> parse_libsvm_options("-t 0 -c 10 -w1 2 -e 1e-6")
    {'kernel': 'linear', 'C': 10.0, 'class_weight': {1: 2.0}}
    """
    kinds = {
        "-s": {i: {"formulation": name} for i, name in enumerate(SVM_TYPES.values())},
        "-t": {i: {"kernel": name} for i, name in enumerate(KERNELS)},
    }
    settings = _parse(text, "svm-train", kinds, _NUMBERS, ("-e", "-m", "-h", "-b"))
    if settings.get("gamma") == 0:  # its way to ask for the default
        del settings["gamma"]
    return settings


def parse_liblinear_options(text: str) -> dict[str, Any]:
    """The settings that ``liblinear-train``'s options state. Its defaults are not filled in.

    Examples
    --------
    >>> from svmqp.io import parse_liblinear_options
    >>> parse_liblinear_options("-c 4 -B 1")
    {'C': 4.0, 'intercept': 'penalised', 'intercept_scaling': 1.0}
    """
    kinds = {"-s": {number: liblinear_solver(number) for number in LIBLINEAR_SOLVERS}}
    numbers = {"-c": "C", "-n": "nu", "-p": "epsilon", "-B": "bias"}
    words = text.split()
    valued = " ".join(word for word in words if word != "-R")
    settings = _parse(valued, "liblinear-train", kinds, numbers, ("-e",))
    bias = settings.pop("bias", None)
    if "-R" in words:  # the intercept is left out of the penalty
        if bias != 1:
            message = "In the liblinear-train options, -R needs -B 1."
            raise InputError(message, argument="options", value=text)
        return {**settings, "intercept": "free"}
    return settings if bias is None else {**settings, **liblinear_intercept(bias)}


def effective(options: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """The parsed options that count, given all the ``settings``.

    Both programs pass over the others, such as ``-g`` with a linear kernel or ``-w`` with ν.
    """
    known = applicable(settings)
    if settings["formulation"] not in (*SOFT_MARGIN, "CrammerSinger", "L1Primal"):
        known.discard("class_weight")
    return {name: value for name, value in options.items() if name in known}


def liblinear_solver(number: int) -> dict[str, Any]:
    _, formulation, loss = LIBLINEAR_SOLVERS[number]
    return {"formulation": formulation, **({"loss": loss} if loss else {})}


def liblinear_intercept(bias: float) -> dict[str, Any]:
    """``-B``: a constant feature whose weight is penalised like the others."""
    if bias > 0:
        return {"intercept": "penalised", "intercept_scaling": bias}
    return {"intercept": "none"}


def _parse(
    text: str,
    program: str,
    kinds: Mapping[str, Mapping[Any, Mapping[str, Any]]],
    numbers: Mapping[str, str],
    skipped: tuple[str, ...],
) -> dict[str, Any]:
    def refuse(complaint: str) -> InputError:
        return InputError(f"In the {program} options, {complaint}.", argument="options", value=text)

    settings: dict[str, Any] = {}
    words = (word for word in text.split() if word != "-q")
    for flag in words:
        weighted = re.fullmatch(r"-w([-+]?\d{1,10})", flag)
        if not (weighted or flag in kinds or flag in numbers or flag in skipped):
            usable = " ".join([*kinds, *numbers, "-wi", *skipped, "-q"])
            raise refuse(f"{flag!r} cannot be used. The usable ones are {usable}")
        word = next(words, "")
        try:
            value = float(word)
        except ValueError:
            raise refuse(f"{flag} needs a number after it, not {word!r}") from None
        if weighted:  # a repeated label's weights multiply
            weights, label = settings.setdefault("class_weight", {}), int(weighted[1])
            weights[label] = weights.get(label, 1.0) * value
        elif flag in kinds:
            if value not in kinds[flag]:
                known = ", ".join(map(str, kinds[flag]))
                raise refuse(f"{flag} {word} is no problem that svmqp solves; it takes {known}")
            settings.update(kinds[flag][value])
        elif flag in numbers:
            settings[numbers[flag]] = value
    return settings


def libsvm_options(problem: Stated) -> list[str]:
    """The arguments that make ``svm-train`` solve this problem.

    They go with the data from :func:`write_libsvm_problem`. A problem that LIBSVM cannot state
    raises an :class:`~svmqp.InputError` that says why.

    Examples
    --------
    >>> from svmqp import RBF, KernelDual
    >>> from svmqp.io import libsvm_options
    >>> " ".join(libsvm_options(KernelDual([[0], [1]], [0, 1], C=10, kernel=RBF(0.5))))
    '-s 0 -t 2 -c 10 -g 0.5'
    """
    settings = settings_of(problem)
    formulation = settings["formulation"].replace("PenalizedPrimal", "KernelDual")
    if formulation not in SVM_TYPES.values():
        raise _beyond_libsvm(formulation)
    if settings.get("C") == math.inf:
        raise _beyond_libsvm("an infinite C")
    if problem.loss != "plain":
        raise _beyond_libsvm("a squared loss")
    if problem.intercept != "free":
        raise _beyond_libsvm("an intercept that is not free")
    options = {
        "-s": list(SVM_TYPES.values()).index(formulation),
        "-t": list(KERNELS).index(settings["kernel"]),
        **{flag: settings[name] for flag, name in _NUMBERS.items() if name in settings},
    }
    if (problem.weights != 1).any():
        for sign in (1, -1):
            weights = np.unique(problem.weights[file_targets(problem) == sign])
            if formulation != "KernelDual" or len(weights) > 1:
                raise _beyond_libsvm("weights, except one for each class of a C-SVC")
            options[f"-w{sign}"] = weights[0]
    return [word for flag, value in options.items() for word in (flag, number_text(value))]


def _beyond_libsvm(what: str) -> InputError:
    return InputError(f"svm-train has no options for {what}.", argument="problem")
