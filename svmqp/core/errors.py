"""The errors that svmqp raises. Each carries its evidence as attributes."""

from typing import Any

from svmqp.core.arrays import Floats
from svmqp.core.printing import printable


class SVMQPError(Exception):
    """Base of every svmqp error."""

    def __init__(self, message: str, **evidence: Any) -> None:
        super().__init__(message)
        self.__dict__.update(evidence)

    @printable
    def __str__(self) -> str:
        return super().__str__()

    @printable
    def __repr__(self) -> str:
        return super().__repr__()


class InputError(SVMQPError, ValueError):
    """An argument cannot be used.

    Attributes
    ----------
    argument : str or None
        The argument's name.
    row : int or None
        The row where the fault lies, counting from 0.
    column : int or None
        Its column, counting from 0.
    value : object
        The offending value.
    """

    argument: str | None = None
    row: int | None = None
    column: int | None = None
    value: Any = None


class NotSeparableError(SVMQPError):
    """No hyperplane separates the classes, so there is no hard margin.

    Attributes
    ----------
    weights : ndarray
        One weight per row, summing to 1 in each class, under which the two classes have the
        same mean in feature space: a point where their convex hulls meet. Without a free
        intercept they sum to 2 over both classes, and the signed mean is the origin.
    margin_bound : float
        Half the distance between those means. No hyperplane has a wider margin.
    """

    weights: Floats
    margin_bound: float


class BudgetError(SVMQPError):
    """The slack budget leaves no widest margin.

    Attributes
    ----------
    usable : tuple of float, or None
        (least, limit): a budget B works if least ≤ B < limit. None if no budget works.
    """

    usable: tuple[float, float] | None


class InfeasibleError(SVMQPError):
    """No point meets all the constraints.

    Attributes
    ----------
    weights : dict of str to ndarray
        For each constraint involved, a weight per row, not negative on an inequality. Under them
        the rows, each written as ``room >= 0``, add up to one that no allowed point meets.
    """

    weights: dict[str, Floats]


class UnboundedError(SVMQPError):
    """The objective falls without end.

    Attributes
    ----------
    direction : dict of str to ndarray
        For each unknown involved, a change that keeps every feasible point feasible and lowers
        the objective by 1.
    """

    direction: dict[str, Floats]


class IndefiniteKernelError(SVMQPError):
    """The kernel matrix is not positive semidefinite, so the dual is not convex.

    Attributes
    ----------
    direction : ndarray
        A unit vector u with uᵀKu < 0. It sums to 0 if the problem has that equality.
    curvature : float
        uᵀKu.
    """

    direction: Floats
    curvature: float


class TooLargeError(SVMQPError):
    """The job is past a stated size limit. Raised before allocating.

    Attributes
    ----------
    needed : int or None
        The memory that it would take, in bytes.
    route : str or None
        A way that fits.
    """

    needed: int | None = None
    route: str | None = None


class NotCertifiedError(SVMQPError):
    """No answer could be certified as the optimum.

    Attributes
    ----------
    cause : str
        What went wrong.
    remedy : str
        What to try.
    bounds : tuple of float
        The best (dual, primal) objective values reached; infinite where there is none.
    """

    cause: str
    remedy: str
    bounds: tuple[float, float] = (-float("inf"), float("inf"))

    @classmethod
    def because(
        cls, cause: str, remedy: str, tol: float | None = None, **evidence: Any
    ) -> NotCertifiedError:
        """``tol`` is a looser tolerance at which there is an answer."""
        message = f"No certified optimum: {cause}. {remedy}."
        if tol is not None:
            message += f" With tol={tol:g}, this answer is accepted."
        return cls(message, cause=cause, remedy=remedy, **evidence)
