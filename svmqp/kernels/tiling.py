"""Any kernel, built in or the user's, as blocks and as sums over rows."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import (
    Floats,
    Frozen,
    Matrix,
    dense,
    is_sparse,
    shifted,
    squared_norms,
    typical,
)
from svmqp.core.errors import InputError
from svmqp.kernels.functions import (
    RBF,
    FeatureKernel,
    FormulaKernel,
    Kernel,
    Polynomial,
    is_built_in,
)
from svmqp.kernels.sweeps import Tiles
from svmqp.kernels.tables import handed_over


@dataclass(frozen=True)
class Tiling:
    """The function k(x, x′) + constant."""

    kernel: Kernel
    constant: float = 0.0

    def tiles(self, A: Matrix, B: Matrix) -> Tiles:
        kernel, constant = self.kernel, self.constant
        if is_built_in(kernel) or isinstance(kernel, FeatureKernel):
            return cast("FormulaKernel | FeatureKernel", kernel).tiles(A, B, constant)
        # No cost is given, since a user's kernel may not be safe to call from two threads.
        return Tiles(
            (A.shape[0], B.shape[0]),
            lambda cols: lambda rows, _: checked_block(kernel, A[rows], B[cols]) + constant,
            cost=0.0,
            breadth=2,
        )

    def block(self, A: Matrix, B: Matrix) -> Floats:
        return self.tiles(A, B).block()

    def square(self, A: Matrix) -> Floats:
        """The block of A with itself. Half of it is mirrored, so the kernel must be symmetric."""
        return self.tiles(A, A).block(symmetric=True)

    def apply(self, A: Matrix, u: Floats, B: Matrix) -> Floats:
        """Σᵢ uᵢ k(aᵢ, b) for each row b of B. Each column of u gives a sum of its own."""
        return self.tiles(A, B).apply(u)

    def reach(self, X: Matrix) -> Floats:
        """r with abs(Kᵢⱼ) ≤ rᵢrⱼ for a polynomial or Gaussian kernel. A far row has its own."""
        kernel = cast(Polynomial | RBF, self.kernel)
        if isinstance(kernel, Polynomial):
            with np.errstate(over="ignore"):
                return np.asarray(np.sqrt(kernel.of_product(squared_norms(X)) + self.constant))
        if self.constant >= 0:
            return np.full(X.shape[0], math.sqrt(1 + self.constant))
        # 1 − k(a, b) is at most 1, and at most 2γ(‖a‖² + ‖b‖²).
        norms = kernel.gamma * squared_norms(X)
        if not (usual := min(typical(norms), 0.5)):
            return norms
        return np.minimum(2 * (norms + usual), 1.0) / math.sqrt(2 * usual)


def checked_block(kernel: Kernel, A: Matrix, B: Matrix) -> Floats:
    block, shape = kernel(handed_over(A), handed_over(B)), (A.shape[0], B.shape[0])
    if np.shape(block) != shape:
        raise InputError(
            f"The kernel returned shape {np.shape(block)} for {shape[0]} and {shape[1]} rows. "
            f"It must take two sets of rows and return their Gram block, of shape {shape}.",
            argument="kernel",
            value=np.shape(block),
        )
    return dense(checks.matrix(block, "kernel"))


@dataclass(frozen=True, eq=False)
class KernelExpansion(Frozen):
    """x ↦ Σ coefᵢ k(vectorsᵢ, x − shift), over the support vectors."""

    tiling: Tiling
    vectors: Matrix
    coef: Floats
    shift: Floats

    def __call__(self, X: Matrix) -> Floats:
        if is_sparse(X) and not is_sparse(self.vectors) and not is_built_in(self.tiling.kernel):
            X = dense(X)  # a user's kernel gets what it was trained on
        return self.tiling.apply(self.vectors, self.coef, shifted(X, self.shift))
