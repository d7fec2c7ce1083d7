"""Outlier detection."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import OutlierMixin

from svmqp.core.arrays import Floats, Ints, Matrix
from svmqp.estimators.base import Training
from svmqp.estimators.kernel_machine import KernelMachine
from svmqp.estimators.parts import Solved
from svmqp.formulations.base import Problem
from svmqp.formulations.one_class import OneClass
from svmqp.kernels.functions import Kernel


@dataclass(eq=False, repr=False, kw_only=True)
class OneClassSVM(OutlierMixin, KernelMachine):  # type: ignore[misc]
    """The one-class machine: :class:`svmqp.OneClass`.

    Parameters
    ----------
    nu : float
        At most this share of the training rows are outliers.
    kernel, degree, gamma, coef0, repair, tol, time_limit, warm_start
        As in :class:`SVC`, and so are the attributes. ``offset_`` is ρ.
    shrinking, cache_size, verbose, max_iter
        Accepted, with no effect.

    Examples
    --------
    >>> from svmqp.estimators import OneClassSVM
    >>> OneClassSVM(gamma=1.0).fit([[0.0], [0.1], [0.2], [0.3]]).predict([[0.15], [3.0]])
    array([ 1, -1])
    """

    nu: float = 0.5

    def decision_function(self, X: Any) -> Floats:
        """f, which is negative for outliers.

        Free support vectors lie exactly on the boundary. So that rounding does not decide their
        side, a value within the certificate's tolerance of 0 is returned as 0.
        """
        f = self._values(X)[:, 0]
        return np.where(np.abs(f) <= self._tie, 0.0, f)

    def score_samples(self, X: Any) -> Floats:
        """f + ρ, the weighted similarity to the support vectors."""
        return np.asarray(self.decision_function(X) + self.offset_)

    def predict(self, X: Any) -> Ints:
        """−1 for outliers, and +1 for rows inside or on the boundary."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _target(self, y: Any, n: int, weights: Floats | None) -> None:
        return None

    def _problem(self, X: Matrix, y: Any, weights: Floats | None, kernel: Kernel) -> Problem:
        return OneClass(X, nu=self.nu, kernel=kernel, sample_weight=weights)

    def _publish(self, data: Training, solved: list[Solved]) -> None:
        super()._publish(data, solved)
        self.offset_, self._tie = -self.intercept_, solved[0].tie
        if solved[0].caution:
            warnings.warn(solved[0].caution, stacklevel=4)  # the caller of fit
