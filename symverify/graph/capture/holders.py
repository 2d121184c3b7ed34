"""Python objects that a call could change: how to read each kind, and how to put it back."""

import gc
import io
import pickle
import random
import sys
import types
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from symverify.errors import Unsupported
from symverify.graph.capture import scripts
from symverify.graph.capture.origins import is_library, is_within

ABSENT = object()
_PLAIN = (
    type(None), bool, int, float, complex, str, bytes, range, slice, types.EllipsisType,
    torch.dtype, torch.device, torch.layout, torch.memory_format, torch.Size, np.dtype,
)  # fmt: skip
# Machinery that holds nothing of the user's, or whose changes no result depends on.
_INERT_PACKAGES = (
    "logging", "typing", "torch._ops", "torch._dynamo", "_frozen_importlib",
    "_frozen_importlib_external", "_abc",
)  # fmt: skip
_INERT = (types.CodeType, types.FrameType, types.TracebackType)
_IMMUTABLE_TYPE = 1 << 8  # CPython's flag


@dataclass(frozen=True)
class Holder:
    """`read` gives the slots as they are now, and `write` sets them all."""

    read: Callable[[], dict[Any, Any]]
    write: Callable[[dict[Any, Any]], None]
    random: bool = False


def is_plain(value: Any) -> bool:
    """Whether `value` can never change, and holds nothing that can."""
    return type(value) in _PLAIN or isinstance(value, np.number | np.bool_ | np.dtype)


def is_inert(value: Any) -> bool:
    if isinstance(value, type):
        return _is_library_class(value)
    kind = type(value)
    machinery = isinstance(value, _INERT) or is_within(str(kind.__module__), _INERT_PACKAGES)
    return machinery and _is_library_class(kind) and not isinstance(value, torch.nn.Module)


def _is_library_class(kind: type) -> bool:
    """A class that a library makes for the user, as `make_dataclass` does, only bears its name."""
    if not is_library(str(kind.__module__)):
        return False
    home = getattr(sys.modules.get(kind.__module__), "__dict__", {})
    return bool(kind.__flags__ & _IMMUTABLE_TYPE) or kind.__qualname__.partition(".")[0] in home


def named_slots(namespace: dict[str, Any], names: list[str]) -> Holder:
    """Some of a Python module's globals."""

    def write(saved: dict[Any, Any]) -> None:
        for name in names:
            namespace.pop(name, None)
        namespace.update(saved)

    return Holder(lambda: {name: namespace[name] for name in names if name in namespace}, write)


def new_slots(namespace: dict[str, Any]) -> Holder:
    """The globals that a Python module does not have yet."""
    old = set(namespace)

    def read() -> dict[Any, Any]:
        new = (name for name in namespace if name not in old and not name.startswith("__"))
        return {name: namespace[name] for name in new}

    return Holder(read, lambda saved: named_slots(namespace, list(read())).write(saved))


def holders_of(value: Any) -> Iterator[Holder]:
    """Everything about `value` itself that can change."""
    if isinstance(value, type):
        yield _attributes(value, lambda: list(vars(value)), lambda name: vars(value)[name])
        return
    if scripts.may_run_unseen(value):
        scripts.refuse()
    if isinstance(attributes := _instance_dictionary(value), dict):
        yield _mapping(attributes)
        if not type(value).__flags__ & _IMMUTABLE_TYPE:
            yield _attributes(value, lambda: ["__class__"], lambda _: type(value))
    if members := _slots_of(type(value)):
        yield _slots(value, members)
    if holder := _contents(value):
        yield holder


def parts_of(value: Any) -> list[Any]:
    """What `value` refers to, other than through its holders."""
    if isinstance(value, type):
        return list(value.__bases__)
    if isinstance(value, types.FunctionType):
        return [*(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__]
    if isinstance(value, weakref.ref):
        return [value()]
    if isinstance(value, types.BuiltinFunctionType):
        return [] if isinstance(value.__self__, types.ModuleType) else [value.__self__]
    if isinstance(value, dict):
        return [type(value), *dict.keys(value)]
    if isinstance(value, list | deque | torch.nn.Module | torch.Tensor):
        return [type(value)]
    return [type(value), *gc.get_referents(value)]


def _instance_dictionary(value: Any) -> Any:
    """Without running a `__getattr__` of the user's."""
    with suppress(AttributeError, TypeError):
        kind: Any = type(value)
        return kind.__getattribute__(value, "__dict__")
    return None


def _slots_of(kind: type) -> dict[str, Any]:
    return {
        name: member
        for base in reversed(kind.__mro__)
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType)
    }


