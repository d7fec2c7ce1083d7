"""What a program is written in: functions, variables and named data."""

import itertools
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from svmqp.core.arrays import Matrix
from svmqp.core.columns import Names, names_of
from svmqp.core.errors import InputError
from svmqp.kernels.functions import Kernel, Linear
from svmqp.kernels.rows import checked_kernel, own_rows
from svmqp.program.expressions import Compound, Expression, Operand, data
from svmqp.program.syntax import Node, Shape
from svmqp.program.terms import whole

#: Unknowns are listed in the order in which they were made.
_births = itertools.count()


class Variable(Expression):
    """An array of unknown numbers.

    Parameters
    ----------
    name : str
        Its key in a solution. The name of a Greek letter prints as that letter, and a final
        ``_star``, ``_plus`` or ``_minus`` as a raised sign.
    shape : int or tuple of int
        By default, one number.
    nonneg : bool
        Whether every entry must be at least 0.

    Examples
    --------
    >>> import svmqp
    >>> (1 - svmqp.Variable("xi", 3, nonneg=True)).shape
    (3,)
    """

    def __init__(self, name: str, shape: int | Shape = (), *, nonneg: bool = False) -> None:
        sizes = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
        shape = tuple(_count(size, "shape", least=0) for size in sizes)
        if not isinstance(nonneg, bool | np.bool_):
            raise InputError(f"nonneg must be True or False, not {nonneg!r}.", argument="nonneg")
        self.name, self.nonneg, self.birth = checked_name(name), bool(nonneg), next(_births)
        zeros = np.zeros(shape)
        super().__init__((whole(self, zeros.size),), zeros, Node("variable", shape, (name,)))


class Constant(Expression):
    """Data that prints by its name. Plain numbers and arrays work in its place.

    Parameters
    ----------
    name : str
    value : number or array-like
        It is copied.
    """

    def __init__(self, name: str, value: Any) -> None:
        self.name = checked_name(name)
        named = data(value, name)
        super().__init__((), named.constant, named.node)
        #: A DataFrame's column names, for a function that is applied to it.
        self.columns = names_of(value)


class Function(Operand):
    """An unknown w in a kernel's feature space. ``w(X)`` is w·φ(x) on each row of X.

    Parameters
    ----------
    name : str
    kernel : kernel or callable
        With ``Precomputed()``, apply the function to one square Gram matrix, and index the result.
    outputs : int, optional
        So many functions with one kernel. ``w(X)`` then has a column for each.

    Examples
    --------
    >>> import svmqp
    >>> svmqp.Function("w", svmqp.RBF(0.5), outputs=3)([[0.0], [1.0]]).shape
    (2, 3)
    """

    def __init__(self, name: str, kernel: Kernel = Linear(), *, outputs: int | None = None) -> None:
        self.name, self.kernel = checked_name(name), checked_kernel(kernel)
        self.birth = next(_births)
        #: The shape of its value on one row.
        self.shape: Shape = () if outputs is None else (_count(outputs, "outputs", least=1),)

    def __call__(self, X: Any) -> Expression:
        if isinstance(X, Expression) and X.terms:
            raise InputError(f"{self.name} must be applied to data.", argument="X")
        rows, columns = own_rows(X.constant if isinstance(X, Expression) else X, self.kernel)
        name = None
        if isinstance(X, Constant):
            name, columns = X.name, X.columns
        zeros = np.zeros((rows.shape[0], *self.shape))
        term = whole(Values(self, rows, columns), zeros.size)
        node = Node("apply", zeros.shape, (self, Node("data", rows.shape, (rows, name, columns))))
        return Compound((term,), zeros, node)

    def __repr__(self) -> str:
        return f"<Function {self.name!r} with the kernel {self.kernel!r}>"

    def misuse(self) -> str:
        return f"{self.name} is a function. Write {self.name}(X), or sum_squares({self.name})."

    def _refuse(self, *_: Any) -> NoReturn:
        raise InputError(self.misuse())

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = _refuse
    __truediv__ = __matmul__ = __rmatmul__ = __getitem__ = __ge__ = __le__ = _refuse


@dataclass(frozen=True, eq=False)
class Values:
    """The unknown values of a function on some rows."""

    function: Function
    rows: Matrix
    columns: Names | None


def checked_name(name: Any) -> str:
    if not (isinstance(name, str) and name.strip() and name.isprintable()):
        message = f"A name must be a line of text, not {name!r:.60}."
        raise InputError(message, argument="name", value=name)
    return name


def _count(value: Any, argument: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or int(value) < least:
        message = f"{argument} needs whole numbers of at least {least}, not {value!r}."
        raise InputError(message, argument=argument, value=value)
    return int(value)
