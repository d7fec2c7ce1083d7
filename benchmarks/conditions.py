"""How far a fitted estimator is from the KKT conditions, by code that shares nothing with svmqp.

It reads only scikit-learn's fitted attributes, so it takes either library's estimators, with two
classes at most. Sums are in ``np.longdouble``. Violations are in the units of the decision values.
"""

import numpy as np
import scipy.sparse as sp
from scipy.optimize import lsq_linear
from scipy.spatial.distance import cdist

#: A multiplier within this share of its cap is at it.
AT_CAP = 1e-12
#: A one-class ρ counts as no less than this share of the terms of f.
VANISHING = 1e-7


def passes(model, X, y, tol):
    """Whether the model meets the optimality conditions to within ``tol``."""
    if not hasattr(model, "kernel"):
        return bool(_gradient_left(model, _dense(X), y, tol) <= tol)
    return bool(violation(model, X, y) <= tol)


def relative_error(model, X, y, band):
    """The violation as a share of the unit in which svmqp states its tolerance.

    For a linear model, a row within ``band`` units of its margin counts as on it.
    """
    if not hasattr(model, "kernel"):
        # A narrower band is stricter, but spares the least squares a crowd on which it may stall.
        widths = band * _unit(model, X, y) * np.array([1.0, 1e-3])
        return min(_gradient_left(model, _dense(X), y, width) for width in widths)
    return min(violation(model, X, y, own) for own in (False, True)) / _unit(model, X, y)


def curves_down(model, X, u):
    """Whether u keeps Σu = 0 and has uᵀKu < 0, so that the dual is not convex."""
    rows = u.nonzero()[0]
    return bool(abs(u.sum()) < 1e-9 and u @ _kernel(model, X, rows) @ u[rows] < 0)


def _unit(model, X, y):
    """The margin's height, or the targets' median distance from their centre."""
    name = type(model).__name__
    if name.endswith("SVR"):
        distances = np.abs(y if name == "LinearSVR" else y - np.median(y))
        return np.median(distances) or distances.max() or abs(y[0]) or 1.0
    if name == "OneClassSVM":  # ρ, unless that is 0 beside the terms of f
        terms = np.linalg.norm(_kernel(model, X, model.support_) * _dense(model.dual_coef_), axis=1)
        return float(max(abs(model.offset_[0]), VANISHING * np.median(terms))) or 1.0
    return 1.0


def violation(model, X, y, predicted=False):
    """The farthest that a row's f is from where its multiplier says it must be.

    With ``predicted``, f is the model's own wherever float64 coefficients could round to it. That
    is for a model which keeps more digits than ``dual_coef_`` shows.
    """
    u = np.zeros(X.shape[0], np.longdouble)
    u[model.support_] = _dense(model.dual_coef_)[0]
    K, coef = _kernel(model, X, model.support_), u[model.support_]
    f = K @ coef + model.intercept_[0]
    if predicted:
        own = getattr(model, "decision_function", model.predict)(X)
        f = np.where(np.abs(own - f) <= np.finfo(float).eps * (np.abs(K) @ np.abs(coef)), own, f)
    name = type(model).__name__
    if name == "OneClassSVM":
        return _one_side(f, u, 1.0)
    if name in ("SVC", "NuSVC"):
        signs = np.where(y == model.classes_[1], 1, -1)
        # ν-SVC reports α/ρ, where the α are at most 1 and add up to νn.
        cap = model.C if name == "SVC" else np.abs(u).sum() / (model.nu * len(u))
        return _one_side(signs * f - 1, signs * u, cap)

    def tube(epsilon):
        above, below = (f - y + epsilon, u), (y - f + epsilon, -u)
        return max(_one_side(*side, model.C) for side in (above, below))

    if name == "SVR":
        return tube(model.epsilon)
    # ν-SVR does not report its ε. It is 0 if the multipliers fall short of Cνn.
    errors, free = np.abs(y - f), (u != 0) & (np.abs(u) < model.C * (1 - AT_CAP))
    if np.abs(u).sum() < model.C * model.nu * len(u) * (1 - 1e-9):
        return tube(0.0)
    inside, outside = errors[(u == 0) | free].max(initial=0.0), errors[u != 0].min()
    return tube((inside + outside) / 2)


def _one_side(room, alpha, cap):
    """A row with α > 0 has no room to spare, and a row with α below its cap lacks none."""
    spare, lacking = room[alpha > 0], -room[alpha < cap * (1 - AT_CAP)]
    return float(np.max([spare.max(initial=0.0), lacking.max(initial=0.0)]))


def _dense(A):
    return A.toarray() if sp.issparse(A) else np.asarray(A)


def _kernel(model, X, columns):
    """Every row against some of them."""
    if model.kernel == "precomputed":
        return X[:, columns].astype(np.longdouble)
    if model.kernel == "rbf":  # from differences, since ‖a‖² + ‖b‖² − 2a·b cancels on raw features
        distances = cdist(_dense(X), _dense(X[columns]), "sqeuclidean")
        return np.exp(-model.gamma * distances.astype(np.longdouble))
    A = X.astype(np.longdouble)
    products = _dense(A @ A[columns].T)
    if model.kernel == "linear":
        return products
    inner = model.gamma * products + model.coef0
    return np.tanh(inner) if model.kernel == "sigmoid" else inner**model.degree


def _gradient_left(model, X, y, tol):
    """The shortest subgradient of LIBLINEAR's primal, as a share of the gradient at 0.

    A row within ``tol`` of its margin may take any multiplier, as none is reported.
    """
    X, w = np.column_stack([X, np.ones(len(X))]), np.append(model.coef_, model.intercept_)
    if hasattr(model, "classes_"):
        A, t = np.where(y == model.classes_[1], 1, -1)[:, None] * X, np.ones(len(X))
    else:
        A, t = np.vstack([X, -X]), np.concatenate([y, -y]) - model.epsilon
    lacking = t - A @ w
    if model.loss.startswith("squared"):
        left, first = w - 2 * model.C * lacking.clip(0) @ A, 2 * model.C * t.clip(0) @ A
    else:
        left, first = w - model.C * (lacking > tol) @ A, model.C * (t > 0) @ A
        if (near := np.abs(lacking) <= tol).any():
            left = lsq_linear(A[near].T, left, (0, model.C), "bvls").fun
    return np.linalg.norm(left) / (np.linalg.norm(first) or 1.0)
