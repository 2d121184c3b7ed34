"""Everything that a call could change, as it was before the call."""

import random
import sys
import types
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.multiprocessing.reductions import StorageWeakRef

from symverify.errors import InputError, Unsupported
from symverify.graph.capture import holders
from symverify.graph.capture.bytecode import spelt_names
from symverify.graph.capture.copies import Copies, Copy
from symverify.graph.capture.holders import ABSENT, Holder
from symverify.graph.capture.origins import is_installed, is_library
from symverify.graph.capture.trees import leaves

_MOST_OBJECTS = 2_000_000
_DEEPEST_COMPARISON = 8
_UNNAMED = ("_modules", "_parameters", "_buffers", "cell_contents", "")
# Code that uses these can reach a global without spelling its name: one of its own module's, or
# one of a module that it holds.
_OWN_GLOBALS = frozenset({"globals", "f_globals", "__globals__"})
_IMPORTING = frozenset({"import_module", "__import__", "getmodule"})
_ANY_ATTRIBUTE = frozenset(
    "getattr setattr delattr vars __dict__ __getattribute__ __setattr__ attrgetter getmembers".split()
)


def is_dense(tensor: Tensor) -> bool:
    """Whether `tensor` is an ordinary array in memory, whose operations are all dispatched."""
    return (
        tensor.layout == torch.strided
        and type(tensor).__torch_dispatch__ is Tensor.__torch_dispatch__
        and not (tensor.is_nested or tensor.is_quantized or tensor.is_meta)
        and not torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        and not nn.parameter.is_lazy(tensor)
    )


def storage_of(tensor: Tensor) -> int:
    """Names the memory of `tensor`, for as long as something keeps that alive or `reserved`."""
    key: int = tensor.untyped_storage()._cdata
    return key


def reserved(tensor: Tensor) -> StorageWeakRef:
    """Keeps `storage_of(tensor)` from naming any other memory, while its own may be freed."""
    return StorageWeakRef(tensor.untyped_storage())


def geometry(tensor: Tensor) -> tuple[Any, ...]:
    return tuple(tensor.shape), tensor.stride(), tensor.storage_offset(), tensor.dtype


def whole_of(tensor: Tensor) -> Tensor:
    """All the memory of `tensor`, as one vector."""
    length = tensor.untyped_storage().nbytes() // tensor.element_size()
    return tensor.detach().as_strided([length], [1], 0)


@dataclass
class Changes:
    """`python` names changed values that are not tensors. Each of `tensors` is (old, new, name)."""

    python: list[str] = field(default_factory=list)
    tensors: list[tuple[Tensor, Tensor, str]] = field(default_factory=list)
    random: bool = False


@dataclass
class _Saved:
    holder: Holder
    slots: dict[Any, Any]
    path: str
    restored: bool


@dataclass
class _SavedTensor:
    """`data` keeps the memory that `tensor` had. In a capture, weights need no `content`."""

    tensor: Tensor
    data: Tensor
    path: str
    content: Copy | None


