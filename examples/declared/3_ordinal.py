"""
Ordinal regression
==================

Four ordered grades share one function, which three thresholds cut. Each row must clear every
threshold by a margin, on the side that its grade says. Each threshold gives the dual an equality.
"""

import matplotlib.pyplot as plt
import numpy as np

from svmqp import RBF, Constant, Function, Variable, minimize, sum_squares

rng = np.random.default_rng(0)
X = rng.uniform(-2, 2, (120, 2))
quality = X[:, 0] + 0.6 * np.sin(1.5 * X[:, 1]) + rng.normal(scale=0.15, size=120)
grade = np.digitize(quality, [-1, 0, 1])

y = Constant("y", np.where(grade[:, None] > np.arange(3), 1, -1))  # a row's side of each threshold
w, theta = Function("w", RBF(0.3)), Variable("theta", 3)
xi, C = Variable("xi", (120, 3), nonneg=True), Constant("C", 5)
program = minimize(sum_squares(w) / 2 + C * xi.sum(), alpha=y * (w(X)[:, None] - theta) >= 1 - xi)
print(program.derivation()["Dual"])

# %%
solution = program.solve()
grid = np.mgrid[-2.2:2.2:150j, -2.2:2.2:150j]
f = solution["w"](grid.reshape(2, -1).T).reshape(150, 150)

fig, ax = plt.subplots(figsize=(6.4, 4.6), layout="constrained")
for k, (colour, marker) in enumerate(zip(["C0", "C2", "C1", "C3"], "os^D", strict=True)):
    ax.scatter(*X[grade == k].T, s=20, color=colour, marker=marker, label=f"grade {k}")
ax.contour(*grid, f, levels=solution["theta"], colors="k", linestyles="-")
ax.set(title=f"f = θ, for θ = {solution['theta'].round(1)}", xlabel="x₁", ylabel="x₂")
fig.legend(loc="outside lower center", ncols=4, frameon=False)
plt.show()
