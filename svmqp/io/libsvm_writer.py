"""Write a solution as a model file for ``svm-predict``."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from svmqp.core.arrays import Ints
from svmqp.core.errors import InputError
from svmqp.core.files import FilePath, write_atomically
from svmqp.formulations.general import GeneralSolution
from svmqp.io.files import quoted
from svmqp.io.libsvm_data import number_text, sparse_lines
from svmqp.io.libsvm_options import SVM_TYPES
from svmqp.io.libsvm_prediction import Rows, agreeing_intercept
from svmqp.io.settings import KERNEL_PARAMETERS, settings_of
from svmqp.solution import Solution


def write_libsvm_model(path: FilePath, solution: Solution, *, index_base: int = 1) -> None:
    """Write a model file from which ``svm-predict`` gives this solution's predictions.

    Labels that are whole numbers are kept, and text becomes −1 and +1, in sorted order.
    ``index_base`` is that of the data files that it will be used on, 1 or 0.

    Raises
    ------
    InputError
        If LIBSVM cannot hold the labels or the kernel, or if its rounding could change a training
        row's class, or its f by more than 0.1%.
    """
    if index_base not in (0, 1):
        raise InputError(f"index_base must be 0 or 1, not {index_base!r}.", argument="index_base")
    write_atomically(path, libsvm_model_text(solution, [Rows(solution.problem.X)], index_base))


def libsvm_model_text(
    solution: Solution | GeneralSolution,
    files: Sequence[Rows],
    index_base: int,
    serials: Ints | None = None,
) -> str:
    """A model that agrees with the solution on the rows of these files.

    ``serials`` are the rows' numbers in a Gram matrix, if they are not 1, 2, 3, …
    """
    problem: Any = solution.problem
    settings = settings_of(problem)
    if not isinstance(solution, Solution):
        message = f"A LIBSVM model cannot hold the solution of {settings['formulation']}."
        raise InputError(message, argument="solution")
    kinds = {name: key for key, name in SVM_TYPES.items()} | {"QuantileSVR": "epsilon_svr"}
    svm_type = kinds.get(settings["formulation"], "c_svc")
    height = solution.rho if svm_type == "nu_svc" else 1.0  # LIBSVM stores f/ρ
    rows, classes = solution.support, []
    if svm_type.endswith("svc"):
        positive = problem.signs[rows] > 0
        rows = np.concatenate([rows[positive], rows[~positive]])
        negative_label, positive_label = model_labels(problem.classes)
        classes = [
            f"label {positive_label} {negative_label}",
            f"nr_sv {positive.sum()} {(~positive).sum()}",
        ]
    if settings["kernel"] == "precomputed":
        vectors = [f" 0:{i}" for i in (rows + 1 if serials is None else serials[rows])]
    else:
        vectors = list(sparse_lines(problem.X[rows], index_base=index_base))
    coef = map(number_text, solution.dual_coef[rows] / height)
    lines = [
        f"svm_type {svm_type}",
        f"kernel_type {settings['kernel']}",
        *(f"{key} {number_text(settings[key])}" for key in KERNEL_PARAMETERS if key in settings),
        "nr_class 2",
        f"total_sv {len(rows)}",
        f"rho {number_text(-agreeing_intercept(solution, files) / height)}",
        *classes,
        "SV",
        *(u + vector for u, vector in zip(coef, vectors, strict=True)),
    ]
    return "\n".join(lines) + "\n"


def model_labels(classes: Any) -> list[int]:
    """The labels that stand for sorted classes in a model file."""
    values = classes.tolist()
    if all(isinstance(x, Real) for x in values):
        for x in values:
            if not (-(2**31) <= x < 2**31 and x == int(x)):
                raise _unwritable(x, "a model's labels are 32-bit whole numbers")
        return [int(x) for x in values]
    for text, other in zip(values, (1, -1), strict=True):
        if _reads_as(text, other):
            raise _unwritable(
                text, f"text is numbered in sorted order, so {other} is the other class"
            )
    return [-1, 1]


def _reads_as(label: Any, number: int) -> bool:
    try:
        return float(label) == number
    except TypeError, ValueError:
        return False


def _unwritable(label: Any, reason: str) -> InputError:
    message = f"svm-predict cannot give the label {quoted(label)}: {reason}."
    fix = "Relabel the classes as −1 and +1, as --positive LABEL does."
    return InputError(f"{message} {fix}", argument="solution", value=label)
