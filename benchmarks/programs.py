"""Declared formulations against Clarabel on the same dual, and their memory on ten times the rows.

python -m benchmarks.programs
"""

import multiprocessing

import clarabel
import numpy as np
import scipy.sparse as sp
from sklearn.datasets import make_classification, make_friedman1
from sklearn.preprocessing import scale

from benchmarks.isolated import peak_megabytes
from benchmarks.timing import best_time
from svmqp import RBF, Function, Variable, minimize, sum_squares

COLUMNS, SEED = 10, 0
KERNEL = RBF(1 / COLUMNS)


def classes(n, k=2):
    X, y = make_classification(n, COLUMNS, n_informative=6, n_classes=k, random_state=SEED)
    return scale(X), y


def targets(n):
    X, t = make_friedman1(n, COLUMNS, noise=1, random_state=SEED)
    return scale(X), scale(t)


def slack(shape, name="xi"):
    return Variable(name, shape, nonneg=True)


def quantile(m):
    X, t = targets(m // 2)
    w, up, down = Function("w", KERNEL), slack(len(X)), slack(len(X), "xi_star")
    f = w(X) + Variable("b")
    loss = 0.8 * up.sum() + 0.2 * down.sum()
    return minimize(sum_squares(w) / 2 + loss, alpha=t - f <= up, alpha_star=f - t <= down)


def svdd(m):
    w, s, xi = Function("w", KERNEL), Variable("s"), slack(m)
    return minimize(sum_squares(w) + s + 10 * xi.mean(), alpha=1 - 2 * w(classes(m)[0]) <= s + xi)


def ranking(m):
    X, t = targets(m // 5)
    first, second = np.random.default_rng(SEED).integers(len(X), size=(2, m))
    second = np.where(first == second, (first + 1) % len(X), second)
    w, xi = Function("w", KERNEL), slack(m)
    f = w(X)
    order = np.sign(t[first] - t[second])
    return minimize(sum_squares(w) / 2 + xi.sum(), alpha=order * (f[first] - f[second]) >= 1 - xi)


def ordinal(m):
    X, t = targets(m // 4)
    side = np.where(np.digitize(t, [-0.8, -0.25, 0.25, 0.8])[:, None] > np.arange(4), 1, -1)
    w, theta, xi = Function("w", KERNEL), Variable("theta", 4), slack(side.shape)
    return minimize(sum_squares(w) / 2 + xi.sum(), alpha=side * (w(X)[:, None] - theta) >= 1 - xi)


def weston_watkins(m):
    X, y = classes(m // 2, 3)
    row, rival = np.nonzero(np.arange(3) != y[:, None])
    w, xi = Function("w", KERNEL, outputs=3), slack(m)
    f = w(X) + Variable("b", 3)
    return minimize(sum_squares(w) / 2 + xi.sum(), alpha=f[row, y[row]] - f[row, rival] >= 1 - xi)


def crammer_singer(m):
    X, y = classes(m // 2, 3)
    row, rival = np.nonzero(np.arange(3) != y[:, None])
    w, xi = Function("w", KERNEL, outputs=3), slack(len(X))
    f = w(X)
    lead = f[row, y[row]] - f[row, rival]
    return minimize(sum_squares(w) / 2 + xi.sum(), alpha=lead >= 1 - xi[row])


def fairness(m):
    X, y = classes(m - 2)
    group = np.random.default_rng(SEED).random(len(X)) < 0.25 + 0.5 * y
    w, xi = Function("w", KERNEL), slack(len(X))
    f = w(X)
    gap, margin = f[group].mean() - f[~group].mean(), (2 * y - 1) * (f + Variable("b"))
    limits = {"above": gap <= 0.5, "below": gap >= -0.5}
    return minimize(sum_squares(w) / 2 + xi.sum(), alpha=margin >= 1 - xi, **limits)


DECLARATIONS = (quantile, svdd, ranking, ordinal, weston_watkins, crammer_singer, fairness)


def clarabel_on(qp):
    """A call that solves the QP at Clarabel's defaults. Its matrices are converted beforehand."""
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    P, rows = sp.csc_matrix(sp.triu(sp.coo_array(qp.P))), sp.csc_matrix(sp.vstack([qp.A, qp.G]))
    cones = [clarabel.ZeroConeT(len(qp.b)), clarabel.NonnegativeConeT(len(qp.h))]
    sides = np.append(qp.b, qp.h)
    return lambda: clarabel.DefaultSolver(P, qp.q, rows, sides, cones, settings).solve()


def large(declare):
    declare(200).solve()
    return best_time(lambda: declare(20_000).solve(), repeats=1)[0], peak_megabytes()


def main():
    print("| program | svmqp | Clarabel | ratio | at 20,000 | memory |\n|---|---|---|---|---|---|")
    for declare in DECLARATIONS:
        declare(200).solve()
        ours, solution = best_time(lambda declare=declare: declare(2000).solve())
        qp = declare(2000).qp("dual")
        theirs, answer = best_time(clarabel_on(qp), repeats=1)
        assert np.isclose(-qp.objective(np.array(answer.x)), solution.objective, rtol=1e-6)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            seconds, megabytes = pool.apply(large, (declare,))
        cells = f"{1000 * ours:.0f} ms | {theirs:.1f} s | {theirs / ours:.0f}× | {seconds:.1f} s"
        print(f"| {declare.__name__} | {cells} | {megabytes:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
