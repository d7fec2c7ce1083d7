"""Read the model files of ``svm-train``."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Ints, Matrix
from svmqp.core.files import FilePath, fault
from svmqp.io.files import quoted, read_text
from svmqp.io.libsvm_data import parse_rows
from svmqp.io.libsvm_options import SVM_TYPES
from svmqp.io.model_header import Header, split_header
from svmqp.io.settings import KERNELS, parameters


@dataclass(frozen=True, eq=False)
class Machine:
    """One decision function, f(x) = Σ coefᵢ k(vectorsᵢ, x) + b."""

    #: The labels for f > 0 and for f < 0. Empty in regression and for one class.
    labels: tuple[int, ...]
    #: Sparse rows. With a precomputed kernel, one column of serial numbers.
    vectors: Matrix
    coef: Floats
    b: float


@dataclass(frozen=True, eq=False)
class LibsvmModel:
    """What a LIBSVM model file holds. It has no C, ν, ε, weights or row numbers.

    Attributes
    ----------
    settings : dict
        The formulation, the kernel and the kernel's parameters.
    labels : tuple of int
        The classes, in the file's order.
    machines : tuple of Machine
        One for each pair of classes, or a single one.
    """

    settings: dict[str, Any]
    labels: tuple[int, ...]
    machines: tuple[Machine, ...]


def read_libsvm_model(path: FilePath, *, index_base: int = 1) -> LibsvmModel:
    """Read a model file. ``index_base`` is that of the data it was trained on."""
    return parse_libsvm_model(read_text(path), path, index_base)


def parse_libsvm_model(text: str, path: FilePath, index_base: int = 1) -> LibsvmModel:
    """As :func:`read_libsvm_model`, from the file's text."""
    header = split_header(text, path, "SV")
    svm_type, kernel = _named(header, "svm_type", SVM_TYPES), _named(header, "kernel_type", KERNELS)
    settings = {"formulation": SVM_TYPES[svm_type], "kernel": kernel}
    numbers = {name: header.numbers(name).item() for name in parameters(KERNELS[kernel])}

    classifies = svm_type.endswith("svc")
    (k,), (total,) = header.integers("nr_class", least=1), header.integers("total_sv")
    if k == 1 or (k != 2 and not classifies):
        raise fault(path, f"has nr_class {k}, which leaves no {svm_type} problem to audit.")
    rho = header.numbers("rho", k * (k - 1) // 2).tolist()
    base = 0 if kernel == "precomputed" else index_base
    vectors, coef, _ = parse_rows(header.body, header.body_line, path, base, leading=k - 1)
    if len(coef) != total:
        raise fault(path, f"has {len(coef)} support vectors, but its total_sv is {total}.")
    if not classifies:
        return LibsvmModel(settings | numbers, (), (Machine((), vectors, coef[:, 0], -rho[0]),))

    labels, counts = header.labels(k), header.integers("nr_sv", k)
    if sum(counts) != total:
        raise fault(path, f"has nr_sv adding up to {sum(counts)}, but its total_sv is {total}.")
    rows = np.split(np.arange(total), np.cumsum(counts)[:-1])
    machines = []
    for (i, j), offset in zip(combinations(range(k), 2), rho, strict=True):
        # A vector has a coefficient against each class but its own, so later ones move up by one.
        u = np.concatenate([coef[rows[i], j - 1], coef[rows[j], i]])
        used = np.concatenate([rows[i], rows[j]])[u != 0]
        machines.append(Machine((labels[i], labels[j]), vectors[used], u[u != 0], -offset))
    return LibsvmModel(settings | numbers, labels, tuple(machines))


def renumbered(model: LibsvmModel, serials: Ints) -> LibsvmModel:
    """A model of some rows of a Gram matrix, with those rows numbered 1, 2, 3, … in their order."""
    places = {serial: place for place, serial in enumerate(serials.tolist(), 1)}

    def moved(machine: Machine) -> Machine:
        vectors = sp.csr_array(machine.vectors, copy=True)
        vectors.data[:] = [places.get(serial, -1) for serial in vectors.data.tolist()]
        return replace(machine, vectors=vectors)

    return replace(model, machines=tuple(map(moved, model.machines)))


def _named(header: Header, key: str, known: dict[str, Any]) -> str:
    (word,) = header.words(key, 1)
    if word not in known:
        complaint = f"{key} is {quoted(word)}; svmqp reads {', '.join(known)}."
        raise fault(header.path, complaint, header.entries[key][0])
    return word
