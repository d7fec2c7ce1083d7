"""What each optional method and cache of the engine buys: the time without it over the time with.

Each is taken out in turn, on the problems that it exists for. One that buys under 20% should go.

    python -m benchmarks.ablations DATA_FOLDER
"""

import sys
from dataclasses import replace
from unittest.mock import patch

import svmqp
from benchmarks.cases import Case
from benchmarks.timing import best_time
from svmqp.solvers import exact, small
from svmqp.solvers.finish import rounds
from svmqp.solvers.native import block
from svmqp.solvers.spaces import build, on_demand

#: Seconds after which a solve without some part is given up.
LIMIT = 40.0


def _always_afresh(self, u, rows, product):
    return product(u, rows)


def _unmerged(problem):
    return exact.Merger(problem, problem)


SQUARED = {"loss": "squared"}
PARTS = {
    "the active set after SMO": (
        patch.object(block, "active_set", lambda gram, box, v, r, tol: v),
        [Case("spambase", 1e4, 1e-3), Case("magic04", 1000, 0.1, rows=4000)],
    ),
    "block-Jacobi conjugate gradients": (
        patch.object(rounds, "QUICKLY_FACTORED", rounds.MAX_FACTORED),
        [Case("magic04", 1, 5, rows=4000), Case("documents", 1, 1, rows=4000)],
    ),
    "conjugate gradients past 7,000 free variables": (
        patch.object(rounds, "MAX_FACTORED", 16_000),
        [Case("clean-plane", 10, 0.25, rows=16_000)],
    ),
    "the ridge face": (
        patch.object(rounds, "MAX_FEATURES", 0),
        [(Case("magic04", 1, rows=3000), SQUARED)],
    ),
    "the QR face": (
        patch.object(rounds, "_has_features", lambda problem, chosen: False),
        [Case("raw-cancer", 1), Case("raw-cancer", 1000)],
    ),
    "the whole matrix of a small problem": (
        patch.object(build, "SMALL_ROWS", 0),
        [Case("moons", 1, 1, rows=100), Case("cancer", 1, 1 / 30, rows=569)],
    ),
    "a small problem in one go": (
        patch.object(small, "is_small", lambda problem: False),
        [Case("moons", 1, 1, rows=100), Case("iris", 1, rows=150)],
    ),
    "the last block": (
        patch.object(on_demand._Kept, "holds", lambda self, rows: False),
        [Case("magic04", 1, 5, rows=4000), Case("spambase", 10, 1 / 57)],
    ),
    "running sums": (
        patch.object(on_demand.RunningProduct, "at", _always_afresh),
        [Case("magic04", 10, 0.1), Case("cpusmall", 10, 1 / 12, epsilon=0.1)],
    ),
    "cached rows": (
        patch.object(on_demand, "CACHED_ROWS", 0),
        [Case("wide-clusters", 1, 1 / 1000, rows=6000), Case("spambase", 10, 1 / 57)],
    ),
    "the stored triangle": (
        patch.object(on_demand._LargeBlock, "dot", on_demand.OnDemandGram.dot),
        [Case("clean-plane", 10, 0.25, rows=16_000)],
    ),
    "merging equal rows": (
        patch.object(exact, "merge_duplicates", _unmerged),
        [Case("w8a", 4, 0.02), Case("a9a", 1), Case("cod-rna", 100)],
    ),
}


def seconds(problem):
    try:
        return best_time(lambda: replace(problem).solve(time_limit=LIMIT))[0]
    except svmqp.SVMQPError:
        return None


def main(folder):
    print("| part | problem | with, s | without / with |\n|---|---|---|---|")
    for name, (removal, cases) in PARTS.items():
        for entry in cases:
            case, settings = entry if isinstance(entry, tuple) else (entry, {})
            problem = case.problem(*case.arrays(folder), **settings)
            whole = seconds(problem)
            with removal:
                without = seconds(problem)
            ratio = "refused or stopped" if without is None else f"{without / whole:.2f}"
            print(f"| {name} | {case} | {whole:.3g} | {ratio} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
