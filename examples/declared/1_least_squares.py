"""
Least squares
=============

The least-squares machine replaces the tube's inequalities by equalities, and squares the errors.
Its multipliers then have no bounds and no reason to be zero, so every row is a support vector.
"""

import matplotlib.pyplot as plt
import numpy as np

from svmqp import RBF, Constant, EpsilonSVR, Function, Variable, minimize, sum_squares

rng = np.random.default_rng(1)
X = rng.uniform(-3, 3, (40, 1))
targets = np.sin(1.5 * X[:, 0]) + rng.normal(scale=0.2, size=40)

y, C = Constant("y", targets), Constant("C", 10)
w, b, e = Function("w", RBF(1.0)), Variable("b"), Variable("e", 40)
program = minimize(sum_squares(w) / 2 + C * sum_squares(e) / 2, alpha=w(X) + b + e == y)
print(program.derivation()["Dual"])

# %%
solutions = {
    "least squares": program.solve(),
    "tube, ε = 0.25": EpsilonSVR(X, targets, C=10, epsilon=0.25, kernel=RBF(1.0)).solve(),
}
grid = np.linspace(-3, 3, 300)[:, None]
fig, axes = plt.subplots(1, 2, figsize=(6.4, 3.4), layout="constrained", sharey=True)
for ax, (name, solution) in zip(axes, solutions.items(), strict=True):
    support = solution["w"].support
    ax.scatter(X, targets, s=14, color="#0072B2")
    ax.scatter(X[support], targets[support], s=70, facecolors="none", edgecolors="k", lw=0.7)
    ax.plot(grid, solution["w"](grid) + solution["b"], "k")
    ax.set(title=f"{name}\n{len(support)} support vectors", xlabel="x", ylabel="y")
    ax.label_outer()
plt.show()
