"""Audit a model file of ``svm-train``. Several classes are audited one pair at a time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np
import scipy.sparse as sp

from svmqp.auditing.adapters.model_files import model_classes, model_settings
from svmqp.auditing.adapters.subproblems import Subproblem, audit_subproblems
from svmqp.auditing.auditor import DEFAULT_TOL
from svmqp.auditing.evidence import Fault
from svmqp.auditing.report import Report
from svmqp.auditing.support import rounding_faults
from svmqp.core import checks
from svmqp.core.arrays import Matrix, dense
from svmqp.core.errors import InputError
from svmqp.formulations.base import Problem
from svmqp.io.libsvm_answer import orientation, stored_answer
from svmqp.io.libsvm_model import LibsvmModel, Machine
from svmqp.io.settings import build_problem, class_weights
from svmqp.kernels.functions import Precomputed


def audit_libsvm_model(
    model: LibsvmModel,
    X: Any,
    y: Any = None,
    *,
    tol: float = DEFAULT_TOL,
    time_limit: float | None = None,
    **settings: Any,
) -> Report:
    """Audit a model from :func:`svmqp.io.read_libsvm_model` against its training data.

    Parameters
    ----------
    **settings
        What the file omits: ``C``, ``nu``, ``epsilon`` and ``class_weight``.

    Examples
    --------
    >>> from svmqp.io.libsvm_model import parse_libsvm_model
    >>> from svmqp.auditing.adapters.libsvm import audit_libsvm_model
    >>> lines = ["svm_type c_svc", "kernel_type linear", "nr_class 2", "total_sv 2", "rho 2",
    ...          "label 1 -1", "nr_sv 1 1", "SV", "0.5 1:3", "-0.5 1:1"]
    >>> model = parse_libsvm_model("\\n".join(lines), "example")
    >>> audit_libsvm_model(model, [[0], [1], [3], [4]], [-1, -1, 1, 1], C=10).verdict
    'pass'
    """
    tol = checks.number(tol, "tol", above=0)
    settings, notes = model_settings(model.settings, settings)
    pairs = list(_subproblems(model, checks.matrix(X), y, settings))
    faults = [fault for pair in pairs for fault in _storage_faults(*pair, tol)][:1]
    subproblems = [subproblem for subproblem, _ in pairs]
    return audit_subproblems(
        "LIBSVM model", subproblems, tol=tol, time_limit=time_limit, faults=faults, notes=notes
    )


def _subproblems(
    model: LibsvmModel, X: Matrix, y: Any, settings: dict[str, Any]
) -> Iterator[tuple[Subproblem, Machine]]:
    if model.labels:
        y = model_classes(model.labels, y, X.shape[0])
    if len(model.machines) == 1:
        problem, machine = _problem(X, y, settings), model.machines[0]
        yield Subproblem(problem, stored_answer(problem, machine)), machine
        return
    by_class = settings.pop("class_weight", None)
    weights = class_weights(y, by_class) if by_class else None
    for machine in model.machines:
        rows = np.flatnonzero(np.isin(y, machine.labels))
        part = X[rows]
        if settings["kernel"] == "precomputed":
            if X.shape[0] != X.shape[1]:
                raise InputError(f"A Gram matrix must be square, not {X.shape}.", argument="X")
            part, serials = part[:, rows], dense(machine.vectors[:, :1]) - 1
            places = np.where(np.isin(serials, rows), np.searchsorted(rows, serials) + 1.0, 0.0)
            machine = replace(machine, vectors=sp.csr_array(places))
        weighted = {} if weights is None else {"sample_weight": weights[rows]}
        problem = _problem(part, y[rows], settings | weighted)
        name = "{} vs {}".format(*sorted(machine.labels))
        yield Subproblem(problem, stored_answer(problem, machine), name, rows), machine


def _storage_faults(subproblem: Subproblem, machine: Machine, tol: float) -> list[Fault]:
    problem: Any = subproblem.problem
    answer = subproblem.answer
    if type(problem.kernel) is Precomputed:
        return []
    coef = orientation(problem, machine.labels) * machine.coef
    return rounding_faults(problem, answer["dual_coef"], answer["b"], machine.vectors, coef, tol)


def _problem(X: Any, y: Any, settings: dict[str, Any]) -> Problem:
    """Each of LIBSVM's five types has a margin for each row."""
    return cast(Problem, build_problem(X, y, settings))
