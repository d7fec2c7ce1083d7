"""The certificate of a declared program or a plain QP, row by row and unknown by unknown.

With functions w and a vector z of variables, every program is::

    minimise    ½ r‖w‖² + g·w(X) + ½ zᵀRz + cᵀz
    subject to  S w(X) + Ez ≥ t  (or = t),    some z ≥ 0

A row has a multiplier α and a *room*, S w(X) + Ez − t. An entry of z has a *reduced cost*,
Rz + c − Eᵀα. Beside rw = Σ (Sᵀα − g)ᵢ φ(xᵢ), the KKT conditions are symmetric:

- A row has room ≥ 0 and α ≥ 0, and one of the two is 0. An equality has room 0.
- An entry has z ≥ 0 and reduced cost ≥ 0, and one of the two is 0. A free one has reduced cost 0.

A zero in α or z must be exact. A room or a reduced cost is 0 within the tolerance, on a scale of
its own. Only the matrices are read, and w(X) is summed afresh, so the derived dual, the lowering
and the solvers are all untrusted.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmqp.certificate import (
    DECISION_SLACK,
    OBJECTIVE_ERROR,
    SUM_ROUNDINGS,
    Certificate,
    stationarity,
)
from svmqp.core.arrays import EPS, TINY, Bools, Floats, largest
from svmqp.core.evaluation import Convexity, Evaluation, Evaluator
from svmqp.core.ownership import ReadOnlyDict
from svmqp.core.units import TERM_SHARE, own_sizes, raised, units, widened
from svmqp.program.form import Answer, Form

#: From the most to the least that is known.
CONVEXITIES: tuple[Convexity, ...] = ("by construction", "tested", "sampled")
#: A sum of less than this share of the largest constant may be a rounding error that stands for 0.
NOISE = 4 * EPS


@dataclass(frozen=True, eq=False)
class Sums:
    """The rooms or the reduced costs."""

    values: Floats
    #: The natural size of each, from the program's data.
    unit: Floats
    #: The size of what was summed in each: the terms with unknowns, and the constant.
    terms: Floats
    constants: Floats

    @property
    def scale(self) -> Floats:
        """The unit with an allowance for rounding, but no more than all that was summed.

        Units come from the whole program. Without that limit, much larger unknowns elsewhere
        would hide a row that is plainly broken.
        """
        scale = widened(self.unit + np.abs(self.values), self.terms)
        summed = self.terms + np.abs(self.constants)
        # Constants count only as far as some terms reach: 1e20 often means "no bound".
        reached = min(largest(self.constants), largest(self.terms))
        return np.where(summed <= NOISE * reached, scale, np.minimum(scale, summed))

    @property
    def relative(self) -> Floats:
        return self.values / self.scale

    @property
    def rounding(self) -> Floats:
        """The error that rounding may have left in each, on its scale."""
        return EPS * self.terms / self.scale


@dataclass(frozen=True, eq=False)
class Measured:
    """An answer's functions, rooms and reduced costs."""

    #: For each part, one evaluation per output.
    functions: list[list[Evaluation]]
    room: Sums
    reduced_cost: Sums
    #: The rounding in w(X), as a share of each row's unit. The room's scale excuses this error,
    #: but it would be in every prediction too, so it has a limit of its own.
    function_rounding: Floats
    #: The root of a typical term of the objective, from which the other units come.
    common_unit: float


def measure(form: Form, evaluators: Sequence[Evaluator], answer: Answer) -> Measured:
    """Sum every room and every reduced cost."""
    z, alpha, E = answer.z, answer.alpha, form.E
    functions, rooms, kernel_terms = [], E @ z - form.t, np.zeros(len(form.t))
    for part, evaluator, w in zip(form.parts, evaluators, answer.w, strict=True):
        u = part.coef(alpha).T.copy()
        outputs = [evaluator(u[k], None if w is None else w[:, k].copy()) for k in range(len(u))]
        rooms += part.S @ np.column_stack([f.values for f in outputs]).ravel()
        kernel_terms += abs(part.S) @ np.column_stack([f.terms for f in outputs]).ravel()
        functions.append(outputs)

    row_unit, cost_unit, common_unit = _units(form, evaluators, answer)
    room = Sums(rooms, row_unit, kernel_terms + abs(E) @ np.abs(z), form.t)
    costs = form.R @ z + form.c - _column_sums(form, alpha)
    cost_terms = abs(form.R) @ np.abs(z) + np.abs(alpha) @ abs(E)
    reduced_cost = Sums(costs, cost_unit, cost_terms, form.c)
    function_rounding = EPS * kernel_terms / (row_unit + np.abs(rooms))
    return Measured(functions, room, reduced_cost, function_rounding, common_unit)


