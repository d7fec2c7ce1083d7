"""Decide whether an answer is optimal, from the data and the primal as it was declared.

With functions w and a vector z of variables, every formulation and every QP is::

    minimise    ½ r‖w‖² + g·w(X) + ½ zᵀRz + cᵀz
    subject to  S w(X) + Ez ≥ t  (or = t),    some z ≥ 0

Each function is a *part* of the program, with its own kernel φ(x)·φ(x′) and its own r, g and S.
A row has a multiplier α and a *room*, S w(X) + Ez − t. An entry of z has a *reduced cost*,
Rz + c − Eᵀα. Beside w = Σ uᵢφ(xᵢ) for u = (Sᵀα − g)/r, the KKT conditions are symmetric:

- A row has room ≥ 0 and α ≥ 0, and one of the two is 0. An equality has room 0.
- An entry has z ≥ 0 and reduced cost ≥ 0, and one of the two is 0. A free one has reduced cost 0.

In the soft margin, z is (b, ξ). A room is y·f − 1 + ξ, the reduced cost of ξ is C − α, and that of
b is −Σyα.

There are three steps, which ``declared/judging.py`` takes. :func:`evaluate` sums each w(X) afresh,
:func:`measure` sums the rooms and reduced costs, and :func:`certify` tests them. A zero in α or z
must be exact. A room or a reduced cost must be 0 to within the tolerance, on a scale of its own
from :mod:`svmqp.scales`. Nothing here knows a solver, a loss or the derived dual.

A sum's ``terms`` is the sum of its summands' sizes. Rounding errs by about EPS times that, and a
scale allows for it by including TERM_SHARE times as much.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svmqp.core.arrays import EPS, TINY, Bools, Floats, Frozen, largest, norm, typical
from svmqp.core.evaluation import Convexity, Evaluation, Evaluator, Normals
from svmqp.core.ownership import ReadOnlyDict
from svmqp.core.units import TERM_SHARE
from svmqp.program.form import Answer, Form, interleaved

DEFAULT_TOL = 1e-9
#: The share of its terms in the scale of an entry of w = Σ uᵢφ(xᵢ). At 1e-9 it allows 2,200
#: roundings, since u comes from a linear solve.
COLUMN_SHARE = 2.0**-11
#: Rounding may put this many times the tolerance into a decision value, and no more.
DECISION_SLACK = 10
#: What the bound on w's error allows for: roundings of a sum's terms, and of the two objectives.
SUM_ROUNDINGS = 4
OBJECTIVE_ERROR = 2 * SUM_ROUNDINGS * EPS
#: From the most to the least that is known.
CONVEXITIES: tuple[Convexity, ...] = ("by construction", "tested", "sampled")


@dataclass(frozen=True)
class Certificate:
    """The evidence that a solution is optimal, in floating point.

    Attributes
    ----------
    primal : float
        The objective at the answer, which is an upper bound on the optimum.
    dual : float
        The dual's objective at the multipliers, which is a lower bound.
    gap : float
        abs(primal − dual) / abs(primal). The divisor is never less than 2⁻¹⁸ times the sum of the
        multipliers and the variables, each times the scale of its own condition.
    conditions : dict of str to float
        Each KKT condition's worst relative residual.
    rounding : float
        The relative error that rounding may have put in the objective, or one tenth of the
        worst in any decision value. It must be within the tolerance too, or the rest means little.
    w_error : float
        An upper bound on ‖w − w*‖, if the optimal multipliers add up to no more than these.
    kernel_shift : float
        δ, if the Gram matrix was convex only to within its own rounding, and otherwise 0. The
        optimum is that of K + δI, with the least δ that makes the problem convex.
    convexity : {"by construction", "tested", "sampled"}
        How the problem is known to be convex. "sampled" means that the kernel was tested whole
        on the support, and elsewhere only on random blocks and directions.
    """

    primal: float
    dual: float
    gap: float
    conditions: Mapping[str, float]
    rounding: float
    w_error: float
    kernel_shift: float = 0.0
    # A stored estimator may not say, and this default claims the least.
    convexity: Convexity = "sampled"

    @property
    def kkt(self) -> float:
        """The worst of the conditions."""
        return float(np.max(list(self.conditions.values())))

    def failures(self, tol: float = DEFAULT_TOL) -> dict[str, float]:
        """The measures that are not within ``tol``."""
        measures = {**self.conditions, "gap": self.gap, "rounding": self.rounding}
        return {name: value for name, value in measures.items() if not value <= tol}

    def shortcoming(self, tol: float) -> str:
        """The failures in words."""
        missed = ", ".join(f"{name} {value:.1e}" for name, value in self.failures(tol).items())
        return f"at this precision the answer misses tol = {tol:g} ({missed})"


class Summed(NamedTuple):
    """One function of an answer, summed afresh."""

    evaluator: Evaluator
    outputs: list[Evaluation]
    #: w(X), flattened row by row, and the size of the terms in each value.
    values: Floats
    terms: Floats
    #: ‖w‖² for the answer's own w, and for the one that its multipliers give.
    square: float
    dual_square: float


class Sums(NamedTuple):
    """The rooms or the reduced costs."""

    values: Floats
    terms: Floats


class Measured(NamedTuple):
    functions: Sequence[Summed]
    room: Sums
    reduced_cost: Sums
    #: The part of the rooms' terms that is in S w(X).
    function_terms: Floats


class Scales(NamedTuple):
    """What each room and each reduced cost is a share of."""

    room: Floats
    reduced_cost: Floats
    #: Per row, by what factor the terms of its decision value exceed the size that matters.
    cancellation: Floats
    #: The natural size of a function's values.
    unit: float


def evaluate(
    form: Form, evaluators: Sequence[Evaluator], alpha: Floats, ws: Sequence[Floats | None]
) -> list[Summed]:
    """Step 1. Each function comes from its w where the answer has one, and otherwise from α."""
    functions = []
    for part, evaluator, w in zip(form.parts, evaluators, ws, strict=True):
        u = np.ascontiguousarray(part.coef(alpha).T)
        outputs = [evaluator(u[k], None if w is None else w[:, k].copy()) for k in range(len(u))]
        values, terms = (
            interleaved([f.values for f in outputs]),
            interleaved([f.terms for f in outputs]),
        )
        squares = [_squares(coef, output) for coef, output in zip(u, outputs, strict=True)]
        given, implied = sum(x for x, _ in squares), sum(x for _, x in squares)
        functions.append(Summed(evaluator, outputs, values, terms, given, implied))
    return functions


def _squares(u: Floats, f: Evaluation) -> tuple[float, float]:
    if f.normals is None:  # w has no entries of its own, and ‖w‖² = uᵀKu
        return (float(u @ f.values),) * 2
    return float(f.normals.given @ f.normals.given), float(f.normals.implied @ f.normals.implied)


def measure(form: Form, functions: Sequence[Summed], answer: Answer) -> Measured:
    """Step 2. The sums, and beside each the same sum of its terms' sizes."""
    z, alpha, abs_E = answer.z, answer.alpha, form.E_blocks.sizes()
    function_terms, z_sizes = np.zeros(len(alpha)), np.abs(z)
    for part, f in zip(form.parts, functions, strict=True):
        function_terms += part.S_blocks.sizes().dot(f.terms)
    room = Sums(rooms(form, [f.values for f in functions], z), function_terms + abs_E.dot(z_sizes))
    cost_terms = form.R_blocks.sizes().dot(z_sizes) + abs_E.tdot(np.abs(alpha))
    return Measured(functions, room, Sums(reduced_costs(form, answer), cost_terms), function_terms)


