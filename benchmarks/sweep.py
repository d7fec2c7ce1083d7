"""Fit all seven estimators on real data over the usual grids, beside scikit-learn.

    python -m benchmarks.sweep DATA_FOLDER                 # all 2,000 fits, on every core
    python -m benchmarks.sweep DATA_FOLDER 17 100:200      # some of them, by number

Each fit is drawn from its number alone. The sweep fails, and lists the fit, on

- a crash, which is any exception that is not svmqp's own;
- a refusal where scikit-learn's answer passes the KKT check at its own ``tol``, unless the kernel
  is indefinite or ν gives w = 0;
- a refusal that took over 5 seconds and longer than scikit-learn;
- an answer that is certified only to the estimator's ``tol``, and fails the KKT check at it.

Times are processor seconds on one thread. LIBSVM is stopped after 10⁷ / rows steps, or thirty
times as many where svmqp refused, which takes some seconds. LIBLINEAR has its default limit.
"""

import argparse
import time
import warnings
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from joblib import Parallel, delayed
from sklearn import datasets, svm
from sklearn.metrics.pairwise import polynomial_kernel
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import svmqp
from benchmarks import conditions
from benchmarks.datasets import FILES, load
from svmqp import estimators

FITS = 2000
NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"]
BUNDLED = ["breast_cancer", "wine", "iris", "digits", "diabetes"]
SETS = [*BUNDLED, *(name for name in FILES if name not in ("svmguide1.t", "text"))]
REGRESSION = ["diabetes", "cpusmall", "housing"]
ROWS = {100: 0.2, 300: 0.35, 600: 0.25, 1000: 0.15, 2000: 0.05}
KERNELS = {"rbf": 0.4, "poly": 0.3, "linear": 0.15, "precomputed": 0.1, "sigmoid": 0.05}
#: LIBSVM's steps times the rows, since a step visits every row.
QUICK, PATIENT = 10**7, 3 * 10**8
#: Seconds that a refusal may always take, and after which a fit is stopped.
PROMPT, TIME_LIMIT = 5.0, 120.0
FAULTS = ("crash", "unjustified refusal", "slow refusal", "outside its tol")


class Result(NamedTuple):
    number: int
    outcome: str
    ours: float
    theirs: float
    #: Whether scikit-learn's answer passed the KKT check.
    passed: bool
    detail: str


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


def timed(model, X, y):
    """The seconds that a fit took, and its exception if it raised one."""
    began = time.process_time()
    try:
        model.fit(X, y)
    except Exception as error:  # a failure is one of the results
        return time.process_time() - began, error
    return time.process_time() - began, None


def peer(name, settings, X, y, work):
    """scikit-learn's seconds, and whether its answer passes the KKT check at its own tol."""
    limit = {"random_state": 0} if name.startswith("Linear") else {"max_iter": work // len(y)}
    model = getattr(svm, name)(**settings, **limit)
    seconds, error = timed(model, X, y)
    return seconds, error is None and conditions.passes(model, X, y, model.tol)


def is_excused(error):
    """Whether the kernel is indefinite, or ν is outside the range in which w is not 0."""
    return isinstance(error, svmqp.IndefiniteKernelError) or hasattr(error, "usable")


def judge_answer(model, X, y):
    """A certificate's tolerance is a share of the unit: the margin, ρ or the targets' spread."""
    if not (missed := model.solutions_[0].certificate.failures()):
        return "rounding level", ""
    unit = 1.0
    if type(model).__name__.endswith("SVR"):
        unit = np.ptp(y) / 2
    elif type(model).__name__ == "OneClassSVM":
        unit = abs(model.offset_[0])
    detail = f"certified to {max(missed.values()):.1e}"
    if hasattr(model, "kernel"):
        error = min(conditions.violation(model, X, y, own) for own in (False, True)) / unit
        within, detail = error <= model.tol, f"{detail}, violation {error:.1e}"
    else:
        within = conditions.passes(model, X, y, model.tol)
    return "within its tol" if within else "outside its tol", detail


@cache
def compile_loops():
    X, y = datasets.make_classification(1500, 10, random_state=0)
    for name in NAMES:
        for rows in (X, sp.csr_array(X)):
            getattr(estimators, name)().fit(rows, y)


def run(folder, number):
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        compile_loops()
        name, settings, X, y, title = draw(folder, number)
        model = getattr(estimators, name)(**settings, time_limit=TIME_LIMIT)
        ours, error = timed(model, X, y)
        doubted = error is not None and (ours > PROMPT or not is_excused(error))
        theirs, passed = peer(name, settings, X, y, PATIENT if doubted else QUICK)
        if error is None:
            outcome, detail = judge_answer(model, X, y)
            return Result(number, outcome, ours, theirs, passed, f"{title}\n      {detail}")
    if not isinstance(error, svmqp.SVMQPError):
        outcome = "crash"
    elif passed and not is_excused(error):
        outcome = "unjustified refusal"
    elif ours > max(PROMPT, theirs):
        outcome = "slow refusal"
    else:
        outcome = "no optimum to find" if is_excused(error) else "refusal"
    detail = f"{title}\n      {type(error).__name__}: {error}"
    return Result(number, outcome, ours, theirs, passed, detail)


def numbers(text):
    first, _, last = text.partition(":")
    return range(int(first), int(last) if last else int(first) + 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("fits", nargs="*", type=numbers, help="such as 17 or 100:200")
    parser.add_argument("--jobs", type=int, default=-1, help="processes")
    parser.add_argument("--verbose", action="store_true", help="list every fit")
    options = parser.parse_args()
    chosen = [number for span in options.fits or [range(FITS)] for number in span]
    results = []
    calls = (delayed(run)(options.folder, number) for number in chosen)
    for result in Parallel(options.jobs, return_as="generator")(calls):
        results.append(result)
        if options.verbose or result.outcome in FAULTS:
            times = f"{result.ours:.2f} s, scikit-learn {result.theirs:.2f} s"
            print(f"{result.number:4}  {result.outcome} ({times}): {result.detail}", flush=True)
    print(f"\n{'':22}{'fits':>6}{'scikit-learn passes':>21}{'longest, s':>12}")
    for outcome, count in Counter(result.outcome for result in results).most_common():
        alike = [result for result in results if result.outcome == outcome]
        passed, longest = sum(r.passed for r in alike), max(r.ours for r in alike)
        print(f"{outcome:22}{count:6}{passed:21}{longest:12.2f}")
    ours, theirs = sum(r.ours for r in results), sum(r.theirs for r in results)
    print(f"\nsvmqp took {ours:.0f} s in all, and scikit-learn {theirs:.0f} s within its limits")
    raise SystemExit(any(result.outcome in FAULTS for result in results))


if __name__ == "__main__":
    main()
