"""Read the model files of ``liblinear-train``."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core.arrays import Floats
from svmqp.core.files import FilePath, fault
from svmqp.io.files import quoted, read_text
from svmqp.io.libsvm_data import parse_rows
from svmqp.io.libsvm_options import LIBLINEAR_SOLVERS, liblinear_intercept, liblinear_solver
from svmqp.io.model_header import split_header

#: LIBLINEAR's other solvers, and what they solve in place of our problems.
UNSUPPORTED = {
    "L2R_LR": "logistic regression",
    "L2R_LR_DUAL": "logistic regression",
    "L1R_LR": "logistic regression with an L1 penalty",
}


@dataclass(frozen=True, eq=False)
class LiblinearModel:
    """What a LIBLINEAR model file holds. It has no C, ν, ε, weights or multipliers.

    Attributes
    ----------
    settings : dict
        The formulation, the loss and the kind of intercept.
    labels : tuple of int
        The classes, in the file's order. Empty in regression and for one class.
    w : ndarray of shape (functions, features)
    b : ndarray of shape (functions,)
        Function i is positive for label i against the rest. Two classes have only the first,
        except in Crammer and Singer's problem.
    """

    settings: dict[str, Any]
    labels: tuple[int, ...]
    w: Floats
    b: Floats

    def joint_answer(self) -> dict[str, Floats]:
        """w and b as ``CrammerSinger`` has them: a column for each class, in sorted order."""
        order = np.argsort(self.labels)
        return {"w": self.w[order].T, "b": self.b[order]}


def read_liblinear_model(path: FilePath) -> LiblinearModel:
    """Read a model file. One for a problem that svmqp does not state is refused by name."""
    return parse_liblinear_model(read_text(path), path)


def parse_liblinear_model(text: str, path: FilePath) -> LiblinearModel:
    """As :func:`read_liblinear_model`, from the file's text."""
    header = split_header(text, path, "w")
    (solver,) = header.words("solver_type", 1)
    numbers = {name: number for number, (name, *_) in LIBLINEAR_SOLVERS.items()}
    if solver not in numbers:
        usable = ", ".join(map(str, LIBLINEAR_SOLVERS))
        raise fault(
            path,
            f"has the solver_type {quoted(solver)}, which is {UNSUPPORTED.get(solver, 'unknown')}. "
            f"svmqp audits those with a hinge-type loss: -s {usable}.",
        )
    settings = liblinear_solver(numbers[solver])
    (k,), (features,) = header.integers("nr_class", least=1), header.integers("nr_feature")
    if k == 1:
        raise fault(path, "has nr_class 1, which leaves no problem to audit.")
    labels = () if settings["formulation"] in ("EpsilonSVR", "OneClass") else header.labels(k)
    bias = header.numbers("bias").item()

    functions = len(labels) if len(labels) > 2 or solver == "MCSVM_CS" else 1
    pairs, weights, _ = parse_rows(header.body, header.body_line, path, 1, leading=functions)
    if len(weights) != features + (bias >= 0) or pairs.nnz:
        expected = f"its nr_feature and bias call for {features + (bias >= 0)} of plain numbers"
        raise fault(path, f"has {len(weights)} lines of weights, but {expected}.")
    w = weights[:features].T
    if settings["formulation"] == "OneClass":
        return LiblinearModel(settings, labels, w, -header.numbers("rho"))
    b = weights[-1] * bias if bias > 0 else np.zeros(functions)
    return LiblinearModel(settings | liblinear_intercept(bias), labels, w, b)
