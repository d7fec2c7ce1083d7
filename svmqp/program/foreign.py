"""QPs that were written elsewhere: as plain matrices, or as a CVXPY model."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.core import checks
from svmqp.core.arrays import Floats, Matrix, dense, is_sparse, typical
from svmqp.core.errors import InputError
from svmqp.core.qp import QPResult, QuadraticProgram

#: Asymmetry or negative curvature below this share of P's diagonal is rounding.
ROUNDING = 1e-10
#: The same for float32, which is refused in other words.
SINGLE = 1e-7


def from_matrices(P: Any, q: Any, G: Any, h: Any, A: Any, b: Any) -> QuadraticProgram:
    q = checks.matrix(np.reshape(q, (1, -1)), "q")[0]
    G, h = _rows(G, h, "G", "h", len(q))
    A, b = _rows(A, b, "A", "b", len(q))
    P = sp.csr_array((len(q), len(q))) if P is None else _convex(P, len(q))
    blocks = [
        {name: slice(0, len(x))} if len(x) else {} for name, x in zip("xGA", (q, h, b), strict=True)
    ]
    return QuadraticProgram(P, q, G, h, A, b, blocks[0], blocks[1], blocks[2], "primal")


def _rows(M: Any, right: Any, name: str, side: str, n: int) -> tuple[Matrix, Floats]:
    if (M is None) != (right is None):
        raise InputError(f"{name} and {side} must be given together.", argument=side)
    if M is None or not (is_sparse(M) or hasattr(M, "CCS") or np.size(M) or np.size(right)):
        return sp.csr_array((0, n)), np.zeros(0)
    M = _matrix(M, name, n)
    right = one_each(right, side, M.shape[0], f"row of {name}")
    if name == "G" and (endless := right == np.inf).any():  # the usual way to write C = ∞
        M, right = sp.diags_array(1.0 * ~endless) @ M, np.where(endless, 1.0, right)
    return M, checks.array(right, side)


def _matrix(value: Any, name: str, columns: int) -> Matrix:
    if hasattr(value, "CCS"):  # CVXOPT's sparse matrix
        starts, rows, entries = (np.ravel(part) for part in value.CCS)
        value = sp.csc_array((entries, rows, starts), shape=value.size)
    elif not is_sparse(value):
        value = np.atleast_2d(checks.array(value, name))
    if value.shape[1:] != (columns,):
        message = f"{name} needs {columns} columns, one per entry of q; its shape is {value.shape}."
        raise InputError(message, argument=name)
    return checks.matrix(value, name, columns=columns)


def one_each(value: Any, name: str, size: int, per: str) -> Floats:
    """So many numbers, which may be infinite."""
    try:
        return np.broadcast_to(np.ravel(value).astype(np.float64, casting="same_kind"), size)
    except TypeError, ValueError:
        message = f"{name} needs one number, or one per {per}: {size} in all."
        raise InputError(message, argument=name) from None


def _convex(value: Any, n: int) -> Matrix:
    P = _matrix(value, "P", n)
    lopsided = "P must be square and symmetric, with both triangles filled in."
    if P.shape != (n, n):
        raise InputError(lopsided, argument="P")
    # Each variable is scaled by its own curvature, so that a far row's hides no other's.
    sizes = np.abs(P.diagonal())
    scaling = sp.diags_array(np.maximum(sizes, typical(sizes) or abs(P).max() or 1.0) ** -0.5)
    scaled = scaling @ P @ scaling
    if abs(scaled - scaled.T).max() > ROUNDING:
        raise InputError(lopsided, argument="P")
    if not _is_definite(scaled + ROUNDING * n * sp.eye_array(n)):
        if _is_definite(scaled + SINGLE * n * sp.eye_array(n)):
            message = "P is not convex, by no more than float32's rounding. Compute it in float64."
            raise InputError(message, argument="P")
        raise InputError(
            "P curves downward, so the program is not convex. The matrices state a minimisation: "
            "negate a dual that is maximised.",
            argument="P",
        )
    return (P + P.T) / 2


def _is_definite(H: Matrix) -> bool:
    """Whether elimination without pivoting meets only positive pivots."""
    from scipy.linalg import lapack
    from scipy.sparse.linalg import splu

    if not is_sparse(H):
        return not lapack.dpotrf(dense(H))[1]
    try:
        factors = splu(sp.csc_array(H), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    except RuntimeError:
        return False
    return bool((factors.perm_r == factors.perm_c).all() and (factors.U.diagonal() > 0).all())


class Reduced:
    """A CVXPY model as a QP, and the way to write an answer to that QP into the model."""

    def __init__(self, model: Any) -> None:
        import cvxpy as cp

        if not isinstance(model, cp.Problem):
            message = f"model must be a cvxpy.Problem, not {type(model).__name__}."
            raise InputError(message, argument="model")
        if not (model.is_dcp() and model.is_qp() and model.variables()) or model.is_mixed_integer():
            raise InputError(
                "By CVXPY's rules this is no convex QP. That needs a linear or quadratic "
                "objective, linear constraints and no integers. Wrap a Gram matrix in "
                "cvxpy.psd_wrap.",
                argument="model",
            )
        self.model = cp.Problem(model.objective, model.constraints)
        self.maximised = isinstance(model.objective, cp.Maximize)
        try:
            data, self.chain, self.inverse = self.model.get_problem_data(
                cp.CLARABEL, solver_opts={}
            )
        except (cp.error.ParameterError, cp.error.DCPError, ValueError) as error:
            raise InputError(f"CVXPY cannot reduce this model: {error}", argument="model") from None
        M, right, equalities = sp.csr_array(data["A"]), data["b"], data["dims"].zero
        if equalities + data["dims"].nonneg != len(right):
            raise InputError("CVXPY needs cones for this model, so it is no QP.", argument="model")
        G, h, A, b = M[equalities:], right[equalities:], M[:equalities], right[:equalities]
        matrices = from_matrices(data.get("P"), data["c"], G, h, A, b)
        reduced = data["param_prob"]
        starts = [(v, reduced.var_id_to_col[v.id]) for v in reduced.variables]
        names = {v.name(): slice(start, start + v.size) for v, start in starts}
        constant = float(self.inverse[-1]["offset"])
        self.qp = replace(
            matrices, variables=names if len(names) == len(starts) else {}, constant=constant
        )

    def write(self, result: QPResult) -> None:
        """Give the model's variables and constraints their values, as CVXPY's own solve does."""
        answer = SimpleNamespace(
            status="Solved",
            x=np.array(result.x),
            z=np.append(result.eq_dual, result.ineq_dual),
            obj_val=self.qp.objective(result.x) - self.qp.constant,
            solve_time=0.0,
            iterations=0,
        )
        self.model.unpack_results(answer, self.chain, self.inverse)
