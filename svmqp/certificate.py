"""Decide whether a point is optimal, from the data and the problem as stated.

Every built-in formulation has f = w·φ(x) + b, and one or two constraints on each row, such as
y·f ≥ 1. By how much one fails is its *shortfall*, here 1 − y·f. The problem is::

    minimise  ½‖w‖² + Σ cost·ξ  subject to  shortfall ≤ ξ,  ξ ≥ 0

or a variant with ξ², a budget for Σξ, or a ρ or ε that is unknown too. Each constraint has a
multiplier α and a side ±1, and u = Σ side·α is a row's coefficient in w = Σ uᵢφ(xᵢ).

Nothing here knows a solver. An evaluator sums f afresh on every row, the formulation's *claim*
gives the shortfalls and costs, and one function below measures each condition.

Each residual is measured on a scale of its own: the unit of its row or constraint, plus the
rounding of its own terms. So no far row, wild target or heavy weight can hide another's error.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from svmqp.core.arrays import EPS, TINY, Floats, Frozen, largest, norm, typical
from svmqp.core.evaluation import Convexity, Evaluation, Evaluator, Normals
from svmqp.core.ownership import ReadOnlyDict
from svmqp.core.point import Claim, Point
from svmqp.core.protocols import Formulation
from svmqp.core.units import TERM_SHARE

DEFAULT_TOL = 1e-9
#: The share of its terms in the scale of an entry of w = Σ uᵢφ(xᵢ). At 1e-9 it allows 2,200
#: roundings, since u comes from a linear solve.
COLUMN_SHARE = 2.0**-11
#: Rounding may put this many times the tolerance into a decision value, and no more.
DECISION_SLACK = 10
#: What the bound on w's error allows for: roundings of a sum's terms, and of the two objectives.
SUM_ROUNDINGS = 4
OBJECTIVE_ERROR = 2 * SUM_ROUNDINGS * EPS


@dataclass(frozen=True)
class Certificate:
    """The evidence that a solution is optimal, in floating point.

    Attributes
    ----------
    primal, dual : float
        The two objective values.
    gap : float
        abs(primal − dual) / abs(primal). The divisor is never less than 2⁻¹⁸ · Σα · unit, where the
        unit is 1 for a margin and the targets' spread for a tube. A declared program adds its
        variables to that sum, each times the unit of its reduced cost.
    conditions : dict of str to float
        Each KKT condition's worst relative residual.
    rounding : float
        The relative error that rounding may have put in the objective, or a tenth of that in
        any one decision value. It must be within the tolerance too, or the rest would mean little.
        A declared program has each constraint and reduced cost here in place of the objective.
    w_error : float
        An upper bound on ‖w − w*‖.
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


@dataclass(frozen=True, eq=False)
class Assessment(Frozen):
    """A certificate, and what was computed on the way to it."""

    certificate: Certificate
    #: f − problem.offset on the training rows.
    f: Floats
    #: A row for each side, and a column for each row of the data.
    shortfall: Floats
    slack: Floats
    #: Per row, the shortfall that counts as zero.
    tie: Floats
    #: ‖w‖², with the square of a penalised intercept.
    norm_squared: float
    unit: float


def certify(
    problem: Formulation, evaluator: Evaluator, point: Point
) -> tuple[Assessment, Evaluation]:
    """Measure the KKT conditions and the duality gap at a point, from a new sum of its f."""
    alpha = point.alpha
    u = (problem.sides * alpha).sum(axis=0)
    found = evaluator(u, point.w)
    f, used = found.values + point.b, problem.weights > 0
    # Where a problem has no unit of its own, the claim takes the typical size of f's terms.
    claim = problem.claim(point, f, typical(found.kernel_terms[used]))
    terms = found.terms + abs(point.b) + np.abs(f)
    scale = claim.unit + TERM_SHARE * terms
    tie = DEFAULT_TOL * scale
    slack = _slack(claim, alpha, tie)

    # The level (ρ, ε or a budget's C) is at least 0. And b is 0, unless it is free: a
    # penalised intercept is an entry of w.
    stray = max(-point.level, 0.0 if problem.intercept == "free" else abs(point.b))
    conditions = {
        "primal feasibility": _primal_feasibility(claim, slack, scale, stray),
        "dual feasibility": _dual_feasibility(claim, alpha),
        "stationarity": stationarity(found.normals),
        "complementary slackness": _complementary_slackness(claim, alpha, slack, scale),
        **_balances(claim, alpha),
    }
    if claim.budget is not None:
        conditions["budget"] = _budget(claim.budget, slack, terms)

    norm_squared, primal, dual = _objectives(claim, alpha, slack, u, found)
    # The gap is a sum of products α·room, so it cannot be known better than those.
    size = max(abs(primal), TERM_SHARE * float(np.abs(alpha).sum()) * claim.unit, TINY)
    noise = EPS * terms * used
    certificate = Certificate(
        primal,
        dual,
        gap=abs(primal - dual) / size,
        conditions=ReadOnlyDict(conditions),
        rounding=_rounding(noise, np.maximum(np.abs(f), claim.unit), u / size),
        w_error=_w_error(claim, alpha, slack, noise, abs(primal - dual) + OBJECTIVE_ERROR * size),
        kernel_shift=evaluator.kernel_shift,
        convexity=evaluator.convexity,
    )
    return Assessment(certificate, f, claim.shortfall, slack, tie, norm_squared, claim.unit), found


