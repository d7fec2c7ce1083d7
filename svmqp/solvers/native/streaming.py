"""A first pass over a kernel problem, in random pages, which gets most bounded variables right.

Each page's violators join the free variables in one block, which is optimised roughly. A row that
leaves the block is not looked at again, so the pass costs about half of one product Ku.
"""

import numpy as np

from svmqp.solvers.native.iterate import LARGEST_BLOCK, LEEWAY, Iterate

FIRST_PAGE = 1000
#: The violation that the first page's block may keep, as a share of the decision values' spread.
FIRST_ACCURACY = 0.1
#: A page is sized to hold this many violators, or this share of the free variables if more.
VIOLATORS, VIOLATORS_PER_FREE = 700, 0.5
#: If this share of the first page ends up in the support, the whole matrix will be needed. Up
#: to this many variables, it then makes one block.
CROWDED, WHOLE = 0.85, LEEWAY * LARGEST_BLOCK


def stream(state: Iterate) -> None:
    box, v = state.problem.box, state.v
    random = np.random.default_rng(0)
    order = random.permutation(len(box))
    chosen, seen = np.sort(order[:FIRST_PAGE]), FIRST_PAGE
    state.refresh(chosen)
    state.optimise(chosen, FIRST_ACCURACY * state.unit)
    rate = float(np.mean(v[chosen] != 0))
    if rate > CROWDED and len(box) <= WHOLE:
        everyone = np.arange(len(box))
        state.problem.space.restrict(state.problem.rows)  # which then serves the refresh
        state.refresh(everyone)
        state.optimise(everyone)
        return
    while seen < len(box):
        count = int(np.count_nonzero(box.is_free(v)[chosen]))
        quota = max(VIOLATORS, int(VIOLATORS_PER_FREE * count))
        size = min(int(quota / max(rate, 1 / len(box))), 2 * seen)
        page = order[seen:] if seen + LEEWAY * size > len(box) else order[seen : seen + size]
        state.refresh(page)
        pool, seen = np.sort(np.append(chosen, page)), seen + len(page)
        violation, free = state.violations(pool), box.is_free(v)[pool]
        wrong = violation[~free & (violation > 0)]
        rate = min(len(wrong) / len(page), 1.0)
        newcomers = min(len(wrong) + quota // 10, 2 * quota, LARGEST_BLOCK // 2)
        others = np.flatnonzero(~free)
        kept = np.flatnonzero(free)
        if len(kept) + newcomers > LARGEST_BLOCK:
            kept = random.permutation(kept)[: LARGEST_BLOCK - newcomers]
        others = others[np.argsort(-violation[others], kind="stable")[:newcomers]]
        chosen = pool[np.sort(np.append(kept, others))]
        if wrong.size:
            state.optimise(chosen, float(np.median(wrong)))
