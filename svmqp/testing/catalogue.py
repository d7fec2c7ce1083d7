"""The problems of the corpus. Each function yields (name, difficulty, problem)."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import scipy.sparse as sp

import svmqp
from svmqp import RBF, Linear, Polynomial, Precomputed, Problem
from svmqp.testing import samples
from svmqp.testing.samples import (
    Data,
    blobs,
    flags,
    gram,
    line,
    moved,
    points,
    repeated,
    series,
    with_row,
)

Entries = Iterator[tuple[str, str, Problem | svmqp.GeneralProblem]]

APART, OVERLAP = blobs(24, 2, 6.0), blobs(30, 2, 2.0, seed=1)
FIVE, WIDE = blobs(40, 5, 2.0, seed=2), blobs(12, 40, 3.0, seed=3)
RARE, RINGS = blobs(40, 3, 2.5, every=8, seed=4), samples.rings(30, 0.25)
FLAGS, WORDS = flags(32, 4, 0.5), flags(20, 60, 0.05)
XOR = points([[1, 1], [-1, -1]], [[1, -1], [-1, 1]])
RAILS = points([[-1, 0], [-1, 1], [-1, 2]], [[1, 0], [1, 1], [1, 2]])
PLANE, WAVE = samples.plane(24, 3, 0.3), samples.wave(20, 0.15)
WIDE_PLANE = samples.plane(10, 30, 0.3)
KERNELS: dict[str, Any] = {"linear": Linear(), "poly": Polynomial(2, 0.25), "rbf": RBF(0.5)}


def _svc(data: Data, C: float = 1.0, kernel: Any = Linear(), **settings: Any) -> Problem:
    return svmqp.KernelDual(*data, C=C, kernel=kernel, **settings)


def _svr(data: Data, C: float = 1.0, kernel: Any = Linear(), **settings: Any) -> Problem:
    return svmqp.EpsilonSVR(*data, C=C, kernel=kernel, **settings)


def _soft_margin() -> Entries:
    yield "two-points", "easy", _svc(line([0], [2]))
    yield "nine-points", "easy", _svc(line([0, 1, 2.5], [3, 4, 5, 6, 7, 8]))
    yield "xor-poly", "easy", _svc(XOR, kernel=Polynomial(2))
    yield "xor-rbf", "easy", _svc(XOR, 10, RBF(0.5))
    sets = {"apart": APART, "overlap": OVERLAP, "five-features": FIVE, "rare-class": RARE}
    for (name, data), (kind, kernel) in product(sets.items(), KERNELS.items()):
        yield f"{name}-{kind}", "easy", _svc(data, kernel=kernel)
    for kind, kernel in KERNELS.items():
        yield f"overlap-{kind}-C-0.1", "easy", _svc(OVERLAP, 0.1, kernel)
        yield f"overlap-{kind}-C-10", "easy", _svc(OVERLAP, 10, kernel)
    yield "rings-rbf", "easy", _svc(RINGS, 5, RBF(1))
    yield "rings-cubic", "easy", _svc(RINGS, 2, Polynomial(3, 0.5))
    yield "rings-homogeneous", "easy", _svc(RINGS, 2, Polynomial(2, 1, 0))
    yield "sorted-by-class", "easy", _svc(points(FIVE[0][::2], FIVE[0][1::2]), 0.5)
    yield "many-rows", "easy", _svc(blobs(150, 4, 3.0, seed=5))
    yield "wide-linear", "easy", _svc(WIDE)
    yield "wide-rbf", "easy", _svc(WIDE, 2, RBF(1 / 64))
    yield "overlap-precomputed", "easy", _svc(gram(OVERLAP), kernel=Precomputed())
    yield "wide-precomputed", "easy", _svc(gram(WIDE), kernel=Precomputed())


def _degenerate() -> Entries:
    yield "b-interval-line", "medium", _svc(line([0, 1], [4, 7]), 0.01)
    yield "b-interval-overlap", "medium", _svc(OVERLAP, 0.005)
    yield "b-interval-rbf", "medium", _svc(line([0, 0.5, 1], [0, 2, 3]), 0.5, RBF(0.5))
    yield "all-bounded-unique-b", "medium", _svc(line([-1], [1]), 0.5)
    yield "on-margin-with-alpha-zero", "medium", _svc(points([[-1, 0]], [[1, 0], [1, 1]]), 10)
    yield "parallel-rails", "medium", _svc(RAILS, 10)
    yield "parallel-rails-bounded", "medium", _svc(RAILS, 0.125)
    yield "xor-w-zero", "medium", _svc(XOR)
    yield "majority-w-zero", "medium", _svc(line([-2, -1, 1, 2], [0]))
    yield "all-rows-equal", "medium", _svc(line([1, 1], [1, 1, 1]))
    yield "one-positive-row", "medium", _svc(blobs(15, 2, 4.0, every=15), 5)
    yield "constant-feature", "medium", _svc((np.c_[OVERLAP[0], np.ones(30)], OVERLAP[1]))
    yield "repeated-feature", "medium", _svc((OVERLAP[0][:, [0, 1, 0]], OVERLAP[1]))
    yield "row-of-zeros", "medium", _svc(points([[0, 0], [1, 0]], [[2, 2], [0, 3], [0.5, 0]]))
    yield "near-duplicates", "medium", _svc(repeated(OVERLAP, 6, flip=True, apart=1e-6))
    yield "kernel-near-identity", "medium", _svc(RARE, 10, RBF(1000))
    for kind, kernel in KERNELS.items():
        yield f"duplicates-{kind}", "medium", _svc(repeated(APART, 24), 2, kernel)
        yield f"conflicts-{kind}", "medium", _svc(repeated(APART, 4, flip=True), 2, kernel)
        yield f"binary-features-{kind}", "medium", _svc(FLAGS, kernel=kernel)


def _scales() -> Entries:
    yield "tiny-alpha", "medium", _svc(line([0, 1000], [3000, 4500]))
    yield "huge-alpha", "medium", _svc(line([0, 0.001], [0.003, 0.0045]), 1e7)
    yield "apart-times-1e4", "medium", _svc(moved(APART, scale=1e4))
    yield "apart-C-1e6", "medium", _svc(APART, 1e6)
    yield "apart-rbf-C-1e6", "medium", _svc(APART, 1e6, RBF(0.5))
    yield "overlap-C-100", "medium", _svc(OVERLAP, 100)
    yield "overlap-C-1e-6", "medium", _svc(OVERLAP, 1e-6)
    yield "overlap-times-1e-3", "medium", _svc(moved(OVERLAP, scale=1e-3))
    yield "rare-class-C-1e-6", "hard", _svc(RARE, 1e-6)
    yield "rare-class-rbf-C-1e-4", "hard", _svc(RARE, 1e-4, RBF(0.5))
    yield "overlap-C-1e5", "hard", _svc(OVERLAP, 1e5)
    yield "overlap-C-1e10", "hard", _svc(OVERLAP, 1e10)
    yield "overlap-rbf-C-1e8", "hard", _svc(OVERLAP, 1e8, RBF(0.125))
    yield "overlap-times-1e3", "hard", _svc(moved(OVERLAP, scale=1e3))
    yield "overlap-times-1e6", "hard", _svc(moved(OVERLAP, scale=1e6))
    yield "mixed-units", "hard", _svc(moved(FIVE, scale=[1e-3, 1, 1e3, 0.1, 10]))
    yield "shifted-by-1e3", "hard", _svc(moved(OVERLAP, shift=1e3))
    yield "shifted-by-1e5", "hard", _svc(moved(OVERLAP, shift=1e5))
    yield "rbf-shifted-by-1e5", "hard", _svc(moved(OVERLAP, shift=1e5), kernel=RBF(0.5))
    yield "kernel-near-constant", "hard", _svc(OVERLAP, 1e6, RBF(1e-6))
    yield "cubic-unscaled", "hard", _svc(moved(RINGS, scale=10), kernel=Polynomial(3))


def _regression() -> Entries:
    yield "svr-three-points", "easy", _svr(series(0, 1, 2), 10, epsilon=0.5)
    sets = {"plane": PLANE, "wave": WAVE}
    for (name, data), (kind, kernel) in product(sets.items(), KERNELS.items()):
        yield f"svr-{name}-{kind}", "easy", _svr(data, kernel=kernel)
    yield "svr-wide", "easy", _svr(WIDE_PLANE)
    yield "svr-precomputed", "easy", _svr(gram(PLANE), kernel=Precomputed())
    yield "svr-all-inside-tube", "medium", _svr(series(0, 0.1, 0.2, 1.4), epsilon=1)
    yield "svr-all-inside-tube-rbf", "medium", _svr(WAVE, kernel=RBF(1), epsilon=2)
    yield "svr-constant-target", "medium", _svr(series(3, 3, 3, 3))
    yield "svr-epsilon-zero", "medium", _svr(series(0.1, 0.9, 2.3, 2.8, 4.4), 3, epsilon=0)
    yield "svr-exact-line", "medium", _svr(series(1, 3, 5, 7, 9), 10, epsilon=0)
    yield "svr-b-interval", "medium", _svr(series(0, 1, 5, 9), 0.01)
    yield "svr-outlier", "medium", _svr(series(0, 1, 2, 1e4, 4, 5, 6))
    yield "svr-conflicts", "medium", _svr(repeated(WAVE, 4, flip=True), 2, RBF(1))
    yield "svr-targets-near-1e6", "medium", _svr((PLANE[0], PLANE[1] + 1e6))
    yield "svr-targets-times-1e-5", "hard", _svr((PLANE[0], PLANE[1] / 1e5), 1e-5, epsilon=1e-6)
    yield "svr-C-1e6", "hard", _svr(PLANE, 1e6)
    yield "svr-rbf-C-1e6", "hard", _svr(WAVE, 1e6, RBF(0.5))
    yield "svr-mixed-units", "hard", _svr(moved(PLANE, scale=[1e-3, 1, 1e3]))
    yield "svr-shifted-by-1e4", "hard", _svr(moved(PLANE, shift=1e4))


def _margin_forms() -> Entries:
    hard, budget = svmqp.MaximalMargin, svmqp.SlackBudget
    for kind, kernel in KERNELS.items():
        yield f"margin-apart-{kind}", "easy", hard(*APART, kernel=kernel)
        yield f"budget-overlap-{kind}", "easy", budget(*OVERLAP, budget=15, kernel=kernel)
    yield "margin-xor-poly", "easy", hard(*XOR, kernel=Polynomial(2))
    yield "margin-wide", "easy", hard(*WIDE)
    yield "margin-precomputed", "easy", hard(*gram(WIDE), kernel=Precomputed())
    yield "margin-parallel-rails", "medium", hard(*RAILS)
    yield "margin-duplicates", "medium", hard(*repeated(APART, 24))
    yield "margin-times-1e4", "medium", hard(*moved(APART, scale=1e4))
    yield "margin-shifted-by-1e5", "hard", hard(*moved(APART, shift=1e5))
    yield "margin-of-1e-6", "hard", hard(*points([[0, 0], [1, 1]], [[0.5, 0.500002], [0, 1]]))
    yield "budget-wide", "easy", budget(*WIDE, budget=3)
    yield "budget-precomputed", "easy", budget(*gram(WIDE), budget=3, kernel=Precomputed())
    yield "budget-zero", "medium", budget(*APART, budget=0)
    yield "budget-C-interval", "medium", budget(*line([-2, -1], [1, 2]), budget=1)
    yield "budget-near-limit", "hard", budget(*OVERLAP, budget=29.999)


def _nu_forms() -> Entries:
    svc, svr, one = svmqp.NuClassification, svmqp.NuRegression, svmqp.OneClass
    for kind, kernel in KERNELS.items():
        yield f"nu-overlap-{kind}", "easy", svc(*OVERLAP, nu=0.55, kernel=kernel)
        yield f"nu-svr-plane-{kind}", "easy", svr(*PLANE, nu=0.4, kernel=kernel)
        yield f"one-class-{kind}", "easy", one(moved(FIVE, shift=2)[0], nu=0.33, kernel=kernel)
    yield "nu-wide", "easy", svc(*WIDE, nu=0.3)
    yield "nu-precomputed", "easy", svc(*gram(WIDE), kernel=Precomputed())
    yield "nu-svr-precomputed", "easy", svr(*gram(PLANE), nu=0.4, kernel=Precomputed())
    yield "one-class-precomputed", "easy", one(gram(WIDE)[0], kernel=Precomputed())
    yield "nu-all-bounded", "medium", svc(*line([-3, -1], [1, 4]), nu=0.5)
    yield "nu-duplicates", "medium", svc(*repeated(APART, 24), nu=0.2, kernel=RBF(0.5))
    yield "nu-svr-tube-closes", "medium", svr(*WIDE_PLANE, nu=1.0)
    yield "nu-svr-constant-target", "medium", svr(*series(3, 3, 3, 3))
    yield "one-class-b-interval", "medium", one([[1], [2], [4], [8]], nu=0.5)
    yield "one-class-duplicates", "medium", one(repeated(RINGS, 10)[0], nu=0.21, kernel=RBF(0.5))
    yield "nu-times-1e-3", "hard", svc(*moved(OVERLAP, scale=1e-3), nu=0.55)
    yield "nu-svr-C-1e5", "hard", svr(*PLANE, C=1e5, nu=0.4)
    yield "one-class-kernel-near-constant", "hard", one(FIVE[0], nu=0.33, kernel=RBF(1e-7))


def _far_rows() -> Entries:
    """One row sets the scale of a careless stopping rule, and the others are then left unsolved."""
    right, wrong = with_row(OVERLAP, [400, 300], 1), with_row(OVERLAP, [80, 60], -1)
    for kind in ("linear", "rbf"):
        yield f"far-row-{kind}", "medium", _svc(right, kernel=KERNELS[kind])
        yield f"far-wrong-row-{kind}", "medium", _svc(wrong, kernel=KERNELS[kind])
    yield "far-row-poly", "medium", _svc(with_row(OVERLAP, [80, 60], 1), kernel=KERNELS["poly"])
    yield "far-row-each-side", "medium", _svc(with_row(right, [-150, -250], -1))
    yield "svr-far-row", "medium", _svr(with_row(PLANE, [60, -40, 30], 2))
    yield "svr-far-target-rbf", "medium", _svr(with_row(WAVE, [0], 1e5), kernel=RBF(0.5))
    yield "nu-far-row", "medium", svmqp.NuClassification(*right, nu=0.55)
    yield "margin-far-row", "medium", svmqp.MaximalMargin(*with_row(APART, [400, 300], 1))
    yield "far-row-at-1e6", "hard", _svc(with_row(OVERLAP, [8e5, 6e5], 1))
    yield "far-wrong-row-at-1e4", "hard", _svc(with_row(OVERLAP, [8e3, 6e3], -1))


def _large() -> Entries:
    """Well conditioned, but SMO needs thousands of steps and more of K than a small cache holds."""
    yield "large-linear", "easy", _svc(blobs(2000, 20, 2.0, seed=6), 0.05)
    yield "large-poly", "easy", _svc(blobs(2000, 8, 2.5, seed=7), 0.5, Polynomial(2, 0.125))
    yield "large-rbf", "easy", _svc(blobs(2000, 6, 2.0, seed=8), 2, RBF(0.25))
    yield "large-rare-class-rbf", "easy", _svc(blobs(5000, 4, 3.0, every=10, seed=9), 2, RBF(0.5))
    plane = samples.plane(2000, 5, 0.3)
    yield "large-svr-linear", "easy", _svr(plane, 0.25, epsilon=0.25)
    yield "large-svr-rbf", "easy", _svr(plane, 0.5, RBF(0.25), epsilon=0.25)
    rows = blobs(2000, 6, 2.0, seed=10)
    yield "large-nu-rbf", "easy", svmqp.NuClassification(*rows, nu=0.4, kernel=RBF(0.25))


def _sparse() -> Entries:
    yield "words-sparse", "easy", svmqp.PenalizedPrimal(sp.csr_array(WORDS[0]), WORDS[1])


#: Small cases come first, so that a solver's first trials are quick.
FAMILIES = (
    _soft_margin,
    _degenerate,
    _scales,
    _regression,
    _margin_forms,
    _nu_forms,
    _far_rows,
    _sparse,
    _large,
)
