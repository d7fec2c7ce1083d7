"""Compile a loop with Numba on its first call, so that importing svmqp stays light."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any


def jit[**P, R](signature: str, *fastmath: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Compile once, for one signature, with the named LLVM fast-math flags and no others.

    In the signature, ``V``, ``M``, ``I`` and ``J`` are a float vector, a float matrix, indices
    and sparse columns, all only read. Writable arrays convert to them, so one compilation
    serves both.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @cache
        def compiled() -> Any:
            import numba

            array, f8 = numba.types.Array, numba.float64
            names = {
                "V": array(f8, 1, "C", readonly=True),
                "M": array(f8, 2, "C", readonly=True),
                "I": array(numba.intp, 1, "C", readonly=True),
                "J": array(numba.uint32, 1, "C", readonly=True),
                "f": f8,
                "i": numba.intp,
                "Vout": f8[::1],
                "Mout": f8[:, ::1],
            }
            types = tuple(names[name] for name in signature.split())
            options = {"nogil": True, "fastmath": set(fastmath), "error_model": "numpy"}
            return _compile(function, types, options)

        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            result: R = compiled()(*args, **kwargs)
            return result

        return call

    return decorate


def _compile(function: Callable[..., Any], types: tuple[Any, ...], options: dict[str, Any]) -> Any:
    from numba import njit

    try:
        try:
            return njit([types], cache=True, **options)(function)
        except Exception:  # a damaged cache file can raise anything while it is unpickled
            njit(cache=True, **options)(function).recompile()  # this empties the cache's index
            return njit([types], cache=True, **options)(function)
    except RuntimeError, OSError:  # nothing can be written, so there can be no cache
        return njit([types], **options)(function)
