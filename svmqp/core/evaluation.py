"""An answer's decision values, summed from the data alone: all that the certificate knows of K."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from svmqp.core.arrays import Floats, Matrix

#: x ↦ f(x) − b for new rows. It pickles, and holds no more of the training data than it needs.
type Expansion = Callable[[Matrix], Floats]
#: How the kernel is known to make the problem convex.
type Convexity = Literal["by construction", "tested", "sampled"]


@dataclass(frozen=True, eq=False)
class Normals:
    """Where features are explicit, w is an unknown of its own beside ŵ = Σ uᵢφ(xᵢ)."""

    given: Floats
    implied: Floats
    #: The size of the terms summed in each entry of ŵ.
    terms: Floats


@dataclass(frozen=True, eq=False)
class Evaluation:
    """f − b for one answer."""

    function: Expansion
    #: Its value on each training row.
    values: Floats
    #: The size of the terms summed in each value. Rounding errs by about EPS times it.
    terms: Floats
    #: What to add to the answer's b to get the b of the problem as stated.
    intercept: float = 0.0
    normals: Normals | None = None
    #: w in the caller's columns, if the kernel is linear.
    w: Floats | None = None


class Evaluator(ABC):
    """Sums f from the problem's own read-only rows. It keeps nothing between two calls."""

    convexity: Convexity = "by construction"
    #: What was added to the diagonal of a rounded Gram matrix to make it convex.
    kernel_shift = 0.0

    @abstractmethod
    def __call__(self, u: Floats, w: Floats | None) -> Evaluation:
        """f − b for the coefficients u, or for w where there is one."""

    @abstractmethod
    def diagonal(self) -> Floats:
        """The size of k(x, x) on each row."""

    def require_convex(self, u: Floats, unit: float) -> None:  # noqa: B027
        """Raise if the kernel is too far from convex for an answer with these coefficients."""
