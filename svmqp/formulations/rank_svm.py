"""Ranking: a margin between the two rows of each ordered pair."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import checks
from svmqp.core.arrays import Floats, Ints, freeze
from svmqp.core.errors import InputError, TooLargeError
from svmqp.declared import Program, minimize
from svmqp.formulations.general import CONSTRAINT_BYTES, GeneralProblem
from svmqp.kernels.functions import Kernel, Linear
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function, Variable

#: The most pairs. Each is a constraint.
MAX_PAIRS = 2_000_000


@dataclass(frozen=True, eq=False, repr=False)
class RankSVM(GeneralProblem):
    r"""The flattest score that puts each better row above each worse one of its group.

    .. math:: \min \tfrac12\|w\|^2 + C \sum_{y_i > y_j} \xi_{ij} \quad\text{s.t.}\quad
              f(x_i) - f(x_j) \ge 1 - \xi_{ij},\quad \xi_{ij} \ge 0

    There may be up to 2,000,000 pairs. An intercept would cancel, so there is none.

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    y : array-like, shape (n,)
        Numbers, of which only the order counts. Equal ones make no pair.
    C : float
        The price of each pair's slack.
    kernel : kernel or callable
        Such as :class:`svmqp.RBF`, or a function from two sets of rows to their Gram block.
    groups : array-like, shape (n,), optional
        Any labels, such as queries. Only rows with the same label are compared.

    Examples
    --------
    >>> import svmqp
    >>> solution = svmqp.RankSVM([[0], [2], [9], [11]], [1, 2, 0, 1], groups=list("aabb")).solve()
    >>> solution.problem.pairs.tolist(), solution.w.round(9)
    ([[1, 0], [3, 2]], array([0.5]))
    """

    X: Any
    y: Any
    _: KW_ONLY
    C: float = 1.0
    kernel: Kernel = Linear()
    groups: Any = None

    intercept = "none"
    target_kind = "numbers"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.groups is not None:
            self._set(groups=checks.categories(self.groups, "groups", self.n)[0])
        self._set(y=checks.vector(self.y, "y", self.n), C=checks.number(self.C, "C", above=0))
        if not len(self.pairs):
            message = "No two rows of one group differ in y, so there is no pair."
            raise InputError(message, argument="y")

    @cached_property
    def pairs(self) -> Ints:
        """The better and the worse row of each pair, in the order of ``alpha``."""
        groups = np.zeros(self.n) if self.groups is None else self.groups
        return np.asarray(freeze(_pairs(self.y, np.unique(groups, return_inverse=True)[1])))

    @property
    def movable(self) -> bool:
        return True

    def program(self) -> Program:
        better, worse = self.pairs.T
        w, xi = Function("w", self.kernel), Variable("xi", len(better), nonneg=True)
        f, C = w(self.moved), Constant("C", self.C)
        return minimize(sum_squares(w) / 2 + C * xi.sum(), alpha=f[better] - f[worse] >= 1 - xi)

    def label(self, f: Floats) -> NDArray[Any]:
        return f


def _pairs(y: Floats, group: Ints) -> Ints:
    """Counted before they are made, in the order of the better row."""
    keys = group * len(y) + np.unique(y, return_inverse=True)[1]
    order = np.argsort(keys, kind="stable")
    first, end = (np.searchsorted(keys[order], key) for key in (group * len(y), keys))
    counts = end - first  # of the worse rows, which sort from ``first`` up to ``end``
    if (size := int(counts.sum())) > MAX_PAIRS:
        route = "Give smaller groups, or fewer rows"
        message = f"These rows make {size:,} pairs; the limit is {MAX_PAIRS:,}. {route}."
        raise TooLargeError(message, needed=CONSTRAINT_BYTES * size, route=route)
    places = np.arange(size) + np.repeat(end - np.cumsum(counts), counts)
    return np.column_stack([np.repeat(np.arange(len(y)), counts), order[places]])
