"""The corpus's problems of several classes, the L1 penalty, balls, quantiles and ranks."""

import numpy as np
import scipy.sparse as sp

from svmqp import RBF, SVDD, CrammerSinger, L1Primal, QuantileSVR, RankSVM, WestonWatkins
from svmqp.testing.catalogue import FIVE, FLAGS, KERNELS, OVERLAP, PLANE, WAVE, WIDE, XOR, Entries
from svmqp.testing.samples import clusters, moved, repeated, series

THREE, FOUR_APART = clusters(24, 3, 3, 2.0), clusters(20, 6, 4, 8.0)
WEIGHTS = np.resize([1, 2, 0.5, 3, 1], 24)


def _joint() -> Entries:
    for name, form in (("crammer-singer", CrammerSinger), ("weston-watkins", WestonWatkins)):
        for intercept in ("free", "none", "penalised"):
            for kind, kernel in KERNELS.items():
                yield (
                    f"{name}-{kind}-{intercept}-b",
                    "easy",
                    form(*THREE, kernel=kernel, intercept=intercept),
                )
            tail = f"{intercept}-b"
            yield f"{name}-apart-{tail}", "easy", form(*FOUR_APART, C=100, intercept=intercept)
            yield f"{name}-small-C-{tail}", "medium", form(*THREE, C=2**-8, intercept=intercept)
            yield (
                f"{name}-duplicates-{tail}",
                "medium",
                form(*repeated(THREE, 9), intercept=intercept),
            )
        yield f"{name}-two-classes", "easy", form(OVERLAP[0], (OVERLAP[1] + 1) / 2)
        yield f"{name}-weighted", "easy", form(*THREE, sample_weight=WEIGHTS)
        yield f"{name}-mixed-units", "hard", form(*moved(THREE, scale=[1e-2, 1, 1e2]))


def _l1() -> Entries:
    twice = FIVE[0][:, [0, 1, 2, 0]], FIVE[1]
    sets = {"five-features": FIVE, "wide": WIDE, "sparse": (sp.csr_array(FLAGS[0]), FLAGS[1])}
    sets |= {"repeated-feature": twice, "w-zero": XOR}
    for name, data in sets.items():
        difficulty = "medium" if name in ("repeated-feature", "w-zero") else "easy"
        for loss in ("plain", "squared"):
            for intercept in ("free", "none", "penalised"):
                problem = L1Primal(*data, C=0.5, loss=loss, intercept=intercept)
                yield f"l1-{name}-{loss}-{intercept}-b", difficulty, problem


def _single_functions() -> Entries:
    for kind, kernel in KERNELS.items():
        yield f"svdd-{kind}", "easy", SVDD(FIVE[0], nu=0.33, kernel=kernel)
        yield f"quantile-{kind}", "easy", QuantileSVR(*PLANE, quantile=0.8, kernel=kernel)
        yield f"rank-{kind}", "easy", RankSVM(*PLANE, kernel=kernel, groups=np.arange(24) // 4)
    yield "svdd-holds-all", "easy", SVDD(OVERLAP[0], nu=2**-6)
    yield "svdd-radius-interval", "medium", SVDD([[0], [1], [2], [8]], nu=0.5)
    yield "svdd-duplicates", "medium", SVDD(repeated(OVERLAP, 10)[0], nu=0.21, kernel=RBF(0.5))
    yield "quantile-low", "easy", QuantileSVR(*WAVE, C=4, quantile=0.125, kernel=RBF(1))
    yield "quantile-weighted", "easy", QuantileSVR(*PLANE, quantile=0.25, sample_weight=WEIGHTS)
    yield "quantile-b-interval", "medium", QuantileSVR(*series(0, 1, 5, 9), C=2**-6, quantile=0.75)
    yield "quantile-duplicates", "medium", QuantileSVR(*repeated(PLANE, 8), quantile=0.3)
    yield "rank-one-group", "easy", RankSVM(PLANE[0][:10], PLANE[1][:10])
    yield "rank-ties", "medium", RankSVM(THREE[0][:12], THREE[1][:12])
    yield "rank-equal-rows", "medium", RankSVM([[0], [0], [1], [2]], [0, 1, 2, 3])


FAMILIES = (_joint, _l1, _single_functions)
