"""The KKT conditions of any convex QP, each residual on the scale of its own row.

Matrices state no units, and an answer's own sizes will not serve where they are 0 or cancel. So
units come from the data, by medians that no far row or wild target can move.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Ints, Matrix, largest, typical

if TYPE_CHECKING:
    from svmqp.core.qp import QP

#: A residual is measured against its unit plus this share of the terms that were summed to
#: give it. At 1e-9, that allows 17 units of rounding in those terms.
TERM_SHARE = 2.0**-18
#: The most units that those terms may add. Where they would add more, rounding can keep even the
#: optimum from a low score: float64 cannot tell.
MAX_WIDENING = 1000.0
#: Rounds in which curvature passes from variables to their constraints and on to other variables.
ROUNDS = 2


@dataclass(frozen=True)
class KKTResiduals:
    """The four KKT conditions, each as its worst residual on the scale of that residual's row."""

    stationarity: float
    primal_feasibility: float
    dual_feasibility: float
    complementarity: float

    @property
    def worst(self) -> float:
        return float(np.max(list(vars(self).values())))


def residuals(qp: "QP", x: Floats, z: Floats, nu: Floats) -> KKTResiduals:
    M = sp.vstack([sp.csr_array(qp.G), sp.csr_array(qp.A)], format="coo")
    M.eliminate_zeros()
    right, multipliers, magnitudes = np.append(qp.h, qp.b), np.append(z, nu), abs(M)
    force, length = _units(qp.P.diagonal(), qp.q, magnitudes, right)

    curving = qp.P @ x
    force = _widened(
        force + abs(qp.q) + abs(curving), abs(qp.P) @ abs(x) + abs(multipliers) @ magnitudes
    )
    room = right - M.tocsr() @ x
    length = _widened(length + abs(room) + abs(right), magnitudes.tocsr() @ abs(x))
    # A multiplier counts by the most that it does to any variable's stationarity.
    effect = np.zeros(len(right))
    np.fmax.at(effect, M.row, magnitudes.data / force[M.col])
    effect[effect == 0] = 1.0
    pull, room, misses = z * effect[: len(z)], (room / length)[: len(z)], (room / length)[len(z) :]
    return KKTResiduals(
        stationarity=largest((curving + qp.q + multipliers @ M) / force),
        primal_feasibility=largest(np.append(np.minimum(room, 0.0), misses)),
        dual_feasibility=largest(np.minimum(pull, 0.0)),
        complementarity=largest(np.minimum(abs(pull), 1.0) * room),
    )


def _widened(unit: Floats, terms: Floats) -> Floats:
    return np.asarray(unit + np.minimum(TERM_SHARE * terms, MAX_WIDENING * unit))


def _units(curvature: Floats, q: Floats, M: Matrix, right: Floats) -> tuple[Floats, Floats]:
    """A unit for each variable's gradient, and one for each constraint's value.

    A variable has a stiffness: its curvature, or what its constraints pass on to it. A constraint
    has a compliance. Their roots turn every entry of q and of the right-hand side into the root
    of an energy, and a typical one of those, from the smaller side, is the common unit.
    """
    stiffness = np.maximum(curvature, 0.0) if (curvature > 0).any() else np.ones(len(q))
    for _ in range(ROUNDS):
        compliance = _passed_on(stiffness, M.col, M.data, M.row, len(right))
        stiffness = np.maximum(stiffness, _passed_on(compliance, M.row, M.data, M.col, len(q)))
    force, length = (
        np.sqrt(np.where(x > 0, x, typical(x) or 1.0)) for x in (stiffness, compliance)
    )
    unit = min(filter(None, (typical(q / force), typical(right / length))), default=1.0)
    return unit * force, unit * length


def _passed_on(values: Floats, source: Ints, entries: Floats, target: Ints, size: int) -> Floats:
    """For each target, the lower median of entry²/value over its sources that have a value."""
    known = values[source] > 0
    shares, target = entries[known] ** 2 / values[source[known]], target[known]
    counts = np.bincount(target, minlength=size)
    ordered = np.append(shares[np.lexsort((shares, target))], 0.0)
    middles = np.cumsum(counts) - counts + (counts - 1) // 2
    return np.where(counts > 0, ordered[middles], 0.0)
