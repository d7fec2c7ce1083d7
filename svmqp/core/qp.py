"""The textbook quadratic program, a solver's answer to it, and the KKT test between them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from svmqp.core import tableau
from svmqp.core.arrays import Floats, Matrix, is_sparse
from svmqp.core.kkt import KKTResiduals, residuals


@dataclass(frozen=True, eq=False)
class QPResult:
    """A solver's answer, for the Lagrangian ½xᵀPx + qᵀx + zᵀ(Gx − h) + νᵀ(Ax − b).

    Attributes
    ----------
    x : ndarray
        The variables.
    ineq_dual : ndarray
        z ≥ 0, one per row of G.
    eq_dual : ndarray
        ν, of either sign, one per row of A.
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
    def failure(status: str) -> "QPResult":
        """The result of a solver that has no answer."""
        return QPResult(np.zeros(0), np.zeros(0), np.zeros(0), status)


@dataclass(frozen=True, eq=False, repr=False)
class QuadraticProgram:
    """The matrices of a :class:`svmqp.QP`, and all that can be done with them short of solving."""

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

    def kkt(self, result: QPResult) -> KKTResiduals:
        """How far a result is from the KKT conditions, from these matrices alone."""
        parts = (result.x, result.ineq_dual, result.eq_dual)
        return residuals(self, *(np.asarray(part, dtype=float).ravel() for part in parts))

    def to_cvxpy(self) -> Any:
        """This QP as a ``cvxpy.Problem``. See :meth:`svmqp.Problem.to_cvxpy`."""
        from svmqp.core.modelling import to_cvxpy

        return to_cvxpy(self)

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
QPSolver: TypeAlias = Callable[[QuadraticProgram], QPResult]
#: One block of constraints: each variable's coefficients, and the right-hand side.
Rows: TypeAlias = tuple[Mapping[str, Matrix], Any]


def identity(n: int) -> Matrix:
    return sp.eye_array(n, format="csr")


def diagonal(values: Floats) -> Matrix:
    return sp.diags_array(values, format="csr")


def assemble(
    form: str,
    *,
    variables: Mapping[str, int],
    quadratic: Mapping[tuple[str, str], Matrix],
    linear: Mapping[str, Any],
    inequalities: Mapping[str, Rows],
    equalities: Mapping[str, Rows] | None = None,
) -> QuadraticProgram:
    """Lay named blocks out as one QP. Blocks of size zero are left out."""
    columns = _slices(variables)
    n = sum(variables.values())
    q = np.zeros(n)
    for name in linear.keys() & columns.keys():
        q[columns[name]] = linear[name]
    blocks = [
        (columns[i], columns[j], block)
        for (i, j), block in quadratic.items()
        if i in columns and j in columns
    ]
    if all(is_sparse(block) for *_, block in blocks):
        P = _place(blocks, (n, n))
    else:
        P = np.zeros((n, n))
        for rows, cols, block in blocks:
            P[rows, cols] = block
    G, h, inequality_rows = _stack(inequalities, columns, n)
    A, b, equality_rows = _stack(equalities or {}, columns, n)
    scalars = tuple(name for name in columns if name in ("b", "rho", "epsilon", "C"))
    blocks_of = columns, inequality_rows, equality_rows
    return QuadraticProgram(P, q, G, h, A.toarray(), b, *blocks_of, form, scalars=scalars)


def _slices(sizes: Mapping[str, int]) -> dict[str, slice]:
    ends = np.cumsum(list(sizes.values()), dtype=int).tolist()
    pairs = zip(sizes.items(), ends, strict=True)
    return {name: slice(end - size, end) for (name, size), end in pairs if size}


def _stack(
    constraints: Mapping[str, Rows], columns: Mapping[str, slice], n: int
) -> tuple[Matrix, Floats, dict[str, slice]]:
    heights = {
        name: next(iter(terms.values())).shape[0] for name, (terms, _) in constraints.items()
    }
    rows = _slices(heights)
    right = np.zeros(sum(heights.values()))
    blocks = []
    for name, span in rows.items():
        terms, right[span] = constraints[name]
        blocks += [(span, columns[v], block) for v, block in terms.items() if v in columns]
    return _place(blocks, (len(right), n)), right, rows


def _place(blocks: list[tuple[slice, slice, Matrix]], shape: tuple[int, int]) -> Matrix:
    parts = [(sp.coo_array(block), rows.start, cols.start) for rows, cols, block in blocks]
    if not parts:
        return sp.csr_array(shape)
    entries = [(part.data, part.row + top, part.col + left) for part, top, left in parts]
    data, rows, cols = map(np.concatenate, zip(*entries, strict=True))
    stored = data != 0
    return sp.csr_array((data[stored], (rows[stored], cols[stored])), shape, dtype=np.float64)
