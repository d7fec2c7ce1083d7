"""The soft-margin classifier, stated in its multipliers."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from svmqp.formulations.penalized_primal import SoftMargin
from svmqp.formulations.statement import settings
from svmqp.kernels.functions import Kernel, Linear
from svmqp.program.derivation import Derivation, dual_statement


@dataclass(frozen=True, eq=False, repr=False)
class KernelDual(SoftMargin):
    r"""The dual of the soft margin, which needs the rows only through a kernel.

    .. math:: \max \sum \alpha_i - \tfrac12 \sum_{ij} \alpha_i \alpha_j y_i y_j k(x_i, x_j)
              \quad\text{s.t.}\quad 0 \le \alpha_i \le C,\quad \sum y_i \alpha_i = 0

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    y : array-like, shape (n,)
        Any two labels. The one that sorts last is +1.
    C : float
        The price of slack. ``inf`` gives the hard margin.
    kernel : kernel or callable
        Such as :class:`svmqp.RBF`, or a function from two sets of rows to their Gram block.
    sample_weight : array-like, shape (n,), optional
        A weight of 2 equals the row twice. A weight of 0 leaves it in place with α = 0.
    loss : {"plain", "squared"}
        Whether slack costs C·ξ or C·ξ².
    intercept : {"free", "none", "penalised"}
        A penalised b adds ½(b / intercept_scaling)² to the objective, as in LIBLINEAR.
    intercept_scaling : float
        The constant feature whose weight stands for a penalised b.

    Examples
    --------
    >>> X, y = [[1, 1], [-1, -1], [1, -1], [-1, 1]], [0, 0, 1, 1]
    >>> svmqp.KernelDual(X, y, kernel=svmqp.Polynomial(2)).solve().alpha
    array([0.125, 0.125, 0.125, 0.125])
    """

    X: Any
    y: Any
    _: KW_ONLY
    C: float = 1.0
    kernel: Kernel = Linear()
    sample_weight: Any = None
    loss: str = "plain"
    intercept: str = "free"
    intercept_scaling: float = 1.0

    default_form: ClassVar[str] = "dual"

    def statement(self) -> Derivation:
        program = self.program()
        return dual_statement(program.form, program.written, settings(self))
