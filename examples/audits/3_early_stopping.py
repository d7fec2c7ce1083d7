"""
How far LinearSVC and SGD stop from the optimum
===============================================

Both solvers stop early, at a tolerance or an iteration limit, left here at their defaults. The
audit measures each against the optimum of the problem that its own parameters state, which for
``LinearSVC`` has :doc:`a penalised intercept </derivations/variants>`.

The times come from the machine that built this page, and from one run each.
"""

import time
import warnings

import matplotlib.pyplot as plt
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import SGDClassifier
from sklearn.svm import LinearSVC

import svmqp
from svmqp import estimators

warnings.simplefilter("ignore", ConvergenceWarning)  # the left panel says it in numbers
X, y = make_classification(16_000, 20, flip_y=0.05, random_state=0)
sizes = [250, 1000, 4000, 16_000]
models = {
    "LinearSVC": lambda n: LinearSVC(loss="hinge", random_state=0),
    "SGDClassifier": lambda n: SGDClassifier(alpha=1 / n, random_state=0),  # C = 1
    "svmqp's LinearSVC": lambda n: estimators.LinearSVC(loss="hinge"),
}

fig, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
for (name, make), marker in zip(models.items(), "os^", strict=True):
    make(1000).fit(X[:1000], y[:1000])  # load and compile before timing
    fits, seconds = [], []
    for n in sizes:
        began = time.process_time()
        fits.append((make(n).fit(X[:n], y[:n]), X[:n], y[:n]))
        seconds.append(time.process_time() - began)
    right.loglog(sizes, seconds, marker=marker, label=name)
    if not name.startswith("svmqp"):  # that one is the yardstick
        reports = [svmqp.audit_estimator(*fit, diagnose=False) for fit in fits]
        left.loglog(sizes, [report.measures.decision_error for report in reports], marker=marker)
left.axhline(reports[0].tol, color="grey", linestyle=":", label="the audit's tolerance")
left.set(xlabel="rows", ylabel="error in f, as a share of its unit")
right.set(xlabel="rows", ylabel="CPU seconds")
left.legend(loc="lower right")
right.legend()
plt.show()
