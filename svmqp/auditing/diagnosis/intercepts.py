"""The right w with a b that was found by a wrong rule."""

from collections.abc import Iterator

import numpy as np

from svmqp.auditing.conditions import caps
from svmqp.auditing.diagnosis.case import Case, Lead
from svmqp.auditing.evidence import Cause

#: Shares of the largest multiplier above which solvers count a row as a support vector.
SUPPORT_THRESHOLDS = (0.0, 1e-8, 1e-6, 1e-4, 1e-2)
#: A rule gives the very number that the solver got, to this share of the unit. There are many
#: rules, and one of them would often come within ``tol`` of any b by chance.
AGREEMENT = 1e-5


def leads(case: Case) -> Iterator[Lead]:
    if not case.only_b_is_off:
        return
    problem, found, b = case.problem, case.found, case.found.candidate.b
    assert b is not None
    if found.candidate.values is not None:
        yield from _inside_values(case)
        return
    if b == 0:
        yield Lead((Cause("b_missing", "b is 0. With an optimal b, the answer passes."),), 0.0)
        return
    alpha = case.optimum.point.alpha if found.candidate.alpha is None else found.candidate.alpha
    side, rows = alpha.argmax(axis=0), np.arange(problem.n)
    # The b that would put each row exactly on its margin.
    shortfall = problem.margins.shortfall(found.f, case.optimum.point.level)
    intercepts = b + (problem.sides * shortfall)[side, rows]
    size = alpha[side, rows]
    bounded = size >= caps(problem, case.optimum.point.level)[side, rows] * (
        1 - SUPPORT_THRESHOLDS[-2]
    )

    for threshold in SUPPORT_THRESHOLDS:
        support = size > threshold * size.max()
        if not (support & bounded).any():
            continue
        rules = {
            "averaged over all support vectors, bounded ones too": intercepts[support].mean(),
            "averaged over the bounded support vectors": intercepts[support & bounded].mean(),
            "the median over all support vectors, bounded ones too": np.median(intercepts[support]),
        }
        if bounded[support][0]:
            rules["taken from the first support vector, a bounded one"] = intercepts[support][0]
        for rule, value in rules.items():
            residual = abs(float(value) - b) / found.units.of_b
            if residual <= min(AGREEMENT, case.limit(fitted=True)):
                words = (
                    f"b is {rule}. Only rows with α strictly between its bounds lie on the "
                    "margin. With an optimal b, the answer passes."
                )
                yield Lead((Cause("b_from_bounded", words),), residual)


def _inside_values(case: Case) -> Iterator[Lead]:
    """Decision values hold their b, which is known only by the constant that they lack."""
    given, b = case.found.candidate, case.optimum.b
    words = "f lacks its intercept: with the optimal b added, the answer passes."
    yield from case.mended("b_missing", words, given.with_b(b))
    words = "The b in f has the wrong sign: with −b, the answer passes. Here f = w·φ(x) + b."
    yield from case.mended("b_sign", words, given.with_b(2 * b))
