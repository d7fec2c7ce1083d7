"""A QP as a CVXPY problem that a person can read and change."""

from collections.abc import Mapping
from functools import reduce
from operator import add, eq, le
from typing import Any

import cvxpy as cp
import numpy as np

from svmqp.core.arrays import Matrix, dense
from svmqp.core.matrices import Matrices

#: A block with up to this many entries is made dense, since CVXPY prints sparse ones badly.
PRINTABLE = 1000


def to_cvxpy(qp: Matrices) -> Any:
    variables = {
        name: cp.Variable(() if name in qp.scalars else span.stop - span.start, name=name)
        for name, span in qp.variables.items()
    }
    constraints = []
    for matrix, right, blocks, relation in (
        (qp.G, qp.h, qp.inequalities, le),
        (qp.A, qp.b, qp.equalities, eq),
    ):
        for name, span in blocks.items():
            constraint = relation(_product(qp, matrix[span], variables), right[span])
            constraint.label = name
            constraints.append(constraint)
    objective = _quadratic(qp, variables) / 2
    for name, span in qp.variables.items():
        price, x = qp.q[span], variables[name]
        if price.any():
            objective += price @ x if x.ndim else price[0] * x
    if qp.constant:
        objective += qp.constant
    # A dual is maximised, as in the book, so that both forms have the same optimal value.
    sense = cp.Maximize(-objective) if qp.form == "dual" else cp.Minimize(objective)
    return cp.Problem(sense, constraints)


def _product(qp: Matrices, rows: Matrix, variables: Mapping[str, Any]) -> Any:
    """rows @ x, without the variables whose coefficients are all zero."""
    blocks = {name: rows[:, span] for name, span in qp.variables.items()}
    used = [name for name, block in blocks.items() if abs(block).sum()] or list(blocks)
    return reduce(add, (_times(blocks[name], variables[name]) for name in used))


def _times(block: Matrix, x: Any) -> Any:
    """block @ x, written as a person would, so that the problem prints well."""
    for sign in (1, -1):
        if _is_identity(sign * block):
            return x if sign > 0 else -x
    if not x.ndim:
        return dense(block).ravel() * x
    return (dense(block) if np.prod(block.shape) <= PRINTABLE else block) @ x


def _is_identity(block: Matrix) -> bool:
    size = block.shape[0]
    return block.shape[1] == size == (block != 0).sum() and bool((block.diagonal() == 1).all())


def _quadratic(qp: Matrices, variables: Mapping[str, Any]) -> Any:
    """xᵀPx, over the variables that it involves."""
    weight = np.asarray(abs(qp.P).sum(axis=0)).ravel()
    used = [name for name, span in qp.variables.items() if weight[span].any()] or list(variables)
    index = np.r_[tuple(qp.variables[name] for name in used)]
    parts = [variables[name] for name in used]
    x = parts[0] if len(parts) == 1 and parts[0].ndim else cp.hstack(parts)
    P = qp.P[index][:, index]
    return cp.sum_squares(x) if _is_identity(P) else cp.quad_form(x, cp.psd_wrap(P))
