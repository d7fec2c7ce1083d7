"""The checker's kernel matrix is the true one to within its stated error, and is convex."""

from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, fmpq

import svmqp
from svmqp.analysis.proof import checker
from svmqp.analysis.proof.checker import Gram, rational
from svmqp.analysis.proof.exact import fractions as fraction
from tests.proof.evidence import NARROW, fractions, function_of, refused

#: A row of zeros, a column of zeros, and two rows that are equal.
X = np.array([[1.5, 0, -0.25], [0, 0, 0], [1.5, 0, -0.25], [0, 0, 2], [-1, 0, 0]])
EXACT = np.vectorize(Fraction)(X)
PRODUCTS = EXACT @ EXACT.T
DISTANCES = PRODUCTS.diagonal()[:, None] + PRODUCTS.diagonal() - 2 * PRODUCTS


def gram(rows, kernel, bits=0, *, free=False, weights=()):
    idle = [row for row, weight in enumerate(weights) if not weight]
    return Gram(function_of(rows, kernel), bits, affine=free, idle=idle)


def precomputed(K, **options):
    return gram(K, svmqp.Precomputed(), **options)


@np.vectorize
def exp(x):
    with localcontext(prec=100):
        return Fraction((Decimal(x.numerator) / x.denominator).exp())


def tanh(x):
    return 1 - 2 / (exp(2 * x) + 1)


def assert_matches(matrix, K):
    """Each entry, and a product with K, to within the stated error."""
    error, u = fraction(matrix.error), fractions("1/3 -2 0 5")[: matrix.n]
    entries = np.vectorize(int, [object])(np.array(matrix.block(matrix.place), object))
    assert np.abs(entries * Fraction(1, int(matrix.denominator)) - K).max() <= error
    first = np.unique(matrix.place, return_index=True)[1]
    product = np.array(fraction(matrix.times(list(map(rational, u)))))
    assert np.abs(product - K[np.ix_(first, first)] @ u).max() <= error * sum(map(abs, u))


@pytest.mark.parametrize(
    ("kernel", "bits", "K"),
    [
        (svmqp.Linear(), 0, PRODUCTS),
        (svmqp.Polynomial(degree=3, gamma=0.75, coef0=2.5), 0, (PRODUCTS * 3 + 10) ** 3 / 64),
        (svmqp.RBF(0.75), 3, exp(-DISTANCES * 3 / 4)),
        (svmqp.RBF(0.75), 200, exp(-DISTANCES * 3 / 4)),
    ],
    ids=["linear", "polynomial", "gaussian at 3 bits", "gaussian at 200 bits"],
)
def test_kernels_that_are_positive_by_construction(kernel, bits, K):
    matrix = gram(X, kernel, bits)
    assert_matches(matrix, K)
    assert fraction(matrix.error) == (Fraction(2, 2**bits) if bits else 0)
    assert fraction(matrix.reach_squared) == K.diagonal().max() + fraction(matrix.error)
    assert matrix.place == [0, 1, 0, 2, 3]


def test_sigmoid_kernel():
    rows, products = [[2, 0], [0, 1.5]], np.array([fractions("4 0"), fractions("0 9/4")])
    matrix = gram(rows, svmqp.Sigmoid(gamma=0.75, coef0=-0.5), 8)
    assert_matches(matrix, tanh(products * 3 / 4 - Fraction(1, 2)))
    largest = fmpq(252 + 2, 256)  # tanh(5/2) is 252.6/256
    assert matrix.reach_squared == 4 * largest
    assert matrix.radius_squared() == largest


def test_precomputed_kernel():
    K = np.array([fractions("5/2 -1/4 0"), fractions("-1/4 1 0"), fractions("0 0 0")])
    assert_matches(precomputed(K), K)


def test_w_of_the_linear_kernel():
    u = fractions("1/3 -2 0 5")
    w = gram(X, svmqp.Linear()).normal(list(map(rational, u)))
    assert list(map(fraction, w)) == list(u @ EXACT[[0, 1, 3, 4]])


def test_reach_and_radius_of_a_kernel_that_is_only_conditionally_positive():
    """Its largest entry in magnitude is negative, and the rows' distance² is 3."""
    matrix = precomputed([[0, -1.5], [-1.5, 0]], free=True)
    assert matrix.reach_squared == 4 * fmpq(3, 2)
    assert matrix.radius_squared() == (1 + 2**8) * fmpq(3, 2)


