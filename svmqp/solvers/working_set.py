"""A kernel dual with any sparse S and some general rows, without ever forming its matrix.

Coordinate descent on an augmented Lagrangian finds which multipliers are near a change of role.
The general route solves for those exactly, with the others held at their bounds, and any that
then turns out to be misplaced joins them.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Bools, Columns, Floats, Ints, Sparse, csr_parts, typical
from svmqp.core.jit import jit
from svmqp.core.monitor import checkpoint
from svmqp.core.space import Space
from svmqp.program.form import Part
from svmqp.solvers.general.boxed import Boxed
from svmqp.solvers.general.finish import exchange
from svmqp.solvers.general.route import optima
from svmqp.solvers.normal_equations import Stalled

#: A row of S with more entries is wide, as a mean over the data is. Its column of Q is kept.
WIDE = 16
#: The multipliers in one block of the descent, and the most in an exact solve.
BLOCK, MAX_EXACT = 2500, 6000
#: Sweeps of a block, as a multiple of the number that would take as long as building it.
EFFORT, MAX_SWEEPS = 40, 3000
#: The violation, as a share of the unit, that a first block may keep, and at which the exact
#: solve takes over.
FIRST, ROUGH = 0.05, 1e-4
#: It takes over anyway after this many rounds in which neither the violations' sum nor the
#: objective fell by its share.
PATIENCE, PROGRESS = 3, np.array([0.4, 1e-3])
#: It takes over after this many rounds if all the multipliers fit one block.
FEW_ROUNDS = 20
#: Beside the free multipliers, a block has this many of the nearest others, and a share more.
NEIGHBOURS, NEIGHBOURS_PER_FREE = 50, 0.25
#: A held multiplier is misplaced from this share of the unit.
MISPLACED = 1e-12
#: A row is met to this share of its terms.
MET = 1e-10
MAX_ROUNDS = 30


def wide_rows(parts: Sequence[Part]) -> Bools:
    return np.asarray(sum(np.diff(part.S.indptr) for part in parts) > WIDE)


class Hessian:
    """Q = Σ S K Sᵀ / r + FFᵀ, where the sparse F comes from the variables with curvature."""

    def __init__(self, parts: Sequence[Part], spaces: Sequence[Space], F: Sparse) -> None:
        self.pairs, self.F = list(zip(parts, spaces, strict=True)), F
        self.is_wide = wide_rows(parts)
        self.wide = np.flatnonzero(self.is_wide)
        self.columns = np.array([self @ (np.arange(F.shape[0]) == j) for j in self.wide])

    def __matmul__(self, x: Floats) -> Floats:
        total = self.F @ (self.F.T @ x)
        for part, space in self.pairs:
            total += part.S @ part.values(space, part.S.T @ x) / part.r
        return np.asarray(total)

    def block(self, chosen: Ints) -> Floats:
        F, wide = self.F[chosen], self.is_wide[chosen]
        Q = np.zeros((len(chosen), len(chosen)))
        if F.nnz:
            (F @ F.T).toarray(out=Q)
        for part, space in self.pairs:
            S = sp.csr_array(sp.diags_array(~wide / np.sqrt(part.r)) @ part.S[chosen])
            data, columns, starts = csr_parts(S)
            rows, places = np.unique(columns.astype(np.intp) // part.outputs, return_inverse=True)
            columns = (columns % part.outputs * len(rows) + places).astype(np.uint32)
            if rows.size:
                _add_products(Q, space.block(rows, rows), data, columns, starts, part.outputs)
        if wide.any():
            kept = self.columns[np.searchsorted(self.wide, chosen[wide])][:, chosen]
            Q[wide], Q[:, wide] = kept, kept.T
        return Q


@dataclass(frozen=True, eq=False)
class _Caps:
    """The bounds α ≤ C that follow from a row Σα ≤ C, so that a group can be held at a vertex."""

    hi: Floats
    #: For each multiplier, that row and its entry there; or −1 and 1.
    row: Ints
    entry: Floats

    @staticmethod
    def of(problem: Boxed) -> _Caps:
        M, n = problem.M.tocoo(), len(problem.q)
        odd = np.bincount(M.row, (M.data < 0) | (problem.lo[M.col] != 0), len(problem.right))
        implied = problem.right[M.row] / M.data
        useful = (
            ((odd == 0) & ~problem.equal)[M.row] & (0 < implied) & (implied < problem.hi[M.col])
        )
        order = np.flatnonzero(useful)[np.argsort(-implied[useful])]  # the tightest last
        hi, row, entry = problem.hi.copy(), np.full(n, -1), np.ones(n)
        hi[M.col[order]], row[M.col[order]], entry[M.col[order]] = (
            x[order] for x in (implied, M.row, M.data)
        )
        return _Caps(hi, row, entry)


@dataclass(frozen=True, eq=False)
class _State:
    """A point, and how far it is from optimal."""

    x: Floats
    y: Floats
    #: Qx + q.
    gradient: Floats
    #: How much each multiplier wants to move, as a share of the unit; negative if it is firm.
    violation: Floats
    unit: float
    free: Bools


def solve(problem: Boxed) -> tuple[Floats, Floats]:
    """The optimal x and y of a dual whose P is a :class:`Hessian`."""
    caps = _Caps.of(problem)
    at = _propose(problem, caps)
    # The descent meets a group's cap only nearly, and may leave two members that each fill it.
    overfull = np.flatnonzero(problem.M @ at.x > problem.right + MET * np.abs(problem.right))
    inside = np.isin(caps.row, overfull) & (at.x > 0)
    for attempt in range(MAX_ROUNDS):
        count = (NEIGHBOURS + NEIGHBOURS_PER_FREE * np.count_nonzero(at.free)) * 1.5**attempt
        inside = _with_groups(caps, at.x, _with_worst(inside | at.free, at.violation, int(count)))
        if np.count_nonzero(inside) > MAX_EXACT:
            raise Stalled(f"more than {MAX_EXACT:,} multipliers are free or nearly so")
        if (solved := _solve_block(problem, np.flatnonzero(inside), at)) is not None:
            at = _assess(problem, caps, *solved, held=~inside)
            if (at.violation[~inside] <= MISPLACED).all():
                return at.x, at.y
        elif inside.all():
            break
    raise Stalled("the set of free multipliers did not settle")


def _assess(problem: Boxed, caps: _Caps, x: Floats, y: Floats, held: Bools | bool = True) -> _State:
    gradient = problem.P @ x + problem.q
    rising, falling = x < caps.hi, x > problem.lo
    # A multiplier that fills its group hands its force to the group's row, and is that firm.
    full, y = (caps.row >= 0) & ~rising & held, y.copy()
    y[caps.row[full]] -= (gradient + problem.M.T @ y)[full] / caps.entry[full]
    y = np.where(problem.equal, y, np.maximum(y, 0.0))
    slope = gradient + problem.M.T @ y
    slope[full] -= y[caps.row[full]] * caps.entry[full]
    violation = np.maximum(np.where(rising, -slope, -np.inf), np.where(falling, slope, -np.inf))
    unit = typical(problem.q) or typical(gradient) or 1.0
    return _State(x, y, gradient, violation / unit, unit, rising & falling)


def _with_worst(inside: Bools, violation: Floats, count: int) -> Bools:
    outside = np.flatnonzero(~inside)
    inside = inside.copy()
    inside[outside[np.argsort(-violation[outside], kind="stable")[:count]]] = True
    return inside


def _with_groups(caps: _Caps, x: Floats, inside: Bools) -> Bools:
    """A multiplier cannot rise unless the one that fills its group can fall."""
    return np.asarray(inside | ((caps.row >= 0) & (x > 0) & np.isin(caps.row, caps.row[inside])))


def _restricted(problem: Boxed, chosen: Ints, at: _State) -> tuple[Boxed, Ints]:
    """The problem in the chosen multipliers, and the rows that involve them."""
    Q, M, held = problem.P.block(chosen), problem.M[:, chosen], at.x.copy()
    rows, held[chosen] = np.flatnonzero(np.diff(M.indptr)), 0.0
    q, right = at.gradient[chosen] - Q @ at.x[chosen], (problem.right - problem.M @ held)[rows]
    bounds = problem.lo[chosen], problem.hi[chosen]
    return Boxed(Q, q, M[rows], right, problem.equal[rows], *bounds), rows


def _solve_block(problem: Boxed, chosen: Ints, at: _State) -> tuple[Floats, Floats] | None:
    """Exactly, from where the multipliers are if that is near enough, and otherwise afresh."""
    block, rows = _restricted(problem, chosen, at)
    scaled = block.scaled()
    with np.errstate(all="ignore"):
        near = exchange(*scaled.enter(at.x[chosen], at.y[rows]))
    tries = itertools.chain([scaled.leave(*near)] if near else [], optima(block))
    if (found := next((point for point in tries if _is_feasible(block, point[0])), None)) is None:
        return None
    x, y = at.x.copy(), np.zeros(len(at.y))
    x[chosen], y[rows] = found
    return x, y


def _is_feasible(block: Boxed, x: Floats) -> bool:
    """The multipliers that are held may leave a block no way to meet a row."""
    excess, terms = block.M @ x - block.right, abs(block.M) @ np.abs(x) + np.abs(block.right)
    return bool(
        (np.where(block.equal, np.abs(excess), excess) <= MET * terms + MET * typical(x)).all()
    )


def _propose(problem: Boxed, caps: _Caps) -> _State:
    m, random = len(problem.q), np.random.default_rng(0)
    x, y = np.zeros(m).clip(problem.lo, caps.hi), np.zeros(len(problem.right))
    at, chosen = _assess(problem, caps, x, y), np.sort(random.permutation(m)[:BLOCK])
    enough, lowest, idle = FIRST, np.full(2, np.inf), 0
    for turn in itertools.count(1):
        (block, rows), x = _restricted(problem, chosen, at), at.x.copy()
        x[chosen], y[rows] = _descend(block, caps.hi[chosen], x[chosen], y[rows], enough, at.unit)
        at = _assess(problem, caps, x, y)
        worst = float(at.violation.max())
        checkpoint("coordinate descent", worst)
        if (worst <= 2 * ROUGH and enough == ROUGH) or (m <= BLOCK and turn == FEW_ROUNDS):
            break
        levels = np.array([at.violation.clip(0).sum(), x @ (at.gradient + problem.q) / 2])
        progressed = (levels + PROGRESS * np.abs(levels) < lowest).any()
        lowest, idle = np.minimum(levels, lowest), 0 if progressed else idle + 1
        if idle == PATIENCE:
            break
        chosen, enough = _next_block(caps, at, random), float(np.clip(worst / 100, ROUGH, FIRST))
    return at


def _next_block(caps: _Caps, at: _State, random: np.random.Generator) -> Ints:
    """The free multipliers and a draw of violators. The worst alone tend to push the same way."""
    wrong, free = (int(x.sum()) for x in (~at.free & (at.violation > 0), at.free))
    count = min(2 * wrong + NEIGHBOURS + int(NEIGHBOURS_PER_FREE * free), BLOCK)
    score = at.violation * np.where(at.violation > 0, random.exponential(size=len(at.x)), 1.0)
    chosen = np.flatnonzero(_with_groups(caps, at.x, _with_worst(at.free, score, count)))
    return np.sort(random.permutation(chosen)[:MAX_EXACT])


def _descend(
    block: Boxed, hi: Floats, x: Floats, y: Floats, share: float, unit: float
) -> tuple[Floats, Floats]:
    """Each row's penalty adds about as much curvature as a multiplier has of its own."""
    M, curvature = block.M, block.P.diagonal()
    usual = typical(curvature) or 1.0
    penalty = usual / np.sqrt(np.diff(M.indptr)) * np.diff(M.indptr) / M.power(2).sum(axis=1)
    # Under a small cap, its multiplier would otherwise take thousands of sweeps to grow.
    capped = ~block.equal & (block.right > 0)
    penalty[capped] = np.maximum(penalty[capped], FIRST * unit / block.right[capped])
    steps = 1 / (np.maximum(curvature, 1e-6 * usual) + penalty @ M.power(2))
    state = np.array([x, block.P @ x + block.q, block.lo, hi, steps])
    floors = np.where(block.equal, -np.inf, 0.0)
    rows = np.array([y, M @ x - block.right, penalty, floors]).reshape(4, -1)
    _sweep(block.P, state, rows, *csr_parts(M.T.tocsr()), share * unit, EFFORT * len(x), MAX_SWEEPS)
    return state[0], rows[0]


