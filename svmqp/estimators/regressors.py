"""The regressors with a kernel."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import RegressorMixin

from svmqp.core.arrays import Floats, Matrix
from svmqp.estimators.base import Machine
from svmqp.estimators.kernel_machine import KernelMachine
from svmqp.formulations.base import Problem
from svmqp.formulations.epsilon_svr import EpsilonSVR
from svmqp.formulations.nu_regression import NuRegression
from svmqp.kernels.functions import Kernel


class Regression(RegressorMixin, Machine):  # type: ignore[misc]
    """Base of the regressors."""

    def predict(self, X: Any) -> Floats:
        """f on new rows."""
        f: Floats = self._values(X)
        return f[:, 0]


@dataclass(eq=False, repr=False, kw_only=True)
class SVR(Regression, KernelMachine):
    """Support vector regression: :class:`svmqp.EpsilonSVR`.

    Parameters
    ----------
    C : float
        The price of slack.
    epsilon : float
        The tube's half-width, in the units of y.
    kernel, degree, gamma, coef0, repair, tol, time_limit, warm_start
        As in :class:`SVC`, and so are the attributes.
    shrinking, cache_size, verbose, max_iter
        Accepted, with no effect.

    Examples
    --------
    >>> from svmqp.estimators import SVR
    >>> SVR(kernel="linear", C=10, epsilon=0.5).fit([[0], [1], [2]], [0, 1, 2]).predict([[4]])
    array([2.5])
    """

    C: float = 1.0
    epsilon: float = 0.1

    def _problem(self, X: Matrix, y: Any, weights: Floats | None, kernel: Kernel) -> Problem:
        return EpsilonSVR(
            X, y, C=self.C, epsilon=self.epsilon, kernel=kernel, sample_weight=weights
        )


@dataclass(eq=False, repr=False, kw_only=True)
class NuSVR(Regression, KernelMachine):
    """Regression that finds its own tube: :class:`svmqp.NuRegression`.

    The other parameters and the attributes are those of :class:`SVR`.

    Parameters
    ----------
    nu : float
        At most this share of rows is outside the tube.

    Examples
    --------
    >>> from svmqp.estimators import NuSVR
    >>> NuSVR(kernel="linear", nu=0.2).fit([[0], [1], [2]], [0, 1, 0]).predict([[1]])
    array([0.5])
    """

    C: float = 1.0
    nu: float = 0.5

    def _problem(self, X: Matrix, y: Any, weights: Floats | None, kernel: Kernel) -> Problem:
        return NuRegression(X, y, C=self.C, nu=self.nu, kernel=kernel, sample_weight=weights)
