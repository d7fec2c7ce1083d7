"""The sweep's fits. Each is drawn from its number alone."""

from functools import cache

import numpy as np
import scipy.sparse as sp
from sklearn import datasets
from sklearn.metrics.pairwise import polynomial_kernel
from sklearn.preprocessing import scale

from benchmarks.datasets import FILES, load
from svmqp import estimators

NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"]
BUNDLED = ["breast_cancer", "wine", "iris", "digits", "diabetes"]
SETS = [*BUNDLED, *(name for name in FILES if name not in ("svmguide1.t", "text"))]
REGRESSION = ["diabetes", "cpusmall", "housing"]
ROWS = {100: 0.2, 300: 0.35, 600: 0.25, 1000: 0.15, 2000: 0.05}
KERNELS = {"rbf": 0.4, "poly": 0.3, "linear": 0.15, "precomputed": 0.1, "sigmoid": 0.05}


@cache
def whole_set(folder, name):
    if name in BUNDLED:
        raw = {"scaled": False} if name == "diabetes" else {}
        return getattr(datasets, f"load_{name}")(return_X_y=True, **raw)
    return load(folder, name)


def weighted(random, chances):
    return random.choice(list(chances), p=list(chances.values())).item()


def draw_data(random, folder, name):
    """A sample of a set, with two classes, or with a column as the target of a regression."""
    regression = name.endswith("SVR")
    source = str(random.choice(REGRESSION if regression and random.random() < 0.5 else SETS))
    X, y = whole_set(folder, source)
    rows = random.permutation(len(y))
    if name.endswith("SVC"):
        y = y > np.median(y) if source in REGRESSION else y
        rows = rows[np.isin(y[rows], random.permutation(np.unique(y))[:2])]
        firsts = np.unique(y[rows], return_index=True)[1]  # so that a rare class is there too
        rows = np.concatenate([rows[firsts], np.delete(rows, firsts)])
    rows = rows[: weighted(random, ROWS)]
    X, y = X[rows], y[rows].astype(float)
    if regression and source not in REGRESSION and not sp.issparse(X):
        column = random.integers(X.shape[1])
        X, y = np.delete(X, column, axis=1), X[:, column].copy()
    if standardised := random.random() < 0.5:
        X = scale(X, with_mean=not sp.issparse(X))
    return X, y, f"{len(y)} rows of {source}, {'standardised' if standardised else 'raw'}"


def draw(folder, number):
    """The estimator's name and settings, X, y, and a line that describes them."""
    random, name = np.random.default_rng([0, number]), NAMES[number % len(NAMES)]
    X, y, title = draw_data(random, folder, name)
    settings = {}
    if name not in ("NuSVC", "OneClassSVM"):
        settings["C"] = 2.0 ** int(random.integers(-15, 16))
    if name in ("NuSVC", "NuSVR", "OneClassSVM"):
        settings["nu"] = random.choice([0.01, 0.05, 0.1, 0.2, 0.35, 0.5, 0.8]).item()
    if name in ("SVR", "LinearSVR"):
        settings["epsilon"] = random.choice([0.0, 0.01, 0.1, 1.0]).item()
    if name.startswith("Linear"):
        loss = "hinge" if name == "LinearSVC" else "epsilon_insensitive"
        settings["loss"] = random.choice([loss, f"squared_{loss}"]).item()
    else:
        kernel = settings["kernel"] = weighted(random, KERNELS)
        gamma, degree = 2.0 ** int(random.integers(-15, 4)), int(random.integers(1, 6))
        coef0 = float(random.integers(2))
        if kernel == "precomputed":
            X = polynomial_kernel(X, degree=degree, gamma=gamma, coef0=coef0)
            title += f", as the matrix ({gamma:g} x·x′ + {coef0:g})^{degree}"
        elif kernel != "linear":
            settings |= {"gamma": gamma} if kernel == "rbf" else {"gamma": gamma, "coef0": coef0}
            settings |= {"degree": degree} if kernel == "poly" else {}
    shown = ", ".join(f"{key}={value!r}" for key, value in settings.items())
    return name, settings, X, y, f"{name}({shown}) on {title}"


@cache
def compile_loops():
    X, y = datasets.make_classification(1500, 10, random_state=0)
    for name in NAMES:
        for rows in (X, sp.csr_array(X)):
            getattr(estimators, name)().fit(rows, y)
