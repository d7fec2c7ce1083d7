"""Each of six formulations against its primal and its dual, both written out from the literature.

A feasible α whose dual value is the loss of the solution's own f shows that both are optimal.
"""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import svmqp
from svmqp import RBF, Linear, Polynomial
from svmqp.declared import methods

KERNELS = st.sampled_from([Linear(), RBF(0.5), Polynomial(2, 0.25)])
PRICES = st.sampled_from([2.0**k for k in range(-8, 9, 2)])
INTERCEPTS = st.sampled_from(["free", "none", "penalised"])


@st.composite
def samples(draw, classes=3):
    """Rows, labels 0, 1, ... and weights. Rounded rows give ties and duplicates."""
    random = np.random.default_rng(draw(st.integers(0, 2**31)))
    n, d = draw(st.integers(2 * classes, 40)), draw(st.integers(1, 6))
    labels = np.arange(n) % classes
    X = random.normal(size=(n, d)) + draw(st.sampled_from([0, 1, 4])) * np.eye(classes, d)[labels]
    weights = random.integers(0, 4, n) if draw(st.booleans()) else np.ones(n)
    weights[:classes] = 1
    return X.round() if draw(st.booleans()) else X, labels, weights.astype(float)


@pytest.fixture(params=[0, 10**9], ids=["newton", "general"], scope="module")
def either_route(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(methods, "SMALL_PROGRAM", request.param)
        yield


def assert_one_value(solution, primal, dual):
    assert_allclose([primal, dual], solution.objective, rtol=1e-8, atol=1e-9)


@pytest.mark.usefixtures("either_route")
@pytest.mark.parametrize("kind", [svmqp.CrammerSinger, svmqp.WestonWatkins])
@given(st.integers(2, 5).flatmap(samples), PRICES, KERNELS, INTERCEPTS)
def test_the_joint_problems(kind, sample, C, kernel, intercept):
    X, y, s = sample
    problem = kind(X, y, C=C, kernel=kernel, sample_weight=s, intercept=intercept)
    solution, own = problem.solve(), np.eye(y.max() + 1, dtype=bool)[y]
    alpha, f = solution.alpha, solution.decision_function(X)
    u = np.zeros(own.shape)
    u[own], u[~own] = alpha.sum(axis=1), -alpha.ravel()
    assert_allclose(solution.dual_coef, u, atol=1e-12 * C)
    assert_allclose(f, kernel(X, X) @ u + solution.b, atol=1e-8)

    shortfalls = np.maximum(1 - (f[own][:, None] - f[~own].reshape(alpha.shape)), 0)
    joint = kind is svmqp.CrammerSinger
    loss, capped = (shortfalls.max(1), alpha.sum(1)) if joint else (shortfalls.sum(1), alpha.max(1))
    assert (alpha >= 0).all()
    assert (capped <= C * s * (1 + 1e-9)).all()
    square = (u * (kernel(X, X) @ u)).sum()
    if intercept == "free":
        assert_allclose(u.sum(axis=0), 0, atol=1e-9 * C)
    else:
        assert_allclose(solution.b, u.sum(axis=0) * (intercept == "penalised"), atol=1e-9)
        square += solution.b @ solution.b
    assert_one_value(solution, square / 2 + C * s @ loss, alpha.sum() - square / 2)


@pytest.mark.usefixtures("either_route")
@given(samples(2), PRICES, st.sampled_from(["plain", "squared"]), INTERCEPTS, st.booleans())
def test_the_l1_penalty(sample, C, loss, intercept, sparse):
    X, y, s = sample
    settings = {"C": C, "loss": loss, "intercept": intercept, "intercept_scaling": 2}
    rows = sp.csr_array(X) if sparse else X
    solution = svmqp.L1Primal(rows, y, sample_weight=s, **settings).solve()
    w, b, alpha, y = solution.w, solution.b, solution.alpha, 2 * y - 1
    pull, balance = (y * alpha) @ X, y @ alpha
    assert (alpha >= 0).all()
    assert (abs(pull) <= 1 + 1e-8).all()
    assert not w[abs(pull) < 1 - 1e-8].any()
    assert abs(balance) <= {"free": 0, "none": np.inf, "penalised": 0.5}[intercept] + 1e-8
    xi, dual = np.maximum(1 - y * (X @ w + b), 0), alpha.sum()
    if loss == "plain":
        assert (alpha <= C * s).all()
    else:
        xi, dual = xi**2, dual - (alpha[s > 0] ** 2 / (4 * C * s[s > 0])).sum()
    penalty = abs(w).sum() + abs(b) / 2 * (intercept == "penalised")
    assert_one_value(solution, penalty + C * s @ xi, dual)


@given(samples(), st.sampled_from([0.001, 0.1, 0.25, 0.5, 1]), KERNELS)
def test_the_smallest_ball(sample, nu, kernel):
    X, _, s = sample
    ball, K = svmqp.SVDD(X, nu=nu, kernel=kernel, sample_weight=s).solve(), kernel(X, X)
    alpha, caps = ball.alpha, s / (nu * s.sum())
    assert alpha.sum() == pytest.approx(1)
    assert ((alpha >= 0) & (alpha <= caps * (1 + 1e-12))).all()
    squares = K.diagonal() - 2 * K @ alpha + alpha @ K @ alpha
    assert_allclose(ball.fitted, ball.radius**2 - squares, atol=1e-9)
    primal = ball.radius**2 + caps @ np.maximum(squares - ball.radius**2, 0)
    assert_one_value(ball, primal, alpha @ K.diagonal() - alpha @ K @ alpha)
    assert s[ball.predict(X) < 0].sum() <= nu * s.sum() <= s[ball.support].sum() * (1 + 1e-12)


@given(samples(), PRICES, st.sampled_from([0.01, 0.2, 0.5, 0.9]), KERNELS)
def test_quantile_regression(sample, C, tau, kernel):
    X, labels, s = sample
    y = labels + X[:, 0]
    solution = svmqp.QuantileSVR(X, y, C=C, quantile=tau, kernel=kernel, sample_weight=s).solve()
    u, errors = solution.dual_coef, y - solution.predict(X)
    assert u.sum() == pytest.approx(0, abs=1e-9 * C)
    assert ((C * (tau - 1) * s - 1e-12 <= u) & (u <= C * tau * s + 1e-12)).all()
    square, pinball = u @ kernel(X, X) @ u, np.maximum(tau * errors, (tau - 1) * errors)
    assert_one_value(solution, square / 2 + C * s @ pinball, y @ u - square / 2)
    assert s[errors < -1e-8].sum() - 1e-9 <= tau * s.sum() <= s[errors <= 1e-8].sum() + 1e-9


@pytest.mark.usefixtures("either_route")
@given(samples(), PRICES, KERNELS, st.integers(1, 3))
def test_ranking(sample, C, kernel, queries):
    X, y, _ = sample
    groups = np.arange(len(y)) // 3 % queries
    solution = svmqp.RankSVM(X, y, C=C, kernel=kernel, groups=groups).solve()
    pairs = np.argwhere((y[:, None] > y) & (groups[:, None] == groups))
    assert sorted(solution.problem.pairs.tolist()) == pairs.tolist()
    (better, worse), alpha, f = solution.problem.pairs.T, solution.alpha, solution.predict(X)
    assert ((alpha >= 0) & (alpha <= C)).all()
    u = np.bincount(better, alpha, len(y)) - np.bincount(worse, alpha, len(y))
    square, loss = u @ kernel(X, X) @ u, np.maximum(1 - f[better] + f[worse], 0).sum()
    assert_one_value(solution, square / 2 + C * loss, alpha.sum() - square / 2)
