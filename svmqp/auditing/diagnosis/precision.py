"""Answers that lost digits: a kernel kept in float32, or small multipliers set to 0."""

import dataclasses
from collections.abc import Iterator

import numpy as np
from scipy.optimize import lsq_linear

from svmqp.auditing.candidate import Candidate
from svmqp.auditing.comparison import centre_of
from svmqp.auditing.conditions import caps
from svmqp.auditing.diagnosis.case import EXPLAINED_IF_FITTED, Case, Lead
from svmqp.auditing.evidence import OR_ELSE, Cause
from svmqp.auditing.measuring import KKT, measure_alone
from svmqp.auditing.scales import in_own_scale
from svmqp.auditing.sums import kernel_values, spread_over
from svmqp.core.arrays import Bools, Floats, Ints, largest
from svmqp.core.errors import NotCertifiedError
from svmqp.core.monitor import watching
from svmqp.core.threads import chunks
from svmqp.formulations.base import Problem
from svmqp.kernels.functions import Precomputed
from svmqp.kernels.tiling import Tiling
from svmqp.solvers.exact import exact_optimum
from svmqp.solvers.finish import Unbounded
from svmqp.solvers.normal_equations import Stalled

#: Kernel values that are formed at once.
BLOCK = 2**22
#: The rows on which a costly idea is tried first, and the most multipliers that are refitted.
PROBE = 256
#: Rounding that moves f by less than this share of the error to be explained is not its cause.
NEGLIGIBLE = 0.01
#: No solver would cut multipliers larger than this.
LARGEST_THRESHOLD = 1e-3


def rounded_kernel(case: Case) -> Iterator[Lead]:
    """Test the KKT conditions under the rounded kernel, which need not be convex any more."""
    problem, given = case.problem, dataclasses.replace(case.candidate, w=None)
    if given.alpha is None or not given.alpha.any():
        return
    reading = in_own_scale(problem, given, case.optimum, case.tol)
    u = reading.candidate.coef(problem)
    support = np.flatnonzero(u)
    if not support.size:
        return

    def products(rows: Ints) -> tuple[Floats, Floats]:
        case.seconds_left()
        K = _kernel_block(problem, rows, support)
        return K @ u[support], K.astype(np.float32) @ u[support]

    exact, rounded = products(spread_over(support, min(PROBE, BLOCK // len(support) + 1)))
    moved = largest(exact - rounded)
    if moved <= NEGLIGIBLE * case.limit() * case.found.units.of_b:
        return
    blocks = chunks(problem.n, BLOCK // len(support) + 1)
    values = np.concatenate([products(np.arange(problem.n)[rows])[1] for rows in blocks])
    rounded_fit = measure_alone(problem, case.reference.space, reading, values, case.found.units)
    kkt = residual = rounded_fit.worst
    if not kkt <= case.tol:
        return
    if kkt > EXPLAINED_IF_FITTED * case.found.tests[KKT].size:
        # It nearly meets the true conditions too, so only the two optima can tell them apart.
        residual = _against_rounded_optimum(case, reading.candidate, values)
    if residual <= case.limit():
        words = (
            "It solves the problem whose kernel values are rounded to float32, as in LIBSVM's "
            f"cache: there its KKT residual is {kkt:.2g}. The rounding moves f by {moved:.2g} or "
            "more. Centre and scale the features, lower C, or keep the kernel in float64."
        )
        yield Lead((Cause("float32_kernel", words),), residual)


def _against_rounded_optimum(case: Case, given: Candidate, rounded: Floats) -> float:
    """The error in f, once what rounding adds to the candidate's Ku is moved into the targets.

    That problem is convex, unlike the one with the rounded kernel, and has the same KKT point.
    """
    problem, space, u = case.problem, case.reference.space, given.coef(case.problem)
    assert given.alpha is not None
    true = problem.reduction.canonical(space, case.found.level)
    targets = true.box.t - (rounded - kernel_values(problem, space, u))[true.rows]
    moved = dataclasses.replace(true, box=dataclasses.replace(true.box, t=targets))
    try:
        with watching(case.seconds_left(), False):
            best = exact_optimum(moved, problem.reduction.to_variables(given.alpha))
    except NotCertifiedError, Stalled, Unbounded:
        return np.inf
    change = kernel_values(problem, space, u - true.coef(best.v))[true.rows]
    units = case.found.units.f[true.rows]
    return largest((change - centre_of(change, units)) / units)


def cut_multipliers(case: Case) -> Iterator[Lead]:
    """Look for multipliers, smaller than all that were kept, which complete the answer."""
    given = case.found.candidate
    if given.alpha is None or not given.alpha.any() or case.only_b_is_off:
        return
    least = float(given.alpha[given.alpha != 0].min())
    empty = ~given.alpha.any(axis=0) & (case.problem.weights > 0)
    for fill in _completions(case, given, empty, least):
        if 0 < largest(fill) <= least:
            words = (
                f"Small multipliers were set to 0: with {np.count_nonzero(fill)} of them put "
                f"back, it passes. The threshold is between {largest(fill):.3g} and {least:.3g}."
            )
            completed = Candidate(given.alpha + fill, None, None)
            if found := case.mended("alpha_cut", words, completed):
                yield from found
                return


def all_cut(case: Case) -> tuple[Cause, ...]:
    """α = 0 is also what a threshold leaves of an optimum whose multipliers are all small."""
    alpha, most = case.found.candidate.alpha, largest(case.optimum.point.alpha)
    if alpha is None or alpha.any() or most > LARGEST_THRESHOLD:
        return ()
    words = f"{OR_ELSE}a threshold cut every multiplier, as none of them exceeds {most:.2g}."
    return (Cause("alpha_cut", words),)


def _completions(case: Case, given: Candidate, empty: Bools, least: float) -> Iterator[Floats]:
    """The optimum's multipliers on the empty rows; then, as α need not be unique, a best fit."""
    problem, optimum = case.problem, case.optimum
    yield optimum.point.alpha * empty

    position = optimum.assessment.shortfall / optimum.assessment.tie
    cap = caps(problem, optimum.point.level)
    fill = optimum.point.alpha * (empty & (position > 1))
    sides, rows = np.nonzero(empty & (np.abs(position) <= 1))
    if not 0 < len(rows) <= PROBE or least <= 0:
        return
    probe = np.union1d(rows, spread_over(np.flatnonzero(problem.weights), PROBE))
    missing = optimum.dual_coef - given.coef(problem) - (problem.sides * fill).sum(axis=0)
    differing = np.flatnonzero(missing)
    signs, units = problem.sides[sides, rows], case.found.units
    A = _kernel_block(problem, probe, rows) * signs / units.of_b
    target = _kernel_block(problem, probe, differing) @ missing[differing] / units.of_b
    if problem.intercept == "free":
        A = np.vstack([A - A.mean(axis=0), signs / units.of_sum])
        target = np.append(target - target.mean(), missing.sum() / units.of_sum)
    most = np.minimum(least, cap[sides, rows])
    fill[sides, rows] = most * lsq_linear(A * most, target, (0, 1), "bvls").x.clip(0, 1)
    yield fill


def _kernel_block(problem: Problem, rows: Ints, cols: Ints) -> Floats:
    """K[rows][:, cols], with the kernel exactly as it is stated."""
    if type(problem.kernel) is Precomputed:
        return np.asarray(problem.X[np.ix_(rows, cols)])
    return Tiling(problem.kernel).block(problem.X[rows], problem.X[cols])
