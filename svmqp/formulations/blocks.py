"""The pieces that the textbook QPs are made of, and the values that their names stand for."""

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from svmqp.core import checks
from svmqp.core.arrays import Floats, Matrix
from svmqp.core.qp import QPResult, QuadraticProgram, Rows, diagonal, identity
from svmqp.kernels import convexity
from svmqp.kernels.functions import is_positive_by_construction
from svmqp.kernels.tiling import Tiling
from svmqp.solution import Solution

if TYPE_CHECKING:
    from svmqp.formulations.base import Problem

#: The names of a constraint's parts, for the first side and the second.
ALPHAS, SLACKS, TUBE = ("alpha", "alpha_star"), ("xi", "xi_star"), ("above", "below")


def column(values: Any) -> Floats:
    return np.reshape(values, (-1, 1))


def row(values: Any) -> Floats:
    return np.reshape(values, (1, -1))


def signed_rows(signs: Floats, X: Matrix) -> Matrix:
    """Each row of X times its sign."""
    return diagonal(signs) @ X


def slack_columns(cost: Floats) -> Matrix:
    """The n × k matrix that hands each of the k rows with a finite price its own slack."""
    return identity(len(cost))[:, np.isfinite(cost)]


def nonnegative(name: str, size: int) -> dict[str, Rows]:
    return {f"{name} >= 0": ({name: -identity(size)}, 0.0)}


def bounded(name: str, cap: Floats) -> dict[str, Rows]:
    """0 ≤ variable ≤ cap, without the rows whose cap is infinite."""
    upper = {f"{name} <= C": ({name: slack_columns(cap).T}, cap[np.isfinite(cap)])}
    return {**nonnegative(name, len(cap)), **upper}


def caps(problem: "Problem") -> Floats:
    """The upper bounds on α. A squared loss has none, except 0 for a row without weight."""
    cost = problem.cost()
    return np.where(cost > 0, np.inf, 0.0) if problem.loss == "squared" else cost


def softening(problem: "Problem") -> Floats:
    """The diagonal 1/(2Cᵢ) that a squared loss adds to the dual, as a dense matrix."""
    cost = problem.cost()
    squared = (cost > 0) & (problem.loss == "squared")
    return np.diag(np.divide(0.5, cost, out=np.zeros(len(cost)), where=squared))


def gram(problem: "Problem") -> tuple[Floats, Floats]:
    """The dual's kernel matrix, and the means m that centring took out of it (usually zeros).

    A general solver needs K positive semidefinite everywhere. If it is so only along Σu = 0,
    it is doubly centred, which leaves u the same and adds m·u to the equality's multiplier.
    """
    size = problem.sides.size
    route = "Solve with solver='native', which never forms this matrix"
    checks.fits_in_memory(size, size, "The dual QP's matrix P", route)
    X, kernel, means = problem.X, problem.kernel, np.zeros(problem.n)
    if is_positive_by_construction(kernel):
        return Tiling(kernel).square(X) + problem.bias**2, means
    everyone = np.arange(problem.n)
    K = problem.space().block(everyone, everyone)  # raises if the dual is not convex
    if not convexity.is_convex(K, affine=False):
        used = problem.weights > 0
        block = K[np.ix_(used, used)]
        if problem.intercept == "free":
            means[used] = centre = block.mean(axis=0)
            block = block - (centre[:, None] + centre) + centre.mean()
        K[:] = 0.0  # rows without weight were never tested, and play no part
        K[np.ix_(used, used)] = block
    return K, means


def intercept_size(problem: "Problem") -> int:
    return int(problem.intercept != "none")


def regulariser(problem: "Problem") -> dict[tuple[str, str], Matrix]:
    """½‖w‖², and ½(b/scaling)² where the intercept is penalised."""
    penalty = sp.csr_array([[problem.intercept_penalty(1.0)]])
    return {("w", "w"): identity(problem.X.shape[1]), ("b", "b"): penalty}


def balance(problem: "Problem", terms: dict[str, Any]) -> dict[str, Rows]:
    """The equality that a free intercept puts in the dual."""
    rows = {name: row(values) for name, values in terms.items()}
    return {"balance": (rows, 0.0)} if problem.intercept == "free" else {}


def write_point(problem: "Problem", solution: Solution, qp: QuadraticProgram) -> QPResult:
    """Fill each named block of a QP from the optimum."""
    point, assessment = solution.point, solution.assessment
    cost = problem.cost(point.level)
    soft, scalars = np.isfinite(cost), problem.scalars(solution)
    values: dict[str, Any] = {**scalars, "b": solution.b, "balance": solution.b}
    values |= {"margin": point.alpha[0], "budget": point.level, "nu": point.level, "rho >= 0": 0.0}
    if "epsilon" in qp.variables:
        values["epsilon >= 0"] = max(qp.q[qp.variables["epsilon"]][0] - point.alpha.sum(), 0.0)
    if qp.form == "primal":
        values["w"] = solution.w
    elif not is_positive_by_construction(problem.kernel):
        values["balance"] += gram(problem)[1] @ solution.dual_coef
    capped = soft & ((cost == 0) | (problem.loss == "plain"))
    for side, alpha in enumerate(point.alpha):
        slack, name = assessment.slack[side], ALPHAS[side]
        values |= {
            name: alpha,
            TUBE[side]: alpha,
            SLACKS[side]: slack[soft],
            f"{SLACKS[side]} >= 0": (cost - alpha)[soft],
            f"{name} >= 0": np.where(alpha == 0, np.maximum(-assessment.shortfall[side], 0), 0),
            f"{name} <= C": slack[capped],
        }
    x, z, nu = np.zeros(len(qp.q)), np.zeros(len(qp.h)), np.zeros(len(qp.b))
    for vector, names in ((x, qp.variables), (z, qp.inequalities), (nu, qp.equalities)):
        for name, span in names.items():
            vector[span] = values[name]
    return QPResult(x, z, nu, "certified")


def read_point(
    qp: QuadraticProgram, result: QPResult
) -> tuple[Floats, Floats | None, float, float]:
    """The multipliers, w, b and the budget's C in a solver's answer."""
    found = {name: result.x[span] for name, span in qp.variables.items()}
    found |= {name: result.ineq_dual[span] for name, span in qp.inequalities.items()}
    alpha = np.array([found[name] for name in (*ALPHAS, "margin", *TUBE) if name in found])
    (b,), (C,) = found.get("b", [0.0]), found.get("C", found.get("budget", [0.0]))
    # With no slack, any C above the largest α would do.
    return alpha, found.get("w"), float(b), float(min(C, alpha.max()))
