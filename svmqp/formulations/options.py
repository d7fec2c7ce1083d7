"""The terms of a declaration that follow the settings: the weights, the loss and the intercept."""

import math
from typing import Any

import numpy as np

from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Variable


def intercept_term(kind: str, scaling: float) -> tuple[Any, Any]:
    """b, and what it adds to the objective."""
    if kind == "none":
        return 0, 0
    b = Variable("b")
    if kind == "penalised":
        return b, sum_squares(b / scaling) / 2
    return b, 0


def slack_term(name: str, n: int, sample_weight: Any, loss: str = "plain") -> tuple[Any, Any]:
    """ξ, and its weighted sum or sum of squares. A squared ξ is never negative at the optimum."""
    xi = Variable(name, n, nonneg=loss == "plain")
    if loss == "plain":
        return xi, (xi if sample_weight is None else Constant("s", sample_weight) * xi).sum()
    return xi, sum_squares(xi if sample_weight is None else Constant("√s", sample_weight**0.5) * xi)


def priced(C: float, xi: Any, loss: Any, weights: Any) -> tuple[Any, Any]:
    """ξ and C times its loss. With C = ∞, only a row without weight keeps its slack."""
    if C < math.inf:
        return xi, Constant("C", C) * loss
    if weights.all():
        return 0, 0
    return xi * np.equal(weights, 0), 0
