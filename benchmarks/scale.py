"""How time and memory grow: each problem at a tenth of its size, then whole. Then the memory
that many classes take.

python -m benchmarks.scale [classes]
"""

import multiprocessing
import sys
import time
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from benchmarks import peers
from benchmarks.cases import Case
from benchmarks.isolated import measure, peak_megabytes
from benchmarks.speed import cell
from svmqp.estimators import SVC, LinearSVC

CASES = [
    Case("noisy-plane", 1, rows=1_000_000),
    Case("documents", 1, rows=20_000),
    Case("documents", 1, rows=200_000),
    Case("moons", 1, 1, rows=100_000),
    Case("clean-clusters", 1, 1 / 30, rows=100_000),
    Case("clean-plane", 10, 0.25, rows=30_000),
]


def hashed_documents(rows, classes):
    """200 words each, half of them the class's own, hashed into 2²⁰ columns."""
    random, y = np.random.default_rng(0), np.arange(rows) % classes
    words = random.zipf(1.1, (rows, 200)) % 50_000
    words[:, 100:] += 50_000 * (y[:, None] + 1)
    places = np.arange(rows).repeat(200), words.ravel() * 2_654_435_761 % 2**20
    X = normalize(sp.csr_matrix((np.ones(words.size), places), (rows, 2**20)))
    return X, y, X


def clusters(rows, classes):
    """Ten rows a class to fit, and ``rows`` to predict."""
    random, y = np.random.default_rng(0), np.arange(classes).repeat(10)
    X = 2 * random.normal(size=(classes, 10))[y] + random.normal(size=(len(y), 10))
    return X, y, random.choice(X, rows) + random.normal(size=(rows, 10))


#: Each job fits a model, and then predicts this many rows among this many classes.
MANY_CLASSES = [
    (SVC(kernel="linear"), hashed_documents, 1_000, 30),
    (LinearSVC(), hashed_documents, 1_000, 30),
    (LinearSVC(penalty="l1"), hashed_documents, 1_000, 30),
    (LinearSVC(multi_class="crammer_singer"), hashed_documents, 1_000, 30),
    (SVC(), clusters, 20_000, 100),
    (SVC(kernel="linear"), clusters, 20_000, 100),
    (LinearSVC(penalty="l1"), clusters, 20_000, 100),
    (LinearSVC(multi_class="crammer_singer"), clusters, 20_000, 100),
]


def many_classes(model, make, rows, classes):
    """One row of the table. The interpreter has its libraries and has solved a small problem."""
    SVC().fit(*clusters(0, 2)[:2])
    interpreter = peak_megabytes()
    X, y, new = make(rows, classes)
    start = time.perf_counter()
    model.fit(X, y).predict(new)
    seconds, peak = time.perf_counter() - start, peak_megabytes() - interpreter
    job = f"`{model!r}` | {make.__name__.replace('_', ' ')} | {rows:,} | {classes}"
    return f"| {job} | {seconds:.1f} s | {peak:.0f} MB |"


def classes_table():
    print("| model | data | rows predicted | classes | time | memory above the interpreter |")
    print("|---" * 6 + "|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for job in MANY_CLASSES:
            print(pool.apply(many_classes, job), flush=True)


def growth_table():
    print("| problem | rows | X | free | time, peak memory, gap |\n" + "|---" * 5 + "|")
    cases = [replace(case, rows=case.rows // share) for case in CASES for share in (10, 1)]
    for case in dict.fromkeys(cases):
        result = measure(peers.ours, case, None, None)
        X, y = case.arrays(None)
        size = X.data.nbytes + X.indices.nbytes if sp.issparse(X) else X.nbytes
        u = np.abs(case.problem(X, y).solve().dual_coef)
        free = np.count_nonzero((u > 0) & (u < case.C))
        print(
            f"| {case} | {case.rows:,} | {size / 2**20:.0f} MB | {free:,} | {cell(result)} |",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1:] != ["classes"]:
        growth_table()
        print()
    classes_table()
