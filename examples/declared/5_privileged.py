"""
SVM+: privileged information
============================

In training, a teacher says how hard each row is. New rows come without that. SVM+ makes the slack a
second function v, of the teacher's column Z, so only rows that the teacher calls hard can have much
of it. The classifier w needs X alone.
"""

import matplotlib.pyplot as plt
import numpy as np

from svmqp import RBF, Constant, Function, Variable, minimize, sum_squares

rng = np.random.default_rng(4)
clean = rng.normal(size=(60, 2))
labels = np.sign(clean.sum(axis=1))
X = clean + rng.normal(scale=0.4, size=(60, 2))
hardness = -labels * X.sum(axis=1)  # the teacher knows the true boundary

y, C, Z = Constant("y", labels), Constant("C", 1), Constant("z", hardness[:, None])
w, b, v, d = Function("w"), Variable("b"), Function("v", RBF(0.5)), Variable("d")
slack = v(Z) + d
objective = sum_squares(w) / 2 + sum_squares(v) / 2 + C * slack.sum()
program = minimize(objective, alpha=y * (w(X) + b) >= 1 - slack, beta=slack >= 0)
print(program.derivation()["Dual"])

# %%
solution = program.solve()
grid = np.mgrid[-3:3:50j, -3:3:50j]
f = solution["w"](grid.reshape(2, -1).T).reshape(50, 50) + solution["b"]
needed = np.maximum(1 - labels * (solution["w"](X) + solution["b"]), 0)
z = np.linspace(hardness.min(), hardness.max(), 200)[:, None]

fig, (plane, line) = plt.subplots(1, 2, figsize=(6.4, 3.5), layout="constrained")
for label, style in ((-1, {"color": "#0072B2"}), (1, {"color": "#E69F00", "marker": "^"})):
    plane.scatter(*X[labels == label].T, s=18, **style)
    line.scatter(hardness[labels == label], needed[labels == label], s=18, **style)
plane.contour(*grid, f, levels=[-1, 0, 1], colors="k", linestyles=["--", "-", "--"], linewidths=1)
plane.set(title="the classifier, on X", xlabel="x₁", ylabel="x₂")
line.plot(z, solution["v"](z) + solution["d"], "k", label="allowed: v(z) + d")
line.set(title="the slack, on Z", xlabel="hardness z", ylabel="slack")
line.legend(loc="upper left")
plt.show()
