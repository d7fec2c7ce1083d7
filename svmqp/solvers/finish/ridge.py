"""Solve a face of a squared loss in d + 1 unknowns, however many variables are free."""

import numpy as np

from svmqp.core.arrays import Floats, largest
from svmqp.kernels.features import Features
from svmqp.solvers.finish.face import Face, relative_residual
from svmqp.solvers.normal_equations import NormalEquations

REFINEMENTS = 12


class RidgeFace(Face):
    """D > 0 makes every set of variables independent, and the face a ridge regression."""

    def factor(self) -> None:
        assert isinstance(self.block.space, Features)
        self.features = self.block.space
        theta = np.zeros(len(self.box))
        theta[self.basic] = 1 / self.box.D[self.basic]
        self.system = NormalEquations(self.features.X, theta, self.box.spans)

    def newton(self, v: Floats) -> Floats:
        assert self.block.held is not None
        X, point, w = self.features.X, v, np.zeros(self.features.d)
        for _ in range(REFINEMENTS):
            total = self.features.add_rows(self.block.held.copy(), point)
            r = relative_residual(self.box, point, X @ w, self.references)[0]
            dv, dw, _ = self.system.solve(r, (total[0] - w) + total[1], self.block.missing(point))
            point, w = point + dv, w + dw
            self.drift = largest(X @ dw) / max(largest(X @ w), self.block.unit)
            if self.drift <= 1e-13:
                break
        self.w = w
        return point - v

    def state(self, v: Floats) -> tuple[Floats, Floats]:
        return self.features.values(v, self.w), self.features.terms(v, self.w)
