"""The rows in feature space: all that a solver may know of the kernel."""

from abc import ABC, abstractmethod

from svmqp.core.arrays import Floats, Ints, Matrix, norm
from svmqp.core.evaluation import Evaluator


class Space(ABC):
    """A kernel matrix K that is never formed unless it is small.

    Where Σu = 0, the origin of feature space is free to move, and a space may move it to avoid
    cancellation. Then its K differs from the kernel's, and its evaluator undoes the move.
    A space with explicit features carries w as an unknown of its own; elsewhere w is None.
    """

    #: Kᵢᵢ.
    diagonal: Floats
    #: |Kᵢⱼ| ≤ reachᵢ · reachⱼ.
    reach: Floats
    #: Of a problem's whole space: the way to sum f in these coordinates without its help.
    evaluator: Evaluator

    @property
    def duplicates(self) -> Ints | None:
        """For each row, the first that equals it; or None if there is nothing worth merging."""
        return None

    @property
    def rank(self) -> int:
        """An upper bound on the rank of K."""
        return self.n

    @property
    def n(self) -> int:
        return len(self.diagonal)

    @abstractmethod
    def block(self, rows: Ints, cols: Ints) -> Floats:
        """K[rows][:, cols], as a new array."""

    @abstractmethod
    def dot(self, u: Floats, rows: Ints | None = None) -> Floats:
        """K[rows] @ u."""

    @abstractmethod
    def restrict(self, rows: Ints) -> Space:
        """The space of these rows alone, made for many products."""

    @abstractmethod
    def coordinates(self, rows: Ints) -> Matrix:
        """A matrix whose rows have the same linear dependences as these rows have here."""

    def combine(self, u: Floats) -> Floats | None:
        """w = Σ uᵢφ(xᵢ), if features are explicit."""
        return None

    def values(self, u: Floats, w: Floats | None) -> Floats:
        """f − b on every row."""
        return self.dot(u)

    def terms(self, u: Floats, w: Floats | None) -> Floats:
        """The size of the terms summed in :meth:`values`. Rounding errs by about EPS times it."""
        return self.reach * norm(self.reach * u)