class Snapshot:
    """The state that can be reached from some roots, and from the globals that a call names.

    A `tolerant` one passes over what it cannot see into. It serves only to put things back.
    """

    def __init__(self, *, tolerant: bool) -> None:
        self._passed_over = (Unsupported,) if tolerant else ()
        self.weights: set[int] = set()
        self.names: dict[int, str] = {}
        self.references: Counter[int] = Counter()
        self._seen: dict[int, Any] = {}
        self._saved: list[_Saved] = []
        self._tensors: list[_SavedTensor] = []
        self._copies = Copies()
        self._namespaces: dict[int, dict[str, Any]] = {}
        self._watched: set[tuple[int, str]] = set()
        self._names: set[str] = set()
        self._codes: dict[tuple[int, int], types.CodeType] = {}
        self._held_modules: list[dict[str, Any]] = []
        self.generators: set[types.FrameType | None] = set()

    @property
    def tensors(self) -> list[Tensor]:
        return [saved.tensor for saved in self._tensors]

    def add(self, root: Any, path: str, *, restored: bool = True) -> None:
        pending = [(root, path)]
        for value, at in pending:
            if holders.is_plain(value):
                continue
            if isinstance(value, Tensor) and is_dense(value):
                self.references[storage_of(value)] += 1
            if id(value) in self._seen or holders.is_inert(value):
                continue
            self._seen[id(value)] = value
            if len(self._seen) > _MOST_OBJECTS:
                raise Unsupported(f"it can reach over {_MOST_OBJECTS:,} Python objects")
            if isinstance(value, types.ModuleType):
                self._add_module(vars(value))
                continue
            if isinstance(value, types.GeneratorType):
                self.generators.add(value.gi_frame)
            if isinstance(value, Tensor):
                self._add_tensor(value, at)
            with suppress(*self._passed_over):
                for holder in holders.holders_of(value):
                    pending += self._keep(holder, at, restored)
            pending += [(part, at) for part in holders.parts_of(value)]

    def add_code(self, code: types.CodeType, namespace: dict[str, Any]) -> None:
        """Add the globals that `code` names, in its own Python module and in any that is reached.

        Where it can work a name out, all that it could then reach are added.
        """
        if (key := (id(code), id(namespace))) in self._codes:
            return
        self._codes[key] = code
        names, used = tuple(spelt_names(code)), set(code.co_names)
        self._names.update(names)
        self._add_namespace(namespace)
        for name in names:
            if isinstance(imported := sys.modules.get(name), types.ModuleType):
                self._add_namespace(vars(imported))
        for other in list(self._namespaces.values()):
            self._watch(other, names)
        importing = used & _IMPORTING or used >= {"sys", "modules"}
        if used & _OWN_GLOBALS or (importing and not _is_package(namespace)):
            self._watch_all(namespace)
        for other in list(self._held_modules) if used & _ANY_ATTRIBUTE else ():
            self._watch_all(other)

    def keep_content(self, storage: int) -> None:
        """Also watch the values of the weights in `storage`, which Python is about to be given."""
        for saved in self._tensors:
            if saved.content is None and storage_of(saved.data) == storage:
                saved.content = self._copies.of(saved.data)

    def changes(self) -> Changes:
        found = Changes()
        for saved in self._saved:
            now, before = saved.holder.read(), saved.slots
            if saved.holder.random:
                found.random |= now != before
                continue
            if list(now) != list(before) and now.keys() == before.keys():
                found.python.append(saved.path)
            for key in now.keys() | before.keys():
                old, new = before.get(key, ABSENT), now.get(key, ABSENT)
                if old is not new:
                    _compare(old, new, _joined(saved.path, key), found, 0)
        for kept in self._tensors:
            if _was_moved(kept) or _was_written(kept):
                found.tensors.append((kept.data, kept.tensor.detach(), kept.path))
        return found

    def restore(self) -> None:
        """Put everything back. This may be done again after further calls."""
        changed = [saved for saved in self._saved if not _is_as_saved(saved)]
        everything = not all(saved.restored for saved in changed) and self._packages_keep_tensors()
        for saved in reversed(changed):
            if saved.restored or everything:
                saved.holder.write(saved.slots)
        for kept in self._tensors:
            if _was_moved(kept):
                kept.tensor.data = kept.data
            if kept.content is not None and kept.content.differs():
                kept.content.put_back()

    def _packages_keep_tensors(self) -> bool:
        """Whether an installed package has kept a new tensor, which may hold this call's values."""
        now = Snapshot(tolerant=True)
        now.add([saved.holder.read() for saved in self._saved if not saved.restored], "")
        return any(id(tensor) not in self._seen for tensor in now.tensors)

    def _keep(self, holder: Holder, path: str, restored: bool) -> list[tuple[Any, str]]:
        slots = holder.read()
        self._saved.append(_Saved(holder, slots, path, restored))
        items = ((key, item) for key, item in slots.items() if not holders.is_plain(item))
        return [(item, _joined(path, key)) for key, item in items]

    def _add_tensor(self, tensor: Tensor, path: str) -> None:
        if not is_dense(tensor):
            return  # the recorder refuses it if it is used
        # What was computed from weights and kept, as e2cnn's filters are, is no weight itself.
        learned = isinstance(tensor, nn.Parameter) or (tensor.requires_grad and tensor.is_leaf)
        data = tensor.data
        content = None if learned and not self._passed_over else self._copies.of(data)
        self._tensors.append(_SavedTensor(tensor, data, path, content))
        self.names.setdefault(storage_of(data), path)
        if learned:
            self.weights.add(storage_of(data))

    def _add_module(self, namespace: dict[str, Any]) -> None:
        self._add_namespace(namespace)
        if id(namespace) in self._namespaces and not _is_package(namespace):
            self._held_modules.append(namespace)
            if self._names & _ANY_ATTRIBUTE:
                self._watch_all(namespace)

    def _watch_all(self, namespace: dict[str, Any]) -> None:
        """Its present globals, and any that the call adds."""
        if (id(namespace), "*") in self._watched:
            return
        self._watched.add((id(namespace), "*"))
        self._watch(namespace, tuple(name for name in namespace if not name.startswith("__")))
        self._keep(holders.new_slots(namespace), "", not _is_package(namespace))

    def _add_namespace(self, namespace: dict[str, Any]) -> None:
        if id(namespace) not in self._namespaces and not is_library(namespace.get("__name__", "")):
            self._namespaces[id(namespace)] = namespace
            self._watch(namespace, tuple(self._names))

    def _watch(self, namespace: dict[str, Any], names: tuple[str, ...]) -> None:
        """An installed package keeps its caches, bar tensors: undoing a set-up could break it."""
        fresh = [
            name for name in dict.fromkeys(names) if (id(namespace), name) not in self._watched
        ]
        self._watched.update((id(namespace), name) for name in fresh)
        restored = not _is_package(namespace)
        for item, path in self._keep(holders.named_slots(namespace, fresh), "", restored):
            self.add(item, path, restored=restored)


