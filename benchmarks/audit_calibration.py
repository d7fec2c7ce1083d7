"""How far off scikit-learn's default fits are, and whether the audit ever fails a right one.

    python -m benchmarks.audit_calibration [DATA_FOLDER]

Each failure is checked by other means: f is compared, row by row, with that of a fit whose
tolerance is 10⁶ times tighter. That cannot undo LIBSVM's float32 cache, so if f does not move or
that fit does not converge, f is compared with the audit's optimum, once NumPy and scikit-learn's
kernels have shown that its duality gap is 0.

The units are restated here, and are never smaller than the audit's.
"""

import sys
import warnings
from collections import Counter
from copy import copy
from itertools import combinations
from typing import NamedTuple

import numpy as np
from sklearn import datasets as bundled
from sklearn.base import clone, is_regressor
from sklearn.metrics import pairwise_kernels
from sklearn.preprocessing import minmax_scale, scale
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

import svmqp
from benchmarks.datasets import load

#: Rows taken from each public set.
ROWS = 1000
PENALTIES = (0.01, 0.1, 1, 10, 100)
KERNELS = ("linear", "rbf", "poly")


def data_sets(folder):
    """Names, X and y: first for classification, and then for regression."""
    iris, species = bundled.load_iris(return_X_y=True)
    wine, grower = bundled.load_wine(return_X_y=True)
    cancer, benign = bundled.load_breast_cancer(return_X_y=True)
    digits, digit = bundled.load_digits(return_X_y=True)
    diabetes, progression = bundled.load_diabetes(return_X_y=True)
    similar = np.isin(digit, (3, 8))
    classes = {
        "iris": (iris, species),
        "wine": (scale(wine), grower),
        "wine in [0, 1]": (minmax_scale(wine), grower),
        "breast cancer": (scale(cancer), benign),
        "breast cancer in [0, 1]": (minmax_scale(cancer), benign),
        "digits 3 and 8": (digits[similar] / 16, digit[similar]),
    }
    targets = {
        "diabetes": (scale(diabetes), scale(progression)),
        "petal width": (iris[:, :3], iris[:, 3]),
    }
    if folder is not None:
        for name in ("heart_scale", "svmguide1", "spambase", "magic04", "a9a", "ijcnn1", "text"):
            classes[name] = _sample(*load(folder, name, standardise=True))
        for name in ("cpusmall", "housing"):
            X, y = _sample(*load(folder, name, standardise=True))
            targets[name] = X, scale(y)
    return classes, targets


def _sample(X, y):
    rows = np.random.default_rng(0).permutation(len(y))[:ROWS]
    return X[rows], y[rows]


def fits(folder=None):
    """Each data set's name, an unfitted model, X and y."""
    classes, targets = data_sets(folder)
    for name, (X, y) in classes.items():
        models = [SVC(C=C, kernel=kernel) for C in PENALTIES for kernel in KERNELS]
        models += [SVC(kernel=kernel, class_weight="balanced") for kernel in KERNELS]
        sizes = np.unique(y, return_counts=True)[1]
        most = 2 * sizes.min() / (sizes.min() + sizes.max())  # a larger ν is infeasible
        models += [NuSVC(nu=round(float(share * most), 3)) for share in (0.2, 0.4, 0.6, 0.8)]
        models += [OneClassSVM(nu=nu) for nu in (0.05, 0.1, 0.3, 0.5)]
        models += [LinearSVC(C=C, random_state=0) for C in PENALTIES[:3]]
        models += [LinearSVC(C=C, loss="hinge", random_state=0) for C in PENALTIES[:2]]
        yield from ((name, model, X, y) for model in models)
    for name, (X, y) in targets.items():
        models = [SVR(C=C, kernel=kernel) for C in PENALTIES[:4] for kernel in KERNELS]
        models += [NuSVR(nu=nu, kernel=kernel) for nu in (0.2, 0.5, 0.8) for kernel in KERNELS]
        models += [LinearSVR(C=C, random_state=0) for C in PENALTIES[:2]]
        models += [LinearSVR(loss="squared_epsilon_insensitive", dual=False)]
        yield from ((name, model, X, y) for model in models)


class Miss(NamedTuple):
    """The worst row of a fit: its error as a share of its unit, and in the model's own scale."""

    share: float
    row: int
    error: float


