"""Solve a face with too many free variables to factorise, by conjugate gradients."""

import numpy as np

from svmqp.core.arrays import Floats, largest
from svmqp.core.monitor import checkpoint
from svmqp.kernels.features import Features
from svmqp.solvers.finish.face import Face
from svmqp.solvers.normal_equations import NormalEquations
from svmqp.solvers.spaces.low_rank import nystrom

#: The rank of the preconditioner for a kernel. Explicit features are cheap enough without one.
RANK = 400
#: The preconditioner's diagonal is kept above this share of K's, to keep it regular.
LEAST_DIAGONAL = 1e-8
#: The residual, as a share of the decision values, beyond which more steps gain nothing of use.
SOLVED = 1e-12
#: The fall in the residual after which a face can be seen to be wrong.
PLAIN = 0.03
MAX_STEPS = 5000
#: Steps without a new lowest residual after which the system counts as inconsistent.
PATIENCE = 100


class IterativeFace(Face):
    """The preconditioner solves the same face for K ≈ ZZᵀ + diagonal, equalities included."""

    def factor(self) -> None:
        self.free = np.sort(self.basic)
        self.prepare()

    def prepare(self) -> None:
        """Set up the preconditioner."""
        space, part = self.block.space, self.box.restrict(self.free, self.block.start)
        Z, missed = np.zeros((space.n, 0)), space.diagonal
        if not isinstance(space, Features):
            Z, missed = nystrom(space, RANK, affine=bool(len(self.references)))
        diagonal = missed[self.free] + part.D + LEAST_DIAGONAL * largest(space.reach) ** 2
        self.system = NormalEquations(Z[self.free], 1 / diagonal, part.spans)

    def precondition(self, r: Floats) -> tuple[Floats, Floats]:
        """A step in the free variables that keeps the equalities, and the intercepts in r."""
        no_w, no_sums = np.zeros(self.system.X.shape[1]), np.zeros(len(self.references))
        step, _, db = self.system.solve(r, no_w, no_sums)
        return step, db

    def is_hopeless(self, taken: int, idle: int, reached: float, goal: float) -> bool:
        """``reached`` and ``goal`` are shares of the first residual."""
        return idle > PATIENCE

    def newton(self, v: Floats) -> Floats:
        """The steps stop early once it is plain that this is the wrong face."""
        box, free = self.box, self.free
        dv = self.expand(np.zeros(len(self.members)), self.block.missing(v))
        r, noise = self.residual(v + dv)
        goal, first = max(noise[free].min(), SOLVED * self.block.unit), largest(r[free])
        direction, energy, best, lowest, idle = np.zeros(len(box)), 1.0, dv, np.inf, 0
        for taken in range(MAX_STEPS):
            step, db = self.precondition(r[free])
            r = r - box.spread(db)
            size = largest(r[free])
            checkpoint("solving for the free multipliers", size)
            best, lowest, idle = (dv, size, 0) if size < lowest else (best, lowest, idle + 1)
            if size <= goal or self.is_hopeless(taken, idle, lowest / first, goal / first):
                break
            if not idle and size < PLAIN * first and self._is_wrong(v + dv, r, size):
                self.interrupted = True
                break
            previous, energy = energy, float(r[free] @ step)
            direction *= energy / previous
            direction[free] += step
            # A preconditioner keeps the equalities only to its own rounding, which would add up.
            direction[self.references] -= box.sums(direction)
            response = self.block.space.dot(direction) + box.D * direction
            if (curvature := float(direction @ response)) <= 0:
                break
            dv, r = dv + (energy / curvature) * direction, r - (energy / curvature) * response
        self.drift = lowest / self.block.unit
        return best

    def _is_wrong(self, v: Floats, r: Floats, error: float) -> bool:
        """Whether a variable is misplaced by much more than the remaining steps will move it."""
        clipped = self.box.clip(v)
        overshoot = largest((v - clipped) * self.block.space.reach**2)
        return max(overshoot, self.box.violation(clipped, r).max()) > error / PLAIN