def _slots(owner: Any, members: dict[str, Any]) -> Holder:
    """By their own descriptors, since a subclass may hide one behind a property."""

    def read() -> dict[Any, Any]:
        found = {}
        for name, member in members.items():
            with suppress(AttributeError):
                found[name] = member.__get__(owner)
        return found

    def write(saved: dict[Any, Any]) -> None:
        now = read()
        for name in now.keys() - saved.keys():
            members[name].__delete__(owner)
        for name, item in saved.items():
            if now.get(name, ABSENT) is not item:
                members[name].__set__(owner, item)

    return Holder(read, write)


def _contents(value: Any) -> Holder | None:
    match value:
        case dict():
            return _mapping(value)
        case list() | deque():
            return Holder(lambda: dict(enumerate(value)), _refill(value, value.extend))
        case set():
            return Holder(lambda: {id(item): item for item in value}, _refill(value, value.update))
        case types.CellType():
            return _attributes(value, lambda: ["cell_contents"], lambda _: _in_cell(value))
        case torch.nn.Parameter():  # a forward may freeze it, and ask whether it is frozen
            return _attributes(value, lambda: ["requires_grad"], lambda _: value.requires_grad)
        case np.ndarray():
            return _array(value)
        case random.Random() if type(value).getstate is random.Random.getstate:
            return _generator(value.getstate, value.setstate)
        case np.random.RandomState():
            return _generator(lambda: value.get_state(legacy=False), value.set_state)
        case np.random.BitGenerator():
            return _generator(lambda: value.state, lambda state: setattr(value, "state", state))
        case torch.Generator():
            return _generator(
                lambda: value.get_state().numpy(), lambda s: value.set_state(torch.from_numpy(s))
            )
        case io.IOBase():
            return _file(value)
        case types.GeneratorType():
            return None  # a call that resumes it is seen to do so
        case Iterator() if not isinstance(type(value).__next__, types.FunctionType):
            return _iterator(value)
    with suppress(TypeError, ValueError):
        memoryview(value).release()
        return Holder(lambda: {"": bytes(value)}, lambda _: None)
    return None


def _mapping(mapping: dict[Any, Any]) -> Holder:
    def write(saved: dict[Any, Any]) -> None:
        for key in list(mapping):
            del mapping[key]
        for key, item in saved.items():
            mapping[key] = item

    ordered = hasattr(mapping, "move_to_end")
    return Holder(lambda: dict(mapping.items() if ordered else dict.items(mapping)), write)


def _refill(container: Any, add: Callable[[Any], None]) -> Callable[[dict[Any, Any]], None]:
    def write(saved: dict[Any, Any]) -> None:
        container.clear()
        add(saved.values())

    return write


def _attributes(owner: Any, names: Callable[[], list[str]], get: Callable[[str], Any]) -> Holder:
    def read() -> dict[Any, Any]:
        return {name: item for name in names() if (item := get(name)) is not ABSENT}

    def write(saved: dict[Any, Any]) -> None:
        now = read()
        for name in now.keys() - saved.keys():
            delattr(owner, name)
        for name, item in saved.items():
            if now.get(name, ABSENT) is not item:
                setter = setattr if isinstance(owner, type) else object.__setattr__
                setter(owner, name, item)

    return Holder(read, write)


def _in_cell(cell: types.CellType) -> Any:
    with suppress(ValueError):
        return cell.cell_contents
    return ABSENT


def _array(array: Any) -> Holder:
    owner = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, torch.Tensor) and owner.is_floating_point():
        raise Unsupported("it keeps a NumPy view of a tensor, through which a weight may be read")
    before = array.copy()
    if array.dtype.hasobject:
        return Holder(lambda: dict(enumerate(array.flat)), lambda _: np.copyto(array, before))
    return Holder(lambda: {"": array.tobytes()}, lambda _: np.copyto(array, before))


def _generator(get: Callable[[], Any], put: Callable[[Any], Any]) -> Holder:
    before = get()
    return Holder(lambda: {"": repr(_listed(get()))}, lambda _: put(before), random=True)


def _listed(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _listed(item) for key, item in state.items()}
    return state.tobytes() if isinstance(state, np.ndarray) else state


def _file(file: io.IOBase) -> Holder | None:
    """Iterating over a file calls no function that is watched, but moves its place."""

    def read() -> dict[Any, Any]:
        with suppress(OSError, ValueError):
            return {"": file.tell()}
        return {"": object()}  # an unknown place counts as a new one

    with suppress(ValueError):  # it is closed
        return Holder(read, lambda _: None) if file.readable() else None
    return None


def _iterator(iterator: Any) -> Holder:
    """Pickling is the one way to see an iterator's place. Nothing is ever unpickled."""

    def read() -> dict[Any, Any]:
        try:
            return {"": pickle.dumps(iterator)}
        except Exception:
            kind = type(iterator).__name__
            raise Unsupported(f"it keeps a {kind}, whose place cannot be seen") from None

    return Holder(read, lambda _: None)