def independent_error(model, X, y, report):
    miss = _movement(model, X, y)
    if miss.share <= report.tol and type(model) in (SVC, SVR, NuSVR) and not report.parts:
        best = _verified_optimum(model, X, y, report.optimum)
        return _worst_row(model, _values(model, X)[:, 0], best, y, np.arange(len(y)))
    return miss


def _worst_row(model, f, best, y, rows):
    if is_regressor(model):
        height, far = np.median(np.abs(y - np.median(y))), np.abs(best - np.median(best))
    elif isinstance(model, OneClassSVM):
        height, far = abs(model.intercept_[0]), np.abs(best)
    else:
        height, far = 1.0, np.abs(best) + 1
        far = np.minimum(far, np.abs(best - np.median(best)))
    shares = np.abs(f - best) / np.minimum(np.ptp(best), 8 * np.maximum(height, far))
    worst = shares.argmax()
    return Miss(shares[worst], rows[worst], abs(f - best)[worst])


def _verified_optimum(model, X, y, optimum):
    settings = {"gamma": model._gamma, "degree": model.degree, "coef0": model.coef0}
    u = optimum.dual_coef
    Ku = pairwise_kernels(X, metric=model.kernel, filter_params=True, **settings) @ u
    f, C = Ku + optimum.b, model.C
    if isinstance(model, SVC):
        positive = y == model.classes_[1]
        y, C = 2.0 * positive - 1, C * model.class_weight_[positive.astype(int)]
        slack = (1 - y * f).clip(0)
        assert (y * u).min() >= 0
        epsilon = 0.0
    else:
        epsilon = optimum.epsilon if isinstance(model, NuSVR) else model.epsilon
        slack = (np.abs(y - f) - epsilon).clip(0)
    if isinstance(model, NuSVR):  # then the gap of ε-SVR at this ε is also that of ν-SVR
        assert np.isclose(np.abs(u).sum(), C * model.nu * len(y), rtol=1e-12)
    primal = u @ Ku / 2 + (C * slack).sum()
    dual = y @ u - epsilon * np.abs(u).sum() - u @ Ku / 2
    assert (np.abs(u) <= C).all()
    assert abs(u.sum()) <= 1e-12 * np.abs(u).sum()
    assert abs(primal - dual) <= 1e-9 * primal
    return f


def _movement(model, X, y):
    tight = clone(model).set_params(tol=model.tol * 1e-6, max_iter=10**7).fit(X, y)
    if np.max(tight.n_iter_) >= tight.max_iter:  # it has not converged, and so shows nothing
        return Miss(0.0, 0, 0.0)
    before, after = (_values(each, X) for each in (model, tight))
    if isinstance(model, NuSVC) and len(model.classes_) == 2:  # each is divided by its own ρ
        before *= np.abs(tight.dual_coef_).sum() / np.abs(model.dual_coef_).sum()
    misses = []
    pairs = list(combinations(getattr(model, "classes_", ()), 2))
    for k in range(after.shape[1]):
        rows = np.arange(len(y))
        if isinstance(model, SVC | NuSVC):
            rows = rows[np.isin(y, pairs[k])]
        misses.append(_worst_row(model, before[rows, k], after[rows, k], y[rows], rows))
    return max(misses)


def _values(model, X):
    if isinstance(model, SVC | NuSVC):
        model = copy(model).set_params(decision_function_shape="ovo")
    return getattr(model, "decision_function", model.predict)(X).reshape(X.shape[0], -1)


def main(folder=None):
    warnings.simplefilter("ignore")
    counts, errors = Counter(), []
    for name, model, X, y in fits(folder):
        report = svmqp.audit_estimator(model.fit(X, y), X, y)
        if report.ok:
            counts["pass"] += 1
            errors.append(report.measures.decision_error)
            continue
        miss = independent_error(model, X, y, report)
        outcome = f"{report.verdict}, " + (
            "confirmed" if miss.share > report.tol else "unconfirmed"
        )
        counts[outcome] += 1
        error = report.measures.decision_error or np.nan
        print(
            f"{outcome:18} {name:24} error {error:.1e}  by other means {miss.share:.1e}  "
            f"(row {miss.row} is off by {miss.error:.1e})  "
            f"{','.join(report.causes):15} {model!r}"
        )
    print(f"{counts.total()} fits: {dict(counts)}")
    median, high, worst = np.quantile(errors, (0.5, 0.99, 1))
    print(f"error of those that pass: median {median:.1e}, 99% {high:.1e}, worst {worst:.1e}")


if __name__ == "__main__":
    main(*sys.argv[1:])
