"""Print a problem as Python that rebuilds it exactly."""

import dataclasses
import math
import pprint
from typing import Any

import numpy as np

from svmqp.core.arrays import is_sparse
from svmqp.formulations.stated import Stated
from svmqp.kernels.functions import is_built_in

WIDTH = 88


def to_code(problem: Stated, name: str = "problem") -> str:
    """Statements, imports included, that build this problem bit for bit as the variable ``name``.

    A user's own kernel has no source to print. It is written as the variable ``kernel``, which
    the reader supplies. Labels that Python has no literal for, such as dates, become −1 and +1,
    or 0, 1, 2, … if there are more.

    Examples
    --------
    >>> import svmqp
    >>> from svmqp.testing import to_code
    >>> print(to_code(svmqp.KernelDual([[0], [2]], ["no", "yes"], C=10, kernel=svmqp.RBF(0.5))))
    import svmqp
    X = [[0.0], [2.0]]
    y = ['no', 'yes']
    problem = svmqp.KernelDual(X, y, C=10.0, kernel=svmqp.RBF(gamma=0.5))
    """
    lines = ["import scipy.sparse"] * is_sparse(problem.X) + ["import svmqp"]
    arguments = []
    for field in dataclasses.fields(problem):  # type: ignore[arg-type]
        key, value = field.name, getattr(problem, field.name)
        if is_sparse(value):
            entries = value.tocoo()
            lines += [
                _assignment("values", entries.data),
                _assignment("rows", entries.row),
                _assignment("columns", entries.col),
                f"X = scipy.sparse.csr_array((values, (rows, columns)), shape={value.shape})",
            ]
            arguments.append(key)
        elif isinstance(value, np.ndarray):
            if key in ("y", "groups") and not _has_literals(value):
                codes = np.unique(value, return_inverse=True)[1]
                value = 2.0 * codes - 1 if codes.max() == 1 else codes
            lines.append(_assignment(key, value))
            arguments.append(f"{key}={key}" if field.kw_only else key)
        elif key in ("C", "nu", "epsilon", "budget") or value != field.default:
            arguments.append(f"{key}={_literal(value)}")
    lines.append(f"{name} = svmqp.{type(problem).__name__}({', '.join(arguments)})")
    return "\n".join(lines)


def _assignment(name: str, values: Any) -> str:
    head = f"{name} = "
    text = pprint.pformat(values.tolist(), width=WIDTH - len(head), compact=True)
    return head + text.replace("\n", "\n" + " " * len(head))


def _has_literals(values: Any) -> bool:
    return all(
        type(x) in (str, bytes, bool, int) or (type(x) is float and math.isfinite(x))
        for x in values.tolist()
    )


def _literal(value: Any) -> str:
    if callable(value):
        return f"svmqp.{value!r}" if is_built_in(value) else "kernel"
    return 'float("inf")' if value == math.inf else repr(value)
