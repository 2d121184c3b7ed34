"""TorchScript hides what it does. A scripted function that is never called does no harm."""

import threading
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import torch

from symverify.errors import Unsupported

_FUNCTION: Any = torch._C.ScriptFunction


def refuse() -> NoReturn:
    raise Unsupported("part of it is TorchScript, which hides what it does")


def may_run_unseen(value: Any) -> bool:
    """Whether `value` could run TorchScript while `intercepting_scripts`."""
    if isinstance(value, types.MethodType):
        return isinstance(value.__self__, _FUNCTION)
    return isinstance(value, torch._C.ScriptModule)


@contextmanager
def intercepting_scripts(aside: Callable[[Callable[[], Any]], Any]) -> Iterator[None]:
    """Refuse any call of a scripted function in this thread, through the recorder's `aside`.

    Such a call raises no profile event, so it can only be seen by replacing the method.
    """
    original, thread = vars(_FUNCTION)["__call__"], threading.get_ident()

    def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if threading.get_ident() == thread:
            aside(refuse)
        return original.__get__(function, _FUNCTION)(*args, **kwargs)

    _FUNCTION.__call__ = call
    try:
        yield
    finally:
        _FUNCTION.__call__ = original
