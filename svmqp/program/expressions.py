"""Affine expressions, which follow NumPy, and the constraints that compare them."""

import math
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import scipy.sparse as sp
from numpy.lib.array_utils import normalize_axis_tuple

from svmqp.core import checks
from svmqp.core.arrays import Floats, Ints, Matrix, dense, freeze, is_sparse
from svmqp.core.errors import InputError
from svmqp.core.monitor import checkpoint
from svmqp.program import frames
from svmqp.program.syntax import Node, Shape, added
from svmqp.program.terms import Term

_MINUS_ONE = np.array([-1.0])


class Operand:
    """Base of all that can stand in a program. Arrays and frames leave their operators to it."""

    __array_ufunc__ = None
    __pandas_priority__ = 5000

    def __pow__(self, _: Any) -> NoReturn:
        raise InputError("A power of unknowns is not affine. In the objective, use sum_squares.")

    def __abs__(self) -> NoReturn:
        raise InputError("abs is not affine. Bound it by a Variable s, with x <= s and -x <= s.")


class Expression(Operand):
    """An array of affine functions of the unknowns.

    It takes ``+``, ``-``, ``*`` and ``/`` by data, ``@``, indexing, :meth:`sum` and :meth:`mean`,
    with NumPy's broadcasting. ``<=``, ``>=`` and ``==`` give a constraint.
    """

    def __init__(self, terms: tuple[Term, ...], constant: Floats, node: Node) -> None:
        self.terms, self.constant, self.node = terms, constant, node
        self.shape: Shape = node.shape
        self.size: int = constant.size

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of shape {self.shape}>"

    def __add__(self, other: Any) -> Any:
        if isinstance(other, Operand) and not isinstance(other, Expression):
            return NotImplemented
        if is_nothing(other):
            return self
        other = as_expression(other)
        shape = _common_shape(self, other)
        node = added(self.node, other.node, shape)
        terms = self._spread(shape) + other._spread(shape)
        return Compound(terms, self.constant + other.constant, node)

    def __radd__(self, other: Any) -> Any:
        return as_expression(other) + self

    def __neg__(self) -> Expression:
        terms = tuple([term.times(_MINUS_ONE) for term in self.terms])
        return Compound(terms, np.asarray(-self.constant), Node("negate", self.shape, (self.node,)))

    def __pos__(self) -> Expression:
        return self

    def __sub__(self, other: Any) -> Any:
        return self + -(other if isinstance(other, Operand) else as_expression(other))  # type: ignore[operator]

    def __rsub__(self, other: Any) -> Any:
        return as_expression(other) + -self

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Operand) and not isinstance(other, Expression):
            return NotImplemented
        other = as_expression(other)
        factor, rest = (other, self) if self.terms else (self, other)
        _require_data(factor)
        node = Node("multiply", _common_shape(self, other), (factor.node, rest.node))
        return rest._scaled(factor.constant, node)

    def __rmul__(self, other: Any) -> Any:
        if sp.isspmatrix(other):
            raise InputError("A SciPy matrix means a product of matrices by *. Write @ instead.")
        return as_expression(other) * self

    def __truediv__(self, other: Any) -> Expression:
        divisor = as_divisor(other)
        node = Node("divide", _common_shape(self, divisor), (self.node, divisor.node))
        quotient = self._scaled(1 / divisor.constant, node)
        return Compound(quotient.terms, self.constant / divisor.constant, node)

    def __rtruediv__(self, other: Any) -> Expression:
        return as_expression(other) / self

    def __matmul__(self, other: Any) -> Expression:
        return _product(self, other)

    def __rmatmul__(self, other: Any) -> Expression:
        return _product(other, self)

    def __getitem__(self, key: Any) -> Expression:
        parts = tuple(map(_index, key if isinstance(key, tuple) else (key,)))
        try:
            rows = self._places()[parts]
        except (IndexError, TypeError, ValueError) as error:
            raise InputError(f"This index does not fit the shape {self.shape}: {error}.") from None
        terms = tuple(term.indexed().take(rows.ravel()) for term in self.terms)
        node = Node("index", rows.shape, (self.node, parts))
        return Compound(terms, np.asarray(self.constant[parts]), node)

    def __iter__(self) -> Any:
        if not self.shape:
            raise TypeError("A scalar expression has no entries to go through.")
        return (self[k] for k in range(self.shape[0]))

    def sum(self, axis: int | tuple[int, ...] | None = None, **numpy: Any) -> Expression:
        """The sum of all entries, or along some axes."""
        if any(numpy.values()):  # np.sum passes out=None
            raise InputError(f"sum and mean take only an axis, not {', '.join(numpy)}.")
        everything = tuple(range(len(self.shape)))
        try:
            axes = everything if axis is None else normalize_axis_tuple(axis, len(self.shape))
        except TypeError, ValueError:
            raise InputError(f"The shape {self.shape} has no axis {axis!r}.") from None
        constant = np.asarray(np.add.reduce(self.constant, axes))
        if constant.size == 1:
            terms = tuple(term.total() for term in self.terms)
        else:
            kept = (k for k in everything if k not in axes)
            rows = self._places().transpose(*kept, *axes).ravel()
            terms = tuple(term.indexed().take(rows).summed(constant.size) for term in self.terms)
        return Compound(terms, constant, Node("sum", constant.shape, (self.node, axes)))

    def mean(self, axis: int | tuple[int, ...] | None = None, **numpy: Any) -> Expression:
        """The mean of all entries, or along some axes."""
        if not self.size:
            raise InputError("There is no mean of no entries.")
        total = self.sum(axis, **numpy)
        mean = total / (self.size // total.size)
        return Compound(mean.terms, mean.constant, Node("mean", mean.shape, total.node.operands))

    def __ge__(self, other: Any) -> Constraint:
        return _compared(self, "≥", other)

    def __le__(self, other: Any) -> Constraint:
        return _compared(self, "≤", other)

    def __eq__(self, other: Any) -> Constraint:  # type: ignore[override]
        return _compared(self, "=", other)

    def __ne__(self, _: Any) -> NoReturn:
        raise InputError("A constraint is <=, >= or ==. Strict ones and != have no optimum.")

    __lt__ = __gt__ = __ne__
    __hash__ = object.__hash__

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return frames.entries(self)

    def _places(self) -> Ints:
        return np.arange(self.size).reshape(self.shape)

    def _spread(self, shape: Shape) -> tuple[Term, ...]:
        """The terms, broadcast."""
        if shape == self.shape or not self.terms:
            return self.terms
        if self.size == 1:
            return tuple(term.repeated(math.prod(shape)) for term in self.terms)
        rows = np.broadcast_to(self._places(), shape).ravel()
        return tuple(term.indexed().take(rows) for term in self.terms)

    def _scaled(self, factors: Floats, node: Node) -> Expression:
        fits = factors.size == 1 or factors.shape == node.shape
        flat = (factors if fits else np.broadcast_to(factors, node.shape)).ravel()
        terms = tuple([term.times(flat) for term in self._spread(node.shape)])
        return Compound(terms, np.asarray(self.constant * factors), node)


class Compound(Expression):
    """Any expression but a variable or a constant.

    Python turns a comparison round if the class on its right derives from the one on its left.
    """


@dataclass(frozen=True, eq=False)
class Constraint:
    """``room`` ≥ 0, or ``room`` = 0. An equality's is its left side less its right.

    If only its right side has unknowns, that counts as the left.
    """

    room: Expression
    left: Node
    relation: str
    right: Node

    def __repr__(self) -> str:
        return f"<Constraint of shape {self.room.shape}>"

    def __bool__(self) -> NoReturn:
        raise InputError(
            "A constraint has no truth value, so a <= x <= b would drop one of its halves. Give "
            "each half its own name. For a DataFrame times a variable, write X.to_numpy() @ x."
        )


def data(values: Any, name: str | None = None) -> Expression:
    """An expression without unknowns, on a copy of the values."""
    values = dense(values) if hasattr(values, "nnz") else values
    array = freeze(checks.array(values, name or "The data"))
    return Compound((), array, Node("data", array.shape, (array, name)))


def is_nothing(value: Any) -> bool:
    """Whether it is the 0 that stands for a term left out, or that ``sum`` starts from."""
    return type(value) is int and not value


def as_expression(value: Any) -> Expression:
    if isinstance(value, Expression):
        return value
    if isinstance(value, Operand):
        raise InputError(value.misuse())  # type: ignore[attr-defined]
    product = None if isinstance(value, int | float) else frames.restored(value)
    return data(value) if product is None else _product(*product)


def as_divisor(value: Any) -> Expression:
    divisor = as_expression(value)
    if divisor.terms:
        raise InputError("A division by unknowns is not affine. Divide by data only.")
    if np.count_nonzero(divisor.constant) < divisor.size:
        raise InputError("This divides by 0.")
    return divisor


def _require_data(factor: Expression) -> None:
    if factor.terms:
        raise InputError(
            "A product of unknowns is not affine. Multiply by data only, and use sum_squares for "
            "a square in the objective."
        )


def _common_shape(first: Expression, second: Expression) -> Shape:
    if first.shape == second.shape or not (first.shape and second.shape):
        return first.shape or second.shape
    try:
        return np.broadcast_shapes(first.shape, second.shape)
    except ValueError:
        raise InputError(f"The shapes {first.shape} and {second.shape} do not fit.") from None


def _compared(left: Expression, relation: str, other: Any) -> Constraint:
    right = as_expression(other)
    if relation == "=" and not left.terms:
        left, right = right, left
    room = right - left if relation == "≤" else left - right
    if not room.terms:
        raise InputError("This constraint has no unknown in it.")
    return Constraint(room, left.node, relation, right.node)


def _index(part: Any) -> Any:
    """Our own copy of one part of a key."""
    if part is None or part is Ellipsis or isinstance(part, slice | int | np.integer):
        return part
    if isinstance(part, Operand):
        raise InputError("An index must be a number, a slice or an array, not an expression.")
    array = np.array(part)
    return freeze(array if array.size else array.astype(np.intp, copy=False))


def _factor(value: Any) -> tuple[Expression | None, Matrix, Node]:
    """One side of @: the expression if it has unknowns, its constant part, and its node."""
    if is_sparse(value) and value.ndim == 2:
        M = freeze(checks.matrix(value, "The matrix"))
        return None, M, Node("data", M.shape, (M, None))
    expression = as_expression(value)
    return expression if expression.terms else None, expression.constant, expression.node


def _product(left: Any, right: Any) -> Expression:
    (first, A, A_node), (second, B, B_node) = _factor(left), _factor(right)
    if not (0 < A.ndim <= 2 and 0 < B.ndim <= 2 and A.shape[-1] == B.shape[0]):
        raise InputError(f"The shapes {A.shape} and {B.shape} do not fit for @.")
    constant, terms = np.asarray(A @ B), tuple[Term, ...]()
    if first is not None:
        _require_data(second or data(0.0))
        rows = sp.eye_array(math.prod(A.shape[:-1]))
        M = sp.kron(rows, sp.csr_array(B.reshape(B.shape[0], -1)).T, "csr")
        terms = tuple(term.indexed().mapped(M) for term in first.terms)
    elif second is not None:
        columns = sp.eye_array(math.prod(B.shape[1:]))
        M = sp.kron(sp.csr_array(A.reshape(-1, A.shape[-1])), columns, "csr")
        terms = tuple(term.indexed().mapped(M) for term in second.terms)
    checkpoint()
    return Compound(terms, constant, Node("matmul", constant.shape, (A_node, B_node)))
