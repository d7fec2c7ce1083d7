"""The certificate of a declared program or a plain QP, row by row and unknown by unknown.

It reads the form's matrices, and gets each function's values from a fresh pass. So the derived
dual, the lowering and the solvers are all untrusted. With ``room`` = S w(X) + Ez − t and ``pull`` =
Rz + c − Eᵀα, the KKT conditions are symmetric:

- A row has room ≥ 0 and α ≥ 0, and one of the two is 0. An equality has room = 0.
- An entry of z has z ≥ 0 and pull ≥ 0, and one of the two is 0. A free one has pull = 0.

Zeros must be exact. Each room and each pull is measured on a scale of its own.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmqp.certificate import DECISION_SLACK, Certificate, stationarity
from svmqp.core.arrays import EPS, TINY, Bools, Floats, largest
from svmqp.core.evaluation import Convexity, Evaluation, Evaluator
from svmqp.core.kkt import TERM_SHARE, own_sizes, raised, units, widened
from svmqp.core.ownership import ReadOnlyDict
from svmqp.program.form import Answer, Form

#: From the most to the least that is known.
CONVEXITIES: tuple[Convexity, ...] = ("by construction", "tested", "sampled")


@dataclass(frozen=True, eq=False)
class Sums:
    """The rooms or the pulls, each with its unit and the size of the terms that gave it."""

    values: Floats
    unit: Floats
    terms: Floats

    @property
    def relative(self) -> Floats:
        return self.values / widened(self.unit + np.abs(self.values), self.terms)

    @property
    def rounding(self) -> Floats:
        """The same for the error that rounding may have left in them."""
        return EPS * self.terms / widened(self.unit + np.abs(self.values), self.terms)


@dataclass(frozen=True, eq=False)
class Measured:
    """An answer's functions, rooms and pulls."""

    #: For each part, one evaluation per output.
    functions: list[list[Evaluation]]
    room: Sums
    pull: Sums
    #: The rounding in the functions' values, as a share of each row's unit.
    blur: Floats
    #: The root of a typical term of the objective, from which the other units come.
    common_unit: float


def measure(form: Form, evaluators: Sequence[Evaluator], answer: Answer) -> Measured:
    z, alpha, E = answer.z, answer.alpha, form.E
    functions, values = [], E @ z - form.t
    kernel_terms, softness = np.zeros(len(form.t)), np.zeros(len(form.t))
    for part, evaluator, w in zip(form.parts, evaluators, answer.w, strict=True):
        u = part.coef(alpha).T.copy()
        outputs = [evaluator(u[k], None if w is None else w[:, k].copy()) for k in range(len(u))]
        values += part.S @ np.column_stack([f.values for f in outputs]).ravel()
        kernel_terms += abs(part.S) @ np.column_stack([f.terms for f in outputs]).ravel()
        softness += part.S.power(2) @ np.repeat(evaluator.diagonal(), part.outputs) / part.r
        functions.append(outputs)

    prices, sides = own_sizes(form.c), own_sizes(form.t)
    from_data = units(form.R.diagonal(), prices, E.tocoo(), sides, softness)
    force, length, common = raised(*from_data, z, alpha)
    room = Sums(values, length + sides, kernel_terms + abs(E) @ np.abs(z))
    pull = Sums(
        form.R @ z + form.c - _column_sums(form, alpha),
        force + prices,
        abs(form.R) @ np.abs(z) + np.abs(alpha) @ abs(E),
    )
    blur = EPS * kernel_terms / (room.unit + np.abs(values))
    return Measured(functions, room, pull, blur, common)


def certify(
    form: Form, evaluators: Sequence[Evaluator], answer: Answer, found: Measured
) -> Certificate:
    z, alpha, room, pull = answer.z, answer.alpha, found.room.relative, found.pull.relative
    normals = [stationarity(f.normals) for outputs in found.functions for f in outputs]
    conditions = {
        "primal feasibility": _worst(_miss(room, form.equal), _wrong_sign(z, form.nonneg)),
        "dual feasibility": _worst(
            _miss(pull, ~form.nonneg)[form.nonneg], _wrong_sign(alpha, ~form.equal)
        ),
        "stationarity": _worst(pull[~form.nonneg], np.array(normals)),
        "complementary slackness": _worst(
            _spare(room, alpha, ~form.equal), _spare(pull, z, form.nonneg)
        ),
    }
    primal, dual = _objectives(form, answer, found)
    # The gap is Σ α·room + Σ z·pull, so it cannot be known better than those products.
    products = np.abs(alpha) @ found.room.unit + np.abs(z) @ found.pull.unit
    size = max(abs(primal), TERM_SHARE * float(products), TINY)
    return Certificate(
        primal,
        dual,
        gap=abs(primal - dual) / size,
        conditions=ReadOnlyDict(conditions),
        rounding=_worst(found.room.rounding, found.pull.rounding, found.blur / DECISION_SLACK),
        w_error=_w_error(form, answer, found, abs(primal - dual) + 8 * EPS * size),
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
    """The rooms or pulls that are positive although their partner is too."""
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
    for sums, prices in ((found.room, answer.alpha), (found.pull, answer.z)):
        gap += float(np.abs(prices) @ (np.abs(sums.values) + 4 * EPS * sums.terms))
    return math.sqrt(2 * gap / min(part.r for part in form.parts))


def _column_sums(form: Form, alpha: Floats) -> Floats:
    """Eᵀα, summed pairwise. Down rows sorted by class, a running sum would lose its digits."""
    columns = form.E.tocsc()
    products = np.append(columns.data * alpha[columns.indices], 0.0)
    return np.where(np.diff(columns.indptr), np.add.reduceat(products, columns.indptr)[:-1], 0.0)
