"""The catalogue's problems again, with weights, a sparse X, or another loss or intercept."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import scipy.sparse as sp

import svmqp
from svmqp.testing import other_forms
from svmqp.testing.catalogue import FAMILIES, Entries
from svmqp.testing.tags import EXTREME_C, OF_PROBLEM

LOSSES = ("plain", "squared")
INTERCEPTS = ("free", "none", "penalised")
#: The formulations that offer those.
C_FORMS = (svmqp.KernelDual, svmqp.PenalizedPrimal, svmqp.EpsilonSVR)


def entries() -> Entries:
    """Every problem of the corpus, as (name, difficulty, problem)."""
    stated = [entry for family in FAMILIES for entry in family()]
    stated += _with_options({name: (difficulty, problem) for name, difficulty, problem in stated})
    yield from stated
    for loss, intercept in product(LOSSES, INTERCEPTS):
        if (loss, intercept) != ("plain", "free"):
            for name, difficulty, problem in stated:
                if isinstance(problem, C_FORMS):
                    yield _restated(name, difficulty, problem, loss, intercept)
    for family in other_forms.FAMILIES:
        yield from family()


def _with_options(plain: dict[str, tuple[str, Any]]) -> Entries:
    def vary(names: str, suffix: str, least: str, change: Any) -> Entries:
        for name in names.split():
            difficulty, problem = plain[name]
            changed = replace(problem, **change(problem))
            yield f"{name}-{suffix}", least if difficulty == "easy" else difficulty, changed

    def weights(*cycle: float) -> Any:
        return lambda problem: {"sample_weight": np.resize(cycle, problem.n)}

    names = "overlap-linear overlap-rbf svr-wave-rbf nu-overlap-rbf nu-svr-plane-rbf one-class-rbf"
    yield from vary(names, "weighted", "easy", weights(1, 2, 0.5, 3, 1))
    yield from vary(f"{names} overlap-precomputed", "zero-weights", "medium", weights(0, 1, 2))
    names = "overlap-linear svr-plane-linear"
    yield from vary(names, "wild-weights", "hard", weights(1e-6, 1, 1e6))
    names = "binary-features-linear binary-features-rbf row-of-zeros svr-three-points"
    yield from vary(names, "sparse", "easy", lambda problem: {"X": sp.csr_array(problem.X)})


def _restated(
    name: str, difficulty: str, problem: Any, loss: str, intercept: str
) -> tuple[str, str, svmqp.Problem]:
    # A free b takes up the data's offset. Without one, an odd scale or a huge C is ill-conditioned.
    if intercept != "free" and (OF_PROBLEM["bad-scaling"](problem) or problem.C >= EXTREME_C):
        difficulty = "hard"
    restated = replace(problem, loss=loss, intercept=intercept)
    return f"{name}-{loss}-loss-{intercept}-b", difficulty, restated
