"""Public data sets, read from a folder that the caller supplies."""

from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import scale

FILES = {
    "heart_scale": "heart_scale",
    "svmguide1": "svmguide1",
    "svmguide1.t": "svmguide1.t",
    "spambase": "spambase.data",
    "magic04": "magic04.data",
    "a9a": "a9a.txt",
    "w8a": "w8a.txt",
    "ijcnn1": "ijcnn1.mat",
    "cod-rna": "cor_rna_scaled.mat",
    "text": "demo.train",
    "cpusmall": "cpusmall.txt",
    "housing": "housing.csv",
    "satellite": "Satellite.csv",
    "letter": "letter.npz",
    "usps": "usps.npz",
}
#: Sets that stay sparse. The others are returned dense.
SPARSE = ("a9a", "w8a", "text")


def load(folder, name, standardise=False):
    """X and y of a named set."""
    path = Path(folder) / FILES[name]
    if path.suffix == ".mat":
        contents = scipy.io.loadmat(path)
        X, y = contents["X"], contents["y"].ravel().astype(float)
    elif path.suffix == ".npz":
        with np.load(path) as contents:
            X, y = contents["X"], contents["y"]
    elif name == "housing":
        table = pd.read_csv(path).dropna().select_dtypes("number")
        y, X = table.pop("median_house_value").to_numpy(float), table.to_numpy(float)
    elif path.suffix in (".data", ".csv"):
        table = pd.read_csv(path, header=0 if path.suffix == ".csv" else None)
        X, y = table.iloc[:, :-1].to_numpy(float), pd.factorize(table.iloc[:, -1], sort=True)[0]
    else:
        X, y = load_svmlight_file(path)
    if name in SPARSE:
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        return X, y
    X = np.ascontiguousarray(X.toarray() if hasattr(X, "toarray") else X, dtype=float)
    return scale(X) if standardise else X, y