def _slack(claim: Claim, alpha: Floats, tie: Floats) -> Floats:
    """ξ: the shortfall, or the ξ that α implies if the two differ by no more than a tie.

    Priced at a huge C, a shortfall that is only rounding would swamp the objective. What ξ leaves
    uncovered counts as infeasibility.
    """
    needed = np.maximum(claim.shortfall, 0.0)
    if claim.squared:
        paid = _paid_slack(claim, alpha)
        slack = np.where(np.abs(needed - paid) <= tie, paid, needed)
    else:
        slack = np.where((alpha < claim.cost) & (needed <= tie), 0.0, needed)
    return np.where(np.isinf(claim.cost), 0.0, slack)


def _paid_slack(claim: Claim, alpha: Floats) -> Floats:
    """α/2C, the slack that a multiplier calls for under the squared loss."""
    return np.asarray(
        np.divide(alpha, 2 * claim.cost, out=np.zeros_like(alpha), where=claim.cost > 0)
    )


def _primal_feasibility(claim: Claim, slack: Floats, scale: Floats, stray: float) -> float:
    """Slack covers every shortfall, and none of b, ρ, ε or a budget's C strays from its range."""
    uncovered = np.maximum(claim.shortfall - slack, 0.0)
    return max(largest(uncovered / scale), stray / claim.unit)


def _dual_feasibility(claim: Claim, alpha: Floats) -> float:
    """0 ≤ α ≤ C. A multiplier is its own unit, since bounds can be met exactly."""
    cap = np.where(claim.cost > 0, np.inf, 0.0) if claim.squared else claim.cost
    return largest((alpha - alpha.clip(0.0, cap)) / (np.abs(alpha) + TINY))


def stationarity(normals: Normals | None) -> float:
    """The given w is Σ uᵢφ(xᵢ), entry by entry. Without explicit features, that defines it."""
    if normals is None:
        return 0.0
    # In a feature that the support does not have, w is held to the rounding of a typical one.
    floor = EPS * typical(normals.terms) / TERM_SHARE + TINY
    scale = np.abs(normals.given) + COLUMN_SHARE * normals.terms + floor
    return largest((normals.given - normals.implied) / scale)


def _complementary_slackness(claim: Claim, alpha: Floats, slack: Floats, scale: Floats) -> float:
    """A row with α > 0 has no room to spare, and all slack is paid for in full."""
    room = (slack - claim.shortfall) * (alpha > 0)
    if claim.squared:
        unpaid = np.abs(slack - _paid_slack(claim, alpha)) * (claim.cost > 0)
    else:
        unpaid = slack * (alpha < claim.cost)
    return largest(np.maximum(room, unpaid) / scale)


def _balances(claim: Claim, alpha: Floats) -> dict[str, float]:
    """The dual's equalities, in units of a typical multiplier."""
    scale = typical(alpha) + TERM_SHARE * float(np.abs(alpha).sum()) + TINY
    return {name: abs(residual) / scale for name, residual in claim.balances.items()}


def _budget(budget: float, slack: Floats, terms: Floats) -> float:
    """Σξ = B: more is infeasible, and with less a wider margin would do."""
    scale = max(budget, 1.0) + TERM_SHARE * float((terms * (slack > 0)).sum())
    return abs(float(slack.sum()) - budget) / scale


def _objectives(
    claim: Claim, alpha: Floats, slack: Floats, u: Floats, found: Evaluation
) -> tuple[float, float, float]:
    """‖w‖², the primal objective and the dual one."""
    if found.normals is None:
        norm_squared = dual_norm_squared = u @ found.values
    else:
        w, implied = found.normals.given, found.normals.implied
        norm_squared, dual_norm_squared = w @ w, implied @ implied
    primal = norm_squared / 2 + claim.primal_terms
    dual = claim.dual_terms - dual_norm_squared / 2
    price = np.where(np.isinf(claim.cost), 0.0, claim.cost)
    if claim.squared:
        primal += (price * slack**2).sum()
        dual -= (alpha * _paid_slack(claim, alpha)).sum() / 2
    elif claim.budget is None:
        primal += (price * slack).sum()
    return float(norm_squared), float(primal), float(dual)


def _rounding(noise: Floats, sizes: Floats, sensitivities: Floats) -> float:
    """An estimate of the relative rounding error: in a row's f, or through f in the objective."""
    in_objective = norm(noise * sensitivities) / 4  # a typical error is a quarter of EPS
    return max(largest(noise / sizes) / DECISION_SLACK, in_objective)


def _w_error(claim: Claim, alpha: Floats, slack: Floats, noise: Floats, gap: float) -> float:
    """The objective is strongly convex in w, so ½‖w − w*‖² is at most a feasible point's excess.

    A row that may miss its constraint is repaired at no more than the price of a multiplier.
    """
    missed = np.maximum(claim.shortfall + SUM_ROUNDINGS * noise, 0.0) - slack
    price = np.minimum(claim.cost, np.abs(alpha).sum())
    return math.sqrt(2 * (gap + float((np.maximum(missed, 0.0) * price).sum())))
