"""The checker's program as matrices and arrays of rationals. Part of the finder."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from flint import fmpq_mat

from svmqp.analysis.proof import checker
from svmqp.analysis.proof.checker import ZERO, Rational
from svmqp.analysis.proof.exact import Rationals
from svmqp.core.arrays import Ints
from svmqp.program.form import Form


class ExactMatrix:
    """The constraints' coefficients on a run of the unknowns."""

    def __init__(self, constraints: list[checker.Constraint], span: range) -> None:
        self.by_row = [
            {k - span.start: x for k, x in c.a.items() if k in span} for c in constraints
        ]
        self.columns = np.array([k for row in self.by_row for k in row], dtype=np.intp)
        self.width = len(span)

    def tdot(self, x: Rationals) -> Rationals:
        sums = [ZERO] * self.width
        for row, factor in zip(self.by_row, x, strict=True):
            for k, entry in row.items() if factor else ():
                sums[k] += entry * factor
        return np.array(sums, dtype=object)

    def used(self, rows: Ints) -> Ints:
        """The columns in which these rows have an entry."""
        return np.unique(np.array([k for i in rows for k in self.by_row[i]], dtype=np.intp))

    def block(self, rows: Ints, columns: Ints) -> Any:
        places = columns.tolist()
        entries = [self.by_row[i].get(k, ZERO) for i in rows for k in places]
        return fmpq_mat(len(rows), len(columns), entries)


class ExactForm:
    """The names of :mod:`svmqp.program.form`. One S, g and u hold all the functions' entries."""

    def __init__(self, form: Form, program: checker.Program, bits: int) -> None:
        self.form, self.program, size = form, program, len(program.R)
        self.bits = 0 if all(f.kernel.is_rational for f in program.functions) else bits
        checker.require_well_formed(program, self.bits)
        self.grams = [checker.Gram(function, bits) for function in program.functions]
        self.outputs = checker.outputs_of(program, self.grams)
        self.E = ExactMatrix(program.constraints, range(size))
        self.S = ExactMatrix(program.constraints, range(size, len(program.c)))
        self.R, self.t = _array(program.R), _array([c.t for c in program.constraints])
        self.c, self.g = _array(program.c[:size]), _array(program.c[size:])
        self.r = _array([f.r for f in program.functions for _ in range(f.outputs * len(f.rows))])

    def coef(self, alpha: Rationals) -> Rationals:
        return (self.S.tdot(alpha) - self.g) / self.r

    def room(self, z: Rationals, u: Rationals) -> Rationals:
        v = [*z, *u]
        for output in self.outputs:
            v[output.span] = output.evaluate(v).values
        return _array([checker.dot(a, v) - t for a, t, _ in self.program.constraints])

    def products(self, rows: Ints) -> Iterator[tuple[Any, Rational]]:
        """For each w, S K Sᵀ on some rows with K as it was computed, and r."""
        chosen = [self.program.constraints[i].a for i in rows]
        return ((checker.inner_products(output, chosen)[0], output.r) for output in self.outputs)


def _array(values: list[Rational]) -> Rationals:
    return np.array(values, dtype=object)
