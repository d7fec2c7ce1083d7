"""A QP as one table: a column for each variable, and the rows of P, q, G and A under them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from svmqp.core.arrays import Matrix, dense
from svmqp.core.matrices import Matrices
from svmqp.core.typesetting import aligned, array, formula, words

#: The most columns and rows that are shown as numbers. A larger QP is shown by its blocks.
MAX_COLUMNS, MAX_ROWS = 14, 48
#: Stands for a zero, so that the structure stands out.
ZERO = "·"
PROGRAM = "½xᵀPx + qᵀx", "Gx ≤ h, Ax = b"

Spans = list[tuple[str, slice]]


@dataclass(frozen=True)
class _Row:
    #: The matrix, on its first row only, and the row's own name.
    matrix: str
    name: str
    #: One cell per column, then the relation and the right-hand side.
    cells: list[str]


def as_text(qp: Matrices) -> str:
    columns, rows = _layout(qp)
    table = [["", "", *columns, "", ""], *([row.matrix, row.name, *row.cells] for row in rows)]
    heading = f"{qp.form} QP: minimise {PROGRAM[0]} subject to {PROGRAM[1]}"
    return f"{heading}\n\n{aligned(table, left=2)}"


def as_latex(qp: Matrices) -> str:
    columns, rows = _layout(qp)
    table = [["", "", *map(words, columns), "", ""]]
    table += [[row.matrix, words(row.name), *map(_typeset, row.cells)] for row in rows]
    rules = [i + 1 for i, row in enumerate(rows) if row.matrix]
    objective, constraints = map(formula, PROGRAM)
    heading = rf"\text{{minimise }} {objective} \quad\text{{subject to }} {constraints}"
    body = array(table, f"ll|{'r' * len(columns)}|cr", rules)
    return f"$${array([[heading], [''], [body]], 'l')}$$"


def _typeset(cell: str) -> str:
    return formula(cell).replace("diag", r"\mathrm{diag}")


def _layout(qp: Matrices) -> tuple[list[str], list[_Row]]:
    small = len(qp.q) <= MAX_COLUMNS and len(qp.q) + len(qp.h) + len(qp.b) <= MAX_ROWS
    columns = _spans(qp.variables, small)
    rows = []
    for symbol, matrix, spans, relation, right in (
        ("P", qp.P, columns, "", None),
        ("q", qp.q[None], [("", slice(0, 1))], "", None),
        ("G", qp.G, _spans(qp.inequalities, small), "≤", qp.h),
        ("A", qp.A, _spans(qp.equalities, small), "=", qp.b),
    ):
        for k, (name, span) in enumerate(spans):
            band = matrix[span]
            cells = [_block(band[:, part]) for _, part in columns]
            side = "" if right is None else _block(right[span, None]).replace(ZERO, "0")
            rows.append(_Row(symbol * (not k), name, [*cells, relation, side]))
    return [name for name, _ in columns], rows


def _spans(blocks: Mapping[str, slice], singly: bool) -> Spans:
    """The blocks with their sizes, or each of their entries with its index."""
    spans = Spans()
    for name, span in blocks.items():
        size = span.stop - span.start
        if size == 1:
            spans.append((name, span))
        elif singly:
            places = enumerate(range(span.start, span.stop))
            spans += [(f"{name}{' ' * (' ' in name)}[{k}]", slice(i, i + 1)) for k, i in places]
        else:
            spans.append((f"{name} ({size})", span))
    return spans


def _block(block: Matrix) -> str:
    """A number if all entries equal it, a multiple of I, "diag", or else the shape."""
    low, high = float(block.min()), float(block.max())
    if low == high:
        return f"{low:.4g}" if low else ZERO
    height, width = block.shape
    if height == width:
        diagonal = dense(block.diagonal())
        if np.count_nonzero(diagonal) == (block != 0).sum():
            if np.ptp(diagonal):
                return "diag"
            return {1: "I", -1: "-I"}.get(diagonal[0], f"{diagonal[0]:.4g} I")
    return f"({height}×{width})"
