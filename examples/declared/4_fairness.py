"""
A fairness constraint
=====================

The first feature partly reveals which of two groups a row is in, and the soft margin uses it. One
more constraint asks that both groups have the same mean decision value. Its multiplier η is the
objective's price for each unit of that gap.
"""

import matplotlib.pyplot as plt
import numpy as np

from svmqp import Constant, Function, Variable, minimize, sum_squares

rng = np.random.default_rng(3)
group = np.arange(120) < 60
X = rng.normal(size=(120, 2)) * [0.7, 1] + np.outer(np.where(group, 1, -1), [1, 0])
labels = np.sign(X @ [0.7, 1] + rng.normal(scale=0.4, size=120))

y, C = Constant("y", labels), Constant("C", 1)
a = Constant("a", np.where(group, 1, -1) / 60)  # Σ aᵢf(xᵢ) is the gap between the groups' means
w, b, xi = Function("w"), Variable("b"), Variable("xi", 120, nonneg=True)
objective, margins = sum_squares(w) / 2 + C * xi.sum(), y * (w(X) + b) >= 1 - xi
fair = minimize(objective, alpha=margins, eta=(a * w(X)).sum() == 0)
print(fair.derivation()["Dual"])

# %%
programs = {"unconstrained": minimize(objective, alpha=margins), "equal means": fair}
grid = np.mgrid[-3.2:3.2:50j, -3.2:3.2:50j]
fig, axes = plt.subplots(1, 2, figsize=(6.4, 4.2), layout="constrained", sharey=True)
for ax, (name, program) in zip(axes, programs.items(), strict=True):
    solution = program.solve()
    f = solution["w"](grid.reshape(2, -1).T).reshape(50, 50) + solution["b"]
    ax.contour(*grid, f, levels=[0], colors="k")
    for rows, marker, letter in ((group, "^", "A"), (~group, "o", "B")):
        for label, face in ((1, "#E69F00"), (-1, "none")):
            style = {"marker": marker, "s": 20, "facecolors": face, "edgecolors": "0.2", "lw": 0.6}
            ax.scatter(*X[rows & (labels == label)].T, label=f"{letter}, class {label:+}", **style)
    accepted = solution["w"](X) + solution["b"] > 0
    shares = f"+1 for {accepted[group].mean():.0%} of A, {accepted[~group].mean():.0%} of B"
    ax.set(title=f"{name}\n{shares}", xlabel="x₁", ylabel="x₂")
    ax.label_outer()
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
plt.show()
