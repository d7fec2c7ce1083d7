"""Name a general QP solver, and judge whether its answer is near enough to be finished."""

from typing import Any

import numpy as np

from svmqp.core.arrays import Floats, largest, typical
from svmqp.core.canonical import Canonical, Proposal
from svmqp.core.errors import InputError, NotCertifiedError
from svmqp.core.qp import QPResult, QPSolver, QuadraticProgram
from svmqp.core.units import TERM_SHARE
from svmqp.solvers.cvxopt import solve_cvxopt
from svmqp.solvers.cvxpy import DEFAULT, CVXPYSolver

#: The finish only polishes. A proposal whose relative KKT residual exceeds this is refused.
MAX_RESIDUAL = 1e-2
#: A sum that cancels to less than this share of its terms is beyond a general solver's digits.
CANCELLING = 1e-4
REMEDY = "Use solver='native', scale the features, or tighten the solver's tolerance"


def find_solver(solver: Any) -> tuple[str, QPSolver | None]:
    """The solver's name and its function, which is None for the native engine."""
    if callable(solver):
        return getattr(solver, "__name__", type(solver).__name__), solver
    if isinstance(solver, str):
        family, _, member = solver.partition(":")
        if family == "cvxpy":
            return solver, CVXPYSolver(member.upper() or DEFAULT)
        if solver in ("native", "cvxopt"):
            return solver, solve_cvxopt if solver == "cvxopt" else None
    raise InputError(
        "solver must be 'native', 'cvxopt', 'cvxpy', 'cvxpy:NAME' or a function from a QP to a "
        f"QPResult, not {solver!r}.",
        argument="solver",
        value=solver,
    )


def refusal(name: str, fault: str) -> NotCertifiedError:
    return NotCertifiedError.because(f"the solver {name} {fault}", REMEDY)


def usable(qp: QuadraticProgram, result: Any, name: str) -> QPResult:
    """The result with float vectors of the right lengths."""
    if not isinstance(result, QPResult):
        message = f"The solver {name} must return a svmqp.QPResult, not {type(result).__name__}."
        raise InputError(message, argument="solver", value=result)
    parts = []
    for field, length in (("x", len(qp.q)), ("ineq_dual", len(qp.h)), ("eq_dual", len(qp.b))):
        value = getattr(result, field)
        part = np.array([] if value is None else value, dtype=np.float64).ravel()
        if len(part) != length or not np.isfinite(part).all():
            fault = f"gave no {field} of {length} finite values (status: {result.status})"
            raise refusal(name, fault)
        parts.append(part)
    x, z, nu = parts
    return QPResult(x, z, nu, str(result.status), result.iterations)


def require_small(residuals: dict[str, float], name: str) -> None:
    for what, residual in residuals.items():
        if not residual <= MAX_RESIDUAL:
            fault = f"misses the {what} by {residual:.2g}, where {MAX_RESIDUAL:g} is allowed"
            raise refusal(name, fault)


def admit(problem: Canonical, v: Floats, w: Floats | None, name: str) -> Proposal:
    """The proposal with its bounds met exactly, if it nearly solves the canonical problem.

    That problem is built apart from the QP, so the optimum of a wrongly built QP is refused.
    """
    box, space, u = problem.box, problem.space, problem.coef(v)
    values = space.values(u, w)
    unit, r = problem.unit(values), problem.residual(v, values)
    # One heavy row, and the one that balances it, must not set the size of all multipliers.
    scale = max(
        np.sort(np.abs(np.append(v, [0, 0, 0])))[-3], min(problem.natural_size(), typical(box.cap))
    )
    if not box.t.any():  # with no targets, f may be 0 and have no size of its own
        unit = max(unit, CANCELLING * typical(space.terms(u, None)[problem.rows]))
    sizes = np.maximum(scale, np.abs(v))
    near = MAX_RESIDUAL * sizes
    firm = np.where(v - box.lo <= near, box.lo, np.where(box.hi - v <= near, box.hi, v))
    # A variable with a tiny range is near both of its bounds, and so has no say.
    wide = np.flatnonzero(box.cap > 2 * near)
    decisive = box.restrict(wide, v)
    if box.spans:
        low, high = decisive.intervals(firm[wide], r[wide]).T
        disagreement = (low - high).max() / 2
    else:
        disagreement = decisive.violation(firm[wide], r[wide]).max(initial=0.0)
    residuals = {
        "bounds": largest((v - box.clip(v)) / sizes),
        "equality": largest(
            (box.totals - box.sums(v)) / (scale + TERM_SHARE * box.sums(np.abs(v)))
        ),
        "margin conditions": disagreement / unit,
    }
    if w is not None and (implied := space.combine(u)) is not None:
        size = np.linalg.norm(w) + CANCELLING * np.linalg.norm(space.reach * u)
        size += unit / (typical(space.reach[problem.rows]) or 1.0)
        residuals["stationarity"] = float(np.linalg.norm(w - implied) / size)
    require_small(residuals, name)
    b = decisive.intercepts(firm[wide], r[wide])
    return Proposal(box.settle(v, r - box.spread(b), scale, unit), values)
