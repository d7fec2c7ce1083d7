"""What the five estimators with a kernel share: its parameters, and their support vectors."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.core import checks
from svmqp.core.arrays import Floats, Ints, Matrix, is_sparse
from svmqp.estimators.base import Machine, Training
from svmqp.estimators.expansion import kernel_sums
from svmqp.estimators.inputs import sparse_output
from svmqp.estimators.normals import Combination, Storage, dense_w_too_large
from svmqp.estimators.parts import Solved
from svmqp.kernels.functions import (
    RBF,
    Kernel,
    Linear,
    Polynomial,
    Precomputed,
    Sigmoid,
)
from svmqp.kernels.repair import repaired

KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")


@dataclass(eq=False, repr=False, kw_only=True)
class KernelMachine(Machine):
    """Base of the estimators that predict from support vectors."""

    kernel: Any = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    repair: str | None = None
    warm_start: bool = False
    tol: float = 1e-3
    time_limit: float | None = None
    # These tune an inexact solver, and have no effect.
    shrinking: bool = True
    cache_size: float = 200
    verbose: bool = False
    max_iter: int = -1

    @property
    def coef_(self) -> Matrix:
        """w for each problem. It exists for the linear kernel only."""
        if type(self.kernel_) is not Linear:
            raise AttributeError("coef_ is only available when using a linear kernel.")
        if is_sparse(self.support_vectors_):
            rows = sp.vstack([kept.scaled_w() for kept in self.solutions_])
            return _like(self.support_vectors_, rows)
        return self._stacked_normals()

    def _stacked_normals(self) -> Floats:
        solutions: list[Any] = self.solutions_
        return np.array([kept.scale * kept.w for kept in solutions])

    def _storage(self, data: Training) -> Storage:
        linear = type(data.kernel) is Linear
        return "implied" if linear and dense_w_too_large(data.X, self._count()) else "dense"

    def _kernel_for(self, X: Matrix, weights: Floats | None) -> Kernel:
        return repaired(self._named_kernel(X, weights), X, self.repair, weights)

    def _named_kernel(self, X: Matrix, weights: Floats | None) -> Kernel:
        if callable(self.kernel):
            return self.kernel  # type: ignore[no-any-return]
        name = checks.choice(self.kernel, "kernel", KERNELS)
        if name in ("linear", "precomputed"):
            return Linear() if name == "linear" else Precomputed()
        gamma = self.gamma
        if isinstance(gamma, str):
            scaled = checks.choice(gamma, "gamma", ("scale", "auto")) == "scale"
            variance = _variance(X, weights) if scaled else 1.0
            gamma = 1 / (X.shape[1] * variance) if variance else 1.0
        if name == "poly":
            return Polynomial(self.degree, gamma, self.coef0)
        return RBF(gamma) if name == "rbf" else Sigmoid(gamma, self.coef0)

    def _layout(self, data: Training) -> tuple[Ints, Floats, Ints]:
        """``support_``, ``dual_coef_`` and ``n_support_``."""
        kept: Any = self.solutions_[0]
        return kept.support, kept.support_coef[None], np.array([len(kept.support)])

    def _publish(self, data: Training, solved: list[Solved]) -> None:
        X, self.kernel_ = data.X, data.kernel
        support, self._coef, counts = self._layout(data)
        self.support_, self.n_support_ = support.astype(np.int32), counts.astype(np.int32)
        precomputed = type(self.kernel_) is Precomputed
        self.support_vectors_ = np.empty((0, 0)) if precomputed else _like(X, X[support])
        self.dual_coef_ = _like(self.support_vectors_, self._coef)
        self.shape_fit_, self.fit_status_ = X.shape, 0
        self.n_iter_: Any = solved[0].iterations
        self._normals: Floats | None = None
        if self._storage(data) == "implied":
            self._share_support_vectors()
        elif type(self.kernel_) is Linear:
            self._normals = self._stacked_normals().T.copy()  # a column for each problem

    def _share_support_vectors(self) -> None:
        """Let each solution that kept no w sum it when it is asked."""
        places = np.zeros(self.shape_fit_[0], dtype=np.intp)
        places[self.support_] = np.arange(len(self.support_))
        solutions: list[Any] = self.solutions_
        for k, kept in enumerate(solutions):
            if kept._w is None:
                w = Combination(self.support_vectors_, places[kept.support], kept.support_coef)
                solutions[k] = replace(kept, _w=w)

    def _sums(self, X: Matrix) -> Floats:
        return self._kernel_sums(X) if self._normals is None else np.asarray(X @ self._normals)

    def _kernel_sums(self, X: Matrix) -> Floats:
        return np.asarray(self._sums_between(X, [0, len(self.support_)])[0])

    def _sums_between(self, X: Matrix, ends: list[int]) -> Floats:
        """Σ u·k by run of support vectors, row of X, and row of ``dual_coef_``."""
        coef = self._coef.T
        if type(self.kernel_) is Precomputed:
            return np.array([X[:, self.support_[a:b]] @ coef[a:b] for a, b in pairwise(ends)])
        vectors = self.support_vectors_
        if sp.isspmatrix(vectors):
            vectors = sp.csr_array(vectors)
        return kernel_sums(self.kernel_, X, vectors, coef, ends)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "solutions_" in state and "_normals" not in state:  # as release 0.1.0 saved it
            self._normals = self._stacked_normals().T if type(self.kernel_) is Linear else None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        named = isinstance(self.kernel, str) and self.kernel == "precomputed"
        tags.input_tags.pairwise = named or type(self.kernel) is Precomputed
        return tags


def _variance(X: Matrix, weights: Floats | None) -> float:
    """The variance of all entries, with each row counted as often as its weight says."""
    n, d = X.shape
    shares = np.full(n, 1 / (n * d)) if weights is None else weights / (weights.sum() * d)
    if not is_sparse(X):
        gaps = X - X[shares.argmax(), 0]  # constant data then gives exactly 0
        gaps -= (shares @ gaps).sum()
        return float(shares @ np.einsum("ij,ij->i", gaps, gaps))
    stored = np.diff(X.indptr)
    values = np.append(X.data, 0.0)
    shares = np.append(shares.repeat(stored), shares @ (d - stored))
    gaps = values - values[shares.argmax()]
    return float(shares @ (gaps - shares @ gaps) ** 2)


def _like(X: Matrix, values: Matrix) -> Matrix:
    """Fitted arrays are sparse if X was."""
    return sparse_output(values) if is_sparse(X) else values
