"""A declaration worked out again in exact numbers, from how it was written. Part of the checker.

It shares nothing with the float algebra, whose products such as C·sᵢ and y − ε are rounded.
"""

import math
from collections import defaultdict
from typing import Any, Literal, TypeAlias

import numpy as np
from flint import fmpq

from svmqp.analysis.proof.numbers import ProofError, Rationals, exact
from svmqp.program.syntax import Node

#: An unknown's name, and whether it is squared. "Σξ" stands for a sum over ξ's entries.
Key: TypeAlias = tuple[str, Literal[1, 2]]
#: An affine expression with squares. Entry k of a vector's coefficients belongs to entry k of the
#: unknown. A function's entries are its values on the rows, and its square is its norm.
Polynomial: TypeAlias = dict[Key, Rationals]
CONSTANT: Key = ("", 1)


def worked_out(node: Node) -> Polynomial:
    """Raises if the expression mixes entries, as indexing or a matrix would."""
    first, last = node.operands[0], node.operands[-1]
    match node.operation:
        case "data":
            return {CONSTANT: exact(first.ravel().tolist())}
        case "variable":
            return {(first, 1): _ones(node)}
        case "apply":
            return {(first.name, 1): _ones(node)}
        case "norm":
            return {(first.name, 2): _ones(node)}
        case "squares":
            (((name, _), coef),) = worked_out(first).items()  # the language allows one variable
            return {(name, 2): coef * coef * (1 if last is first else _data(last))}
        case "add":
            return added(*map(worked_out, node.operands))
        case "negate":
            return scaled(worked_out(first), -1)
        case "multiply":
            return scaled(worked_out(last), _data(first))
        case "divide":
            return scaled(worked_out(first), 1 / _data(last))
        case "sum" if not node.shape:
            ((name, _), coef), *others = scaled(worked_out(first), _ones(first)).items()
            if not others:
                return {(f"Σ{name}", 1): coef} if name else {CONSTANT: coef.sum(keepdims=True)}
    raise ProofError(f"This proof does not cover a declaration with {node.operation!r} in it.")


def added(*parts: Polynomial) -> Polynomial:
    total: dict[Key, Any] = defaultdict(int)
    for part in parts:
        for key, coef in part.items():
            total[key] = total[key] + coef
    return dict(total)


def scaled(terms: Polynomial, factor: Any) -> Polynomial:
    return {key: coef * factor for key, coef in terms.items()}


def _data(node: Node) -> Rationals:
    return worked_out(node)[CONSTANT]


def _ones(node: Node) -> Rationals:
    return np.full(math.prod(node.shape), fmpq(1), dtype=object)
