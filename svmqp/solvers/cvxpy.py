"""Any solver that CVXPY has installed, as a QP solver."""

import math
import warnings
from dataclasses import dataclass

import numpy as np

from svmqp.core import checks
from svmqp.core.monitor import seconds_left
from svmqp.core.qp import QPResult, QuadraticProgram

DEFAULT = "CLARABEL"
#: First-order solvers stop at about 1e-4 by default, which is too rough to tell the rows apart.
OPTIONS = {
    "OSQP": {"eps_abs": 1e-8, "eps_rel": 1e-8, "max_iter": 200_000, "polishing": False},
    "SCS": {"eps_abs": 1e-8, "eps_rel": 1e-8},
}
TIME_OPTION = {
    "CLARABEL": "time_limit",
    "HIGHS": "time_limit",
    "OSQP": "time_limit",
    "SCS": "time_limit_secs",
}


@dataclass(frozen=True)
class CVXPYSolver:
    """Solve through CVXPY, whose signs for the multipliers are ours."""

    name: str = DEFAULT

    def __post_init__(self) -> None:
        import cvxpy as cp

        if self.name != DEFAULT:  # listing the installed solvers imports them all
            checks.choice(self.name, "The CVXPY solver", cp.installed_solvers())

    def __call__(self, qp: QuadraticProgram) -> QPResult:
        import cvxpy as cp

        x = cp.Variable(len(qp.q))
        inequalities = [qp.G @ x <= qp.h] if len(qp.h) else []
        equalities = [qp.A @ x == qp.b] if len(qp.b) else []
        objective = cp.quad_form(x, cp.psd_wrap(qp.P)) / 2 + qp.q @ x
        program = cp.Problem(cp.Minimize(objective), inequalities + equalities)
        options = dict(OPTIONS.get(self.name, {}))
        if self.name in TIME_OPTION and math.isfinite(seconds_left()):
            options[TIME_OPTION[self.name]] = max(seconds_left(), 1e-3)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Solution may be inaccurate")  # we judge that
                program.solve(solver=self.name, **options)
        except (cp.SolverError, ValueError) as error:
            return QPResult.failure(f"error: {error}")
        if x.value is None:
            return QPResult.failure(program.status)
        z, nu = (np.ravel([c.dual_value for c in part]) for part in (inequalities, equalities))
        return QPResult(x.value, z, nu, program.status, program.solver_stats.num_iters)
