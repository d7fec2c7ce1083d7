"""The checker's kernel matrix is the true one to within its stated error, and is convex."""

from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from flint import arb, fmpq

import svmqp
from svmqp.analysis.proof.checker import fraction
from svmqp.analysis.proof.gram import Gram
from svmqp.analysis.proof.numbers import rational
from svmqp.analysis.proof.statement import Constraint, Statement
from tests.proof.evidence import NARROW, fractions, refused

#: A row of zeros, a column of zeros, and two rows that are equal.
X = np.array([[1.5, 0, -0.25], [0, 0, 0], [1.5, 0, -0.25], [0, 0, 2], [-1, 0, 0]])
EXACT = np.vectorize(Fraction)(X)
PRODUCTS = EXACT @ EXACT.T
DISTANCES = PRODUCTS.diagonal()[:, None] + PRODUCTS.diagonal() - 2 * PRODUCTS


def gram(rows, kernel, bits=0, *, free=False, bias=0, weights=None):
    weights = weights or [1] * np.shape(rows)[0]
    constraints = [Constraint(row, 1, fmpq(1), fmpq(w), 0) for row, w in enumerate(weights)]
    statement = Statement(constraints, "plain", [fmpq(0)] if free else [], None, fmpq(bias))
    return Gram(rows if sp.issparse(rows) else np.array(rows, float), kernel, statement, bits)


def precomputed(K, **options):
    return gram(K, svmqp.Precomputed(), **options)


@np.vectorize
def exp(x):
    with localcontext(prec=100):
        return Fraction((Decimal(x.numerator) / x.denominator).exp())


def tanh(x):
    return 1 - 2 / (exp(2 * x) + 1)


def assert_matches(matrix, K, bias=0):
    """Each entry, and a product with K, to within the stated error."""
    error, u = fraction(matrix.error), fractions("1/3 -2 1/7 0 5")[: len(K)]
    entries = np.vectorize(int, [object])(matrix.block(range(len(K))))
    assert np.abs(entries * Fraction(1, int(matrix.denominator)) - K).max() <= error
    product = np.array([fraction(x) for x in matrix.times(list(map(rational, u)))])
    assert np.abs(product - (K + bias**2) @ u).max() <= error * sum(map(abs, u))


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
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
def test_kernels_that_are_positive_by_construction(kernel, bits, K, form):
    matrix = gram(form(X), kernel, bits, bias=3)
    assert_matches(matrix, K, bias=3)
    assert fraction(matrix.error) == (Fraction(2, 2**bits) if bits else 0)
    assert fraction(matrix.reach_squared) == K.diagonal().max() + fraction(matrix.error) + 3**2
    assert matrix.first == [0, 1, 0, 3, 4]


def test_sigmoid_kernel():
    rows, products = [[2, 0], [0, 1.5]], np.array([fractions("4 0"), fractions("0 9/4")])
    matrix = gram(rows, svmqp.Sigmoid(gamma=0.75, coef0=-0.5), 8, bias=3)
    assert_matches(matrix, tanh(products * 3 / 4 - Fraction(1, 2)), bias=3)
    largest = fmpq(252 + 2, 256)  # tanh(5/2) is 252.6/256
    assert matrix.reach_squared == 4 * largest + 3**2
    assert matrix.radius_squared() == largest


def test_precomputed_kernel():
    K = np.array([fractions("5/2 -1/4 0"), fractions("-1/4 1 0"), fractions("0 0 0")])
    assert_matches(precomputed(K), K)


def test_w_of_the_linear_kernel():
    u = fractions("1/3 -2 1/7 1 5")
    w = gram(X, svmqp.Linear()).normal(list(map(rational, u)))
    assert list(map(fraction, w)) == list(u @ EXACT)


def test_reach_and_radius_of_a_kernel_that_is_only_conditionally_positive():
    """Its largest entry in magnitude is negative, and the rows' distance² is 3."""
    matrix = precomputed([[0, -1.5], [-1.5, 0]], free=True)
    assert matrix.reach_squared == 4 * fmpq(3, 2)
    assert matrix.radius_squared() == (1 + 2**8) * fmpq(3, 2)


@pytest.mark.parametrize(
    ("kernel", "accepted", "wrong"),
    [(svmqp.Linear(), [0], [-1, 1]), (svmqp.RBF(1), [1, 4096], [-1, 0, 4097])],
    ids=["linear", "gaussian"],
)
def test_the_precision_suits_the_kernel(kernel, accepted, wrong):
    assert [gram([[1]], kernel, bits).bits for bits in accepted] == accepted
    for bits in wrong:
        with refused("precision is not the kernel's"):
            gram([[1]], kernel, bits)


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
    assert precomputed([[1, 1], [1, 1]]).covered == {0, 1}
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
    """K = I on three distinct rows, and each entry may be wrong by 2/256."""
    matrix = gram([[0], [1], [2], [0]], NARROW, 8)
    assert matrix.exceeds(range(4), 256 - 3 * 2)
    assert not matrix.exceeds(range(4), 256 - 3 * 2 + 1)
