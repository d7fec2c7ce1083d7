"""Split several classes into two-class problems, and turn their decision values into one class."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from svmqp.core import checks
from svmqp.core.arrays import Floats, Ints, Matrix
from svmqp.core.errors import InputError
from svmqp.core.ownership import seal
from svmqp.estimators import inputs
from svmqp.estimators.base import Machine, Training
from svmqp.estimators.parts import Part
from svmqp.formulations.base import Problem
from svmqp.formulations.general import GeneralProblem
from svmqp.kernels.functions import Kernel, Precomputed


class Multiclass(ClassifierMixin, Machine):  # type: ignore[misc]
    """Base of the classifiers. Two classes make one problem under either scheme."""

    multi_class: str
    class_weight: Any
    #: The values that ``multi_class`` may have.
    schemes: ClassVar[tuple[str, ...]] = ("ovo", "ovr")

    def decision_function(self, X: Any) -> Floats:
        """f for two classes, and otherwise one score for each class.

        One-versus-rest scores are the classes' own f. A one-versus-one score is the class's
        votes, plus ``s / (3|s| + 3)`` for the sum s of its decision values, which settles ties and
        cannot outweigh a vote. ``decision_function_shape="ovo"`` gives each pair's f instead.
        """
        return np.asarray(self._values(X, self._reported))

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the highest score. Of equal ones, the first in ``classes_`` wins."""
        best = self._values(X, self._best)
        labels: NDArray[Any] = self.classes_[best]
        return labels

    def _reported(self, f: Floats) -> Floats:
        if f.shape[1] == 1:
            return f[:, 0]
        shape = getattr(self, "decision_function_shape", "ovr")
        return f if shape == "ovo" else self._scores(f)

    def _best(self, f: Floats) -> Ints:
        return (f[:, 0] > 0).astype(np.intp) if f.shape[1] == 1 else self._scores(f).argmax(axis=1)

    def _scores(self, f: Floats) -> Floats:
        if not self._by_pairs:
            return f
        k, by_pair = len(self.classes_), np.ascontiguousarray(f.T)
        votes, sums = np.zeros((2, k, len(f)))
        for i, pairs in self._led_pairs():
            values = by_pair[pairs]
            lost = values < 0
            votes[i] += len(values) - np.add.reduce(lost, dtype=np.int32)
            votes[i + 1 :] += lost
            sums[i] += np.add.reduce(values)
            sums[i + 1 :] -= values
        return np.ascontiguousarray((votes + sums / (3 * (np.abs(sums) + 1))).T)

    def _led_pairs(self) -> Iterator[tuple[int, slice]]:
        """Each class, and the places of its pairs with all the later classes."""
        k, start = len(self.classes_), 0
        for i in range(k - 1):
            end = start + k - 1 - i
            yield i, slice(start, end)
            start = end

    def _pairs(self) -> Iterator[tuple[int, int]]:
        return combinations(range(len(self.classes_)), 2)

    def _count(self) -> int:
        k = len(self.classes_)
        return k * (k - 1) // 2 if self._by_pairs else k

    def _target(self, y: Any, n: int, weights: Floats | None) -> Ints:
        scheme = checks.choice(self.multi_class, "multi_class", self.schemes)
        labels = inputs.class_labels(inputs.target(y, n), weights, self.class_weight)
        self.classes_, self.class_weight_ = labels.classes, labels.class_weight
        self._by_pairs = scheme == "ovo" or len(self.classes_) == 2
        return labels.codes

    def _counted(self, y: Ints, weights: Floats | None) -> Floats | None:
        if self.class_weight is None or y.min() >= 0:
            return weights
        return np.where(y >= 0, 1.0 if weights is None else weights, 0.0)

    def _parts(self, data: Training) -> Iterator[Part]:
        codes, names = data.y, self.classes_.tolist()
        if type(data.kernel) is Precomputed and data.X.shape != (len(codes), len(codes)):
            message = f"A precomputed Gram matrix must be square; X has shape {data.X.shape}."
            raise InputError(message, argument="X", value=data.X.shape)
        if self._by_pairs:
            for i, j in self._pairs():
                rows = ((codes == i) | (codes == j)).nonzero()[0]
                y, factors = self.classes_[codes[rows]], self.class_weight_[codes[rows]]
                problem = self._on_rows(data, rows, y, factors)
                if len(names) == 2:
                    yield Part(problem, rows)
                else:
                    yield Part(problem, rows, -1.0, f"{names[i]!r} against {names[j]!r}")
        else:
            rows = (codes >= 0).nonzero()[0]
            for i, name in enumerate(names):
                factors = self._rest_weights(i)[codes[rows]]
                problem = self._on_rows(data, rows, codes[rows] == i, factors)
                yield Part(problem, rows, 1.0, f"{name!r} against the rest")

    def _rest_weights(self, positive: int) -> Floats:
        """The classes' weights in the problem of one class against the rest."""
        return self.class_weight_

    def _on_rows(
        self, data: Training, rows: Ints, y: Any, factors: Floats
    ) -> Problem | GeneralProblem:
        X, weights = data.X, data.weights
        if len(rows) < X.shape[0]:
            X = seal(X[np.ix_(rows, rows)] if type(data.kernel) is Precomputed else X[rows])
            weights = None if weights is None else weights[rows]
        if self.class_weight is None:
            return self._problem(X, y, weights, data.kernel)
        return self._reweighted(X, y, weights, factors, data.kernel)

    def _reweighted(
        self, X: Matrix, y: Any, weights: Floats | None, factors: Floats, kernel: Kernel
    ) -> Problem | GeneralProblem:
        """The problem with each row's C multiplied by its class's weight."""
        return self._problem(X, y, factors if weights is None else factors * weights, kernel)
