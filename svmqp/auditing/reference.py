"""The optimum as the audit sees it: f summed afresh, and each row's units and rounding."""

from dataclasses import dataclass

import numpy as np

from svmqp.auditing import units
from svmqp.auditing.conditions import Standing, caps
from svmqp.auditing.sums import kernel_terms
from svmqp.auditing.units import Units
from svmqp.core.arrays import EPS, Bools, Floats, extent, median, typical
from svmqp.core.space import Space
from svmqp.formulations.base import Problem
from svmqp.formulations.regressor import Regressor
from svmqp.kernels.functions import Linear
from svmqp.solution import Solution

#: A decision value that is within this share of its terms from the median equals the median.
CONSTANT = 2048 * EPS
#: A sum may be off by this share of its terms.
ROUNDING = 8 * EPS


@dataclass(frozen=True, eq=False)
class Reference:
    """What candidates for one problem are measured against."""

    problem: Problem
    space: Space
    optimum: Solution
    #: The optimal f − offset on the training rows.
    f: Floats
    #: The range of f. If f is constant, the margin's height stands for it.
    spread: float
    constant: bool
    units: Units
    #: The rows with weight, less those that are far outside the margin or inside the tube.
    near: Bools
    #: Per row, how far rounding may move an f that is given by w, and by multipliers.
    w_noise: Floats
    alpha_noise: Floats


def reference_of(problem: Problem, space: Space, optimum: Solution) -> Reference:
    used, point, u = problem.weights > 0, optimum.point, optimum.dual_coef
    f = optimum.function.expansion(problem.X) + optimum.function.b
    f += optimum.certificate.kernel_shift * u
    standing = Standing(problem, point, f)
    shortfall, height = standing.shortfall.max(axis=0), standing.height(space)
    if isinstance(problem, Regressor):
        # Equal targets have no spread, and their value says nothing of the accuracy wanted.
        tube = problem.tube(optimum)
        height = min(height, units.target_spread(problem.y[used]) or tube or 1.0)

    terms = kernel_terms(problem, space, u)
    sizes = np.abs(f) + terms if point.w is None else np.abs(f)
    centre = median(f[used])
    varying = np.where(np.abs(f - centre) > CONSTANT * sizes, f, centre)[used]
    constant = not extent(varying)
    spread = height if constant else extent(f[used])
    bulk = units.bulk_spread(varying, problem.sides[0][used])
    least = min(units.HEIGHTS * height, units.SPREADS * bulk or np.inf)
    f_units = np.minimum(units.local_units(f, np.abs(shortfall), least, used), spread)

    on_margin = used & (np.abs(shortfall) <= optimum.assessment.tie)
    alpha_units = units.multiplier_units(
        np.abs(u), caps(problem, point.level).max(axis=0), on_margin
    )
    if not alpha_units.any():  # with no support, a multiplier is measured by what it does to f
        alpha_units = f_units / row_length(problem, space) ** 2

    w_terms = np.full(problem.n, abs(optimum.b))
    if type(problem.kernel) is Linear:
        w_terms += abs(problem.X) @ np.abs(optimum.w)
    return Reference(
        problem,
        space,
        optimum,
        f,
        spread,
        constant,
        Units(f_units, alpha_units),
        near=used & (shortfall >= -units.HEIGHTS * height),
        w_noise=ROUNDING * w_terms,
        alpha_noise=ROUNDING * (w_terms + terms),
    )


def row_length(problem: Problem, space: Space) -> float:
    """The median length of a row in feature space. If most rows are 0, that of the others."""
    lengths = space.reach[problem.weights > 0]
    return median(lengths) or typical(lengths) or 1.0
