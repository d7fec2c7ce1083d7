"""Whether the optimal α is unique, where that can be told quickly."""

import numpy as np

from svmqp.auditing.conditions import caps
from svmqp.core.duplicates import duplicate_groups
from svmqp.core.errors import NotCertifiedError
from svmqp.formulations.base import Problem
from svmqp.formulations.regressor import Regressor
from svmqp.kernels.functions import RBF, Linear, is_built_in
from svmqp.solution import Solution

#: The solution factorises the rows on the margin, and may solve linear programs. It is asked if
#: there are this few, or if this few of them are on a bound and the rest can be factorised.
FEW_ROWS, FEW_TIES, FACTORISED_ROWS = 60, 0, 1000


def alpha_is_unique(problem: Problem, optimum: Solution) -> bool | None:
    """True or False, or None if it would take many linear programs to tell."""
    if problem.margins.softness.any():
        return True  # α = 2Cξ
    margin = optimum.on_margin[problem.weights[optimum.on_margin] > 0]
    alpha = (problem.sides * optimum.dual_coef)[:, margin]
    free = ((alpha > 0) & (alpha < caps(problem, optimum.point.level)[:, margin])).any(axis=0)
    if len(margin) > FEW_ROWS and is_built_in(problem.kernel):
        groups = duplicate_groups(problem.X[margin])
        copies = np.bincount(groups)[groups] > 1
        if (copies & free).any() and not isinstance(problem, Regressor):
            return False  # a free row can trade with its copy
        if type(problem.kernel) is RBF and not copies.any():
            return True
        if type(problem.kernel) is Linear and free.sum() > problem.X.shape[1] + 2:
            return False
    if len(margin) > FEW_ROWS and ((~free).sum() > FEW_TIES or len(margin) > FACTORISED_ROWS):
        return None
    try:
        return optimum.alpha_is_unique()
    except NotCertifiedError:
        return None
