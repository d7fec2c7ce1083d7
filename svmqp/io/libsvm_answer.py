"""Turn a LIBSVM model back into one multiplier per training row."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Ints, Sparse
from svmqp.core.duplicates import duplicate_groups
from svmqp.core.errors import InputError
from svmqp.formulations.base import Problem
from svmqp.formulations.nu_classification import NuClassification
from svmqp.io.files import FilePath, fault
from svmqp.io.libsvm_data import widened
from svmqp.io.libsvm_model import LibsvmModel, Machine, read_libsvm_model
from svmqp.io.settings import file_targets
from svmqp.kernels.functions import Precomputed

#: LIBSVM keeps this many digits of a support vector's features. 17 keep all of a float.
STORED_DIGITS, ALL_DIGITS = 8, 17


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
        u = _placed(problem, factor * machine.coef, *_groups(rows, machine.vectors))
    return {"dual_coef": u, "b": factor * machine.b}


def machine_factor(problem: Problem, machine: Machine) -> float:
    """What the model's f is multiplied by to give the problem's."""
    sign, total = orientation(problem, machine.labels), float(np.abs(machine.coef).sum())
    if isinstance(problem, NuClassification) and 0 < total < np.inf:
        return sign * problem.total / total  # stored divided by ρ, which Σα = νn gives back
    return sign


def orientation(problem: Problem, labels: tuple[int, ...]) -> float:
    """+1 if the first of a model's labels is the problem's class +1, and −1 if the second is."""
    classes = getattr(problem, "classes", np.zeros(0)).tolist()
    if sorted(labels) != classes and not (classes and sorted(labels) == [-1, 1]):
        message = f"The model's classes are {sorted(labels)}, but the data's are {classes}."
        raise InputError(message, argument="model", value=labels)
    return -1.0 if labels and labels[0] < labels[1] else 1.0


def _groups(rows: Sparse, vectors: Sparse) -> tuple[Ints, Ints]:
    """Numbers for the rows and for the vectors, shared where they agree in every stored digit."""
    stored = np.unique(vectors.data)
    digits = STORED_DIGITS
    while digits < ALL_DIGITS and not all(float(f"{x:.{digits}g}") == x for x in stored):
        digits += 1
    values, places = np.unique(rows.data, return_inverse=True)
    rounded = np.array([float(f"{x:.{digits}g}") for x in values.tolist()])
    rows = sp.csr_array((rounded[places], rows.indices, rows.indptr), rows.shape)
    both = sp.vstack([widened(rows, vectors.shape[1]), widened(vectors, rows.shape[1])], "csr")
    groups = duplicate_groups(both.sorted_indices())
    return groups[: rows.shape[0]], groups[rows.shape[0] :]


def _placed(problem: Problem, coef: Floats, of_rows: Ints, of_vectors: Ints) -> Floats:
    """Give each coefficient to a row with its vector's features.

    Among equal rows f is the same whichever gets which. The dual objective is highest, and the
    bounds are best kept, when larger coefficients go to larger targets; so that is assumed.
    """
    size = problem.n + len(coef)
    spare = np.bincount(of_rows, minlength=size) - np.bincount(of_vectors, minlength=size)
    if (spare < 0).any():
        raise InputError(
            f"The training data lacks {-spare[spare < 0].sum()} of the model's {len(coef)} support "
            "vectors. Give the rows that it was trained on, scaled and indexed in the same way.",
            argument="model",
        )
    groups = np.concatenate([of_vectors, np.repeat(np.arange(size), spare)])
    padded = np.concatenate([coef, np.zeros(spare.sum())])
    rank = file_targets(problem) * (problem.weights if len(problem.sides) == 1 else 1.0)
    u = np.empty(problem.n)
    u[np.lexsort((rank, of_rows))] = padded[np.lexsort((padded, groups))]
    return u
