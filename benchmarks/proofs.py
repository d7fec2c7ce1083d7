"""Time proofs on real data, beside the float solve that they start from.

Usage: python -m benchmarks.proofs DATA_FOLDER
"""

import sys
import tempfile
from pathlib import Path

from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.preprocessing import scale

import svmqp
from benchmarks.datasets import load
from benchmarks.timing import best_time
from svmqp.analysis.proof.checker import check

#: The seconds within which each of these is to be proven.
TARGET = 10.0


def problems(folder):
    heart = load(folder, "heart_scale")
    cancer, benign = load_breast_cancer(return_X_y=True)
    yield "heart_scale, linear", svmqp.KernelDual(*heart)
    yield "heart_scale, RBF", svmqp.KernelDual(*heart, kernel=svmqp.RBF(1 / 13))
    yield "heart_scale, cubic", svmqp.KernelDual(*heart, kernel=svmqp.Polynomial(3, 1 / 13))
    yield "raw breast cancer, linear", svmqp.KernelDual(cancer, benign)
    yield "raw breast cancer, hard margin", svmqp.MaximalMargin(cancer, benign)
    rbf = svmqp.RBF(1 / 30)
    yield "scaled breast cancer, RBF", svmqp.KernelDual(scale(cancer), benign, kernel=rbf)
    diabetes = load_diabetes(return_X_y=True)
    yield "diabetes, SVR", svmqp.EpsilonSVR(*diabetes, C=100, epsilon=10)
    yield "svmguide1, linear", svmqp.KernelDual(*load(folder, "svmguide1", standardise=True))


def saved(proof):
    """The size of the proof's file, and the time to check it."""
    with tempfile.TemporaryDirectory() as folder:
        proof.save(path := Path(folder) / "proof.json")
        content = path.read_bytes()
    return f"{len(content) / 1e6:.2f} MB in {best_time(lambda: check(content))[0]:.2f} s"


def main(folder):
    print(
        "| problem | rows | prove | check | prove / solve | file | objective |\n" + "|---" * 7 + "|"
    )
    slow = []
    for name, problem in problems(folder):
        problem.solve()  # compiles
        solving, solution = best_time(problem.solve)
        proving, proof = best_time(solution.prove)
        checking, _ = best_time(proof.check)
        low, high = proof.objective
        width = "exact" if low == high else f"to {float((high - low) / high):.0e}"
        times = f"{proving:.2f} s | {checking:.2f} s | {proving / solving:.0f}"
        print(f"| {name} | {problem.n} | {times} | {saved(proof)} | {width} |", flush=True)
        slow += [name] * (proving > TARGET)
    if slow:
        sys.exit(f"Over {TARGET:g} s: {'; '.join(slow)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
