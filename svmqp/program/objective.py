"""The objective: an affine expression plus weighted sums of squares."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from svmqp.core.errors import InputError
from svmqp.program.expressions import Expression, Operand, as_divisor, as_expression, data
from svmqp.program.syntax import Node, added
from svmqp.program.terms import Term
from svmqp.program.unknowns import Function, Variable


@dataclass(frozen=True, eq=False, repr=False)
class Objective(Operand):
    """``affine`` + Σ weight·‖w‖² + Σ coef·z[index]²."""

    affine: Expression
    norms: tuple[tuple[Function, float], ...]
    squares: tuple[Term, ...]
    node: Node

    def __add__(self, other: Any) -> "Objective":
        other = as_objective(other)
        node = added(self.node, other.node, ())
        affine = self.affine + other.affine
        return Objective(affine, self.norms + other.norms, self.squares + other.squares, node)

    def __radd__(self, other: Any) -> "Objective":
        return as_objective(other) + self

    def __sub__(self, other: Any) -> "Objective":
        return self + as_objective(other).negated()

    def __rsub__(self, other: Any) -> "Objective":
        return as_objective(other) + self.negated()

    def negated(self) -> "Objective":
        return self._scaled(-1.0, Node("negate", (), (self.node,)))

    __neg__ = negated

    def __mul__(self, other: Any) -> "Objective":
        factor = as_expression(other)
        if factor.terms:
            raise InputError("A product of unknowns is not a convex quadratic. Multiply by data.")
        node = Node("multiply", (), (factor.node, self.node))
        return self._scaled(float(_scalar(factor).constant), node)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> "Objective":
        divisor = _scalar(as_divisor(other))
        return self._scaled(
            1 / float(divisor.constant), Node("divide", (), (self.node, divisor.node))
        )

    def _scaled(self, factor: float, node: Node) -> "Objective":
        if factor < 0 and (self.norms or self.squares):
            raise InputError(
                f"A sum of squares times {factor:g} has negative curvature, so the program would "
                "not be convex. To maximise, minimise the negative of the linear terms."
            )
        norms = tuple((function, factor * weight) for function, weight in self.norms)
        squares = tuple(Term(t.unknown, t.index, factor * t.coef) for t in self.squares)
        return Objective(self.affine * factor, norms, squares, node)

    def misuse(self) -> str:
        return "A sum of squares can stand only in the objective. Constraints must be affine."

    def _refuse(self, _: Any) -> NoReturn:
        raise InputError(self.misuse())

    __le__ = __ge__ = __lt__ = __gt__ = _refuse


def sum_squares(unknown: Any) -> Objective:
    """‖w‖² for a :class:`Function`, or the sum of squares of a :class:`Variable` times data.

    To square another expression, give it a variable of its own with an equality.

    Examples
    --------
    >>> import svmqp
    >>> e = svmqp.Variable("e", 2)
    >>> svmqp.minimize(svmqp.sum_squares([1, 2] * e), alpha=e.sum() == 5).solve()["e"].round(9)
    array([4., 1.])
    """
    if isinstance(unknown, Function):
        return Objective(data(0.0), ((unknown, 1.0),), (), Node("norm", (), (unknown,)))
    expression = as_expression(unknown)
    term, *others = expression.terms or (None,)
    alone = term and not others and term.starts is None and not expression.constant.any()
    if not (term and alone and isinstance(term.unknown, Variable)):
        raise InputError(
            "sum_squares takes a Function, or a Variable times data. For any other expression, "
            "add a Variable e and the constraint e == expression, and use sum_squares(e)."
        )
    squares = Term(term.unknown, term.index, np.square(term.coef))
    return Objective(data(0.0), (), (squares,), Node("squares", (), (expression.node,)))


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
