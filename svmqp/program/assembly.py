"""Collect an objective and its constraints into the matrices of a form."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.core import checks
from svmqp.core.arrays import EPS, Floats, Matrix, equal, is_sparse
from svmqp.core.columns import matching
from svmqp.core.errors import InputError
from svmqp.core.ownership import detached, seal
from svmqp.kernels.functions import Linear, Precomputed
from svmqp.program.expressions import Constraint, Expression
from svmqp.program.form import Form, Part, laid_out
from svmqp.program.objective import Objective
from svmqp.program.unknowns import Function, Values, Variable

#: Coefficients of one unknown that cancel to this share of their sizes, as in a difference of two
#: means, add up to 0.
CANCELLED = 64 * EPS


def assemble(
    objective: Objective, constraints: Mapping[str, Constraint], constants: Iterable[str]
) -> Form:
    blocks = laid_out({name: constraint.room.shape for name, constraint in constraints.items()})
    # The objective's linear terms are one more row, after the constraints'.
    rooms = [*(constraint.room for constraint in constraints.values()), objective.affine]
    used = {term.unknown: None for room in rooms for term in room.terms}
    used |= {term.unknown: None for term in objective.squares}
    variables = sorted((v for v in used if isinstance(v, Variable)), key=lambda v: v.birth)
    applications: dict[Function, list[Values]] = defaultdict(list)
    for values in used:
        if isinstance(values, Values):
            applications[values.function].append(values)
    norms: dict[Function, float] = defaultdict(float)
    for function, weight in objective.norms:
        norms[function] += 2 * weight
    functions = sorted({*applications, *norms}, key=lambda function: function.birth)
    _require_distinct(
        [*(f.name for f in functions), *(v.name for v in variables), *constraints, *constants]
    )

    every = [_part(f, norms[f], applications[f], rooms) for f in functions]
    parts, flat = (tuple(p for p in every if bool(p.r) == curved) for curved in (True, False))
    shapes = {part.name: (part.X.shape[1], *part.shape) for part in flat}
    layout = laid_out(shapes | {variable.name: variable.shape for variable in variables})
    size = max((block.span.stop for block in layout.values()), default=0)
    if not (size or parts):
        raise InputError("The program has no unknown.")
    E, c = _matrix(rooms, {v: layout[v.name].start for v in variables}, size)
    if flat:
        slopes, prices = zip(*(part.on_features(part.X) for part in flat), strict=True)
        width = sum(map(len, prices))
        E, c[:width] = sp.hstack([*slopes, E[:, width:]], format="csr"), np.concatenate(prices)
    R, nonneg = np.zeros(size), np.zeros(size, dtype=bool)
    for term in objective.squares:
        np.add.at(R, layout[term.unknown.name].start + term.index, 2 * term.coef)  # type: ignore[attr-defined]
    for variable in variables:
        nonneg[layout[variable.name].span] = variable.nonneg
    t = -np.concatenate([room.constant.ravel() for room in rooms])
    is_equality = [constraint.relation == "=" for constraint in constraints.values()]
    rows = np.repeat(np.array(is_equality, dtype=bool), [room.size for room in rooms[:-1]])
    for numbers in (R, c, t, E.data, *(x for p in parts for x in (p.r, p.g, p.S.data))):
        checks.array(numbers, "The program")
    R = sp.diags_array(R, format="csr")
    return Form(parts, R, c, -float(t[-1]), E, t[:-1] + 0.0, nonneg, rows, layout, blocks, flat)


def _require_distinct(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f"The name {name!r} is used twice. Each function, variable, constant and "
                "constraint needs its own.",
                argument="name",
                value=name,
            )


def _part(function: Function, r: float, uses: list[Values], rooms: list[Expression]) -> Part:
    name, outputs = function.name, int(np.prod(function.shape))
    if not uses:
        raise InputError(f"The function {name} is applied to no rows.", value=name)
    if not r and type(function.kernel) is not Linear:
        raise InputError(
            f"The function {name} has the kernel {function.kernel!r}, so its norm must be in the "
            f"objective: add sum_squares({name}).",
            value=name,
        )
    sets: list[Matrix] = []
    starts = {}
    for values in uses:
        rows = _like_the_first(values, uses[0])
        place = next((k for k, known in enumerate(sets) if _same(rows, known)), len(sets))
        if place == len(sets):
            sets.append(rows)
        starts[values] = outputs * sum(known.shape[0] for known in sets[:place])
    if len(sets) > 1 and type(function.kernel) is Precomputed:
        message = f"{name} has a precomputed kernel. Apply it to one Gram matrix, and index that."
        raise InputError(message, value=name)
    X = sets[0] if len(sets) == 1 else seal(_stacked(sets))
    S, g = _matrix(rooms, starts, X.shape[0] * outputs)
    return Part(name, function.kernel, X, uses[0].columns, function.shape, r, g, S)


def _like_the_first(values: Values, first: Values) -> Matrix:
    rows, order = values.rows, matching(values.columns, first.columns)
    if order is not None:
        rows = rows[:, order] if rows.ndim == 2 else detached([row[order] for row in rows])
    if rows.shape[1:] != first.rows.shape[1:]:
        raise InputError(
            f"The function {first.function.name} is applied to rows of the shapes "
            f"{first.rows.shape} and {rows.shape}, which differ in width.",
            argument="X",
        )
    return rows


def _same(A: Matrix, B: Matrix) -> bool:
    if A.ndim == 1:
        return len(A) == len(B) and all(a is b for a, b in zip(A, B, strict=True))
    return equal(A, B)


def _stacked(sets: list[Matrix]) -> Matrix:
    if any(map(is_sparse, sets)):
        return sp.vstack([sp.csr_array(rows) for rows in sets], format="csr")
    return np.concatenate(sets)


def _matrix(
    rooms: list[Expression], starts: Mapping[Any, int], width: int
) -> tuple[Matrix, Floats]:
    """The coefficients of the unknowns in ``starts``: in the constraints, and in the objective."""
    entries, top = [(np.zeros(0), np.zeros(0, np.intp), np.zeros(0, np.intp))], 0
    for room in rooms:
        own = (term for term in room.terms if term.unknown in starts)
        entries += [(t.coef, top + t.rows, starts[t.unknown] + t.index) for t in own]
        top += room.size
    coef, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    keys = rows * width + columns
    order = np.argsort(keys, kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    sums, sizes = (np.add.reduceat(x[order], firsts) for x in (coef, np.abs(coef)))
    kept = ~(np.abs(sums) <= CANCELLED * sizes) | np.isinf(sums)
    places = order[firsts[kept]]
    M = sp.csr_array((sums[kept], (rows[places], columns[places])), (top, width))
    return M[:-1], M[[top - 1]].toarray()[0]
