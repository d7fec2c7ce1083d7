"""
Huber's loss
============

Split each error into a part e that is squared and parts ξ and ξ* that are not. Small errors are
then cheapest as e, and anything beyond δ as ξ or ξ*. The dual is that of least squares with a bound
on each multiplier, so an outlier pulls with a limited force.
"""

import matplotlib.pyplot as plt
import numpy as np

from svmqp import RBF, Constant, Function, Variable, minimize, sum_squares

rng = np.random.default_rng(2)
X = np.linspace(-3, 3, 50)[:, None]
targets = np.sin(1.5 * X[:, 0]) + rng.normal(scale=0.1, size=50)
targets[[12, 15, 17, 33, 36]] += [3, 2.5, 3, -3, -2.5]

y, C, delta = Constant("y", targets), Constant("C", 10), Constant("delta", 0.1)
w, b, e = Function("w", RBF(1.0)), Variable("b"), Variable("e", 50)
up, down = Variable("xi", 50, nonneg=True), Variable("xi_star", 50, nonneg=True)
squares = sum_squares(w) / 2 + C * sum_squares(e) / 2
huber = minimize(squares + C * delta * (up + down).sum(), alpha=w(X) + b + e + up - down == y)
print(huber.derivation()["Dual"])

# %%
programs = {"Huber, δ = 0.1": huber, "least squares": minimize(squares, alpha=w(X) + b + e == y)}
grid = np.linspace(-3, 3, 300)[:, None]
fig, ax = plt.subplots(figsize=(6.4, 4), layout="constrained")
ax.scatter(X, targets, s=14, color="#0072B2")
for (name, program), style in zip(programs.items(), ["k-", "C1--"], strict=True):
    solution = program.solve()
    ax.plot(grid, solution["w"](grid) + solution["b"], style, label=name)
ax.set(xlabel="x", ylabel="y")
ax.legend()
plt.show()