def rooms(form: Form, values: Sequence[Floats], z: Floats) -> Floats:
    """S w(X) + Ez − t."""
    total = form.E_blocks.dot(z) - form.t
    for part, f in zip(form.parts, values, strict=True):
        total += part.S_blocks.dot(f)
    return total


def reduced_costs(form: Form, answer: Answer) -> Floats:
    """Rz + c − Eᵀα."""
    return form.R_blocks.dot(answer.z) + form.c - form.E_blocks.tdot(answer.alpha)


def certify(form: Form, answer: Answer, found: Measured, scales: Scales) -> Certificate:
    """Step 3. The KKT conditions and the duality gap."""
    z, alpha, functions = answer.z, answer.alpha, found.functions
    room, cost = found.room.values / scales.room, found.reduced_cost.values / scales.reduced_cost
    inequality, signed = ~form.equal, form.nonneg
    normals = [f.normals for x in functions for f in x.outputs if f.normals]
    in_w = np.array([largest(_stationarity(w)) for w in normals])
    conditions = {
        "primal feasibility": _worst(_misses(form, room), _wrong_sign(z, signed)),
        "dual feasibility": _worst(np.minimum(cost[signed], 0.0), _wrong_sign(alpha, inequality)),
        "stationarity": _worst(cost[~signed], in_w),
        "complementary slackness": _worst(
            _both_positive(room, alpha, inequality), _both_positive(cost, z, signed)
        ),
    }
    primal = primal_objective(form, z, [f.values for f in functions], [f.square for f in functions])
    dual = dual_objective(form, answer, [f.dual_square for f in functions])
    # The gap is Σ α·room + Σ z·(reduced cost), so it cannot be known better than those products.
    products = float(np.abs(alpha) @ scales.room + np.abs(z) @ scales.reduced_cost)
    size = max(abs(primal), TERM_SHARE * products, TINY)
    return Certificate(
        primal,
        dual,
        gap=abs(primal - dual) / size,
        conditions=ReadOnlyDict(conditions),
        rounding=_rounding(found, scales, alpha / size),  # a room moves the objective by α
        w_error=_w_error(form, answer, found, abs(primal - dual) + OBJECTIVE_ERROR * size),
        kernel_shift=max((f.evaluator.kernel_shift for f in functions), default=0.0),
        convexity=max(
            (f.evaluator.convexity for f in functions), key=CONVEXITIES.index, default="tested"
        ),
    )


