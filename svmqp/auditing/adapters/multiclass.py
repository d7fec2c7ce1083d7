"""OneVsRestClassifier and OneVsOneClassifier, whose two-class models are each read as usual."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.auditing.adapters import predictions
from svmqp.auditing.adapters.fitted import Reading, Training, class_indices, refusal
from svmqp.auditing.adapters.subproblems import Subproblem
from svmqp.auditing.evidence import Fault
from svmqp.auditing.sums import spread_over
from svmqp.core.arrays import Ints, dense
from svmqp.core.errors import InputError

WRAPPERS = ("OneVsRestClassifier", "OneVsOneClassifier")


@dataclass(frozen=True, eq=False)
class _Task:
    """What one two-class model was fitted on."""

    name: str
    rows: Ints
    #: 0 and 1, for those rows.
    y: Ints
    #: The columns that it takes, if X is a Gram matrix and it has only some of the rows.
    columns: Ints | None = None

    def view(self, X: Any, rows: Ints) -> Any:
        part = predictions.take(X, rows)
        return part if self.columns is None else np.asarray(part)[:, self.columns]


def read(
    model: Any, kind: str, data: Training, inner: Callable[[Any, Training], Reading]
) -> Reading:
    """``inner`` reads a two-class model."""
    pairwise = kind == "OneVsOneClassifier"
    tasks = list(_pairs(model, data) if pairwise else _against_the_rest(model, data))
    if len(tasks) != len(model.estimators_):
        raise refusal(model, "classes_", "it does not have a model for each of their subproblems")
    subproblems, faults, notes = list[Subproblem](), list[Fault](), dict[str, None]()
    for task, estimator in zip(tasks, model.estimators_, strict=True):
        if np.ptp(task.y) == 0:
            raise InputError(f"{task.name} has only one class, and so no SVM.", argument="y")
        weights = None if data.sample_weight is None else data.sample_weight[task.rows]
        own = Training(task.view(data.X, task.rows), task.y, weights, len(task.rows))
        reading = inner(estimator, own)
        if not hasattr(estimator, "classes_"):
            raise refusal(model, "estimator", "it is no classifier")
        subproblems += [replace(s, name=task.name, rows=task.rows) for s in reading.subproblems]
        faults += reading.faults
        notes |= dict.fromkeys(reading.notes)

    rows = spread_over(np.arange(data.n), predictions.SAMPLE)
    pairs = zip(tasks, model.estimators_, strict=True)
    f = np.column_stack([one.decision_function(task.view(data.X, rows)) for task, one in pairs])
    if not getattr(model, "multilabel_", False):
        # These models favour the last class of a pair, and votes are counted for the first.
        f = -f if pairwise and len(tasks) > 1 else f
        fault = predictions.contradiction(model, data, rows, f, np.zeros_like(f), pairwise)
        faults += [fault] if fault else []
    return Reading(subproblems, faults[:1], list(notes))


def _pairs(model: Any, data: Training) -> Iterator[_Task]:
    classes, gram = class_indices(model, data), getattr(model, "pairwise_indices_", None)
    for first, second in itertools.combinations(range(len(model.classes_)), 2):
        rows = np.flatnonzero(np.isin(classes, (first, second)))
        name = f"{model.classes_[first]} vs {model.classes_[second]}"
        y = (classes[rows] == second).astype(np.intp)
        yield _Task(name, rows, y, None if gram is None else rows)


def _against_the_rest(model: Any, data: Training) -> Iterator[_Task]:
    labels = model.classes_
    if getattr(model, "multilabel_", False):
        members = dense(model.label_binarizer_.transform(data.y))
        if len(members) != data.n:
            raise InputError(f"y needs one row for each of X's {data.n}.", argument="y")
    else:
        members = class_indices(model, data)[:, None] == np.arange(len(labels))
        if len(labels) == 2:
            labels, members = labels[1:], members[:, 1:]
    for label, column in zip(labels, members.T, strict=True):
        yield _Task(f"{label} vs rest", np.arange(data.n), column.astype(np.intp))
