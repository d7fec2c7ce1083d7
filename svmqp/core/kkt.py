"""The KKT conditions of any convex QP, each residual on the scale of its own row.

Matrices state no units, and an answer's own sizes will not serve where they are 0 or cancel. So
units come from the data, by medians that no far row or wild target can move.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Ints, Matrix, largest, median, typical

if TYPE_CHECKING:
    from svmqp.core.qp import QuadraticProgram

#: A residual is measured against its unit plus this share of the terms that were summed to
#: give it. At 1e-9, that allows 17 units of rounding in those terms.
TERM_SHARE = 2.0**-18
#: The most units that those terms may add. Where they would add more, rounding can keep even the
#: optimum from a low score: float64 cannot tell.
MAX_WIDENING = 1000.0
#: Constants that differ by less than this share of their size are one number.
SAME = 1e-12
#: No unit is less than this share of the larger entries of both an answer and its multipliers.
DWARFED = 1e-3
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


def residuals(qp: "QuadraticProgram", x: Floats, z: Floats, nu: Floats) -> KKTResiduals:
    M = sp.vstack([sp.csr_array(qp.G), sp.csr_array(qp.A)], format="coo")
    M.eliminate_zeros()
    right, multipliers, magnitudes = np.append(qp.h, qp.b), np.append(z, nu), abs(M)
    prices, sides = own_sizes(qp.q), own_sizes(right)
    force, length, _ = units(qp.P.diagonal(), prices, magnitudes, sides)

    gradient, room = qp.P @ x + qp.q + multipliers @ M, right - M.tocsr() @ x
    force = widened(force + prices, abs(qp.P) @ abs(x) + abs(multipliers) @ magnitudes)
    length = widened(length + sides + abs(room), magnitudes.tocsr() @ abs(x))
    # A multiplier counts by the most that it does to any variable's stationarity.
    effect = np.zeros(len(right))
    np.fmax.at(effect, M.row, magnitudes.data / force[M.col])
    effect[effect == 0] = 1.0
    pull, room, misses = z * effect[: len(z)], (room / length)[: len(z)], (room / length)[len(z) :]
    return KKTResiduals(
        stationarity=largest(gradient / force),
        primal_feasibility=largest(np.append(np.minimum(room, 0.0), misses)),
        dual_feasibility=largest(np.minimum(pull, 0.0)),
        complementarity=largest(np.minimum(abs(pull), 1.0) * room),
    )


def own_sizes(constants: Floats) -> Floats:
    """Each one's size, less an offset that those of its sign share: an intercept cancels that."""
    sizes = np.abs(constants)
    for group in (constants > 0, constants < 0):
        if np.count_nonzero(group) > 2:
            centre = median(sizes[group])
            distances = np.abs(sizes[group] - centre)
            if (spread := median(distances)) > SAME * centre:
                sizes[group] = np.minimum(sizes[group], spread + distances)
    return sizes


def widened(unit: Floats, terms: Floats) -> Floats:
    """The scale of a residual: its unit, and an allowance for the rounding of its terms."""
    return np.asarray(unit + np.minimum(TERM_SHARE * terms, MAX_WIDENING * unit))


def units(
    curvature: Floats, q: Floats, M: Matrix, right: Floats, softness: Floats | float = 0.0
) -> tuple[Floats, Floats, float]:
    """A unit for each variable's gradient, one for each constraint's value, and their common one.

    A variable has a stiffness: its curvature, or what its constraints pass on to it. A constraint
    has a compliance. Their roots turn every entry of q and of the right-hand side into the root
    of an energy, and a typical one of those, from the smaller side, is the common unit.
    ``softness`` is the compliance that a constraint has from unknowns outside M, which is COO.
    """
    stiffness = curvature if (curvature > 0).any() or np.any(softness) else np.ones(len(q))
    for _ in range(ROUNDS):
        compliance = np.maximum(softness, _passed_on(stiffness, M.col, M.data, M.row, len(right)))
        stiffness = np.maximum(stiffness, _passed_on(compliance, M.row, M.data, M.col, len(q)))
    force, length = (
        np.sqrt(np.where(x > 0, x, typical(x) or 1.0)) for x in (stiffness, compliance)
    )
    unit = min(filter(None, (typical(q / force), typical(right / length))), default=1.0)
    return unit * force, unit * length, unit


def raised(
    force: Floats, length: Floats, unit: float, x: Floats, y: Floats
) -> tuple[Floats, Floats, float]:
    """The same units, raised if the variables x and the multipliers y both dwarf them.

    That is so where most of the constants are rounding errors that stand for 0.
    """
    size = min(_upper_decile(x * force), _upper_decile(y * length)) / unit
    factor = max(DWARFED * size / unit, 1.0)
    return factor * force, factor * length, factor * unit


def _upper_decile(x: Floats) -> float:
    """Of the sizes that are not 0. It is never one of the largest two."""
    sizes = np.sort(np.abs(x[x != 0]))
    return float(sizes[min(len(sizes) * 9 // 10, len(sizes) - 3)]) if len(sizes) > 2 else 0.0


def _passed_on(values: Floats, source: Ints, entries: Floats, target: Ints, size: int) -> Floats:
    """For each target, the lower median of entry²/value over its sources that have a value."""
    known = values[source] > 0
    shares, target = entries[known] ** 2 / values[source[known]], target[known]
    counts = np.bincount(target, minlength=size)
    ordered = np.append(shares[np.lexsort((shares, target))], 0.0)
    middles = np.cumsum(counts) - counts + (counts - 1) // 2
    return np.where(counts > 0, ordered[middles], 0.0)
