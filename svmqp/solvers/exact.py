"""The exact optimum of a canonical problem: merge repeated rows, propose, finish."""

import time
from collections.abc import Callable
from dataclasses import replace

from svmqp.core.arrays import Floats
from svmqp.core.canonical import Canonical, Optimum, Proposal
from svmqp.solvers import small
from svmqp.solvers.finish import Unbounded, finish
from svmqp.solvers.merging import Merger, merge_duplicates
from svmqp.solvers.native.engine import propose
from svmqp.solvers.normal_equations import Stalled

#: Solves a canonical problem exactly, from a start if there is one.
type Step = Callable[[Canonical, Floats | None], Optimum]


def exact_optimum(problem: Canonical, start: Floats | None = None) -> Optimum:
    """By the native engine and the finish."""
    began = time.perf_counter()
    if small.is_small(problem) and (optimum := small.solve_small(problem, start)):
        return optimum
    merger = merge_duplicates(problem)
    proposal = propose(merger.merged, None if start is None else merger.merge(start))
    return _finish(merger, replace(proposal, seconds=time.perf_counter() - began))


def finished(problem: Canonical, start: Floats | None, values: Floats | None = None) -> Optimum:
    """By the finish alone. ``values`` is an estimate of Ku near the start."""
    assert start is not None
    merger = merge_duplicates(problem)
    values = problem.space.dot(problem.coef(start)) if values is None else values
    return _finish(merger, Proposal(merger.merge(start), values))


def _finish(merger: Merger, proposal: Proposal) -> Optimum:
    whole = replace(proposal, v=merger.split(proposal.v))
    try:
        optimum = finish(merger.merged, proposal)
    except Unbounded as ray:
        ray.direction = merger.split(ray.direction)
        raise
    except Stalled as stop:
        stop.near = whole.v
        raise
    return replace(optimum, v=merger.split(optimum.v), proposal=whole)
