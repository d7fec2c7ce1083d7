"""A problem's settings as plain names and numbers, which files and command lines can hold."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import Floats
from svmqp.core.errors import InputError
from svmqp.formulations.base import Problem
from svmqp.formulations.classifier import TwoClasses
from svmqp.formulations.epsilon_svr import EpsilonSVR
from svmqp.formulations.general import GeneralProblem
from svmqp.formulations.joint import CrammerSinger, Joint, WestonWatkins
from svmqp.formulations.kernel_dual import KernelDual
from svmqp.formulations.l1_primal import L1Primal
from svmqp.formulations.maximal_margin import MaximalMargin
from svmqp.formulations.nu_classification import NuClassification
from svmqp.formulations.nu_regression import NuRegression
from svmqp.formulations.one_class import OneClass
from svmqp.formulations.penalized_primal import PenalizedPrimal
from svmqp.formulations.quantile_svr import QuantileSVR
from svmqp.formulations.rank_svm import RankSVM
from svmqp.formulations.slack_budget import SlackBudget
from svmqp.formulations.stated import Stated
from svmqp.formulations.svdd import SVDD
from svmqp.kernels.functions import RBF, Linear, Polynomial, Precomputed, Sigmoid

FORMULATIONS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        MaximalMargin,
        SlackBudget,
        PenalizedPrimal,
        KernelDual,
        EpsilonSVR,
        NuClassification,
        NuRegression,
        OneClass,
        QuantileSVR,
        CrammerSinger,
        WestonWatkins,
        L1Primal,
        SVDD,
        RankSVM,
    )
}
#: In the order of LIBSVM's ``-t``, and under the names in its model files.
KERNELS: dict[str, Any] = {
    "linear": Linear,
    "polynomial": Polynomial,
    "rbf": RBF,
    "sigmoid": Sigmoid,
    "precomputed": Precomputed,
}
KERNEL_PARAMETERS = ("degree", "gamma", "coef0")
WITHOUT_TARGET = [name for name, kind in FORMULATIONS.items() if kind.target_kind == "none"]
#: Two statements of one problem.
SOFT_MARGIN = {"PenalizedPrimal", "KernelDual"}
#: Older versions of LIBSVM write a kernel's parameters with six digits.
STORED_PRECISION = 1e-5


def parameters(kind: Any) -> list[str]:
    """The names that a formulation or a kernel takes, without the data."""
    return [field.name for field in dataclasses.fields(kind) if field.name not in ("X", "y")]


def applicable(settings: Mapping[str, Any]) -> set[str]:
    """The settings that mean something with this formulation and kernel."""
    formulation = checks.choice(settings.get("formulation"), "formulation", list(FORMULATIONS))
    kernel = checks.choice(settings.get("kernel", "linear"), "kernel", list(KERNELS))
    names = {"formulation", *parameters(FORMULATIONS[formulation]), *parameters(KERNELS[kernel])}
    if "sample_weight" in names and issubclass(FORMULATIONS[formulation], TwoClasses | Joint):
        names.add("class_weight")
    return names | {"kernel"} if kernel == "linear" else names


def build_problem(X: Any, y: Any, settings: Mapping[str, Any]) -> Problem | GeneralProblem:
    """The problem with these settings. One that does not apply is an error.

    ``gamma`` and ``degree`` default to LIBSVM's, 1 / columns and 3. The others default as in the
    classes. ``class_weight`` maps labels to weights. ``y`` is not used by ``OneClass`` or ``SVDD``.

    Examples
    --------
    >>> from svmqp.io.settings import build_problem
    >>> build_problem([[0, 1], [1, 0]], [0, 1], {"formulation": "KernelDual", "kernel": "rbf"})
    KernelDual(2 rows, C=1.0, kernel=RBF(gamma=0.5))
    """
    known = applicable(settings)
    kind, name = FORMULATIONS[settings["formulation"]], settings.get("kernel", "linear")
    for setting, value in settings.items():
        if setting not in known:
            owner = f"the {name} kernel" if setting in KERNEL_PARAMETERS else kind.__name__
            raise InputError(f"{owner} takes no {setting}.", argument=setting, value=value)
    given = dict(settings)
    if given.get("class_weight"):
        weights = checks.weights(given.get("sample_weight"), len(y))
        given["sample_weight"] = class_weights(y, given["class_weight"]) * (
            1.0 if weights is None else weights
        )
    if name != "linear":
        X = checks.matrix(X)
        given = {"gamma": 1 / X.shape[1], "degree": 3, **given}
    given["kernel"] = _construct(KERNELS[name], given)
    data = [X] if kind.target_kind == "none" else [X, y]
    problem: Problem | GeneralProblem = _construct(kind, given, *data)
    return problem


def class_weights(y: Any, class_weight: Mapping[Any, float]) -> Floats:
    """Each row's weight, which is 1 for a class that is not listed."""
    labels = np.asarray(y).tolist()
    if unknown := set(class_weight) - set(labels):
        message = f"There is a weight for the class {unknown.pop()!r}, which the data lacks."
        raise InputError(message, argument="class_weight")
    return np.array([class_weight.get(label, 1.0) for label in labels])


def merged(first: Mapping[str, Any], second: Mapping[str, Any], sources: str) -> dict[str, Any]:
    """The settings from two ``sources``, which must agree wherever both speak."""
    for name in sorted(first.keys() & second.keys()):
        a, b = first[name], second[name]
        close = name in KERNEL_PARAMETERS and math.isclose(a, b, rel_tol=STORED_PRECISION)
        if not (a == b or close or (name == "formulation" and {a, b} == SOFT_MARGIN)):
            message = f"{sources} disagree on {name}: {a!r} and {b!r}."
            raise InputError(message, argument=name, value=b)
    return {**second, **first}


def _construct(kind: Any, given: Mapping[str, Any], *data: Any) -> Any:
    return kind(*data, **{name: given[name] for name in parameters(kind) if name in given})


def settings_of(problem: Stated) -> dict[str, Any]:
    """Every setting of a problem, such that :func:`build_problem` gives it back."""
    names = {kind: name for name, kind in KERNELS.items()}
    if type(problem.kernel) not in names or type(problem) not in FORMULATIONS.values():
        message = f"Only built-in formulations and kernels can go in a file, not {problem!r}."
        raise InputError(message, argument="problem")
    own = {name: getattr(problem, name) for name in parameters(problem)}
    if own.get("groups") is not None:
        own["groups"] = np.unique(own["groups"], return_inverse=True)[1]
    return {
        "formulation": type(problem).__name__,
        **own,
        "kernel": names[type(problem.kernel)],
        **{name: getattr(problem.kernel, name) for name in parameters(problem.kernel)},
    }


def file_targets(problem: Any) -> Any:
    """y as other programs get it: −1 and +1, or 0, 1, 2, … in a joint problem; 1 if it has none."""
    if isinstance(problem, Joint):
        return problem.codes
    if hasattr(problem, "signs"):
        return problem.signs.astype(int)
    return getattr(problem, "y", np.ones(problem.n, dtype=int))
