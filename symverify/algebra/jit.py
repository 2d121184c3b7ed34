"""Kernels that are written once, interpreted for small jobs and compiled for large ones."""

from collections.abc import Callable
from functools import cache
from typing import Any, Generic, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

# Interpreting this many inner-loop steps takes about as long as loading Numba and a cached kernel.
INTERPRETED_STEPS = 1_500_000
_OWN_SHARE = 20

_subroutines: list[Callable[..., Any]] = []
_steps_so_far = 0


def subroutine(function: F) -> F:
    """Let kernels in the same file call `function`."""
    _subroutines.append(function)
    return function


class Kernel(Generic[F]):
    """A hot loop over NumPy arrays. `kernel.sized(steps)(...)` runs it.

    Interpreted, NumPy scalars keep their width where Numba widens them, so a kernel passes
    narrow integers through `int` or `np.int64` before doing arithmetic on them.
    """

    def __init__(self, function: F) -> None:
        self._function = function
        self._steps = 0

    def sized(self, steps: int) -> F:
        """The kernel in the form that suits a call of about `steps` steps."""
        global _steps_so_far
        _steps_so_far += steps
        self._steps += steps
        # A kernel that does little is not worth compiling just because another one is.
        worth_it = min(_steps_so_far, _OWN_SHARE * self._steps) >= INTERPRETED_STEPS
        return _compiled(self._function) if worth_it else self._function


@cache
def _compiled(function: F) -> F:
    import numba
    from numba.extending import register_jitable

    while _subroutines:
        register_jitable(_nrt=False, forceinline=True)(_subroutines.pop())
    try:
        kernel = numba.njit(cache=True, nogil=True)(function)
    except RuntimeError:  # Numba found no folder in which it may keep its cache.
        return numba.njit(nogil=True)(function)

    def call(*arguments: Any) -> Any:
        try:
            return kernel(*arguments)
        except OSError:  # It was compiled, but a full disk kept it out of the cache.
            return kernel(*arguments)

    return cast(F, call)
