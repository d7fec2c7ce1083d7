"""A declaration worked out again in exact numbers, as the program that the checker reads.

It goes by how the declaration was written, and shares nothing with the float algebra, whose
products such as C·sᵢ and y − ε are rounded. An expression is a NumPy array of polynomials, so
indexing and broadcasting are NumPy's own.
"""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.analysis.proof import checker
from svmqp.analysis.proof.checker import ONE, ZERO, Rational, rational
from svmqp.analysis.proof.exact import ProofError
from svmqp.core.arrays import Matrix, equal
from svmqp.core.columns import matching
from svmqp.kernels.functions import is_built_in
from svmqp.program.form import Form, Part
from svmqp.program.syntax import Node, Written

#: The coefficients that are not 0. A key is an unknown's name and its entry, and is followed by a
#: 2 for the square. A function's entries are its values, and its square is its norm.
type Polynomial = dict[tuple[Any, ...], Rational]
CONSTANT = ()


def exact_program(form: Form, written: Written) -> checker.Program:
    """The form gives only the names, the order and the signs of the unknowns."""
    algebra = _Algebra(form)
    objective = dict(algebra.of(written.objective).item())
    rooms = [(algebra.room(*sides), sides[1] == "=") for sides in written.constraints.values()]
    starts = {name: block.start for name, block in form.variables.items()}
    functions, size = [], len(form.nonneg)
    for part in form.parts:
        rows = [row for X in algebra.sets[part.name] for row in _sparse_rows(X)]
        r, kernel = 2 * objective.pop((part.name, 0, 2), ZERO), kernel_of(part.kernel)
        functions.append(checker.Function(kernel, r, part.outputs, part.X.shape[1], rows))
        starts[part.name], size = size, size + part.outputs * len(rows)
    constant, R, c = objective.pop(CONSTANT, ZERO), [ZERO] * len(form.nonneg), [ZERO] * size
    for (name, entry, *square), x in objective.items():
        if square and name in algebra.flat:
            raise ProofError(f"The weight on the norm of {name} is too small for float64.")
        (R if square else c)[starts[name] + entry] = 2 * x if square else x
    constraints = [
        checker.Constraint(
            {starts[key[0]] + key[1]: x for key, x in terms.items() if key},
            -terms.get(CONSTANT, ZERO),
            is_equality,
        )
        for room, is_equality in rooms
        for terms in room.flat
    ]
    return checker.Program(functions, form.nonneg.tolist(), R, c, constant, constraints)


def kernel_of(kernel: Any) -> checker.Kernel:
    """Raises if its values cannot be known."""
    if not is_built_in(kernel):
        raise ProofError(
            f"The exact values of the kernel {kernel!r} are unknown, so nothing can be proven "
            "about it. To prove the optimum for its rounded values, pass them with Precomputed()."
        )
    gamma, coef0 = (float(getattr(kernel, name, 0)) for name in ("gamma", "coef0"))
    degree = int(getattr(kernel, "degree", 1))
    return checker.Kernel(type(kernel).__name__.lower(), gamma, coef0, degree)


