"""Watching the Python functions that a call runs: the globals they name, and the C they call."""

import gc
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from symverify.errors import Unsteady, Unsupported
from symverify.graph.capture.origins import is_library, is_numerical, package_of
from symverify.graph.capture.recorder import Recorder
from symverify.graph.capture.snapshot import Snapshot

# Packages whose C functions depend on their arguments alone, or on state that is compared.
_UNDERSTOOD = frozenset(
    "builtins math cmath _operator operator itertools _functools functools collections "
    "_collections _abc re _sre _warnings _bisect _heapq _struct _typing typing _string _weakref "
    "weakref types sys decimal torch numpy".split()
)
_NOT_UNDERSTOOD = frozenset(
    "open input eval exec breakpoint fromfile setprofile getrefcount _to_dlpack "
    "_to_dlpack_versioned _from_dlpack".split()
)
_HARMLESS = frozenset({"RLock.acquire", "RLock.release", "RLock.__exit__", "ContextVar.get"})
_RANDOM = frozenset({"_random", "random", "secrets"})
# Whatever these do, the result of the call does not depend on it.
_UNWATCHED = ("importlib._bootstrap", "logging", "warnings", "_py_warnings")


@contextmanager
def watching_python(recorder: Recorder, snapshot: Snapshot) -> Iterator[None]:
    seen: set[types.CodeType] = set()
    unwatched: list[types.FrameType] = []

    def watch(frame: types.FrameType, event: str, called: Any) -> None:
        if recorder.busy:
            return
        if unwatched:
            if event == "return" and frame is unwatched[0]:
                unwatched.clear()
        elif event == "call":
            package = package_of(frame)
            if package.startswith(_UNWATCHED) and is_library(package):
                unwatched.append(frame)
            elif frame.f_code not in seen:
                seen.add(frame.f_code)
                if not is_library(package):
                    recorder.aside(lambda: snapshot.add_code(frame.f_code, frame.f_globals))
        elif event == "c_call" and not is_numerical(package_of(frame)):
            if reason := _objection(called):
                recorder.fail(reason)
        elif event == "c_call" and _owner(called) in _RANDOM:
            recorder.fail(Unsteady("it draws random numbers in Python"))

    before, collecting = sys.getprofile(), gc.isenabled()
    gc.disable()  # a collection would run other code's finalisers and callbacks inside the call
    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(before if callable(before) else None)
        if collecting:
            gc.enable()
        if hasattr(before, "enable"):  # cProfile's
            before.enable()  # type: ignore[union-attr]


def _owner(function: Any) -> str:
    """The top-level package that defines a C function."""
    holder = getattr(function, "__self__", None)
    if isinstance(holder, types.ModuleType):
        return holder.__name__.partition(".")[0]
    if named := getattr(function, "__module__", None):
        return str(named).partition(".")[0]
    kinds = (*(holder.__mro__ if isinstance(holder, type) else ()), *type(holder).__mro__)
    for kind in kinds:
        member = vars(kind).get(function.__name__)
        if member is not None and not isinstance(member, types.FunctionType):
            return kind.__module__.partition(".")[0]
    return "builtins" if holder is None else ""


def _objection(function: Any) -> Unsupported | None:
    owner, name = _owner(function), function.__name__
    if owner in _RANDOM or name in ("urandom", "getrandom"):
        return Unsteady("it draws random numbers in Python")
    if function.__qualname__ in _HARMLESS or (owner in _UNDERSTOOD and name not in _NOT_UNDERSTOOD):
        return None
    return Unsupported(f"it calls {owner}.{name}, whose result may differ in another call")
