"""Fitted functions, which check their input."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import Floats, Frozen, Ints, Matrix
from svmqp.core.columns import Names, in_order
from svmqp.core.evaluation import Expansion
from svmqp.kernels.tables import are_in_table, rows_like


def new_rows(X: Any, known: Any, columns: int | None, names: Names | None) -> Matrix:
    """X, checked, in the form of the rows ``known``: so many named columns, or else objects."""
    X = X if are_in_table(known) else in_order(X, names)
    return rows_like(known, X) if columns is None else checks.matrix(X, columns=columns)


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
        rows = new_rows(X, getattr(self.expansion, "vectors", None), self.columns, self.names)
        return (self.expansion(rows) + self.b) + self.offset


@dataclass(frozen=True, eq=False, repr=False)
class FittedFunction(Frozen):
    """A :class:`svmqp.Function` at the optimum. Call it on rows to get w·φ(x).

    Attributes
    ----------
    X : ndarray or sparse array
        The rows that the program applies it to. Several sets follow one another.
    coef : ndarray
        u with w = Σ uᵢφ(xᵢ), with a column for each output if there are several. It is None for a
        linear function whose norm is not in the objective.
    """

    X: Matrix
    coef: Floats | None
    _outputs: tuple[DecisionFunction, ...]
    _shape: tuple[int, ...]
    _w: Floats | None

    def __call__(self, X: Any) -> Floats:
        return np.column_stack([f(X) for f in self._outputs]).reshape(-1, *self._shape)

    @property
    def support(self) -> Ints:
        """The rows of ``X`` that have a coefficient."""
        if self.coef is None:
            raise AttributeError("Without its norm in the objective, w is no sum over a support.")
        return np.flatnonzero(self.coef.reshape(len(self.coef), -1).any(axis=1))

    @property
    def w(self) -> Floats:
        """The normal vector, or a column for each output. It exists for the linear kernel only."""
        if self._w is None:
            raise AttributeError("w exists only for the linear kernel. Use coef, or call this.")
        return self._w

    def __repr__(self) -> str:
        support = "" if self.coef is None else f": {len(self.support)} support vectors"
        return f"<FittedFunction on {self.X.shape[0]} rows{support}>"
