"""The soft-margin classifier, stated in w and b."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from svmqp.formulations.soft_margin import SoftMargin


@dataclass(frozen=True, eq=False, repr=False)
class PenalizedPrimal(SoftMargin):
    r"""The linear classifier that trades the margin's width against the price of slack.

    .. math:: \min \tfrac12\|w\|^2 + C \sum \xi_i \quad\text{s.t.}\quad
              y_i(w \cdot x_i + b) \ge 1 - \xi_i,\quad \xi_i \ge 0

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    y : array-like, shape (n,)
        Any two labels. The one that sorts last is +1.
    C : float
        The price of slack. A larger C narrows the margin.
    sample_weight : array-like, shape (n,), optional
        A weight of 2 equals the row twice. A weight of 0 leaves it in place with α = 0.
    loss : {"plain", "squared"}
        Whether slack costs C·ξ or C·ξ².
    intercept : {"free", "none", "penalised"}
        A penalised b adds ½(b / intercept_scaling)² to the objective, as in LIBLINEAR.
    intercept_scaling : float

    Examples
    --------
    >>> solution = PenalizedPrimal([[0], [1], [4], [7]], [-1, -1, 1, 1], C=0.01).solve()
    >>> solution.w, [round(b, 9) for b in solution.b_interval]
    (array([0.1]), [-1.0, 0.3])
    """

    X: Any
    y: Any
    _: KW_ONLY
    C: float = 1.0
    sample_weight: Any = None
    loss: str = "plain"
    intercept: str = "free"
    intercept_scaling: float = 1.0
