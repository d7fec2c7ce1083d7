"""Find the optimal face of a block: one variable at a time, or many if the face cannot pivot."""

import numpy as np

from svmqp.core.arrays import EPS, Bools, Floats, largest, median
from svmqp.core.canonical import Box
from svmqp.core.monitor import checkpoint
from svmqp.solvers.finish.face import Block, Face, PivotingFace, Ray
from svmqp.solvers.normal_equations import Stalled

#: Single pivots allowed per variable of the block.
PIVOTS_PER_VARIABLE = 60
#: Once a typical row's rounding is this share of the unit, pivots only follow the noise. So many
#: are allowed, in which the multipliers may yet shrink.
NOISY, NOISY_PIVOTS = 0.1, 200
#: Pivots in a row that move nothing, after which choices become random to break a cycle.
CYCLE = 30
#: A free variable this near a bound, relative to its range, is tried on the bound.
NEAR_BOUND = 1e-9
#: Entries of a ray below this share of the largest are rounding.
RAY_NOISE = 1e-13


class Unbounded(Exception):
    """The objective falls forever along ``direction``: the classes' hulls meet."""

    def __init__(self, direction: Floats, exact: bool = False) -> None:
        super().__init__("the classes cannot be told apart at this precision")
        #: ``exact`` says that the ray comes from the features, not from their inner products.
        self.direction, self.exact = direction, exact


def optimise(block: Block, kind: type[Face]) -> tuple[Floats, Face]:
    """The block's optimum, and the face that it lies on."""
    box = block.box
    v, face = _descend(block, kind, block.start)
    # A multiplier that is 0 in truth comes out as rounding error. Put it on its bound: if it
    # was not, its row now violates the margin by more than rounding, and it is freed again.
    doubtful = box.is_free(v) & (box.room(v) <= NEAR_BOUND * np.minimum(box.cap, largest(v)))
    if doubtful.any():
        v, face = _descend(block, kind, np.where(doubtful, nearest_bound(box, v), v))
    return v, face


def nearest_bound(box: Box, v: Floats) -> Floats:
    return np.where(v - box.lo <= box.hi - v, box.lo, box.hi)


def _descend(block: Block, kind: type[Face], start: Floats) -> tuple[Floats, Face]:
    face = kind(block, start, block.box.is_free(start))
    if isinstance(face, PivotingFace):
        return _pivot(face, block.box.rebalance(start))
    return _exchange(face, start)


def _exchange(face: Face, v: Floats) -> tuple[Floats, Face]:
    """Primal-dual active-set steps. They are not sure to converge."""
    box, free = face.box, face.box.is_free(v)
    for _ in range(face.max_exchanges):
        target = v + face.newton(v)
        r, noise = face.residual(target)
        v = box.clip(target)
        entering = box.violation(v, r) > noise
        entering[face.basic] = False
        checkpoint("finishing", largest(r[entering]))
        if not (face.interrupted or entering.any()) and _is_close(v, target):
            return v, face
        free = (free & (v == target)) | entering
        face = type(face)(face.block, v, free)
    raise Stalled("the set of free multipliers did not settle")


def _is_close(a: Floats, b: Floats) -> bool:
    return largest(a - b) <= NEAR_BOUND * largest(b)


def _pivot(face: PivotingFace, v: Floats) -> tuple[Floats, Face]:
    """The primal active-set method. Every step keeps v feasible and lowers the objective."""
    box, random = face.box, None
    floor = 0.0  # violations up to this are known to be rounding
    idle, newcomer = 0, -1  # pivots in a row that moved nothing, and the variable just freed
    skipped = np.zeros(len(box), dtype=bool)  # violators that could not move, until another does
    for pivots in range(PIVOTS_PER_VARIABLE * (len(box) + 8)):
        dv = face.newton(v)
        length, blocker = _ratio_test(box, v, dv, ~_lone_references(face))
        if length < 1:
            if blocker == newcomer and length == 0:  # it would not move, so its residual is noise
                skipped[blocker] = True
            v, newcomer = _advance(box, v, dv, length, blocker), -1
            idle = idle + 1 if length == 0 else 0
            face.remove(blocker, v)
            continue
        if newcomer >= 0 and dv[newcomer]:
            skipped[:] = False
        v = box.clip(v + dv)
        r, noise = face.residual(v)
        excess = box.violation(v, r) - np.maximum(noise, floor)
        excess[face.basic], excess[skipped] = -np.inf, -np.inf
        j = int(np.argmax(excess))
        checkpoint("finishing", abs(r[j]))
        if not excess[j] > 0:
            return v, face
        if pivots > NOISY_PIVOTS and median(noise) > NOISY * face.block.unit:
            raise Stalled("rounding swamps the decision values")
        if idle > CYCLE:
            random = random or np.random.default_rng(0)
            j = int(random.choice(np.flatnonzero(excess > 0)))
        ray, newcomer = face.add(j), j
        if ray is None:
            continue
        newcomer = -1
        if abs(ray.direction @ r) <= np.abs(ray.direction) @ noise:
            # Its row is a combination of basic rows, and inherits their rounding.
            skipped[j], floor = True, max(floor, min(abs(r[j]), 64 * noise[j]))
            continue
        moved = _follow(face, v, ray, j, float(ray.direction @ r))
        idle, v = idle + 1 if (moved == v).all() else 0, moved
    raise Stalled("the finish did not settle which rows are on the margin")


def _follow(face: PivotingFace, v: Floats, ray: Ray, j: int, slope: float) -> Floats:
    """Move along a ray of dependent variables until one reaches a bound, and swap j for it."""
    box, dv = face.box, np.sign(slope) * ray.direction
    length, blocker = _ratio_test(box, v, dv, np.abs(dv) > RAY_NOISE * largest(dv))
    if length == np.inf and not box.D.any():
        raise Unbounded(box.clip(dv), exact=face.w is not None)
    if length * ray.curvature > abs(slope):
        return box.clip(v + dv * (abs(slope) / ray.curvature))
    if length == np.inf:
        raise Stalled("C is too large for the squared loss in float64")
    v = _advance(box, v, dv, length, blocker)
    if blocker != j:
        face.remove(blocker, v, successor=j)
        if j not in face.references:
            face.add(j)
    return v


def _lone_references(face: Face) -> Bools:
    """A reference with no member moves only by the rounding of its sum, and cannot leave."""
    lone = np.zeros(len(face.box), dtype=bool)
    peers = np.bincount(face.box.group[face.members], minlength=2)
    lone[face.references] = peers[: len(face.references)] == 0
    return lone


def _ratio_test(box: Box, v: Floats, dv: Floats, eligible: Bools) -> tuple[float, int]:
    """How far v can go along dv, and the variable that stops it."""
    moving = np.flatnonzero(eligible & (dv != 0))
    if not moving.size:
        return np.inf, -1
    steps = dv[moving]
    with np.errstate(over="ignore"):
        lengths = (np.where(steps > 0, box.hi[moving], box.lo[moving]) - v[moving]) / steps
    shortest = lengths.min()
    # Of several that stop it together, the fastest leaves the best-conditioned face behind.
    first = np.argmax(np.abs(steps) * (lengths <= shortest * (1 + 4 * EPS)))
    return float(shortest), int(moving[first])


def _advance(box: Box, v: Floats, dv: Floats, length: float, blocker: int) -> Floats:
    moved = box.clip(v + length * dv)
    moved[blocker] = box.hi[blocker] if dv[blocker] > 0 else box.lo[blocker]
    return moved
