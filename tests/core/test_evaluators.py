"""The certificate's own sum of f, and the size of its terms, for each kind of kernel."""

from dataclasses import replace
from math import exp, hypot

import numpy as np
import pytest
from numpy.testing import assert_allclose

import svmqp
from svmqp.kernels import convexity, evaluators
from svmqp.solvers.spaces import build
from tests.core.support import assert_optimal, blobs
from tests.core.test_certificate import certificate_of, point
from tests.core.test_certificate_scales import SHARE, exactly, residual

PENALISED = {"intercept": "penalised", "intercept_scaling": 3}


def inner_products(A, B):
    return A @ B.T


def test_a_penalised_intercept_is_a_variable_with_a_square():
    """f is 2x − 12. The multipliers give w = 10, and b = 9·(2 − 6)."""
    problem = svmqp.KernelDual([[-1], [2]], [0, 1], C=10, **PENALISED)
    wrong = point([6, 10], [2], b=-12)
    assert certificate_of(problem, wrong).primal == exactly((4 + 16) / 2 + 10 * 9)
    assert residual("complementary slackness", problem, wrong) == exactly(
        13 / (1 + SHARE * (2 + 12 + 14))
    )
    assert residual("stationarity", problem, point([6, 2], [10], b=-12)) == exactly(
        (4 - 12 / 9) / (2 + SHARE * (12 / 9 + 8))
    )


def test_a_point_without_w_has_that_of_its_multipliers():
    found = certificate_of(svmqp.MaximalMargin([[-1], [1]], [0, 1]), point([0.5, 0.5]))
    assert (found.primal, found.failures()) == (0.5, {})


@pytest.mark.parametrize(
    ("X", "kernel"),
    [
        ([[-1], [2]], svmqp.Polynomial(1, gamma=1, coef0=0)),
        ([[-1], [2]], inner_products),
        ([[1, -2], [-2, 4]], svmqp.Precomputed()),
    ],
)
def test_a_kernels_terms_add_in_squares(X, kernel):
    """On the second row f is 3·2 + 5·4, and ‖w‖ is 3 + 10."""
    problem = svmqp.KernelDual(X, [0, 1], C=10, kernel=kernel, intercept="none")
    found = certificate_of(problem, point([3, 5]))
    assert (found.primal, found.dual) == (13**2 / 2, 8 - 13**2 / 2)
    room = found.conditions["complementary slackness"]
    assert room == exactly(25 / (1 + SHARE * (hypot(6, 20) + 26)))


@pytest.mark.parametrize(
    "settings", [{}, {"intercept": "none"}, PENALISED], ids=["free", "none", "penalised"]
)
@pytest.mark.parametrize(
    "kernel", [svmqp.Linear(), svmqp.RBF(0.01), svmqp.Polynomial(2), inner_products, "matrix"]
)
def test_the_function_and_intercept_are_those_that_were_certified(monkeypatch, kernel, settings):
    monkeypatch.setattr(evaluators, "PAGE", 5)
    X, y, _ = blobs(12, 2)
    X = X + np.array([8, 0])
    if kernel == "matrix":
        X, kernel = X @ X.T, svmqp.Precomputed()
    assert_optimal(svmqp.KernelDual(X, y, kernel=kernel, **settings).solve())


def test_a_one_class_boundary_at_0_is_measured_against_the_kernels_terms():
    """f and its terms are 4 and 6, of which the lower is the unit."""
    problem = svmqp.OneClass([[2], [3]], nu=0.5, kernel=svmqp.Polynomial(1, gamma=1, coef0=0))
    room = residual("complementary slackness", problem, point([1, 0]))
    assert room == exactly(4 / (4 + SHARE * 8))


def test_copies_of_a_row_add_up_in_a_long_sum():
    """The first row's copies cancel, and those of the others add up to −1 and 1."""
    X, y = np.tile([[9], [9], [0], [1]], (128, 1)), np.tile([0, 1], 256)
    problem = svmqp.KernelDual(X, y, kernel=svmqp.RBF(1))
    assert certificate_of(problem, point(np.full(512, 1 / 128))).dual == exactly(3 + exp(-1))


def test_a_rounded_matrix_is_shifted_unless_that_moves_f_too_far():
    """Its least eigenvalue is −1e-6."""
    K, kernel = [[1, 1.000001], [1.000001, 1]], svmqp.Precomputed()
    solution = svmqp.KernelDual(K, [0, 1], C=9e3, kernel=kernel, intercept="none").solve()
    assert solution.certificate.kernel_shift == pytest.approx(1e-6)
    assert_allclose(solution.fitted, 0, atol=1e-9)
    with pytest.raises(svmqp.IndefiniteKernelError, match="too coarsely"):
        svmqp.KernelDual(K, [0, 1], C=11e3, kernel=kernel, intercept="none").solve()


def test_a_kernel_that_is_not_stored_is_never_shifted(monkeypatch):
    """Its rounding leaves it slightly indefinite, which a C this small does not feel."""
    monkeypatch.setattr(build, "TESTED_ROWS", 50)
    monkeypatch.setattr(convexity, "WHOLE_ROWS", 59)

    def rounded(A, B):
        return svmqp.RBF(0.01)(A, B).astype(np.float32)

    solution = svmqp.KernelDual(*blobs(60, 2)[:2], C=1e-4, kernel=rounded).solve()
    assert (solution.certificate.convexity, solution.certificate.kernel_shift) == ("sampled", 0)
    assert_optimal(solution)


@pytest.mark.parametrize(
    ("X", "kernel", "diagonal"),
    [
        ([[-3], [2]], svmqp.Linear(), [9, 4]),
        ([[-3], [2]], svmqp.Polynomial(2, gamma=1, coef0=1), [100, 25]),
        ([[-3], [2]], svmqp.RBF(1), [1, 1]),
        ([[-3], [2]], inner_products, [9, 4]),
        ([[-1, -9], [-9, 4]], svmqp.Precomputed(), [1, 4]),
    ],
)
def test_the_diagonal_is_the_size_of_each_rows_own_kernel_value(X, kernel, diagonal):
    evaluator = svmqp.KernelDual(X, [0, 1], kernel=kernel).space().evaluator
    assert evaluator.diagonal() == exactly(diagonal)


def test_the_diagonal_of_a_kernel_that_is_not_stored_is_computed_in_pages(monkeypatch):
    monkeypatch.setattr(evaluators, "SHORT_SUM", 2)
    problem = svmqp.KernelDual([[-3], [2], [0]], [0, 1, 1], kernel=lambda A, B: A @ B.T - 5)
    assert list(replace(problem.space().evaluator, K=None).diagonal()) == [4, 1, 5]
