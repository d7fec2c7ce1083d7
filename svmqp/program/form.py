"""The one form that every program has, in matrices::

    minimise    ½ Σ r‖w‖² + Σ g·w(X) + ½ zᵀRz + cᵀz + constant
    subject to  Σ S w(X) + Ez ≥ t  (or = t),    some z ≥ 0

The sums run over the functions, and z holds the variables' entries. With a multiplier α for each
row, stationarity gives w = Σ uᵢφ(xᵢ) for u = (Sᵀα − g)/r.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Bools, Floats, Frozen, Matrix
from svmqp.core.columns import Names
from svmqp.core.space import Space
from svmqp.kernels.functions import Kernel, Linear
from svmqp.program.syntax import Shape


@dataclass(frozen=True)
class Block:
    """Where a named array lies in a flat vector."""

    start: int
    shape: Shape

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + math.prod(self.shape))

    def of(self, vector: Floats) -> Floats:
        return vector[self.span].reshape(self.shape)


def laid_out(shapes: Mapping[str, Shape]) -> dict[str, Block]:
    starts = np.cumsum([0, *map(math.prod, shapes.values())]).tolist()
    return {name: Block(start, shapes[name]) for name, start in zip(shapes, starts, strict=False)}


@dataclass(frozen=True, eq=False)
class Part(Frozen):
    """One function, with all the rows that it is applied to. w(X) is flattened row by row."""

    name: str
    kernel: Kernel
    X: Matrix
    columns: Names | None
    #: () for one function, and (k,) for k outputs.
    shape: Shape
    r: float
    g: Floats
    S: Matrix

    @property
    def outputs(self) -> int:
        return math.prod(self.shape)

    def coef(self, alpha: Floats) -> Floats:
        """u, with a column for each output."""
        return np.asarray((self.S.T @ alpha - self.g) / self.r).reshape(-1, self.outputs)

    def values(self, space: Space, u: Floats) -> Floats:
        """Ku for each output, with both flattened as w(X) is."""
        columns = u.reshape(-1, self.outputs).T
        return np.column_stack([space.dot(column.copy()) for column in columns]).ravel()

    def on_features(self, features: Matrix) -> tuple[Matrix, Floats]:
        """S and g as they act on w, whose shape is (features, outputs)."""
        lift = sp.kron(sp.csr_array(features), sp.eye_array(self.outputs), "csr")
        return self.S @ lift, self.g @ lift


@dataclass(frozen=True, eq=False)
class Form(Frozen):
    """A program's numbers, by the names above."""

    #: The functions whose norm is in the objective.
    parts: tuple[Part, ...]
    #: Sparse and diagonal in a declared program. A plain QP may have any R.
    R: Matrix
    c: Floats
    constant: float
    E: Matrix
    t: Floats
    #: Per entry of z, and per row.
    nonneg: Bools
    equal: Bools
    variables: Mapping[str, Block]
    constraints: Mapping[str, Block]
    #: Linear functions without a norm. Their w is no sum over rows, and is among the variables.
    flat: tuple[Part, ...] = ()

    @property
    def is_linear(self) -> bool:
        return all(type(part.kernel) is Linear for part in self.parts)


@dataclass(frozen=True, eq=False)
class Answer(Frozen):
    """Values for all the unknowns and multipliers of a form."""

    z: Floats
    alpha: Floats
    #: For each part, w in the shape (features, outputs) where it is an unknown of its own.
    w: tuple[Floats | None, ...] = ()