@jit("M Mout Mout V J I f i i", "contract")
def _sweep(
    Q: Floats,
    state: Floats,
    rows: Floats,
    data: Floats,
    indices: Columns,
    starts: Ints,
    tol: float,
    updates: int,
    sweeps: int,
) -> None:
    """One step for each multiplier in a shuffled order, and then one for each row's y."""
    x, gradient, lo, hi, steps = state[0], state[1], state[2], state[3], state[4]
    y, excess, penalty, floor = rows[0], rows[1], rows[2], rows[3]
    order, seed, worst = np.arange(len(x)), 1, 0.0
    for _ in range(sweeps):
        least, worst = 0.1 * worst, 0.0  # a smaller step is not worth its pass over Q
        for turn in range(len(x)):
            seed = (seed * 48271) % 2147483647
            other = turn + seed % (len(x) - turn)
            j, order[other] = order[other], order[turn]
            order[turn], slope = j, gradient[j]
            for k in range(starts[j], starts[j + 1]):
                i = indices[k]
                slope += data[k] * max(y[i] + penalty[i] * excess[i], floor[i])
            new = min(max(x[j] - slope * steps[j], lo[j]), hi[j])
            if new == x[j]:
                continue
            worst = max(worst, abs(slope))
            if abs(slope) < least:
                continue
            change, x[j], column, updates = new - x[j], new, Q[j], updates - 1
            for i in range(len(x)):
                gradient[i] += change * column[i]
            for k in range(starts[j], starts[j + 1]):
                excess[indices[k]] += change * data[k]
        for i in range(len(y)):
            new = max(y[i] + penalty[i] * excess[i], floor[i])
            worst, y[i] = max(worst, abs(new - y[i])), new
        if worst <= tol or updates <= 0:
            return


@jit("Mout M V J I i", "contract")
def _add_products(
    Q: Floats, K: Floats, data: Floats, columns: Columns, starts: Ints, outputs: int
) -> None:
    """Q += S (I ⊗ K) Sᵀ for CSR S."""
    n, values = len(K), np.zeros(outputs * len(K))
    for a in range(len(Q)):
        for i in range(len(values)):
            values[i] = 0.0
        for p in range(starts[a], starts[a + 1]):
            row, first = K[columns[p] % n], columns[p] - columns[p] % n
            own = values[first : first + n]
            for i in range(n):
                own[i] += data[p] * row[i]
        for b in range(len(Q)):
            total = 0.0
            for p in range(np.uint64(starts[b]), np.uint64(starts[b + 1])):
                total += data[p] * values[columns[p]]
            Q[a, b] += total
