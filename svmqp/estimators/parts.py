"""One of a model's problems, and the little that is kept of its solution."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from svmqp.certificate import Certificate
from svmqp.core.arrays import Floats, Ints, Sparse, dense, is_sparse, norm, without_empty_columns
from svmqp.core.errors import SVMQPError
from svmqp.core.monitor import Deadline, until
from svmqp.estimators.normals import Combination, Storage, stored
from svmqp.formulations.base import Problem
from svmqp.formulations.general import GeneralProblem
from svmqp.formulations.nu_classification import NuClassification
from svmqp.kernels.decision import DecisionFunction
from svmqp.solution import Solution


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
        # Release 0.1.0 saved ``_w`` as ``w``.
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
    return _packed(solution, problem, part, options)


def _packed(solution: Solution, problem: Problem, part: Part, options: FitOptions) -> Solved:
    u = solution.dual_coef
    support = u.nonzero()[0]
    w, careful = stored(solution, problem, options.storage)
    kept = FittedSolution(
        problem=part.describe(),
        certificate=solution.certificate,
        objective=solution.objective,
        margin=solution.margin,
        b=solution.b,
        b_interval=solution.b_interval,
        _w=w,
        support=part.rows[support],
        support_coef=u[support],
        scale=part.sign / solution.rho if type(problem) is NuClassification else part.sign,
    )
    return Solved(
        kept,
        iterations=max(solution.raw.iterations or 0, 1),
        tie=solution.boundary_tolerance,
        careful=careful,
        whole=(solution, part.rows) if options.keep_whole else None,
        caution=problem.caution(solution),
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
