"""What the residuals of a QP are measured against.

Matrices state no units, and an answer's own sizes will not serve where they are 0 or cancel. So
units come from the data, by medians that no far row or wild target can move.
"""

import numpy as np

from svmqp.core.arrays import Floats, Ints, Sparse, median, typical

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
    curvature: Floats, q: Floats, M: Sparse, right: Floats, outside: Floats | float = 0.0
) -> tuple[Floats, Floats, float]:
    """A unit for each variable's gradient, one for each constraint's value, and their common one.

    A variable's *stiffness* is its curvature, or what its constraints pass on to it. A constraint's
    *compliance* is how far a multiplier of 1 moves its value. So q²/stiffness and right²/compliance
    are in the objective's units. The root of a typical one, on the smaller side, is the common
    unit. ``outside`` is the compliance that a constraint has from unknowns outside M, which is COO.
    """
    stiffness = curvature if (curvature > 0).any() or np.any(outside) else np.ones(len(q))
    for _ in range(ROUNDS):
        compliance = np.maximum(outside, _passed_on(stiffness, M.col, M.data, M.row, len(right)))
        stiffness = np.maximum(stiffness, _passed_on(compliance, M.row, M.data, M.col, len(q)))
    of_variables = np.sqrt(np.where(stiffness > 0, stiffness, typical(stiffness) or 1.0))
    of_rows = np.sqrt(np.where(compliance > 0, compliance, typical(compliance) or 1.0))
    unit = min(filter(None, (typical(q / of_variables), typical(right / of_rows))), default=1.0)
    return unit * of_variables, unit * of_rows, unit


def raised(
    gradient_unit: Floats, row_unit: Floats, unit: float, x: Floats, y: Floats
) -> tuple[Floats, Floats, float]:
    """The same units, raised if the variables x and the multipliers y both dwarf them.

    That is so where most of the constants are rounding errors that stand for 0.
    """
    size = min(_upper_decile(x * gradient_unit), _upper_decile(y * row_unit)) / unit
    factor = max(DWARFED * size / unit, 1.0)
    return factor * gradient_unit, factor * row_unit, factor * unit


def _upper_decile(x: Floats) -> float:
    """Of the sizes that are not 0. It is never one of the largest two."""
    sizes = np.sort(np.abs(x[x != 0]))
    return float(sizes[min(len(sizes) * 9 // 10, len(sizes) - 3)]) if len(sizes) > 2 else 0.0


def _passed_on(values: Floats, source: Ints, entries: Floats, target: Ints, size: int) -> Floats:
    """For each target, the lower median of entry²/value over its sources that have a value."""
    known = values[source] > 0
    shares, target = entries[known] ** 2 / values[source[known]], target[known]
    counts = np.bincount(target, minlength=size)
    # By target and then by size. Two plain sorts take a fifth of lexsort's time.
    order, n = np.argsort(shares), len(shares)
    ranks = np.sort(target[order].astype(np.int64) * n + np.arange(n)) % n
    ordered = np.append(shares[order[ranks]], 0.0)
    middles = np.cumsum(counts) - counts + (counts - 1) // 2
    return np.where(counts > 0, ordered[middles], 0.0)
