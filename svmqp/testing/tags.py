"""What a problem provokes. Each tag is a test of the problem or of its optimum."""

from collections.abc import Callable
from typing import Any

import numpy as np

from svmqp import Precomputed, Solution
from svmqp.core.arrays import dense, is_sparse
from svmqp.core.duplicates import duplicate_groups
from svmqp.formulations.regressor import Regressor

#: Data is badly scaled if its spread is this factor away from 1, or from its own offset.
BAD_SCALE = 300.0
#: Grid searches seldom go beyond this factor either side of C = 1.
EXTREME_C = 1e4
#: A row is far if it is this many times as far from the median row as nine in ten are.
FAR = 20.0
#: From this many rows on, a case tests a solver's iteration limit and its cache.
LARGE = 1000
#: Differences below this share of their terms are rounding.
TIE = 1e-9


def _has_features(problem: Any) -> bool:
    return type(problem.kernel) is not Precomputed


def _badly_scaled(problem: Any) -> bool:
    columns = list(dense(problem.X).T) if _has_features(problem) else []
    columns += [problem.y] if isinstance(problem, Regressor) else []
    return any(
        not 1 / BAD_SCALE < spread < BAD_SCALE or abs(column.mean()) > BAD_SCALE * spread
        for column in columns
        if (spread := np.ptp(column) / 2)
    )


def _has_far_rows(problem: Any) -> bool:
    tables = [dense(problem.X)] if _has_features(problem) else []
    tables += [problem.y[:, None]] if isinstance(problem, Regressor) else []
    distances = [np.linalg.norm(table - np.median(table, axis=0), axis=1) for table in tables]
    return any(0 < FAR * np.quantile(d, 0.9, method="lower") < d.max() for d in distances)


def _alpha_varies(solution: Solution) -> bool:
    low, high = solution.alpha_bounds()
    return bool(np.any(high - low > TIE * np.abs(solution.dual_coef).max()))


def _is_flat(solution: Solution) -> bool:
    f = solution.decision_function(solution.problem.X)
    return bool(np.ptp(f) <= TIE * max(abs(solution.b), 1))


OF_PROBLEM: dict[str, Callable[[Any], Any]] = {
    "bad-scaling": _badly_scaled,
    "extreme-C": lambda p: not 1 / EXTREME_C < getattr(p, "C", 1) < EXTREME_C,
    "wide": lambda p: _has_features(p) and p.X.shape[1] > p.n,
    "large": lambda p: p.n >= LARGE,
    "far-rows": _has_far_rows,
    "duplicate-rows": lambda p: duplicate_groups(p.X).max() + 1 < p.n,
    "weights": lambda p: p.sample_weight is not None,
    "zero-weights": lambda p: not p.weights.all(),
    "sparse": lambda p: is_sparse(p.X),
}
OF_OPTIMUM: dict[str, Callable[[Solution], Any]] = {
    "b-interval": lambda s: s.b_interval[0] < s.b_interval[1],
    "non-unique-alpha": _alpha_varies,
    "empty-support": lambda s: not len(s.support),
    "w-zero": _is_flat,
}
TAGS = (*OF_OPTIMUM, *OF_PROBLEM)
