"""Checks and data that the core tests share."""

from functools import partial

import numpy as np
from hypothesis import assume
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import svmqp
from svmqp.core.arrays import dense
from svmqp.declared.native import judge_point
from svmqp.formulations.solving import scales_of

SOLVERS = ("native", "cvxopt", "cvxpy")
NO_OPTIMUM = (svmqp.NotSeparableError, svmqp.BudgetError, svmqp.InputError)


def forms(problem):
    return ("primal", "dual") if problem.kernel == svmqp.Linear() else ("dual",)


def outcome(problem, *args, **kwargs):
    """The solution, or the class of the error that says that there is none."""
    try:
        return problem.solve(*args, **kwargs)
    except NO_OPTIMUM as error:
        return type(error)


def solved(problem, *args, **kwargs):
    solution = outcome(problem, *args, **kwargs)
    assume(isinstance(solution, svmqp.Solution))
    return solution


def certificate_of(problem, point):
    yardstick = partial(scales_of, problem)
    return judge_point(problem.margins, problem.space(), point, yardstick).certificate


def values(solution):
    return solution.decision_function(solution.problem.X)


def assert_same_values(first, second, scale=1.0):
    assert_allclose(first, second, rtol=0, atol=1e-8 * max(np.abs(second).max(), scale))


def assert_optimal_on_the_textbook_qps(solution):
    """All four KKT conditions and strong duality, from each QP's own matrices."""
    problem = solution.problem
    for form in forms(problem):
        qp, point = problem.qp(form), solution.qp_point(form)
        residuals = qp.kkt(point)
        assert residuals.worst <= 1e-9, (form, residuals)
        value = qp.objective(point.x) * (1 if form == "primal" else -1)
        terms = abs(point.x) @ (abs(qp.P) @ abs(point.x) + abs(qp.q))
        assert abs(value - solution.objective) <= 1e-9 * abs(value) + 1e-14 * max(terms, 1), form


def gram_columns(problem, columns):
    """Some columns of K, from the textbook formula and with none of svmqp's kernel code."""
    kernel, X = problem.kernel, dense(problem.X)
    if isinstance(kernel, svmqp.Precomputed):
        return X[:, columns]
    if isinstance(kernel, svmqp.RBF):
        return np.exp(-kernel.gamma * cdist(X, X[columns], "sqeuclidean"))
    if isinstance(kernel, svmqp.Polynomial):
        return (kernel.gamma * (X @ X[columns].T) + kernel.coef0) ** kernel.degree
    return X @ X[columns].T if isinstance(kernel, svmqp.Linear) else kernel(X, X[columns])


def assert_optimal(solution, tol=1e-8):
    """The KKT conditions, written out again on the solution's multipliers, b, ρ, ε and C."""
    problem, u = solution.problem, solution.dual_coef
    pages = np.array_split(solution.support, len(solution.support) // 1000 + 1)
    f = sum(gram_columns(problem, page) @ u[page] for page in pages) + solution.b
    f = f + solution.certificate.kernel_shift * u
    C = solution.C_interval[0] if hasattr(problem, "budget") else getattr(problem, "C", 1.0)
    C = np.inf if isinstance(problem, svmqp.MaximalMargin) else C
    cap = np.where(problem.weights > 0, C, 0.0) * problem.weights
    if hasattr(solution, "alpha_star"):
        alpha, unit = np.array([solution.alpha, solution.alpha_star]), problem.y.std()
        shortfall = np.array([problem.y - f, f - problem.y]) - solution.epsilon
    elif isinstance(problem, svmqp.OneClass):
        alpha, unit, shortfall = solution.alpha, solution.rho, -f
    else:
        alpha, unit = solution.alpha, getattr(solution, "rho", 1.0)
        shortfall = unit - problem.signs * f
    if problem.loss == "squared":
        shortfall, cap = shortfall - alpha / (2 * cap), np.inf
    assert ((alpha >= 0) & (alpha <= cap)).all()
    assert (shortfall[alpha < cap] <= tol * unit).all()
    assert (shortfall[alpha > 0] >= -tol * unit).all()
    if problem.intercept == "penalised":
        assert abs(solution.b - problem.intercept_scaling**2 * u.sum()) <= tol * unit
    elif problem.intercept == "none":
        assert solution.b == 0
    elif not isinstance(problem, svmqp.OneClass):
        assert abs(u.sum()) <= 1e-13 * alpha.sum()
    if hasattr(problem, "nu"):
        assert_allclose(alpha.sum(), C * problem.nu * problem.weights.sum(), rtol=1e-12)
    if hasattr(problem, "budget"):
        assert_allclose(shortfall.clip(0).sum(), problem.budget, rtol=tol)
    assert_same_values(values(solution) + solution.certificate.kernel_shift * u, f)


def blobs(n=40, d=3, distance=1.5, seed=0):
    """Two Gaussian classes off the origin, and a noisy linear target."""
    random = np.random.default_rng(seed)
    y = np.where(np.arange(n) % 5 < 2, 1.0, -1.0)
    X = random.normal(size=(n, d)) + 2 + y[:, None] * distance / 2 / d**0.5
    return X, y, X @ random.normal(size=d) + 0.5 * random.normal(size=n) + 3


def one_of_each(n=40, d=3, **settings):
    """A solvable problem of each formulation that takes the settings, with slack in use."""
    X, y, target = blobs(n, d)
    problems = [
        svmqp.MaximalMargin(blobs(n, d, distance=9)[0], y, **settings),
        svmqp.SlackBudget(X, y, budget=0.7 * n, **settings),
        svmqp.KernelDual(X, y, **settings),
        svmqp.EpsilonSVR(X, target, **settings),
        svmqp.NuClassification(X, y, nu=0.7, **settings),
        svmqp.NuRegression(X, target, **settings),
        svmqp.OneClass(X, **settings),
    ]
    return problems if settings else [*problems, svmqp.PenalizedPrimal(X, y)]


def name_of(problem):
    return type(problem).__name__
