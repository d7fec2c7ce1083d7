"""The L1 and Crammer–Singer estimators against LIBLINEAR's: python -m benchmarks.liblinear DATA.

Each line has both times at the defaults, and how far LIBLINEAR's objective is above ours. The
objectives are computed here, from ``coef_`` and ``intercept_``.
"""

import sys
import warnings

import numpy as np
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

from benchmarks.datasets import load
from benchmarks.timing import best_time
from svmqp import estimators

L1, JOINT = {"penalty": "l1"}, {"multi_class": "crammer_singer"}
#: The settings, the data, and whether it is standardised.
CASES = [
    (L1, "spambase", True),
    (L1, "spambase", False),
    (L1, "a9a", False),
    (L1, "text", False),
    (JOINT, "letter", True),
    (JOINT, "usps", False),
]


def objective(model, X, y):
    weights, f = np.c_[model.coef_, model.intercept_], model.decision_function(X)
    own = y[:, None] == model.classes_
    if model.penalty == "l1":
        return abs(weights).sum() + (np.maximum(1 - np.where(own[:, 1], f, -f), 0) ** 2).sum()
    return (weights**2).sum() / 2 + ((f + ~own).max(axis=1) - f[own]).sum()


def compare(settings, X, y):
    ours, theirs = estimators.LinearSVC(**settings), svm.LinearSVC(**settings, random_state=0)
    ours.fit(X[::10], y[::10])  # compile the loops first
    mine, other = (best_time(lambda model=model: model.fit(X, y))[0] for model in (ours, theirs))
    excess = objective(theirs, X, y) / objective(ours, X, y) - 1
    return f"{mine:10.3f}{other:14.3f}{other / mine:8.2f}{excess:12.1e}"


def main(folder):
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(f"{'':40}{'svmqp, s':>10}{'LIBLINEAR, s':>14}{'ratio':>8}{'its excess':>12}")
    for settings, name, standardise in CASES:
        title = f"{next(iter(settings.values()))}, {name}"
        if standardise:
            title += ", standardised"
        print(f"{title:40}{compare(settings, *load(folder, name, standardise))}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
