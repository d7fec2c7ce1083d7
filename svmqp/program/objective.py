"""The objective: an affine expression plus weighted sums of squares."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from svmqp.core.errors import InputError
from svmqp.program.expressions import (
    Expression,
    Operand,
    as_divisor,
    as_expression,
    data,
    is_nothing,
)
from svmqp.program.syntax import Node, added
from svmqp.program.terms import Indexed
from svmqp.program.unknowns import Function, Variable

_NOTHING = data(0.0)


@dataclass(eq=False, repr=False)
class Objective(Operand):
    """``affine`` + Σ weight·‖w‖² + Σ coef·z[index]²."""

    affine: Expression
    norms: tuple[tuple[Function, float], ...]
    squares: tuple[Indexed, ...]
    node: Node

    def __add__(self, other: Any) -> Objective:
        if is_nothing(other):
            return self
        other = as_objective(other)
        node = added(self.node, other.node, ())
        parts = [part for part in (self.affine, other.affine) if part is not _NOTHING] or [_NOTHING]
        affine = sum(parts[1:], parts[0])
        return Objective(affine, self.norms + other.norms, self.squares + other.squares, node)

    def __radd__(self, other: Any) -> Objective:
        return as_objective(other) + self

    def __sub__(self, other: Any) -> Objective:
        return self + as_objective(other).negated()

    def __rsub__(self, other: Any) -> Objective:
        return as_objective(other) + self.negated()

    def negated(self) -> Objective:
        return self._scaled(-1.0, Node("negate", (), (self.node,)))

    __neg__ = negated

    def __mul__(self, other: Any) -> Objective:
        factor = as_expression(other)
        if factor.terms:
            raise InputError("A product of unknowns is not a convex quadratic. Multiply by data.")
        node = Node("multiply", (), (factor.node, self.node))
        return self._scaled(float(_scalar(factor).constant), node)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Objective:
        divisor = _scalar(as_divisor(other))
        return self._scaled(
            1 / float(divisor.constant), Node("divide", (), (self.node, divisor.node))
        )

    def _scaled(self, factor: float, node: Node) -> Objective:
        if factor < 0 and (self.norms or self.squares):
            raise InputError(
                f"A sum of squares times {factor:g} has negative curvature, so the program would "
                "not be convex. To maximise, minimise the negative of the linear terms."
            )
        norms = tuple((function, factor * weight) for function, weight in self.norms)
        squares = tuple(Indexed(t.unknown, t.index, factor * t.coef) for t in self.squares)
        affine = _NOTHING if self.affine is _NOTHING else self.affine * factor
        return Objective(affine, norms, squares, node)

    def misuse(self) -> str:
        return "A sum of squares can stand only in the objective. Constraints must be affine."

    def _refuse(self, _: Any) -> NoReturn:
        raise InputError(self.misuse())

    __le__ = __ge__ = __lt__ = __gt__ = _refuse


def sum_squares(unknown: Any, weights: Any = None) -> Objective:
    """‖w‖² for a :class:`Function`, or the sum of squares of a :class:`Variable` times data.

    A variable's squares may have ``weights`` of the same shape, which are not negative. To square
    another expression, give it a variable of its own with an equality.

    Examples
    --------
    >>> import svmqp
    >>> e = svmqp.Variable("e", 2)
    >>> svmqp.minimize(svmqp.sum_squares([1, 2] * e), alpha=e.sum() == 5).solve()["e"].round(9)
    array([4., 1.])
    """
    if isinstance(unknown, Function) and weights is None:
        return Objective(_NOTHING, ((unknown, 1.0),), (), Node("norm", (), (unknown,)))
    expression = as_expression(unknown)
    term, *others = tuple(term.indexed() for term in expression.terms) or (None,)
    alone = term and not others and term.starts is None and not expression.constant.any()
    if not (term and alone and isinstance(term.unknown, Variable)):
        raise InputError(
            "sum_squares takes a Function, or a Variable times data. For any other expression, "
            "add a Variable e and the constraint e == expression, and use sum_squares(e)."
        )
    squares, nodes = Indexed(term.unknown, term.index, np.square(term.coef)), [expression.node]
    if weights is not None:
        weights = as_expression(weights)
        if weights.terms or weights.shape != expression.shape or (weights.constant < 0).any():
            message = f"weights must be data of the shape {expression.shape}, and not negative."
            raise InputError(message, argument="weights")
        squares, nodes = squares.times(weights.constant.ravel()), [*nodes, weights.node]
    return Objective(_NOTHING, (), (squares,), Node("squares", (), tuple(nodes)))


def as_objective(value: Any) -> Objective:
    if isinstance(value, Objective):
        return value
    affine = _scalar(as_expression(value))
    return Objective(affine, (), (), affine.node)


def _scalar(expression: Expression) -> Expression:
    if expression.size != 1:
        message = f"The objective needs one number here, not the shape {expression.shape}."
        raise InputError(f"{message} Use .sum().")
    return expression.sum() if expression.shape else expression
