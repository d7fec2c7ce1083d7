"""A caller's kernel and rows, checked and copied."""

from typing import Any, NamedTuple

from svmqp.core import checks
from svmqp.core.arrays import Matrix, dense, is_sparse
from svmqp.core.columns import Names, index_of, names_of
from svmqp.core.errors import InputError
from svmqp.core.ownership import detached, is_sealed, seal, sealed_index, sealed_names
from svmqp.kernels.consistency import symmetrised
from svmqp.kernels.functions import Kernel, Precomputed, is_built_in
from svmqp.kernels.tables import rows_for


class OwnRows(NamedTuple):
    """Rows in the type that their kernel takes, sealed; and their columns' names."""

    X: Matrix
    names: Names | None


def checked_kernel(kernel: Any) -> Kernel:
    if not callable(kernel) or isinstance(kernel, type):
        raise InputError(
            "kernel must be an instance such as svmqp.RBF(gamma=1.0), or a function from two "
            f"sets of rows to their Gram block, not {kernel!r}.",
            argument="kernel",
            value=kernel,
        )
    return kernel  # type: ignore[no-any-return]


def own_rows(given: Any, kernel: Kernel) -> OwnRows:
    if isinstance(given, OwnRows):
        return given
    names = names_of(given) or sealed_names(given)
    index = sealed_index(given) if is_sealed(given) else index_of(given)
    X = checks.matrix(given) if is_built_in(kernel) else rows_for(kernel, given)
    if X.ndim == 1 and not is_sealed(X):
        X = detached(X)
    if type(kernel) is Precomputed:
        n = X.shape[0]
        if X.shape != (n, n):
            message = f"A precomputed Gram matrix must be square; X has shape {X.shape}."
            raise InputError(message, argument="X", value=X.shape)
        if is_sparse(X):
            route = "Pass the features and a kernel instead"
            checks.fits_in_memory(n, n, "The precomputed Gram matrix", route)
        X = symmetrised(dense(X), "X")
    return OwnRows(seal(X, names, index), names)
