"""Which native methods suit a program that has no single margin for each row."""

from collections.abc import Callable, Sequence
from functools import partial

from svmqp.core.arrays import is_sparse
from svmqp.core.space import Space
from svmqp.declared.lowering import Lowered, by_working_sets, suits_working_sets
from svmqp.declared.tall import by_descent, by_newton
from svmqp.kernels.features import LinearFeatures
from svmqp.program.form import Answer, Form

#: A linear program with fewer constraints and variables goes straight to the general route.
SMALL_PROGRAM = 400
#: With more entries in its functions than this, a program's Newton steps are the dearest method.
NARROW = 1200
#: Entries of the QP beyond which the general route gets no try after a native method.
LARGE_PRIMAL, LARGE_DUAL = 2**21, 2**24


def native_methods(lowered: Lowered, spaces: Sequence[Space]) -> list[Callable[[], Answer]]:
    """In the order in which to try them."""
    form, working_sets = lowered.form, partial(by_working_sets, lowered, spaces)
    if (lowered.lo > lowered.bounds.hi).any():
        return []
    if not form.is_linear:
        return [working_sets] if suits_working_sets(lowered) else []
    if len(form.t) + len(form.c) < SMALL_PROGRAM:
        return []
    features = [space.X for space in spaces if isinstance(space, LinearFeatures)]
    newton = partial(by_newton, lowered, features)
    if sum(X.shape[1] * p.outputs for p, X in zip(form.parts, features, strict=True)) <= NARROW:
        return [newton]
    methods: list[Callable[[], Answer]] = []
    if len(features) == 1 and is_sparse(features[0]):
        methods.append(partial(by_descent, lowered, features))
    if suits_working_sets(lowered):
        methods.append(working_sets)
    return [*methods, newton]


def is_large(form: Form) -> bool:
    """Whether the general route would take far longer than a native method that has failed."""
    if not form.is_linear:
        return len(form.t) ** 2 > LARGE_DUAL
    lifted = (part.S.nnz * part.X.size / part.X.shape[0] for part in form.parts)
    return bool(form.E.nnz + sum(lifted) > LARGE_PRIMAL)
