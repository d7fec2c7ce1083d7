"""Wrong programs of the kind that students write, each with its true mistake. Model-written."""

import cvxpy as cp
import numpy as np
from scipy.spatial.distance import cdist

import svmqp

random = np.random.default_rng(1)
n, d, C, GAMMA, EPSILON = 24, 2, 3.0, 0.7, 0.3
X = random.normal(size=(n, d)) + np.array([1.0, -0.5])
y = np.where(X[:, 0] - X[:, 1] + random.normal(size=n) > 1.8, 1.0, -1.0)
apart = np.where(X[:, 0] - X[:, 1] > 1.8, 1.0, -1.0)
target = X @ [1.0, 2.0] + random.normal(size=n)
K, ones, zeros, eye = X @ X.T, np.ones(n), np.zeros(n), np.eye(n)
SOFT, HARD = svmqp.KernelDual(X, y, C=C), svmqp.MaximalMargin(X, apart)
GAUSSIAN = svmqp.KernelDual(X, y, C=C, kernel=svmqp.RBF(GAMMA))
TUBE = svmqp.EpsilonSVR(X, target, C=C, epsilon=EPSILON)


def dual(problem=SOFT, labels=y, gram=K, **changes):
    program = {
        "P": np.outer(labels, labels) * gram,
        "q": -ones,
        "G": np.vstack([-eye, eye]),
        "h": np.r_[zeros, C * ones],
        "A": labels,
        "b": 0,
    }
    return problem, program | changes, {"alpha": slice(n)}


def primal(left=None, slack=-eye, **changes):
    """x is w, b and ξ. ``left`` multiplies w and b in the margin constraints."""
    left = y[:, None] * np.c_[X, ones] if left is None else left
    program = {
        "P": np.diag(np.r_[np.ones(d), 0, zeros]),
        "q": np.r_[np.zeros(d + 1), C * ones],
        "G": np.block([[-left, slack], [np.zeros((n, d + 1)), -eye]]),
        "h": np.r_[-ones, zeros],
    }
    return SOFT, program | changes, {"w": slice(d), "b": d}


def hard(sign=-1, h=-ones):
    G = sign * apart[:, None] * np.c_[X, ones]
    return HARD, (np.diag([1.0, 1, 0]), np.zeros(3), G, h), {"w": slice(d), "b": d}


def tube(q):
    program = {"P": np.block([[K, -K], [-K, K]]), "q": q, "A": np.r_[ones, -ones], "b": 0}
    places = {"alpha": slice(n), "alpha_star": slice(n, None)}
    return TUBE, program | {"lb": 0, "ub": C}, places


def modelled(loss, labels=y):
    w, b = cp.Variable(d), cp.Variable()
    hinge = cp.pos(1 - cp.multiply(labels, X @ w + b))
    return SOFT, cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * loss(hinge))), {"w": w, "b": b}


def modelled_dual_without_a_half():
    a = cp.Variable(n)
    objective = cp.Maximize(cp.sum(a) - cp.sum_squares(X.T @ cp.multiply(y, a)))
    return SOFT, cp.Problem(objective, [a >= 0, a <= C, y @ a == 0]), {"alpha": a}


def without_signs_on_the_slack():
    problem, program, places = primal()
    return problem, program | {"G": program["G"][:n], "h": -ones}, places


#: Each mistake in words, the causes that would be true of it, and the arguments of ``verify``.
STUDENTS = {
    "the half is put into P as well": ({"P_scale"}, dual(gram=K / 2)),
    "q is not negated": ({"q_sign"}, dual(q=ones)),
    "P is the plain Gram matrix": ({"P_labels"}, dual(P=K)),
    "the dual keeps labels of 0 and 1": ({"labels_0_1"}, dual(labels=(y + 1) / 2)),
    "the dual's h is in the other order": ({"h_swapped"}, dual(h=np.r_[C * ones, zeros])),
    "the equality is left out": ({"no_equality"}, dual(A=None, b=None)),
    "the equality sums α without y": ({"A_labels"}, dual(A=ones)),
    "the equality's right side is 1": ({"equality_side"}, dual(b=1)),
    "the hard margin's dual is reused": ({"no_upper_bound"}, dual(G=-eye, h=zeros)),
    "α ≥ 0 is left out": ({"no_lower_bound"}, dual(G=eye, h=C * ones)),
    "the bound is C/n": ({"C_scale"}, dual(h=np.r_[zeros, C / n * ones])),
    "γ is used as σ": (
        {"gamma"},
        dual(GAUSSIAN, gram=np.exp(-cdist(X, X, "sqeuclidean") / (2 * GAMMA**2))),
    ),
    "the Gaussian's distance is not squared": (
        {"P_kernel"},
        dual(GAUSSIAN, gram=np.exp(-GAMMA * cdist(X, X))),
    ),
    "CVXPY's dual lacks the half": ({"P_scale"}, modelled_dual_without_a_half()),
    "P is the identity on b too": (
        {"penalised_intercept"},
        primal(P=np.diag(np.r_[np.ones(d + 1), zeros])),
    ),
    "ξ ≥ 0 is left out": ({"no_slack_sign"}, without_signs_on_the_slack()),
    "the slack has the other sign in G": ({"slack_sign"}, primal(slack=eye)),
    "b is outside the bracket": ({"b_unlabelled"}, primal(np.c_[y[:, None] * X, ones])),
    "the primal's h is in the other order": ({"h_swapped"}, primal(h=np.r_[zeros, -ones])),
    "lb = 0 holds w and b too": ({"bounded_w"}, primal(lb=0)),
    "the margins are written as Gx ≥ h": ({"inequality_reversed"}, hard(sign=1, h=ones)),
    "G is negated but h is not": ({"h_sign"}, hard(h=ones)),
    "CVXPY's primal keeps labels of 0 and 1": ({"labels_0_1"}, modelled(cp.sum, (y + 1) / 2)),
    "CVXPY's loss is a mean": ({"C_scale"}, modelled(cp.mean)),
    "ε is subtracted in the regression dual": (
        {"epsilon"},
        tube(np.r_[-EPSILON - target, -EPSILON + target]),
    ),
}
