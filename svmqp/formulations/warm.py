"""Turn the solution of a nearby problem into a starting point."""

from collections import defaultdict
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.core import checks
from svmqp.core.arrays import Floats, Ints, equal, is_sparse
from svmqp.core.duplicates import duplicate_groups
from svmqp.core.errors import InputError
from svmqp.kernels.functions import Precomputed
from svmqp.protocols import Formulation
from svmqp.solution import Solution


def starting_point(problem: Formulation, start: Any) -> tuple[Floats | None, float]:
    """Canonical variables, and the C that they belong to if the problem has to search for one."""
    if start is None:
        return None, 0.0
    if not isinstance(start, Solution):
        alpha = np.maximum(problem.sides * checks.vector(start, "start", len(problem.weights)), 0.0)
        return problem.reduction.to_variables(alpha), float(alpha.max())
    old = start.problem
    if len(old.sides) != len(problem.sides):
        message = f"start solves {type(old).__name__}, which cannot start {type(problem).__name__}."
        raise InputError(message, argument="start")
    source = _matching_rows(problem, old)
    alpha = start.point.alpha[:, source] * (source >= 0)
    level, before = float(alpha.max()), old.margins.prices(start.point.level)[:, source]
    after = problem.margins.prices(level)
    # Keep each multiplier's share of its cap, so that those at the bound stay there.
    scaled = np.isfinite(before + after) & (before > 0) & (alpha >= before).any()
    alpha[scaled] = alpha[scaled] / before[scaled] * after[scaled]
    return problem.reduction.to_variables(alpha), level


def _matching_rows(new: Formulation, old: Formulation) -> Ints:
    """For each new row, an old one with the same features and class, or −1."""
    A, B, n, m = new.X, old.X, len(new.weights), len(old.weights)
    comparable = A.ndim == 2 and A.shape[1:] == B.shape[1:] and type(new.kernel) is not Precomputed
    same = A is B or (comparable and equal(A, B))
    if (same and (new.sides == old.sides).all()) or not comparable:
        return np.arange(n) if n == m else np.full(n, -1)
    both = (
        sp.vstack([sp.csr_array(A), sp.csr_array(B)], "csr")
        if is_sparse(A) or is_sparse(B)
        else np.vstack([A, B])
    )
    keys = (2 * duplicate_groups(both) + (np.append(new.sides[0], old.sides[0]) > 0)).tolist()
    waiting = defaultdict(list)
    for row in reversed(range(m)):
        waiting[keys[n + row]].append(row)
    source = np.array([waiting[key].pop() if waiting[key] else -1 for key in keys[:n]])
    # With nothing in common, equally many rows are likely the same ones, transformed.
    return np.arange(n) if n == m and (source < 0).all() else source
