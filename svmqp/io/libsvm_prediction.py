"""Foresee what ``svm-predict`` will compute, so that a model agrees with us or is not written.

It sums Σ uᵢ k(xᵢ, x) − rho in plain float64, and gives the positive label if that is above 0.
Its sum differs from our f by rounding, which matters in two ways. Where the terms cancel, f is
lost, and the model is refused. And rows on the boundary may fall on its other side, which moving
rho by about as much as the rounding prevents.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmqp.core.arrays import EPS, Floats, Matrix, dense
from svmqp.core.errors import InputError
from svmqp.core.threads import chunks
from svmqp.formulations.one_class import OneClass
from svmqp.formulations.regressor import Regressor
from svmqp.io.libsvm_scaling import PRINTED_DIGITS
from svmqp.kernels.functions import Linear, Precomputed
from svmqp.solution import Solution

#: The error allowed in a row's f, as a share of the margin's height or the targets' spread, or
#: of that f if it is larger. It is the accuracy to which svm-train itself solves.
MOST_ERROR = 1e-3
#: Kernel values that are held at a time.
BLOCK_ENTRIES = 2**22


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of one file, on which a model must agree with its solution."""

    X: Matrix
    #: X as ``svm-scale`` prints it, if the file passes through that program.
    scaled: Floats | None = None


def agreeing_intercept(solution: Solution, files: Sequence[Rows]) -> float:
    """The b with which ``svm-predict`` predicts these rows as the solution does."""
    # File by file, as they are predicted: the last bit of f depends on the batch.
    ours, theirs, noise = np.hstack([_compared(solution, rows) for rows in files])
    problem = solution.problem
    if isinstance(problem, Regressor):
        return solution.b

    if isinstance(problem, OneClass):
        positive = ours + solution.boundary_tolerance >= 0
        threshold = -solution.boundary_tolerance
    else:
        positive = ours > 0
        threshold = float(np.median(noise))  # so that other rows with f = 0 stay negative too
    lowest = (theirs + noise)[~positive].max(initial=-np.inf)
    highest = np.nextafter((theirs - noise)[positive].min(initial=np.inf), -np.inf)
    if lowest > highest:
        raise InputError(
            "Some rows lie so close to the boundary f = 0 that rounding decides their side, and "
            "svm-predict could decide otherwise. Predict with svmqp, or change the parameters.",
            argument="solution",
        )
    return solution.b - float(np.clip(threshold, lowest, highest))


def _compared(solution: Solution, rows: Rows) -> tuple[Floats, Floats, Floats]:
    """Our f, ``svm-predict``'s f and its rounding noise, if the two are close enough."""
    ours = solution.decision_function(rows.X)
    theirs, noise = _plain_sums(solution, rows.X if rows.scaled is None else rows.scaled)
    error = np.abs(theirs - ours) + noise
    share = error / np.maximum(np.abs(ours - solution.problem.offset), solution.assessment.unit)
    if share.max() <= MOST_ERROR:
        return ours, theirs, noise

    row = share.argmax()
    cause = "its sum over support vectors cancels. Centre and scale the features"
    if rows.scaled is not None:
        moved = solution.decision_function(rows.scaled[[row]])[0] - ours[row]
        if abs(moved) > error[row] / 2:
            cause = (
                f"svm-scale prints only {PRINTED_DIGITS} digits of each feature. Standardise the "
                "files yourself with more digits"
            )
    message = f"svm-predict could get this model's decision values wrong by {error[row]:.2g}"
    raise InputError(f"{message}, since {cause}.", argument="solution")


def _plain_sums(solution: Solution, X: Matrix) -> tuple[Floats, Floats]:
    """f from the rounded ``dual_coef``, and how far another order of summing may be from that."""
    problem, support = solution.problem, solution.support
    u = solution.dual_coef[support]
    sums, terms = np.zeros((2, X.shape[0]))
    if type(problem.kernel) is Linear:
        vectors = problem.X[support]
        sums, terms = X @ (vectors.T @ u), abs(X) @ (abs(vectors).T @ np.abs(u))
    elif len(support):
        for rows in chunks(X.shape[0], BLOCK_ENTRIES // len(support) + 1):
            if type(problem.kernel) is Precomputed:
                K = dense(X[rows][:, support])
            else:
                K = problem.kernel(X[rows], problem.X[support])
            sums[rows], terms[rows] = K @ u, np.abs(K) @ np.abs(u)
    # Each term is rounded a few times, and the additions' errors grow like a random walk.
    roundings = 2 + math.sqrt(len(support)) / 2
    return sums + solution.b, roundings * EPS * (terms + abs(solution.b))
