"""The one form that every program has, in matrices::

    minimise    ½ Σ r‖w‖² + Σ g·w(X) + ½ zᵀRz + cᵀz + constant
    subject to  Σ S w(X) + Ez ≥ t  (or = t),    some z ≥ 0

The sums run over the functions, and z holds the variables' entries. With a multiplier α for each
row, stationarity gives w = Σ uᵢφ(xᵢ) for u = (Sᵀα − g)/r.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Bools, Floats, Frozen, Matrix, Sparse, freeze
from svmqp.core.columns import Names
from svmqp.core.space import Space
from svmqp.kernels.functions import Kernel, Linear
from svmqp.program.blocks import BlockMatrix
from svmqp.program.syntax import Shape


class Block(NamedTuple):
    """Where a named array lies in a flat vector."""

    span: slice
    shape: Shape

    @property
    def start(self) -> int:
        return int(self.span.start)

    def of(self, vector: Floats) -> Floats:
        return vector[self.span].reshape(self.shape)


def laid_out(shapes: Mapping[str, Shape]) -> dict[str, Block]:
    blocks, start = {}, 0
    for name, shape in shapes.items():
        blocks[name] = Block(slice(start, start := start + math.prod(shape)), shape)
    return blocks


def interleaved(outputs: Sequence[Floats]) -> Floats:
    """Each output's values, flattened row by row as w(X) is."""
    return outputs[0] if len(outputs) == 1 else np.column_stack(outputs).ravel()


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
    S_blocks: BlockMatrix

    @property
    def S(self) -> Sparse:
        return self.S_blocks.sparse

    @property
    def outputs(self) -> int:
        return math.prod(self.shape)

    def coef(self, alpha: Floats) -> Floats:
        """u, with a column for each output."""
        return ((self.S_blocks.tdot(alpha) - self.g) / self.r).reshape(-1, self.outputs)

    def values(self, space: Space, u: Floats) -> Floats:
        """Ku for each output, with both flattened as w(X) is."""
        columns = u.reshape(-1, self.outputs).T
        return interleaved([space.dot(column.copy()) for column in columns])

    def on_features(self, features: Matrix) -> tuple[Sparse, Floats]:
        """S and g as they act on w, whose shape is (features, outputs)."""
        lift = sp.kron(sp.csr_array(features), sp.eye_array(self.outputs), "csr")
        return self.S @ lift, self.g @ lift


@dataclass(frozen=True, eq=False)
class Answer(Frozen):
    """Values for all the unknowns and multipliers of a form."""

    z: Floats
    alpha: Floats
    #: For each part, w in the shape (features, outputs) where it is an unknown of its own.
    w: tuple[Floats | None, ...] = ()


@dataclass(frozen=True, eq=False)
class Form(Frozen):
    """A program's numbers, by the names above."""

    #: The functions whose norm is in the objective.
    parts: tuple[Part, ...]
    #: Diagonal in a declared program. A plain QP may have any R.
    R_blocks: BlockMatrix
    c: Floats
    constant: float
    E_blocks: BlockMatrix
    t: Floats
    #: Per entry of z, and per row.
    nonneg: Bools
    equal: Bools
    variables: Mapping[str, Block]
    constraints: Mapping[str, Block]
    #: Linear functions without a norm. Their w is no sum over rows, and is among the variables.
    flat: tuple[Part, ...] = ()

    @property
    def R(self) -> Sparse:
        return self.R_blocks.sparse

    @cached_property
    def curvature(self) -> Floats:
        """The diagonal of a declared program's R."""
        return freeze(self.R_blocks.dot(np.ones(len(self.c))))  # type: ignore[no-any-return]

    @property
    def E(self) -> Sparse:
        return self.E_blocks.sparse

    @property
    def is_linear(self) -> bool:
        return all(type(part.kernel) is Linear for part in self.parts)

    def names(self) -> list[str]:
        """Of the functions, the variables and the multipliers."""
        return [*(part.name for part in self.parts), *self.variables, *self.constraints]

    def value(self, answer: Answer, name: str) -> Floats | float:
        """A variable or a multiplier, in its shape."""
        for blocks, vector in ((self.variables, answer.z), (self.constraints, answer.alpha)):
            if name in blocks:
                values = freeze(blocks[name].of(vector).copy())
                return values if values.shape else float(values)
        raise KeyError(f"The program has no {name!r}. Its names are: {', '.join(self.names())}.")
