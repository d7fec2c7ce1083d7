"""One of a model's problems, and the little that is kept of its solution."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from svmqp.certificate import Certificate
from svmqp.core.arrays import (
    EPS,
    Floats,
    Ints,
    Sparse,
    dense,
    is_sparse,
    largest,
    norm,
    squared_norms,
    without_empty_columns,
)
from svmqp.core.errors import SVMQPError
from svmqp.core.monitor import Deadline, until
from svmqp.estimators.normals import Combination, Storage, narrowed
from svmqp.formulations.base import Problem
from svmqp.formulations.general import GeneralProblem
from svmqp.formulations.nu_classification import NuClassification
from svmqp.kernels.decision import DecisionFunction
from svmqp.kernels.functions import RBF, Linear, Polynomial
from svmqp.solution import Solution

#: The share of f's unit that rounding may take when f is summed plainly from the coefficients.
#: It is a hundredth of what is promised for decision values.
PLAIN_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class FittedSolution:
    """A certified optimum without the training data: an item of ``solutions_``.

    Attributes
    ----------
    problem : str
        The problem in one line. The estimator's ``problems`` method gives the problem itself.
    certificate : Certificate
    objective : float
        The optimal primal value.
    margin : float
        M, the distance from the boundary to the margin. NaN in Crammer and Singer's problem, where
        ``w`` has a row and ``b`` an entry for each class.
    b : float
        The intercept, before ``scale``.
    b_interval : tuple of float
        The lowest and the highest optimal b. Under the L1 penalty, just the one that was found.
    w : ndarray or None
        None unless the kernel is linear.
    support : ndarray or None
        The caller's rows with u ≠ 0. ``LinearSVC`` and ``LinearSVR`` do not keep them.
    support_coef : ndarray or None
        Those rows' u.
    scale : float
        The estimator reports f times this: negative for a pair among several classes, where
        scikit-learn takes the first as positive, and of size 1/ρ in ``NuSVC``.
    """

    problem: str
    certificate: Certificate = field(repr=False)
    objective: float
    margin: float = field(repr=False)
    b: float = field(repr=False)
    b_interval: tuple[float, float] = field(repr=False)
    _w: Floats | Combination | None = field(repr=False)
    support: Ints | None = field(repr=False)
    support_coef: Floats | None = field(repr=False)
    scale: float = field(repr=False)

    @property
    def w(self) -> Floats | None:
        if not isinstance(self._w, Combination):
            return self._w
        rows = dense(self._w.row())
        return rows[0] if len(rows) == 1 else rows

    def scaled_w(self) -> Sparse:
        """w as the estimator reports it, as sparse rows."""
        w: Any = self._w
        return self.scale * sp.csr_array(
            w.row() if isinstance(w, Combination) else np.atleast_2d(w)
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_w" if name == "w" else name: x for name, x in state.items()})


@dataclass(frozen=True, eq=False)
class Part:
    """A problem on some of the caller's rows."""

    problem: Problem | GeneralProblem
    rows: Ints
    sign: float = 1.0
    #: Which classes it separates, where the model has several problems.
    title: str = ""

    def describe(self) -> str:
        return (
            f"{self.problem.describe()} for {self.title}" if self.title else self.problem.describe()
        )


@dataclass(frozen=True, eq=False)
class Solved:
    """What a worker sends back for one part."""

    kept: FittedSolution
    iterations: int = 1
    #: The largest size of f that counts as zero at the tolerance of the certificate.
    tie: float = 0.0
    #: The solution's own f, where the plain sum would lose digits.
    careful: DecisionFunction | None = None
    #: The solution with its data and the caller's numbers for its rows, for a warm start.
    whole: tuple[Solution, Ints] | None = None
    #: Why the optimum is of no use as a model, or nothing.
    caution: str = ""


class FitOptions(NamedTuple):
    """What holds for every part of a fit, in whichever thread or process it is solved."""

    tol: float
    deadline: Deadline
    keep_whole: bool
    storage: Storage


def solve_part(part: Part, start: Solution | None, options: FitOptions) -> Solved:
    problem = part.problem
    try:
        with until(options.deadline):
            if isinstance(problem, GeneralProblem):
                return _solve_general(problem, part, options)
            solution = problem.solve(start=start, tol=options.tol)
    except SVMQPError as error:
        if part.title:
            error.add_note(f"This is for {part.title}, counting rows among those classes.")
        raise
    u = solution.dual_coef
    support = u.nonzero()[0]
    w = solution.w if type(problem.kernel) is Linear else None
    implied = w is not None and options.storage == "implied"
    summands = _summands(problem, u, None if implied else w)
    delicate = EPS * summands > PLAIN_ROUNDING * solution.assessment.unit
    function = solution.function
    stored: Floats | Combination | None = w
    if w is not None and options.storage != "dense":
        stored = None if implied and not delicate else Combination.of(w)
        function = narrowed(function) if delicate else function
    kept = FittedSolution(
        part.describe(),
        solution.certificate,
        solution.objective,
        solution.margin,
        solution.b,
        solution.b_interval,
        stored,
        part.rows[support],
        u[support],
        part.sign / solution.rho if type(problem) is NuClassification else part.sign,
    )
    return Solved(
        kept,
        max(solution.raw.iterations or 0, 1),
        solution.boundary_tolerance,
        function if delicate else None,
        (solution, part.rows) if options.keep_whole else None,
        problem.caution(solution),
    )


def _solve_general(problem: GeneralProblem, part: Part, options: FitOptions) -> Solved:
    """A linear problem of ``LinearSVC``, on the columns that its rows use. It has no warm start."""
    X, width = problem.X, problem.X.shape[1]
    X, columns = without_empty_columns(X) if is_sparse(X) and X.nnz else (X, np.arange(width))
    narrow = problem if len(columns) == width else replace(problem, X=X)  # type: ignore[type-var]
    solution = narrow.solve(tol=options.tol)
    w, b = sp.csr_array(np.atleast_2d(solution.w.T)), solution.b
    w = sp.csr_array((w.data, columns[w.indices], w.indptr), (w.shape[0], width))
    margin = 1 / norm(w.data) if w.nnz else math.inf
    kept = FittedSolution(
        problem=part.describe(),
        certificate=solution.certificate,
        objective=solution.objective,
        margin=margin if w.shape[0] == 1 else math.nan,
        b=b,
        b_interval=(b, b),
        _w=Combination.of(w),
        support=None,
        support_coef=None,
        scale=part.sign,
    )
    return Solved(kept)


def _summands(problem: Problem, u: Floats, w: Floats | None) -> float:
    """The size of the terms of f. Other kernels have only the plain sum in any case."""
    kernel: Any = problem.kernel
    if w is not None:
        return float(max(problem.X.max(), -problem.X.min()) * np.abs(w).sum())
    if type(kernel) is Linear:
        return float(np.sqrt(u @ u) * largest(squared_norms(problem.X)))
    if type(kernel) is Polynomial:
        reach = kernel.gamma * largest(squared_norms(problem.X)) + abs(kernel.coef0)
        return float(np.sqrt(u @ u) * reach**kernel.degree)
    return float(np.sqrt(u @ u)) if type(kernel) is RBF else 0.0
