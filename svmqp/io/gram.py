"""A Gram matrix in LIBSVM's format. ``0:i`` says which of its rows a line holds."""

import numpy as np

from svmqp.core.arrays import Floats, Ints, Sparse, dense
from svmqp.core.files import FilePath, fault
from svmqp.io.reading import Dataset, GramRows


def gram_data(
    text: str, path: FilePath, X: Sparse, y: Floats, lines: Ints, training: GramRows | None
) -> Dataset:
    """The kernel values between the file's rows and the training rows, in their order."""
    width = X.shape[1] - 1
    if training is None:
        training = GramRows(_serials(dense(X[:, :1]).ravel(), width, path, lines), width)
    elif width != training.width:
        complaint = f"needs {training.width} kernel values a line, as in the training file."
        raise fault(path, complaint)
    used = len(training.serials)
    notes = (f"Training uses {used} of the Gram matrix's {width} rows.",) if used < width else ()
    abridged = _first_abridged(text, lines, width + 1)
    K = X[:, training.serials].sorted_indices()
    return Dataset(K, y, lines, notes=notes, abridged=abridged, gram=training)


def _serials(given: Floats, width: int, path: FilePath, lines: Ints) -> Ints:
    if not (valid := np.isin(given, np.arange(1, width + 1))).all():
        complaint = f"a row of a Gram matrix needs 0:i, where i is its number, from 1 to {width}."
        raise fault(path, complaint, lines[valid.argmin()])
    serials = given.astype(np.intp)
    repeats = np.setdiff1d(np.arange(len(serials)), np.unique(serials, return_index=True)[1])
    if repeats.size:
        raise fault(path, f"0:{serials[repeats[0]]} is on an earlier line too.", lines[repeats[0]])
    return serials


def _first_abridged(text: str, lines: Ints, entries: int) -> int | None:
    rows = text.split("\n")
    short = (n for n in lines.tolist() if rows[n - 1].partition("#")[0].count(":") < entries)
    return next(short, None)
