"""CVXOPT's interior-point method as a QP solver."""

from typing import Any

import numpy as np

from svmqp.core.arrays import Matrix, is_sparse
from svmqp.core.qp import QPResult, QuadraticProgram

#: Passed with each call, so that CVXOPT's global options stay as the user set them.
OPTIONS = {"show_progress": False, "abstol": 1e-14, "reltol": 1e-8, "feastol": 1e-8}
#: Its default needs independent equalities, and no direction in which nothing changes.
REGULARISED = {"kktreg": 1e-9}
#: An answer with a smaller KKT residual is kept, although CVXOPT gave up on it.
USABLE = 1e-3


def solve_cvxopt(qp: QuadraticProgram) -> QPResult:
    """Solve with ``cvxopt.solvers.qp``, whose signs for the multipliers are ours."""
    from cvxopt import solvers

    operands = [_convert(part) for part in (qp.P, qp.q, qp.G, qp.h, qp.A, qp.b)]
    result = QPResult.failure("not run")
    for method, extra in ((None, {}), ("ldl", REGULARISED)):
        try:
            answer = solvers.qp(*operands, kktsolver=method, options=OPTIONS | extra)
        except (ArithmeticError, ValueError) as error:  # its way to report a singular system
            result = result if len(result.x) else QPResult.failure(f"error: {error}")
            continue
        x, z, nu = (np.array(answer[name]).ravel() for name in "xzy")
        result = QPResult(x, z, nu, answer["status"], answer["iterations"])
        with np.errstate(all="ignore"):
            if result.status == "optimal" or qp.kkt(result).worst < USABLE:
                break
    return result


def _convert(A: Matrix) -> Any:
    from cvxopt import matrix, spmatrix

    if not is_sparse(A):
        return matrix(A) if A.size else matrix(0.0, (len(A), A.shape[1] if A.ndim > 1 else 1))
    entries = A.tocoo()
    return spmatrix(entries.data.tolist(), entries.row.tolist(), entries.col.tolist(), A.shape)
