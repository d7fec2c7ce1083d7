"""Problems built backwards from their answer, so that no solver is needed to know it."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

import svmqp
from svmqp.core import checks
from svmqp.core.arrays import Floats
from svmqp.core.errors import InputError
from svmqp.core.threads import chunks
from svmqp.kernels.functions import Kernel

#: Free multipliers are whole numbers of these parts of C, so that they cancel without rounding.
PARTS = 1024
#: No row but a free one comes nearer than this to the margin, so rounding changes no row's kind.
CLEARANCE = 0.1
#: Kernel values formed at once.
BLOCK = 2**22


@dataclass(frozen=True, eq=False)
class Planted:
    """A problem and an optimum of it, which meets the KKT conditions to rounding.

    Attributes
    ----------
    problem : Problem
    dual_coef : ndarray
        y·α for classes, and α − α* in regression. It is the only optimal one unless the free
        rows are dependent in feature space: with the linear kernel, if there are over d + 1.
    b : float
        An optimal b, and the only one if any row is free.
    w : ndarray or None
        None unless the kernel is linear.
    decision : ndarray
        f on the problem's rows.
    objective : float
    """

    problem: svmqp.Problem
    dual_coef: Floats
    b: float
    w: Floats | None
    decision: Floats
    objective: float


def plant(
    n: int,
    d: int,
    *,
    free: int,
    bounded: int,
    formulation: str = "KernelDual",
    C: float = 1.0,
    epsilon: float = 0.1,
    kernel: Kernel = svmqp.Linear(),
    seed: int = 0,
) -> Planted:
    """A random problem with a known optimum and a chosen number of support vectors.

    Time and memory are O(nd) with the linear kernel. Another kernel is evaluated once between
    each row and each support vector.

    Parameters
    ----------
    n : int
        The number of rows.
    d : int
        The number of features.
    free : int
        The rows with 0 < α < C. The signed multipliers sum to 0, so it cannot be 1.
    bounded : int
        The rows with α = C. If ``free`` is 0, it must be even.
    formulation : {"KernelDual", "PenalizedPrimal", "EpsilonSVR"}
    C : float
    epsilon : float
        For ``EpsilonSVR``. Above 0, or no row could lie inside the tube.
    kernel : kernel or callable
        Any positive semidefinite kernel for ``EpsilonSVR``. The classifiers are linear.
    seed : int

    Examples
    --------
    >>> import numpy as np
    >>> from svmqp.testing import plant
    >>> planted = plant(500, 10, free=7, bounded=40)
    >>> solution = planted.problem.solve()
    >>> len(solution.on_margin), len(solution.violating)
    (7, 40)
    >>> np.allclose(solution.dual_coef, planted.dual_coef)
    True
    """
    checks.choice(formulation, "formulation", ("KernelDual", "PenalizedPrimal", "EpsilonSVR"))
    regression, linear = formulation == "EpsilonSVR", kernel == svmqp.Linear()
    _require_counts(regression, n=n, d=d, free=free, bounded=bounded, seed=seed)
    checks.fits_in_memory(n, d, "The planted X", "Plant fewer rows or features")
    C = checks.number(C, "C", above=0)
    if not linear and not regression:
        message = f"Classifiers are planted with the linear kernel, not {kernel!r}. Use EpsilonSVR."
        raise InputError(message, argument="kernel", value=kernel)

    random = np.random.RandomState(seed)  # unlike Generator's, its stream never changes
    shares = random.permutation(_shares(random, n, free, bounded))
    u, b = C * shares, random.uniform(-1, 1)
    if regression:
        epsilon = checks.number(epsilon, "epsilon", above=0)
        X = random.normal(size=(n, d)) / np.sqrt(d)
        f = (X @ (u @ X) if linear else _expansion(kernel, X, u)) + b
        y = f + _residuals(random, shares, epsilon)
        problem: svmqp.Problem = svmqp.EpsilonSVR(X, y, C=C, epsilon=epsilon, kernel=kernel)
        slack = np.abs(y - f) - epsilon
    else:
        y = np.where(u != 0, np.sign(u), random.choice([-1.0, 1.0], n))
        f = y * _margins(random, shares)
        X = _rows_with_values(random, d, u, f - b)
        problem, slack = getattr(svmqp, formulation)(X, y, C=C), 1 - y * f
    objective = u @ (f - b) / 2 + C * slack[np.abs(shares) == 1].sum()
    return Planted(problem, u, b, u @ X if linear else None, f, float(objective))


def _require_counts(regression: bool, **counts: Any) -> None:
    for name, count in counts.items():
        least = int(name in ("n", "d"))
        if not isinstance(count, Integral) or int(count) < least:
            message = f"{name} must be a whole number, at least {least}, not {count!r}."
            raise InputError(message, argument=name, value=count)
    n, free, bounded = counts["n"], counts["free"], counts["bounded"]
    if free + bounded > n:
        fault = f"there are only {n} rows"
    elif free == 1 or (free == 0 and bounded % 2):
        fault = "the signed multipliers could not sum to 0"
    elif free + bounded == 0 and not regression:
        fault = "a classifier has at least two support vectors"
    else:
        return
    message = f"No optimum has {free} free and {bounded} bounded support vectors: {fault}."
    raise InputError(message, argument="free", value=free)


def _shares(random: np.random.RandomState, n: int, free: int, bounded: int) -> Floats:
    """u/C. Values cancel in pairs, and a few chosen ones make up for odd counts."""
    odd = {
        (0, 0): [],
        (1, 0): [0.25, 0.375, -0.625],
        (0, 1): [1.0, -0.375, -0.625],
        (1, 1): [1.0, 0.25, -0.5, -0.75],
    }[free % 2, bounded % 2]
    pairs = (free + bounded % 2 - len(odd)) // 2
    half = np.r_[np.ones(bounded // 2), random.randint(PARTS // 8, 7 * PARTS // 8, pairs) / PARTS]
    return np.concatenate([odd, half, -half, np.zeros(n - free - bounded)])


def _margins(random: np.random.RandomState, shares: Floats) -> Floats:
    """y·f: above 1 where α = 0, exactly 1 where α is free, and below 1 where α = C."""
    size = np.abs(shares)
    inside = random.uniform(-0.5, 1 - CLEARANCE, len(size))
    if inside[size == 1].sum() < CLEARANCE * np.sum(size == 1):  # ‖w‖² = Σ α·y·f must be positive
        inside = np.maximum(np.abs(inside), CLEARANCE)
    outside = 1 + CLEARANCE + random.exponential(size=len(size))
    return np.select([size == 0, size == 1], [outside, inside], 1.0)


def _rows_with_values(random: np.random.RandomState, d: int, u: Floats, values: Floats) -> Floats:
    """Rows for which w = Xᵀu and Xw = ``values``."""
    direction = random.normal(size=d)
    direction /= np.linalg.norm(direction)
    X = random.normal(size=(len(u), d))
    X -= np.outer(u, u @ X / (u @ u))  # now Xᵀu = 0
    X += np.outer(values - X @ direction, direction)  # now Xᵀu = (u·values) × direction
    X /= np.sqrt(u @ values)
    return X


def _residuals(random: np.random.RandomState, shares: Floats, epsilon: float) -> Floats:
    """y − f: inside the tube where u = 0, on its edge where u is free, and beyond it otherwise."""
    inside = epsilon * (1 - CLEARANCE) * random.uniform(-1, 1, len(shares))
    beyond = (np.abs(shares) == 1) * (CLEARANCE + random.exponential(size=len(shares)))
    return np.where(shares == 0, inside, np.sign(shares) * (epsilon + beyond))


def _expansion(kernel: Kernel, X: Floats, u: Floats) -> Floats:
    """Ku, a block of rows at a time."""
    vectors, coefficients = X[u != 0], u[u != 0]
    if not len(vectors):
        return np.zeros(len(X))
    blocks = chunks(len(X), max(BLOCK // len(vectors), 1))
    return np.concatenate([kernel(X[rows], vectors) @ coefficients for rows in blocks])
