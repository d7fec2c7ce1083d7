"""Several classes in one problem: a function for each class, and a margin against each rival."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import checks
from svmqp.core.arrays import Floats, Ints, freeze
from svmqp.core.errors import InputError, TooLargeError
from svmqp.declared import Program, minimize
from svmqp.formulations.classifier import require_weight
from svmqp.formulations.general import CONSTRAINT_BYTES, GeneralProblem
from svmqp.formulations.options import intercept_term, total
from svmqp.kernels.functions import Kernel, Linear
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function, Variable

#: The most rows × rival classes. Each is a constraint.
MAX_MARGINS = 5_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Joint(GeneralProblem):
    """Base of the two joint problems.

    Attributes
    ----------
    y : ndarray
        The caller's labels.
    """

    X: Any
    y: Any
    _: KW_ONLY
    C: float = 1.0
    kernel: Kernel = Linear()
    sample_weight: Any = None
    intercept: str = "none"
    intercept_scaling: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        y, classes = checks.categories(self.y, "y", self.n)
        if len(classes) < 2:
            message = f"y must have at least two classes, but it has one class: {y.tolist()[0]!r}."
            raise InputError(message, argument="y", value=classes)
        if (margins := self.n * (len(classes) - 1)) > MAX_MARGINS:
            route = "Use svmqp.estimators.SVC for many classes, or EpsilonSVR for a numeric target"
            raise TooLargeError(
                f"{self.n:,} rows in {len(classes):,} classes make {margins:,} constraints; the "
                f"limit is {MAX_MARGINS:,}. {route}.",
                needed=CONSTRAINT_BYTES * margins,
                route=route,
            )
        self._set(y=y, C=checks.number(self.C, "C", above=0))
        require_weight(classes, np.bincount(self.codes, self.weights))

    @cached_property
    def classes(self) -> NDArray[Any]:
        """The labels in sorted order, which is that of the columns of w, b and f."""
        return np.asarray(freeze(np.unique(self.y)))

    @cached_property
    def codes(self) -> Ints:
        """Each row's place in ``classes``."""
        return np.asarray(freeze(np.searchsorted(self.classes, self.y)))

    @property
    def rivals(self) -> Ints:
        """For each row, the places of the other classes. ``alpha`` has this shape."""
        places = np.arange(len(self.classes) - 1)
        return np.asarray(places + (places >= self.codes[:, None]))

    def _leads(self) -> tuple[Any, Any]:
        """By how much each row's own class leads each rival, and the penalty on w and b."""
        k, row = len(self.classes), np.arange(self.n)[:, None]
        w = Function("w", self.kernel, outputs=k)
        b, penalty = intercept_term(self.intercept, self.intercept_scaling, k)
        f = w(self.moved) + b
        return f[row, self.codes[:, None]] - f[row, self.rivals], sum_squares(w) / 2 + penalty

    def label(self, f: Floats) -> NDArray[Any]:
        return np.asarray(self.classes[f.argmax(axis=1)])

    def answer_shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: (*x, len(self.classes)) for name, x in super().answer_shapes().items()}

    def multipliers(self, dual_coef: Floats) -> Floats:
        return -np.take_along_axis(dual_coef, self.rivals, axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class CrammerSinger(Joint):
    r"""Several classes at once, where a row pays for its worst rival.

    .. math:: \min \tfrac12 \sum_k \|w_k\|^2 + C \sum \xi_i \quad\text{s.t.}\quad
              f_{y_i}(x_i) - f_k(x_i) \ge 1 - \xi_i \ \ (k \ne y_i),\quad \xi_i \ge 0

    A row is given the class with the highest f. This is LIBLINEAR's ``-s 4``.

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    y : array-like, shape (n,)
        Two or more labels.
    C : float
        The price of slack.
    kernel : kernel or callable
        Such as :class:`svmqp.RBF`, or a function from two sets of rows to their Gram block.
    sample_weight : array-like, shape (n,), optional
        A weight of 2 equals the row twice. Every class needs some weight.
    intercept : {"none", "free", "penalised"}
        Crammer and Singer have none. A penalised one adds ½‖b / intercept_scaling‖².
    intercept_scaling : float
        The constant feature whose weight stands for a penalised b.

    Examples
    --------
    >>> import svmqp
    >>> problem = svmqp.CrammerSinger([[1, 0], [0, 1], [-1, -1]], ["a", "b", "c"])
    >>> problem.solve().predict([[3, 1], [-2, -1]]).tolist()
    ['a', 'c']
    """

    def program(self) -> Program:
        (lead, penalty), xi = self._leads(), Variable("xi", self.n, nonneg=True)
        loss = total(xi, self.sample_weight)
        return minimize(penalty + Constant("C", self.C) * loss, alpha=lead >= 1 - xi[:, None])


@dataclass(frozen=True, eq=False, repr=False)
class WestonWatkins(Joint):
    r"""Several classes at once, where a row pays for every rival that it does not lead by 1.

    .. math:: \min \tfrac12 \sum_k \|w_k\|^2 + C \sum_i \sum_{k \ne y_i} \xi_{ik}
              \quad\text{s.t.}\quad
              f_{y_i}(x_i) - f_k(x_i) \ge 1 - \xi_{ik},\quad \xi_{ik} \ge 0

    The parameters are those of :class:`CrammerSinger`, but the intercept is free by default. One
    number may then be added to all of b.

    Examples
    --------
    >>> import svmqp
    >>> problem = svmqp.WestonWatkins([[0], [2], [4]], ["a", "b", "c"], C=10)
    >>> problem.solve().predict([[0.9], [1.1], [3.1]]).tolist()
    ['a', 'b', 'c']
    """

    _: KW_ONLY
    intercept: str = "free"

    def program(self) -> Program:
        lead, penalty = self._leads()
        xi = Variable("xi", lead.shape, nonneg=True)
        loss = total(xi, None if self.sample_weight is None else self.sample_weight[:, None])
        return minimize(penalty + Constant("C", self.C) * loss, alpha=lead >= 1 - xi)
