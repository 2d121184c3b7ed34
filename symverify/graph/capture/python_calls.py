"""Watching the Python functions that a call runs: the globals they name, and the C they call."""

import gc
import inspect
import operator
import sys
import types
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch

from symverify.errors import Unsteady, Unsupported
from symverify.graph.capture import fused
from symverify.graph.capture.bytecode import may_compare_tensors
from symverify.graph.capture.holders import is_plain
from symverify.graph.capture.origins import is_library, is_numerical, is_within, package_of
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
_UNWATCHED = (
    "importlib._bootstrap", "importlib._bootstrap_external", "logging", "warnings", "_py_warnings",
)  # fmt: skip
_NO_SETTINGS = frozenset("is_tensor is_storage is_scripting typename broadcast_shapes".split())
_TENSOR_HASH = torch.Tensor.__hash__.__code__
_TORCHS_OPERATIONS = ("torch._C._nn", "torch._C._linalg", "torch._C._special", "torch._C._fft")


class _Watch:
    """A profile function that adds to `snapshot` the globals of each function of the user's."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._seen: dict[tuple[int, int], types.CodeType] = {}  # by `id`, as hashing code is slow
        self._unwatched: types.FrameType | None = None
        self._passed: dict[str, bool] = {}

    def __call__(self, frame: types.FrameType, event: str, value: Any) -> None:
        if self._unwatched:
            if event == "return" and frame is self._unwatched:
                self._unwatched = None
        elif event == "call":
            package = package_of(frame)
            if package not in self._passed:
                self._passed[package] = is_within(package, _UNWATCHED)
            if self._passed[package]:
                self._unwatched = frame
                return
            if (key := (id(frame.f_code), id(frame.f_globals))) not in self._seen:
                self._seen[key] = frame.f_code
                if not is_library(package):
                    self._first_call(frame)
            self._event(frame, event, value)
        else:
            self._event(frame, event, value)

    def _first_call(self, frame: types.FrameType) -> None:
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            self._snapshot.add_code(frame.f_code, frame.f_globals)

    def _event(self, frame: types.FrameType, event: str, value: Any) -> None:
        pass


class _Guard(_Watch):
    """Also tells `recorder` of whatever could make another call differ."""

    def __init__(self, snapshot: Snapshot, recorder: Recorder) -> None:
        super().__init__(snapshot)
        self._recorder = recorder

    def __call__(self, frame: types.FrameType, event: str, value: Any) -> None:
        if not self._recorder.busy:
            super().__call__(frame, event, value)

    def _first_call(self, frame: types.FrameType) -> None:
        self._recorder.aside(lambda: self._snapshot.add_code(frame.f_code, frame.f_globals))
        self._recorder.compares_identity |= may_compare_tensors(frame.f_code, frame.f_globals)
        if "needs_input_grad" in frame.f_code.co_names:  # an attribute, so reading it is no event
            self._recorder.fail(
                Unsupported("it asks for needs_input_grad, which may differ in another call")
            )

    def _event(self, frame: types.FrameType, event: str, value: Any) -> None:
        if event == "call":
            self._python_call(frame)
        elif event == "c_call":
            self._c_call(frame, value)
        elif event == "return" and value is not None and is_plain(value) and _asks_torch(frame):
            self._recorder.asked.add(frame.f_code.co_name)

    def _python_call(self, frame: types.FrameType) -> None:
        recorder = self._recorder
        recorder.handlers.note(frame)
        if frame in self._snapshot.generators:
            recorder.fail(Unsupported("it resumes a generator that outlives the call"))
        if fused.is_fusable(frame):
            recorder.aside(lambda: fused.require_as_recorded(frame))
        recorder.compiled |= package_of(frame) == "torch._dynamo.eval_frame"
        recorder.compares_identity |= frame.f_code is _TENSOR_HASH and _called_by_user(frame)

    def _c_call(self, frame: types.FrameType, function: Any) -> None:
        recorder = self._recorder
        if is_numerical(package_of(frame)):
            if _owner(function) in _RANDOM:
                recorder.fail(Unsteady("it draws random numbers in Python"))
            return
        if reason := _objection(function):
            recorder.fail(reason)
        if _is_torchs_setting(function):
            recorder.asked.add(function.__name__)
        recorder.compares_identity |= function in (id, operator.is_, operator.is_not)


def following_globals(snapshot: Snapshot) -> AbstractContextManager[None]:
    return _profiling(_Watch(snapshot))


def watching_python(recorder: Recorder, snapshot: Snapshot) -> AbstractContextManager[None]:
    return _profiling(_Guard(snapshot, recorder))


@contextmanager
def _profiling(watch: Callable[[types.FrameType, str, Any], None]) -> Iterator[None]:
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


def _called_by_user(frame: types.FrameType) -> bool:
    return frame.f_back is not None and not is_numerical(package_of(frame.f_back))


def _asks_torch(frame: types.FrameType) -> bool:
    """Whether the user called this function of Torch's with no tensor or module to ask about."""
    if package_of(frame).partition(".")[0] != "torch" or not _called_by_user(frame):
        return False
    code = frame.f_code
    if code.co_flags & inspect.CO_GENERATOR or code.co_name in _NO_SETTINGS:
        return False
    given = inspect.getargvalues(frame)
    values = [*map(given.locals.get, given.args), *given.locals.get(given.varargs or "", ())]
    return all(map(is_plain, values))


def _is_torchs_setting(function: Any) -> bool:
    """Whether this is a function of Torch's C++ that is no method, and no operation on tensors."""
    is_method = "." in function.__qualname__ and "pybind11" not in function.__qualname__
    is_operation = function.__module__ in _TORCHS_OPERATIONS
    return _owner(function) == "torch" and not is_method and not is_operation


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
