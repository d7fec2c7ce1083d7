"""
Write an SMO solver, and test it
================================

Sequential minimal optimisation solves the soft margin's dual two multipliers at a time. This
tutorial builds a complete one, and then runs the conformance kit on it.

It is shortest in the signed multipliers :math:`u_i = y_i \\alpha_i`, for which
:math:`f = Ku + b` and the dual is

.. math:: \\min \\tfrac12 u^\\top K u - y^\\top u \\quad\\text{s.t.}\\quad
          \\ell_i \\le u_i \\le h_i,\\quad \\sum u_i = 0

with :math:`[\\ell_i, h_i] = [0, C]` in the class +1 and :math:`[-C, 0]` in the class −1.
"""

# %%
# When is u optimal?
# ------------------
# Call r = y − Ku the residual: rᵢ is the b that would put row i exactly on the margin. It is also
# the negative gradient. To keep Σu = 0, one uᵢ must rise as another uⱼ falls, and that helps if
# rᵢ > rⱼ. So u is optimal when no row that can rise has a larger residual than a row that can fall.

import numpy as np

import svmqp

#: The largest rᵢ − rⱼ that is accepted. The margin is at ±1, so this is a relative error.
TOLERANCE = 1e-9
MAX_STEPS = 100_000
#: Two equal rows have no curvature between them. With this much, the step runs to a bound.
LEAST_CURVATURE = 1e-12


def smo(K, y, C):
    """α and b for the Gram matrix K, labels of ±1, and one bound C per row."""
    low, high = np.minimum(y * C, 0), np.maximum(y * C, 0)
    u, r = np.zeros(len(y)), y.copy()
    for _ in range(MAX_STEPS):
        rising = np.where(u < high, r, -np.inf)
        falling = np.where(u > low, r, np.inf)
        if rising.max() - falling.min() <= TOLERANCE:
            return y * u, intercept(rising, falling)
        i, j, step = choose_pair(K, rising, falling)
        step = min(step, high[i] - u[i], u[j] - low[j])
        # Rounding may leave a sum just beside its bound, so a bound that is met is assigned.
        u[i] = high[i] if step == high[i] - u[i] else u[i] + step
        u[j] = low[j] if step == u[j] - low[j] else u[j] - step
        r -= step * (K[i] - K[j])
    raise TimeoutError(f"SMO did not converge in {MAX_STEPS} steps.")


# %%
# Which pair?
# -----------
# Row i is the rising row with the largest residual. Moving t from uⱼ to uᵢ lowers the objective
# by t(rᵢ − rⱼ) − ½t²η, where η = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ. That is greatest at t = (rᵢ − rⱼ)/η, and row j
# is the one for which it is greatest of all. This is the second-order rule of Fan, Chen and Lin.


def choose_pair(K, rising, falling):
    """The row to raise, the row to lower, and the best step if there were no bounds."""
    i = rising.argmax()
    slope = np.maximum(rising[i] - falling, 0)
    curvature = np.maximum(K[i, i] + K.diagonal() - 2 * K[i], LEAST_CURVATURE)
    j = np.argmax(slope**2 / curvature)
    return i, j, slope[j] / curvature[j]


# %%
# The intercept
# -------------
# Every b from the largest rising residual to the smallest falling one is optimal. A free
# multiplier can move both ways, so it closes that interval to a point. The popular recipe, the mean
# residual of the support vectors, is wrong as soon as one of them is at its bound.


def intercept(rising, falling):
    return (rising.max() + falling.min()) / 2


# %%
# See it
# ------
# At the optimum, the level b has every row that can rise on or below it, and every row that can
# fall on or above it. The free rows, which can do both, lie exactly on it.

if __name__ == "__main__":
    import matplotlib.pyplot as plt

    y, C = np.resize([-1.0, 1.0], 30), 0.5
    X = np.random.default_rng(0).normal(size=(30, 2)) + 0.7 * y[:, None]
    alpha, b = smo(X @ X.T, y, C)
    u = y * alpha
    r = y - X @ X.T @ u
    rank = r.argsort().argsort()
    rises, falls = u < np.maximum(y * C, 0), u > np.minimum(y * C, 0)

    fig, ax = plt.subplots(figsize=(6.5, 4), layout="constrained")
    ax.axhline(b, color="black", linewidth=1, label="b")
    for rows, marker, label in [
        (~falls, "^", "can only rise"),
        (rises & falls, "o", "free"),
        (~rises, "v", "can only fall"),
    ]:
        ax.plot(rank[rows], r[rows], marker, label=label)
    ax.set(xlabel="rows, in order of residual", ylabel="residual r = y − Ku")
    ax.legend()
    plt.show()

# %%
# Test it
# -------
# The kit hands over a problem, and takes back the keywords of :func:`svmqp.audit`.


def fit(problem):
    K = problem.kernel(problem.X, problem.X)
    alpha, b = smo(K, problem.signs, problem.C * problem.weights)
    return {"alpha": alpha, "b": b}


if __name__ == "__main__":
    print(svmqp.testing.check_solver(fit, weighted=True))

# %%
# Break it
# --------
# Many implementations discard multipliers below 1e-5 as noise. The kit finds a case where that
# matters, shrinks it, and prints it as code.


def careless_fit(problem):
    answer = fit(problem)
    answer["alpha"][answer["alpha"] < 1e-5] = 0
    return answer


if __name__ == "__main__":
    try:
        svmqp.testing.check_solver(careless_fit, large=False)
    except AssertionError as failure:
        print(failure)
