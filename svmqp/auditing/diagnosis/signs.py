"""The right numbers, written with another sign or on another scale."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmqp.auditing.candidate import Candidate
from svmqp.auditing.diagnosis.case import Case, Lead
from svmqp.core.arrays import norm
from svmqp.formulations.regressor import Regressor


def leads(case: Case) -> Iterator[Lead]:
    given, problem = case.candidate, case.problem
    regression = isinstance(problem, Regressor)
    if given.b:
        words = (
            "b has the wrong sign: with −b, the answer passes. Here f = w·φ(x) + b, whereas "
            "LIBSVM's rho and Platt's threshold are −b."
        )
        flipped = case.mended("b_sign", words, given.with_b(-given.b))
        yield from flipped
        if flipped and given.w is None and problem.margins.movable and not regression:
            words = "The labels are swapped, which leaves α as it is and changes the sign of b."
            yield from case.mended("swapped_labels", words, given.with_b(-given.b))

    negated = _negated(given, regression)
    words = "The labels are swapped: −f is optimal. Here the label that sorts last is +1."
    if regression:
        words = "The signs are swapped: −f is optimal. Here α belongs to rows above the tube."
    yield from case.mended("swapped_labels", words, negated)
    if given.alpha is not None and given.w is not None and not regression:
        yield from case.mended("swapped_labels", words, replace(negated, alpha=given.alpha))
    if given.b:
        words = "The coefficients have the wrong sign, though b is right: negated, they pass."
        if regression and given.alpha is not None:
            words = "α and α* are swapped. Here α belongs to rows above the tube."
        yield from case.mended("coefficient_sign", words, negated.with_b(given.b))

    if given.alpha is not None:
        yield from _multipliers(case, given, regression)


def scaled(case: Case) -> Iterator[Lead]:
    """The optimal boundary, in a w or an f that is a multiple of the optimal one."""
    given, best = case.found.candidate, case.reference.f
    if given.alpha is not None or given.any_scale or case.reference.constant:
        return
    if given.w is not None and len(given.w) == 1 and not given.b:
        return  # one number is a multiple of any other
    c = float(np.cov(case.found.f, best)[0, 1] / np.var(best, ddof=1))
    if not 0 < c < math.inf:
        return
    words = f"The answer's f is {c:.4g} times the optimal one; rescaled, it passes."
    usual = any(math.isclose(c, x, rel_tol=case.tol) for x in (2, 0.5))
    if given.w is not None and math.isclose(norm(given.w), 1, rel_tol=1e-6):
        words, usual = f"{words} Its w has length 1, as the book's beta does.", True
    for lead in case.mended("f_scale", words, given.times(1 / c), fitted=True):
        yield replace(lead, fitted=not usual)


def _negated(given: Candidate, regression: bool) -> Candidate:
    """The candidate with −f."""
    negated = given.times(-1.0)
    if regression and given.alpha is not None:
        return replace(negated, alpha=given.alpha[::-1])
    return negated


def _multipliers(case: Case, given: Candidate, regression: bool) -> Iterator[Lead]:
    assert given.alpha is not None
    if not regression and given.alpha.min() < 0:
        words = "α and y·α are confused: alpha takes α ≥ 0, and dual_coef takes y·α."
        signed = replace(given, alpha=given.alpha * case.problem.sides)
        yield from case.mended("signed_alpha", words, signed)
    # Without w or b to agree with them, scaled multipliers would rather point to another C.
    if given.b is not None or given.w is not None:
        yield from _rescaled(case, given)
    if given.w is None and not given.alpha[:, 0].any():
        words = "Each coefficient is one row too far on, as if support counted from 1."
        shifted = case.problem.sides * np.roll(given.coef(case.problem), -1)
        for alpha in (shifted.clip(0), np.roll(given.alpha, -1, axis=1)):
            yield from case.mended("support_from_1", words, replace(given, alpha=alpha))


def _rescaled(case: Case, given: Candidate) -> list[Lead]:
    assert given.alpha is not None
    found, wanted = float(np.abs(given.alpha).sum()), float(case.optimum.point.alpha.sum())
    if not (found and wanted):
        return []
    size = max(found / wanted, wanted / found)
    C = getattr(case.problem, "C", 1.0)
    usual = any(math.isclose(size, x, rel_tol=case.tol) for x in (2, case.problem.n, C, 1 / C))
    way = "large" if found > wanted else "small"
    words = f"The multipliers are {size:.4g} times too {way}; rescaled, they pass."
    scaled = replace(given, alpha=given.alpha * (wanted / found))
    leads = case.mended("alpha_scale", words, scaled, fitted=True)
    return [replace(lead, fitted=not usual) for lead in leads]
