"""Kernel problems: optimise a block of free and violating variables, update f, and repeat.

Rows far from the margin sit out until the others have settled.
"""

import numpy as np

from svmqp.core.arrays import Bools, Floats, Ints
from svmqp.core.canonical import Canonical, Proposal
from svmqp.core.monitor import checkpoint
from svmqp.solvers.native.iterate import LARGEST_BLOCK, LEEWAY, Iterate
from svmqp.solvers.native.stiff import is_stiff, solve_stiff
from svmqp.solvers.native.streaming import stream

#: Variables up to which the whole problem is one block.
ONE_BLOCK = 1300
#: The violation, as a share of the decision values' spread, at which the finish takes over.
TARGET = 1e-4
#: Rounds without a clearly lower violation after which the finish takes over anyway.
PATIENCE = 30
#: Beside the free variables, a block takes in this many others at least, and two per violator.
LEAST_NEWCOMERS = 150
#: The most that it takes in, unless there are more free ones.
MOST_NEWCOMERS = 2000
#: With fewer violators than this per free variable, a block is solved accurately.
FEW = 0.02
#: With fewer than this, and more free variables than a block holds, the finish takes over.
SORTED = 0.001
#: A row sits out if it is farther from the margin than this share of the spread, and than this
#: many mean violations.
FAR, FAR_VIOLATIONS = 0.05, 1.5
#: The rows that sit out are looked at again when the violation has fallen to this share.
RECHECK = 0.2
#: A row that is then farther than this share of the spread, and than this many worst violations,
#: is left for the finish to check.
GONE, GONE_VIOLATIONS = 0.2, 1.5
#: A round makes progress if the violations' sum falls to this share of its lowest.
PROGRESS = 0.9


def decompose(problem: Canonical, v: Floats, warm: bool, *, may_factorise: bool) -> Proposal:
    """``may_factorise`` is false if ``solve_stiff`` has already found the rank too high."""
    box, everyone = problem.box, np.arange(len(v))
    state = Iterate(problem, v, np.zeros(problem.space.n))
    if len(box) <= ONE_BLOCK:
        state.values = problem.space.dot(problem.coef(v))
        state.optimise(everyone)
        left = float(state.violations(everyone).max()) / state.unit
        if may_factorise and left > TARGET and is_stiff(problem, v, stuck=left > 1):
            return solve_stiff(problem) or state.proposal()
        return state.proposal()
    if not warm:
        stream(state)

    random, candidates, watched = np.random.default_rng(0), everyone, everyone
    alarm, lowest, idle, rough = 0.0, np.inf, 0, True
    while idle < PATIENCE:
        state.refresh(watched)
        violation, free = state.violations(watched), box.is_free(v)[watched]
        worst, unit = float(violation.max()), state.unit
        checkpoint("decomposition", worst / unit)
        wrong, count = violation[~free & (violation > 0)], int(np.count_nonzero(free))
        done = worst <= TARGET * unit or _is_sorted(len(wrong), count, rough)
        checked = len(watched) == len(candidates)
        if done and checked:
            break
        if may_factorise and is_stiff(problem, v):
            if proposal := solve_stiff(problem):
                return proposal
            may_factorise = False
        if not checked and (done or worst <= alarm):
            watched = candidates
            continue
        level = float(wrong.mean()) if wrong.size else worst
        total = float(violation.clip(0).sum())
        lowest, idle = (total, 0) if total < PROGRESS * lowest else (lowest, idle + 1)
        picked, rough = _pick(violation / level, free, len(wrong), random), len(wrong) > FEW * count
        state.optimise(watched[picked], level if rough else 0.0)
        violation[picked] = 0.0
        if checked:
            alarm = RECHECK * worst
            candidates = watched[violation >= -max(GONE * unit, GONE_VIOLATIONS * worst)]
        watched = watched[violation >= -max(FAR * unit, FAR_VIOLATIONS * level)]
    return state.proposal()


def _is_sorted(wrong: int, free: int, rough: bool) -> bool:
    """Whether all that is left is to balance the free variables, which the finish does better."""
    if free > LARGEST_BLOCK:
        return wrong <= SORTED * free
    return not wrong and not rough


def _pick(violation: Floats, free: Bools, wrong: int, random: np.random.Generator) -> Ints:
    """The free variables, and a random draw of others that favours violators.

    The worst violators alone tend to lie together and to push the same way, so few could move.
    """
    count = int(np.count_nonzero(free))
    newcomers = min(LEAST_NEWCOMERS + 2 * wrong, max(MOST_NEWCOMERS, count))
    size = min(count + newcomers, LARGEST_BLOCK)
    if len(free) <= LEEWAY * size:
        return np.arange(len(free))
    score = np.logaddexp(0, 2 * violation) / random.exponential(size=len(free))
    if count + min(wrong, MOST_NEWCOMERS) <= size:
        score[free] = np.inf
    return np.sort(np.argpartition(-score, size)[:size])