def test_a_kernel_value_is_known_to_within_the_error():
    def value(radius):
        return gram([[1]], NARROW, 8)._rounded(lambda x: x + arb(0, radius / 256), [1], 1)[0][0]

    assert value(1.99) == 256
    with refused("not accurate enough"):
        value(2.01)


def test_a_users_kernel_is_unknown():
    class Mine(svmqp.RBF):
        pass

    with refused("exact values of the kernel"):
        gram(X, Mine(1), 8)


def test_the_matrix_is_symmetric():
    for K in ([[2, 1], [0, 2]], [[2, 0], [1, 2]]):
        with refused("not symmetric"):
            precomputed(K)


def test_the_matrix_is_semidefinite():
    assert precomputed([[1, 2], [2, 4]]).covered == {0, 1}
    with refused("semidefinite"):
        precomputed([[1, 1], [1, np.nextafter(1, 0)]])


def test_a_free_intercept_needs_it_semidefinite_only_where_the_sum_is_zero():
    rows = np.array([0, 1, 3, 7])
    a = np.array([5, -2, 1, 9])
    K = np.outer(rows, rows) + a[:, None] + a
    assert precomputed(K, free=True).radius_squared() is None
    with refused("semidefinite"):
        precomputed(K)
    for row in range(4):
        with refused("semidefinite"):
            precomputed(K - np.diag(np.arange(4) == row) * 2.0**-40, free=True)


def test_rows_without_weight_are_left_out_only_if_they_must_be():
    K = [[1, 0, 2], [0, 1, 0], [2, 0, 1]]
    assert precomputed(np.eye(3), weights=[1, 1, 0]).covered == {0, 1, 2}
    assert precomputed(K, weights=[1, 1, 0]).covered == {0, 1}
    assert precomputed(np.subtract(K, 5), free=True, weights=[1, 1, 0]).covered == {0, 1}
    with refused("semidefinite"):
        precomputed(K, weights=[1, 0, 1])


def test_each_rows_error_is_taken_off_the_least_eigenvalue():
    """K = I on three distinct rows, and each entry may be wrong by 2/256. 1 + 3·lift is least."""
    matrix = gram([[0], [1], [2], [0]], NARROW, 8)
    assert matrix.exceeds(range(3), lift=-((256 - 3 * 2) // 3))
    assert not matrix.exceeds(range(3), lift=-((256 - 3 * 2) // 3) - 1)
    assert matrix.exceeds([0], lift=-254)
    assert not matrix.exceeds([0], lift=-255)


def test_equal_rows_of_a_precomputed_matrix():
    K = np.array([fractions("2 2 1"), fractions("2 2 1"), fractions("1 1 3")])
    assert_matches(precomputed(K), K)


@pytest.mark.parametrize("K", [[[1, 0, 0], [0, 1, 0]], [[1], [0]]], ids=["wide", "tall"])
def test_a_precomputed_matrix_is_square(K):
    with refused("not square"):
        precomputed(K)


def test_rows_of_zeros_alone():
    assert_matches(gram([[0, 0]], svmqp.Polynomial(2, 1, 3)), np.array([[9]]))


def test_the_values_to_compute_are_limited(monkeypatch):
    monkeypatch.setattr(checker, "MAX_KERNEL_VALUES", 8)
    matrix = gram(X, svmqp.Linear())
    assert len(matrix.block([0, 1, 0])) == 3
    with refused("too large"):
        matrix.columns([2])


def test_too_many_values_are_refused_before_any_is_computed():
    """A short file can ask for values of 20 times 4,000 bits, above or below the line."""
    for size in (1e300, 1e-300):
        matrix = gram([[k * size] for k in range(1, 1201)], svmqp.Polynomial(20, 1, 0))
        with refused("too large"):
            matrix.times([fmpq(1)] * 1200)


@pytest.mark.parametrize(("coef0", "positive"), [(-0.5, False), (0, True), (0.5, True)])
def test_a_polynomial_is_positive_if_its_constant_is_not_negative(coef0, positive):
    assert checker.Kernel("polynomial", 1, coef0, 2).is_positive == positive


def test_the_order_of_a_rows_entries_does_not_make_it_another_row():
    function = function_of([[1, 2]])._replace(rows=[{0: 1.0, 1: 2.0}, {1: 2.0, 0: 1.0}])
    assert Gram(function, 0).place == [0, 0]


def test_a_rational_kernel_stays_exact_beside_a_rounded_one():
    assert gram(X, svmqp.Linear(), bits=8).error == 0
