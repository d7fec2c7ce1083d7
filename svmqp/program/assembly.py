"""Collect an objective and its constraints into the matrices of a form."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.core import checks
from svmqp.core.arrays import EPS, Floats, Matrix, equal, is_sparse, largest
from svmqp.core.columns import matching
from svmqp.core.errors import InputError
from svmqp.core.monitor import checkpoint
from svmqp.core.ownership import detached, seal
from svmqp.kernels.functions import Linear, Precomputed
from svmqp.program.blocks import BlockMatrix, Patch, Run
from svmqp.program.expressions import Constraint, Expression
from svmqp.program.form import Form, Part, laid_out
from svmqp.program.objective import Objective
from svmqp.program.terms import Aligned, Term
from svmqp.program.unknowns import Function, Values, Variable

#: Coefficients of one unknown that cancel to this share of their sizes, as in a difference of two
#: means, add up to 0.
CANCELLED = 64 * EPS
#: A product of two inputs, such as C and a weight, is within this.
MAX_COEFFICIENT = 4 * checks.MAX_MAGNITUDE**2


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
    E, c = _matrix(rooms, {v: layout[v.name].span for v in variables}, size)
    for part in flat:
        (slopes, prices), span = part.on_features(part.X), layout[part.name].span
        E, c[span] = (
            BlockMatrix(E.shape, [*E.blocks, Patch(slice(0, E.shape[0]), span, slopes)]),
            prices,
        )
    R, nonneg = np.zeros(size), np.zeros(size, dtype=bool)
    for term in objective.squares:
        np.add.at(R, layout[term.unknown.name].start + term.index, 2 * term.coef)  # type: ignore[attr-defined]
    for variable in variables:
        nonneg[layout[variable.name].span] = variable.nonneg
    t, exact = np.empty(E.shape[0]), np.empty(E.shape[0], dtype=bool)
    for (span, _), constraint in zip(blocks.values(), constraints.values(), strict=True):
        t[span], exact[span] = 0.0 - constraint.room.constant.ravel(), constraint.relation == "="
    constant, everything = float(objective.affine.constant), slice(0, size)
    curvature = [Run(everything, everything, R, False, False)] if objective.squares else []
    form = Form(
        parts,
        BlockMatrix((size, size), curvature),
        c,
        constant,
        E,
        t,
        nonneg,
        exact,
        layout,
        blocks,
        flat,
    )
    _require_in_range(form, R)
    return form


def _require_in_range(form: Form, R: Floats) -> None:
    """Each number was checked as it came in, but their products may overflow."""
    numbers = [R, form.c, form.t, [form.constant], *(x for p in form.parts for x in ([p.r], p.g))]
    for M in (form.E_blocks, *(part.S_blocks for part in form.parts)):
        numbers += [block.coef if isinstance(block, Run) else block.M.data for block in M.blocks]
    if not (size := largest(np.concatenate(numbers))) <= MAX_COEFFICIENT:
        raise InputError(
            f"The program has a coefficient of {size:g}, beyond the limit of {MAX_COEFFICIENT:g}."
        )


def _require_distinct(names: list[str]) -> None:
    if len(set(names)) == len(names):
        return
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f"The name {name!r} is used twice. Each function, variable, constant and "
                "constraint needs its own.",
                argument="name",
                value=name,
            )


def _part(function: Function, r: float, uses: list[Values], rooms: list[Expression]) -> Part:
    name, outputs = function.name, math.prod(function.shape)
    if not uses:
        raise InputError(f"The function {name} is applied to no rows.", value=name)
    if not r and type(function.kernel) is not Linear:
        raise InputError(
            f"The function {name} has the kernel {function.kernel!r}, so its norm must be in the "
            f"objective: add sum_squares({name}).",
            value=name,
        )
    sets: list[Matrix] = []
    spans = {}
    for values in uses:
        rows = _like_the_first(values, uses[0])
        place = next((k for k, known in enumerate(sets) if _same(rows, known)), len(sets))
        if place == len(sets):
            sets.append(rows)
        start = outputs * sum(known.shape[0] for known in sets[:place])
        spans[values] = slice(start, start + outputs * rows.shape[0])
    if len(sets) > 1 and type(function.kernel) is Precomputed:
        message = f"{name} has a precomputed kernel. Apply it to one Gram matrix, and index that."
        raise InputError(message, value=name)
    X = sets[0] if len(sets) == 1 else seal(_stacked(sets))
    S, g = _matrix(rooms, spans, X.shape[0] * outputs)
    return Part(name, function.kernel, X, uses[0].columns, function.shape, r, g, S)


def _like_the_first(values: Values, first: Values) -> Matrix:
    if values is first:
        return values.rows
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
    rooms: list[Expression], spans: Mapping[Any, slice], width: int
) -> tuple[BlockMatrix, Floats]:
    """The coefficients of the unknowns in ``spans``: in the constraints, and in the objective."""
    blocks, top = list[Run | Patch](), 0
    for room in rooms[:-1]:
        blocks += _blocks(room, slice(top, top := top + room.size), spans)
    prices = BlockMatrix((1, width), _blocks(rooms[-1], slice(0, 1), spans))
    return BlockMatrix((top, width), blocks), prices.tdot(np.ones(1))


def _blocks(room: Expression, rows: slice, spans: Mapping[Any, slice]) -> list[Run | Patch]:
    by_span = defaultdict(list)
    for term in room.terms:
        if (span := spans.get(term.unknown)) is not None:
            by_span[span.start, span.stop].append(term)
    return [_block(terms, rows, slice(*ends)) for ends, terms in by_span.items()]


def _block(terms: list[Term], rows: slice, columns: slice) -> Run | Patch:
    if len(terms) == 1 and isinstance(term := terms[0], Aligned):
        return Run(rows, columns, term.coef, term.width > term.height, term.height > term.width)
    checkpoint()  # X @ w has an entry for each of X's, and they take a while to sort
    height, width = rows.stop - rows.start, columns.stop - columns.start
    entries = [(t.coef, t.rows, t.index) for t in (term.indexed() for term in terms)]
    coef, down, across = map(np.concatenate, zip(*entries, strict=True))
    keys = down * width + across
    order = np.argsort(keys, kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    sums, sizes = (np.add.reduceat(x[order], firsts) for x in (coef, np.abs(coef)))
    kept = ~(np.abs(sums) <= CANCELLED * sizes) | np.isinf(sums)
    places = order[firsts[kept]]
    M = sp.csr_array((sums[kept], (down[places], across[places])), (height, width))
    return Patch(rows, columns, M)
