"""The kernels that users name. Each is a function from two sets of rows to their Gram block."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import Floats, Matrix
from svmqp.core.errors import InputError
from svmqp.kernels.gaussian import gaussians
from svmqp.kernels.products import inner_products
from svmqp.kernels.sweeps import Strip, Tiles

#: Any function (A, B) → the len(A) × len(B) block of kernel values.
type Kernel = Callable[[Any, Any], Any]


#: Operations that a function of x·x′ takes, by and large.
FUNCTION_COST = 30


class FormulaKernel:
    """A built-in kernel, which is computed in tiles."""

    def tiles(self, A: Matrix, B: Matrix, constant: float = 0.0) -> Tiles:
        """k(a, b) + constant, for rows that have been checked."""
        raise NotImplementedError

    def __call__(self, A: Any, B: Any) -> Floats:
        first = checks.matrix(A, "A")
        return self.tiles(first, checks.matrix(B, "B", columns=first.shape[1])).block()


class DotProductKernel(FormulaKernel):
    """A kernel that is a function of x·x′."""

    def of_product(self, products: Any) -> Any:
        raise NotImplementedError

    def tiles(self, A: Matrix, B: Matrix, constant: float = 0.0) -> Tiles:
        tiles = inner_products(A, B).then(self.of_product, FUNCTION_COST)
        return tiles.then(lambda tile: tile + constant, 1) if constant else tiles


class FeatureKernel:
    """φ(x)·φ(x′), for features that are too dear to make again for each tile."""

    def features(self, X: Any) -> Floats:
        raise NotImplementedError

    def tiles(self, A: Matrix, B: Matrix, constant: float = 0.0) -> Tiles:
        left = self.features(A)

        def strip(cols: slice) -> Strip:
            right = left[cols] if B is A else self.features(B[cols])
            return lambda rows, _: left[rows] @ right.T + constant

        return Tiles((A.shape[0], B.shape[0]), strip, cost=0.0, breadth=2)

    def __call__(self, A: Any, B: Any) -> Floats:
        return self.features(A) @ self.features(B).T


@dataclass(frozen=True)
class Linear(DotProductKernel):
    """k(x, x′) = x·x′."""

    def of_product(self, products: Any) -> Any:
        return products


@dataclass(frozen=True)
class Polynomial(DotProductKernel):
    """k(x, x′) = (γ x·x′ + coef0)^degree.

    Examples
    --------
    >>> svmqp.Polynomial(2)([[1.0, 2.0]], [[3.0, 4.0]])
    array([[144.]])
    """

    degree: int
    gamma: float = 1.0
    coef0: float = 1.0

    def __post_init__(self) -> None:
        degree = checks.number(self.degree, "degree", at_least=1)
        if not degree.is_integer():
            message = f"degree must be a whole number, not {self.degree!r}."
            raise InputError(message, argument="degree", value=self.degree)
        self.__dict__.update(
            degree=int(degree),
            gamma=checks.number(self.gamma, "gamma", above=0),
            coef0=checks.number(self.coef0, "coef0"),
        )

    def of_product(self, products: Any) -> Any:
        base = products * self.gamma
        base += self.coef0
        power = base
        for bit in f"{self.degree:b}"[1:]:  # squaring is many times faster than pow
            power = power * power
            if bit == "1":
                power *= base
        return power


@dataclass(frozen=True)
class Sigmoid(DotProductKernel):
    """k(x, x′) = tanh(γ x·x′ + coef0). It is usually indefinite, and is then refused."""

    gamma: float
    coef0: float = 0.0

    def __post_init__(self) -> None:
        self.__dict__.update(
            gamma=checks.number(self.gamma, "gamma", above=0),
            coef0=checks.number(self.coef0, "coef0"),
        )

    def of_product(self, products: Any) -> Any:
        return np.tanh(products * self.gamma + self.coef0)


@dataclass(frozen=True)
class RBF(FormulaKernel):
    """k(x, x′) = exp(−γ‖x − x′‖²).

    Examples
    --------
    >>> svmqp.RBF(0.3)([[0.0]], [[1.0], [2.0]]).round(2)
    array([[0.74, 0.3 ]])
    """

    gamma: float

    def __post_init__(self) -> None:
        self.__dict__.update(gamma=checks.number(self.gamma, "gamma", above=0))

    def tiles(self, A: Matrix, B: Matrix, constant: float = 0.0) -> Tiles:
        return gaussians(A, B, self.gamma, constant)


@dataclass(frozen=True)
class Precomputed:
    """X is the Gram matrix itself. New rows hold their kernel values with each training row."""

    def __call__(self, A: Any, B: Any) -> Floats:
        raise InputError("A precomputed kernel has no function to evaluate.", argument="kernel")


def is_positive_by_construction(kernel: Kernel) -> bool:
    return type(kernel) in (Linear, RBF) or (type(kernel) is Polynomial and kernel.coef0 >= 0)


def is_built_in(kernel: Kernel) -> bool:
    return type(kernel) in (Linear, Polynomial, Sigmoid, RBF, Precomputed)
