"""What the two-class formulations share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import checks
from svmqp.core.arrays import Floats
from svmqp.core.duplicates import duplicate_groups
from svmqp.core.errors import InputError
from svmqp.core.space import Space
from svmqp.formulations.base import Problem
from svmqp.formulations.solving import not_separable
from svmqp.formulations.stated import Stated
from svmqp.kernels.functions import RBF


def require_weight(classes: NDArray[Any], totals: NDArray[Any]) -> None:
    for name, total in zip(classes.tolist(), totals, strict=True):
        if not total:
            left = "leaving one class" if len(classes) == 2 else "so leave those rows out"
            message = f"sample_weight is zero for every row of class {name!r}, {left}."
            raise InputError(message, argument="sample_weight", value=name)


class TwoClasses(Stated):
    """Base of the formulations for two classes.

    Attributes
    ----------
    y : ndarray
        The caller's labels.
    classes : ndarray
        The two labels in sorted order. The last is the class +1.
    signs : ndarray
        y as −1 and +1.
    """

    y: NDArray[Any]
    classes: NDArray[Any]
    signs: Floats

    def __post_init__(self) -> None:
        super().__post_init__()
        y, classes, signs = checks.labels(self.y, self.n)
        self._set(y=y, classes=classes, signs=signs)
        require_weight(classes, self.class_weights())

    def class_weights(self) -> Floats:
        """The total weight of the class −1 and of the class +1."""
        return np.bincount(self.signs > 0, self.weights).astype(np.float64, copy=False)

    def label(self, f: Floats) -> NDArray[Any]:
        return self.classes[(f > 0).astype(np.intp)]


class Classifier(TwoClasses, Problem):
    """Base of those among them that the native engine solves."""

    def require_distinct_classes(self, space: Space) -> None:
        """A Gaussian kernel separates any rows, unless two equal ones differ in class."""
        if type(self.kernel) is not RBF:
            return
        groups = np.where(self.weights > 0, duplicate_groups(self.X), -1)
        shared = np.intersect1d(groups[self.signs > 0], groups[self.signs < 0])
        if shared.size and shared[-1] >= 0:
            alpha = np.zeros(self.n)
            alpha[[np.argmax((groups == shared[-1]) & (self.signs == y)) for y in (-1, 1)]] = 1.0
            raise not_separable(self, space, alpha)
