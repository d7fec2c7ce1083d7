"""A fitted decision function that checks its input."""

from dataclasses import dataclass
from typing import Any

from svmqp.core import checks
from svmqp.core.arrays import Floats
from svmqp.core.columns import Names, in_order
from svmqp.core.evaluation import Expansion


@dataclass(frozen=True, eq=False)
class DecisionFunction:
    """x ↦ f(x). The intercept is added in two parts, the small one first, to keep its digits."""

    expansion: Expansion
    b: float
    offset: float
    #: The number of columns, or None where rows are objects.
    columns: int | None
    #: The columns' names, if the problem's X had any.
    names: Names | None = None

    def __call__(self, X: Any) -> Floats:
        X = in_order(X, self.names)
        rows = checks.objects(X) if self.columns is None else checks.matrix(X, columns=self.columns)
        return (self.expansion(rows) + self.b) + self.offset
