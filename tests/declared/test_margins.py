"""Programs with one margin for each row reach the engine, and their near misses still solve."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer

import svmqp
from svmqp import RBF, Function, Linear, Variable, minimize, sum_squares
from svmqp.declared import solving
from tests.core.support import blobs

X, Y, T = blobs()
RANGE = np.linspace(0.5, 2, 40)

#: Each gives what it adds to ½‖w‖², and its constraints.
MARGINS = {
    "steep rows": lambda v: (0.3 * v.xi.sum(), RANGE * Y * (v.f + v.b) >= 1 - 3 * v.xi),
    "a heavier norm": lambda v: (sum_squares(v.w) + v.xi.sum(), Y * (v.f - 2 * v.b) >= 1 - v.xi),
    "a penalised b": lambda v: (sum_squares(v.b) + v.xi.sum(), Y * (v.f + v.b) >= 1 - v.xi),
    "a price on b": lambda v: (v.b + v.xi.sum(), Y * (v.f + v.b) >= 1 - v.xi),
    "a price on f": lambda v: (v.xi.sum() - v.f.mean(), Y * (v.f + v.b) >= 1 - v.xi),
    "least squares": lambda v: (sum_squares(v.e, RANGE), v.f + v.b + v.e == T),
    "quantiles": lambda v: (v.xi.sum() + 3 * v.eta.sum(), v.f + v.b + v.xi - v.eta == T),
    "a level": lambda v: (v.xi.sum() - 28 * v.rho, Y * (v.f + v.b) >= v.rho - v.xi),
    "rows in another order": lambda v: (v.xi.sum(), Y[::-1] * (v.f[::-1] + v.b) >= 1 - v.xi),
}
OTHERS = {
    "b without y": lambda v: (v.xi.sum() + sum_squares(v.b), Y * v.f + RANGE * v.b >= 1 - v.xi),
    "a signed b": lambda v: (v.xi.sum(), Y * (v.f + v.rho) >= 1 - v.xi),
    "a price on f beside a penalised b": lambda v: (
        sum_squares(v.b) + v.xi.sum() - v.f.mean(),
        Y * (v.f + v.b) >= 1 - v.xi,
    ),
    "two losses": lambda v: (v.xi.sum() + sum_squares(v.xi), Y * (v.f + v.b) >= 1 - v.xi),
    "Huber's loss": lambda v: (v.xi.sum() + sum_squares(v.e), Y * (v.f + v.b) >= 1 - v.xi - v.e),
    "a level at its bound": lambda v: (
        v.xi.sum() - v.rho,
        0.01 * Y * (v.f + v.b) >= v.rho + 1 - v.xi,
    ),
    "a budget": lambda v: (0, Y * (v.f + v.b) >= 1 - v.xi, v.xi.sum() <= 28),
}


def declared(parts, kernel):
    v = SimpleNamespace(w=Function("w", kernel), b=Variable("b"), rho=Variable("rho", nonneg=True))
    v.xi, v.eta = Variable("xi", 40, nonneg=True), Variable("eta", 40, nonneg=True)
    v.f, v.e = v.w(X), Variable("e", 40)
    loss, *constraints = parts(v)
    named = dict(zip(("alpha", "C"), constraints, strict=False))
    return minimize(sum_squares(v.w) / 2 + loss, **named)


@pytest.mark.parametrize("kernel", [Linear(), RBF(0.3)], ids=["linear", "rbf"])
@pytest.mark.parametrize("name", MARGINS | OTHERS)
def test_each_has_the_optimum_that_cvxpy_finds(name, kernel):
    program = declared((MARGINS | OTHERS)[name], kernel)
    solution, other = program.solve(), program.solve("cvxpy")
    assert (solving._by_the_engine(program.form, 1e-9) is not None) == (name in MARGINS)
    assert solution.objective == pytest.approx(other.objective, rel=1e-9)
    assert_allclose(solution["w"](X), other["w"](X), atol=1e-8)


def test_a_program_is_centred_as_a_formulation_is():
    problem = svmqp.KernelDual(np.add(X, [1.7e9, 0, 0]), Y)
    built_in, solution = problem.solve(), problem.program().solve()
    assert_allclose(solution["w"].w, built_in.w, rtol=1e-9)
    assert solution["b"] == pytest.approx(built_in.b, rel=1e-9)
    assert_allclose(solution["w"](problem.X) + solution["b"], built_in.fitted, atol=1e-5)


def test_a_program_takes_raw_data():
    problem = svmqp.KernelDual(*load_breast_cancer(return_X_y=True), C=100)
    assert problem.program().solve().objective == pytest.approx(problem.solve().objective, rel=1e-9)


@pytest.mark.parametrize("weights", [[1, -1], [1, 1, 1], Variable("s", 2)])
def test_the_weights_of_squares_are_checked(weights):
    with pytest.raises(svmqp.InputError, match="weights must be data"):
        sum_squares(Variable("e", 2), weights)
