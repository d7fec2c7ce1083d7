"""Dual coordinate descent to rounding level, for one function of sparse, wide rows such as text's.

Such rows are nearly orthogonal, so it converges quickly (Hsieh et al., 2008). A variable without
curvature gets a proximal term, whose centre moves to its value after each sweep. The multipliers
have bounds alone, so a slack that rows share is such a variable.
"""

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Columns, Floats, Ints, csr_parts, largest, squared_norms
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
#: The least share of the unit by which a variable moves in a sweep, if its price goes unpaid.
LEAST_MOVE = 0.02


def solve(problem: Tall) -> tuple[Floats, Projected]:
    """The optimal x and α, as far as this method can tell."""
    A, allowed, r, (width,) = problem.A, problem.allowed, problem.P[0], problem.A.widths
    ((S, X, outputs),), random = A.functions, np.random.default_rng(0)
    compliance, proximal = _compliances(problem, width), problem.P[width:] == 0
    floor = np.where(problem.nonneg[width:], 0.0, -np.inf)
    steps = _steps(problem, compliance)
    state = np.array([0 * steps, allowed.lo, allowed.hi, problem.t, problem.softness, steps])
    alpha, centre = state[0], np.zeros(len(floor))
    matrices = (*csr_parts(S), *csr_parts(X), *csr_parts(A.E))
    lowest, idle = np.inf, 0
    while idle < PATIENCE:
        x = A.tdot(alpha) - problem.c
        unclipped = centre + compliance * x[width:]
        x[:width], x[width:] = x[:width] / r, np.maximum(unclipped, floor)
        room = problem.room(x, alpha)
        violation = np.maximum(-room * (alpha < allowed.hi), room * (alpha > allowed.lo)).clip(0)
        worst = max(largest(violation), largest((x[width:] - centre)[proximal])) / problem.unit
        checkpoint("coordinate descent", worst)
        if worst <= CONVERGED or lowest / 2 < worst <= ROUNDING:
            return x, allowed.project(alpha)
        lowest, idle = (worst, 0) if worst < lowest / 2 else (lowest, idle + 1)

        rows, w = _working_set(alpha, violation, random), x[:width].reshape(-1, outputs).T.copy()
        z = np.array([unclipped, floor, compliance])
        for _ in range(SWEEPS):
            checkpoint()
            _sweep(state, w, r, z, *matrices, random.permutation(rows))
            moved = proximal * (np.maximum(z[0], floor) - centre)
            centre += moved
            z[0] += moved
    raise Stalled("coordinate descent did not converge")


def _compliances(problem: Tall, width: int) -> Floats:
    """1/P for each variable; or what makes a row about as compliant through it as through w."""
    E, P, squares = problem.A.E, problem.P[width:], problem.A.mean_squares
    counts, prices = np.bincount(E.indices, minlength=E.shape[1]), np.abs(problem.c[width:])
    proximal = np.maximum(
        problem.compliance / (squares * np.sqrt(counts.clip(1))),
        LEAST_MOVE * problem.unit / np.sqrt(squares) / np.where(prices, prices, np.inf),
    )
    return np.asarray(np.divide(1.0, P, out=proximal, where=P > 0))


def _steps(problem: Tall, compliance: Floats) -> Floats:
    """1 over each multiplier's curvature, or a bound on that if it has one output at two rows."""
    ((S, X, outputs),), E = problem.A.functions, problem.A.E
    lengths = abs(S) @ sp.kron(np.sqrt(squared_norms(X))[:, None], sp.eye_array(outputs), "csr")
    through_w = squared_norms(lengths) / problem.P[0]
    return np.asarray(1 / (through_w + (E * E) @ compliance + problem.softness))


def _working_set(alpha: Floats, violation: Floats, random: np.random.Generator) -> Ints:
    """The multipliers that are not 0, and a draw of violators: the worst alone push one way."""
    wanting = np.flatnonzero((alpha == 0) & (violation > 0))
    score = violation[wanting] * random.exponential(size=len(wanting))
    count = max(ENTERING, np.count_nonzero(alpha))
    return np.union1d(np.flatnonzero(alpha), wanting[np.argsort(-score)[:count]])


@jit("Mout Mout f Mout V J I V J I V J I I", "contract", "reassoc")
def _sweep(
    state: Floats,
    w: Floats,
    r: float,
    z: Floats,
    S: Floats,
    S_columns: Columns,
    S_starts: Ints,
    X: Floats,
    X_columns: Columns,
    X_starts: Ints,
    E: Floats,
    E_columns: Columns,
    E_starts: Ints,
    order: Ints,
) -> None:
    """One step for each multiplier. w has a row for each output."""
    alpha, lo, hi, t, softness, steps = state[0], state[1], state[2], state[3], state[4], state[5]
    unclipped, floor, compliance = z[0], z[1], z[2]
    for j in order:
        room = softness[j] * alpha[j] - t[j]
        for p in range(E_starts[j], E_starts[j + 1]):
            room += E[p] * max(unclipped[E_columns[p]], floor[E_columns[p]])
        for p in range(S_starts[j], S_starts[j + 1]):
            i, own, value = S_columns[p] // len(w), w[S_columns[p] % len(w)], 0.0
            for k in range(np.uint64(X_starts[i]), np.uint64(X_starts[i + 1])):
                value += X[k] * own[X_columns[k]]
            room += S[p] * value
        new = min(max(alpha[j] - steps[j] * room, lo[j]), hi[j])
        change, alpha[j] = new - alpha[j], new
        if change == 0.0:
            continue
        for p in range(E_starts[j], E_starts[j + 1]):
            unclipped[E_columns[p]] += change * E[p] * compliance[E_columns[p]]
        for p in range(S_starts[j], S_starts[j + 1]):
            i, own, pull = S_columns[p] // len(w), w[S_columns[p] % len(w)], change * S[p] / r
            for k in range(np.uint64(X_starts[i]), np.uint64(X_starts[i + 1])):
                own[X_columns[k]] += pull * X[k]
