"""PIQP's proximal interior-point method, which takes singular and degenerate QPs as they are."""

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Matrix, dense, is_sparse
from svmqp.core.monitor import checkpoint
from svmqp.solvers.general.boxed import Boxed
from svmqp.solvers.normal_equations import Stalled


def interior_point(problem: Boxed, tol: float) -> tuple[Floats, Floats]:
    """x and y near the optimum of a scaled problem, or wherever the method stopped."""
    import piqp

    # The dense solver makes the rows dense too.
    sparse = is_sparse(problem.P) or len(problem.right) > 4 * len(problem.q) + 100
    solver = piqp.SparseSolver() if sparse else piqp.DenseSolver()
    settings, equal = solver.settings, problem.equal
    settings.eps_abs = settings.eps_duality_gap_abs = tol
    settings.eps_rel = settings.eps_duality_gap_rel = tol / 1000

    def stored(A: Matrix) -> Matrix:
        return sp.csc_matrix(A) if sparse else np.asfortranarray(dense(A))

    M, right = problem.M, problem.right
    P, A, G = stored(problem.P), stored(M[equal]), stored(M[~equal])
    checkpoint("interior point")
    solver.setup(P, problem.q, A, right[equal], G, None, right[~equal], problem.lo, problem.hi)
    solver.solve()
    checkpoint()
    x, y = np.array(solver.result.x), np.empty(len(right))
    y[equal], y[~equal] = solver.result.y, solver.result.z_u
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        raise Stalled("the interior-point method overflowed")
    return x, y
