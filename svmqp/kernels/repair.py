"""Replace an indefinite kernel by a positive semidefinite one that also applies to new rows."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.linalg import eigh

from svmqp.core import checks
from svmqp.core.arrays import EPS, Floats, Frozen, Matrix, dense, is_sparse, largest
from svmqp.core.errors import InputError
from svmqp.core.ownership import detached
from svmqp.kernels.consistency import require_pointwise, symmetrised
from svmqp.kernels.functions import (
    FeatureKernel,
    Kernel,
    Precomputed,
    is_built_in,
    is_positive_by_construction,
)
from svmqp.kernels.tables import rows_for, rows_like
from svmqp.kernels.tiling import checked_block

METHODS = ("clip", "flip")


@dataclass(frozen=True, eq=False)
class RepairedKernel(FeatureKernel, Frozen):
    """k̃(x, x′) = φ(x)·φ(x′), with φ(x) = Vᵀ k(X, x) / √abs(Λ) over the kept eigenpairs of K.

    Attributes
    ----------
    kernel, method
        As given to :func:`repair_kernel`.
    change : float
        ‖K̃ − K‖ / ‖K‖ on the rows X, in the Frobenius norm.
    """

    kernel: Kernel
    method: str
    change: float
    X: Matrix = field(repr=False)
    eigenvalues: Floats = field(repr=False)
    eigenvectors: Floats = field(repr=False)
    #: The rows' weights W. Then VΛVᵀ is √W K √W, and ``eigenvectors`` holds √W V.
    weights: Floats | None = field(default=None, repr=False)

    def features(self, X: Any) -> Floats:
        """φ for each row. A linear SVM on these is the SVM with this kernel."""
        rows = rows_like(self.X, X)
        known = np.array([self._places.get(key, -1) for key in _keys(rows)], dtype=np.intp)
        # For a row of the repair itself, Vᵀk = ΛVᵀe needs no kernel value.
        projections = self.eigenvectors[known] * self.eigenvalues
        if self.weights is not None:
            projections[known >= 0] /= self.weights[known[known >= 0], None]
        if (new := np.flatnonzero(known < 0)).size:
            projections[new] = _block(self.kernel, rows[new], self.X) @ self.eigenvectors
        return np.asarray(projections / np.sqrt(np.abs(self.eigenvalues)))

    @cached_property
    def _places(self) -> dict[Any, int]:
        keys = _keys(self.X)
        counted = range(len(keys)) if self.weights is None else self.weights.nonzero()[0].tolist()
        return {keys[row]: row for row in counted if keys[row] is not None}


def repair_kernel(
    kernel: Kernel, X: Any, *, method: str = "clip", sample_weight: Any = None
) -> RepairedKernel:
    """A positive semidefinite kernel that is close to ``kernel`` on the rows X.

    The Gram matrix K = VΛVᵀ of X gets new eigenvalues, and the kernel values of any other row
    with X go through the same linear map. It takes O(n³) time and O(n²) memory.

    Parameters
    ----------
    kernel : kernel or callable
        Any symmetric similarity. With ``Precomputed()``, X is K itself, and the result takes
        rows of similarities to the training rows.
    X : array-like, sparse, or a sequence of objects
        The training rows.
    method : {"clip", "flip"}
        "clip" sets negative eigenvalues to 0, which gives the nearest positive semidefinite
        matrix. "flip" changes their sign, which keeps what those directions know.
    sample_weight : array-like, shape (n,), optional
        A weight of 2 equals the row twice, and a weight of 0 equals leaving it out.

    Examples
    --------
    >>> import svmqp
    >>> X, y = [[1.0], [2.0], [3.0], [4.0]], [0, 0, 1, 1]
    >>> kernel = svmqp.repair_kernel(svmqp.Sigmoid(0.5), X, method="flip")
    >>> svmqp.KernelDual(X, y, C=100, kernel=kernel).solve().predict([[1.5], [3.5]])
    array([0, 1])
    """
    checks.choice(method, "method", METHODS)
    if not callable(kernel) or isinstance(kernel, type):
        message = f"kernel must be a callable such as svmqp.Sigmoid(0.1), not {kernel!r}."
        raise InputError(message, argument="kernel", value=kernel)
    X = checks.matrix(X) if is_built_in(kernel) else rows_for(kernel, X)
    X = detached(X) if X.ndim == 1 else X
    n = X.shape[0]
    weights = checks.weights(sample_weight, n)
    checks.fits_in_memory(n, n, "The Gram matrix to repair", "Repair on a sample of the rows")
    K = _block(kernel, X, X)
    if not is_built_in(kernel):
        require_pointwise(kernel, X, K, np.arange(n))
    root = np.ones((n, 1)) if weights is None else np.sqrt(weights)[:, None]
    values, vectors = eigh(root * symmetrised(K, "kernel") * root.T, driver="evd")
    noise = n * EPS * largest(values)  # below this, an eigenvalue's sign is rounding
    kept = (np.abs(values) if method == "flip" else values) > noise
    if not kept.any():
        message = (
            "Nothing of the kernel is left: no eigenvalue of its Gram matrix on X is positive."
        )
        raise InputError(message, argument="kernel")
    change = float(np.linalg.norm(np.abs(values) * kept - values) / np.linalg.norm(values))
    return RepairedKernel(kernel, method, change, X, values[kept], root * vectors[:, kept], weights)


def repaired(kernel: Kernel, X: Matrix, repair: Any, weights: Floats | None = None) -> Kernel:
    """What the option ``repair`` makes of a kernel. One that cannot be indefinite is kept."""
    if repair is None:
        return kernel
    method = checks.choice(repair, "repair", METHODS)
    if is_positive_by_construction(kernel):
        return kernel
    return repair_kernel(kernel, X, method=method, sample_weight=weights)


def _block(kernel: Kernel, A: Matrix, X: Matrix) -> Floats:
    if not is_built_in(kernel):
        return checked_block(kernel, A, X)
    if type(kernel) is not Precomputed:
        return np.asarray(kernel(A, X))
    if A.shape[1:] != X.shape[:1]:
        message = f"Each row needs {X.shape[0]} kernel values, but their shape is {A.shape}."
        raise InputError(message, argument="X", value=A.shape)
    return dense(A)


def _keys(rows: Matrix) -> list[Any]:
    """What identifies each row, or None for a row that has no cheap and safe key."""
    if is_sparse(rows):
        spans = (slice(a, b) for a, b in pairwise(rows.indptr))
        return [(rows.indices[s].astype(np.intp).tobytes(), rows.data[s].tobytes()) for s in spans]
    if rows.ndim == 2:
        return [row.tobytes() for row in rows]
    return [row if isinstance(row, str) else None for row in rows]
