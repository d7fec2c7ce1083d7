"""Turn a LIBSVM model back into one multiplier per training row."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.core.errors import InputError
from svmqp.core.files import FilePath, fault
from svmqp.formulations.base import Problem
from svmqp.formulations.nu_classification import NuClassification
from svmqp.formulations.stated import Stated
from svmqp.io.libsvm_model import LibsvmModel, Machine, read_libsvm_model
from svmqp.io.support_vectors import match_vectors, placed
from svmqp.kernels.functions import Precomputed


def read_libsvm_answer(problem: Problem, path: FilePath) -> dict[str, Any]:
    """A LIBSVM model file as the keywords of :func:`svmqp.audit` for this problem.

    Its two labels must be the problem's, or else −1 and +1 for the problem's sorted classes.
    """
    return machine_answer(problem, only_machine(read_libsvm_model(path), path))


def only_machine(model: LibsvmModel, path: FilePath) -> Machine:
    if len(model.machines) > 1:
        raise fault(path, f"has {len(model.labels)} classes, and a problem has at most two.")
    return model.machines[0]


def stored_answer(problem: Problem, machine: Machine) -> dict[str, Any]:
    """The answer in the file's own scale. Rescaling by ν would hide a wrong ν or a wrong ρ."""
    size = abs(machine_factor(problem, machine))
    return {name: value / size for name, value in machine_answer(problem, machine).items()}


def machine_answer(problem: Problem, machine: Machine) -> dict[str, Any]:
    """``dual_coef`` and ``b`` in the problem's sign and scale."""
    factor = machine_factor(problem, machine)
    if type(problem.kernel) is Precomputed:
        rows = sp.csr_array(np.arange(1.0, problem.n + 1)[:, None])
    else:
        rows = sp.csr_array(problem.X)
    with np.errstate(invalid="ignore"):
        u = placed(problem, factor * machine.coef, *match_vectors(rows, machine.vectors), "model")
    return {"dual_coef": u, "b": factor * machine.b}


def machine_factor(problem: Problem, machine: Machine) -> float:
    """What the model's f is multiplied by to give the problem's."""
    sign, total = orientation(problem, machine.labels), float(np.abs(machine.coef).sum())
    if isinstance(problem, NuClassification) and 0 < total < np.inf:
        return sign * problem.total / total  # stored divided by ρ, which Σα = νn gives back
    return sign


def orientation(problem: Stated, labels: tuple[int, ...]) -> float:
    """+1 if the first of a model's labels is the problem's class +1, and −1 if the second is."""
    classes = getattr(problem, "classes", np.zeros(0)).tolist()
    if sorted(labels) != classes and not (classes and sorted(labels) == [-1, 1]):
        message = f"The model's classes are {sorted(labels)}, but the data's are {classes}."
        raise InputError(message, argument="model", value=labels)
    return -1.0 if labels and labels[0] < labels[1] else 1.0
