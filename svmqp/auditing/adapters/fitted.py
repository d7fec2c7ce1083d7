"""What the scikit-learn adapters share: the training data, the labels and the model's reading."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.auditing.adapters.subproblems import Subproblem
from svmqp.auditing.evidence import Fault
from svmqp.core import checks
from svmqp.core.arrays import Floats, Ints
from svmqp.core.columns import names_of
from svmqp.core.errors import InputError
from svmqp.core.ownership import seal


@dataclass(frozen=True, eq=False)
class Training:
    """The data that the last step of a model was fitted on."""

    #: As the model takes it, so that a DataFrame keeps its column names.
    X: Any
    y: Any
    sample_weight: Floats | None
    n: int

    @property
    def weights(self) -> Floats:
        return np.ones(self.n) if self.sample_weight is None else self.sample_weight


@dataclass(frozen=True, eq=False)
class Reading:
    """A fitted model in svmqp's terms."""

    subproblems: Iterable[Subproblem]
    faults: Sequence[Fault] = ()
    notes: Sequence[str] = ()


def refusal(model: Any, setting: str, reason: str) -> InputError:
    """The error for a model that solves no problem that svmqp can state."""
    value = getattr(model, setting)
    message = f"{type(model).__name__}({setting}={value!r}) cannot be audited: {reason}."
    return InputError(message, argument="fitted", value=value)


@contextmanager
def naming_absent_attributes(model: Any) -> Iterator[None]:
    """Another package's look-alike may lack an attribute of scikit-learn's model."""
    try:
        yield
    except AttributeError as error:
        if not isinstance(error.obj, type(model)):
            raise
        raise _lacking(model, error.name) from error


def require_outputs(model: Any, kind: str) -> None:
    """Without these, a classifier would be read as a regressor."""
    needed = []
    if kind.endswith(("SVC", "Classifier")):
        needed = ["classes_", "decision_function"]
    elif kind == "OneClassSVM":
        needed = ["decision_function"]
    for name in needed:
        if not hasattr(model, name):
            raise _lacking(model, name)


def _lacking(model: Any, attribute: str | None) -> InputError:
    message = (
        f"This {type(model).__name__} has no {attribute}, which is needed to read it as "
        "scikit-learn's. Give its answer to svmqp.audit instead."
    )
    return InputError(message, argument="fitted", value=attribute)


def other_data(evidence: str) -> InputError:
    message = f"This is not the data that the model was fitted on: {evidence}."
    return InputError(message, argument="X")


def without_absent_classes(model: Any, data: Training) -> Training:
    """svmqp's classifiers leave a class that has no weight out of ``classes_``.

    Its rows keep their numbers, under another class's label and with weight 0.
    """
    y = np.ravel(data.y)
    if not (hasattr(model, "solutions_") and hasattr(model, "classes_")) or len(y) != data.n:
        return data
    factors = model.class_weight if isinstance(model.class_weight, Mapping) else {}
    known = set(model.classes_.tolist())
    absent = np.array(
        [
            label not in known and not weight * factors.get(label, 1)
            for label, weight in zip(y.tolist(), data.weights.tolist(), strict=True)
        ]
    )
    if not absent.any():
        return data
    return replace(
        data, y=np.where(absent, model.classes_[0], y), sample_weight=data.weights * ~absent
    )


def class_indices(model: Any, data: Training) -> Ints:
    """Each row's position in ``classes_``."""
    y: NDArray[Any] = np.asarray(data.y)
    if y.shape not in ((data.n,), (data.n, 1)):
        message = f"y needs one label for each of X's {data.n} rows, but its shape is {y.shape}."
        raise InputError(message, argument="y", value=y.shape)
    position = {label: k for k, label in enumerate(np.asarray(model.classes_).tolist())}
    labels = y.ravel().tolist()
    indices = np.array([position.get(label, -1) for label in labels], dtype=np.intp)
    if indices.min() < 0:
        row = int(indices.argmin())
        message = f"y has {labels[row]!r} at row {row}, which is not among the model's classes_."
        raise InputError(message, argument="y", row=row, value=labels[row])
    weights = np.bincount(indices, data.weights, len(position))
    if not weights.all():
        label = list(position)[int(weights.argmin())]
        message = f"The model has the class {label!r}, but no row with any weight does."
        raise InputError(message, argument="y", value=label)
    return indices


def unless_uniform(weights: Floats) -> Floats | None:
    """``sample_weight`` for a problem, whose description then says whether it is weighted."""
    return None if (weights == 1).all() else weights


def features(model: Any, data: Training) -> Any:
    X = checks.matrix(data.X)
    if X.shape[1] != (columns := getattr(model, "n_features_in_", X.shape[1])):
        raise other_data(f"X has {X.shape[1]} columns, and the model {columns}")
    return seal(X, names_of(data.X))
