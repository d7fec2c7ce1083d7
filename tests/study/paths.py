"""What every path must satisfy, judged by solves that know nothing of it."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from svmqp.core.point import Point
from svmqp.solution import ROLES
from tests.core.support import certificate_of


def edges(path):
    """The breakpoints, with a point before the first and one after the last."""
    inner = path.breakpoints.tolist()
    low = path.C_min or min([*inner, 1.0, path.C_max]) / 4
    return [low, *inner, path.C_max if np.isfinite(path.C_max) else 4 * max([*inner, low])]


def own_certificate(path, C):
    """The certificate of the path's own multipliers, which no solver has polished."""
    problem = replace(path.problem, C=C)
    space, cap = problem.space(), problem.C * problem.weights
    alpha = np.clip(problem.sides * path.dual_coef(C), 0, cap)
    near = 1e-10 * np.minimum(alpha.max(), cap)
    alpha = np.where(alpha <= near, 0.0, np.where(alpha >= cap - near, cap, alpha))
    canonical, v = problem.reduction.canonical(space), problem.reduction.to_variables(alpha)
    r = canonical.residual(v, space.dot(canonical.coef(v)))
    b = canonical.box.intercepts(v, r).sum()
    b += problem.bias**2 * v.sum()
    return certificate_of(problem, Point(alpha, None, b))


def assert_optimal_at(path, C, cold=False):
    solution = replace(path.problem, C=C).solve() if cold else path.at(C=C)
    own = own_certificate(path, C)
    assert own.kkt <= 1e-7
    assert own.dual == pytest.approx(solution.objective, rel=1e-8, abs=1e-9 * C)
    assert path.budget(C) == pytest.approx(solution.budget, rel=1e-7, abs=1e-7)
    assert path.margin(C) ** -2 == pytest.approx(solution.w_norm**2, rel=1e-6, abs=1e-9 * C)
    return solution


def roles(solution):
    found = np.zeros(solution.problem.n, dtype=int)
    found[solution.on_margin], found[solution.satisfied] = 1, 2
    return np.array(ROLES)[found]


def assert_exact(path, cold=False):
    """Optimal at and between the breakpoints, whose events account for every change of role."""
    points, before = edges(path), None
    for C in points:
        assert_optimal_at(path, C, cold)
    used = path.problem.weights > 0
    for low, high in pairwise(points):
        now = roles(assert_optimal_at(path, (low + high) / 2, cold))
        if before is not None:
            changed = np.flatnonzero((before != now) & used)
            listed = [(e.row, e.before, e.after) for e in path.events if e.C == low]
            assert [e for e in listed if e[1] != e[2]] == [(i, before[i], now[i]) for i in changed]
        before = now