class _Algebra:
    """Works out each node once, and collects the sets of rows that each function is applied to."""

    def __init__(self, form: Form) -> None:
        self.flat = {part.name for part in form.flat}
        self.parts = {part.name: part for part in (*form.parts, *form.flat)}
        self.sets: dict[str, list[Matrix]] = {part.name: [] for part in form.parts}
        self._known: dict[Node, Any] = {}

    def room(self, left: Node, relation: str, right: Node) -> Any:
        more, less = (right, left) if relation == "≤" else (left, right)
        return _each(_sum_of, self.of(more), _each(_negated, self.of(less)))

    def of(self, node: Node) -> Any:
        """Operands come first, from a stack, since a loop can nest deeper than Python's calls."""
        waiting = [node]
        while waiting:
            if (last := waiting.pop()) in self._known:
                continue
            inner = (x for x in last.operands if type(x) is Node and x.operation != "data")
            if missing := [x for x in inner if x not in self._known]:
                waiting += [last, *reversed(missing)]
            else:
                self._known[last] = np.array(self._worked_out(last), object).reshape(last.shape)
        return self._known[node]

    def _worked_out(self, node: Node) -> Any:
        first, last, size = node.operands[0], node.operands[-1], math.prod(node.shape)
        match node.operation:
            case "data":
                return [{CONSTANT: rational(x)} if x else {} for x in first.ravel().tolist()]
            case "variable":
                return [{(first, k): ONE} for k in range(size)]
            case "apply":
                return self._applied(self.parts[first.name], last)
            case "norm":
                return {(first.name, 0, 2): ONE}
            case "squares":  # the language allows one entry of one variable in each
                squares = _each(_squared, self.of(first))
                return _sum(
                    (squares if last is first else _each(_times, self.of(last), squares)).flat
                )
            case "add":
                return _sum_of_arrays([self.of(operand) for operand in node.operands], node.shape)
            case "negate":
                return _each(_negated, self.of(first))
            case "multiply":
                return _each(_times, self.of(first), self.of(last))
            case "divide":
                return _each(_divided, self.of(first), self.of(last))
            case "matmul":
                return self._product(first, last)
            case "index":
                return self.of(first)[last]
            case "sum" | "mean":
                kept = [axis for axis in range(len(first.shape)) if axis not in last]
                count = math.prod(first.shape[axis] for axis in last)
                runs = self.of(first).transpose(*kept, *last).reshape(size, count)
                sums = [_sum(run) for run in runs]
                return sums if node.operation == "sum" else [_scaled(s, ONE / count) for s in sums]

    def _applied(self, part: Part, data: Node) -> list[Polynomial]:
        X, _, columns = data.operands
        order = matching(columns, part.columns)
        X, name, outputs = X if order is None else X[:, order], part.name, part.outputs
        if name in self.flat:  # its w is a variable of the shape (features, outputs)
            return [
                {(name, j * outputs + k): rational(x) for j, x in row.items()}
                for row in _sparse_rows(X)
                for k in range(outputs)
            ]
        sets = self.sets[name]
        place = next((k for k, known in enumerate(sets) if equal(X, known)), len(sets))
        if place == len(sets):
            sets.append(X)
        start = outputs * sum(known.shape[0] for known in sets[:place])
        return [{(name, start + k): ONE} for k in range(outputs * X.shape[0])]

    def _product(self, left: Node, right: Node) -> Any:
        """One side has no unknown, and may be a sparse matrix."""
        if left.operation == "data" or (
            right.operation != "data" and not any(any(terms) for terms in self.of(left).flat)
        ):
            return _combinations(self._factors(left, False), _as_matrix(self._dense(right)))
        return _combinations(self._factors(right, True), _as_matrix(self.of(left).T)).T

    def _dense(self, node: Node) -> Any:
        if sp.issparse(M := node.operands[0]):
            node = Node("data", node.shape, (M.toarray(), None))
        return self.of(node)

    def _factors(self, node: Node, transposed: bool) -> list[dict[int, Rational]]:
        """The rows of a matrix or a vector of data."""
        M = node.operands[0] if node.operation == "data" else self.of(node)
        M = M.reshape(1, M.size) if M.ndim == 1 else M.T if transposed else M
        if node.operation == "data":
            return [{j: rational(x) for j, x in row.items()} for row in _sparse_rows(M)]
        return [{j: terms[CONSTANT] for j, terms in enumerate(row) if terms} for row in M]


def _sparse_rows(X: Matrix) -> list[dict[int, float]]:
    M = sp.csr_array(X)  # ours have no entry twice
    columns, data, ends = M.indices.tolist(), M.data.tolist(), M.indptr.tolist()
    return [{columns[k]: data[k] for k in range(a, b) if data[k]} for a, b in pairwise(ends)]


def _as_matrix(array: Any) -> Any:
    return array[:, None] if array.ndim == 1 else array


def _combinations(rows: list[dict[int, Rational]], M: Any) -> Any:
    sums = [_sum(_scaled(column[j], x) for j, x in row.items()) for row in rows for column in M.T]
    return np.array(sums, dtype=object).reshape(len(rows), M.shape[1])


def _each(function: Any, *arrays: Any) -> Any:
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), dtype=object)


def _sum_of_arrays(arrays: list[Any], shape: tuple[int, ...]) -> list[Polynomial]:
    return [_sum(x) for x in zip(*(np.broadcast_to(a, shape).flat for a in arrays), strict=True)]


def _sum_of(*parts: Polynomial) -> Polynomial:
    return _sum(parts)


def _sum(parts: Iterable[Polynomial]) -> Polynomial:
    total: Polynomial = {}
    for part in parts:
        for key, x in part.items():
            total[key] = total[key] + x if key in total else x
    return {key: x for key, x in total.items() if x}


def _scaled(terms: Polynomial, factor: Rational) -> Polynomial:
    return {key: x * factor for key, x in terms.items()} if factor else {}


def _negated(terms: Polynomial) -> Polynomial:
    return {key: -x for key, x in terms.items()}


def _times(factor: Polynomial, terms: Polynomial) -> Polynomial:
    return _scaled(terms, factor.get(CONSTANT, ZERO))


def _divided(terms: Polynomial, divisor: Polynomial) -> Polynomial:
    if not divisor:
        raise ProofError("Taken exactly, the program divides by 0.")
    return _scaled(terms, 1 / divisor[CONSTANT])


def _squared(terms: Polynomial) -> Polynomial:
    if CONSTANT in terms:
        raise ProofError("Taken exactly, the expression in a sum_squares has a constant term.")
    return {(*key, 2): x * x for key, x in terms.items()}