def _worst(*residuals: Floats) -> float:
    return largest(np.concatenate(residuals))


def _misses(form: Form, room: Floats) -> Floats:
    """By how much each row is broken."""
    return np.where(form.equal, room, np.minimum(room, 0.0))


def _wrong_sign(values: Floats, signed: Bools) -> Floats:
    """1 for each negative entry: a sign can be met exactly."""
    return np.sign(values[signed & (values < 0)])


def _both_positive(values: Floats, partners: Floats, signed: Bools) -> Floats:
    """The rooms or reduced costs that are positive although their partner is too."""
    return np.maximum(values[signed & (partners > 0)], 0.0)


def _stationarity(normals: Normals) -> Floats:
    """The given w less Σ uᵢφ(xᵢ), entry by entry."""
    # In a feature that the support does not have, w is held to the rounding of a typical one.
    floor = EPS * typical(normals.terms) / TERM_SHARE + TINY
    scale = np.abs(normals.given) + COLUMN_SHARE * normals.terms + floor
    return (normals.given - normals.implied) / scale


def primal_objective(
    form: Form, z: Floats, values: Sequence[Floats], squares: Sequence[float]
) -> float:
    """The objective, given each function's w(X) and ‖w‖²."""
    total = form.constant + z @ form.R_blocks.dot(z) / 2 + form.c @ z
    for part, f, square in zip(form.parts, values, squares, strict=True):
        total += part.r * square / 2 + part.g @ f
    return float(total)


def dual_objective(form: Form, answer: Answer, squares: Sequence[float]) -> float:
    """The Lagrangian's least value, if z is stationary and these are the multipliers' ‖w‖²."""
    total = form.constant - answer.z @ form.R_blocks.dot(answer.z) / 2 + form.t @ answer.alpha
    return float(
        total - sum(p.r * square / 2 for p, square in zip(form.parts, squares, strict=True))
    )


def _rounding(found: Measured, scales: Scales, sensitivities: Floats) -> float:
    """An estimate of the relative rounding error that the tests above cannot see."""
    # A room's scale allows for the rounding of w(X), but that would be in every prediction too.
    in_functions = scales.cancellation / DECISION_SLACK
    terms = found.room.terms + found.function_terms  # w(X) is in the norm as well
    in_objective = norm(terms * sensitivities) / 4  # a typical error is a quarter of EPS
    in_sums = (
        _beyond_allowance(found.room, scales.room),
        _beyond_allowance(found.reduced_cost, scales.reduced_cost),
    )
    return EPS * _worst(in_functions, np.array([in_objective]), *in_sums)


def _beyond_allowance(sums: Sums, scale: Floats) -> Floats:
    """The terms of the sums whose scale does not allow for them. Such a sum may be 0 by luck."""
    shares = sums.terms / scale
    return shares[shares > 1 / TERM_SHARE]


def _w_error(form: Form, answer: Answer, found: Measured, gap: float) -> float:
    """½r‖w − w*‖² is at most the gap, once each miss is charged at its multiplier's price."""
    if not form.parts:
        return 0.0
    for sums, prices in ((found.room, answer.alpha), (found.reduced_cost, answer.z)):
        gap += float(np.abs(prices) @ (np.abs(sums.values) + SUM_ROUNDINGS * EPS * sums.terms))
    # At the optimum, the most broken row may have a multiplier as large as all these together.
    gap += largest(_misses(form, found.room.values)) * float(np.abs(answer.alpha).sum())
    return math.sqrt(2 * gap / min(part.r for part in form.parts))


@dataclass(frozen=True, eq=False)
class Assessment(Frozen):
    """What a formulation's solution keeps of all this. Stored estimators name this class."""

    certificate: Certificate
    #: f − problem.offset on the training rows.
    f: Floats
    #: How far each constraint is from holding without slack, such as 1 − y·f. It has a row for
    #: each side, and a column for each row of the data.
    shortfall: Floats
    slack: Floats
    #: Per row, the shortfall that counts as zero.
    tie: Floats
    norm_squared: float
    unit: float
