"""
One-versus-one against one-versus-rest
======================================

An SVM has two classes. For more, either fit one for each pair and let them vote, or fit one for
each class against all the others and take the largest decision value. Here no line separates the
middle class from the rest, though every pair is easy.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs

from svmqp.estimators import SVC

centres = [[0, 0], [-4, -1], [4, -1], [0, 4], [0, -4]]
X, y = make_blobs(200, centers=centres, cluster_std=0.8, random_state=0)
grid = np.mgrid[-7:7:400j, -7:7:400j]
colours = {"cmap": "tab10", "vmin": 0, "vmax": 9}

fig, axes = plt.subplots(1, 2, figsize=(6.4, 3.5), layout="compressed", sharey=True)
schemes = {"ovo": "one against one", "ovr": "one against the rest"}
for ax, (scheme, name) in zip(axes, schemes.items(), strict=True):
    model = SVC(kernel="linear", multi_class=scheme).fit(X, y)
    regions = model.predict(grid.reshape(2, -1).T).reshape(400, 400)
    ax.imshow(regions.T, origin="lower", extent=(-7, 7, -7, 7), alpha=0.25, **colours)
    ax.scatter(*X.T, c=y, s=8, **colours)
    ax.set_title(f"{name}\n{len(model.solutions_)} problems, {model.score(X, y):.0%} right")
plt.show()
