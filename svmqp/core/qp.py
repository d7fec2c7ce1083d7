"""The textbook quadratic program, a solver's answer to it, and the KKT test between them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core import tableau
from svmqp.core.arrays import Floats
from svmqp.core.kkt import KKTResiduals, residuals
from svmqp.core.matrices import Matrices
from svmqp.core.printing import printable


@dataclass(frozen=True, eq=False)
class QPResult:
    """A solver's answer, for the Lagrangian ½xᵀPx + qᵀx + zᵀ(Gx − h) + ηᵀ(Ax − b).

    Attributes
    ----------
    x : ndarray
        The variables.
    ineq_dual : ndarray
        z ≥ 0, one per row of G.
    eq_dual : ndarray
        η, of either sign, one per row of A.
    status : str
        The solver's own word. It is reported and never trusted.
    iterations : int or None
    """

    x: Floats
    ineq_dual: Floats
    eq_dual: Floats
    status: str = "optimal"
    iterations: int | None = None

    @staticmethod
    def failure(status: str) -> QPResult:
        """The result of a solver that has no answer."""
        return QPResult(np.zeros(0), np.zeros(0), np.zeros(0), status)


@dataclass(frozen=True, eq=False, repr=False)
class QuadraticProgram(Matrices):
    """The matrices of a :class:`svmqp.QP`, and all that can be done with them short of solving."""

    def kkt(self, result: QPResult) -> KKTResiduals:
        """How far a result is from the KKT conditions, from these matrices alone."""
        parts = (result.x, result.ineq_dual, result.eq_dual)
        return residuals(self, *(np.asarray(part, dtype=float).ravel() for part in parts))

    def to_cvxpy(self) -> Any:
        """This QP as a ``cvxpy.Problem``. See :meth:`svmqp.Problem.to_cvxpy`."""
        from svmqp.core.modelling import to_cvxpy

        return to_cvxpy(self)

    @printable
    def __str__(self) -> str:
        return tableau.as_text(self)

    def _repr_latex_(self) -> str:
        return tableau.as_latex(self)

    def __repr__(self) -> str:
        equalities = "1 equality" if len(self.b) == 1 else f"{len(self.b)} equalities"
        return (
            f"<{self.form} QP: {len(self.q)} variables ({', '.join(self.variables)}), "
            f"{len(self.h)} inequalities, {equalities}>"
        )


#: Any function from a QP to its answer can serve as ``solve(solver=...)``.
type QPSolver = Callable[[QuadraticProgram], QPResult]
