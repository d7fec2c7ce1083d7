"""The terms of a declaration that follow the settings: the weights, the loss and the intercept."""

from typing import Any

from svmqp.core.arrays import Floats
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Variable


def intercept_term(kind: str, scaling: float, shape: int | tuple[()] = ()) -> tuple[Any, Any]:
    """b, and what it adds to the objective."""
    if kind == "none":
        return 0, 0
    b = Variable("b", shape)
    if kind == "penalised":
        return b, sum_squares(b / scaling) / 2
    return b, 0


def total(xi: Variable, sample_weight: Floats | None, loss: str = "plain") -> Any:
    """Σξᵢ or Σξᵢ², with each row's weight sᵢ if there are any."""
    s = None if sample_weight is None else Constant("s", sample_weight)
    if loss == "squared":
        return sum_squares(xi, s)
    return (xi if s is None else s * xi).sum()


def count(n: int, sample_weight: Floats | None) -> Any:
    """n, or the rows' total weight."""
    return Constant("n", n) if sample_weight is None else Constant("s", sample_weight).sum()
