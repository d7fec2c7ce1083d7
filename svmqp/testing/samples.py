"""The data sets that the corpus is built on.

They come from ``RandomState``, whose stream NumPy never changes, and are rounded to two decimals.
So they are the same on every machine, and survive any file format that keeps eight digits.
"""

from typing import Any

import numpy as np

from svmqp.core.arrays import Floats

Data = tuple[Floats, Floats]


def line(negative: list[float], positive: list[float]) -> Data:
    """Two classes with one feature."""
    return points([[x] for x in negative], [[x] for x in positive])


def points(negative: Any, positive: Any) -> Data:
    X = np.array([*negative, *positive], dtype=float)
    return X, np.repeat([-1.0, 1.0], [len(negative), len(positive)])


def blobs(n: int, d: int, distance: float, *, every: int = 2, seed: int = 0) -> Data:
    """Unit Gaussians whose centres are ``distance`` apart. One row in ``every`` is positive."""
    y = np.where(np.arange(n) % every == 1, 1.0, -1.0)
    centres = (y[:, None] / 2 + 0.25) * distance / np.sqrt(d)  # off the origin, so that b matters
    return (np.random.RandomState(seed).normal(size=(n, d)) + centres).round(2), y


def clusters(n: int, d: int, classes: int, distance: float) -> Data:
    """Unit Gaussians, labelled 0, 1, 2, …, around centres about ``distance`` from the origin."""
    random, y = np.random.RandomState(2), np.arange(n) % classes
    centres = distance / np.sqrt(d) * random.normal(size=(classes, d))
    return (random.normal(size=(n, d)) + centres[y]).round(2), y.astype(float)


def rings(n: int, noise: float) -> Data:
    """One class around the other."""
    random = np.random.RandomState(1)
    y, angle = np.resize([1.0, -1.0], n), random.uniform(0, 2 * np.pi, n)
    radius = 1.5 - y / 2 + noise * random.normal(size=n)
    return (radius[:, None] * np.c_[np.cos(angle), np.sin(angle)]).round(2), y


def flags(n: int, d: int, density: float) -> Data:
    """Features of 0 and 1 with noisy labels. Rows repeat if d is small, and may be all zero."""
    random = np.random.RandomState(2)
    X = (random.uniform(size=(n, d)) < density).astype(float)
    score = X @ random.normal(size=d) + random.normal(size=n) / 2
    return X, np.where(score > np.median(score), 1.0, -1.0)


def plane(n: int, d: int, noise: float) -> Data:
    """A linear target."""
    random = np.random.RandomState(3)
    X = random.normal(size=(n, d)).round(2)
    y = X @ random.normal(size=d) / np.sqrt(d) + 1 + noise * random.normal(size=n)
    return X, y.round(2)


def wave(n: int, noise: float) -> Data:
    """One period of a sine."""
    x = np.linspace(-3, 3, n).round(2)
    return x[:, None], (np.sin(x) + 0.5 + noise * np.random.RandomState(4).normal(size=n)).round(2)


def series(*y: float) -> Data:
    """Targets at x = 0, 1, 2, ..."""
    return np.arange(len(y), dtype=float)[:, None], np.array(y, dtype=float)


def moved(data: Data, *, scale: Any = 1.0, shift: float = 0.0) -> Data:
    """The same rows in other units, as the short decimals that a person would type."""
    typed = np.vectorize(lambda value: float(f"{value:.12g}"))
    return typed(data[0] * scale + shift), data[1]


def repeated(data: Data, count: int, *, flip: bool = False, apart: float = 0.0) -> Data:
    """The first ``count`` rows once more, perhaps with the other label or slightly moved."""
    X, y = data
    copies = moved((X[:count], y), shift=apart)[0]
    return np.r_[X, copies], np.r_[y, -y[:count] if flip else y[:count]]


def with_row(data: Data, row: list[float], target: float) -> Data:
    """The same data and one more row."""
    return np.r_[data[0], [row]], np.r_[data[1], target]


def gram(data: Data) -> Data:
    """The Gram matrix of the rows rounded to quarters: exact, and so exactly semidefinite."""
    X = np.round(4 * data[0]) / 4
    return X @ X.T + 0.0, data[1]