def _units(
    form: Form, evaluators: Sequence[Evaluator], answer: Answer
) -> tuple[Floats, Floats, float]:
    """A unit for each room, one for each reduced cost, and their common one."""
    compliance = np.zeros(len(form.t))  # how far a multiplier of 1 moves its own row, through w
    for part, evaluator in zip(form.parts, evaluators, strict=True):
        compliance += part.S.power(2) @ np.repeat(evaluator.diagonal(), part.outputs) / part.r
    c, t = own_sizes(form.c), own_sizes(form.t)
    from_data = units(form.R.diagonal(), c, form.E.tocoo(), t, compliance)
    cost_unit, row_unit, common_unit = raised(*from_data, answer.z, answer.alpha)
    return row_unit + t, cost_unit + c, common_unit


def certify(
    form: Form, evaluators: Sequence[Evaluator], answer: Answer, found: Measured
) -> Certificate:
    """The KKT conditions and the duality gap of a measured answer."""
    z, alpha = answer.z, answer.alpha
    room, cost = found.room.relative, found.reduced_cost.relative
    normals = [stationarity(f.normals) for outputs in found.functions for f in outputs]
    conditions = {
        "primal feasibility": _worst(_miss(room, form.equal), _wrong_sign(z, form.nonneg)),
        "dual feasibility": _worst(
            np.minimum(cost[form.nonneg], 0.0), _wrong_sign(alpha, ~form.equal)
        ),
        "stationarity": _worst(cost[~form.nonneg], np.array(normals)),
        "complementary slackness": _worst(
            _spare(room, alpha, ~form.equal), _spare(cost, z, form.nonneg)
        ),
    }
    primal, dual = _objectives(form, answer, found)
    # The gap is Σ α·room + Σ z·(reduced cost), so it cannot be known better than those products.
    products = np.abs(alpha) @ found.room.unit + np.abs(z) @ found.reduced_cost.unit
    size = max(abs(primal), TERM_SHARE * float(products), TINY)
    in_functions = found.function_rounding / DECISION_SLACK
    return Certificate(
        primal,
        dual,
        gap=abs(primal - dual) / size,
        conditions=ReadOnlyDict(conditions),
        rounding=_worst(found.room.rounding, found.reduced_cost.rounding, in_functions),
        w_error=_w_error(form, answer, found, abs(primal - dual) + OBJECTIVE_ERROR * size),
        kernel_shift=max((evaluator.kernel_shift for evaluator in evaluators), default=0.0),
        convexity=max((e.convexity for e in evaluators), key=CONVEXITIES.index, default="tested"),
    )


def _worst(*residuals: Floats) -> float:
    return largest(np.concatenate(residuals))


def _miss(values: Floats, exact: Bools) -> Floats:
    """By how much each is below 0, or off 0 where it must be ``exact``."""
    return np.where(exact, values, np.minimum(values, 0.0))


def _wrong_sign(values: Floats, signed: Bools) -> Floats:
    """1 for each negative entry: a sign can be met exactly."""
    return np.minimum(np.sign(values[signed]), 0.0)


def _spare(values: Floats, partners: Floats, signed: Bools) -> Floats:
    """The rooms or reduced costs that are positive although their partner is too."""
    return np.maximum(values, 0.0)[signed & (partners > 0)]


def _objectives(form: Form, answer: Answer, found: Measured) -> tuple[float, float]:
    """The primal objective, and the Lagrangian's least value, given that z is stationary."""
    z, quadratic = answer.z, answer.z @ (form.R @ answer.z) / 2
    primal = form.constant + quadratic + form.c @ z
    dual = form.constant - quadratic + form.t @ answer.alpha
    for part, outputs in zip(form.parts, found.functions, strict=True):
        u, g = part.coef(answer.alpha), part.g.reshape(-1, part.outputs)
        for k, f in enumerate(outputs):
            given = implied = u[:, k] @ f.values
            if f.normals is not None:
                given, implied = (w @ w for w in (f.normals.given, f.normals.implied))
            primal += part.r * given / 2 + g[:, k] @ f.values
            dual -= part.r * implied / 2
    return float(primal), float(dual)


def _w_error(form: Form, answer: Answer, found: Measured, gap: float) -> float:
    """½r‖w − w*‖² is at most the gap, once each miss is charged at its multiplier's price."""
    if not form.parts:
        return 0.0
    for sums, prices in ((found.room, answer.alpha), (found.reduced_cost, answer.z)):
        gap += float(np.abs(prices) @ (np.abs(sums.values) + SUM_ROUNDINGS * EPS * sums.terms))
    return math.sqrt(2 * gap / min(part.r for part in form.parts))


def _column_sums(form: Form, alpha: Floats) -> Floats:
    """Eᵀα, summed pairwise. Down rows sorted by class, a running sum would lose its digits."""
    columns = form.E.tocsc()
    # reduceat needs an entry at every start, and gives an empty column that entry instead of 0.
    products = np.append(columns.data * alpha[columns.indices], 0.0)
    return np.where(np.diff(columns.indptr), np.add.reduceat(products, columns.indptr)[:-1], 0.0)
