"""Probabilities on rows that were not fitted, beside scikit-learn's, from one row a class upwards.

python -m benchmarks.probabilities
"""

import warnings

import numpy as np
from sklearn import datasets, svm
from sklearn.preprocessing import scale

from svmqp.estimators import SVC

#: The training rows of each class; a pair is for the first class and for the others.
SIZES = [1, 2, 3, 5, 10, 30, (1, 30), (3, 30)]
DRAWS = 8


def scores(model, X, y):
    """Accuracy, log loss and Brier's score."""
    p, truth = model.predict_proba(X), y[:, None] == model.classes_
    return truth[range(len(y)), p.argmax(axis=1)], -np.log(p[truth]), ((p - truth) ** 2).sum(axis=1)


def compare(X, y, size, kernel, seed):
    random, (first, others) = np.random.default_rng(seed), np.broadcast_to(size, 2)
    chosen = [random.permutation(np.flatnonzero(y == c))[: others if c else first] for c in set(y)]
    fitted = np.isin(range(len(y)), np.concatenate(chosen))
    models = (make(kernel=kernel, probability=True, random_state=seed) for make in (SVC, svm.SVC))
    found = [scores(model.fit(X[fitted], y[fitted]), X[~fitted], y[~fitted]) for model in models]
    return np.mean(found, axis=2)


def main():
    warnings.simplefilter("ignore", FutureWarning)
    names = ("breast_cancer", "iris", "wine", "digits")
    sets = [getattr(datasets, f"load_{name}")(return_X_y=True) for name in names]
    print("Ours / scikit-learn's, over", ", ".join(names), "and two kernels.\n")
    print("| rows a class | accuracy | log loss | Brier |\n" + "|---" * 4 + "|")
    for size in SIZES:
        found = [
            compare(scale(X), y, size, kernel, seed)
            for X, y in sets
            for kernel in ("linear", "rbf")
            for seed in range(DRAWS)
        ]
        cells = (f"{ours:.3f} / {theirs:.3f}" for ours, theirs in np.mean(found, axis=0).T)
        print(f"| {size} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
