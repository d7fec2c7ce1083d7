"""The numbers and names of a QP."""

from collections.abc import Mapping
from dataclasses import dataclass

from svmqp.core.arrays import Floats, Matrix


@dataclass(frozen=True, eq=False, repr=False)
class Matrices:
    """:class:`svmqp.QP` documents them."""

    P: Matrix
    q: Floats
    G: Matrix
    h: Floats
    A: Matrix
    b: Floats
    variables: Mapping[str, slice]
    inequalities: Mapping[str, slice]
    equalities: Mapping[str, slice]
    form: str
    constant: float = 0.0
    #: The blocks of x that are single numbers. Any other is a vector, even with one entry.
    scalars: tuple[str, ...] = ()

    def objective(self, x: Floats) -> float:
        """½xᵀPx + qᵀx + constant."""
        return float(x @ (self.P @ x) / 2 + self.q @ x + self.constant)
