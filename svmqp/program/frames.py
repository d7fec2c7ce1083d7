"""``frame @ expression``, the one operator that pandas does not leave to its right-hand side.

It turns the expression into an array and calls ``np.dot``. So that array holds objects which
collect the weights that they are multiplied by, and the product is put together from those.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core.errors import InputError


class _Entries(np.ndarray[Any, Any]):
    """SciPy leaves @ to an operand whose array has no dimensions. pandas drops the subclass."""

    ndim = 0


class _Weights:
    """The first few terms of a weighted sum of an expression's entries."""

    def __init__(self, expression: Any, weights: list[float]) -> None:
        self.expression, self.weights = expression, weights

    def __rmul__(self, weight: float) -> Any:
        return _Weights(self.expression, []) + _Weights(self.expression, [weight])

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, _Weights):
            return other if not self.weights else NotImplemented
        self.weights += other.weights
        return self._finished() if len(self.weights) == self.expression.size else self

    def _finished(self) -> Any:
        total = self.expression.__rmatmul__(self.weights)
        total.row_of_frame = self
        return total


def entries(expression: Any) -> NDArray[Any]:
    if len(expression.shape) != 1:
        return np.full(expression.shape, _Unusable(), dtype=object).view(_Entries)
    return np.full(expression.size, _Weights(expression, []), dtype=object).view(_Entries)


class _Unusable:
    def __rmul__(self, _: Any) -> Any:
        raise InputError("pandas can multiply only a vector of unknowns. Use X.to_numpy() @ W.")


def restored(value: Any) -> tuple[Any, Any] | None:
    """The matrix and the expression, if the value is the Series that pandas made of them."""
    if getattr(value, "dtype", None) != np.dtype(object) or np.ndim(value) != 1 or not len(value):
        return None
    rows = [getattr(item, "row_of_frame", None) for item in value]
    if not all(rows):
        return None
    return np.array([row.weights for row in rows]), rows[0].expression  # type: ignore[union-attr]