def snapshot_of(module: nn.Module, inputs: Any, *, tolerant: bool = False) -> Snapshot:
    if any(map(nn.parameter.is_lazy, (*module.parameters(), *module.buffers()))):
        raise InputError(
            f"{type(module).__name__} has lazy layers with no weights yet. Call it once first."
        )
    found = Snapshot(tolerant=tolerant)
    found.add(module, "")
    found.add([leaf for leaf in leaves(inputs) if not isinstance(leaf, Tensor)], "an input")
    shared = nn.modules.module
    found.add([shared._global_forward_pre_hooks, shared._global_forward_hooks], "a hook")
    found.add([np.random.mtrand._rand, random.random], "a generator")
    return found


def _is_package(namespace: dict[str, Any]) -> bool:
    return is_installed(namespace.get("__file__") or "")


def _is_as_saved(saved: _Saved) -> bool:
    now = saved.holder.read()
    same = len(now) == len(saved.slots) and all(
        key is other or key == other for key, other in zip(now, saved.slots)
    )
    return same and all(map(_same, now.values(), saved.slots.values()))


def _joined(path: str, key: Any) -> str:
    if not isinstance(key, str | int) or key in _UNNAMED:
        return path
    return f"{path}.{key}" if path else str(key)


def _was_moved(kept: _SavedTensor) -> bool:
    now, before = kept.tensor, kept.data
    return storage_of(now) != storage_of(before) or geometry(now) != geometry(before)


def _was_written(kept: _SavedTensor) -> bool:
    return kept.content is not None and kept.content.differs()


def _same(old: Any, new: Any) -> bool:
    if old is new:
        return True
    return type(old) is type(new) and holders.is_plain(old) and repr(old) == repr(new)


def _compare(old: Any, new: Any, path: str, found: Changes, depth: int) -> None:
    """A value that is put in another's place changes nothing if the two are built alike."""
    if _same(old, new):
        return
    if isinstance(old, Tensor) and isinstance(new, Tensor) and is_dense(old) and is_dense(new):
        found.tensors.append((old, new, path))
        return
    before, now = _structure(old), _structure(new)
    alike = type(old) is type(new) and depth < _DEEPEST_COMPARISON
    if not alike or before is None or now is None or list(before) != list(now):
        found.python.append(path)
        return
    for key, item in before.items():
        _compare(item, now[key], _joined(path, key), found, depth + 1)


def _structure(value: Any) -> dict[Any, Any] | None:
    if type(value) in (list, tuple) or (isinstance(value, tuple) and hasattr(value, "_fields")):
        return dict(enumerate(value))
    return value if type(value) is dict else None
