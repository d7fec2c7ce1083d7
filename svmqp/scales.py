"""What the certificate measures each residual against.

A scale is a unit, plus an allowance for the rounding of the residual's own terms. It is local, so
that no far row, wild target or heavy weight can hide another's error.
"""

from typing import NamedTuple

import numpy as np

from svmqp.certificate import Measured, Scales, Sums
from svmqp.core.arrays import EPS, TINY, Floats, largest, typical
from svmqp.core.units import TERM_SHARE, own_sizes, raised, units, widened
from svmqp.program.form import Answer, Form
from svmqp.program.margins import Margins

#: A sum of less than this share of the largest constant may be a rounding error that stands for 0.
STANDS_FOR_ZERO = 4 * EPS
#: A residual and the rounding that may hide more of it can add up. With no allowance for the
#: rounding, each may take this share of the tolerance.
LOOSE_SHARE = 0.5


def of_margins(margins: Margins, answer: Answer, found: Measured, b: float, unit: float) -> Scales:
    """For a formulation that states the ``unit`` of its rows, such as the margin's height."""
    form, m, terms = margins.form, margins.size, found.room.terms
    (function,) = found.functions
    sizes = np.abs(function.values + b)[margins.rows]
    room = unit + TERM_SHARE * (terms[:m] + sizes)
    cancellation = (found.function_terms[:m] + abs(b) + sizes) / np.maximum(sizes, unit)
    cancellation[margins.idle.ravel()] = 0.0  # a row without weight constrains nothing
    # A sum of the multipliers is measured by a typical one, and a slack's C − α by its own terms.
    summed = np.abs(form.c) + found.reduced_cost.terms
    cost = typical(answer.alpha[:m]) + TERM_SHARE * summed
    for slack in margins.slacks:
        cost[slack.columns] = summed[slack.columns]
    if margins.budget is not None:
        spent = terms[:m][answer.z[margins.budget.columns] > 0].sum()
        room = np.append(room, max(-form.t[m], 1.0) + TERM_SHARE * spent)
    return Scales(room, cost + TINY, cancellation, unit)


class Units(NamedTuple):
    """The natural size of each room and each reduced cost of a program."""

    room: Floats
    reduced_cost: Floats
    #: The root of a typical term of the objective, from which the others come.
    common: float


def units_of(form: Form, answer: Answer, found: Measured) -> Units:
    """From the program's data, as :mod:`svmqp.core.units` describes."""
    compliance = np.zeros(len(form.t))  # how far a multiplier of 1 moves its own row, through w
    for part, f in zip(form.parts, found.functions, strict=True):
        compliance += part.S.power(2) @ np.repeat(f.evaluator.diagonal(), part.outputs) / part.r
    c, t = own_sizes(form.c), own_sizes(form.t)
    from_data = units(form.R.diagonal(), c, form.E.tocoo(), t, compliance)
    cost_unit, row_unit, common_unit = raised(*from_data, answer.z, answer.alpha)
    return Units(row_unit + t, cost_unit + c, common_unit)


def of_program(form: Form, answer: Answer, found: Measured, *, loose: bool = False) -> Scales:
    """For a program or a QP, which states no unit.

    A ``loose`` tolerance would multiply the allowance for rounding too, so it gets none.
    """
    unit, slopes = units_of(form, answer, found), np.zeros(len(form.t))
    for part in form.parts:
        slopes += abs(part.S).sum(axis=1)
    return Scales(
        _scale(found.room, unit.room, form.t, loose),
        _scale(found.reduced_cost, unit.reduced_cost, form.c, loose),
        found.function_terms / (unit.room + np.abs(found.room.values)),
        typical(unit.room[slopes > 0] / slopes[slopes > 0]) or 1.0,
    )


def _scale(sums: Sums, unit: Floats, constants: Floats, loose: bool) -> Floats:
    """The unit with an allowance for rounding, but no more than all that was summed.

    Units come from the whole program. Without that limit, much larger unknowns elsewhere would
    hide a row that is plainly broken.
    """
    scale = unit + np.abs(sums.values)
    scale = LOOSE_SHARE * scale if loose else widened(scale, sums.terms)
    summed = sums.terms + np.abs(constants)
    # Constants count only as far as some terms reach: 1e20 often means "no bound".
    reached = min(largest(constants), largest(sums.terms))
    return np.where(summed <= STANDS_FOR_ZERO * reached, scale, np.minimum(scale, summed))
