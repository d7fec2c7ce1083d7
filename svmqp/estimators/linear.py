"""The estimators that solve LIBLINEAR's problems, in which the intercept is penalised."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from svmqp.core import checks
from svmqp.core.arrays import Floats, Matrix, Sparse, dense, is_sparse
from svmqp.estimators import inputs
from svmqp.estimators.base import Machine, Training
from svmqp.estimators.multiclass import Multiclass
from svmqp.estimators.normals import Storage, dense_w_too_large
from svmqp.estimators.parts import Part, Solved
from svmqp.estimators.regressors import Regression
from svmqp.formulations.base import Problem
from svmqp.formulations.epsilon_svr import EpsilonSVR
from svmqp.formulations.general import GeneralProblem
from svmqp.formulations.joint import CrammerSinger
from svmqp.formulations.l1_primal import L1Primal
from svmqp.formulations.penalized_primal import PenalizedPrimal
from svmqp.kernels.functions import Kernel

#: Below this share of non-zeros, sparse rows of w take less memory than dense ones.
SPARSE_SHARE = 1 / 3


@dataclass(eq=False, repr=False, kw_only=True)
class LinearMachine(Machine):
    """Base of the estimators that predict from w and b alone."""

    C: float = 1.0
    fit_intercept: bool = True
    intercept_scaling: float = 1
    warm_start: bool = False
    tol: float = 1e-4
    time_limit: float | None = None
    # These tune an inexact solver, and have no effect.
    dual: bool | str = "auto"
    verbose: int = 0
    random_state: Any = None
    max_iter: int = 1000

    def _settings(self, plain_loss: str) -> dict[str, Any]:
        loss = checks.choice(self.loss, "loss", (plain_loss, f"squared_{plain_loss}"))
        fitted = inputs.switch(self.fit_intercept, "fit_intercept")
        return {
            "C": self.C,
            "loss": "plain" if loss == plain_loss else "squared",
            "intercept": "penalised" if fitted else "none",
            "intercept_scaling": self.intercept_scaling if fitted else 1.0,
        }

    @cached_property
    def coef_(self) -> Matrix:
        """w for each problem. If it is large and mostly 0, it is made dense only when asked for."""
        return sp.csc_array(self._held_coef()).toarray(order="F")

    def _storage(self, data: Training) -> Storage:
        X = data.X
        if not (is_sparse(X) and dense_w_too_large(X, self._outputs())):
            return "dense"
        used = np.count_nonzero(np.bincount(X.indices))
        return "sparse" if used < SPARSE_SHARE * X.shape[1] else "dense"

    def _publish(self, data: Training, solved: list[Solved]) -> None:
        solutions: list[Any] = self.solutions_
        self.solutions_ = [replace(kept, support=None, support_coef=None) for kept in solutions]
        for name in ("coef_", "_sparse_coef"):
            self.__dict__.pop(name, None)
        # By columns, so that a product with sparse rows needs no copy.
        if self._storage(data) == "sparse":
            self._sparse_coef: Sparse = sp.vstack([kept.scaled_w() for kept in solutions]).tocsc()
        else:
            self.coef_ = np.asfortranarray(np.vstack([kept.scale * kept.w for kept in solutions]))
        self.n_iter_ = max(part.iterations for part in solved)
        if not self.fit_intercept:
            self.intercept_ = 0.0

    def _held_coef(self) -> Matrix:
        if "coef_" in self.__dict__:
            return self.coef_
        if "solutions_" not in self.__dict__:
            raise self._not_fitted()
        return self._sparse_coef

    def _sums(self, X: Matrix) -> Floats:
        sums = X @ self._held_coef().T
        return (sums if type(sums) is np.ndarray else dense(sums)).reshape(X.shape[0], -1)


@dataclass(eq=False, repr=False)
class LinearSVC(Multiclass, LinearMachine):
    """Linear classification: :class:`svmqp.PenalizedPrimal` for each class against the rest.

    Parameters
    ----------
    penalty : {"l2", "l1"}
        "l1" gives :class:`svmqp.L1Primal`, with exact zeros in ``coef_``. It takes either loss.
    loss : {"squared_hinge", "hinge"}
    C : float
        The price of slack.
        ``inf`` gives the hard margin, under the L2 penalty and a two-class scheme.
    fit_intercept : bool
        Without one, b = 0.
    intercept_scaling : float
        b is the weight of a constant feature of this value, and is penalised like the others.
        For a free intercept, use ``SVC(kernel="linear")``, which runs on the same engine.
    multi_class : {"ovr", "ovo", "crammer_singer"}
        The last is one problem, :class:`svmqp.CrammerSinger`, whatever ``penalty`` and ``loss``
        say. For two classes, that is the hinge loss at twice the C.
    class_weight : dict or "balanced", optional
        Multiplies C by class. Against the rest, only the one class's C is multiplied, as in
        LIBLINEAR.
    tol, time_limit, warm_start, n_jobs
        As in :class:`SVC`.
    dual, verbose, random_state, max_iter
        Accepted, with no effect.

    Attributes
    ----------
    solutions_ : list of FittedSolution
        The certified optimum of each problem.
    classes_, coef_, intercept_
        As in scikit-learn.

    Examples
    --------
    >>> from svmqp.estimators import LinearSVC
    >>> LinearSVC(loss="hinge").fit([[-2], [2]], [0, 1]).coef_
    array([[0.5]])
    """

    penalty: str = "l2"
    loss: str = "squared_hinge"
    _: KW_ONLY
    multi_class: str = "ovr"
    class_weight: Any = None
    n_jobs: int | None = None

    schemes = ("ovr", "ovo", "crammer_singer")

    def sparsify(self) -> Self:
        """Store ``coef_`` as a sparse matrix, which saves memory if most of it is 0."""
        self.coef_ = inputs.sparse_output(self._held_coef())
        self.__dict__.pop("_sparse_coef", None)
        return self

    def densify(self) -> Self:
        """Store ``coef_`` as an array again."""
        self.coef_ = np.asfortranarray(dense(self._held_coef()))
        return self

    def _problem(
        self, X: Matrix, y: Any, weights: Floats | None, kernel: Kernel
    ) -> Problem | GeneralProblem:
        penalty = checks.choice(self.penalty, "penalty", ("l2", "l1"))
        settings = self._settings("hinge")
        if self._is_joint():
            del settings["loss"]
            return CrammerSinger(X, y, sample_weight=weights, **settings)
        if self.multi_class == "crammer_singer":  # in the difference of the two classes' functions
            C = 2 * checks.number(self.C, "C", above=0, infinite=True)
            penalty, settings = "l2", settings | {"C": C, "loss": "plain"}
        formulation = L1Primal if penalty == "l1" else PenalizedPrimal
        return formulation(X, y, sample_weight=weights, **settings)

    def _is_joint(self) -> bool:
        return self.multi_class == "crammer_singer" and len(self.classes_) > 2

    def _count(self) -> int:
        return 1 if self._is_joint() else super()._count()

    def _parts(self, data: Training) -> Iterator[Part]:
        if not self._is_joint():
            return super()._parts(data)
        rows = (data.y >= 0).nonzero()[0]
        y, factors = self.classes_[data.y[rows]], self.class_weight_[data.y[rows]]
        return iter([Part(self._on_rows(data, rows, y, factors), rows)])

    def _outputs(self) -> int:
        return super()._count()

    def _rest_weights(self, positive: int) -> Floats:
        return np.where(np.arange(len(self.classes_)) == positive, self.class_weight_, 1.0)


@dataclass(eq=False, repr=False, kw_only=True)
class LinearSVR(Regression, LinearMachine):
    """Linear regression with a tube: :class:`svmqp.EpsilonSVR` with a penalised intercept.

    The other parameters and the attributes are those of :class:`LinearSVC`.

    Parameters
    ----------
    epsilon : float
        The tube's half-width, in the units of y.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}

    Examples
    --------
    >>> from svmqp.estimators import LinearSVR
    >>> LinearSVR(C=10).fit([[-1], [0], [1]], [-2, 0, 2]).coef_
    array([2.])
    """

    epsilon: float = 0.0
    loss: str = "epsilon_insensitive"

    def _problem(self, X: Matrix, y: Any, weights: Floats | None, kernel: Kernel) -> Problem:
        settings = self._settings("epsilon_insensitive")
        return EpsilonSVR(X, y, epsilon=self.epsilon, sample_weight=weights, **settings)

    def _publish(self, data: Training, solved: list[Solved]) -> None:
        super()._publish(data, solved)
        self.coef_ = self.coef_[0]
