"""What the regression formulations share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import checks
from svmqp.core.arrays import Floats, Matrix, column_offsets, median, typical
from svmqp.core.point import Claim, Point
from svmqp.core.qp import Rows, identity
from svmqp.formulations import blocks
from svmqp.formulations.base import Problem


class Regressor(Problem):
    """Base of the formulations with a tube: y − f ≤ ε + ξ above it, and f − y ≤ ε + ξ* below."""

    y: Floats
    C: float

    def __post_init__(self) -> None:
        super().__post_init__()
        y = checks.vector(self.y, "y", self.n)
        self._set(
            y=y,
            C=checks.number(self.C, "C", above=0),
            sides=np.repeat([[1.0], [-1.0]], self.n, axis=1),
            offset=float(column_offsets(y[self.weights > 0, None])[0]) if self.movable else 0.0,
        )

    def cost(self, level: float = 0.0) -> Floats:
        return self.C * self.weights

    def label(self, f: Floats) -> NDArray[Any]:
        return f

    def spread(self, reach: float) -> float:
        """The targets' median distance from their centre, which no outlier can stretch.

        Where most are equal, all the others may be wild. Their typical distance then counts only
        as far as the tube and the function ``reach``.
        """
        seen = self.y[self.weights > 0]
        centre = median(seen) if self.movable else 0.0
        distances = np.abs(seen - centre)
        if 2 * np.count_nonzero(distances) > len(distances):
            return median(distances)
        return min(typical(distances) or abs(centre) or 1.0, reach or np.inf)

    def tube_claim(self, point: Point, f: Floats, epsilon: float, reach: float) -> Claim:
        """The claim for a tube of half-width ε, with only Σ yᵢuᵢ as its dual terms."""
        y, u = self.y - self.offset, point.alpha[0] - point.alpha[1]
        return Claim(
            shortfall=self.sides * (y - f) - epsilon,
            cost=self.cost(),
            unit=self.spread(reach),
            dual_terms=float(y @ u),
            squared=self.loss == "squared",
            balances={"balance": float(u.sum())} if self.intercept == "free" else {},
        )

    def tube(self, epsilon: float, /, **shared: Matrix) -> dict[str, Rows]:
        """The rows −f − ξ ≤ ε − y and f − ξ* ≤ ε + y, each with the ``shared`` terms added."""
        X, ones, slack = self.X, blocks.column(np.ones(self.n)), -identity(self.n)
        return {
            "above": ({"w": -X, "b": -ones, "xi": slack, **shared}, epsilon - self.y),
            "below": ({"w": X, "b": ones, "xi_star": slack, **shared}, epsilon + self.y),
        }

    def paired_gram(self) -> dict[tuple[str, str], Matrix]:
        """½(α − α*)ᵀK(α − α*), as blocks."""
        K = blocks.gram(self)[0]
        same = K + blocks.softening(self)
        return {
            ("alpha", "alpha"): same,
            ("alpha", "alpha_star"): -K,
            ("alpha_star", "alpha"): -K,
            ("alpha_star", "alpha_star"): same,
        }

    def dual_bounds(self) -> dict[str, Rows]:
        """0 ≤ α, α* ≤ C."""
        caps = blocks.caps(self)
        return {**blocks.bounded("alpha", caps), **blocks.bounded("alpha_star", caps)}

    def dual_balance(self) -> dict[str, Rows]:
        """Σ(α − α*) = 0."""
        return blocks.balance(self, {"alpha": self.sides[0], "alpha_star": self.sides[1]})
