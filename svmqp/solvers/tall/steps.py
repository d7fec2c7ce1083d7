"""One Newton step, within the signs of the unknowns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.core.arrays import Bools, Floats, Sparse
from svmqp.core.monitor import checkpoint
from svmqp.solvers.normal_equations import cholesky_solve, damped_cholesky
from svmqp.solvers.tall.design import Design

#: Steps of conjugate gradients in one solve, and solves in one Newton step.
MAX_ITERATIONS, MAX_SOLVES = 500, 8
#: The lengths that a projected search tries, before it settles for the first bound.
LENGTHS = 4.0 ** -np.arange(20)


@dataclass(frozen=True, eq=False)
class Hessian:
    """Bᵀ(I − TᵀT)B + diag(D)."""

    B: Design
    T: Sparse
    D: Floats
    #: Whether to form and factorise it, or else to use conjugate gradients.
    direct: bool

    @cached_property
    def matrix(self) -> Floats | None:
        if not self.direct:
            return None
        H = self.B.gram() + np.diag(self.D)
        return H - self.B.combined(self.T).gram() if self.T.shape[0] else H

    @cached_property
    def scales(self) -> Floats:
        """Jacobi's, except in w: there they would spread the many eigenvalues that equal D."""
        squares = np.append(np.zeros(sum(self.B.widths)), (self.B.E * self.B.E).sum(axis=0))
        return np.asarray(1 / np.sqrt(self.D + squares))

    def dot(self, x: Floats) -> Floats:
        if self.matrix is not None:
            return self.matrix @ x
        checkpoint()
        values = self.B.dot(x)
        return np.asarray(self.D * x + self.B.tdot(values - (self.T @ values) @ self.T))

    def solve(self, right: Floats, free: Bools, accuracy: float) -> Floats:
        """In the free unknowns, with the others 0. Conjugate gradients stop at ``accuracy``."""
        if self.matrix is None:
            from scipy.sparse.linalg import LinearOperator, cg

            scale, shape = free * self.scales, (len(free), len(free))
            scaled = LinearOperator(shape, lambda v: scale * self.dot(scale * v), dtype=float)
            x, _ = cg(scaled, scale * right, rtol=accuracy, maxiter=MAX_ITERATIONS)
            return np.asarray(scale * x)
        x = np.zeros(len(free))
        if free.any():
            x[free] = cholesky_solve(damped_cholesky(self.matrix[np.ix_(free, free)]), right[free])
        return x


def newton_step(
    H: Hessian, gradient: Floats, least: Floats, accuracy: float
) -> tuple[Floats, bool]:
    """A step d ≥ least that lowers ½dᵀHd + gradient·d, and whether it reaches the minimum.

    A solve that crosses a bound is followed by a projected search, and the unknowns that reach
    theirs then stay there (Lin and Moré, 1999).
    """
    step, free = np.zeros(len(gradient)), np.ones(len(gradient), dtype=bool)
    for _ in range(MAX_SOLVES):
        direction = H.solve(-gradient, free, accuracy)
        if not (step + direction < least).any():
            held = (gradient + H.dot(direction))[~free] if not free.all() else np.zeros(0)
            return step + direction, bool((held >= 0).all())
        falling = direction < 0
        reach = np.where(falling, (least - step) / direction, np.inf)
        for length in (*LENGTHS[LENGTHS > reach.min()], reach.min()):
            change = np.where(reach <= length, least - step, length * direction)
            if change @ (gradient + (curvature := H.dot(change)) / 2) < 0:
                break
        step = np.where(reach <= length, least, step + change)
        gradient, free = gradient + curvature, free & (reach > length)
    return step, False
