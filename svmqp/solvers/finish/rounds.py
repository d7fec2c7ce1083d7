"""Optimise the variables near the margin exactly, check all the others, and repeat."""

import numpy as np

from svmqp.core.arrays import EPS, Floats, Ints, is_sparse, largest, norm
from svmqp.core.canonical import Canonical, Optimum, Proposal
from svmqp.core.checks import MAX_DENSE_BYTES
from svmqp.core.extended import exact_parts
from svmqp.kernels.features import Features
from svmqp.solvers.finish.block_jacobi import BlockJacobiFace
from svmqp.solvers.finish.cholesky import CholeskyFace
from svmqp.solvers.finish.conclusion import conclude
from svmqp.solvers.finish.face import GRAM_ROUNDING, Block, Face, relative_residual
from svmqp.solvers.finish.iterative import IterativeFace
from svmqp.solvers.finish.orthogonal import OrthogonalFace
from svmqp.solvers.finish.pivoting import Unbounded, optimise
from svmqp.solvers.finish.ridge import RidgeFace
from svmqp.solvers.normal_equations import Stalled
from svmqp.solvers.spaces.gram import STORED_ROWS, stored

#: Variables beside the free ones that the first block takes in. Each round doubles it.
NEIGHBOURS = 256
MAX_ROUNDS = 40
#: The final face must be solved at least this accurately.
SETTLED = 1e-10
#: Multipliers that end up this many times smaller than they began are solved for again.
SHRUNK = 16
#: Features up to which a d × d system is formed.
MAX_FEATURES = 4000
#: Free variables up to which a face is factorised. Their block is stored, with some neighbours.
MAX_FACTORED = STORED_ROWS * 7 // 8
#: Free variables up to which a face is factorised without a try at conjugate gradients.
QUICKLY_FACTORED = 1500
#: Features up to which factorising is always cheap, as no more rows than that are independent.
NARROW = 1000


def finish(problem: Canonical, proposal: Proposal) -> Optimum:
    """The exact optimum, starting from a proposal.

    Raises
    ------
    Unbounded
        If a hard margin does not exist, as far as this space's precision can tell.
    Stalled
        If rounding prevents progress.
    """
    box, space = problem.box, problem.space
    v, values = box.rebalance(problem.netted(proposal.v)), proposal.values
    inside = box.is_free(v)
    neighbours = max(NEIGHBOURS, int(np.count_nonzero(inside)) // 8)
    precise = careful = False
    violation = problem.violation(v, values) if len(v) > 2 * neighbours else np.zeros(len(v))
    for _ in range(MAX_ROUNDS):
        inside = _widened(problem, inside, violation, neighbours)
        chosen, neighbours = np.flatnonzero(inside), 2 * neighbours
        precise = precise or _needs_features(problem, v, chosen, values)
        kind = _kind(problem, v, chosen, precise=precise, careful=careful)
        block = _restrict(problem, v, chosen, values, kind)
        try:
            solved, face = optimise(block, kind)
            if kind is BlockJacobiFace and face.drift > SETTLED:
                raise Stalled("conjugate gradients did not converge")
        except (Stalled, Unbounded) as error:
            if not careful and kind in (BlockJacobiFace, RidgeFace):
                careful = True
                continue
            if not precise and _has_features(problem, chosen):
                precise = True
                continue
            if isinstance(error, Unbounded):
                direction, error.direction = error.direction, np.zeros(len(box))
                error.direction[chosen] = direction
            raise
        v[chosen] = solved
        u = problem.coef(v)
        w = space.combine(u) if face.w is None else face.w
        values = space.values(u, w)
        if not np.isfinite(values).all():
            raise Stalled("the decision values overflow")
        r = relative_residual(box, v, values[problem.rows], chosen[face.references])[0]
        violation = box.violation(v, r)
        # Ku was updated from the start's, and so carries the start's rounding too.
        stale = face.w is None and largest(block.start) > SHRUNK * largest(solved) > 0
        coarse = not precise and _needs_features(problem, v, chosen, values)
        worst = violation[~inside].max(initial=0.0)
        if not (stale or coarse or (worst > 0 and worst > face.residual(solved)[1].min())):
            if face.drift > SETTLED:
                raise Stalled("the rows on the margin are too nearly dependent")
            return conclude(problem, v, w, values, face)
    raise Stalled("new rows kept reaching the margin")


def _widened(problem: Canonical, inside: np.ndarray, violation: Floats, count: int) -> np.ndarray:
    """Add the outside variables that violate most, or nearly do, from every equality."""
    if len(inside) <= 2 * count:
        return np.ones(len(inside), dtype=bool)
    inside = inside.copy()
    for span in problem.box.spans or [slice(0, len(inside))]:
        score = np.where(inside[span], -np.inf, violation[span])
        inside[span][np.argpartition(-score, min(count, len(score) - 1))[:count]] = True
    return inside


def _has_features(problem: Canonical, chosen: Ints) -> bool:
    space = problem.space
    return isinstance(space, Features) and 8 * len(chosen) * space.d <= MAX_DENSE_BYTES // 8


def _needs_features(problem: Canonical, v: Floats, chosen: Ints, values: Floats) -> bool:
    if not _has_features(problem, chosen):
        return False
    reach = problem.space.reach[problem.rows[chosen]]
    rounding = EPS * reach.max() * norm(reach * v[chosen])
    return bool(rounding > GRAM_ROUNDING * problem.unit(values))


def _restrict(
    problem: Canonical, v: Floats, chosen: Ints, estimate: Floats, kind: type[Face]
) -> Block:
    """The block of the chosen variables, in the form that this kind of face works on."""
    box, space, rows = problem.box.restrict(chosen, v), problem.space, problem.rows[chosen]
    start, outside = v[chosen], v.copy()
    outside[chosen] = 0.0
    pairs = zip(problem.box.spans, problem.box.totals, strict=True)
    totals = [[total, *exact_parts(-outside[span])] for span, total in pairs]

    part, held = space.restrict(rows), None
    if isinstance(space, Features):
        assert isinstance(part, Features)
        held = space.add_rows(np.zeros((2, space.d)), problem.coef(outside))
        values = estimate[rows]
        if kind is not OrthogonalFace:
            values = part.X @ part.add_rows(held.copy(), start).sum(axis=0)
        if kind is CholeskyFace and NARROW < space.d and len(box) <= min(space.d, STORED_ROWS):
            part = stored(part)
    else:
        values = space.values(problem.coef(v), None)[rows]
    return Block(box, part, start, values, held, totals, problem.unit(estimate))


def _kind(
    problem: Canonical, v: Floats, chosen: Ints, *, precise: bool, careful: bool
) -> type[Face]:
    """The cheapest kind of face for these variables.

    ``precise`` rules out inner products. ``careful`` rules out faces that cannot pivot, if it can.
    """
    box, space = problem.box, problem.space
    count = int(np.count_nonzero(box.is_free(v)))
    try_iterating = count > QUICKLY_FACTORED
    if isinstance(space, Features):
        tall = space.d <= MAX_FEATURES and len(chosen) > space.d + 2 * NEIGHBOURS
        if box.D.any() and tall and not (careful and count <= QUICKLY_FACTORED):
            return RidgeFace
        if precise:
            return OrthogonalFace
        if space.d <= NARROW:
            return CholeskyFace
        # Far fewer sparse rows than columns tend to be well conditioned.
        try_iterating = is_sparse(space.X) and NARROW < count < space.d / 2
    if count > MAX_FACTORED:
        return IterativeFace
    return BlockJacobiFace if try_iterating and not careful else CholeskyFace
