"""Dual coordinate descent to rounding level, for sparse and wide features such as text's.

Such rows are nearly orthogonal, so it converges quickly (Hsieh et al., 2008). An unknown without
curvature gets a proximal term, whose centre moves to its value after each sweep.
The multipliers have bounds alone, so a slack that rows share is such an unknown.
"""

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Columns, Floats, Ints, csr_parts, largest
from svmqp.core.jit import jit
from svmqp.core.monitor import checkpoint
from svmqp.solvers.normal_equations import Stalled
from svmqp.solvers.tall.multipliers import Projected
from svmqp.solvers.tall.problem import Tall

#: Shares of the unit: the violation to reach, and one at which rounding may be what stops it.
CONVERGED, ROUNDING = 1e-13, 1e-11
#: Sweeps between two looks at all the rows. It gives up after so many looks without halving.
SWEEPS, PATIENCE = 20, 15
#: Multipliers that may leave 0 in one round, if fewer are not 0.
ENTERING = 10_000
#: The least share of the unit by which an unknown moves in a sweep, if its price goes unpaid.
LEAST_MOVE = 0.02


def solve(problem: Tall) -> tuple[Floats, Projected]:
    """The optimal x and α, as far as this method can tell."""
    A, allowed, proximal = problem.A, problem.allowed, problem.P == 0
    compliance, random = _compliances(problem), np.random.default_rng(0)
    floor = np.where(problem.nonneg, 0.0, -np.inf)
    alpha, centre = np.zeros(len(problem.t)), np.zeros(len(problem.c))
    lowest, idle = np.inf, 0
    while idle < PATIENCE:
        unclipped = centre + compliance * (A.tdot(alpha) - problem.c)
        x = np.maximum(unclipped, floor)
        room = problem.room(x, alpha)
        violation = np.maximum(-room * (alpha < allowed.hi), room * (alpha > allowed.lo)).clip(0)
        worst = max(largest(violation), largest((x - centre)[proximal])) / problem.unit
        checkpoint("coordinate descent", worst)
        if worst <= CONVERGED or lowest / 2 < worst <= ROUNDING:
            return x, allowed.project(alpha)
        lowest, idle = (worst, 0) if worst < lowest / 2 else (lowest, idle + 1)

        rows = _working_set(alpha, violation, random)
        B = sp.csr_array(A.rows(rows))
        steps = 1 / ((B * B) @ compliance + problem.softness[rows])
        own = (alpha, allowed.lo, allowed.hi, problem.t, problem.softness)
        state = np.array([*(values[rows] for values in own), steps])
        unknowns, parts = np.column_stack([unclipped, floor, compliance]), csr_parts(B)
        for _ in range(SWEEPS):
            checkpoint()
            _sweep(state, unknowns, *parts, random.permutation(len(rows)))
            moved = np.maximum(unknowns[proximal, 0], floor[proximal]) - centre[proximal]
            centre[proximal] += moved
            unknowns[proximal, 0] += moved
        alpha[rows] = state[0]
    raise Stalled("coordinate descent did not converge")


def _compliances(problem: Tall) -> Floats:
    """1/P; or what makes a row about as compliant through this unknown as through w."""
    A = problem.A
    counts = np.append(np.ones(sum(A.widths)), np.bincount(A.E.indices, minlength=A.E.shape[1]))
    proximal = problem.compliance / (A.mean_squares * np.sqrt(counts.clip(1)))
    prices = np.where(problem.c, np.abs(problem.c), np.inf)
    proximal = np.maximum(proximal, LEAST_MOVE * problem.unit / np.sqrt(A.mean_squares) / prices)
    return np.asarray(np.divide(1.0, problem.P, out=proximal, where=problem.P > 0))


def _working_set(alpha: Floats, violation: Floats, random: np.random.Generator) -> Ints:
    """The multipliers that are not 0, and a draw of violators: the worst alone push one way."""
    wanting = np.flatnonzero((alpha == 0) & (violation > 0))
    score = violation[wanting] * random.exponential(size=len(wanting))
    count = max(ENTERING, np.count_nonzero(alpha))
    return np.union1d(np.flatnonzero(alpha), wanting[np.argsort(-score)[:count]])


@jit("Mout Mout V J I I", "contract", "reassoc")
def _sweep(
    state: Floats, unknowns: Floats, data: Floats, columns: Columns, starts: Ints, order: Ints
) -> None:
    """One step for each row. An unknown's value, floor and compliance lie side by side."""
    alpha, lo, hi, t, softness, steps = state[0], state[1], state[2], state[3], state[4], state[5]
    for j in order:
        first, end = np.uint64(starts[j]), np.uint64(starts[j + 1])
        room = softness[j] * alpha[j] - t[j]
        for k in range(first, end):
            room += data[k] * max(unknowns[columns[k], 0], unknowns[columns[k], 1])
        new = min(max(alpha[j] - steps[j] * room, lo[j]), hi[j])
        change, alpha[j] = new - alpha[j], new
        if change != 0.0:
            for k in range(first, end):
                unknowns[columns[k], 0] += change * data[k] * unknowns[columns[k], 2]
